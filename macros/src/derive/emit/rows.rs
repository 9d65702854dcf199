//! Writes a value into one row of the columns and reads it back.
//!
//! `write_row` and `read_row` are always inlined, so that every column's place in a tile folds to a constant.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::Emitter;
use crate::derive::model::{Body, Field, Storage, Variant};

impl Emitter<'_> {
    pub(super) fn write(&self) -> TokenStream {
        let body = match &self.element.body {
            _ if self.element.is_stub => quote!(),
            Body::Struct(fields) => {
                let writes =
                    fields.iter().map(|field| self.write_field(field, self.borrow(field), quote!(__row)));
                quote!(#(#writes)*)
            }
            Body::Enum(variants) => self.write_variant(variants),
        };
        let support = &self.support;
        quote! {
            #[inline(always)]
            fn write_row(__value: &Self, __row: &mut #support::RowWriter<'_>) { #body }
        }
    }

    fn write_variant(&self, variants: &[Variant]) -> TokenStream {
        let tag = &self.stored[0];
        let tag_bytes = self.item(tag, quote!(ROW_BYTES));
        let write_tag = self.item(tag, quote!(write_row));
        let payloads = self.payload_rows(variants);
        let arms = variants.iter().enumerate().map(|(index, variant)| {
            let ident = variant.ident;
            let row = format_ident!("__variant{index}");
            let stored: Vec<_> = variant.fields.iter().filter(|f| f.stored_type().is_some()).collect();
            let members = stored.iter().map(|field| &field.member);
            let bindings: Vec<_> = (0..stored.len()).map(|n| format_ident!("__field{n}")).collect();
            let writes = (stored.iter().zip(&bindings))
                .map(|(field, binding)| self.write_field(field, quote!(#binding), quote!(#row)));
            let index = Literal::usize_unsuffixed(index);
            quote!(Self::#ident { #(#members: #bindings,)* .. } => { #(#writes)* #index })
        });
        quote! {
            let __tag_row = &mut __row.take(#tag_bytes);
            #payloads
            let __tag = match __value { #(#arms)* };
            #write_tag(&__tag, __tag_row);
        }
    }

    fn write_field(&self, field: &Field, value: TokenStream, row: TokenStream) -> TokenStream {
        let support = &self.support;
        let ty = &field.ty;
        let (stored, value) = match &field.storage {
            Storage::Itself => (ty, value),
            Storage::As(stored) => (stored, quote!(&#support::to_stored::<#ty, #stored>(#value))),
            Storage::Skipped => return quote!(),
        };
        let write = self.item(stored, quote!(write_row));
        quote!(#write(#value, #row);)
    }

    pub(super) fn read(&self) -> TokenStream {
        let support = &self.support;
        let body = match &self.element.body {
            _ if self.element.is_stub => quote!(::core::unreachable!()),
            Body::Struct(fields) => {
                let fields = fields.iter().map(|field| self.read_field(field, "", quote!(__row)));
                quote!(::core::result::Result::Ok(Self { #(#fields),* }))
            }
            Body::Enum(variants) => self.read_variant(variants),
        };
        quote! {
            #[inline(always)]
            fn read_row(__row: &mut #support::RowReader<'_>) -> ::core::result::Result<Self, #support::Invalid> {
                #body
            }
        }
    }

    fn read_variant(&self, variants: &[Variant]) -> TokenStream {
        let name = self.element.input.ident.unraw().to_string();
        let count = variants.len();
        let read_tag = self.item(&self.stored[0], quote!(read_row));
        let payloads = self.payload_rows(variants);
        let arms = variants.iter().enumerate().map(|(index, variant)| {
            let ident = variant.ident;
            let row = format_ident!("__variant{index}");
            let prefix = format!("{}.", ident.unraw());
            let fields = variant.fields.iter().map(|field| self.read_field(field, &prefix, quote!(#row)));
            let index = Literal::usize_unsuffixed(index);
            quote!(#index => ::core::result::Result::Ok(Self::#ident { #(#fields),* }),)
        });
        quote! {
            let __tag = <::core::primitive::u64 as ::core::convert::From<_>>::from(#read_tag(__row)?);
            #payloads
            match __tag {
                #(#arms)*
                _ => ::core::result::Result::Err(__row.invalid_tag(__tag, #name, #count)),
            }
        }
    }

    fn read_field(&self, field: &Field, prefix: &str, row: TokenStream) -> TokenStream {
        let support = &self.support;
        let member = &field.member;
        let ty = &field.ty;
        let Some(stored) = field.stored_type() else {
            return quote!(#member: <#ty as ::core::default::Default>::default());
        };
        let read = self.item(stored, quote!(read_row));
        let mut value = quote!(#read(#row));
        if let Storage::As(_) = field.storage {
            value = quote!(#support::from_stored::<#ty, #stored>(#value, __row, |__error| {
                use #support::Explain as _;
                (&#support::Reason(__error)).explain()
            }));
        }
        let path = format!("{prefix}{}", field.name());
        // A `match` takes rustc much less time to check than a `?`.
        quote! {
            #member: match #value {
                ::core::result::Result::Ok(__value) => __value,
                ::core::result::Result::Err(_) => return ::core::result::Result::Err(__row.invalid_within(#path)),
            }
        }
    }

    /// Splits the row into a part for each variant that stores something.
    fn payload_rows(&self, variants: &[Variant]) -> TokenStream {
        let with_payload = (variants.iter().enumerate())
            .filter(|(_, variant)| variant.fields.iter().any(|f| f.stored_type().is_some()));
        let rows = with_payload.map(|(index, variant)| {
            let row = format_ident!("__variant{index}");
            let bytes = self.bytes_of(&variant.fields);
            quote!(let #row = &mut __row.take(#bytes);)
        });
        quote!(#(#rows)*)
    }
}
