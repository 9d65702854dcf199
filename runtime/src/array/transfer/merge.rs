//! Merges columns into records, a tile at a time.

use std::mem::{self, MaybeUninit};
use std::ops::Range;

use parking_lot::Mutex;

use super::ColumnSource;
use super::branches::{BranchOrder, groups_by_branch};
use super::destination::Destination;
use super::memory_hints::{ColumnPrefetch, ask_for_huge_pages, group_rows};
use super::streaming::{self, StreamingWriter};
use crate::element::{Cause, DeviceElt, InitGuard, Tile, with_stack_for};
use crate::error::{Error, Result, same_len};

pub(crate) fn read_into<T: DeviceElt>(source: &dyn ColumnSource, records: &mut [T]) -> Result<()> {
    let chunks = source.chunks();
    same_len(chunks.len, records.len())?;
    let bypasses_cache = streaming::pays_for(records);
    let parts: Vec<_> = records.chunks_mut(chunks.rows).map(Mutex::new).collect();
    source.read(&chunks, &|rows, columns| {
        let mut part: &mut [T] = &mut parts[chunks.index_of(&rows)].lock();
        if StreamingWriter::<T>::IS_POSSIBLE && bypasses_cache {
            merge(columns, rows, &mut StreamingWriter::new(part))
        } else {
            merge(columns, rows, &mut part)
        }
    })
}

pub(crate) fn read_to_vec<T: DeviceElt>(source: &dyn ColumnSource) -> Result<Vec<T>> {
    read_into_reserved(source, reserve_records(source.chunks().len)?)
}

/// An empty vector that can take `len` records.
pub(super) fn reserve_records<T>(len: usize) -> Result<Vec<T>> {
    let mut records = Vec::new();
    let no_room = Error::OutOfHostMemory { requested: len.saturating_mul(size_of::<T>()) };
    records.try_reserve_exact(len).map_err(|_| no_room)?;
    ask_for_huge_pages(&mut records.spare_capacity_mut()[..len]);
    Ok(records)
}

/// Fills `records`, which is from [`reserve_records`].
pub(super) fn read_into_reserved<T: DeviceElt>(
    source: &dyn ColumnSource,
    mut records: Vec<T>,
) -> Result<Vec<T>> {
    assert!(records.is_empty());
    let chunks = source.chunks();
    let slots = &mut records.spare_capacity_mut()[..chunks.len];
    let parts: Vec<_> =
        slots.chunks_mut(chunks.rows).map(|slots| Mutex::new(InitGuard::new(slots))).collect();
    source.read(&chunks, &|rows, columns| {
        let mut shared = parts[chunks.index_of(&rows)].lock();
        // The guard moves to this thread's stack, so that its count shares no cache line with another part's.
        let mut part = mem::replace(&mut *shared, InitGuard::new(&mut []));
        merge(columns, rows, &mut part)?;
        *shared = part;
        Ok(())
    })?;
    parts.into_iter().for_each(|part| part.into_inner().finish());
    // SAFETY: every chunk was read without an error, so each part was put back, and `finish` has
    // found it full and given up its records.
    unsafe { records.set_len(chunks.len) };
    Ok(records)
}

/// Gives `destination` the record of each row of `columns`. `rows` are the row numbers that errors report.
fn merge<T: DeviceElt>(
    columns: &[&[u8]],
    rows: Range<usize>,
    destination: &mut (impl Destination<T> + Send),
) -> Result<()> {
    with_stack_for::<T, _>(|| merge_tiles(columns, rows, destination))
}

#[inline(never)]
fn merge_tiles<T: DeviceElt>(
    columns: &[&[u8]],
    rows: Range<usize>,
    destination: &mut impl Destination<T>,
) -> Result<()> {
    let mut tile = Tile::<T>::new();
    let cause = Cause::default();
    let mut by_variant = VariantGroupReader { branches: BranchOrder::default(), records: Vec::new() };
    let prefetch = ColumnPrefetch::<T>::new(columns, rows.len(), group_rows::<T>());
    for start in (0..rows.len()).step_by(Tile::<T>::ROWS) {
        let count = Tile::<T>::ROWS.min(rows.len() - start);
        let groups = (0..count).step_by(group_rows::<T>());
        let groups = groups.map(|first| (first, group_rows::<T>().min(count - first)));
        let invalid = |row| cause.at_row(rows.start + start + row);
        tile.load(columns, start..start + count);

        if const { groups_by_branch::<T>() && !mem::needs_drop::<T>() }
            && let Some(records) = by_variant.read(&tile, columns, start..start + count, &prefetch)
        {
            for group in records.chunks(group_rows::<T>()) {
                // SAFETY: `read` has initialised every record, and none is used again: the next tile overwrites them.
                unsafe { destination.append_moved(group) };
            }
            continue;
        }
        let read = tile.reader(&cause);
        for (first, len) in groups {
            // This one bounds check lets the loop over the group be vectorised.
            assert!(first + len <= Tile::<T>::ROWS);
            prefetch.prefetch_for_group(start, first);
            let appended = destination.append(
                len,
                #[inline(always)]
                |index| read(first + index).map_err(|_| first + index),
            );
            appended.map_err(invalid)?;
        }
    }
    Ok(())
}

/// Reads a tile's rows grouped by their variants. After an error or a panic nobody knows which records have been
/// initialised, so this is only for types that need no drop.
struct VariantGroupReader<T> {
    branches: BranchOrder,
    records: Vec<MaybeUninit<T>>,
}

impl<T: DeviceElt> VariantGroupReader<T> {
    /// The records of `rows`, which `tile` holds, in row order. `None` if grouping would not pay, or if a row is
    /// invalid. The caller then reads the rows in order, and so finds the first invalid one.
    fn read(
        &mut self,
        tile: &Tile<T>,
        columns: &[&[u8]],
        rows: Range<usize>,
        prefetch: &ColumnPrefetch<T>,
    ) -> Option<&[MaybeUninit<T>]> {
        let order = self.branches.of_columns(tile.layout, columns, rows.clone())?;
        self.records.resize_with(Tile::<T>::ROWS, MaybeUninit::uninit);
        let records = &mut self.records[..Tile::<T>::ROWS];
        let cause = Cause::default();
        let read = tile.reader(&cause);
        for (number, group) in order.chunks(group_rows::<T>()).enumerate() {
            prefetch.prefetch_for_group(rows.start, number * group_rows::<T>());
            for &row in group {
                records[usize::from(row)].write(read(row.into()).ok()?);
            }
        }
        Some(&records[..rows.len()])
    }
}
