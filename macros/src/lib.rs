//! The macros behind `device-elt`. Depend on that crate, which re-exports and documents them.
//!
//! `derive` and `bundle` are the derives. `lower` turns a body into the IR, and `twin` writes the twins:
//! hidden items beside the user's functions and closures, which hand that IR to the runtime.

mod bundle;
mod derive;
mod lower;
mod twin;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Lets a struct or enum live on a device as one column per field.
#[proc_macro_derive(DeviceElt, attributes(device_elt))]
pub fn derive_device_elt(input: TokenStream) -> TokenStream {
    derive::expand(&parse_macro_input!(input as DeriveInput)).into()
}

/// Lets a closure capture a whole struct of slices and values as one variable.
#[proc_macro_derive(Bundle, attributes(device_elt))]
pub fn derive_bundle(input: TokenStream) -> TokenStream {
    bundle::expand(&parse_macro_input!(input as DeriveInput))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Lets device code call a function, or the functions of an impl or a trait.
#[proc_macro_attribute]
pub fn device_fn(options: TokenStream, item: TokenStream) -> TokenStream {
    twin::device_fn(options.into(), item.into()).into()
}

/// What `device!` expands to: the runtime's path, a comma and a closure.
#[doc(hidden)]
#[proc_macro]
pub fn device_closure(input: TokenStream) -> TokenStream {
    twin::device_closure(input.into()).into()
}

/// Turns an impl in the runtime's library into a family of twins.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn library_family(options: TokenStream, item: TokenStream) -> TokenStream {
    twin::library_family(options.into(), item.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
