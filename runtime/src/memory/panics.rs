//! Carries a kernel's panic, or an invalid value that it has met, to the next wait. The C++ side is `panics.cuh`.
//!
//! A panicking thread writes a record in device memory, and raises a flag in pinned memory. So a
//! wait that finds the flag down has nothing more to do.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::{ptr, slice};

use parking_lot::Mutex;

use super::span::Memory;
use super::timeline::Timeline;
use super::{Access, Command, Parameters, Span, Stream, Tracker};
use crate::backend::Pinned;
use crate::error::{Error, Result};

/// Each host thread with an unreported panic takes one record. Any wait frees them all.
const PANIC_RECORDS: usize = 1024;
/// The most 64-bit numbers that a panic's message can show.
pub(crate) const PANIC_NUMBERS: usize = 24;
const RECORDS_BYTES: usize = PANIC_RECORDS * size_of::<Record>();

/// The number of words in `PanicChannel` in `panics.cuh`.
pub(crate) const CHANNEL_WORDS: usize = 5;

/// The C++ by which a kernel reports a panic.
pub(crate) fn panics_source() -> String {
    format!(
        "#define PANIC_RECORDS {PANIC_RECORDS}\n#define PANIC_NUMBERS {PANIC_NUMBERS}\n{}",
        include_str!("panics.cuh")
    )
}

/// `PanicRecord` in `panics.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Record {
    /// The host thread that made the launch, or 0 if the record is free.
    thread: u64,
    /// Only the kernels use these, to agree on the first launch and its lowest row.
    _contest: [u64; 3],
    inverted_row: u64,
    kernel: u64,
    site: u64,
    numbers: [u64; PANIC_NUMBERS],
}

/// Makes the error from a site's index, the row, and the numbers that the kernel has recorded.
pub(crate) type ExplainPanic = Box<dyn Fn(usize, u64, &[u64]) -> Error + Send + Sync>;

/// One device's panics. Its memory is not counted against the memory limit.
pub(crate) struct PanicLog {
    timeline: Arc<Timeline>,
    records: u64,
    /// Room to download the records into, and then the flag.
    pinned: Box<dyn Pinned>,
    /// Launches count as readers, since they change the records atomically.
    tracker: Tracker,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    kernels: Vec<ExplainPanic>,
    pending: Vec<Pending>,
}

struct Pending {
    record: Record,
    /// Whether a thread other than the launching thread has been given the error.
    was_shown: bool,
}

impl PanicLog {
    fn new(stream: &Stream) -> Result<Self> {
        let timeline = stream.shared.joining_timeline()?.clone();
        let pinned = stream.backend().pinned(RECORDS_BYTES + size_of::<AtomicU32>())?;
        let Some(records) = timeline.allocate(RECORDS_BYTES)? else {
            let in_use = stream.device().memory_stats().live_bytes;
            let allowed = stream.backend().info().total_memory;
            return Err(Error::OutOfMemory { requested: RECORDS_BYTES, in_use, allowed });
        };
        let log = Self { timeline, records, pinned, tracker: Tracker::new(stream), state: Mutex::default() };
        // SAFETY: the records are ours, and nothing else knows of them yet.
        unsafe { log.timeline.zero_untracked(records, RECORDS_BYTES)? };
        log.timeline.synchronize()?;
        Ok(log)
    }

    /// Gives the number by which a kernel names itself in its records.
    pub(crate) fn add_kernel(&self, explain: ExplainPanic) -> u64 {
        let mut state = self.state.lock();
        state.kernels.push(explain);
        state.kernels.len() as u64 - 1
    }

    /// Writes one launch's `PanicChannel` over the words from `index` on.
    #[inline]
    pub(crate) fn write_channel<'a>(&'a self, kernel: u64, parameters: &mut Parameters<'a>, index: usize) {
        thread_local!(static LAUNCHES: Cell<u64> = const { Cell::new(0) });
        LAUNCHES.set(LAUNCHES.get() + 1);
        let records = parameters.reach.address_that_may_overlap(self.records(), Access::Read);
        let channel = [records, self.flag_address(), thread_number(), LAUNCHES.get(), kernel];
        parameters.words[index..][..CHANNEL_WORDS].copy_from_slice(&channel);
    }

    #[inline]
    fn records(&self) -> Span<'_> {
        // SAFETY: the records are ours, and are freed only after the tracker's uses.
        unsafe { Span::new(&self.tracker, self.records, RECORDS_BYTES, Memory::Device) }
    }

    fn flag_address(&self) -> u64 {
        self.pinned.address() + RECORDS_BYTES as u64
    }

    fn flag(&self) -> &AtomicU32 {
        // SAFETY: the word is aligned, initialised and ours, and kernels store to it in one piece.
        unsafe { AtomicU32::from_ptr(ptr::with_exposed_provenance_mut(self.flag_address() as usize)) }
    }

    /// An error goes to the first thread that waits. If another thread made the launch, that thread gets the
    /// error too, so that it cannot mistake the kernel's results for valid ones.
    fn take_error(&self, stream: &Stream) -> Result<()> {
        let mut state = self.state.lock();
        if self.flag().swap(0, Ordering::AcqRel) != 0 {
            self.collect(stream, &mut state).inspect_err(|_| self.flag().store(1, Ordering::Release))?;
        }
        let record = match state.pending.iter().position(|pending| pending.record.thread == thread_number()) {
            Some(own) => state.pending.remove(own).record,
            None => {
                let Some(pending) = state.pending.iter_mut().find(|pending| !pending.was_shown) else {
                    return Ok(());
                };
                pending.was_shown = true;
                pending.record
            }
        };
        Err(state.kernels[record.kernel as usize](
            record.site as usize,
            !record.inverted_row,
            &record.numbers,
        ))
    }

    /// Moves the records to `state`, once every launch that may write them has ended.
    fn collect(&self, stream: &Stream, state: &mut State) -> Result<()> {
        let stream = Stream { timeline: self.timeline.clone(), shared: stream.shared.clone() };
        let tracker = Tracker::new(&stream);
        // SAFETY: the memory is this long, the lock on `state` keeps other threads away from it, and the
        // download ends before this call does.
        let copy = unsafe { Span::new(&tracker, self.pinned.address(), RECORDS_BYTES, Memory::Pinned) };
        // One submission, so that no kernel comes between the download and the zeroing.
        let queued = stream.submit(&[Command::copy(self.records(), copy)?, Command::zero(self.records())]);
        queued.and_then(|()| self.timeline.synchronize()).inspect_err(|_| self.timeline.drain())?;

        let start = ptr::with_exposed_provenance::<Record>(self.pinned.address() as usize);
        // SAFETY: the download has ended, the memory is aligned, and any bytes are a `Record`.
        let records = unsafe { slice::from_raw_parts(start, PANIC_RECORDS) };
        for &record in records.iter().filter(|record| record.thread != 0) {
            // A thread's later panics usually follow from its first.
            match state.pending.iter_mut().find(|pending| pending.record.thread == record.thread) {
                Some(earlier) if earlier.was_shown => *earlier = Pending { record, was_shown: false },
                Some(_) => {}
                None => state.pending.push(Pending { record, was_shown: false }),
            }
        }
        // The list is bounded, since a thread that has ended never comes for its error.
        while state.pending.len() > 2 * PANIC_RECORDS
            && let Some(oldest) = state.pending.iter().position(|pending| pending.was_shown)
        {
            state.pending.remove(oldest);
        }
        Ok(())
    }
}

impl Drop for PanicLog {
    fn drop(&mut self) {
        self.tracker.take().iter().for_each(|point| point.timeline.drain());
        // SAFETY: the records came from this queue, and every use has ended.
        _ = unsafe { self.timeline.free(self.records, RECORDS_BYTES) };
        self.timeline.drain();
    }
}

/// A number for the calling thread. It is never 0, and no other thread ever gets it.
#[inline]
pub(super) fn thread_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    thread_local!(static NUMBER: u64 = NEXT.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|number| *number)
}

impl Stream {
    /// The device's log, which is made for its first kernel that can panic.
    #[inline]
    pub(crate) fn panic_log(&self) -> Result<&PanicLog> {
        if let Some(log) = self.shared.panics.get() {
            return Ok(log);
        }
        let log = PanicLog::new(self)?;
        Ok(self.shared.panics.get_or_init(|| log))
    }

    /// Fails if a kernel has panicked. Every wait of the user's ends with this, on the user's thread.
    pub(crate) fn report_panic(&self) -> Result<()> {
        self.shared.panics.get().map_or(Ok(()), |log| log.take_error(self))
    }

    /// Like [`report_panic`](Self::report_panic), for results that are handed out without any wait by this
    /// library. This first waits for the kernels that can panic.
    pub(crate) fn rule_out_panics(&self) -> Result<()> {
        let Some(log) = self.shared.panics.get() else { return Ok(()) };
        log.tracker.wait(Access::Write)?;
        log.take_error(self)
    }
}
