//! The struct of one handle per field, and the walks over it: malloc, free, copy, marshal and
//! texture formats.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Index;

use super::Emitter;

/// LLVM's time for a function grows with the square of the fields that it frees or marshals. So a wider struct is
/// walked in groups of this many fields.
const FIELDS_IN_A_GROUP: usize = 32;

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
        let leaves = self.each(quote!(LEAVES));
        let bytes = self.each(quote!(ROW_BYTES));
        let malloc = self.each(quote!(malloc));
        let free = self.free_each();
        let copy = self.each(quote!(copy));
        let marshal = self.marshal_each();
        let texture_formats = self.each(quote!(texture_formats));
        quote! {
            const LEAVES: ::core::primitive::usize = #support::sum(&[#(#leaves),*]);
            const ROW_BYTES: ::core::primitive::usize = #support::sum(&[#(#bytes),*]);
            type Columns = __DeviceEltColumns #arguments;

            fn malloc(__malloc: &mut #support::Malloc<'_>) -> __DeviceEltColumns #arguments {
                __DeviceEltColumns(#(#malloc(__malloc),)* ::core::marker::PhantomData)
            }

            fn free(__columns: __DeviceEltColumns #arguments, __free: &mut #support::Free) {
                #free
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
                #marshal
            }

            fn texture_formats(__formats: &mut #support::TextureFormats) {
                #(#texture_formats(__formats);)*
            }
        }
    }

    fn free_each(&self) -> TokenStream {
        let frees = self.each(quote!(free)).into_iter().zip((0..).map(Index::from));
        self.in_groups(frees.map(|(free, index)| quote!(#free(__columns.#index, __free);)).collect())
    }

    fn marshal_each(&self) -> TokenStream {
        let marshals = self.each(quote!(marshal)).into_iter().zip((0..).map(Index::from));
        self.in_groups(
            marshals.map(|(marshal, index)| quote!(#marshal(&__columns.#index, __marshal);)).collect(),
        )
    }

    /// The statements in order. If there are many, each group of them becomes a function.
    fn in_groups(&self, statements: Vec<TokenStream>) -> TokenStream {
        if statements.len() <= FIELDS_IN_A_GROUP {
            return quote!(#(#statements)*);
        }
        let support = &self.support;
        let groups = statements.chunks(FIELDS_IN_A_GROUP).map(|group| quote!(#(#group)*));
        quote!(#(#support::out_of_line(|| { #groups });)*)
    }

    fn each(&self, item: TokenStream) -> Vec<TokenStream> {
        self.stored.iter().map(|ty| self.item(ty, item.clone())).collect()
    }
}
