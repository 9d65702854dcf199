//! Keeps backend objects after their owners have let go, so that no drop has to block.
//!
//! Queued work may still need such an object. And even if none does, a GPU's driver waits for all
//! running kernels before it unpins memory or unloads code. So the object stays until the device is idle.

use std::mem;
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::device::Shared;
use super::timeline::Point;
use super::{Stream, Tracker};
use crate::error::Result;

/// On a device that is never idle, whoever makes a new object sweeps once this much has been retired.
const MAX_BACKLOG_BYTES: usize = 256 << 20;
/// The least size that an object counts as, so that at most 256 pile up.
const MIN_OBJECT_BYTES: usize = 1 << 20;

type Points = SmallVec<[Point; 2]>;

#[derive(Default)]
pub(super) struct Retired(Mutex<Backlog>);

#[derive(Default)]
struct Backlog {
    objects: Vec<(Points, Box<dyn Send>)>,
    /// The bytes of the objects that were added since the last sweep.
    new_bytes: usize,
    /// How many objects the last sweep had to leave.
    survivors: usize,
}

impl Retired {
    /// Drops `object`, which holds `bytes`, at the first sweep after `uses` have ended.
    pub(super) fn add(&self, uses: Points, object: Box<dyn Send>, bytes: usize) {
        let mut backlog = self.0.lock();
        backlog.objects.push((uses, object));
        backlog.new_bytes = backlog.new_bytes.saturating_add(bytes.max(MIN_OBJECT_BYTES));
    }

    /// Drops the objects whose uses have ended. Those drops may wait for whatever the device is running.
    pub(super) fn sweep(&self) {
        let mut objects = mem::take(&mut *self.0.lock()).objects;
        objects.retain(|(uses, _)| !uses.iter().all(|point| point.is_finished().unwrap_or(false)));
        let mut backlog = self.0.lock();
        backlog.survivors = objects.len();
        backlog.objects.append(&mut objects);
    }

    /// Whether enough has been retired to force a sweep. The last sweep's survivors raise the bound, so that
    /// all sweeps together take linear time.
    fn is_overdue(&self) -> bool {
        let backlog = self.0.lock();
        backlog.new_bytes >= MAX_BACKLOG_BYTES.max(backlog.survivors * MIN_OBJECT_BYTES)
    }
}

impl Shared {
    /// Called at the end of a wait, which is when a device tends to be idle.
    pub(super) fn sweep_if_idle(&self) {
        let is_empty = self.retired.0.lock().objects.is_empty();
        if !is_empty && self.timelines.lock().iter().all(|timeline| timeline.is_idle().unwrap_or(false)) {
            self.retired.sweep();
        }
    }

    /// Called before making an object that will be retired, so that such objects cannot pile up.
    pub(super) fn bound_backlog(&self) {
        if self.retired.is_overdue() { self.retired.sweep() } else { self.sweep_if_idle() }
    }
}

impl Drop for Retired {
    fn drop(&mut self) {
        let uses = self.0.get_mut().objects.iter().flat_map(|(uses, _)| uses);
        uses.filter(|point| !point.is_known_finished()).for_each(|point| point.timeline.drain());
    }
}

/// A backend object that lives until the work recorded in its tracker has ended. It does not keep
/// the device alive, so a device's caches may hold it.
pub(super) struct Tracked<T: Send + 'static> {
    value: Option<T>,
    bytes: usize,
    tracker: Tracker,
    retired: Arc<Retired>,
}

impl<T: Send> Tracked<T> {
    /// `bytes` is the memory that the object holds, if that is known.
    pub(super) fn make(stream: &Stream, bytes: usize, make: impl FnOnce() -> Result<T>) -> Result<Self> {
        stream.shared.bound_backlog();
        let retired = stream.shared.retired.clone();
        Ok(Self { value: Some(make()?), bytes, tracker: Tracker::new(stream), retired })
    }

    #[inline]
    pub(super) fn tracker(&self) -> &Tracker {
        &self.tracker
    }
}

impl<T: Send> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("it is only taken by drop")
    }
}

impl<T: Send> Drop for Tracked<T> {
    fn drop(&mut self) {
        self.retired.add(self.tracker.take(), Box::new(self.value.take()), self.bytes);
    }
}
