//! Parses `#[device_elt(..)]`.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::meta::ParseNestedMeta;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, LitStr, Path, Result, Token, Type, WherePredicate};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Type,
    Field,
    /// A variant or a generic parameter, which take no option.
    Elsewhere,
}

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) runtime: Option<Path>,
    pub(crate) name: Option<String>,
    pub(crate) bound: Option<Vec<WherePredicate>>,
    pub(crate) skip: bool,
    pub(crate) stored_as: Option<Type>,
}

impl Options {
    pub(crate) fn parse(attributes: &[Attribute], place: Place, mistakes: &mut Vec<Error>) -> Self {
        let mut options = Self::default();
        let mut seen = Vec::new();
        for attribute in attributes.iter().filter(|a| a.path().is_ident("device_elt")) {
            let parsed = attribute.parse_nested_meta(|meta| {
                if let Err(mistake) = options.add(&meta, place, &mut seen) {
                    mistakes.push(mistake);
                    // Pass over the rest of this option, so that the next one is checked too.
                    while !meta.input.is_empty() && !meta.input.peek(Token![,]) {
                        meta.input.parse::<TokenTree>()?;
                    }
                }
                Ok(())
            });
            mistakes.extend(parsed.err());
        }
        options
    }

    fn add(&mut self, meta: &ParseNestedMeta, place: Place, seen: &mut Vec<String>) -> Result<()> {
        let key = meta.path.to_token_stream().to_string();
        let refuse = |message: String| Err(Error::new_spanned(&meta.path, message));
        let (home, home_name) = match key.as_str() {
            "crate" | "name" | "bound" => (Place::Type, "the type"),
            "skip" | "stored_as" => (Place::Field, "a field"),
            _ => {
                return refuse(format!(
                    "unknown attribute `{key}`: a type takes `crate`, `name` and `bound`, \
                     and a field takes `skip` or `stored_as`"
                ));
            }
        };
        if place != home {
            return refuse(format!("`{key}` belongs on {home_name}"));
        }
        if seen.contains(&key) {
            return refuse(format!("`{key}` is given twice"));
        }
        if place == Place::Field && !seen.is_empty() {
            return refuse("a field takes `skip` or `stored_as`, not both".into());
        }
        seen.push(key.clone());

        match key.as_str() {
            "skip" if meta.input.is_empty() || meta.input.peek(Token![,]) => self.skip = true,
            "skip" => return refuse("`skip` takes no value".into()),
            _ if !meta.input.peek(Token![=]) => return refuse(format!("`{key}` needs a value")),
            "stored_as" if meta.input.peek2(LitStr) => {
                return refuse("`stored_as` takes a type, without quotes".into());
            }
            "stored_as" => self.stored_as = Some(meta.value()?.parse()?),
            "crate" => self.runtime = Some(string(meta)?.parse()?),
            "name" => self.name = Some(cpp_identifier(&string(meta)?)?),
            _ => {
                let predicates = string(meta)?.parse_with(Punctuated::<_, Token![,]>::parse_terminated)?;
                self.bound = Some(predicates.into_iter().collect());
            }
        }
        Ok(())
    }
}

fn string(meta: &ParseNestedMeta) -> Result<LitStr> {
    meta.value()?.parse()
}

fn cpp_identifier(literal: &LitStr) -> Result<String> {
    let name = literal.value();
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        Ok(name)
    } else {
        Err(Error::new(literal.span(), format!("{name:?} is not a C++ identifier")))
    }
}
