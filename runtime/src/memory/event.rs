//! Events, and awaiting them.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use parking_lot::Mutex;

use super::Device;
use crate::backend::Signal;
use crate::{Error, Result};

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
}

impl Event {
    /// Whether the work before it has ended.
    pub fn is_done(&self) -> Result<bool> {
        let is_reached = self.signal.is_reached()?;
        if is_reached {
            self.device.report_panic()?;
        }
        Ok(is_reached)
    }

    /// Blocks until the work before it has ended.
    pub fn wait(&self) -> Result<()> {
        self.signal.wait()?;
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
        EventFuture { event: self, watch: None }
    }
}

/// An [`Event`] being awaited. It works with any executor.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct EventFuture {
    event: Event,
    watch: Option<Arc<Mutex<Watch>>>,
}

#[derive(Debug)]
struct Watch {
    waker: Waker,
    outcome: Option<Result<()>>,
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if let Some(watch) = &self.watch {
            let mut watch = watch.lock();
            watch.waker.clone_from(context.waker());
            let Some(outcome) = watch.outcome.take() else { return Poll::Pending };
            return Poll::Ready(outcome.and_then(|()| self.event.device.report_panic()));
        }
        if self.event.is_done()? {
            return Poll::Ready(Ok(()));
        }
        // A thread polls, because the driver runs no host function after a fault, and its wait spins.
        let watch = Arc::new(Mutex::new(Watch { waker: context.waker().clone(), outcome: None }));
        let (signal, shared) = (self.event.signal.clone(), watch.clone());
        let wait_and_wake = move || {
            let started = Instant::now();
            let outcome = loop {
                match signal.is_reached() {
                    Ok(false) if Arc::strong_count(&shared) == 1 => return,
                    Ok(false) => thread::sleep((started.elapsed() / 16).min(Duration::from_millis(1))),
                    ended => break ended.map(drop),
                }
            };
            let mut watch = shared.lock();
            watch.outcome = Some(outcome);
            let waker = watch.waker.clone();
            drop(watch);
            waker.wake();
        };
        thread::Builder::new()
            .spawn(wait_and_wake)
            .map_err(Error::io("starting a thread to await an event"))?;
        self.watch = Some(watch);
        Poll::Pending
    }
}
