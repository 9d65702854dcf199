//! A queue whose work is counted, so that a place in it is a number and needs no event until
//! somebody waits for it. Commands, allocations, frees and signals all reach the queue through here,
//! and only after the work that a graph holds back.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::board::Board;
use super::{Command, Recorder};
use crate::backend::{Backend, Pattern, Queue, Signal};
use crate::error::Result;

/// A wait for a step whose mark is gone uses the oldest mark left, which is later and so still right.
pub(super) const MAX_MARKS: usize = 128;

pub(super) struct Timeline {
    queue: Box<dyn Queue>,
    backend: Arc<dyn Backend>,
    /// The latest step. It rises after the work is queued, so a signal recorded after reading it covers all its steps.
    queued: AtomicU64,
    /// The latest step that is known to have ended.
    finished: AtomicU64,
    /// Recorded signals, oldest first, each with the last step that it covers.
    pub(super) marks: Mutex<VecDeque<(u64, Arc<dyn Signal>)>>,
    pub(super) board: Mutex<Option<Board>>,
    /// A second timeline, for copies that overlap this timeline's kernels.
    pub(super) side: OnceLock<Arc<Timeline>>,
    /// The recorder that a graph lends while it runs.
    recorder: Mutex<Option<Box<Recorder>>>,
    /// Spares the lock while there is no recorder. It is cleared only after the last flush.
    is_recording: AtomicBool,
}

impl Timeline {
    pub(super) fn new(backend: Arc<dyn Backend>, queue: Box<dyn Queue>) -> Arc<Self> {
        Arc::new(Self {
            queue,
            backend,
            queued: 0.into(),
            finished: 0.into(),
            marks: Mutex::default(),
            board: Mutex::default(),
            side: OnceLock::new(),
            recorder: Mutex::default(),
            is_recording: false.into(),
        })
    }

    /// Takes the recorder out of `home`, unless there is one here already or the queue is another library's.
    pub(super) fn start_recording(&self, home: &mut Option<Box<Recorder>>) {
        let mut slot = self.recorder.lock();
        if slot.is_none()
            && !self.queue.is_foreign()
            && let Some(mut recorder) = home.take()
        {
            recorder.belong_to_this_thread();
            *slot = Some(recorder);
            self.is_recording.store(true, Ordering::Release);
        }
    }

    /// Flushes, and gives the recorder back. The recorder keeps any failure.
    pub(super) fn end_recording(&self) -> Option<Box<Recorder>> {
        let mut slot = self.recorder.lock();
        _ = slot.as_mut()?.flush(&*self.queue);
        self.is_recording.store(false, Ordering::Release);
        slot.take()
    }

    #[inline]
    fn with_recorder<R>(&self, work: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
        if !self.is_recording.load(Ordering::Acquire) {
            return None;
        }
        self.recorder.lock().as_deref_mut().map(work)
    }

    /// Queues the work that a graph holds back.
    #[inline]
    pub(super) fn flush(&self) -> Result<()> {
        self.with_recorder(|recorder| recorder.flush(&*self.queue)).unwrap_or(Ok(()))
    }

    /// Returns whether the last of the commands is held back.
    ///
    /// # Safety
    /// As for [`Command::enqueue`], on this timeline.
    #[inline]
    pub(super) unsafe fn run(&self, commands: &[Command<'_>]) -> Result<bool> {
        let mut is_held = false;
        for command in commands {
            // SAFETY: the caller's promise, and every other way to the queue flushes first.
            let held = self.with_recorder(|recorder| unsafe { recorder.hold(command, &*self.queue) });
            is_held = held.unwrap_or(Ok(false))?;
            if !is_held {
                // SAFETY: the caller's promise, and what was held has been queued.
                unsafe { command.enqueue(&*self.queue)? };
            }
        }
        Ok(is_held)
    }

    /// # Safety
    /// The bytes stay valid until this has run, and only this timeline's work touches them.
    pub(super) unsafe fn zero_untracked(&self, address: u64, bytes: usize) -> Result<()> {
        self.flush()?;
        // SAFETY: the caller's promise.
        unsafe { self.queue.fill(address, bytes, Pattern::ZERO) }
    }

    /// `None` if there is no room. The memory is usable from this point of the timeline on.
    pub(super) fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        // An allocation needs no flush: coming before the held work only makes the memory usable sooner.
        match self.with_recorder(|recorder| recorder.reuse(bytes)).flatten() {
            Some(address) => Ok(Some(address)),
            None => self.queue.allocate(bytes),
        }
    }

    /// # Safety
    /// The arguments are those of an allocation, all of whose uses are ordered before this.
    pub(super) unsafe fn free(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise. A recorder puts the free after the uses that it holds.
        unsafe {
            self.with_recorder(|recorder| recorder.free(address, bytes, &*self.queue))
                .unwrap_or_else(|| self.queue.free(address, bytes))
        }
    }

    pub(super) fn record(&self, signal: &dyn Signal) -> Result<()> {
        self.flush()?;
        self.queue.record(signal)
    }

    /// Holds later work back until `signal` is reached.
    pub(super) fn wait_for_signal(&self, signal: &dyn Signal) -> Result<()> {
        self.flush()?;
        self.queue.wait(signal)
    }

    pub(super) fn is_idle(&self) -> Result<bool> {
        let holds_work = self.with_recorder(|recorder| !recorder.is_empty()).unwrap_or(false);
        Ok(!holds_work && self.queue.is_idle()?)
    }

    /// Returns once this timeline's work can touch memory no more, whatever has failed.
    pub(super) fn drain(&self) {
        let queued = self.queued.load(Ordering::Acquire);
        let flushed = self.flush();
        self.queue.drain();
        if flushed.is_ok() && self.backend.status().is_ok() {
            self.note_finished(queued);
        }
    }

    /// The raw stream, for another library, whose work on it comes after all that was submitted so far.
    pub(super) fn raw(&self) -> usize {
        // The recorder keeps a failure, and reports it when the recording ends.
        _ = self.flush();
        self.queue.raw()
    }

    /// Counts the work that was just queued, and returns its step.
    pub(super) fn advance(&self) -> u64 {
        self.queued.fetch_add(1, Ordering::AcqRel) + 1
    }

    /// The step of the latest work.
    pub(super) fn last_step(&self) -> u64 {
        self.queued.load(Ordering::Acquire)
    }

    pub(super) fn point(self: &Arc<Self>, step: u64) -> Point {
        Point { timeline: self.clone(), step }
    }

    /// The earliest signal that covers `step`, recorded now if there is none.
    pub(super) fn mark(&self, step: u64) -> Result<(u64, Arc<dyn Signal>)> {
        let mut marks = self.marks.lock();
        if let Some(mark) = marks.get(marks.partition_point(|(covered, _)| *covered < step)) {
            return Ok(mark.clone());
        }
        let oldest = if marks.len() == MAX_MARKS { marks.pop_front() } else { None };
        let signal = match oldest {
            Some((_, signal)) if Arc::strong_count(&signal) == 1 => signal,
            _ => self.backend.signal(false)?,
        };
        let mark = (self.queued.load(Ordering::Acquire), signal);
        self.record(&*mark.1)?;
        marks.push_back(mark.clone());
        Ok(mark)
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        let queued = self.queued.load(Ordering::Acquire);
        self.flush()?;
        self.queue.synchronize().inspect(|()| self.note_finished(queued))
    }

    /// Holds later work back until `point`, without blocking the host.
    pub(super) fn wait_for(&self, point: &Point) -> Result<()> {
        if point.is_on(self) || point.is_known_finished() {
            return Ok(());
        }
        self.wait_for_signal(&*point.timeline.mark(point.step)?.1)
    }

    pub(super) fn note_finished(&self, step: u64) {
        // `fetch_max` would do, but ThreadSanitizer does not see the ordering that it gives.
        let raise = |finished| (finished < step).then_some(step);
        _ = self.finished.fetch_update(Ordering::AcqRel, Ordering::Acquire, raise);
    }
}

/// The end of one piece of work.
#[derive(Clone)]
pub(crate) struct Point {
    pub(super) timeline: Arc<Timeline>,
    pub(super) step: u64,
}

impl Point {
    pub(super) fn is_on(&self, timeline: &Timeline) -> bool {
        std::ptr::eq(&*self.timeline, timeline)
    }

    pub(crate) fn is_known_finished(&self) -> bool {
        self.timeline.finished.load(Ordering::Acquire) >= self.step
    }

    pub(super) fn is_finished(&self) -> Result<bool> {
        if self.is_known_finished() {
            return Ok(true);
        }
        let (covered, signal) = self.timeline.mark(self.step)?;
        let reached = signal.is_reached()?;
        if reached {
            self.timeline.note_finished(covered);
        }
        Ok(reached)
    }

    /// Blocks the host until this point is reached.
    pub(super) fn wait(&self) -> Result<()> {
        if !self.is_known_finished() {
            let (covered, signal) = self.timeline.mark(self.step)?;
            signal.wait()?;
            self.timeline.note_finished(covered);
        }
        Ok(())
    }
}
