//! Events, and awaiting them.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{fmt, mem, thread};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::timeline::Timeline;
use super::{Device, Stream};
use crate::backend::Signal;
use crate::error::{Error, Result};

/// A point in a stream's work: the result of [`Stream::record`](crate::Stream::record), and the
/// handle of an asynchronous transfer.
///
/// Poll it, wait on it, `.await` it, or have any number of streams wait for it. It owns nothing
/// that the work needs, so it may be dropped or forgotten.
///
/// ```
/// use device_elt::{Device, DeviceArray};
///
/// let device = Device::new()?;
/// let start = device.record()?;
/// let _ones = DeviceArray::filled(&device, 1 << 20, &1.0f32)?;
/// let end = device.record()?;
/// println!("filled in {:?}", end.elapsed_since(&start)?);
/// assert!(end.is_done()?);
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    pub(super) signal: Arc<dyn Signal>,
    pub(super) device: Device,
    /// The timeline and the step that the event follows. Once the event is reached, that work
    /// counts as done, whatever fails later.
    timeline: Weak<Timeline>,
    step: u64,
    waiters: Arc<Mutex<Waiters>>,
}

/// The futures that await one event. One thread sleeps on the event for all of them. A callback would not do,
/// because the driver runs no host function after a fault.
#[derive(Default)]
struct Waiters {
    wakers: FxHashMap<u64, Waker>,
    next_number: u64,
    has_thread: bool,
}

impl Event {
    pub(super) fn new(signal: Arc<dyn Signal>, stream: &Stream, step: u64) -> Self {
        let timeline = Arc::downgrade(&stream.timeline);
        Self { signal, device: stream.device(), timeline, step, waiters: Arc::default() }
    }

    fn note_reached(&self) {
        if let Some(timeline) = self.timeline.upgrade() {
            timeline.note_finished(self.step);
        }
    }

    /// Whether the work before the event has ended.
    pub fn is_done(&self) -> Result<bool> {
        let is_reached = self.signal.is_reached()?;
        if is_reached {
            self.note_reached();
            self.device.report_panic()?;
        }
        Ok(is_reached)
    }

    /// Blocks until the work before the event has ended.
    pub fn wait(&self) -> Result<()> {
        self.signal.wait()?;
        self.note_reached();
        self.device.end_wait()
    }

    /// Waits for both events, and gives the device's time between them, or zero if `earlier` came later.
    pub fn elapsed_since(&self, earlier: &Event) -> Result<Duration> {
        self.device.check_device(&earlier.device, || "the earlier event".into())?;
        earlier.wait()?;
        self.wait()?;
        self.signal.elapsed_since(&*earlier.signal)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("device", &self.device).finish_non_exhaustive()
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        let mut waiters = self.waiters.lock();
        let number = waiters.next_number;
        waiters.next_number += 1;
        drop(waiters);
        EventFuture { event: self, number }
    }
}

/// An [`Event`] being awaited. It works with any executor.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct EventFuture {
    event: Event,
    /// This future's key among the event's waiters.
    number: u64,
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if self.event.is_done()? {
            return Poll::Ready(Ok(()));
        }
        // A waker's clone and drop are the executor's code, so they run outside the lock.
        let waker = context.waker().clone();
        let mut waiters = self.event.waiters.lock();
        let _replaced = waiters.wakers.insert(self.number, waker);
        let started = if waiters.has_thread { Ok(()) } else { self.event.start_waiting_thread() };
        waiters.has_thread = started.is_ok();
        drop(waiters);
        started.map_or_else(|error| Poll::Ready(Err(error)), |()| Poll::Pending)
    }
}

impl Drop for EventFuture {
    fn drop(&mut self) {
        let _dropped_outside_the_lock = self.event.waiters.lock().wakers.remove(&self.number);
    }
}

impl Event {
    fn start_waiting_thread(&self) -> Result<()> {
        let signal = self.signal.clone();
        let waiters = self.waiters.clone();
        let wait_and_wake = move || {
            // An error can be ignored here, since each future meets it again when it is polled.
            _ = signal.wait();
            let mut waiters = waiters.lock();
            waiters.has_thread = false;
            let wakers = mem::take(&mut waiters.wakers);
            drop(waiters);
            wakers.into_values().for_each(Waker::wake);
        };
        let thread = thread::Builder::new().name("device-elt wait".into());
        thread.spawn(wait_and_wake).map(drop).map_err(Error::io("starting a thread to await an event"))
    }
}
