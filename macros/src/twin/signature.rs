//! A function's signature, and the signature twins that are made from it.

use device_elt_ir::Receiver;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{
    FnArg, GenericParam, Generics, Ident, ReceiverKind, ReturnType, Signature, Type, Visibility, parse_quote,
};

use super::{Emitter, allow_lints};
use crate::lower::{TwinForm, mentions, twin_name};

/// A signature in which each `impl Trait` among the parameters has become a generic parameter, so that
/// a twin can name it.
pub(super) struct Function {
    pub(super) name: String,
    pub(super) original: Signature,
    /// The function's generics, with the bounds that device code needs added.
    pub(super) generics: Generics,
    pub(super) receiver: Option<Receiver>,
    /// The receiver's type comes first, if there is a receiver.
    pub(super) parameter_types: Vec<Type>,
    lifted_count: usize,
}

/// Where signature twins stand, and what they return.
pub(super) struct TwinPlacement<'a> {
    pub(super) vis: &'a Visibility,
    /// The `f` in the twins' names, as in `__twin_of_f`.
    pub(super) name: &'a str,
    /// The generics of the impl or trait.
    pub(super) generics: &'a Generics,
    pub(super) is_trait: bool,
    pub(super) key: TokenStream,
}

pub(super) fn receiver_of(signature: &Signature) -> Option<(Receiver, Type)> {
    let ty: Type = match &signature.receiver()?.kind {
        ReceiverKind::Reference(_, lifetime, mutability) => parse_quote!(&#lifetime #mutability Self),
        ReceiverKind::Typed(_, ty) => (**ty).clone(),
        _ => parse_quote!(Self),
    };
    let receiver = match &ty {
        Type::Reference(reference) if reference.mutability.is_some() => Receiver::Mutable,
        Type::Reference(_) => Receiver::Shared,
        _ => Receiver::Value,
    };
    Some((receiver, ty))
}

pub(super) fn receiver_tokens(receiver: Receiver) -> TokenStream {
    match receiver {
        Receiver::Value => quote!(self),
        Receiver::Shared => quote!(&self),
        Receiver::Mutable => quote!(&mut self),
    }
}

impl Emitter {
    pub(super) fn function(&self, signature: &Signature) -> Function {
        let mut lifter = Lifter(signature.generics.clone());
        let receiver = receiver_of(signature);
        let mut parameter_types = Vec::from_iter(receiver.as_ref().map(|(_, ty)| ty.clone()));
        parameter_types.extend(typed_parameters(signature).cloned());
        parameter_types.iter_mut().for_each(|ty| lifter.visit_type_mut(ty));
        Function {
            name: signature.ident.unraw().to_string(),
            original: signature.clone(),
            lifted_count: lifter.0.params.len() - signature.generics.params.len(),
            generics: self.with_device_bounds(&lifter.0),
            receiver: receiver.map(|(receiver, _)| receiver),
            parameter_types,
        }
    }

    /// One type that holds all the type and const parameters.
    pub(super) fn parameters_as_type(&self, generics: &Generics) -> TokenStream {
        let support = self.support();
        let parts = generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(parameter.ident.to_token_stream()),
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                Some(quote!(#support::__constants::#ty<#ident>))
            }
            GenericParam::Lifetime(_) => None,
        });
        quote!((#(::core::marker::PhantomData<#parts>,)*))
    }

    /// Each signature twin takes a tuple of the call's arguments, and the call's result. Only the types from
    /// which a generic parameter is inferred are spelled out, so that a wrong argument is not reported again.
    pub(super) fn signature_twins(
        &self,
        function: &Function,
        home: &TwinPlacement<'_>,
        attributes: &TokenStream,
    ) -> TokenStream {
        let mut generic_names = parameter_names(home.generics);
        generic_names.extend(parameter_names(&function.generics));
        if home.is_trait || !parameter_names(home.generics).is_empty() {
            generic_names.push(Ident::new("Self", Span::call_site()));
        }
        let any = || quote!(impl ::core::marker::Sized);
        let spell = |ty: &Type| {
            let tokens = ty.to_token_stream();
            if mentions(&tokens, &|word| generic_names.contains(word) || word == "impl") {
                tokens
            } else {
                any()
            }
        };
        let arguments = |types: &mut dyn Iterator<Item = &Type>| match generic_names.is_empty() {
            true => any(),
            false => {
                let types = types.map(spell);
                quote!((#(#types,)*))
            }
        };
        let result = match &function.original.output {
            ReturnType::Type(_, ty) if !mentions(&ty.to_token_stream(), &|word| word == "impl") => spell(ty),
            _ => any(),
        };

        // A trait's by-value receiver becomes `&mut self`, which method lookup tries last. That lets the
        // twin of `f32::sqrt`, which is itself in a trait, come first, as the real one does.
        let method_receiver = function.receiver.map(|receiver| match receiver {
            Receiver::Value if home.is_trait => Receiver::Mutable,
            other => other,
        });
        let has_own_generics = !parameter_names(&function.original.generics).is_empty();
        let TwinPlacement { vis, key, .. } = home;
        let allow_lints = allow_lints();
        let mut twins = TokenStream::new();
        for receiver in [None].into_iter().chain(method_receiver.map(Some)) {
            let is_method = receiver.is_some();
            let name = |has_turbofish| {
                twin_name(home.name, TwinForm { is_method, has_turbofish }, Span::call_site())
            };
            let mut emit = |name: Ident,
                            mut generics: Generics,
                            arguments: TokenStream,
                            rest: [TokenStream; 2]| {
                if home.is_trait {
                    generics.make_where_clause().predicates.push(parse_quote!(Self: ::core::marker::Sized));
                }
                let (parameters, _, where_clause) = generics.split_for_impl();
                let receiver = receiver.map(receiver_tokens).into_iter();
                let [output, body] = rest;
                twins.extend(quote! {
                    #attributes #[doc(hidden)] #allow_lints
                    #vis fn #name #parameters(#(#receiver,)* __arguments: #arguments, __result: #result) -> #output
                    #where_clause { #body }
                });
            };
            let lifted = arguments(&mut function.parameter_types.iter().skip(usize::from(is_method)));
            let never_called = || [key.clone(), quote!(::core::unreachable!())];
            emit(name(false), function.generics.clone(), lifted.clone(), never_called());
            if has_own_generics && function.lifted_count == 0 {
                emit(name(true), function.generics.clone(), lifted, never_called());
            } else if has_own_generics {
                // A turbofish leaves out `impl Trait` parameters, so this twin keeps them anonymous. It then
                // cannot name its return type, and forwards to the plain twin.
                let receiver_type =
                    function.parameter_types.iter().take(usize::from(function.receiver.is_some()));
                let mut types =
                    receiver_type.chain(typed_parameters(&function.original)).skip(usize::from(is_method));
                let plain = name(false);
                let support = self.support();
                let given = parameter_names(&function.original.generics);
                let inferred = (0..function.lifted_count).map(|_| quote!(_));
                let this = is_method.then(|| quote!(self,));
                let body = quote!(Self::#plain::<#(#given,)* #(#inferred),*>(#this __arguments, __result));
                let generics = self.with_device_bounds(&function.original.generics);
                emit(
                    name(true),
                    generics,
                    arguments(&mut types),
                    [quote!(impl #support::__FunctionTwin), body],
                );
            }
        }
        twins
    }
}

fn typed_parameters(signature: &Signature) -> impl Iterator<Item = &Type> {
    signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(&*typed.ty),
        FnArg::Receiver(_) => None,
    })
}

/// The type and const parameters, in order.
pub(super) fn parameter_names(generics: &Generics) -> Vec<Ident> {
    let name = |parameter: &GenericParam| match parameter {
        GenericParam::Type(parameter) => Some(parameter.ident.clone()),
        GenericParam::Const(parameter) => Some(parameter.ident.clone()),
        GenericParam::Lifetime(_) => None,
    };
    generics.params.iter().filter_map(name).collect()
}

/// Adds a generic parameter for each `impl Trait`.
struct Lifter(Generics);

impl VisitMut for Lifter {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(anonymous) = ty {
            let name = format_ident!("__Impl{}", self.0.params.len());
            let bounds = &anonymous.bounds;
            self.0.params.push(parse_quote!(#name: #bounds));
            *ty = parse_quote!(#name);
        }
    }
}
