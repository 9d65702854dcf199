//! Writes the impl. Nothing here can fail.
//!
//! Every name that is introduced starts with `__`, since hygiene does not keep a user's constant
//! or unit struct from capturing a binding.

mod branches;
mod columns;
mod describe;
mod fields;
mod plain;
mod rows;

use std::collections::BTreeMap;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::derive::model::{Body, Element, Field};
use crate::derive::{generics, tokens};

struct Emitter<'a> {
    element: &'a Element<'a>,
    /// The runtime's module of items for generated code.
    support: TokenStream,
    where_clause: TokenStream,
    /// One type for each handle of the columns struct: an enum's tag, then the stored fields.
    stored: Vec<TokenStream>,
    /// The alias that `gate` declares for each type in `stored` that is not generic, keyed by the type's text.
    gated: BTreeMap<String, Ident>,
}

pub(crate) fn device_elt_impl(element: &Element) -> TokenStream {
    let runtime = &element.runtime;
    let fields = element.fields();
    let stored = fields.iter().filter_map(|field| field.stored_type().cloned());
    let stored: Vec<_> = tag_type(element).into_iter().chain(stored).collect();
    let concrete = stored.iter().enumerate().filter(|(_, ty)| !tokens::is_generic(ty, element.input));
    let gated =
        concrete.map(|(index, ty)| (ty.to_string(), format_ident!("__DeviceEltField{index}"))).collect();
    let emitter = Emitter {
        element,
        support: quote!(#runtime::__private),
        where_clause: generics::where_clause(element),
        stored,
        gated,
    };

    let name = &element.input.ident;
    let (parameters, arguments, _) = element.input.generics.split_for_impl();
    let where_clause = &emitter.where_clause;
    let gate = emitter.gate();
    let columns_struct = emitter.columns_struct();
    let column_items = emitter.column_items();
    let (fields_structs, fields_items) = emitter.fields();
    let describe = emitter.describe();
    let write = emitter.write();
    let read = emitter.read();
    let plain = emitter.plain();
    let branch_items = emitter.branch_items();
    let unproven = generics::unproven_alias(element);
    quote! {
        const _: () = {
            #gate
            #unproven
            #columns_struct
            #fields_structs

            #[automatically_derived]
            impl #parameters #runtime::DeviceElt for #name #arguments #where_clause {
                #column_items
                #fields_items
                #describe
                #plain
                #branch_items
                #write
                #read
            }
        };
    }
}

/// The narrowest integer that holds every variant's index.
fn tag_type(element: &Element) -> Option<TokenStream> {
    let Body::Enum(variants) = &element.body else { return None };
    Some(match variants.len() {
        ..=0x100 => quote!(::core::primitive::u8),
        0x101..=0x1_0000 => quote!(::core::primitive::u16),
        _ => quote!(::core::primitive::u32),
    })
}

impl Emitter<'_> {
    /// `<ty as DeviceElt>::item`, through the type's gated alias if it has one.
    fn item(&self, ty: &TokenStream, item: TokenStream) -> TokenStream {
        let runtime = &self.element.runtime;
        let ty = self.gated(ty);
        quote!(<#ty as #runtime::DeviceElt>::#item)
    }

    /// The type's gated alias if it has one, and otherwise the type.
    fn gated(&self, ty: &TokenStream) -> TokenStream {
        self.gated.get(&ty.to_string()).map_or_else(|| ty.clone(), |alias| quote!(#alias))
    }

    /// Declares the gate: a constant that uses `DeviceElt` once for each field, so that rustc reports an unsupported
    /// field there. All other uses name the field's type by an alias that depends on the gate, so if the gate fails,
    /// rustc passes over them in silence. Generic fields have a bound instead. The gate stands in an alias too, since
    /// rustc checks each const argument that is written out as a body of its own.
    fn gate(&self) -> TokenStream {
        let runtime = &self.element.runtime;
        let support = &self.support;
        let mut checks = Vec::new();
        let mut aliases = BTreeMap::new();
        for ty in &self.stored {
            if let Some(alias) = self.gated.get(&ty.to_string()) {
                checks.push(quote!(<#ty as #runtime::DeviceElt>::describe));
                aliases.insert(alias, quote!(type #alias = #support::Gated<#ty, __DeviceEltGate>;));
            }
        }
        let aliases = aliases.values();
        quote! {
            type __DeviceEltGate = #support::Gate<{ #(let _ = #checks;)* true }>;
            #(#aliases)*
        }
    }

    /// A reference to a field of the struct `__value`. A packed field cannot be borrowed, so braces copy it out.
    fn borrow(&self, field: &Field) -> TokenStream {
        let member = &field.member;
        if self.element.packed { quote!(&{ __value.#member }) } else { quote!(&__value.#member) }
    }

    /// The bytes that `fields` take in one row.
    fn bytes_of(&self, fields: &[Field]) -> TokenStream {
        let terms = fields.iter().filter_map(Field::stored_type).map(|ty| self.item(ty, quote!(ROW_BYTES)));
        quote!(0 #(+ #terms)*)
    }

    /// A field that makes a helper struct use all of the element's parameters.
    fn marker(&self) -> TokenStream {
        let name = &self.element.input.ident;
        let (_, arguments, _) = self.element.input.generics.split_for_impl();
        quote!(::core::marker::PhantomData<#name #arguments>)
    }
}
