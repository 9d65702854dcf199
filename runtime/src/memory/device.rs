//! Opening a device, and what its streams share.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::{env, fmt};

use parking_lot::Mutex;

use super::budget::Budget;
use super::panics::PanicLog;
use super::retire::Retired;
use super::staging::Staging;
use super::states::States;
use super::timeline::Timeline;
use super::{Evictable, MemoryStats, Stream};
use crate::backend::cuda::Cuda;
use crate::backend::host::Host;
use crate::backend::{Backend, Queue, cores};
use crate::error::{Error, Result};

/// Each thread takes two staging buffers, so more threads would wait for one another's buffers.
const MAX_TRANSFER_THREADS: usize = 16;

/// A GPU, or the host standing in for one.
///
/// Clones are the same device, and its arrays, streams and kernels keep it alive. Opening the same GPU again
/// gives a separate device, with its own memory. It dereferences to its default [`Stream`].
///
/// ```
/// use device_elt::{Device, DeviceArray};
///
/// let device = Device::new()?;
/// device.set_memory_limit(1 << 20);
/// let array = DeviceArray::<f32>::zeroed(&device, 1024)?;
/// assert_eq!(device.memory_stats().live_bytes, 4096);
/// assert!(DeviceArray::<f32>::zeroed(&device, 1 << 20).is_err());
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Device(Stream);

/// Names an opened device without keeping it alive. An id is never reused.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct DeviceId(usize);

pub(super) struct Shared {
    pub(super) id: DeviceId,
    pub(super) default: Arc<Timeline>,
    /// All the device's timelines. Each is kept until its work has ended.
    pub(super) timelines: Mutex<Vec<Arc<Timeline>>>,
    joining: OnceLock<Arc<Timeline>>,
    pub(super) has_other_streams: AtomicBool,
    pub(super) budget: Budget,
    pub(super) staging: Staging,
    pub(super) retired: Arc<Retired>,
    pub(super) transfer_threads: AtomicUsize,
    pub(super) panics: OnceLock<PanicLog>,
    fallback_reason: OnceLock<Error>,
    deferred_error: Mutex<Option<Error>>,
    pub(super) states: States,
    pub(super) backend: Arc<dyn Backend>,
}

impl Device {
    /// Opens GPU 0 with the `cuda` feature, and the host backend without it. Setting
    /// `DEVICE_ELT_BACKEND` to `host` or `cuda` overrides that. It never falls back to the other.
    pub fn new() -> Result<Self> {
        let default = if cfg!(feature = "cuda") { "cuda" } else { "host" };
        match env::var_os("DEVICE_ELT_BACKEND").unwrap_or(default.into()) {
            name if name == "host" => Self::host(),
            name if name == "cuda" => Self::cuda(0),
            name => Err(Error::invalid(format!(
                "DEVICE_ELT_BACKEND is {name:?}, but must be \"host\" or \"cuda\""
            ))),
        }
    }

    /// Opens the host backend, which needs no GPU and runs the same kernels on the CPU.
    pub fn host() -> Result<Self> {
        Self::open(Arc::new(Host::new()))
    }

    /// Opens a GPU, in its primary context.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Self::open(Arc::new(Cuda::open(ordinal)?))
    }

    /// Opens GPU 0 if it exists and an NVRTC can compile for it. Otherwise it opens the host backend, whose
    /// [`fallback_reason`](Self::fallback_reason) says why. `DEVICE_ELT_BACKEND` overrides the choice.
    ///
    /// ```
    /// let device = device_elt::Device::auto()?;
    /// if let Some(reason) = device.fallback_reason() {
    ///     eprintln!("running on the CPU, since {reason}");
    /// }
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn auto() -> Result<Self> {
        if env::var_os("DEVICE_ELT_BACKEND").is_some() {
            return Self::new();
        }
        Self::cuda(0).and_then(|gpu| gpu.backend().compiler().map(|_| gpu)).or_else(|reason| {
            let host = Self::host()?;
            _ = host.shared.fallback_reason.set(reason);
            Ok(host)
        })
    }

    /// What kept [`auto`](Self::auto) from taking a GPU, if it tried and failed.
    pub fn fallback_reason(&self) -> Option<&Error> {
        self.shared.fallback_reason.get()
    }

    pub(crate) fn open(backend: Arc<dyn Backend>) -> Result<Self> {
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        let default = Timeline::new(backend.clone(), backend.queue()?);
        Ok(Self::from_shared(Arc::new(Shared {
            id: DeviceId(OPENED.fetch_add(1, Relaxed)),
            timelines: Mutex::new(vec![default.clone()]),
            default,
            joining: OnceLock::new(),
            has_other_streams: false.into(),
            budget: Budget::default(),
            staging: Staging::default(),
            retired: Arc::default(),
            transfer_threads: cores().min(MAX_TRANSFER_THREADS).into(),
            panics: OnceLock::new(),
            fallback_reason: OnceLock::new(),
            deferred_error: Mutex::default(),
            states: States::default(),
            backend,
        })))
    }

    pub(super) fn from_shared(shared: Arc<Shared>) -> Self {
        Self(Stream { timeline: shared.default.clone(), shared })
    }

    /// The GPU's name, or `host` and its number of threads.
    pub fn name(&self) -> &str {
        &self.backend().info().name
    }

    /// The GPU's number, or `None` on the host backend.
    pub fn ordinal(&self) -> Option<usize> {
        self.backend().info().ordinal
    }

    /// Makes a stream whose work can overlap that of the others.
    pub fn new_stream(&self) -> Result<Stream> {
        Ok(self.stream_over(self.backend().queue()?))
    }

    pub(crate) fn stream_over(&self, queue: Box<dyn Queue>) -> Stream {
        self.shared.has_other_streams.store(true, Relaxed);
        Stream { timeline: self.shared.add_timeline(queue), shared: self.shared.clone() }
    }

    /// Blocks until the work queued so far on all its streams has ended. A kernel's panic, or an
    /// error that a drop met, comes out here.
    pub fn synchronize(&self) -> Result<()> {
        self.shared.synchronize()?;
        self.shared.forget_ended_timelines();
        self.report_panic()?;
        self.shared.take_deferred_error()
    }

    /// How much memory the device holds.
    pub fn memory_stats(&self) -> MemoryStats {
        let reserved = self.backend().reserved_bytes();
        let staging_bytes = self.shared.staging.bytes();
        let counts = self.shared.budget.counts.lock();
        MemoryStats {
            live_bytes: counts.live,
            peak_bytes: counts.peak,
            reserve_bytes: reserved.saturating_sub(counts.live),
            staging_bytes,
            limit_bytes: counts.limit,
        }
    }

    /// Makes an allocation fail if it would take `live_bytes` past `bytes` even after idle table entries have
    /// been evicted. Arrays that exist stay. `usize::MAX` lifts the limit.
    pub fn set_memory_limit(&self, bytes: usize) {
        self.shared.budget.counts.lock().limit = Some(bytes).filter(|&bytes| bytes != usize::MAX);
    }

    /// Hands memory back for other libraries to use: it evicts idle table entries, waits for all
    /// streams, and releases the pool's reserve and the staging buffers.
    pub fn trim(&self) -> Result<()> {
        self.shared.budget.evict_all();
        let timelines = self.shared.timelines.lock().clone();
        timelines.into_iter().try_for_each(|timeline| timeline.free_board())?;
        self.synchronize()?;
        self.shared.staging.trim();
        self.backend().trim()
    }

    /// Bounds the threads that one transfer uses, the caller's among them, to between 1 and 16.
    /// The default is the number of cores.
    pub fn set_transfer_threads(&self, threads: usize) {
        self.shared.transfer_threads.store(threads.clamp(1, MAX_TRANSFER_THREADS), Relaxed);
    }

    pub(crate) fn add_evictable(&self, cache: Weak<dyn Evictable>) {
        let mut caches = self.shared.budget.caches.lock();
        caches.retain(|known| known.strong_count() > 0);
        caches.push(cache);
    }
}

impl Shared {
    fn add_timeline(&self, queue: Box<dyn Queue>) -> Arc<Timeline> {
        let timeline = Timeline::new(self.backend.clone(), queue);
        self.forget_ended_timelines();
        self.timelines.lock().push(timeline.clone());
        timeline
    }

    fn forget_ended_timelines(&self) {
        let has_ended = |timeline: &mut Arc<Timeline>| {
            Arc::strong_count(timeline) == 1 && timeline.is_idle().unwrap_or(false)
        };
        // The timelines are dropped outside the lock, since that also drops a foreign stream's owner.
        let ended: Vec<_> = self.timelines.lock().extract_if(.., has_ended).collect();
        drop(ended);
    }

    /// A stream for frees that must wait for several other streams.
    pub(super) fn joining_timeline(&self) -> Result<&Arc<Timeline>> {
        self.timeline_in(&self.joining)
    }

    /// One of the library's own timelines, which is made at first need.
    pub(super) fn timeline_in<'a>(&self, slot: &'a OnceLock<Arc<Timeline>>) -> Result<&'a Arc<Timeline>> {
        if let Some(timeline) = slot.get() {
            return Ok(timeline);
        }
        let timeline = self.add_timeline(self.backend.queue()?);
        Ok(slot.get_or_init(|| timeline))
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        let timelines = self.timelines.lock().clone();
        timelines.into_iter().try_for_each(|timeline| timeline.synchronize())?;
        self.retired.sweep();
        self.staging.collect_known_finished();
        Ok(())
    }

    pub(super) fn defer_error(&self, error: Error) {
        self.deferred_error.lock().get_or_insert(error);
    }

    pub(super) fn take_deferred_error(&self) -> Result<()> {
        self.deferred_error.lock().take().map_or(Ok(()), Err)
    }
}

impl Drop for Shared {
    /// Waits for all streams: the staging buffers are about to be freed, and copies may still use them.
    fn drop(&mut self) {
        self.timelines.get_mut().iter().for_each(|timeline| timeline.drain());
    }
}

impl Deref for Device {
    type Target = Stream;

    #[inline]
    fn deref(&self) -> &Stream {
        &self.0
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
