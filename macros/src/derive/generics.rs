//! The bounds of the derived impl.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use crate::derive::model::{Element, Field, Storage};
use crate::derive::tokens::{is_generic, mentions, replace_self};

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

    // Without a bound for thread safety, an `Rc` field would be reported three times: as unsupported, as not
    // `Send` and as not `Sync`. rustc checks either form of the bound only where the type is used.
    let runtime = &element.runtime;
    let this = replace_self(quote!(Self), input);
    predicates.push(if can_be_probed(element) {
        quote!(__DeviceEltUnproven: #runtime::__private::ThreadSafe<#runtime::__private::Deferred>)
    } else {
        quote!(for<'__device_elt> #this: ::core::marker::Send + ::core::marker::Sync, #this: 'static)
    });
    quote!(where #(#predicates),*)
}

/// Whether a constant can ask if the type is thread-safe. It cannot for a generic type, and for a type that
/// names itself the question may form a cycle.
fn can_be_probed(element: &Element) -> bool {
    let names_itself = |field: &&Field| mentions(field.ty.clone(), false, &[&element.input.ident]);
    element.input.generics.params.is_empty() && !element.fields().iter().any(names_itself)
}

/// An alias for the where clause: `()` if the type is thread-safe, and otherwise the type itself. Thread-safe
/// elements then have the same bounds and share rustc's caches, which makes them much quicker to check.
pub(crate) fn unproven_alias(element: &Element) -> Option<TokenStream> {
    let runtime = &element.runtime;
    let name = &element.input.ident;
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
    let runtime = &element.runtime;
    let ty = &field.ty;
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
