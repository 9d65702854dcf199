//! The host backend's memory. It starts zeroed, so no read ever sees uninitialised bytes.

use std::alloc::{self, Layout};
use std::ptr;

use crate::backend::Pinned;

pub(super) const ALIGNMENT: usize = 512;

/// Aligned by hand: asked for a large alignment, the allocator would write every zero itself
/// instead of taking untouched pages.
pub(super) struct Block {
    start: usize,
    layout: Layout,
}

impl Block {
    pub(super) fn new(bytes: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes.checked_add(ALIGNMENT)?, 1).ok()?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        (!start.is_null()).then(|| Self { start: start.expose_provenance(), layout })
    }
}

impl Pinned for Block {
    fn address(&self) -> u64 {
        self.start.next_multiple_of(ALIGNMENT) as u64
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated the block with this layout.
        unsafe { alloc::dealloc(pointer(self.start as u64), self.layout) }
    }
}

pub(super) fn pointer(address: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}
