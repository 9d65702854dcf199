//! The struct of one handle per field, and the walks over it: malloc, free, copy, marshal and
//! texture formats.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Index;

use super::Emitter;

impl Emitter<'_> {
    /// A struct and not a tuple, because an associated type may not name a private field's type.
    pub(super) fn columns_struct(&self) -> TokenStream {
        let vis = &self.element.input.vis;
        let (parameters, _, _) = self.element.input.generics.split_for_impl();
        let marker = self.marker();
        let where_clause = &self.where_clause;
        let handles = self.each(quote!(Columns));
        quote! {
            #[doc(hidden)]
            #vis struct __DeviceEltColumns #parameters (#(#handles,)* #marker) #where_clause;
        }
    }

    pub(super) fn column_items(&self) -> TokenStream {
        let support = &self.support;
        let (_, arguments, _) = self.element.input.generics.split_for_impl();
        let index: Vec<_> = (0..self.stored.len()).map(Index::from).collect();
        let (leaves, bytes) = (self.each(quote!(LEAVES)), self.each(quote!(ROW_BYTES)));
        let (malloc, free) = (self.each(quote!(malloc)), self.each(quote!(free)));
        let (copy, marshal) = (self.each(quote!(copy)), self.each(quote!(marshal)));
        let texture_formats = self.each(quote!(texture_formats));
        quote! {
            const LEAVES: ::core::primitive::usize = #support::sum(&[#(#leaves),*]);
            const ROW_BYTES: ::core::primitive::usize = #support::sum(&[#(#bytes),*]);
            type Columns = __DeviceEltColumns #arguments;

            fn malloc(__malloc: &mut #support::Malloc<'_>) -> __DeviceEltColumns #arguments {
                __DeviceEltColumns(#(#malloc(__malloc),)* ::core::marker::PhantomData)
            }

            fn free(__columns: __DeviceEltColumns #arguments, __free: &mut #support::Free) {
                #(#free(__columns.#index, __free);)*
            }

            fn copy<'__a>(
                __from: &'__a __DeviceEltColumns #arguments,
                __to: &'__a __DeviceEltColumns #arguments,
                __copy: &mut #support::Copier<'__a>,
            ) {
                #(#copy(&__from.#index, &__to.#index, __copy);)*
            }

            #[inline]
            fn marshal<'__a>(__columns: &'__a __DeviceEltColumns #arguments, __marshal: &mut #support::Marshal<'__a>) {
                #(#marshal(&__columns.#index, __marshal);)*
            }

            fn texture_formats(__formats: &mut #support::TextureFormats) {
                #(#texture_formats(__formats);)*
            }
        }
    }

    fn each(&self, item: TokenStream) -> Vec<TokenStream> {
        self.stored.iter().map(|ty| self.item(ty, item.clone())).collect()
    }
}
