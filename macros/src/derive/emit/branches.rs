//! Emits `branch_key`, which tells what variants a value holds, so that a transfer can group rows by them.

use proc_macro2::TokenStream;
use quote::quote;

use super::Emitter;
use crate::derive::model::{Body, Field, Storage};

/// Fields of these types are left out of the key, to spare rustc the work. If the user has given such a name
/// to another type, only speed is lost.
const PRIMITIVES: &[&str] = &[
    "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64",
    "u128", "usize",
];

impl Emitter<'_> {
    /// `BRANCHES` and `branch_key`, or `None` where the trait's defaults will do.
    pub(super) fn branch_items(&self) -> Option<TokenStream> {
        let (branches, key) = match &self.element.body {
            _ if self.element.is_stub => return None,
            Body::Struct(fields) => self.field_branches(fields)?,
            // The tag is all that is stored.
            Body::Enum(_) if self.stored.len() == 1 => return None,
            Body::Enum(variants) => {
                let support = &self.support;
                let count = variants.len();
                let index = 0..variants.len();
                let ident = variants.iter().map(|variant| variant.ident);
                let index = quote!(match __value { #(Self::#ident { .. } => #index),* });
                (quote!(true), quote!(#support::add_branch(__key, #index, #count)))
            }
        };
        Some(quote! {
            const BRANCHES: ::core::primitive::bool = #branches;

            #[inline(always)]
            fn branch_key(__value: &Self, __key: ::core::primitive::u8) -> ::core::primitive::u8 { #key }
        })
    }

    fn field_branches(&self, fields: &[Field]) -> Option<(TokenStream, TokenStream)> {
        let may_branch = |field: &&Field| {
            matches!(field.storage, Storage::Itself) && !PRIMITIVES.contains(&&*field.ty.to_string())
        };
        let mut branches = Vec::new();
        let mut keys = Vec::new();
        for field in fields.iter().filter(may_branch) {
            let branch_key = self.item(&field.ty, quote!(branch_key));
            let value = self.borrow(field);
            branches.push(self.item(&field.ty, quote!(BRANCHES)));
            keys.push(quote!(#branch_key(#value, __key)));
        }
        let last = keys.pop()?;
        Some((quote!(#(#branches)|*), quote!(#(let __key = #keys;)* #last)))
    }
}
