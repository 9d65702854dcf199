//! `#[derive(Bundle)]`: writes a second struct with the same field names. Each of its fields holds what a
//! closure captures for the user's field, such as an array for a slice.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{
    Data, DataStruct, DeriveInput, Error, Fields, GenericParam, Lifetime, LitStr, Path, Result, parse_quote,
};

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "a `Bundle` is a struct with named fields"));
    };
    let runtime = runtime_path(input)?;
    let support = quote!(#runtime::__private::twin);
    let (vis, name) = (&input.vis, &input.ident);
    let on_device = format_ident!("{}OnDevice", name);
    let documentation = format!(
        "What a `device!` closure captures to see a [`{name}`]. Each field holds what it would capture for that \
         field alone, such as an array for a slice."
    );

    let fields = &fields.named;
    let names: Vec<_> = fields.iter().filter_map(|field| field.ident.as_ref()).collect();
    let texts = names.iter().map(|name| name.unraw().to_string());
    let numbered =
        |prefix| (0..names.len()).map(|index| format_ident!("{prefix}{index}")).collect::<Vec<_>>();
    let (held, hows) = (numbered("__Field"), numbered("__How"));
    let declared = fields.iter().zip(numbered("Field")).map(|(field, ty)| {
        let documentation = field.attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
        let (vis, name) = (&field.vis, &field.ident);
        quote!(#(#documentation)* #vis #name: #ty)
    });
    let parameters = numbered("Field");

    // Device code sees every borrow as `'static`.
    let arguments = input.generics.split_for_impl().1;
    let mut seen: syn::Type = parse_quote!(#name #arguments);
    Static.visit_type_mut(&mut seen);
    let mut generics = input.generics.clone();
    generics.params =
        generics.params.into_iter().filter(|p| !matches!(p, GenericParam::Lifetime(_))).collect();
    for ((field, held), how) in fields.iter().zip(&held).zip(&hows) {
        let ty = &field.ty;
        generics.params.extend::<[GenericParam; 2]>([parse_quote!(#held), parse_quote!(#how)]);
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(#held: #support::__Capture<#how, Seen = #ty>));
    }
    generics.make_where_clause().predicates.push(parse_quote!(#seen: 'static));
    Static.visit_generics_mut(&mut generics);
    let (impl_parameters, _, where_clause) = generics.split_for_impl();

    Ok(quote! {
        #[doc = #documentation]
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
        #vis struct #on_device<#(#parameters),*> { #(#declared),* }

        impl #impl_parameters #support::__Capture<(#seen, #(#hows,)*)> for #on_device<#(#held),*> #where_clause {
            type Seen = #seen;
            type SeenBehindReference = &'static #seen;
            const IS_REFERENCE: ::core::primitive::bool = false;

            #[inline]
            fn add_to<'__a>(&'__a self, __inputs: &mut #support::__Inputs<'__a>) -> #runtime::Result<#support::__Captured> {
                let __fields = [#((#texts, #support::__Capture::<#hows>::add_to(&self.#names, __inputs)?)),*];
                ::core::result::Result::Ok(__inputs.bundle::<#seen>(__fields))
            }
        }
    })
}

fn runtime_path(input: &DeriveInput) -> Result<TokenStream> {
    let mut runtime = quote!(::device_elt);
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("device_elt")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("crate") {
                return Err(meta.error("unknown attribute: a `Bundle` takes only `crate`"));
            }
            runtime = meta.value()?.parse::<LitStr>()?.parse::<Path>()?.into_token_stream();
            Ok(())
        })?;
    }
    Ok(runtime)
}

/// Replaces every lifetime with `'static`.
struct Static;

impl VisitMut for Static {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = Lifetime::new("'static", Span::call_site());
    }
}
