//! The bytes that a kernel receives. Whenever an address is added, the kernel's use of that memory is noted too.

use std::hash::Hasher;
use std::ptr;

use arrayvec::ArrayVec;
use rustc_hash::FxHasher;
use smallvec::SmallVec;

use super::span::Memory;
use super::{Access, Span, Tracker};
use crate::error::{Error, Result};

/// One launch's parameters, and what the kernel reaches through them.
#[derive(Clone, Default)]
pub(crate) struct Parameters<'a> {
    pub(crate) words: SmallVec<[u64; 64]>,
    pub(crate) reach: Reach<'a>,
}

/// The memory that one launch may touch. It is the only source of addresses for that launch.
#[derive(Clone, Default)]
pub(crate) struct Reach<'a> {
    /// This and `further_uses` together act as a small vector. A real `SmallVec` would keep `'a` from being shortened.
    first_uses: ArrayVec<(&'a Tracker, Access), 8>,
    further_uses: Vec<(&'a Tracker, Access)>,
    /// A copy of the newest of those uses, with which each span is compared.
    last_use: Option<(&'a Tracker, Access)>,
    /// The start and end of each span that is checked for overlaps. Two may overlap only if both are just read.
    spans_to_check: SmallVec<[(u64, u64, Access); 24]>,
    addresses: FxHasher,
}

impl<'a> Parameters<'a> {
    #[inline]
    pub(crate) fn word(&mut self, word: u64) {
        self.words.push(word);
    }

    /// Adds a word that points at `span`.
    #[inline]
    pub(crate) fn pointer(&mut self, span: Span<'a>, access: Access) {
        self.words.push(self.reach.address(span, access));
    }
}

impl<'a> Reach<'a> {
    /// Lets the kernel reach `span`, and gives the address for the caller to put among the words. The
    /// launch is refused if a span that is written overlaps another.
    #[inline(always)]
    pub(crate) fn address(&mut self, span: Span<'a>, access: Access) -> u64 {
        if span.bytes() > 0 {
            self.spans_to_check.push((span.address, span.end(), access));
        }
        self.address_that_may_overlap(span, access)
    }

    /// Like [`address`](Self::address), for a caller who answers for overlaps itself.
    #[inline(always)]
    pub(crate) fn address_that_may_overlap(&mut self, span: Span<'a>, access: Access) -> u64 {
        assert!(access == Access::Read || span.memory != Memory::PinnedReadOnly);
        // Only the last use is compared: an array's columns come one after another, and mostly share an allocation.
        if !self.last_use.is_some_and(|(tracker, known)| ptr::eq(tracker, span.tracker) && known >= access) {
            self.add_use(span.tracker, access);
        }
        self.addresses.write_u64(span.address);
        span.address
    }

    #[inline(never)]
    fn add_use(&mut self, tracker: &'a Tracker, access: Access) {
        self.last_use = Some((tracker, access));
        if self.first_uses.try_push((tracker, access)).is_err() {
            self.further_uses.push((tracker, access));
        }
    }

    /// Tells launches over different memory apart, whatever their other arguments are.
    #[inline]
    pub(super) fn hash_of_addresses(&self) -> u64 {
        self.addresses.finish()
    }

    #[inline]
    pub(super) fn uses(&self) -> impl Iterator<Item = (&'a Tracker, Access)> {
        self.first_uses.iter().chain(&self.further_uses).copied()
    }

    /// Whether a written span overlaps another. The caller then answers for those spans, and the launch skips them.
    #[inline]
    pub(crate) fn take_overlaps(&mut self) -> bool {
        let has_overlaps = self.check_overlaps().is_err();
        self.spans_to_check.clear();
        has_overlaps
    }

    /// Borrows keep arrays apart, unless a hand-written `DeviceElt` impl gives one column twice.
    #[inline]
    pub(super) fn check_overlaps(&mut self) -> Result<()> {
        self.spans_to_check.sort_unstable_by_key(|&(start, ..)| start);
        let mut end_of_all = 0;
        let mut end_of_written = 0;
        for &(start, end, access) in &self.spans_to_check {
            let conflicts_until = if access == Access::Write { end_of_all } else { end_of_written };
            if start < conflicts_until {
                return Err(overlap_error(end.min(conflicts_until) - start));
            }
            end_of_all = end_of_all.max(end);
            if access == Access::Write {
                end_of_written = end;
            }
        }
        Ok(())
    }
}

#[cold]
pub(super) fn overlap_error(bytes: u64) -> Error {
    Error::invalid(format!(
        "a column that would be written overlaps another by {bytes} bytes: a DeviceElt impl gives one column twice"
    ))
}
