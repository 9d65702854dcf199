//! Pinned memory that a kernel writes a small result to, so that no copy has to fetch it.

use std::{ptr, slice};

use parking_lot::Mutex;

use super::{Access, Stream, Tracker};
use crate::Result;
use crate::backend::Pinned;

/// Enough for any element.
const MAILBOX_BYTES: usize = 64 << 10;

/// Pinning is slow, so they are kept. There are as many as threads have waited for results at once.
#[derive(Default)]
struct Idle(Mutex<Vec<Box<dyn Pinned>>>);

impl Stream {
    /// Calls `launch` with the address of 64 KiB that the device can write, and the tracker that its
    /// work on this stream must name as a use. Then waits for that work, and gives `read` the bytes.
    pub(crate) fn receive<R>(
        &self,
        launch: impl FnOnce(u64, &Tracker) -> Result<()>,
        read: impl FnOnce(&[u8]) -> Result<R>,
    ) -> Result<R> {
        let idle = self.device().cache::<Idle>();
        let kept = idle.0.lock().pop();
        let mailbox = kept.map_or_else(|| self.backend().pinned(MAILBOX_BYTES), Ok)?;
        let tracker = Tracker::default();
        let written = launch(mailbox.address(), &tracker).and_then(|()| tracker.wait(Access::Read));
        let result = written.inspect_err(|_| self.timeline.queue.drain()).and_then(|()| {
            let start = ptr::with_exposed_provenance(mailbox.address() as usize);
            // SAFETY: the memory is initialised and this long, it is ours alone, and its writer has ended.
            read(unsafe { slice::from_raw_parts(start, MAILBOX_BYTES) })
        });
        idle.0.lock().push(mailbox);
        result
    }
}
