//! Counts device memory, and makes room when it runs short.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;

use super::timeline::{Point, Timeline};
use crate::error::Result;

/// How much memory one opened [`Device`](crate::Device) and its clones hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// The bytes in arrays, table entries and the scratch of running operations. The limit applies to this count.
    pub live_bytes: usize,
    /// The most that `live_bytes` has been.
    pub peak_bytes: usize,
    /// The bytes held beyond `live_bytes`, for later allocations and as the streams' scratch. `trim` gives them back.
    pub reserve_bytes: usize,
    /// Pinned host memory that transfers pass through: at most 128 MiB.
    pub staging_bytes: usize,
    /// What `set_memory_limit` has set.
    pub limit_bytes: Option<usize>,
}

/// A cache of device memory that can give some of it up.
pub(crate) trait Evictable: Send + Sync {
    /// Looks at up to `entries` entries, and frees those that can never be used again. Returns whether there
    /// were any.
    fn sweep(&self, entries: usize) -> bool;
    /// The bytes that evicting every idle entry would free.
    fn idle_bytes(&self) -> usize;
    /// When its least recently used idle entry was last used.
    fn oldest_idle(&self) -> Option<Instant>;
    fn evict_oldest(&self);
}

/// How many entries of a cache are swept in passing. A constant keeps a large cache as quick as a small one.
pub(crate) const SWEEP_STEP: usize = 16;

#[derive(Default)]
pub(super) struct Budget {
    pub(super) counts: Mutex<Counts>,
    pub(super) caches: Mutex<Vec<Weak<dyn Evictable>>>,
}

#[derive(Default)]
pub(super) struct Counts {
    pub(super) live: usize,
    pub(super) peak: usize,
    pub(super) limit: Option<usize>,
    /// The bytes that threads are asking the backend for at this moment, and that are not yet granted.
    pub(super) requested: usize,
    /// Frees that may still be queued, with their sizes. They count against the limit, and are
    /// listed only while a limit is set.
    pub(super) freeing: VecDeque<(Point, usize)>,
    freeing_bytes: usize,
}

impl Counts {
    pub(super) fn has_room_for(&self, bytes: usize) -> bool {
        (self.live + self.requested)
            .checked_add(bytes)
            .is_some_and(|needed| self.limit.is_none_or(|limit| needed <= limit))
    }

    fn pop_freeing(&mut self) -> Option<Point> {
        let (point, bytes) = self.freeing.pop_front()?;
        self.freeing_bytes -= bytes;
        Some(point)
    }
}

impl Budget {
    /// Notes a free that was just queued on `timeline`.
    pub(super) fn release(&self, timeline: &Arc<Timeline>, bytes: usize) {
        let mut counts = self.counts.lock();
        counts.live -= bytes;
        if counts.limit.is_some() {
            // Asking whether a free has run costs a call to the backend, so that is done only once the list is long.
            while counts.freeing.front().is_some_and(|(oldest, _)| {
                oldest.is_known_finished()
                    || (counts.freeing.len() >= 64 && oldest.is_finished().unwrap_or(true))
            }) {
                counts.pop_freeing();
            }
            counts.freeing.push_back((timeline.point(timeline.advance()), bytes));
            counts.freeing_bytes += bytes;
        }
    }

    /// Sets `bytes` aside if the limit allows, waiting for queued frees where that helps.
    pub(super) fn reserve(&self, bytes: usize) -> Result<bool> {
        loop {
            let mut counts = self.counts.lock();
            if !counts.has_room_for(bytes) {
                return Ok(false);
            }
            if counts.has_room_for(bytes.saturating_add(counts.freeing_bytes)) {
                counts.requested += bytes;
                return Ok(true);
            }
            let oldest = counts.pop_freeing();
            drop(counts);
            oldest.iter().try_for_each(Point::wait)?;
        }
    }

    pub(super) fn end_reservation(&self, bytes: usize, granted: bool) {
        let mut counts = self.counts.lock();
        counts.requested -= bytes;
        if granted {
            counts.live += bytes;
            counts.peak = counts.peak.max(counts.live);
        }
    }

    fn live_caches(&self) -> Vec<Arc<dyn Evictable>> {
        self.caches.lock().iter().filter_map(Weak::upgrade).collect()
    }

    fn sweep(&self, entries: usize) -> bool {
        self.live_caches().iter().filter(|cache| cache.sweep(entries)).count() > 0
    }

    /// Frees the least recently used entry of any cache.
    fn evict_oldest(&self) -> bool {
        let caches = self.live_caches();
        let idle = caches.iter().filter_map(|cache| Some((cache.oldest_idle()?, cache)));
        idle.min_by_key(|(last_use, _)| *last_use).inspect(|(_, cache)| cache.evict_oldest()).is_some()
    }

    pub(super) fn evict_all(&self) {
        self.sweep(usize::MAX);
        while self.evict_oldest() {}
    }

    /// The live bytes that no eviction would free.
    fn unevictable_bytes(&self) -> usize {
        let idle_bytes = || self.live_caches().iter().map(|cache| cache.idle_bytes()).sum::<usize>();
        // Other threads may change both counts meanwhile, and a result that is too low only costs evictions.
        let idle_before = idle_bytes();
        let live = self.counts.lock().live;
        live.saturating_sub(idle_before.max(idle_bytes()))
    }

    /// Frees something, if that can lead to room for `bytes` within `capacity`.
    pub(super) fn make_room(&self, bytes: usize, capacity: usize) -> bool {
        let eviction_can_help = || self.unevictable_bytes().saturating_add(bytes) <= capacity;
        self.sweep(SWEEP_STEP) || (eviction_can_help() && self.evict_oldest()) || self.sweep(usize::MAX)
    }
}
