//! Puts a tile's rows that hold the same variants together. Where variants come in no order, the
//! processor would otherwise guess a branch wrong in most rows, which costs more than the row.

use std::array;
use std::ops::Range;

use crate::element::{DeviceElt, Layout, add_branch};

/// Keys that differ by this much share a group.
const GROUPS: u8 = 16;
/// Sorting costs about as much as one wrong guess in this many rows.
const ROWS_PER_CHANGE: usize = 6;

/// Whether grouping `T`'s rows by variant can pay. For wide records, a wrong guess is a small part of a row's cost.
pub(super) const fn groups_by_branch<T: DeviceElt>() -> bool {
    T::BRANCHES && size_of::<T>() <= 128
}

#[derive(Default)]
pub(super) struct BranchOrder {
    keys: Vec<u8>,
    order: Vec<u16>,
}

impl BranchOrder {
    /// The records' row numbers, grouped by variant; or `None` if the rows are best left in their order.
    #[inline(always)]
    pub(super) fn of_records<'r, T: DeviceElt>(
        &mut self,
        records: impl Iterator<Item = &'r T>,
    ) -> Option<&[u16]> {
        self.keys.clear();
        self.keys.extend(records.map(|record| T::branch_key(record, 0)));
        self.sort()
    }

    /// Like `of_records`, for `rows` of `columns`.
    pub(super) fn of_columns(
        &mut self,
        layout: &Layout,
        columns: &[&[u8]],
        rows: Range<usize>,
    ) -> Option<&[u16]> {
        self.keys.clear();
        self.keys.resize(rows.len(), 0);
        for &(leaf, variants) in layout.branches.iter().filter(|(leaf, _)| layout.leaves()[*leaf].size() == 1)
        {
            for (key, &tag) in self.keys.iter_mut().zip(&columns[leaf][rows.clone()]) {
                *key = add_branch(*key, tag.into(), variants);
            }
        }
        self.sort()
    }

    /// Takes one pass for each key, eight rows at a step. A counting sort is slower, since each row has to wait for the
    /// counter that the row before it stored.
    fn sort(&mut self) -> Option<&[u16]> {
        let count = self.keys.len();
        let changes: u16 = self.keys.iter().zip(self.keys.get(1..)?).map(|(a, b)| u16::from(a != b)).sum();
        if usize::from(changes) * ROWS_PER_CHANGE < count {
            return None;
        }
        self.keys.iter_mut().for_each(|key| *key %= GROUPS);
        let last_key = self.keys.iter().fold(0, |last, &key| last.max(key));
        self.keys.resize(count.next_multiple_of(16), GROUPS);
        self.order.resize(count + 8, 0);

        let order = &mut self.order[..];
        let mut placed = 0;
        for key in 0..=last_key {
            let mut first_rows = [0u16; 8];
            for keys in self.keys.as_chunks().0 {
                for matches in equal_bits(keys, key).to_le_bytes() {
                    let (bits, found) = &SET_BITS[usize::from(matches)];
                    let rows: [u16; 8] = array::from_fn(|index| first_rows[index] + bits[index]);
                    *order[placed..].first_chunk_mut().expect("there is room for a whole step") = rows;
                    (placed, first_rows) = (placed + usize::from(*found), first_rows.map(|row| row + 8));
                }
            }
        }
        assert!(placed == count);
        Some(&order[..count])
    }
}

/// A mask in which bit `n` is set if `keys[n]` is `key`.
#[inline(always)]
fn equal_bits(keys: &[u8; 16], key: u8) -> u16 {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_movemask_epi8};
            // SAFETY: these are SSE2 instructions, which every x86-64 processor has.
            unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(bytemuck::cast(*keys), bytemuck::cast([key; 16]))) as u16 }
        }
        _ => keys.iter().rev().fold(0, |bits, &other| bits << 1 | u16::from(other == key)),
    }
}

/// For each byte, the positions of its set bits, and how many there are.
static SET_BITS: [([u16; 8], u8); 256] = {
    let mut table = [([0; 8], 0); 256];
    let mut index = 0;
    while index < 256 * 8 {
        let (byte, bit) = (index / 8, index % 8);
        if byte >> bit & 1 == 1 {
            let (bits, found) = &mut table[byte];
            bits[*found as usize] = bit as u16;
            *found += 1;
        }
        index += 1;
    }
    table
};
