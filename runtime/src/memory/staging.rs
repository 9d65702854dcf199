//! The pinned buffers that transfers pass through. Pinning is slow, so the buffers are few and are kept.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{mem, ptr, slice};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::span::Memory;
use super::timeline::Point;
use super::{Access, Span, Stream, Tracker};
use crate::backend::Pinned;
use crate::error::Result;

/// The size of a large buffer, and of each block that is pinned.
pub(crate) const BUFFER_BYTES: usize = 4 << 20;
/// Small buffers share one block, so that a waiting `set` ties up next to nothing.
const SMALL_BUFFER_BYTES: usize = 8 << 10;
/// These blocks and the one block of small buffers make 128 MiB.
const LARGE_BLOCKS: usize = 31;
/// The last buffers of a pool go only to a caller who holds none and whose stream is idle, so that stalled
/// streams cannot hold up a stream that could run.
const SPARE_BUFFERS: usize = 2;
/// If callers hold every buffer and none comes back for this long, the callers may be waiting for each other:
/// an element's conversion runs while its buffer is held, and can start a transfer of its own.
const DEADLOCK_TIME: Duration = Duration::from_millis(200);

pub(super) struct Staging {
    small: Pool,
    large: Pool,
}

/// Buffers of one size.
struct Pool {
    buffer_bytes: usize,
    /// This limit is exceeded only to end a deadlock.
    max_blocks: usize,
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    /// The last buffer is the most likely to be in the processor's cache.
    idle: Vec<Slot>,
    /// Buffers that were given back while a copy may still use them. There is a list for each
    /// stream that has any, oldest first.
    in_flight: Vec<VecDeque<(Point, Slot)>>,
    /// The number of blocks, including those that are being pinned.
    blocks: usize,
    /// How often a buffer has come back or been added.
    arrivals: u64,
}

/// One buffer's part of a block.
struct Slot {
    block: Arc<dyn Pinned>,
    offset: usize,
}

impl Default for Staging {
    fn default() -> Self {
        let pool = |buffer_bytes, max_blocks| Pool {
            buffer_bytes,
            max_blocks,
            state: Mutex::default(),
            returned: Condvar::new(),
        };
        Self { small: pool(SMALL_BUFFER_BYTES, 1), large: pool(BUFFER_BYTES, LARGE_BLOCKS) }
    }
}

impl Staging {
    pub(super) fn bytes(&self) -> usize {
        self.pools().map(|pool| pool.state.lock().blocks * BUFFER_BYTES).sum()
    }

    /// Makes idle the buffers whose copies are known to have ended, and so lets go of their streams.
    pub(super) fn collect_known_finished(&self) {
        self.pools().for_each(|pool| pool.state.lock().collect_known_finished());
    }

    /// Unpins the blocks that are not in use.
    pub(super) fn trim(&self) {
        self.pools().for_each(Pool::trim);
    }

    fn pools(&self) -> impl Iterator<Item = &Pool> {
        [&self.small, &self.large].into_iter()
    }

    fn pool_for(&self, bytes: usize) -> &Pool {
        assert!(bytes <= BUFFER_BYTES, "a chunk fits a staging buffer");
        if bytes <= SMALL_BUFFER_BYTES { &self.small } else { &self.large }
    }
}

impl State {
    fn collect_known_finished(&mut self) {
        for copies in &mut self.in_flight {
            while let Some((_, slot)) = copies.pop_front_if(|(point, _)| point.is_known_finished()) {
                self.idle.push(slot);
            }
        }
        self.in_flight.retain(|copies| !copies.is_empty());
    }

    /// Takes back buffers whose copies have ended, until `wanted` are idle. The driver is asked only about
    /// each stream's oldest copy, since the others end after it.
    fn collect_finished(&mut self, wanted: usize) -> Result<()> {
        self.collect_known_finished();
        for index in (0..self.in_flight.len()).rev() {
            let copies = &mut self.in_flight[index];
            while self.idle.len() < wanted
                && copies.front().map_or(Ok(false), |(point, _)| point.is_finished())?
            {
                self.idle.extend(copies.pop_front().map(|(_, slot)| slot));
            }
            if copies.is_empty() {
                self.in_flight.remove(index);
            }
        }
        Ok(())
    }

    fn copies_of(&mut self, stream: &Stream) -> Option<&mut VecDeque<(Point, Slot)>> {
        self.in_flight
            .iter_mut()
            .find(|copies| copies.front().is_some_and(|(point, _)| point.is_on(&stream.timeline)))
    }
}

impl Pool {
    fn buffers_per_block(&self) -> usize {
        BUFFER_BYTES / self.buffer_bytes
    }

    /// How many buffers are idle or could be pinned. First it takes back finished buffers, to bring the count
    /// above `SPARE_BUFFERS` if it can.
    fn available(&self, state: &mut State) -> Result<usize> {
        let unpinned = self.max_blocks.saturating_sub(state.blocks) * self.buffers_per_block();
        state.collect_finished((SPARE_BUFFERS + 1).saturating_sub(unpinned).max(1))?;
        Ok(state.idle.len() + unpinned)
    }

    fn take(&self, stream: &Stream) -> Result<Slot> {
        // Once only this many buffers are available, a stream waits for its own and reuses them. So one stalled stream
        // leaves plenty, and an upload's ring is small enough to stay in the processor's cache.
        let left_to_others = self.max_blocks * self.buffers_per_block() * 3 / 8;
        let mut state = self.state.lock();
        let mut last_progress = None;
        loop {
            let available = self.available(&mut state)?;
            if available <= left_to_others
                && let Some((oldest, _)) = state.copies_of(stream).and_then(|copies| copies.front())
            {
                let oldest = oldest.clone();
                MutexGuard::unlocked(&mut state, || oldest.wait())?;
                // Other streams' buffers come and go meanwhile, so this stream takes what it has freed
                // without another count.
                state.collect_known_finished();
                match state.idle.pop() {
                    Some(slot) => return Ok(slot),
                    None => continue,
                }
            }
            if available > SPARE_BUFFERS || (available > 0 && stream.timeline.is_idle()?) {
                return self.take_available(stream, state);
            }
            match last_progress {
                Some((arrivals, time)) if arrivals == state.arrivals && state.in_flight.is_empty() => {
                    if available == 0 && Instant::now() > time + DEADLOCK_TIME {
                        return self.take_available(stream, state);
                    }
                }
                _ => last_progress = Some((state.arrivals, Instant::now())),
            }
            // Nobody announces the end of another stream's copy, so look again soon.
            self.returned.wait_for(&mut state, Duration::from_micros(200));
        }
    }

    /// An idle buffer, or else one of a new block.
    fn take_available(&self, stream: &Stream, mut state: MutexGuard<'_, State>) -> Result<Slot> {
        if let Some(slot) = state.idle.pop() {
            return Ok(slot);
        }
        state.blocks += 1;
        state.arrivals += 1;
        let pinned = MutexGuard::unlocked(&mut state, || stream.backend().pinned(BUFFER_BYTES));
        let block: Arc<dyn Pinned> = pinned.inspect_err(|_| state.blocks -= 1)?.into();
        let others = (1..self.buffers_per_block())
            .map(|index| Slot { block: block.clone(), offset: index * self.buffer_bytes });
        state.idle.extend(others);
        Ok(Slot { block, offset: 0 })
    }

    fn trim(&self) {
        let mut state = self.state.lock();
        state.collect_known_finished();
        let mut idle = mem::take(&mut state.idle);
        idle.sort_unstable_by_key(|slot| slot.block.address());
        let mut unused = Vec::new();
        while let Some(last) = idle.last() {
            let first = idle.partition_point(|slot| slot.block.address() < last.block.address());
            let is_whole = idle.len() - first == self.buffers_per_block();
            state.blocks -= usize::from(is_whole);
            if is_whole { &mut unused } else { &mut state.idle }.extend(idle.drain(first..));
        }
        // Unpinning may wait for the device.
        drop(state);
        drop(unused);
    }
}

/// A staging buffer, lent for copies on one stream.
pub(crate) struct Buffer<'a> {
    stream: &'a Stream,
    slot: Option<Slot>,
    bytes: usize,
    tracker: Tracker,
}

impl<'a> Buffer<'a> {
    /// Waits for a buffer if need be. The buffer holds whatever its last user left.
    pub(crate) fn take(stream: &'a Stream, bytes: usize) -> Result<Self> {
        // The spare buffers go only to an idle stream, and a stream is never idle while a graph holds its work.
        stream.timeline.flush()?;
        Ok(Self::over(stream, stream.shared.staging.pool_for(bytes).take(stream)?, bytes))
    }

    /// A further buffer for a caller that holds one, and so must not wait.
    pub(crate) fn take_extra(stream: &'a Stream, bytes: usize) -> Result<Option<Self>> {
        let pool = stream.shared.staging.pool_for(bytes);
        let mut state = pool.state.lock();
        if pool.available(&mut state)? <= SPARE_BUFFERS {
            return Ok(None);
        }
        Ok(Some(Self::over(stream, pool.take_available(stream, state)?, bytes)))
    }

    fn over(stream: &'a Stream, slot: Slot, bytes: usize) -> Self {
        Self { stream, slot: Some(slot), bytes, tracker: Tracker::new(stream) }
    }

    fn address(&self) -> u64 {
        let slot = self.slot.as_ref().expect("it is only taken by drop");
        slot.block.address() + slot.offset as u64
    }

    pub(crate) fn span(&mut self) -> Span<'_> {
        // SAFETY: the slot has these bytes, and is not lent again or unpinned until its uses have ended.
        // `bytes` waits for them too.
        unsafe { Span::new(&self.tracker, self.address(), self.bytes, Memory::Pinned) }
    }

    /// Records a signal after the kernel that has just been given this buffer, so that a wait for the buffer
    /// does not cover later work too. A copy gets such a signal by itself.
    pub(crate) fn mark_last_use(&self) -> Result<()> {
        let uses = self.tracker.conflicts(Access::Write);
        uses.iter().try_for_each(|point| point.timeline.mark(point.step).map(drop))
    }

    /// Waits for the work that uses the buffer, and gives the buffer's contents.
    pub(crate) fn bytes(&mut self) -> Result<&mut [u8]> {
        self.tracker.wait(Access::Write)?;
        // SAFETY: the memory is initialised and this long, it is lent to us alone, and no copy uses it.
        Ok(unsafe {
            slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(self.address() as usize), self.bytes)
        })
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        let Some(slot) = self.slot.take() else { return };
        let mut last_copy = None;
        for point in self.tracker.take().into_iter().filter(|point| !point.is_known_finished()) {
            match point.is_on(&self.stream.timeline) {
                true => last_copy = Some(point),
                false => point.timeline.drain(),
            }
        }
        let pool = self.stream.shared.staging.pool_for(self.bytes);
        let mut state = pool.state.lock();
        match (last_copy, state.copies_of(self.stream)) {
            (Some(point), Some(copies)) => copies.push_back((point, slot)),
            (Some(point), None) => state.in_flight.push([(point, slot)].into()),
            (None, _) => state.idle.push(slot),
        }
        state.arrivals += 1;
        pool.returned.notify_one();
    }
}
