//! A queue whose work is counted, so that a place in it is a number and needs no event until
//! somebody waits for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::board::Board;
use crate::Result;
use crate::backend::{Backend, Queue, Signal};

/// A wait for a step whose mark is gone uses the oldest one left, which is later and so still right.
pub(super) const MAX_MARKS: usize = 128;

pub(super) struct Timeline {
    pub(super) queue: Box<dyn Queue>,
    backend: Arc<dyn Backend>,
    /// Counted after the work is queued, so a signal recorded after reading this covers it all.
    queued: AtomicU64,
    /// Known to have ended.
    finished: AtomicU64,
    /// Signals, and the steps that each covers, in order.
    pub(super) marks: Mutex<VecDeque<(u64, Arc<dyn Signal>)>>,
    pub(super) board: Mutex<Option<Board>>,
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
        })
    }

    /// Counts the work that was just queued, and returns its step.
    pub(super) fn advance(&self) -> u64 {
        self.queued.fetch_add(1, Ordering::AcqRel) + 1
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
        self.queue.record(&*mark.1)?;
        marks.push_back(mark.clone());
        Ok(mark)
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        let queued = self.queued.load(Ordering::Acquire);
        self.queue.synchronize().inspect(|()| self.note_finished(queued))
    }

    /// Holds later work back until `point`, without blocking the host.
    pub(super) fn wait_for(&self, point: &Point) -> Result<()> {
        if point.is_on(self) || point.is_known_finished() {
            return Ok(());
        }
        self.queue.wait(&*point.timeline.mark(point.step)?.1)
    }

    fn note_finished(&self, step: u64) {
        self.finished.fetch_max(step, Ordering::AcqRel);
    }
}

/// The end of one piece of work.
#[derive(Clone)]
pub(super) struct Point {
    pub(super) timeline: Arc<Timeline>,
    pub(super) step: u64,
}

impl Point {
    pub(super) fn is_on(&self, timeline: &Timeline) -> bool {
        std::ptr::eq(&*self.timeline, timeline)
    }

    pub(super) fn is_known_finished(&self) -> bool {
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

    /// Blocks the host.
    pub(super) fn wait(&self) -> Result<()> {
        if !self.is_known_finished() {
            let (covered, signal) = self.timeline.mark(self.step)?;
            signal.wait()?;
            self.timeline.note_finished(covered);
        }
        Ok(())
    }
}
