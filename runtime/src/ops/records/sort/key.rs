//! The types to sort by, and how their bytes become unsigned numbers that sort alike.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::ShortLists;
use crate::array::Rows;
use crate::element::{DeviceElt, Scalar};
use crate::memory::{Access, Parameters};

/// The most bytes of a key that one sort goes by.
const WORD_BYTES: usize = 8;

/// A type to sort by: an integer, a float, `bool` or `char`, a [`Reverse`] of a key, or a tuple of keys.
/// Floats go by `total_cmp`, and the others as their `Ord` does.
pub trait SortKey: DeviceElt + Sealed {}

pub trait Sealed: Copy {
    /// Tells `next` for each leaf in turn whether it sorts downwards.
    fn directions(descending: bool, next: &mut dyn FnMut(bool));
}

macro_rules! scalar_keys {
    ($($ty:ty),*) => {$(
        impl SortKey for $ty {}

        impl Sealed for $ty {
            fn directions(descending: bool, next: &mut dyn FnMut(bool)) {
                next(descending);
            }
        }
    )*};
}

scalar_keys!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, bool, char);
#[cfg(feature = "half")]
scalar_keys!(half::f16, half::bf16);

impl<K: SortKey> SortKey for Reverse<K> {}

impl<K: SortKey> Sealed for Reverse<K> {
    fn directions(descending: bool, next: &mut dyn FnMut(bool)) {
        K::directions(!descending, next);
    }
}

macro_rules! tuple_keys {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: SortKey, $($rest: SortKey),*> SortKey for ($first, $($rest),*) {}

        impl<$first: SortKey, $($rest: SortKey),*> Sealed for ($first, $($rest),*) {
            fn directions(descending: bool, next: &mut dyn FnMut(bool)) {
                $first::directions(descending, next);
                $($rest::directions(descending, next);)*
            }
        }

        tuple_keys!($($rest)*);
    };
}

tuple_keys!(A B C D E F G H I J K L);

/// The keys of one sort.
#[derive(Clone, Copy)]
pub(super) struct Keys<'r, 'a> {
    pub(super) rows: &'r Rows<'a>,
    /// Rows of the same type and length, which receive the keys in sorted order. Only for keys of one word.
    pub(super) sorted: Option<&'r Rows<'a>>,
    /// The lists to sort within, instead of sorting all rows together. Not with `sorted`.
    pub(super) lists: Option<&'r ShortLists<'a>>,
}

impl<'r, 'a> Keys<'r, 'a> {
    pub(super) fn new(rows: &'r Rows<'a>) -> Self {
        Self { rows, sorted: None, lists: None }
    }
}

/// One number of up to 8 bytes in each key. `Part` in `keys.cuh`.
#[derive(Clone, Copy)]
struct Part {
    leaf: usize,
    /// Where the part's bytes start within a value of that leaf.
    offset: usize,
    flip: u64,
    flip_if_negative: u64,
    bytes: usize,
    stride: usize,
    is_bool: bool,
}

/// Neighbouring parts of each key, the least significant first, that together fit `WORD_BYTES`.
#[derive(Default)]
pub(super) struct KeyWord(SmallVec<[Part; 2]>);

impl KeyWord {
    /// The words that make up the keys, the least significant first. There is at least one.
    pub(super) fn all_of<K: SortKey>(keys: &Rows<'_>, descending: bool) -> SmallVec<[Self; 2]> {
        let mut directions = SmallVec::<[bool; 16]>::new();
        K::directions(descending, &mut |descending| directions.push(descending));
        let mut words = SmallVec::<[Self; 2]>::new();
        for (leaf, &descending) in directions.iter().enumerate().rev() {
            for part in parts_of(keys, leaf, descending) {
                match words.last_mut().filter(|word| word.bytes() + part.bytes <= WORD_BYTES) {
                    Some(word) => word.0.push(part),
                    None => words.push(Self(smallvec::smallvec![part])),
                }
            }
        }
        words
    }

    /// A word that holds at least the lowest `bits` of a column of unsigned numbers.
    pub(super) fn lowest_bits(keys: &Rows<'_>, bits: u32) -> Self {
        let bytes = (bits as usize).div_ceil(8).next_power_of_two();
        Self(
            parts_of(keys, 0, false)
                .take(1)
                .map(|part| Part { bytes: part.bytes.min(bytes), ..part })
                .collect(),
        )
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.iter().map(|part| part.bytes).sum()
    }

    /// Adds the number of parts, and the array of them, as in `Keys` of `keys.cuh`.
    pub(super) fn encode<'a, 'k: 'a>(&self, keys: Keys<'_, 'k>, parameters: &mut Parameters<'a>) {
        parameters.word(self.0.len() as u64);
        let end = parameters.words.len() + 5 * WORD_BYTES;
        let mut shift = 0;
        for part in &self.0 {
            let small = [part.bytes as u8, part.stride as u8, shift, part.is_bool.into()];
            let column = parameters.reach.address(keys.rows.span(part.leaf), Access::Read);
            let sorted =
                keys.sorted.map_or(0, |rows| parameters.reach.address(rows.span(part.leaf), Access::Write));
            parameters.words.extend([
                column + part.offset as u64,
                sorted,
                part.flip,
                part.flip_if_negative,
                u32::from_le_bytes(small).into(),
            ]);
            shift += 8 * part.bytes as u8;
        }
        parameters.words.resize(end, 0);
    }
}

/// The parts of the leaf at `index`: one part, or the low and the high half of a 128-bit number.
fn parts_of(keys: &Rows<'_>, index: usize, descending: bool) -> impl Iterator<Item = Part> {
    use Scalar::*;
    let leaf = &keys.layout.leaves()[index];
    let (is_signed, is_float) = match leaf.ty.scalar {
        U8 | U16 | U32 | U64 | U128 | Usize | Bool | Char => (false, false),
        I8 | I16 | I32 | I64 | I128 | Isize => (true, false),
        F16 | Bf16 | F32 | F64 => (true, true),
    };
    let bytes = leaf.size().min(WORD_BYTES);
    let all = u64::MAX >> (64 - 8 * bytes);
    (0..leaf.size()).step_by(bytes).map(move |offset| {
        // Flipping the sign puts negatives first. Negative floats also run backwards.
        let sign = if is_signed && offset + bytes == leaf.size() { all ^ all >> 1 } else { 0 };
        Part {
            leaf: index,
            offset,
            flip: if descending { all ^ sign } else { sign },
            flip_if_negative: if is_float { all ^ sign } else { 0 },
            bytes,
            stride: leaf.size(),
            is_bool: leaf.ty.scalar == Bool,
        }
    })
}
