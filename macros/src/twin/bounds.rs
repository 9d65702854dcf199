//! The bounds that a twin needs beside the user's. `T: Add` says only that the host can add, and a twin must
//! also know that the device can.

use device_elt_ir::name_number;
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{
    GenericArgument, Generics, Path, PathArguments, Token, TypeParamBound, WherePredicate, parse_quote,
};

use super::Emitter;
use crate::lower::operator_method;

/// If `path` is an operator's trait: the name of its method, and the type of its right operand.
pub(super) fn operator_of(path: &Path, left: &TokenStream) -> Option<(String, TokenStream)> {
    let method = operator_method(&path.segments.last()?.ident.to_string())?;
    let is_unary = matches!(&*method, "neg" | "not");
    let right = if is_unary { quote!(()) } else { first_type_argument(path).unwrap_or_else(|| left.clone()) };
    Some((method, right))
}

pub(super) fn first_type_argument(path: &Path) -> Option<TokenStream> {
    let PathArguments::AngleBracketed(arguments) = &path.segments.last()?.arguments else { return None };
    arguments.args.iter().find_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty.to_token_stream()),
        _ => None,
    })
}

pub(super) fn number_of(name: &str) -> Literal {
    Literal::u64_unsuffixed(name_number(name))
}

impl Emitter {
    pub(super) fn with_device_bounds(&self, generics: &Generics) -> Generics {
        let mut generics = generics.clone();
        for parameter in generics.type_params_mut() {
            self.add_device_bounds(&mut parameter.bounds, &parameter.ident.to_token_stream());
        }
        for predicate in generics.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates) {
            if let WherePredicate::Type(predicate) = predicate {
                self.add_device_bounds(&mut predicate.bounds, &predicate.bounded_ty.to_token_stream());
            }
        }
        generics
    }

    pub(super) fn add_device_bounds(
        &self,
        bounds: &mut Punctuated<TypeParamBound, Token![+]>,
        ty: &TokenStream,
    ) {
        let runtime = &self.runtime;
        let support = self.support();
        let device_bound = |bound: &TypeParamBound| -> Option<TypeParamBound> {
            let TypeParamBound::Trait(bound) = bound else { return None };
            // The host makes the default value, and sends it as an element.
            if bound.path.segments.last()?.ident == "Default" {
                return Some(parse_quote!(#runtime::DeviceElt));
            }
            let (method, right) = operator_of(&bound.path, ty)?;
            let lifetimes = &bound.lifetimes;
            let number = number_of(&method);
            Some(parse_quote!(#lifetimes #support::__Operator<#number, #right>))
        };
        let added: Vec<_> = bounds.iter().filter_map(device_bound).collect();
        bounds.extend(added);
    }
}

/// The parameters and predicates of both, as those of one impl.
pub(super) fn merged(outer: &Generics, inner: &Generics) -> Generics {
    let mut generics = outer.clone();
    generics.params.extend(inner.params.iter().cloned());
    let predicates = inner.where_clause.iter().flat_map(|clause| &clause.predicates);
    generics.make_where_clause().predicates.extend(predicates.cloned());
    generics
}
