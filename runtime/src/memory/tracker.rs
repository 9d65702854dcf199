//! Remembers the work that a resource's next use must wait for.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::timeline::{Point, Timeline};
use super::{DeviceId, Stream};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

pub(super) struct Tracker {
    pub(super) history: Mutex<History>,
    /// The device that the resource belongs to.
    pub(super) device: DeviceId,
}

impl Tracker {
    pub(super) fn new(stream: &Stream) -> Self {
        Self { history: Mutex::default(), device: stream.device_id() }
    }

    /// Blocks until the host may access the resource.
    pub(super) fn wait(&self, access: Access) -> Result<()> {
        self.conflicts(access).iter().try_for_each(Point::wait)
    }

    /// Returns once no use can touch the resource, whatever has failed.
    pub(super) fn drain(&self) {
        self.conflicts(Access::Write).iter().for_each(|point| point.timeline.drain());
    }

    /// The uses that `access` must come after.
    pub(super) fn conflicts(&self, access: Access) -> SmallVec<[Point; 4]> {
        self.history.lock().conflicts(access).cloned().collect()
    }

    pub(super) fn last_write(&self) -> Option<Point> {
        self.history.lock().write.clone()
    }

    /// Empties the history, and gives points whose ends imply that every use has ended.
    pub(super) fn take(&mut self) -> SmallVec<[Point; 2]> {
        let History { write, mut reads } = std::mem::take(self.history.get_mut());
        // Each read comes after the write, so the write matters only if there is no read.
        if reads.is_empty() {
            reads.extend(write);
        }
        reads
    }
}

/// The last write, and each stream's last read since then.
#[derive(Default)]
pub(super) struct History {
    write: Option<Point>,
    pub(super) reads: SmallVec<[Point; 2]>,
}

impl History {
    fn conflicts(&self, access: Access) -> impl Iterator<Item = &Point> {
        self.write.iter().chain(if access == Access::Write { &self.reads[..] } else { &[] })
    }

    /// Makes `timeline` wait for the uses that conflict with `access`.
    #[inline]
    pub(super) fn order(&mut self, timeline: &Timeline, access: Access) -> Result<()> {
        if access == Access::Read {
            if self.reads.iter().any(|read| read.is_on(timeline)) {
                return Ok(());
            }
            // Streams come and go, so their finished reads must not pile up.
            if self.reads.len() >= 8 {
                self.reads.retain(|read| !read.is_finished().unwrap_or(false));
            }
        }
        self.conflicts(access).try_for_each(|point| timeline.wait_for(point))
    }

    #[inline]
    pub(super) fn note(&mut self, timeline: &Arc<Timeline>, step: u64, access: Access) {
        let last = match access {
            Access::Read => self.reads.iter_mut().find(|read| read.is_on(timeline)),
            Access::Write => {
                self.reads.clear();
                self.write.as_mut().filter(|write| write.is_on(timeline))
            }
        };
        match (last, access) {
            (Some(last), _) => last.step = step,
            (None, Access::Read) => self.reads.push(timeline.point(step)),
            (None, Access::Write) => self.write = Some(timeline.point(step)),
        }
    }
}

/// What one piece of work touches, each resource once. The trackers are sorted by address, which is the order
/// in which they are locked.
#[derive(Default)]
pub(super) struct Uses<'a>(pub(super) SmallVec<[(&'a Tracker, Access); 8]>);

impl<'a> Uses<'a> {
    #[inline]
    pub(super) fn add(&mut self, tracker: &'a Tracker, access: Access) {
        match self.0.binary_search_by_key(&(&raw const *tracker), |(known, _)| &raw const **known) {
            Ok(index) => self.0[index].1 = self.0[index].1.max(access),
            Err(index) => self.0.insert(index, (tracker, access)),
        }
    }
}
