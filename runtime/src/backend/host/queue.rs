//! Streams as threads that run jobs in order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{ptr, slice, thread};

use parking_lot::Mutex;

use super::State;
use super::block::Grid;
use super::memory::{Block, pointer};
use crate::backend::{Copy2d, Launch, Pattern, Pinned, Queue, Signal, downcast};
use crate::error::{Error, Result};

const MAX_POISONED_BYTES: usize = 1 << 20;

type Job = Box<dyn FnOnce() + Send>;
/// A point in a queue. Its time is set when the queue's thread gets there.
type Arrival = Arc<OnceLock<Instant>>;

pub(super) struct Worker {
    state: Arc<State>,
    jobs: mpsc::Sender<Job>,
    /// How many jobs have not ended. Arrivals are not counted.
    unfinished: Arc<AtomicUsize>,
}

impl Worker {
    pub(super) fn start(state: Arc<State>) -> Result<Self> {
        let (jobs, receiver) = mpsc::channel::<Job>();
        let thread = thread::Builder::new().name("device-elt stream".into());
        thread
            .spawn(|| receiver.into_iter().for_each(|job| job()))
            .map_err(Error::io("starting a stream's thread"))?;
        Ok(Self { state, jobs, unfinished: Arc::default() })
    }

    fn send(&self, job: impl FnOnce() + Send + 'static) {
        self.jobs.send(Box::new(job)).expect("no job panics, so the thread outlives its sender");
    }

    /// Queues a job that runs even after a fault.
    fn push(&self, job: impl FnOnce() + Send + 'static) {
        let unfinished = self.unfinished.clone();
        unfinished.fetch_add(1, Ordering::Relaxed);
        self.send(move || {
            job();
            unfinished.fetch_sub(1, Ordering::Release);
        });
    }

    /// Queues work, which a fault cancels. An error from `work` becomes the device's fault.
    pub(super) fn run(
        &self,
        work: impl FnOnce() -> std::result::Result<(), String> + Send + 'static,
    ) -> Result<()> {
        self.state.call()?;
        let state = self.state.clone();
        self.push(move || {
            if state.fault.get().is_none()
                && let Err(cause) = work()
            {
                state.fault.get_or_init(|| cause);
            }
        });
        Ok(())
    }

    fn arrival(&self) -> Arrival {
        let arrival = Arrival::default();
        let reached = arrival.clone();
        self.send(move || _ = reached.set(Instant::now()));
        arrival
    }

    fn has_finished(&self) -> bool {
        self.unfinished.load(Ordering::Acquire) == 0
    }
}

impl Queue for Worker {
    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        self.state.call()?;
        Ok(Block::new(bytes).map(|block| {
            let address = block.address();
            // New memory is poisoned, so that a bug that relies on zeros fails as on a GPU. Only the start of
            // a large block is poisoned, so that most of its pages stay untouched.
            // SAFETY: the block is new, and has at least these bytes.
            unsafe { pointer(address).write_bytes(0xcd, bytes.min(MAX_POISONED_BYTES)) };
            self.state.blocks.lock().insert(address, block);
            self.state.allocated_bytes.fetch_add(bytes, Ordering::Relaxed);
            address
        }))
    }

    unsafe fn free(&self, address: u64, bytes: usize) -> Result<()> {
        let state = self.state.clone();
        let block = self.state.blocks.lock().remove(&address);
        self.push(move || {
            drop(block);
            state.allocated_bytes.fetch_sub(bytes, Ordering::Relaxed);
        });
        self.state.call()
    }

    unsafe fn fill(&self, address: u64, bytes: usize, pattern: Pattern) -> Result<()> {
        self.run(move || {
            // SAFETY: the caller keeps the bytes valid, and to this job alone, until it has run.
            let memory = unsafe { slice::from_raw_parts_mut(pointer(address), bytes) };
            if pattern.period() == 1 {
                memory.fill(pattern.repeated[0]);
            } else {
                let (whole, rest) = memory.as_chunks_mut();
                whole.fill(pattern.repeated);
                rest.copy_from_slice(&pattern.repeated[..rest.len()]);
            }
            Ok(())
        })
    }

    unsafe fn copy(&self, copy: Copy2d) -> Result<()> {
        self.run(move || {
            for (from, to) in copy.runs() {
                // SAFETY: the caller keeps both ends valid, and free of conflicts, until this has run.
                unsafe { ptr::copy(pointer(from), pointer(to), copy.width) };
            }
            Ok(())
        })
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let grid = Grid::new(launch);
        // SAFETY: the caller vouches for the kernel, and keeps its library loaded.
        self.run(move || unsafe { grid.run() })
    }

    fn record(&self, signal: &dyn Signal) -> Result<()> {
        self.state.call()?;
        *downcast::<Marker>(signal).latest.lock() = self.arrival();
        Ok(())
    }

    fn wait(&self, signal: &dyn Signal) -> Result<()> {
        self.state.call()?;
        let arrival = downcast::<Marker>(signal).arrival();
        self.push(move || _ = arrival.wait());
        Ok(())
    }

    fn is_idle(&self) -> Result<bool> {
        let finished = self.has_finished();
        self.state.call().map(|()| finished)
    }

    fn synchronize(&self) -> Result<()> {
        self.state.call()?;
        self.drain();
        self.state.status()
    }

    fn drain(&self) {
        // This goes through the queue even if no job is unfinished, so that earlier arrivals are set too.
        self.arrival().wait();
    }

    fn raw(&self) -> usize {
        0
    }
}

pub(super) struct Marker {
    state: Arc<State>,
    latest: Mutex<Arrival>,
}

impl Marker {
    pub(super) fn new(state: Arc<State>) -> Self {
        Self { state, latest: Mutex::new(Arc::new(Instant::now().into())) }
    }

    fn arrival(&self) -> Arrival {
        self.latest.lock().clone()
    }
}

impl Signal for Marker {
    fn is_reached(&self) -> Result<bool> {
        let reached = self.arrival().get().is_some();
        self.state.call().map(|()| reached)
    }

    fn wait(&self) -> Result<()> {
        self.state.call()?;
        self.arrival().wait();
        self.state.status()
    }

    fn elapsed_since(&self, earlier: &dyn Signal) -> Result<Duration> {
        self.state.call()?;
        Ok(self.arrival().wait().duration_since(*downcast::<Self>(earlier).arrival().wait()))
    }
}
