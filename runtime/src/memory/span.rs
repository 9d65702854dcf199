//! Borrowed stretches of memory: what commands name, in place of addresses.

use std::cmp::Ordering;
use std::ptr;

use super::Tracker;

/// Some bytes of one allocation, pinned block or module, which a command may name.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub(super) tracker: &'a Tracker,
    pub(super) address: u64,
    bytes: usize,
    pub(super) memory: Memory,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Memory {
    Device,
    Pinned,
    /// Pinned memory that the host may be reading through a slice.
    PinnedReadOnly,
    /// Ordinary memory of the host, which only a copy can reach.
    Pageable,
}

impl<'a> Span<'a> {
    /// # Safety
    /// The device of `tracker` can reach the bytes until the uses that `tracker` records have ended. All else
    /// that touches them does so in order with those uses. No other block of memory has this tracker, except
    /// that a module's globals all share the module's tracker.
    #[inline]
    pub(super) unsafe fn new(tracker: &'a Tracker, address: u64, bytes: usize, memory: Memory) -> Self {
        Self { tracker, address, bytes, memory }
    }

    #[inline]
    pub(crate) fn bytes(self) -> usize {
        self.bytes
    }

    /// # Panics
    /// If the part is not all inside.
    #[inline]
    pub(crate) fn part(self, offset: usize, bytes: usize) -> Self {
        assert!(offset <= self.bytes && bytes <= self.bytes - offset);
        Self { address: self.address + offset as u64, bytes, ..self }
    }

    /// What follows the first `offset` bytes.
    pub(crate) fn skip(self, offset: usize) -> Self {
        self.part(offset, self.bytes.saturating_sub(offset))
    }

    #[inline]
    pub(crate) fn is_aligned_to(self, power_of_two: usize) -> bool {
        self.address & (power_of_two as u64 - 1) == 0
    }

    pub(crate) fn overlaps(self, other: Span<'_>) -> bool {
        self.address.max(other.address) < self.end().min(other.end())
    }

    /// Orders spans by where they start, so that those which overlap become neighbours.
    pub(crate) fn cmp_start(self, other: Span<'_>) -> Ordering {
        self.address.cmp(&other.address)
    }

    /// The bytes from this span's start to that of `later`, if both are in one allocation.
    pub(crate) fn distance_to(self, later: Span<'_>) -> Option<usize> {
        let distance = later.address.checked_sub(self.address)?;
        ptr::eq(self.tracker, later.tracker).then_some(distance as usize)
    }

    /// One span over both spans and the gap between them, if `next` starts at the first multiple of
    /// `alignment` after this span, in the same allocation.
    pub(crate) fn joined(self, next: Self, alignment: usize) -> Option<Self> {
        let distance = self.distance_to(next)?;
        let follows = next.address == self.end().next_multiple_of(alignment as u64);
        follows.then_some(Self { bytes: distance + next.bytes, ..self })
    }

    /// The bare pointer, for another library. A [`Command::hand_over`](super::Command::hand_over) must order
    /// that library's use of the bytes.
    pub(crate) fn expose(self) -> *mut std::ffi::c_void {
        ptr::with_exposed_provenance_mut(self.address as usize)
    }

    #[inline]
    pub(super) fn end(self) -> u64 {
        self.address + self.bytes as u64
    }
}
