//! Types, as `std::any::type_name` spells them. That needs no bound, so it works in any generic code.

use std::fmt;

use crate::element::{Scalar, without_modules};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TypeName(pub(super) &'static str);

impl TypeName {
    pub(super) const UNIT: Self = Self("()");
    pub(super) const TUPLE: Self = Self("(..)");
    pub(super) const SLICE: Self = Self("[_]");
    pub(super) const TEXT: Self = Self("str");
    pub(super) const CLOSURE: Self = Self("a closure");
    pub(super) const OPTION: Self = Self("core::option::Option");
    pub(super) const RESULT: Self = Self("core::result::Result");
    pub(super) const ORDERING: Self = Self("core::cmp::Ordering");

    pub(super) fn of<T: ?Sized>() -> Self {
        Self(std::any::type_name::<T>())
    }

    /// The type's name without its generic arguments.
    pub(super) fn path(self) -> &'static str {
        let mut depth = 0;
        for (at, letter) in self.0.char_indices().rev() {
            depth += self.nesting(at, letter);
            if depth == 0 {
                return if letter == '<' { &self.0[..at] } else { self.0 };
            }
        }
        self.0
    }

    /// The last segment of its path.
    pub(super) fn ident(self) -> &'static str {
        self.path().rsplit(':').next().unwrap_or_default()
    }

    pub(super) fn crate_name(self) -> &'static str {
        self.0.split_once(':').map_or("", |(name, _)| name)
    }

    /// Its generic arguments, a tuple's items, or an array's item and length.
    pub(super) fn arguments(self) -> Vec<Self> {
        let start = if self.0.starts_with(['(', '[']) { 0 } else { self.path().len() };
        let Some(inner) = self.0.get(start + 1..self.0.len().saturating_sub(1)).map(Self) else {
            return Vec::new();
        };
        let mut arguments = Vec::new();
        let mut depth = 0;
        let mut from = 0;
        for (at, letter) in inner.0.char_indices().chain([(inner.0.len(), ',')]) {
            depth += inner.nesting(at, letter);
            if depth == 0 && matches!(letter, ',' | ';') {
                arguments.push(Self(inner.0[from..at].trim()));
                from = at + 1;
            }
        }
        arguments.retain(|argument| !argument.0.is_empty() && !argument.0.starts_with('\''));
        arguments
    }

    /// 1 for a closing bracket, and -1 for an opening one.
    fn nesting(self, at: usize, letter: char) -> i32 {
        match letter {
            '>' if self.0[..at].ends_with('-') => 0,
            '>' | ')' | ']' => 1,
            '<' | '(' | '[' => -1,
            _ => 0,
        }
    }

    /// How many references it starts with.
    pub(super) fn references(self) -> usize {
        self.pointee().map_or(0, |pointee| 1 + pointee.references())
    }

    /// `None` unless it is a reference.
    pub(super) fn pointee(self) -> Option<Self> {
        self.0.strip_prefix('&').map(|rest| Self(rest.strip_prefix("mut ").unwrap_or(rest)))
    }

    pub(super) fn scalar(self) -> Option<Scalar> {
        let name = if self.crate_name() == "half" { self.ident() } else { self.0 };
        Scalar::ALL.iter().copied().find(|scalar| scalar.rust_name() == name)
    }

    /// Whether the type is a struct or enum of the user's, whose standard traits may be written by hand.
    pub(super) fn is_users(self) -> bool {
        const KNOWN: &[&str] = &["", "core", "std", "alloc", "glam", "nalgebra", "num_complex", "half"];
        // Our other types, such as `Random`, are written as a user's are.
        let is_built_in = KNOWN.contains(&self.crate_name()) || self.0.starts_with("device_elt::element::");
        !self.0.starts_with(['(', '[', '&']) && !is_built_in
    }
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", without_modules(self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_taken_apart_at_its_outermost_brackets() {
        let name = TypeName::of::<Result<(u8, [f32; 3]), Option<fn(u8) -> u8>>>();
        assert_eq!((name.path(), name.ident()), ("core::result::Result", "Result"));
        let [tuple, option] = name.arguments()[..] else { panic!() };
        assert_eq!(option.arguments()[0].0, "fn(u8) -> u8");
        let array = tuple.arguments()[1].arguments();
        assert_eq!((array[0].scalar(), array[1].0), (Some(Scalar::F32), "3"));
        assert_eq!(TypeName::of::<&&mut [&u8]>().references(), 2);
    }
}
