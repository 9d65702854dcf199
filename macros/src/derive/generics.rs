//! Generic parameters and bounds. Types are searched as tokens, which covers macro calls too.

use proc_macro2::{Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{DeriveInput, Ident};

use crate::derive::model::{Element, Field, Storage};

/// The user's predicates, and what the generic fields need. Other fields get no bound, so that
/// rustc judges them where they are declared.
pub(crate) fn where_clause(element: &Element) -> TokenStream {
    let input = element.input;
    let declared = input.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let written = declared.chain(element.bound.iter().flatten());
    let mut predicates: Vec<_> = written.map(|p| replace_self(p.to_token_stream(), input)).collect();

    if element.bound.is_none() {
        for field in element.fields() {
            let types = [Some(&field.ty), field.stored_type()];
            if types.into_iter().flatten().any(|ty| is_generic(ty, input)) {
                predicates.push(field_predicates(element, field));
            }
        }
    }

    // Without this bound, an `Rc` field would be reported three times: as unsupported, as not `Send`
    // and as not `Sync`. Both forms are checked only where the type is used.
    let (runtime, this) = (&element.runtime, replace_self(quote!(Self), input));
    predicates.push(if can_be_probed(element) {
        quote!(__DeviceEltUnproven: #runtime::__private::ThreadSafe<#runtime::__private::Deferred>)
    } else {
        quote!(for<'__device_elt> #this: ::core::marker::Send + ::core::marker::Sync, #this: 'static)
    });
    quote!(where #(#predicates),*)
}

/// A constant cannot ask about a generic type, and about one that names itself it may form a cycle.
fn can_be_probed(element: &Element) -> bool {
    let names_itself = |field: &&Field| mentions(field.ty.clone(), false, &[&element.input.ident]);
    element.input.generics.params.is_empty() && !element.fields().iter().any(names_itself)
}

/// For the where clause: `()` if the type is thread-safe, and otherwise the type. Elements with the
/// same bounds share rustc's caches, which makes them much quicker to check.
pub(crate) fn unproven_alias(element: &Element) -> Option<TokenStream> {
    let (runtime, name) = (&element.runtime, &element.input.ident);
    can_be_probed(element).then(|| {
        quote! {
            type __DeviceEltUnproven = #runtime::__private::Unproven<#name, {
                use #runtime::__private::NotThreadSafe as _;
                #runtime::__private::Probe::<#name>::IS_THREAD_SAFE
            }>;
        }
    })
}

fn field_predicates(element: &Element, field: &Field) -> TokenStream {
    let (runtime, ty) = (&element.runtime, &field.ty);
    let copy = element.packed.then(|| quote!(+ ::core::marker::Copy));
    match &field.storage {
        Storage::Itself => quote!(#ty: #runtime::DeviceElt #copy),
        Storage::Skipped => quote!(#ty: ::core::default::Default),
        Storage::As(stored) => quote! {
            #stored: #runtime::DeviceElt + ::core::convert::From<#ty>,
            #ty: ::core::clone::Clone + ::core::convert::TryFrom<#stored> #copy
        },
    }
}

pub(crate) fn is_generic(ty: &TokenStream, input: &DeriveInput) -> bool {
    let types = input.generics.type_params().map(|p| &p.ident);
    let parameters: Vec<_> = types.chain(input.generics.const_params().map(|p| &p.ident)).collect();
    mentions(ty.clone(), false, &parameters)
}

pub(crate) fn mentions_lifetime(tokens: TokenStream, names: &[&Ident]) -> bool {
    mentions(tokens, true, names)
}

fn mentions(tokens: TokenStream, as_lifetime: bool, names: &[&Ident]) -> bool {
    let mut after_tick = false;
    tokens.into_iter().any(|token| {
        let is_lifetime = after_tick;
        after_tick = matches!(&token, TokenTree::Punct(p) if p.as_char() == '\'');
        match token {
            TokenTree::Ident(word) => is_lifetime == as_lifetime && names.contains(&&word),
            TokenTree::Group(group) => mentions(group.stream(), as_lifetime, names),
            _ => false,
        }
    })
}

/// Spells `Self` out, because field types are repeated inside other structs.
pub(crate) fn replace_self(tokens: TokenStream, input: &DeriveInput) -> TokenStream {
    let mut output = TokenStream::new();
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Ident(word) if word == "Self" => {
                let (name, (_, arguments, _)) = (&input.ident, input.generics.split_for_impl());
                let starts_path = matches!(tokens.peek(), Some(TokenTree::Punct(p))
                    if p.as_char() == ':' && p.spacing() == Spacing::Joint);
                output.extend(if starts_path {
                    quote_spanned!(word.span()=> <#name #arguments>)
                } else {
                    quote!(#name #arguments)
                });
            }
            TokenTree::Group(group) => {
                let mut replaced = Group::new(group.delimiter(), replace_self(group.stream(), input));
                replaced.set_span(group.span());
                replaced.to_tokens(&mut output);
            }
            other => other.to_tokens(&mut output),
        }
    }
    output
}
