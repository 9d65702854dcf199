//! Transfers between records on the host and columns on the device.
//!
//! Threads take chunks of rows in turn. Each splits its chunk into a pinned buffer and queues the
//! copy, or the reverse, so the link is busy with one chunk while the cores work on the others. Where the cores
//! would be too slow, `whole` leaves the splitting to the device.

mod branches;
mod chunks;
mod destination;
mod memory_hints;
mod merge;
mod split;
mod staged;
mod streaming;
mod whole;

use std::ops::Range;
use std::slice;

pub(crate) use chunks::Chunks;
pub(crate) use memory_hints::ask_for_huge_pages;
pub(super) use merge::{read_into, read_to_vec};
pub(super) use split::split;
pub(crate) use staged::Staged;
pub(super) use whole::Converter;

use super::{ArrayBase, Storage, StorageMut};
use crate::element::{DeviceElt, read_value};
use crate::error::{Result, in_bounds, same_len};

/// A callback that reads a range of rows, given the bytes of each leaf.
pub(crate) type Drain<'a> = &'a (dyn Fn(Range<usize>, &[&[u8]]) -> Result<()> + Sync);
/// A callback that writes all the bytes of each leaf for a range of rows.
pub(crate) type Fill<'a> = &'a (dyn Fn(Range<usize>, &mut [&mut [u8]]) -> Result<()> + Sync);

/// Columns that the host can read, chunk by chunk.
pub(crate) trait ColumnSource {
    fn chunks(&self) -> Chunks;
    /// Gives each chunk to `drain` once, in any order and on any thread, until the first error.
    fn read(&self, chunks: &Chunks, drain: Drain<'_>) -> Result<()>;
}

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// Downloads one element.
    pub fn get(&self, index: usize) -> Result<T> {
        in_bounds(index, self.len())?;
        read_value(&self.rows()?.download_row(index)?, index)
    }

    /// Downloads all elements. If some are invalid, the error names the first.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let rows = self.rows()?;
        let mut records = merge::reserve_records(rows.len())?;
        if whole::download(&rows, &mut records.spare_capacity_mut()[..rows.len()], false)? {
            // SAFETY: the download has written a valid record to each of these slots.
            unsafe { records.set_len(rows.len()) };
            return Ok(records);
        }
        merge::read_into_reserved(&rows, records)
    }

    /// Downloads into `records`, which has the same length. That spares the page faults of a new `Vec`.
    pub fn copy_to(&self, records: &mut [T]) -> Result<()> {
        let rows = self.rows()?;
        same_len(rows.len(), records.len())?;
        let bypasses_cache = streaming::pays_for(records);
        // SAFETY: the download writes only valid records, over ones that need no drop.
        let slots = unsafe { slice::from_raw_parts_mut(records.as_mut_ptr().cast(), records.len()) };
        if whole::download::<T>(&rows, slots, bypasses_cache)? { Ok(()) } else { read_into(&rows, records) }
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// Uploads one element.
    pub fn set(&mut self, index: usize, value: &T) -> Result<()> {
        in_bounds(index, self.len())?;
        self.view_mut(index..=index)?.copy_from(slice::from_ref(value))
    }

    /// Overwrites all elements with `records`, which has the same length. It returns once it has read the records; the
    /// last copies to the device may still be queued.
    pub fn copy_from(&mut self, records: &[T]) -> Result<()> {
        same_len(self.len(), records.len())?;
        let array = self.rows()?;
        if whole::upload(records, &array)? {
            return Ok(());
        }
        array.upload(&|rows, columns| {
            split(&records[rows], columns);
            Ok(())
        })
    }

    /// Uploads records that lie in several slices. `pieces_of(rows)` yields the slices that make up those rows.
    pub(crate) fn copy_from_pieces<'r, I: Iterator<Item = &'r [T]>>(
        &mut self,
        pieces_of: impl Fn(Range<usize>) -> I + Sync,
    ) -> Result<()> {
        self.rows()?.upload(&|rows, columns| {
            split::split_pieces(pieces_of(rows.clone()), rows.len(), columns);
            Ok(())
        })
    }

    /// Uploads records that are not side by side. `records_of(rows)` yields a record for each of those rows.
    pub(crate) fn copy_from_rows<'r, I: Iterator<Item = &'r T>>(
        &mut self,
        records_of: impl Fn(Range<usize>) -> I + Sync,
    ) -> Result<()> {
        self.rows()?.upload(&|rows, columns| {
            split::split_scattered(records_of(rows.clone()), rows.len(), columns);
            Ok(())
        })
    }
}
