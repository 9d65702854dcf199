//! Twins of the user's traits and their impls. They are hidden items of the trait itself, so a bound on
//! the trait is all that generic code needs, and a `use` of the trait brings them.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Generics, Ident, ImplItem, ItemImpl, ItemTrait, TraitItem, TraitItemFn, Visibility, parse_quote};

use super::body::typed_lowering;
use super::bounds::{merged, number_of};
use super::impls::functions;
use super::signature::{Function, TwinPlacement, parameter_names};
use super::{Emitter, allow_lints, conditions};
use crate::lower::mentions;

fn body_name(function: &Function) -> Ident {
    format_ident!("__device_fn_trait_body_{}", function.name)
}

impl Emitter {
    pub(super) fn trait_declaration(&mut self, mut declaration: ItemTrait) -> TokenStream {
        self.require_device_bounds(&mut declaration);
        // The holder is an empty struct, whose `HasTwin` impls lead from a signature twin to each
        // implementor's body twin.
        let holder = format_ident!("__DeviceFn{}", declaration.ident, span = Span::call_site());
        let mut hidden = vec![quote! {
            #[doc(hidden)]
            fn __is_device_fn_trait() -> bool where Self: ::core::marker::Sized { false }
        }];
        let mut outside = TokenStream::new();
        for item in &declaration.items {
            if let TraitItem::Fn(method) = item {
                let (inner, outer) = self.trait_method(&declaration, method, &holder);
                hidden.push(inner);
                outside.extend(outer);
            }
        }
        declaration.items.extend(hidden.into_iter().map(TraitItem::Verbatim));
        let vis = &declaration.vis;
        let allow_lints = allow_lints();
        quote!(#declaration #[doc(hidden)] #allow_lints #vis struct #holder {} #outside)
    }

    /// Adds device bounds to the trait, since the device must be able to do all that generic code may assume
    /// of an implementor.
    fn require_device_bounds(&self, declaration: &mut ItemTrait) {
        let runtime = &self.runtime;
        declaration.generics = self.with_device_bounds(&declaration.generics);
        self.add_device_bounds(&mut declaration.supertraits, &quote!(Self));
        for item in &mut declaration.items {
            match item {
                TraitItem::Type(associated) => {
                    let name = &associated.ident;
                    self.add_device_bounds(&mut associated.bounds, &quote!(Self::#name));
                }
                // The host evaluates a constant, and sends it as an element.
                TraitItem::Const(constant) if constant.ty.to_token_stream().to_string() == "Self" => {
                    declaration.supertraits.push(parse_quote!(#runtime::DeviceElt));
                }
                _ => {}
            }
        }
    }

    /// The method's twins, which go inside the trait, and the holder's `HasTwin` impl, which goes outside.
    fn trait_method(
        &mut self,
        declaration: &ItemTrait,
        method: &TraitItemFn,
        holder: &Ident,
    ) -> (TokenStream, TokenStream) {
        let support = self.support();
        let conditions = conditions(&method.attrs);
        let function = self.function(&method.sig);
        let number = number_of(&function.name);
        let all_generics = merged(&declaration.generics, &function.generics);
        let parameters = self.parameters_as_type(&all_generics);
        let home = TwinPlacement {
            vis: &Visibility::Inherited,
            name: &function.name,
            generics: &declaration.generics,
            is_trait: true,
            key: quote!(#support::__Key<#holder, #number, (Self, #parameters)>),
        };
        let mut inner = self.signature_twins(&function, &home, &conditions);
        let body = match &method.default {
            Some(block) => self.body_twin(&function, block.clone(), typed_lowering(Vec::new())),
            None => quote!(#support::__Twin::unmarked::<Self>("a trait")),
        };
        let mut generics = function.generics.clone();
        generics.make_where_clause().predicates.push(parse_quote!(Self: ::core::marker::Sized));
        inner.extend(self.trait_body(&function, &generics, &conditions, body));

        let name = &declaration.ident;
        let (_, trait_arguments, _) = declaration.generics.split_for_impl();
        let mut generics = replace_self_in(&all_generics);
        generics.params.push(parse_quote!(__This: #name #trait_arguments));
        let body_name = body_name(&function);
        let arguments = parameter_names(&function.generics);
        let text = name.to_string();
        // An impl without `#[device_fn]` may have replaced a provided method, so the provided twin cannot stand for it.
        let body = quote! {
            if <__This as #name #trait_arguments>::__is_device_fn_trait() {
                <__This as #name #trait_arguments>::#body_name::<#(#arguments),*>()
            } else {
                #support::__Twin::unmarked::<__This>(#text)
            }
        };
        let has_twin = self.has_twin(
            &generics,
            &holder.to_token_stream(),
            &number,
            &quote!((__This, #parameters)),
            body,
        );
        (inner, quote!(#conditions #has_twin))
    }

    fn trait_body(
        &self,
        function: &Function,
        generics: &Generics,
        conditions: &TokenStream,
        body: TokenStream,
    ) -> TokenStream {
        let support = self.support();
        let allow_lints = allow_lints();
        let name = body_name(function);
        let (parameters, _, where_clause) = generics.split_for_impl();
        quote!(#conditions #[doc(hidden)] #allow_lints fn #name #parameters() -> #support::__Twin #where_clause { #body })
    }

    pub(super) fn user_trait_impl(&mut self, mut block: ItemImpl) -> TokenStream {
        block.generics = self.with_device_bounds(&block.generics);
        let methods: Vec<_> = functions(&block)
            .filter(|item| item.sig.receiver().is_some())
            .map(|item| item.sig.ident.to_string())
            .collect();
        let mut self_type_names = vec!["Self".to_owned()];
        self_type_names.extend(last_path_segment(&block.self_ty));

        let mut hidden = vec![quote!(
            #[doc(hidden)]
            fn __is_device_fn_trait() -> bool {
                true
            }
        )];
        for item in functions(&block) {
            let function = self.function(&item.sig);
            let mut lowering = typed_lowering(Vec::new());
            lowering.impl_methods = methods.clone();
            lowering.self_type_names = self_type_names.clone();
            let body = self.body_twin(&function, item.block.clone(), lowering);
            hidden.push(self.trait_body(&function, &function.generics, &conditions(&item.attrs), body));
        }
        block.items.extend(hidden.into_iter().map(ImplItem::Verbatim));
        block.into_token_stream()
    }
}

/// The same generics outside the trait, where its `Self` is the parameter `__This`.
fn replace_self_in(generics: &Generics) -> Generics {
    fn replace(tokens: TokenStream) -> TokenStream {
        let replace_token = |token| match token {
            TokenTree::Ident(word) if word == "Self" => Ident::new("__This", word.span()).into(),
            TokenTree::Group(group) => Group::new(group.delimiter(), replace(group.stream())).into(),
            other => other,
        };
        tokens.into_iter().map(replace_token).collect()
    }
    let (parameters, _, where_clause) = generics.split_for_impl();
    if !mentions(&quote!(#parameters #where_clause), &|word| word == "Self") {
        return generics.clone();
    }
    let (parameters, where_clause) =
        (replace(parameters.to_token_stream()), replace(where_clause.to_token_stream()));
    let mut replaced: Generics = parse_quote!(#parameters);
    replaced.where_clause = parse_quote!(#where_clause);
    replaced
}

/// The name of a type without its path and arguments: `Complex` for `num_complex::Complex<f32>`.
fn last_path_segment(ty: &syn::Type) -> Option<String> {
    match ty {
        syn::Type::Path(path) => path.path.segments.last().map(|segment| segment.ident.to_string()),
        syn::Type::Group(group) => last_path_segment(&group.elem),
        _ => None,
    }
}
