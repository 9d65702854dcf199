//! Streams, and the one way to put work on them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::device::Shared;
use super::timeline::Timeline;
use super::{Device, DeviceId, Event, Uses};
use crate::backend::{Backend, Queue};
use crate::{Error, Result};

/// A queue of work on a device. Work on one stream runs in order, and streams run side by side.
///
/// Where two streams use the same array and one of them writes, the later use waits for the
/// earlier one, on the device and without blocking the host. So results are always those of
/// running the calls in the order in which they were made.
///
/// An array works on the stream that it was made on, and a [`Device`] stands for its default
/// stream. `on` moves an array's or a kernel's work to another. Clones are the same stream.
///
/// ```
/// use device_elt::{Device, DeviceArray};
///
/// let device = Device::new()?;
/// let (first, second) = (device.new_stream()?, device.new_stream()?);
/// let mut array = DeviceArray::<u32>::zeroed(&first, 3)?;
/// array.on_mut(&second).fill(&7)?; // waits for the zeroing
/// assert_eq!(array.on(&first).to_vec()?, [7, 7, 7]); // waits for the fill
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Clone)]
pub struct Stream {
    pub(super) timeline: Arc<Timeline>,
    pub(super) shared: Arc<Shared>,
}

impl Stream {
    /// The device that it belongs to.
    pub fn device(&self) -> Device {
        Device::from_shared(self.shared.clone())
    }

    /// Blocks until the work queued so far has ended.
    pub fn synchronize(&self) -> Result<()> {
        self.timeline.synchronize()?;
        self.shared.retired.sweep();
        self.report_panic()?;
        self.shared.take_deferred_error()
    }

    /// An event that is reached when the work queued so far has ended.
    pub fn record(&self) -> Result<Event> {
        let signal = self.backend().signal(true)?;
        self.timeline.queue.record(&*signal)?;
        Ok(Event { signal, device: self.device() })
    }

    /// Holds later work on this stream back until `event` is reached. The host goes on.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.check_device(&event.device, || "the event".into())?;
        self.timeline.queue.wait(&*event.signal)
    }

    #[inline]
    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.shared.backend
    }

    #[inline]
    pub(crate) fn device_id(&self) -> DeviceId {
        self.shared.id
    }

    #[inline]
    pub(crate) fn shares_device_with(&self, other: &Stream) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }

    #[inline]
    pub(crate) fn check_device(&self, other: &Stream, what: impl FnOnce() -> String) -> Result<()> {
        if self.shares_device_with(other) { Ok(()) } else { Err(Error::WrongDevice { what: what() }) }
    }

    pub(crate) fn transfer_threads(&self) -> usize {
        self.shared.transfer_threads.load(Relaxed)
    }

    pub(crate) fn raw(&self) -> usize {
        self.timeline.queue.raw()
    }

    /// Runs `enqueue` with this stream ordered after every conflicting use, and records the uses
    /// even if it fails. They must be of this device. They are locked meanwhile, so `enqueue` may
    /// call only the queue.
    #[inline]
    pub(crate) fn submit(
        &self,
        uses: &Uses<'_>,
        enqueue: impl FnOnce(&dyn Queue) -> Result<()>,
    ) -> Result<()> {
        self.backend().status()?;
        let mut histories: SmallVec<[_; 8]> = SmallVec::new();
        for (tracker, access) in &uses.0 {
            let mut history = tracker.0.lock();
            history.order(&self.timeline, *access)?;
            histories.push((history, *access));
        }
        let queued = enqueue(&*self.timeline.queue);
        let step = self.timeline.advance();
        for (history, access) in &mut histories {
            history.note(&self.timeline, step, *access);
        }
        drop(histories);
        queued?;
        // A mark made only when another stream asks would also cover what was queued since, and
        // so undo the overlap that streams are for. With one stream, nobody asks.
        if self.shared.has_other_streams.load(Relaxed) {
            self.timeline.mark(step)?;
        }
        Ok(())
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.timeline, &other.timeline)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("device", &self.backend().info().name).finish_non_exhaustive()
    }
}
