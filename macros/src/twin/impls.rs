//! Twins of free functions, of inherent impls, and of impls of the standard traits.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, Generics, Ident, ImplItem, ImplItemFn, ItemFn, ItemImpl, Path};

use super::body::typed_lowering;
use super::bounds::{first_type_argument, merged, number_of, operator_of};
use super::signature::{Function, TwinPlacement, parameter_names};
use super::{Emitter, allow_lints, conditions};

/// The standard traits that are not operators, with the methods whose twins are looked for.
const STANDARD_TRAITS: &[(&str, &[&str], Lookup)] = &[
    ("From", &["from"], Lookup::Both),
    ("TryFrom", &["try_from"], Lookup::ByName),
    ("PartialEq", &["eq"], Lookup::Both),
    ("PartialOrd", &["partial_cmp"], Lookup::Both),
    ("Ord", &["cmp"], Lookup::ByName),
    ("Clone", &["clone"], Lookup::ByName),
    ("Index", &["index"], Lookup::Both),
    ("IndexMut", &["index_mut"], Lookup::Both),
    ("Iterator", &["next"], Lookup::ByName),
    ("DoubleEndedIterator", &["next_back"], Lookup::ByName),
    ("IntoIterator", &["into_iter"], Lookup::ByName),
    // The host evaluates a default value, and the others have no methods.
    ("Default", &[], Lookup::Both),
    ("Eq", &[], Lookup::Both),
    ("Copy", &[], Lookup::Both),
];

/// How the runtime finds a twin of a standard trait's method.
#[derive(Clone, Copy, PartialEq)]
enum Lookup {
    /// Through a registry, by the type's name, which a generic impl does not have.
    ByName,
    /// Through the registry, and also through rustc at a site, which finds a generic impl too.
    Both,
}

impl Emitter {
    /// A type with the function's name holds the twins, so that a `use` of the function brings them.
    pub(super) fn free_function(&mut self, item: ItemFn) -> TokenStream {
        let function = self.function(&item.sig);
        if function.receiver.is_some() {
            self.mistakes.push(Error::new_spanned(
                &item.sig.ident,
                "put `#[device_fn]` on this method's `impl` or `trait`",
            ));
            return TokenStream::new();
        }
        let vis = &item.vis;
        let allow_lints = allow_lints();
        let mut name = item.sig.ident.clone();
        name.set_span(Span::call_site());
        let body = self.body_twin(&function, *item.block, typed_lowering(vec![function.name.clone()]));
        let (signatures, has_twin) = self.inherent(
            &function,
            &name.to_token_stream(),
            &Generics::default(),
            (vis, "call"),
            &quote!(),
            body,
        );
        quote! {
            #[doc(hidden)] #allow_lints #vis struct #name {}
            impl #name { #signatures }
            #has_twin
        }
    }

    pub(super) fn impl_block(&mut self, block: ItemImpl, original: TokenStream) -> TokenStream {
        let twins = match &block.trait_ {
            None => self.inherent_impl(&block),
            Some((path, _)) => match self.standard_impl(&block, path) {
                Some(twins) => twins,
                None => return self.user_trait_impl(block),
            },
        };
        quote!(#original #twins)
    }

    fn inherent_impl(&mut self, block: &ItemImpl) -> TokenStream {
        let ty = block.self_ty.to_token_stream();
        let generics = self.with_device_bounds(&block.generics);
        let (signatures, bodies): (Vec<_>, Vec<_>) = (functions(block))
            .map(|item| {
                let function = self.function(&item.sig);
                let name = &function.name;
                // Even in a generic impl, `Self` is the same instance, so a call by these names is recursive.
                let own_names = vec![format!("Self::{name}"), format!("self.{name}")];
                let body = self.body_twin(&function, item.block.clone(), typed_lowering(own_names));
                self.inherent(&function, &ty, &generics, (&item.vis, name), &conditions(&item.attrs), body)
            })
            .unzip();
        let (parameters, _, where_clause) = generics.split_for_impl();
        quote!(impl #parameters #ty #where_clause { #(#signatures)* } #(#bodies)*)
    }

    /// The signature twins, and the impl that holds the body twin.
    fn inherent(
        &self,
        function: &Function,
        ty: &TokenStream,
        generics: &Generics,
        (vis, name): (&syn::Visibility, &str),
        conditions: &TokenStream,
        body: TokenStream,
    ) -> (TokenStream, TokenStream) {
        let support = self.support();
        let number = number_of(&format!("fn {name}"));
        let arguments = self.parameters_as_type(&function.generics);
        let key = quote!(#support::__Key<Self, #number, #arguments>);
        let signatures = self.signature_twins(
            function,
            &TwinPlacement { vis, name, generics, is_trait: false, key },
            conditions,
        );
        let has_twin = self.has_twin(&merged(generics, &function.generics), ty, &number, &arguments, body);
        (signatures, quote!(#conditions #has_twin))
    }

    pub(super) fn has_twin(
        &self,
        generics: &Generics,
        ty: &TokenStream,
        number: &proc_macro2::Literal,
        arguments: &TokenStream,
        body: TokenStream,
    ) -> TokenStream {
        let support = self.support();
        let allow_lints = allow_lints();
        let (parameters, _, where_clause) = generics.split_for_impl();
        quote! {
            #allow_lints
            impl #parameters #support::__HasTwin<#number, #arguments> for #ty #where_clause {
                fn __twin() -> #support::__Twin { #body }
            }
        }
    }

    /// The twins of an impl of a standard trait, or `None` if `path` names another trait.
    fn standard_impl(&mut self, block: &ItemImpl, path: &Path) -> Option<TokenStream> {
        let ty = block.self_ty.to_token_stream();
        let name = &path.segments.last()?.ident;
        if let Some((method, right)) = operator_of(path, &ty) {
            let support = self.support();
            let number = number_of(&method);
            let generics = self.with_device_bounds(&block.generics);
            let (parameters, _, where_clause) = generics.split_for_impl();
            let has_twin = self.standard_method(block, path, &method, &right);
            return Some(quote! {
                #has_twin
                impl #parameters #support::__Operator<#number, #right> for #ty #where_clause {
                    type __Site = #support::__Key<Self, #number, #right>;
                }
            });
        }
        if let Some(reason) = refused_trait(name) {
            self.mistakes.push(Error::new_spanned(path, reason));
            return Some(TokenStream::new());
        }

        let (_, methods, lookup) = STANDARD_TRAITS.iter().find(|(known, ..)| name == known)?;
        let is_generic = !parameter_names(&block.generics).is_empty();
        if is_generic && *lookup == Lookup::ByName {
            let message =
                format!("device code cannot find a generic impl of `{name}`: write a method of your own");
            self.mistakes.push(Error::new_spanned(path, message));
            return Some(TokenStream::new());
        }
        let other = first_type_argument(path).unwrap_or_else(|| ty.clone());
        let mut twins = TokenStream::new();
        for method in *methods {
            twins.extend(self.standard_method(block, path, method, &other));
            if !is_generic {
                twins.extend(self.registration(block, method, &other));
            }
        }
        Some(twins)
    }

    fn standard_method(
        &mut self,
        block: &ItemImpl,
        path: &Path,
        method: &str,
        other: &TokenStream,
    ) -> TokenStream {
        let Some(item) = functions(block).find(|item| item.sig.ident == method) else {
            return TokenStream::new();
        };
        // The twin is in another trait's impl, where `Self::Output` would mean nothing.
        let mut item = item.clone();
        syn::visit_mut::VisitMut::visit_impl_item_fn_mut(&mut QualifyAssociated(block, path), &mut item);
        let function = self.function(&item.sig);
        let body = self.body_twin(&function, item.block, typed_lowering(Vec::new()));
        let generics = merged(&self.with_device_bounds(&block.generics), &function.generics);
        self.has_twin(&generics, &block.self_ty.to_token_stream(), &number_of(method), other, body)
    }

    /// Enters the method's twin in the runtime's registry. The impl must have no generic parameters but lifetimes.
    fn registration(&self, block: &ItemImpl, method: &str, other: &TokenStream) -> TokenStream {
        let support = self.support();
        let number = number_of(method);
        let ty = &block.self_ty;
        let (parameters, _, where_clause) = block.generics.split_for_impl();
        let other = if other.to_string() == "Self" { ty.to_token_stream() } else { other.clone() };
        let allow_lints = allow_lints();
        quote! {
            #allow_lints
            const _: () = {
                fn __entry #parameters() -> #support::__Impl #where_clause {
                    #support::__Impl::new::<#number, #ty, #other>()
                }
                #support::__submit!(#support::__Registered(__entry));
            };
        }
    }
}

pub(super) fn functions(block: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    block
        .items
        .iter()
        .filter_map(|item| if let ImplItem::Fn(function) = item { Some(function) } else { None })
}

fn refused_trait(name: &Ident) -> Option<&'static str> {
    match &*name.to_string() {
        "Drop" => Some("device code does not run `Drop`"),
        "Deref" | "DerefMut" => Some("device code does not dereference through `Deref`: name the field"),
        "Into" => Some("device code finds conversions through `From`: implement that"),
        "Sum" | "Product" => Some("device code sums only numbers and vectors: use `fold` for your own types"),
        _ => None,
    }
}

/// Replaces `Self::Output` and the like with the type that the impl defines, or with
/// `<Self as Trait>::Output` for a supertrait's.
struct QualifyAssociated<'a>(&'a ItemImpl, &'a Path);

impl QualifyAssociated<'_> {
    fn definition(&self, path: &Path) -> Option<syn::Type> {
        let [first, second] = path.segments.iter().collect::<Vec<_>>()[..] else { return None };
        (first.ident == "Self").then_some(())?;
        let own = self.0.items.iter().find_map(|item| match item {
            ImplItem::Type(defined) if defined.ident == second.ident => Some(defined.ty.clone()),
            _ => None,
        });
        // `IndexMut` and `DoubleEndedIterator` use a type of their supertrait.
        let index = first_type_argument(self.1);
        own.or_else(|| match (&*second.ident.to_string(), index) {
            ("Output", Some(index)) => Some(syn::parse_quote!(<Self as ::core::ops::Index<#index>>::Output)),
            ("Item", None) => Some(syn::parse_quote!(<Self as ::core::iter::Iterator>::Item)),
            _ => None,
        })
    }
}

impl syn::visit_mut::VisitMut for QualifyAssociated<'_> {
    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        match ty {
            syn::Type::Path(path)
                if path.qself.is_none()
                    && let Some(defined) = self.definition(&path.path) =>
            {
                *ty = defined;
            }
            _ => syn::visit_mut::visit_type_mut(self, ty),
        }
    }

    /// `Self::Output { .. }` and `Self::Output::new(..)`.
    fn visit_path_mut(&mut self, path: &mut Path) {
        syn::visit_mut::visit_path_mut(self, path);
        let head = Path { leading_colon: None, segments: path.segments.iter().take(2).cloned().collect() };
        if let Some(syn::Type::Path(defined)) = self.definition(&head).filter(|_| path.segments.len() >= 2)
            && defined.qself.is_none()
        {
            let mut replaced = defined.path;
            for segment in &mut replaced.segments {
                if let syn::PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                    arguments.colon2_token.get_or_insert_default();
                }
            }
            replaced.segments.extend(path.segments.iter().skip(2).cloned());
            *path = replaced;
        }
    }
}
