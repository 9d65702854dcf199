//! What `fields()` returns: a struct with a view in place of each field.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Ident, Index, Member, Visibility, parse_quote};

use super::Emitter;
use crate::derive::model::{Body, Field, Variant};

/// A member of a struct of views.
struct View {
    vis: TokenStream,
    member: Member,
    ty: TokenStream,
    value: TokenStream,
}

impl Emitter<'_> {
    /// The structs of views, and the trait's items that return them.
    pub(super) fn fields(&self) -> (TokenStream, TokenStream) {
        let mut structs = TokenStream::new();
        let mut handles = (0..).map(Index::from);
        let views = match &self.element.body {
            Body::Struct(fields) => self.field_views(fields, None, &mut handles),
            Body::Enum(variants) => self.variant_views(variants, &mut handles, &mut structs),
        };
        let (ty, value) = self.views_struct(&format_ident!("__DeviceEltFields"), &views, &mut structs);
        let support = &self.support;
        let (_, arguments, _) = self.element.input.generics.split_for_impl();
        // Not `Self::Columns`, which an enum's variant could make ambiguous.
        let items = quote! {
            type Fields<__P: #support::Projection> = #ty;

            fn fields<'__a, __P: #support::Project<'__a>>(
                __columns: &'__a __DeviceEltColumns #arguments,
                __project: __P,
            ) -> #ty {
                #value
            }
        };
        (structs, items)
    }

    /// The tag, and a struct of views for each variant that stores something.
    fn variant_views(
        &self,
        variants: &[Variant],
        handles: &mut impl Iterator<Item = Index>,
        structs: &mut TokenStream,
    ) -> Vec<View> {
        let vis = &self.element.input.vis;
        let mut tag = String::from("tag");
        while variants.iter().any(|variant| variant.ident == &tag) {
            tag.push('_');
        }
        let tag = Member::Named(Ident::new(&tag, Span::call_site()));
        let mut views = vec![self.view(vis, &tag, &self.stored[0], handles)];

        for (index, variant) in variants.iter().enumerate() {
            if variant.fields.iter().any(|field| field.stored_type().is_some()) {
                let payload = self.field_views(&variant.fields, Some(vis), handles);
                let name = format_ident!("__DeviceEltVariant{index}");
                let (ty, value) = self.views_struct(&name, &payload, structs);
                let member = generated(&Member::Named(variant.ident.clone()));
                views.push(View { vis: vis.to_token_stream(), member, ty, value });
            }
        }
        views
    }

    fn field_views(
        &self,
        fields: &[Field],
        enum_vis: Option<&Visibility>,
        handles: &mut impl Iterator<Item = Index>,
    ) -> Vec<View> {
        let mut views = Vec::new();
        for field in fields {
            // Private placeholders keep a tuple's later fields under their own numbers.
            while matches!(&field.member, Member::Unnamed(i) if i.index as usize > views.len()) {
                let member = Member::from(views.len());
                views.push(View { vis: quote!(), member, ty: quote!(()), value: quote!(()) });
            }
            if let Some(ty) = field.stored_type() {
                views.push(self.view(enum_vis.unwrap_or(field.vis), &field.member, ty, handles));
            }
        }
        views
    }

    fn view(
        &self,
        vis: &Visibility,
        member: &Member,
        ty: &TokenStream,
        handles: &mut impl Iterator<Item = Index>,
    ) -> View {
        let support = &self.support;
        let handle = handles.next();
        View {
            vis: vis.to_token_stream(),
            member: generated(member),
            ty: quote!(<__P as #support::Projection>::Of<#ty>),
            value: quote!(#support::Project::field::<#ty>(__project, &__columns.#handle)),
        }
    }

    /// Adds the struct to `structs`, and returns its type and an expression that builds it.
    fn views_struct(
        &self,
        name: &Ident,
        views: &[View],
        structs: &mut TokenStream,
    ) -> (TokenStream, TokenStream) {
        let support = &self.support;
        let where_clause = &self.where_clause;
        let mut generics = self.element.input.generics.clone();
        generics.params.push(parse_quote!(__P: #support::Projection));
        let (parameters, arguments, _) = generics.split_for_impl();

        let marker = self.marker();
        let marker = quote!(::core::marker::PhantomData<(#marker, __P)>);
        let vis: Vec<_> = views.iter().map(|view| &view.vis).collect();
        let member: Vec<_> = views.iter().map(|view| &view.member).collect();
        let ty: Vec<_> = views.iter().map(|view| &view.ty).collect();
        let value = views.iter().map(|view| &view.value);
        let (body, value) = if let Some(Member::Unnamed(_)) = member.first() {
            (
                quote!((#(#vis #ty,)* #marker) #where_clause;),
                quote!(#name(#(#value,)* ::core::marker::PhantomData)),
            )
        } else {
            (
                quote!(#where_clause { #(#vis #member: #ty,)* __device_elt: #marker }),
                quote!(#name { #(#member: #value,)* __device_elt: ::core::marker::PhantomData }),
            )
        };
        let struct_vis = &self.element.input.vis;
        structs.extend(quote!(#[doc(hidden)] #struct_vis struct #name #parameters #body));
        (quote!(#name #arguments), value)
    }
}

/// The same name, spanned as the macro's own token, so that lints on unused or oddly cased fields pass over it.
fn generated(member: &Member) -> Member {
    let mut member = member.clone();
    if let Member::Named(ident) = &mut member {
        ident.set_span(Span::call_site());
    }
    member
}
