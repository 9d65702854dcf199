//! Copies into ordinary memory, which the driver stages by itself.

use std::mem::MaybeUninit;

use super::span::Memory;
use super::{Access, Command, Span, Stream, Tracker};
use crate::error::Result;

impl Stream {
    /// Copies `from` to `to`, which is as long and not empty, and waits. The driver may block until the copy has ended,
    /// and `from`'s tracker stays locked meanwhile, so no other thread should need `from`.
    pub(crate) fn copy_to_pageable(&self, from: Span<'_>, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let tracker = Tracker::new(self);
        let address = to.as_mut_ptr().expose_provenance() as u64;
        // SAFETY: only a copy names the bytes, and a copy can reach any memory of the host. They are borrowed
        // mutably, and the copy ends before this call does, even if it fails.
        let to = unsafe { Span::new(&tracker, address, to.len(), Memory::Pageable) };
        let queued = self.submit(&[Command::copy(from, to)?]);
        queued.and_then(|()| tracker.wait(Access::Read)).inspect_err(|_| self.timeline.drain())
    }
}
