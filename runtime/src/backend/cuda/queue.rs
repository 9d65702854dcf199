//! Streams and events.

use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Cuda;
use super::api::{self, PitchedCopy, Raw};
use super::driver::{Context, Handle, INVALID_VALUE, NOT_READY, false_on_code};
use super::library::with_arguments;
use super::memory::Pool;
use super::recent::RecentBlocks;
use crate::backend::{Copy2d, Launch, Pattern, Queue, Signal, downcast};
use crate::error::{Error, Result};

/// From this width on, a 2-D copy goes run by run: the extra calls cost next to nothing, and plain copies are faster.
const WIDE_RUN: usize = 16 << 20;

/// How long a wait spins before it sleeps. Waking takes tens of microseconds, which would show in a shorter wait.
const SPIN_TIME: Duration = Duration::from_millis(2);

pub(super) struct Stream {
    context: &'static Context,
    raw: Handle<Raw>,
    pool: Arc<Pool>,
    recent: RecentBlocks,
    max_pitch: usize,
    /// What keeps another library's stream alive. Without an owner, the stream is ours to destroy.
    owner: Option<Box<dyn Send + Sync>>,
}

impl Stream {
    pub(super) fn new(cuda: &Cuda) -> Result<Self> {
        let mut raw = ptr::null_mut();
        let flags = api::CU_STREAM_NON_BLOCKING;
        // SAFETY: the pointer is valid.
        unsafe { call!(cuda.context, cuStreamCreate(&mut raw, flags))? };
        Ok(Self::over(cuda, raw, None))
    }

    /// # Safety
    /// `raw` is null or a stream that lives as long as `owner`.
    pub(super) unsafe fn foreign(cuda: &Cuda, raw: usize, owner: Box<dyn Send + Sync>) -> Result<Self> {
        const PER_THREAD: usize = 2;
        if raw == PER_THREAD {
            return Err(Error::invalid(
                "the per-thread default stream is another one on each thread, and cannot be wrapped",
            ));
        }
        let raw = ptr::with_exposed_provenance_mut(raw);
        let mut context = ptr::null_mut();
        // SAFETY: the caller vouches for the stream, and the pointer is valid.
        unsafe { call!(cuda.context, cuStreamGetCtx(raw, &mut context))? };
        if context != cuda.context.raw.0 {
            return Err(Error::WrongDevice { what: "the stream's context".into() });
        }
        Ok(Self::over(cuda, raw, Some(owner)))
    }

    fn over(cuda: &Cuda, raw: Raw, owner: Option<Box<dyn Send + Sync>>) -> Self {
        Self {
            context: cuda.context,
            raw: Handle(raw),
            pool: cuda.pool.clone(),
            max_pitch: cuda.max_pitch,
            recent: RecentBlocks::default(),
            owner,
        }
    }

    fn free_recent_blocks(&self) -> Result<()> {
        // SAFETY: the stream is live, and each block was given to `free` on it.
        let free = |(address, _)| unsafe { self.pool.free(address, self.raw.0) };
        self.recent.take_all().map(free).fold(Ok(()), Result::and)
    }
}

impl Queue for Stream {
    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        if let Some(address) = self.recent.take(bytes) {
            return Ok(Some(address));
        }
        // SAFETY: the stream is live.
        unsafe { self.pool.allocate(bytes, self.raw.0) }
    }

    unsafe fn free(&self, address: u64, bytes: usize) -> Result<()> {
        // No block is kept for reuse on another library's stream, which that library may be capturing. Nor is
        // any kept without a pool, where a sanitizer should see each free.
        let may_keep = self.owner.is_none() && self.pool.is_in_use();
        let unwanted = if may_keep { self.recent.keep((address, bytes)) } else { Some((address, bytes)) };
        // SAFETY: the stream is live, and the rest is the promise of whoever freed the block.
        unwanted.map_or(Ok(()), |(address, _)| unsafe { self.pool.free(address, self.raw.0) })
    }

    unsafe fn fill(&self, address: u64, bytes: usize, pattern: Pattern) -> Result<()> {
        let words: [u32; 4] = bytemuck::cast(pattern.repeated);
        let stream = self.raw.0;
        // SAFETY: the caller vouches for the bytes and their alignment.
        unsafe {
            match pattern.period() {
                1 => call!(self.context, cuMemsetD8Async(address, words[0] as u8, bytes, stream)),
                2 => call!(self.context, cuMemsetD16Async(address, words[0] as u16, bytes / 2, stream)),
                4 => call!(self.context, cuMemsetD32Async(address, words[0], bytes / 4, stream)),
                // The driver has no wider fill, so each word of the value gets a 2-D fill that is one word wide.
                period => (address..).step_by(4).zip(&words[..period / 4]).try_for_each(|(start, &word)| {
                    call!(self.context, cuMemsetD2D32Async(start, period, word, 1, bytes / period, stream))
                }),
            }
        }
    }

    unsafe fn copy(&self, copy: Copy2d) -> Result<()> {
        let run_by_run = || {
            copy.runs().try_for_each(|(from, to)| {
                // SAFETY: the caller vouches for every run.
                unsafe { call!(self.context, cuMemcpyAsync(to, from, copy.width, self.raw.0)) }
            })
        };
        if copy.height == 1 || copy.width >= WIDE_RUN || copy.from_pitch.max(copy.to_pitch) > self.max_pitch {
            return run_by_run();
        }
        let Copy2d { from, from_pitch, to, to_pitch, width, height } = copy;
        let description = PitchedCopy {
            from_type: api::CU_MEMORYTYPE_UNIFIED,
            to_type: api::CU_MEMORYTYPE_UNIFIED,
            from,
            from_pitch,
            to,
            to_pitch,
            width,
            height,
            ..Default::default()
        };
        // SAFETY: the caller vouches for every run.
        let result = unsafe { call!(self.context, cuMemcpy2DAsync_v2(&description, self.raw.0)) };
        // The driver's manual lets a 2-D copy refuse any pitch that `cuMemAllocPitch` did not give.
        if false_on_code(INVALID_VALUE, result)? { Ok(()) } else { run_by_run() }
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the caller vouches for the launch. The driver only reads the parameters, at once.
        with_arguments(launch, |arguments| unsafe {
            call!(
                self.context,
                cuLaunchKernel(
                    arguments.function,
                    arguments.grid[0],
                    arguments.grid[1],
                    arguments.grid[2],
                    arguments.block[0],
                    arguments.block[1],
                    arguments.block[2],
                    arguments.shared_bytes,
                    self.raw.0,
                    arguments.parameters,
                    ptr::null_mut()
                )
            )
        })
    }

    fn record(&self, signal: &dyn Signal) -> Result<()> {
        // SAFETY: the event and the stream are live.
        unsafe { call!(self.context, cuEventRecord(downcast::<Event>(signal).raw.0, self.raw.0)) }
    }

    fn wait(&self, signal: &dyn Signal) -> Result<()> {
        // SAFETY: the event and the stream are live. The driver takes the event's state now, and does not keep it.
        unsafe { call!(self.context, cuStreamWaitEvent(self.raw.0, downcast::<Event>(signal).raw.0, 0)) }
    }

    fn is_idle(&self) -> Result<bool> {
        // SAFETY: the stream is live.
        false_on_code(NOT_READY, unsafe { call!(self.context, cuStreamQuery(self.raw.0)) })
    }

    fn synchronize(&self) -> Result<()> {
        // The pool is trimmed after a wait for all streams, and must have the recent blocks back by then.
        let freed = self.free_recent_blocks();
        // SAFETY: the stream is live.
        unsafe { call!(self.context, cuStreamSynchronize(self.raw.0)) }.and(freed)
    }

    fn drain(&self) {
        // The wait fails only if the context is lost, and then all its work has stopped.
        _ = self.synchronize();
    }

    fn raw(&self) -> usize {
        self.raw.0.expose_provenance()
    }

    fn is_foreign(&self) -> bool {
        self.owner.is_some()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owner.is_none() {
            _ = self.free_recent_blocks();
            // SAFETY: the stream is ours, and not used again. The driver lets queued work finish.
            _ = unsafe { call!(self.context, cuStreamDestroy_v2(self.raw.0)) };
        }
    }
}

pub(super) struct Event {
    context: &'static Context,
    raw: Handle<Raw>,
    /// Whether the driver's wait sleeps. Otherwise it spins.
    sleeps: bool,
}

impl Event {
    pub(super) fn new(context: &'static Context, timed: bool) -> Result<Self> {
        // Timed events are the user's, who may wait on them for a long time, so their waits sleep.
        let flags = if timed { api::CU_EVENT_BLOCKING_SYNC } else { api::CU_EVENT_DISABLE_TIMING };
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is valid.
        unsafe { call!(context, cuEventCreate(&mut raw, flags))? };
        Ok(Self { context, raw: Handle(raw), sleeps: timed })
    }
}

impl Signal for Event {
    fn is_reached(&self) -> Result<bool> {
        // SAFETY: the event is live.
        false_on_code(NOT_READY, unsafe { call!(self.context, cuEventQuery(self.raw.0)) })
    }

    fn wait(&self) -> Result<()> {
        let started = Instant::now();
        while self.sleeps && started.elapsed() < SPIN_TIME {
            if self.is_reached()? {
                return Ok(());
            }
        }
        // SAFETY: the event is live.
        unsafe { call!(self.context, cuEventSynchronize(self.raw.0)) }
    }

    fn elapsed_since(&self, earlier: &dyn Signal) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are live and the pointer is valid.
        unsafe {
            call!(
                self.context,
                cuEventElapsedTime(&mut milliseconds, downcast::<Self>(earlier).raw.0, self.raw.0)
            )?
        };
        Ok(Duration::try_from_secs_f32(milliseconds / 1000.0).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is not used again. The driver keeps what pending waits need.
        _ = unsafe { call!(self.context, cuEventDestroy_v2(self.raw.0)) };
    }
}
