//! What the kernels that sort by one word of the keys have in common: their input, and the start of their source.

use super::key::{KeyWord, Keys};
use crate::array::Rows;
use crate::element::{DeviceElt, Layout};
use crate::loader::LaunchConfig;
use crate::memory::{Parameters, Stream};
use crate::ops::GRID;
use crate::ops::records::record;

/// Wider values cost more to move in every pass than to gather at the end.
pub(super) const MAX_CARRIED_BYTES: usize = 8;

/// What to sort.
pub(super) struct Input<'a> {
    pub(super) stream: &'a Stream,
    pub(super) len: usize,
    pub(super) word_bytes: usize,
    /// A `Keys` and a `Values` of `keys.cuh`, with which each kernel's parameter starts.
    pub(super) parameters: Parameters<'a>,
}

impl<'a> Input<'a> {
    /// With an `order`, the key of value `i` is in row `order[i]`. Without `values`, each value is the
    /// number of its row, as a `u32`.
    pub(super) fn new<'k: 'a, 'v: 'a>(
        keys: Keys<'_, 'k>,
        word: &KeyWord,
        order: Option<&Rows<'v>>,
        values: Option<&Rows<'v>>,
    ) -> Self {
        let mut parameters = Parameters::default();
        parameters.optional_columns(order);
        word.encode(keys, &mut parameters);
        parameters.optional_columns(values);
        Self { stream: keys.rows.stream, len: keys.rows.len(), word_bytes: word.bytes(), parameters }
    }

    /// `sizeof(Key)`.
    pub(super) fn key_bytes(&self) -> usize {
        self.word_bytes.next_multiple_of(4)
    }

    /// The C++ type that `Key` stands for.
    pub(super) fn key_type(&self) -> &'static str {
        if self.key_bytes() == 4 { "unsigned" } else { "unsigned long long" }
    }

    /// `keys.cuh` and what it needs, for these keys and for values of `T`.
    pub(super) fn common_source<T: DeviceElt>(&self) -> String {
        format!(
            "{GRID}{record}using Key = {key}; using Value = {value};\n{keys}",
            record = record::SOURCE,
            key = self.key_type(),
            value = record::cpp_type(Layout::of::<T>()),
            keys = include_str!("keys.cuh"),
        )
    }
}

pub(super) fn blocks(count: usize, threads: usize) -> LaunchConfig {
    LaunchConfig::grid([count as u32, 1, 1], [threads as u32, 1, 1])
}
