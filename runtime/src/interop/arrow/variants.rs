//! Columns of strings that name an enum's variants.

use arrow_array::cast::AsArray;
use arrow_array::{Array, LargeStringArray, StringArray, StringViewArray};

use super::names::{self, Mismatch};

pub(super) struct VariantNames<'a> {
    strings: Strings<'a>,
    /// For a dictionary's entries, which many rows share: the variant that each names.
    known: Vec<Option<usize>>,
    enum_name: &'a str,
    variants: &'a [String],
}

enum Strings<'a> {
    Small(&'a StringArray),
    Large(&'a LargeStringArray),
    View(&'a StringViewArray),
}

impl<'a> VariantNames<'a> {
    /// `None` unless `array` holds strings.
    pub(super) fn new(array: &'a dyn Array, enum_name: &'a str, variants: &'a [String]) -> Option<Self> {
        let strings = (array.as_string_opt().map(Strings::Small))
            .or_else(|| array.as_string_opt().map(Strings::Large))
            .or_else(|| array.as_string_view_opt().map(Strings::View))?;
        Some(Self { strings, known: Vec::new(), enum_name, variants })
    }

    pub(super) fn look_up_ahead(&mut self, count: usize) {
        self.known = (0..count).map(|index| self.variant(index)).collect();
    }

    /// The variant that the string at `index` names.
    #[inline]
    pub(super) fn variant(&self, index: usize) -> Option<usize> {
        self.known.get(index).copied().unwrap_or_else(|| self.find(index).ok())
    }

    /// Why there is no [`variant`](Self::variant) at `index`.
    pub(super) fn explain(&self, index: usize) -> String {
        let Self { enum_name, variants, .. } = self;
        let name = self.get(index);
        match self.find(index) {
            Err(Mismatch::Ambiguous(first, second)) => {
                format!("{name:?} may mean {:?} or {:?} of {enum_name}", variants[first], variants[second])
            }
            _ => format!("{name:?} is not a variant of {enum_name}, which has {variants:?}"),
        }
    }

    fn find(&self, index: usize) -> Result<usize, Mismatch> {
        names::find(self.get(index), self.variants.iter().map(String::as_str), |_| true)
    }

    fn get(&self, index: usize) -> &'a str {
        match self.strings {
            Strings::Small(strings) => strings.value(index),
            Strings::Large(strings) => strings.value(index),
            Strings::View(strings) => strings.value(index),
        }
    }
}
