//! A few hundred rows, column by column, small enough for the first-level cache.
//!
//! Going straight between records and their columns would keep one stream of cache misses open for each field. With a
//! tile between, records and columns are both touched in long runs, however many fields there are.

use std::marker::PhantomData;
use std::ops::Range;

use super::transpose::{join_bytes, split_bytes};
use super::{Cause, DeviceElt, Invalid, Layout, RowReader, RowWriter};

/// A row with more leaves is moved by a call. Inlined into each loop, its code would take rustc far longer,
/// and save next to nothing.
const MAX_INLINED_LEAVES: usize = 64;

pub(crate) struct Tile<T> {
    pub(crate) layout: &'static Layout,
    bytes: Box<[u8]>,
    element: PhantomData<T>,
}

impl<T: DeviceElt> Tile<T> {
    /// A multiple of 64, so that every column's part is whole cache lines.
    pub(crate) const ROWS: usize = match (24 << 10) / (T::ROW_BYTES + 1) / 64 * 64 {
        0 => 64,
        rows @ ..1024 => rows,
        _ => 1024,
    };

    pub(crate) fn new() -> Self {
        let size = Self::ROWS.checked_mul(T::ROW_BYTES).expect("a DeviceElt impl's row is too large");
        Self { layout: Layout::of::<T>(), bytes: vec![0; size].into(), element: PhantomData }
    }

    /// Readies the tile for new rows. A row's inactive variants are not written, and must be zero.
    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        if self.layout.has_payloads() {
            self.bytes.fill(0);
        }
    }

    /// A function that writes a row.
    #[inline(always)]
    pub(crate) fn writer(&mut self) -> impl FnMut(usize, &T) {
        // The closure holds the slice by value, so that the tile's address need not be loaded again after each store.
        let bytes = &mut self.bytes[..Self::ROWS * T::ROW_BYTES];
        #[inline(always)]
        move |row, value| match const { T::LEAVES > MAX_INLINED_LEAVES } {
            true => Self::write_wide_row(bytes, row, value),
            false => T::write_row(value, &mut RowWriter::new(bytes, Self::ROWS, row, T::ROW_BYTES)),
        }
    }

    /// A function that reads a row, and leaves the reason for an invalid one in `cause`.
    #[inline(always)]
    pub(crate) fn reader(&self, cause: &Cause) -> impl Fn(usize) -> Result<T, Invalid> {
        let bytes = &self.bytes[..Self::ROWS * T::ROW_BYTES];
        #[inline(always)]
        move |row| match const { T::LEAVES > MAX_INLINED_LEAVES } {
            true => Self::read_wide_row(bytes, row, cause),
            false => T::read_row(&mut RowReader::new(bytes, Self::ROWS, row, T::ROW_BYTES, cause)),
        }
    }

    #[inline(never)]
    fn write_wide_row(bytes: &mut [u8], row: usize, value: &T) {
        T::write_row(value, &mut RowWriter::new(bytes, Self::ROWS, row, T::ROW_BYTES));
    }

    #[inline(never)]
    fn read_wide_row(bytes: &[u8], row: usize, cause: &Cause) -> Result<T, Invalid> {
        T::read_row(&mut RowReader::new(bytes, Self::ROWS, row, T::ROW_BYTES, cause))
    }

    /// Copies the tile's rows out, to `rows` of each leaf's column.
    pub(crate) fn store(&self, columns: &mut [&mut [u8]], rows: Range<usize>) {
        for leaves in &self.layout.tile_columns {
            let leaf = &self.layout.leaves()[leaves.start];
            let values = &self.bytes[leaf.row_offset * Self::ROWS..];
            match &mut columns[leaves.clone()] {
                [column] => {
                    let part = &mut column[rows.start * leaf.size()..rows.end * leaf.size()];
                    part.copy_from_slice(&values[..part.len()]);
                }
                run => split_bytes(values, run, rows.clone()),
            }
        }
    }

    /// Copies `rows` of each leaf's column into the tile, to be read.
    pub(crate) fn load(&mut self, columns: &[&[u8]], rows: Range<usize>) {
        for leaves in &self.layout.tile_columns {
            let leaf = &self.layout.leaves()[leaves.start];
            let values = &mut self.bytes[leaf.row_offset * Self::ROWS..];
            match &columns[leaves.clone()] {
                [column] => {
                    let part = &column[rows.start * leaf.size()..rows.end * leaf.size()];
                    values[..part.len()].copy_from_slice(part);
                }
                run => join_bytes(values, run, rows.clone()),
            }
        }
    }
}
