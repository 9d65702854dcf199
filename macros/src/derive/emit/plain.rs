//! Where a struct's fields lie on the host, so that the device can split whole records.

use proc_macro2::TokenStream;
use quote::quote;

use super::Emitter;
use crate::derive::model::{Body, Storage};

impl Emitter<'_> {
    /// `None` for a type that is not plain: an enum, or a struct with a skipped or converted field.
    pub(super) fn plain(&self) -> Option<TokenStream> {
        let Body::Struct(fields) = &self.element.body else { return None };
        if self.element.is_stub || !fields.iter().all(|field| matches!(field.storage, Storage::Itself)) {
            return None;
        }
        let support = &self.support;
        let members = fields.iter().map(|field| &field.member);
        let types = fields.iter().map(|field| self.gated(&field.ty));
        Some(quote! {
            fn plain() -> #support::Plain<Self> {
                #support::plain_struct!(#(#members: #types),*)
            }
        })
    }
}
