//! Whole records in ordinary memory. Threads copy their bytes to or from the staging buffers, and the kernel
//! reaches those across the link, so that no device memory is needed. A download on one thread prefers `pageable.rs`.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Converter;
use super::convert::{FLAG_BYTES, Report};
use crate::array::Rows;
use crate::array::column_copy::Direction;
use crate::array::transfer::Chunks;
use crate::array::transfer::streaming::{copy_bytes_past_cache, copy_pages_side_by_side, pays_for};
use crate::element::{DeviceElt, Layout};
use crate::error::Result;
use crate::memory::{Buffer, without_holding};

/// A smaller transfer would not repay the kernel's first compilation.
const MIN_BYTES: usize = 8 << 20;
/// With more threads than this, the host splits narrow records as fast as the link takes them, and sends no padding.
const MAX_THREADS_FOR_NARROW_RECORDS: usize = 8;
/// With more leaves than this, a tile's part of each column is too short for the processor to stream.
const MAX_NARROW_LEAVES: usize = 32;
/// So few threads are limited by the latency of memory. More are limited by its bandwidth, which the cache spares.
const MAX_THREADS_PAST_CACHE: usize = 4;
/// A download's buffer starts with the flag of [`Report::Flag`], on a cache line of its own.
const HEADER_BYTES: usize = 128;

/// The converter, if moving whole records is faster for `rows` than splitting or merging them on the host.
fn converter_if_faster<T: DeviceElt>(rows: &Rows<'_>) -> Result<Option<Converter>> {
    let is_wide = rows.layout.leaves().len() > MAX_NARROW_LEAVES;
    let is_faster = rows.len().saturating_mul(size_of::<T>()) >= MIN_BYTES
        && (is_wide || rows.stream.transfer_threads() <= MAX_THREADS_FOR_NARROW_RECORDS)
        && size_of::<T>() <= 2 * rows.layout.row_bytes()
        && !rows.stream.backend().info().is_host();
    if is_faster { Converter::new(rows) } else { Ok(None) }
}

/// Overwrites `rows` with the same number of `records`. False means that it has done nothing, and the host's threads
/// should split the records.
pub(in crate::array::transfer) fn upload<T: DeviceElt>(records: &[T], rows: &Rows<'_>) -> Result<bool> {
    match converter_if_faster::<T>(rows)? {
        Some(converter) => converter.upload(records, rows).map(|()| true),
        None => Ok(false),
    }
}

/// Writes each of `rows` to its slot. False means that the host's threads should merge the rows instead, which also
/// finds the first invalid value. It writes only valid records, and only if `T` needs no drop.
pub(in crate::array::transfer) fn download<T: DeviceElt>(
    rows: &Rows<'_>,
    slots: &mut [MaybeUninit<T>],
    bypasses_cache: bool,
) -> Result<bool> {
    converter_if_faster::<T>(rows)?
        .map_or(Ok(false), |converter| converter.download(rows, slots, bypasses_cache))
}

impl Converter {
    fn upload<T: DeviceElt>(&self, records: &[T], rows: &Rows<'_>) -> Result<()> {
        assert!(std::ptr::eq(rows.layout, Layout::of::<T>()));
        // SAFETY: a plain type has no interior mutability, and the bytes are `MaybeUninit`, so they may be padding.
        let bytes = unsafe { std::slice::from_raw_parts(records.as_ptr().cast(), size_of_val(records)) };
        self.upload_bytes(bytes, rows)
    }

    fn upload_bytes(&self, records: &[MaybeUninit<u8>], rows: &Rows<'_>) -> Result<()> {
        let _range = rows.profiler_range(Direction::Upload);
        let bypasses_cache = pays_for(records) && rows.stream.transfer_threads() <= MAX_THREADS_PAST_CACHE;
        Chunks::of_records(self.record_bytes, rows.len(), rows.stream, HEADER_BYTES).for_each(&|chunk| {
            let records = &records[chunk.start * self.record_bytes..chunk.end * self.record_bytes];
            let mut buffer = Buffer::take(rows.stream, records.len())?;
            copy_with_padding(records, buffer.bytes()?, bypasses_cache);
            self.split(buffer.span(), &rows.narrow(chunk))?;
            buffer.mark_last_use()
        })
    }

    fn download<T: DeviceElt>(
        &self,
        rows: &Rows<'_>,
        slots: &mut [MaybeUninit<T>],
        bypasses_cache: bool,
    ) -> Result<bool> {
        assert!(std::ptr::eq(rows.layout, Layout::of::<T>()) && slots.len() == rows.len());
        // SAFETY: the bytes are those of `slots`, which are `MaybeUninit` and so may hold any.
        let bytes = unsafe { std::slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), size_of_val(slots)) };
        self.download_bytes(rows, bytes, bypasses_cache)
    }

    fn download_bytes(
        &self,
        rows: &Rows<'_>,
        slots: &mut [MaybeUninit<u8>],
        bypasses_cache: bool,
    ) -> Result<bool> {
        let _range = rows.profiler_range(Direction::Download);
        if rows.stream.transfer_threads() == 1
            && let Some(scratch) = self.scratch_for_download(rows)?
        {
            return self.download_through(&scratch, rows, slots);
        }
        let chunks = Chunks::of_records(self.record_bytes, rows.len(), rows.stream, HEADER_BYTES);
        let parts: Vec<_> = slots.chunks_mut(chunks.rows * self.record_bytes).map(Mutex::new).collect();
        let all_are_valid = AtomicBool::new(true);
        chunks.download(
            rows.stream,
            HEADER_BYTES + chunks.rows * self.record_bytes,
            |chunk, mut buffer| {
                buffer.bytes()?[..FLAG_BYTES].fill(0);
                let span = buffer.span();
                let records = span.part(HEADER_BYTES, chunk.len() * self.record_bytes);
                // If a graph held the merge back and then lost it, the buffer's old bytes would be read as records.
                without_holding(|| {
                    self.merge(&rows.narrow(chunk), records, Report::Flag(span.part(0, FLAG_BYTES)))
                })?;
                buffer.mark_last_use().map(|()| buffer)
            },
            |chunk, mut buffer| {
                let (header, records) = buffer.bytes()?.split_at(HEADER_BYTES);
                let mut part = parts[chunks.index_of(&chunk)].lock();
                let records = &records[..part.len()];
                if header[..FLAG_BYTES] != [0; FLAG_BYTES] {
                    all_are_valid.store(false, Relaxed);
                } else if bypasses_cache {
                    copy_bytes_past_cache(records, &mut part);
                } else {
                    part.write_copy_of_slice(records);
                }
                Ok(())
            },
        )?;
        Ok(all_are_valid.into_inner())
    }
}

/// `from` and `to` are equally long. Padding in `from` becomes arbitrary, but initialised, bytes in `to`.
fn copy_with_padding(from: &[MaybeUninit<u8>], to: &mut [u8], bypasses_cache: bool) {
    assert_eq!(from.len(), to.len());
    // SAFETY: `from` and `to` are separate borrows of one length. The compiler must assume that the assembly has
    // written all of `to`, so no byte of it stays uninitialised.
    unsafe {
        let copy = if bypasses_cache { copy_pages_side_by_side } else { std::ptr::copy_nonoverlapping };
        copy(from.as_ptr().cast(), to.as_mut_ptr(), to.len());
        std::arch::asm!("/* {} */", in(reg) to.as_mut_ptr(), options(nostack, preserves_flags));
    }
}

#[cfg(test)]
mod tests {
    //! The host backend never chooses to move whole records, so these tests call the converter directly.

    use super::*;
    use crate::array::DeviceArray;
    use crate::memory::Device;

    type Record = (u8, f64, bool, [u16; 3], char);

    fn download_all(array: &DeviceArray<Record>, bypasses_cache: bool) -> Option<Vec<Record>> {
        let rows = array.rows().unwrap();
        let mut slots = Box::new_uninit_slice(array.len());
        let is_done =
            Converter::new(&rows).unwrap().unwrap().download(&rows, &mut slots, bypasses_cache).unwrap();
        // SAFETY: a download that is done has written every slot.
        is_done.then(|| unsafe { slots.assume_init() }.into_vec())
    }

    #[test]
    fn whole_records_give_what_split_ones_do() {
        let device = Device::new().unwrap();
        for len in [1, 1025, 400_003] {
            let record =
                |n: u32| (n as u8, f64::from(n), n.is_multiple_of(3), [n as u16, 7, 8], char::from(n as u8));
            let records: Vec<Record> = (0..len).map(record).collect();
            let array = DeviceArray::<Record>::zeroed(&device, records.len()).unwrap();
            let rows = array.rows().unwrap();
            Converter::new(&rows).unwrap().unwrap().upload(&records, &rows).unwrap();
            assert!(array.to_vec().unwrap() == records);
            assert!(download_all(&array, false).unwrap() == records);
            assert!(download_all(&array, true).unwrap() == records);
        }
    }

    #[test]
    fn one_thread_downloads_through_bounded_scratch_or_without_it() {
        let device = Device::new().unwrap();
        // More records than either scratch below holds.
        let records: Vec<Record> = (0..1_500_001).map(|n| (1, f64::from(n), true, [2, 3, 4], 'x')).collect();
        let array = DeviceArray::from_slice(&device, &records).unwrap();
        let columns = device.memory_stats().live_bytes;
        device.set_transfer_threads(1);
        for (limit_mib, scratch_mib) in [(100, 32), (64 * 33, 33)] {
            device.set_memory_limit(limit_mib << 20);
            assert!(download_all(&array, false).unwrap() == records);
            assert_eq!(device.memory_stats().peak_bytes.abs_diff(columns).div_ceil(1 << 20), scratch_mib);
        }
        device.set_memory_limit(columns);
        assert!(download_all(&array, false).unwrap() == records);
    }

    #[test]
    fn bytes_are_copied_past_the_cache_at_any_length_and_alignment() {
        let source: Vec<u8> = (0..70_000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
        for (start, len) in [(0, 0), (3, 100), (0, 16_384), (5, 16_385), (16, 69_000)] {
            let from = Vec::from_iter(source[..len].iter().copied().map(MaybeUninit::new));
            let mut to = vec![0; start + len + 1];
            copy_with_padding(&from, &mut to[start..][..len], true);
            assert!(to == [&vec![0; start], &source[..len], &[0]].concat(), "{len} bytes at {start}");
        }
    }

    #[test]
    fn an_invalid_value_is_left_to_the_threads() {
        let array = DeviceArray::<Record>::zeroed(&Device::new().unwrap(), 5000).unwrap();
        let spoil_the_bool = |_, columns: &mut [&mut [u8]]| {
            columns.iter_mut().for_each(|column| column.fill(0));
            columns[2][4321] = 2;
            Ok(())
        };
        array.rows().unwrap().upload(&spoil_the_bool).unwrap();
        for threads in [1, 2] {
            array.device().set_transfer_threads(threads);
            assert!(download_all(&array, false).is_none());
        }
    }
}
