//! Tells the processor and the operating system what a transfer is about to touch. No hint changes a result.

use std::marker::PhantomData;

use crate::element::{DeviceElt, Layout, Tile};

const LINE: usize = 64;
/// The processor's own prefetcher stops at each page's end, so ours runs a page ahead.
pub(super) const PAGE: usize = 4096;

/// The number of rows in a group, between two prefetches: few enough to spread the prefetches out, and enough to
/// vectorise. It divides a tile's rows, and makes a group of records a whole number of 16-byte vectors.
pub(super) const fn group_rows<T: DeviceElt>() -> usize {
    match if size_of::<T>() > T::ROW_BYTES { size_of::<T>() } else { T::ROW_BYTES } {
        0..=2 => 256,
        3..=4 => 128,
        5..=8 => 64,
        9..=20 => 32,
        _ => 16,
    }
}

#[inline(always)]
pub(super) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, and touches nothing at any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Fetches `count` records, `distance` bytes or more after those at `group`.
#[inline(always)]
pub(super) fn prefetch_records<T>(group: *const T, count: usize, distance: usize) {
    let bytes = size_of::<T>().saturating_mul(count).min(1 << 16);
    for offset in (0..bytes).step_by(LINE) {
        prefetch(group.cast::<u8>().wrapping_add(distance.max(bytes) + offset));
    }
}

/// Prefetches each column's part of the next tile, a little with each group of the current tile's rows.
pub(super) struct ColumnPrefetch<T> {
    /// Each cache line of the first tile, and the distance from it to the same line of the next tile.
    lines: Vec<(*const u8, usize)>,
    group_rows: usize,
    lines_per_group: usize,
    element: PhantomData<T>,
}

impl<T: DeviceElt> ColumnPrefetch<T> {
    pub(super) fn new(columns: &[impl AsRef<[u8]>], rows: usize, group_rows: usize) -> Self {
        let mut lines = Vec::new();
        let leaves = Layout::of::<T>().leaves();
        for (column, leaf) in columns.iter().zip(leaves).filter(|_| rows > Tile::<T>::ROWS) {
            let start = column.as_ref().as_ptr();
            let bytes = Tile::<T>::ROWS * leaf.size();
            lines.extend((0..bytes).step_by(LINE).map(|offset| (start.wrapping_add(offset), bytes)));
        }
        let lines_per_group = lines.len().div_ceil(Tile::<T>::ROWS / group_rows);
        Self { lines, group_rows, lines_per_group, element: PhantomData }
    }

    /// Prefetches the lines that belong to the group at row `first` of the tile that starts at row `start`.
    #[inline(always)]
    pub(super) fn prefetch_for_group(&self, start: usize, first: usize) {
        let rest = self
            .lines
            .get((first >> self.group_rows.trailing_zeros()) * self.lines_per_group..)
            .unwrap_or_default();
        for &(line, stride) in &rest[..self.lines_per_group.min(rest.len())] {
            prefetch(line.wrapping_add((start / Tile::<T>::ROWS + 1) * stride));
        }
    }
}

/// Faulting fresh memory in 4 KiB at a time takes longer than the transfer.
pub(crate) fn ask_for_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let bytes = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the pages are ours, and the advice does not change what they hold.
        unsafe {
            libc::madvise(start.add(skipped).cast(), bytes, libc::MADV_HUGEPAGE)
        };
    }
}
