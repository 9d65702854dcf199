//! Pinned memory that a kernel writes a small result to, so that no copy has to fetch it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{hint, slice};

use parking_lot::Mutex;

use super::span::Memory;
use super::{Access, Span, Stream, Tracker};
use crate::backend::Pinned;
use crate::error::Result;

/// Enough for any element but one with vast arrays of empty items, which take a byte each in C++.
const MAILBOX_BYTES: usize = 64 << 10;
/// How long the host polls for a word. Beside a longer wait, the microseconds that polling saves do not matter.
const MAX_WATCH: Duration = Duration::from_micros(100);

/// The mailboxes that are not in use, kept because pinning is slow. There are as many mailboxes as threads
/// have waited for results at once.
#[derive(Default)]
struct IdleMailboxes(Mutex<Vec<Box<dyn Pinned>>>);

impl Stream {
    /// Calls `launch` with a mailbox of 64 KiB, for the work that it queues on this stream to write. Then
    /// waits for that work, and gives `read` the bytes.
    pub(crate) fn receive<R>(
        &self,
        launch: impl FnOnce(Span<'_>) -> Result<()>,
        read: impl FnOnce(&[u8]) -> Result<R>,
    ) -> Result<R> {
        self.with_mailbox(|mailbox| {
            launch(mailbox)?;
            mailbox.tracker.wait(Access::Read)?;
            // SAFETY: the memory is initialised and this long, it is ours alone, and its writer has ended.
            read(unsafe { slice::from_raw_parts(mailbox.expose().cast(), MAILBOX_BYTES) })
        })
    }

    /// Like [`receive`](Self::receive), for work whose only write to the mailbox is one store within its first word.
    /// That store is seen microseconds before the driver learns that the work has ended. The word starts as all
    /// ones, so a result of all ones is only known once the work has ended.
    pub(crate) fn receive_word(&self, launch: impl FnOnce(Span<'_>) -> Result<()>) -> Result<u64> {
        self.with_mailbox(|mailbox| {
            // SAFETY: the memory is aligned and initialised, and the one other access is the work's store.
            let word = unsafe { AtomicU64::from_ptr(mailbox.expose().cast()) };
            word.store(u64::MAX, Ordering::SeqCst);
            launch(mailbox)?;
            self.timeline.flush()?;
            // On the host backend, polling would take a core from the work.
            let patience = if self.backend().info().is_host() { Duration::ZERO } else { MAX_WATCH };
            let start = Instant::now();
            while start.elapsed() < patience {
                match word.load(Ordering::Acquire) {
                    u64::MAX => hint::spin_loop(),
                    written => return Ok(written),
                }
            }
            mailbox.tracker.wait(Access::Read).map(|()| word.load(Ordering::Acquire))
        })
    }

    /// Lends `exchange` a mailbox. If `exchange` succeeds, the work that it queued must have finished with the mailbox.
    fn with_mailbox<R>(&self, exchange: impl FnOnce(Span<'_>) -> Result<R>) -> Result<R> {
        let idle = self.device_state::<IdleMailboxes>();
        let kept = idle.0.lock().pop();
        let mailbox = kept.map_or_else(|| self.backend().pinned(MAILBOX_BYTES), Ok)?;
        let tracker = Tracker::new(self);
        // SAFETY: the mailbox is this long, and is ours alone until the queued work has finished with it.
        let result =
            exchange(unsafe { Span::new(&tracker, mailbox.address(), MAILBOX_BYTES, Memory::Pinned) });
        if result.is_err() {
            self.timeline.drain();
        }
        idle.0.lock().push(mailbox);
        // What a panic has left half written may have made the exchange fail, so the panic goes first.
        self.report_panic().and(result)
    }
}
