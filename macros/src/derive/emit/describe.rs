//! The type's description, from which the runtime makes its layout and its C++ form.

use proc_macro2::TokenStream;
use quote::quote;
use syn::GenericParam;
use syn::ext::IdentExt;

use super::Emitter;
use crate::derive::attributes::Unit;
use crate::derive::model::{Body, Field, Storage, Variant};

impl Emitter<'_> {
    pub(super) fn describe(&self) -> TokenStream {
        let support = &self.support;
        let cpp_name = &self.element.cpp_name;
        let arguments = self.element.input.generics.params.iter().filter_map(|p| match p {
            GenericParam::Type(p) => {
                let ident = &p.ident;
                Some(quote!(&::core::any::type_name::<#ident>()))
            }
            GenericParam::Const(p) => {
                let ident = &p.ident;
                Some(quote!(&#ident))
            }
            GenericParam::Lifetime(_) => None,
        });
        let name = quote!(#support::Name::derived::<Self>(#cpp_name, &[#(#arguments),*]));

        let node = match &self.element.body {
            Body::Struct(fields) => {
                let members = self.members(fields);
                let transparent = self.element.is_transparent.then(|| quote!(.transparent()));
                quote!(#support::Node::record(#name, #members) #transparent)
            }
            Body::Enum(variants) => {
                let tag = self.item(&self.stored[0], quote!(describe));
                let names = variants.iter().map(|variant| variant.ident.unraw().to_string());
                let members = variants.iter().map(|variant| self.members(&variant.fields));
                let discriminants = self.discriminants(variants);
                let renames = variant_renames(variants);
                quote!(#support::Node::choice(#name, #tag(), &[#((#names, #members)),*]) #discriminants #renames)
            }
        };
        quote!(fn describe() -> #support::Node { #node })
    }

    /// Repeats the user's discriminant expressions, since an enum with a payload or a `Drop` cannot be cast to them.
    fn discriminants(&self, variants: &[Variant]) -> Option<TokenStream> {
        let ty = &self.element.discriminant_type;
        let values = variants.iter().map(|variant| match variant.discriminant {
            Some(value) => quote! {
                ::core::option::Option::Some(::core::convert::identity::<::core::primitive::#ty>(#value) as _)
            },
            None => quote!(::core::option::Option::None),
        });
        let is_written = variants.iter().any(|variant| variant.discriminant.is_some());
        is_written.then(|| quote!(.with_discriminants(&[#(#values),*])))
    }

    fn members(&self, fields: &[Field]) -> TokenStream {
        let members = fields.iter().filter_map(|field| {
            let name = field.name();
            let describe = self.item(field.stored_type()?, quote!(describe));
            let ty = &field.ty;
            let converted = matches!(field.storage, Storage::As(_)).then(|| quote!(.converted_from::<#ty>()));
            let rename = field.rename.as_ref().map(|name| quote!(.renamed(#name)));
            let unit = field.unit.map(|unit| match unit {
                Unit::Time { nanoseconds } => quote!(.counting_time(#nanoseconds)),
                Unit::Decimal { places } => quote!(.with_decimals(#places)),
            });
            let adjustments = quote!(#converted #rename #unit);
            let function =
                if adjustments.is_empty() { describe } else { quote!(|| #describe() #adjustments) };
            Some(quote!((#name, #function)))
        });
        let support = &self.support;
        match &Vec::from_iter(members)[..] {
            [] => quote!(&[]),
            members => quote!(&*#support::Node::of_fields(&[#(#members),*])),
        }
    }
}

fn variant_renames(variants: &[Variant]) -> Option<TokenStream> {
    let names = variants.iter().map(|variant| match &variant.rename {
        Some(name) => quote!(::core::option::Option::Some(#name)),
        None => quote!(::core::option::Option::None),
    });
    variants
        .iter()
        .any(|variant| variant.rename.is_some())
        .then(|| quote!(.with_variants_renamed(&[#(#names),*])))
}
