//! Streams, and the one way to put work on them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::device::Shared;
use super::timeline::Timeline;
use super::tracker::Uses;
use super::{Command, Device, DeviceId, Event};
use crate::backend::{Backend, Signal};
use crate::error::{Error, Result};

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
        self.end_wait()?;
        self.shared.take_deferred_error()
    }

    /// An event that is reached when the work queued so far has ended.
    pub fn record(&self) -> Result<Event> {
        let signal = self.backend().signal(true)?;
        let step = self.timeline.last_step();
        self.timeline.record(&*signal)?;
        Ok(Event::new(signal, self, step))
    }

    /// Holds later work on this stream back until `event` is reached. The host goes on.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.check_device(&event.device, || "the event".into())?;
        self.timeline.wait_for_signal(&*event.signal)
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

    /// A helper stream that belongs to this stream, for copies that overlap this stream's kernels. Unlike a
    /// user's second stream, it does not make every launch record a signal.
    pub(crate) fn side_stream(&self) -> Result<Self> {
        Ok(Self {
            timeline: self.shared.timeline_in(&self.timeline.side)?.clone(),
            shared: self.shared.clone(),
        })
    }

    pub(crate) fn raw(&self) -> usize {
        self.timeline.raw()
    }

    /// An untimed signal that is reached when the work queued so far has ended.
    pub(crate) fn signal(&self) -> Result<Arc<dyn Signal>> {
        let signal = self.backend().signal(false)?;
        self.timeline.record(&*signal).map(|()| signal)
    }

    /// What follows the user's wait for results: retired objects are dropped if the device is idle, and a
    /// kernel's panic is reported.
    pub(crate) fn end_wait(&self) -> Result<()> {
        self.shared.sweep_if_idle();
        self.report_panic()
    }

    /// Queues `commands`, after every use that conflicts with theirs. Their own uses are recorded even
    /// if one of them fails.
    #[inline]
    pub(crate) fn submit(&self, commands: &[Command<'_>]) -> Result<()> {
        self.backend().status()?;
        let mut uses = Uses::default();
        commands.iter().for_each(|command| command.add_to(&mut uses));
        let mut histories: SmallVec<[_; 8]> = SmallVec::new();
        for &(tracker, access) in &uses.0 {
            if tracker.device != self.device_id() {
                return Err(Error::WrongDevice { what: "the stream".into() });
            }
            let mut history = tracker.history.lock();
            history.order(&self.timeline, access)?;
            histories.push((history, access));
        }
        // SAFETY: the uses are ordered and locked, and are recorded next.
        let queued = unsafe { self.timeline.run(commands) };
        let step = self.timeline.advance();
        for (history, access) in &mut histories {
            history.note(&self.timeline, step, *access);
        }
        drop(histories);
        let is_held = queued?;
        // Work that may be waited for gets its signal at once. A signal recorded only when another stream
        // asks would also cover later work, and so undo the overlap that streams are for. With one stream,
        // only the host waits, for a transfer. A graph makes one mark for all the work that it holds back.
        let may_be_awaited =
            self.shared.has_other_streams.load(Relaxed) || commands.iter().any(Command::is_transfer);
        if may_be_awaited && !is_held {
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
