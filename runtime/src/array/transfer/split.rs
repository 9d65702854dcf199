//! Splits records into columns, a tile at a time.

use std::borrow::Borrow;

use super::branches::{BranchOrder, groups_by_branch};
use super::memory_hints::{ColumnPrefetch, PAGE, group_rows, prefetch_records};
use crate::element::{DeviceElt, Tile};

pub(crate) fn split<T: DeviceElt>(records: &[T], columns: &mut [&mut [u8]]) {
    split_pieces([records], records.len(), columns);
}

/// Splits `len` records, which lie in the slices `pieces`.
pub(super) fn split_pieces<'r, T: DeviceElt>(
    pieces: impl IntoIterator<Item = &'r [T]>,
    len: usize,
    columns: &mut [&mut [u8]],
) {
    let mut splitter = Splitter::<T>::new(columns, len);
    for mut piece in pieces {
        while !piece.is_empty() {
            let (now, later) = piece.split_at(piece.len().min(Tile::<T>::ROWS - splitter.filled));
            splitter.add(now, columns);
            piece = later;
        }
    }
    splitter.store_tile(columns);
}

/// Splits `len` records that are not side by side in memory.
pub(super) fn split_scattered<'r, T: DeviceElt>(
    mut records: impl Iterator<Item = &'r T>,
    len: usize,
    columns: &mut [&mut [u8]],
) {
    let mut splitter = Splitter::<T>::new(columns, len);
    let mut tile = Vec::new();
    for start in (0..len).step_by(Tile::<T>::ROWS) {
        tile.clear();
        tile.extend(records.by_ref().take(Tile::<T>::ROWS.min(len - start)));
        splitter.add(&tile, columns);
    }
    splitter.store_tile(columns);
}

struct Splitter<T> {
    tile: Tile<T>,
    prefetch: ColumnPrefetch<T>,
    branches: BranchOrder,
    /// The row at which the tile starts, and how many it has so far.
    start: usize,
    filled: usize,
}

impl<T: DeviceElt> Splitter<T> {
    /// The rows between prefetches. A split prefetches both records and columns, so for wide records the usual group
    /// would ask for so many cache lines that the loop stalled.
    const GROUP: usize = if size_of::<T>() >= 128 { 4 } else { group_rows::<T>() };

    fn new(columns: &[&mut [u8]], len: usize) -> Self {
        let prefetch = ColumnPrefetch::new(columns, len, Self::GROUP);
        Self { tile: Tile::new(), prefetch, branches: BranchOrder::default(), start: 0, filled: 0 }
    }

    /// The records must fit the tile, which is stored once it is full.
    fn add<R: Borrow<T>>(&mut self, records: &[R], columns: &mut [&mut [u8]]) {
        let filled = self.filled;
        assert!(filled <= Tile::<T>::ROWS && records.len() <= Tile::<T>::ROWS - filled);
        if filled == 0 {
            self.tile.clear();
        }
        let mut order = None;
        let mut distance = PAGE;
        if const { groups_by_branch::<T>() } {
            // The keys of a whole tile are read first, so the prefetch must run a whole tile ahead.
            (order, distance) =
                (self.branches.of_records(records.iter().map(R::borrow)), size_of_val(records));
        }
        let mut write = self.tile.writer();
        for first in (0..records.len()).step_by(Self::GROUP) {
            let rows = first..records.len().min(first + Self::GROUP);
            self.prefetch.prefetch_for_group(self.start, filled + first);
            prefetch_records(&raw const records[first], Self::GROUP, distance);
            match order {
                Some(order) => {
                    for &row in &order[rows] {
                        write(filled + usize::from(row), records[usize::from(row)].borrow());
                    }
                }
                None => {
                    for row in rows {
                        write(filled + row, records[row].borrow());
                    }
                }
            }
        }
        drop(write);
        self.filled += records.len();
        if self.filled == Tile::<T>::ROWS {
            self.store_tile(columns);
        }
    }

    fn store_tile(&mut self, columns: &mut [&mut [u8]]) {
        self.tile.store(columns, self.start..self.start + self.filled);
        self.start += std::mem::take(&mut self.filled);
    }
}
