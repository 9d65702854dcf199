//! The user's type as emission needs it. Building it finds every mistake that syntax can show;
//! whether a field's type is supported is left to rustc.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, GenericParam, Ident, Member, Meta, Visibility, WherePredicate};

use crate::derive::attributes::{Options, Place, Unit};
use crate::derive::tokens;

pub(crate) struct Element<'a> {
    pub(crate) input: &'a DeriveInput,
    /// The path of the `device-elt` crate.
    pub(crate) runtime: TokenStream,
    pub(crate) cpp_name: String,
    pub(crate) bound: Option<Vec<WherePredicate>>,
    pub(crate) packed: bool,
    pub(crate) is_transparent: bool,
    /// The type of an enum's discriminants.
    pub(crate) discriminant_type: Ident,
    pub(crate) body: Body<'a>,
    /// There were mistakes, so `body` may lack fields and cannot build or match a value.
    pub(crate) is_stub: bool,
}

pub(crate) enum Body<'a> {
    Struct(Vec<Field<'a>>),
    Enum(Vec<Variant<'a>>),
}

pub(crate) struct Variant<'a> {
    pub(crate) ident: &'a Ident,
    pub(crate) discriminant: Option<&'a syn::Expr>,
    pub(crate) rename: Option<String>,
    pub(crate) fields: Vec<Field<'a>>,
}

pub(crate) struct Field<'a> {
    pub(crate) member: Member,
    pub(crate) vis: &'a Visibility,
    /// The declared type, with `Self` spelled out.
    pub(crate) ty: TokenStream,
    pub(crate) storage: Storage,
    pub(crate) rename: Option<String>,
    pub(crate) unit: Option<Unit>,
}

pub(crate) enum Storage {
    Itself,
    As(TokenStream),
    Skipped,
}

impl Field<'_> {
    /// The type whose columns hold this field.
    pub(crate) fn stored_type(&self) -> Option<&TokenStream> {
        match &self.storage {
            Storage::Itself => Some(&self.ty),
            Storage::As(ty) => Some(ty),
            Storage::Skipped => None,
        }
    }

    pub(crate) fn name(&self) -> String {
        match &self.member {
            Member::Named(ident) => ident.unraw().to_string(),
            Member::Unnamed(index) => index.index.to_string(),
        }
    }
}

impl<'a> Element<'a> {
    pub(crate) fn new(input: &'a DeriveInput, mistakes: &mut Vec<Error>) -> Self {
        let options = Options::parse(&input.attrs, Place::Type, mistakes);
        for parameter in &input.generics.params {
            let attributes = match parameter {
                GenericParam::Lifetime(p) => &p.attrs,
                GenericParam::Type(p) => &p.attrs,
                GenericParam::Const(p) => &p.attrs,
            };
            Options::parse(attributes, Place::Elsewhere, mistakes);
        }
        let body = body(input, mistakes);
        let has_one_field = matches!(&body, Body::Struct(fields) if fields.iter().filter_map(Field::stored_type).count() == 1);
        if let Some(word) = options.transparent.as_ref().filter(|_| !has_one_field && mistakes.is_empty()) {
            mistakes.push(Error::new_spanned(
                word,
                "`transparent` needs a struct with one field that is not skipped",
            ));
        }
        Self {
            input,
            runtime: options.runtime.map_or(quote!(::device_elt), |path| path.to_token_stream()),
            cpp_name: options.name.unwrap_or_else(|| input.ident.unraw().to_string()),
            bound: options.bound,
            packed: repr_words(input).any(|word| word == "packed"),
            is_transparent: options.transparent.is_some(),
            discriminant_type: discriminant_type(input),
            body,
            is_stub: !mistakes.is_empty(),
        }
    }

    /// The fields of the struct, or of every variant, as declared.
    pub(crate) fn fields(&self) -> Vec<&Field<'a>> {
        match &self.body {
            Body::Struct(fields) => fields.iter().collect(),
            Body::Enum(variants) => variants.iter().flat_map(|v| &v.fields).collect(),
        }
    }
}

fn body<'a>(input: &'a DeriveInput, mistakes: &mut Vec<Error>) -> Body<'a> {
    match &input.data {
        Data::Struct(data) => return Body::Struct(fields(input, &data.fields, mistakes)),
        Data::Enum(data) if !data.variants.is_empty() => {
            let variants = data.variants.iter().map(|variant| Variant {
                rename: Options::parse(&variant.attrs, Place::Variant, mistakes).rename,
                ident: &variant.ident,
                discriminant: variant.discriminant.as_ref().map(|(_, value)| value),
                fields: fields(input, &variant.fields, mistakes),
            });
            let variants: Vec<_> = variants.collect();
            let name = |variant: &Variant| {
                variant.rename.clone().unwrap_or_else(|| variant.ident.unraw().to_string())
            };
            refuse_namesakes(variants.iter().map(|variant| (name(variant), variant.ident)), mistakes);
            return Body::Enum(variants);
        }
        Data::Enum(_) => mistakes.push(Error::new_spanned(
            &input.ident,
            "an enum without variants has no value to store on a device",
        )),
        Data::Union(data) => mistakes.push(Error::new_spanned(
            data.union_token,
            "a union cannot be a device element, since nothing says which field is active: use an enum",
        )),
    }
    Body::Struct(Vec::new())
}

/// Leaves out each field with a mistake, whose type would otherwise be blamed as well.
fn fields<'a>(input: &DeriveInput, declared: &'a syn::Fields, mistakes: &mut Vec<Error>) -> Vec<Field<'a>> {
    let lifetimes: Vec<_> = input.generics.lifetimes().map(|p| &p.lifetime.ident).collect();
    let mut fields = Vec::new();
    for (field, member) in declared.iter().zip(declared.members()) {
        let earlier_mistakes = mistakes.len();
        let options = Options::parse(&field.attrs, Place::Field, mistakes);
        if tokens::mentions_lifetime(field.ty.to_token_stream(), &lifetimes) {
            mistakes.push(Error::new_spanned(
                &field.ty,
                "a device element cannot borrow, so its type takes no lifetime: store an owned value or an index",
            ));
        }
        if mistakes.len() > earlier_mistakes {
            continue;
        }
        let spell = |ty: &syn::Type| tokens::replace_self(ty.to_token_stream(), input);
        let storage = match &options.stored_as {
            Some(ty) => Storage::As(spell(ty)),
            None if options.skip => Storage::Skipped,
            None => Storage::Itself,
        };
        let Options { rename, unit, .. } = options;
        fields.push(Field { member, vis: &field.vis, ty: spell(&field.ty), storage, rename, unit });
    }
    let stored = fields.iter().filter(|field| field.stored_type().is_some());
    refuse_namesakes(
        stored.map(|field| (field.rename.clone().unwrap_or_else(|| field.name()), &field.member)),
        mistakes,
    );
    fields
}

/// Refuses a name that two fields or variants would share in a file. Each name comes with the tokens to blame.
fn refuse_namesakes(names: impl Iterator<Item = (String, impl ToTokens)>, mistakes: &mut Vec<Error>) {
    let mut taken = std::collections::HashSet::new();
    for (name, tokens) in names {
        if !taken.insert(name.clone()) {
            mistakes.push(Error::new_spanned(tokens, format!("{name:?} would be the name of two in a file")));
        }
    }
}

fn discriminant_type(input: &DeriveInput) -> Ident {
    let integer = repr_words(input).find(|word| word.to_string().starts_with(['i', 'u']));
    integer.unwrap_or_else(|| Ident::new("isize", proc_macro2::Span::call_site()))
}

/// The words of each `#[repr(..)]`, without their arguments.
fn repr_words(input: &DeriveInput) -> impl Iterator<Item = Ident> {
    let lists = input.attrs.iter().filter_map(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("repr") => Some(list.tokens.clone()),
        _ => None,
    });
    lists.flatten().filter_map(|token| if let TokenTree::Ident(word) = token { Some(word) } else { None })
}
