//! Decides which commands and frees are held back, and keeps them until a flush.

use std::sync::Arc;

use super::batch::Batch;
use super::mover::Move;
use super::replay::Replayer;
use super::{GraphStats, PAUSES};
use crate::backend::{Backend, Queue};
use crate::error::{Error, Result};
use crate::memory::command::Work;
use crate::memory::panics::thread_number;
use crate::memory::span::Memory;
use crate::memory::{Command, LoadedKernel, Stream};

/// A longer run is flushed in parts, so that the device can start on it, and few copies of parameters pile up.
pub(super) const MAX_HELD_LAUNCHES: usize = 256;
/// A held free keeps its memory from other sizes and other streams, so holding more bytes than this forces a flush.
const MAX_HELD_BYTES: usize = 64 << 20;
/// Keeps the search among the held frees short.
const MAX_HELD_FREES: usize = 256;

pub(crate) struct Recorder {
    /// Only this thread's commands are held. Another thread could not be told that its held command has failed.
    thread: u64,
    batch: Batch,
    /// The address and size of each block that was freed after a held launch.
    frees: Vec<(u64, usize)>,
    /// Why held work could not be queued. Later work may count on the lost work, and so is refused
    /// until the recording ends.
    failure: Option<Error>,
    mover: Mover,
    replayer: Replayer,
}

/// The kernel that stands in for copies and fills. A graph with no copy or fill does not compile it.
enum Mover {
    NotNeeded,
    Wanted,
    Loaded(Arc<LoadedKernel>),
    Unavailable,
}

impl Recorder {
    pub(crate) fn new(stream: &Stream) -> Self {
        let backend: Arc<dyn Backend> = stream.shared.backend.clone();
        Self {
            thread: 0,
            batch: Batch::default(),
            frees: Vec::new(),
            failure: None,
            mover: Mover::NotNeeded,
            replayer: Replayer::new(backend),
        }
    }

    pub(crate) fn stats(&self) -> GraphStats {
        self.replayer.stats
    }

    /// Calls `load` once a copy or a fill has been met. If `load` gives nothing, copies and fills
    /// stay outside the graphs.
    ///
    /// # Safety
    /// `load` gives the kernel of `MOVER_SOURCE`, on this recorder's device.
    pub(crate) unsafe fn load_mover_if_wanted(&mut self, load: impl FnOnce() -> Option<Arc<LoadedKernel>>) {
        if matches!(self.mover, Mover::Wanted) {
            self.mover = load().map_or(Mover::Unavailable, Mover::Loaded);
        }
    }

    pub(super) fn mover(&self) -> Option<&Arc<LoadedKernel>> {
        match &self.mover {
            Mover::Loaded(kernel) => Some(kernel),
            _ => None,
        }
    }

    pub(in crate::memory) fn belong_to_this_thread(&mut self) {
        self.thread = thread_number();
    }

    pub(in crate::memory) fn is_empty(&self) -> bool {
        self.batch.is_empty()
    }

    /// Holds `command` back and returns true, or else flushes, so that the caller can queue it.
    ///
    /// # Safety
    /// As for [`Command::enqueue`]. `queue` is the same at every call until the next flush, which comes
    /// before anything else reaches the queue.
    #[inline]
    pub(in crate::memory) unsafe fn hold(
        &mut self,
        command: &Command<'_>,
        queue: &dyn Queue,
    ) -> Result<bool> {
        if self.batch.len() == MAX_HELD_LAUNCHES {
            self.flush(queue)?;
        }
        let may_hold = self.thread == thread_number() && PAUSES.get() == 0 && self.failure.is_none();
        let is_held = may_hold && self.add(command);
        if is_held { Ok(true) } else { self.flush(queue).map(|()| false) }
    }

    #[inline]
    fn add(&mut self, command: &Command<'_>) -> bool {
        let as_launch = match command.0 {
            Work::Launch { kernel, geometry, parameters, offsets } => {
                self.batch.push(
                    kernel,
                    geometry,
                    &parameters.words,
                    offsets,
                    parameters.reach.hash_of_addresses(),
                );
                return true;
            }
            Work::Copy { from, to, runs } if from.memory == Memory::Device && to.memory == Memory::Device => {
                Move::copy(runs)
            }
            Work::Fill { to, pattern } => Move::fill(to.address, to.bytes(), pattern),
            // The host or another library is about to wait for a transfer or a hand-over, and only
            // cuFFT can queue a transform.
            Work::Copy { .. } | Work::Transform { .. } | Work::HandOver { .. } => None,
        };
        match (as_launch, &self.mover) {
            (Some(Move { geometry, words, memory }), Mover::Loaded(mover)) => {
                self.batch.push(mover, geometry, &words, &[0], memory);
                return true;
            }
            (Some(_), Mover::NotNeeded) => self.mover = Mover::Wanted,
            _ => {}
        }
        false
    }

    /// The address of a held free of just this size. Work that comes later on the queue may use it again.
    pub(in crate::memory) fn reuse(&mut self, bytes: usize) -> Option<u64> {
        let index = self.frees.iter().rposition(|&(_, size)| size == bytes)?;
        Some(self.frees.remove(index).0)
    }

    /// Frees a block after the launches that are held. The block is released even if this fails.
    ///
    /// # Safety
    /// As for [`Queue::free`], with held launches counting as queued. `queue` is as for [`hold`](Self::hold).
    pub(in crate::memory) unsafe fn free(
        &mut self,
        address: u64,
        bytes: usize,
        queue: &dyn Queue,
    ) -> Result<()> {
        if self.is_empty() {
            // SAFETY: the caller's promise, and nothing is held.
            return unsafe { queue.free(address, bytes) };
        }
        self.frees.push((address, bytes));
        let held_bytes: usize = self.frees.iter().map(|(_, bytes)| bytes).sum();
        if held_bytes > MAX_HELD_BYTES || self.frees.len() == MAX_HELD_FREES {
            // The recorder keeps a failure, and reports it when the recording ends.
            _ = self.flush(queue);
        }
        Ok(())
    }

    /// Queues all that is held. It fails if any held work was lost, now or earlier.
    pub(in crate::memory) fn flush(&mut self, queue: &dyn Queue) -> Result<()> {
        if !self.is_empty() {
            // SAFETY: each launch was promised to be sound at this point of the queue.
            let launched = unsafe { self.replayer.run(&mut self.batch, queue) };
            self.batch.clear();
            // SAFETY: each launch that may use a block has now been queued, or never will be.
            let frees = self.frees.drain(..).map(|(address, bytes)| unsafe { queue.free(address, bytes) });
            self.failure = frees.fold(launched, Result::and).err();
        }
        self.failure.as_ref().map_or(Ok(()), |failure| Err(duplicate(failure)))
    }

    pub(super) fn take_failure(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

/// A copy of a queue's error, since `Error` is not `Clone`.
#[cold]
fn duplicate(error: &Error) -> Error {
    match error {
        Error::ContextLost { cause } => Error::ContextLost { cause: cause.clone() },
        Error::Backend { call, code, message } => {
            Error::Backend { call, code: *code, message: message.clone() }
        }
        other => Error::invalid(other.to_string()),
    }
}
