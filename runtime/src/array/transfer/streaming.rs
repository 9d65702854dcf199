//! Writes records past the cache. An ordinary store first reads the line that it overwrites, which
//! for a large download is a third of all the traffic to memory.

use std::mem::{self, MaybeUninit};
use std::ptr;

use super::destination::Destination;
use super::memory_hints::{group_rows, prefetch};
use crate::element::DeviceElt;

/// A smaller result may well stay in the cache, where the caller wants it.
const MIN_BYTES: usize = 32 << 20;
const VECTOR: usize = 16;

pub(super) fn pays_for<T>(records: &[T]) -> bool {
    size_of_val(records) >= MIN_BYTES
}

/// `from` and `to` are equally long.
pub(super) fn copy_bytes_past_cache(from: &[u8], to: &mut [MaybeUninit<u8>]) {
    assert_eq!(from.len(), to.len());
    // SAFETY: `from` and `to` are separate borrows of one length, and the fence comes before `to` is used again.
    unsafe { stream(from.as_ptr(), to.as_mut_ptr().cast(), to.len()) };
    store_fence();
}

/// Like `ptr::copy_nonoverlapping`, for a source that is not in the cache. The processor's prefetcher stops at the end
/// of each page, so one thread reads faster if it works on several pages at once.
///
/// # Safety
/// As for `ptr::copy_nonoverlapping`.
pub(super) unsafe fn copy_pages_side_by_side(from: *const u8, to: *mut u8, bytes: usize) {
    const LINE: usize = 64;
    const PAGE: usize = 4096;
    const BLOCK: usize = 4 * PAGE;
    let whole_blocks = bytes / BLOCK * BLOCK;
    for block in (0..whole_blocks).step_by(BLOCK) {
        for line in (0..PAGE).step_by(LINE) {
            for page in (0..BLOCK).step_by(PAGE) {
                let offset = block + page + line;
                prefetch(from.wrapping_add(offset + BLOCK));
                // SAFETY: the line is among the caller's bytes, and is not touched again before the fence.
                unsafe { stream(from.add(offset), to.add(offset), LINE) };
            }
        }
    }
    // SAFETY: these are the rest of the caller's bytes.
    unsafe { ptr::copy_nonoverlapping(from.add(whole_blocks), to.add(whole_blocks), bytes - whole_blocks) };
    store_fence();
}

/// Gathers a group of records, and then stores the group past the cache.
pub(super) struct StreamingWriter<'a, T> {
    /// The records that are yet to be overwritten.
    records: &'a mut [T],
    group: Box<[MaybeUninit<T>]>,
}

impl<'a, T: DeviceElt> StreamingWriter<'a, T> {
    pub(super) const IS_POSSIBLE: bool = cfg!(target_arch = "x86_64") && !mem::needs_drop::<T>();

    /// The old records are overwritten without being dropped.
    pub(super) fn new(records: &'a mut [T]) -> Self {
        Self { records, group: Box::new_uninit_slice(group_rows::<T>()) }
    }
}

impl<T> Destination<T> for StreamingWriter<'_, T> {
    #[inline(always)]
    fn append(&mut self, count: usize, mut read: impl FnMut(usize) -> Result<T, usize>) -> Result<(), usize> {
        for (index, slot) in self.group[..count].iter_mut().enumerate() {
            slot.write(read(index)?);
        }
        // SAFETY: the loop has initialised the group's first `count` records, which are not used again.
        unsafe { Self::store(&mut self.records, &self.group[..count]) };
        Ok(())
    }

    #[inline(always)]
    unsafe fn append_moved(&mut self, records: &[MaybeUninit<T>]) {
        // SAFETY: the caller's promise.
        unsafe { Self::store(&mut self.records, records) };
    }
}

impl<T> StreamingWriter<'_, T> {
    /// # Safety
    /// As for [`Destination::append_moved`].
    #[inline(always)]
    unsafe fn store(rest: &mut &mut [T], records: &[MaybeUninit<T>]) {
        let slots = rest.split_off_mut(..records.len()).expect("there is a record for each row");
        // SAFETY: the slots stay borrowed until the drop has fenced, and no byte of them is touched twice.
        unsafe { stream(records.as_ptr().cast(), slots.as_mut_ptr().cast(), size_of_val(slots)) };
    }
}

impl<T> Drop for StreamingWriter<'_, T> {
    fn drop(&mut self) {
        store_fence();
    }
}

fn store_fence() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is an SSE instruction, which every x86-64 processor has.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// # Safety
/// As for `ptr::copy_nonoverlapping`; and `to` is not accessed again before a store fence.
#[inline(always)]
unsafe fn stream(from: *const u8, to: *mut u8, bytes: usize) {
    let head = if cfg!(target_arch = "x86_64") { to.align_offset(VECTOR).min(bytes) } else { bytes };
    let tail = head + (bytes - head) / VECTOR * VECTOR;
    // SAFETY: the head, the middle and the tail divide the caller's bytes, and the middle is whole vectors, aligned in
    // `to`. It is copied in assembly because padding may not pass through a Rust vector.
    unsafe {
        if head > 0 || tail < bytes {
            ptr::copy_nonoverlapping(from, to, head);
            ptr::copy_nonoverlapping(from.add(tail), to.add(tail), bytes - tail);
        }
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! store_vectors {
                ($offset:expr, $($step:literal),*) => {
                    std::arch::asm!(
                        $(
                            concat!("movdqu {vector}, [{from} + {offset} + ", $step, "]"),
                            concat!("movntdq [{to} + {offset} + ", $step, "], {vector}"),
                        )*
                        from = in(reg) from,
                        to = in(reg) to,
                        offset = in(reg) $offset,
                        vector = out(xmm_reg) _,
                        options(nostack, preserves_flags),
                    )
                };
            }
            let mut offset = head;
            while offset + 4 * VECTOR <= tail {
                store_vectors!(offset, 0, 16, 32, 48);
                offset += 4 * VECTOR;
            }
            while offset < tail {
                store_vectors!(offset, 0);
                offset += VECTOR;
            }
        }
    }
}
