//! Searches and rewrites types as tokens, which covers macro calls too.

use proc_macro2::{Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{DeriveInput, Ident};

pub(crate) fn is_generic(ty: &TokenStream, input: &DeriveInput) -> bool {
    let types = input.generics.type_params().map(|p| &p.ident);
    let parameters: Vec<_> = types.chain(input.generics.const_params().map(|p| &p.ident)).collect();
    mentions(ty.clone(), false, &parameters)
}

pub(crate) fn mentions_lifetime(tokens: TokenStream, names: &[&Ident]) -> bool {
    mentions(tokens, true, names)
}

pub(crate) fn mentions(tokens: TokenStream, as_lifetime: bool, names: &[&Ident]) -> bool {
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
