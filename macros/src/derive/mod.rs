//! `#[derive(DeviceElt)]`: attributes, a model that holds every mistake, and emission that cannot fail.

mod attributes;
mod emit;
mod generics;
mod model;
#[cfg(test)]
mod tests;
mod tokens;

use proc_macro2::TokenStream;
use syn::DeriveInput;

/// The impl is emitted beside the mistakes, so that uses of the type raise no further errors.
pub(crate) fn expand(input: &DeriveInput) -> TokenStream {
    let mut mistakes = Vec::new();
    let element = model::Element::new(input, &mut mistakes);
    let mut output = emit::device_elt_impl(&element);
    output.extend(mistakes.iter().map(syn::Error::to_compile_error));
    output
}
