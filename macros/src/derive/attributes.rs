//! Parses `#[device_elt(..)]`.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::meta::ParseNestedMeta;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, LitInt, LitStr, Path, Result, Token, Type, WherePredicate};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Type,
    Field,
    Variant,
    /// A generic parameter, which takes no option.
    Elsewhere,
}

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) runtime: Option<Path>,
    pub(crate) name: Option<String>,
    pub(crate) bound: Option<Vec<WherePredicate>>,
    pub(crate) skip: bool,
    pub(crate) stored_as: Option<Type>,
    pub(crate) rename: Option<String>,
    pub(crate) unit: Option<Unit>,
    /// The word `transparent`, kept so that an error can point at it.
    pub(crate) transparent: Option<Path>,
}

/// What a field's integers count.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Time { nanoseconds: u64 },
    Decimal { places: u8 },
}

const TIME_UNITS: [(&str, u64); 5] =
    [("ns", 1), ("us", 1000), ("ms", 1_000_000), ("s", 1_000_000_000), ("days", 86_400_000_000_000)];
/// The most digits that Arrow's decimals have.
const MAX_DECIMALS: u8 = 38;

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
        let (homes, home_name): (&[_], _) = match key.as_str() {
            "crate" | "name" | "bound" | "transparent" => (&[Place::Type], "the type"),
            "skip" | "stored_as" | "unit" | "decimals" => (&[Place::Field], "a field"),
            "rename" => (&[Place::Field, Place::Variant], "a field or a variant"),
            _ => {
                return refuse(format!(
                    "unknown attribute `{key}`: a type takes `crate`, `name`, `bound` and `transparent`, \
                     and a field takes `skip`, `stored_as`, `rename`, `unit` and `decimals`"
                ));
            }
        };
        if !homes.contains(&place) {
            return refuse(format!("`{key}` belongs on {home_name}"));
        }
        if seen.contains(&key) {
            return refuse(format!("`{key}` is given twice"));
        }
        let excludes = |earlier: &&String| {
            let pair = [earlier.as_str(), &key];
            pair.contains(&"skip") || (pair.contains(&"unit") && pair.contains(&"decimals"))
        };
        if let Some(earlier) = seen.iter().find(excludes) {
            return refuse(format!("a field takes `{earlier}` or `{key}`, not both"));
        }
        seen.push(key.clone());

        match key.as_str() {
            "skip" | "transparent" if !meta.input.is_empty() && !meta.input.peek(Token![,]) => {
                return refuse(format!("`{key}` takes no value"));
            }
            "skip" => self.skip = true,
            "transparent" => self.transparent = Some(meta.path.clone()),
            _ if !meta.input.peek(Token![=]) => return refuse(format!("`{key}` needs a value")),
            "stored_as" if meta.input.peek2(LitStr) => {
                return refuse("`stored_as` takes a type, without quotes".into());
            }
            "stored_as" => self.stored_as = Some(meta.value()?.parse()?),
            "rename" => self.rename = Some(string(meta)?.value()),
            "unit" => self.unit = Some(time_unit(&string(meta)?)?),
            "decimals" => self.unit = Some(decimal_unit(&meta.value()?.parse()?)?),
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

fn time_unit(literal: &LitStr) -> Result<Unit> {
    match TIME_UNITS.iter().find(|(name, _)| *name == literal.value()) {
        Some(&(_, nanoseconds)) => Ok(Unit::Time { nanoseconds }),
        None => Err(Error::new(
            literal.span(),
            format!("a unit is one of {:?}", TIME_UNITS.map(|(name, _)| name)),
        )),
    }
}

fn decimal_unit(literal: &LitInt) -> Result<Unit> {
    match literal.base10_parse() {
        Ok(places @ ..=MAX_DECIMALS) => Ok(Unit::Decimal { places }),
        _ => Err(Error::new(literal.span(), format!("there are 0 to {MAX_DECIMALS} decimals"))),
    }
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
