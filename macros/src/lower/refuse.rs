//! Finds the types and attributes that device code cannot have, wherever they stand.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Error, Item, Type};

use super::Lowering;
use super::names::last_ident;

/// A user's own type may have one of these names, so a match only adds a check that rustc decides.
const HEAP_TYPES: &[&str] =
    &["Arc", "BTreeMap", "BTreeSet", "Box", "HashMap", "HashSet", "Rc", "String", "Vec", "VecDeque"];

#[derive(Default)]
pub(crate) struct Refusals {
    mistakes: Vec<Error>,
    heap_checks: Vec<TokenStream>,
}

impl Refusals {
    pub(crate) fn add_to(self, lowering: &mut Lowering) {
        lowering.mistakes.extend(self.mistakes);
        self.heap_checks.into_iter().for_each(|check| _ = lowering.sites.add(check));
    }
}

impl VisitMut for Refusals {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let message = match &*ty {
            Type::Ptr(_) => "device code has no raw pointers: use a reference or an index",
            Type::TraitObject(_) => "device code has no `dyn`: use an enum or a generic parameter",
            Type::FnPtr(_) => "device code has no function pointers: take an `impl Fn`",
            Type::Path(path) if HEAP_TYPES.iter().any(|name| last_ident(&path.path) == name) => {
                let span = last_ident(&path.path).span();
                let check = quote_spanned!(span=> __not_on_heap((&&__type::<#ty>()).__storage()));
                return self.heap_checks.push(check);
            }
            _ => return visit_mut::visit_type_mut(self, ty),
        };
        self.mistakes.push(Error::new_spanned(ty, message));
    }

    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        if attribute.path().is_ident("cfg") {
            let message =
                "`#[cfg]` cannot stand inside device code: put it on a whole function or a constant";
            self.mistakes.push(Error::new_spanned(attribute, message));
        }
    }

    /// Nested items are passed over: the host evaluates constants, and a function has its own `#[device_fn]`.
    fn visit_item_mut(&mut self, _: &mut Item) {}
}
