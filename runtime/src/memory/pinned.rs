//! Pinned memory that both the host and commands use.

use std::{ptr, slice};

use super::span::Memory;
use super::{Access, Point, Span, Stream, Tracked};
use crate::backend::Pinned;
use crate::error::Result;

/// The bytes start zeroed. Making a slice waits for queued commands that conflict, and its borrow keeps new ones out.
pub(crate) struct PinnedBytes {
    memory: Tracked<Box<dyn Pinned>>,
    bytes: usize,
}

impl PinnedBytes {
    pub(crate) fn new(stream: &Stream, bytes: usize) -> Result<Self> {
        Ok(Self { memory: Tracked::make(stream, bytes, || stream.backend().pinned(bytes.max(1)))?, bytes })
    }

    /// A span for commands that only read the bytes.
    pub(crate) fn span(&self) -> Span<'_> {
        // SAFETY: the memory is kept until its tracker's uses have ended, and `write` waits for every use.
        unsafe { Span::new(self.memory.tracker(), self.memory.address(), self.bytes, Memory::PinnedReadOnly) }
    }

    pub(crate) fn span_mut(&mut self) -> Span<'_> {
        // SAFETY: as in `span`. No slice of the memory is alive, and `read` waits for the commands that write.
        unsafe { Span::new(self.memory.tracker(), self.memory.address(), self.bytes, Memory::Pinned) }
    }

    /// Waits for the commands that write the bytes, and then lends the bytes.
    pub(crate) fn read(&self) -> Result<&[u8]> {
        self.memory.tracker().wait(Access::Read)?;
        // SAFETY: the bytes are ours and initialised. No command is writing them, and a new writer needs `&mut`.
        Ok(unsafe { slice::from_raw_parts(self.start(), self.bytes) })
    }

    /// Waits for all commands that use the bytes, and then lends the bytes mutably.
    pub(crate) fn write(&mut self) -> Result<&mut [u8]> {
        self.memory.tracker().wait(Access::Write)?;
        // SAFETY: the bytes are ours and initialised. No command uses them, and a new command needs a borrow.
        Ok(unsafe { slice::from_raw_parts_mut(self.start(), self.bytes) })
    }

    /// Returns once the host may access the bytes, whatever has failed, and gives whether the commands have
    /// all run. If not, the error comes out of a later `synchronize` of `stream`'s device.
    pub(crate) fn finish_uses(&self, access: Access, stream: &Stream) -> bool {
        let Err(error) = self.memory.tracker().wait(access) else { return true };
        self.memory.tracker().drain();
        stream.shared.defer_error(error);
        false
    }

    pub(crate) fn last_write(&self) -> Option<Point> {
        self.memory.tracker().last_write()
    }

    /// The first byte's address, for an owner whose values have padding, and who waits with
    /// [`finish_uses`](Self::finish_uses).
    pub(crate) fn start(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.memory.address() as usize)
    }
}
