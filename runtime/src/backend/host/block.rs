//! Runs a grid: blocks over the cores, and a block's threads on one core.
//!
//! One coroutine loops over a block's threads. If a thread has to wait for others, it keeps that coroutine,
//! and a new coroutine carries on with the loop. So a kernel without barriers is a plain loop.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::library::Entry;
use super::stacks::Stacks;
use crate::backend::{Launch, cores, downcast, in_parallel};

const THREADS_PER_WORKER: u64 = 2048;
const WARP: usize = 32;

/// `Block` in `threads.cuh`.
#[repr(C)]
pub(super) struct Block {
    grid: [u32; 3],
    size: [u32; 3],
    index: [u32; 3],
    next_thread: Cell<u32>,
    parameters: *const u8,
    offsets: *const usize,
    suspend: unsafe extern "C" fn(*const c_void, *const Meeting),
}

/// `Meeting` in `threads.cuh`: why a thread has stopped, and what it learns from the others.
#[repr(C)]
struct Meeting {
    kind: u32,
    thread: u32,
    line: u32,
    /// In: the lanes to wait for. Out: those that came.
    lanes: Cell<u32>,
    /// In: this thread's contribution. Out, at a block's barrier: the sum.
    value: Cell<u64>,
    /// Out: each lane's contribution.
    values: Cell<[u64; WARP]>,
    message: *const c_char,
}

const BLOCK_BARRIER: u32 = 0;
const WARP_BARRIER: u32 = 1;
const ACTIVE_MASK: u32 = 2;
const TRAP: u32 = 3;

pub(super) type RunThreads = unsafe extern "C" fn(*const Block, *const c_void);
type Suspender = Yielder<(), *const Meeting>;
type Fiber = Coroutine<(), *const Meeting, ()>;

unsafe extern "C" fn suspend(suspender: *const c_void, meeting: *const Meeting) {
    // SAFETY: the kernel passes back the suspender of the coroutine that it runs on.
    unsafe { &*suspender.cast::<Suspender>() }.suspend(meeting);
}

pub(super) struct Grid {
    run_threads: RunThreads,
    grid: [u32; 3],
    block: [u32; 3],
    parameters: Vec<u8>,
    offsets: Vec<usize>,
}

impl Grid {
    pub(super) fn new(launch: &Launch<'_>) -> Self {
        let parameters = launch.parameters.to_vec();
        let offsets = launch.offsets.to_vec();
        let run_threads = downcast::<Entry>(launch.function).run_threads;
        Self { run_threads, grid: launch.geometry.grid, block: launch.geometry.block, parameters, offsets }
    }

    /// The error describes a fault.
    ///
    /// # Safety
    /// The kernel is loaded, and sound with these parameters.
    pub(super) unsafe fn run(&self) -> Result<(), String> {
        let [x, y, z] = self.grid.map(u64::from);
        let blocks = x * y * z;
        let threads = self.block.iter().product::<u32>();
        let workers = (blocks.saturating_mul(threads.into()) / THREADS_PER_WORKER).clamp(1, cores() as u64);
        let share = (blocks / (workers * 16)).clamp(1, 1024);
        let next = AtomicU64::new(0);
        let fault = OnceLock::new();

        in_parallel(workers as usize, &|| {
            let mut scheduler = Scheduler::default();
            let shares =
                std::iter::repeat_with(|| next.fetch_add(share, Relaxed)).take_while(|&first| first < blocks);
            let numbers = shares.flat_map(|first| first..blocks.min(first + share));
            for number in numbers.take_while(|_| fault.get().is_none()) {
                let block = Block {
                    grid: self.grid,
                    size: self.block,
                    index: [number % x, number / x % y, number / (x * y)].map(|index| index as u32),
                    next_thread: Cell::new(0),
                    parameters: self.parameters.as_ptr(),
                    offsets: self.offsets.as_ptr(),
                    suspend,
                };
                // SAFETY: the caller's promise. After an error, no thread of the block is resumed.
                if let Err(cause) = unsafe { scheduler.run(self.run_threads, &block, threads, &fault) } {
                    fault.get_or_init(|| format!("in block {:?}, {cause}", block.index));
                    return;
                }
            }
        });
        fault.into_inner().map_or(Ok(()), Err)
    }
}

/// A thread that waits for others.
struct Waiter {
    fiber: Fiber,
    meeting: *const Meeting,
    released: bool,
}

impl Waiter {
    fn meeting(&self) -> &Meeting {
        // SAFETY: the meeting lies on the fiber's stack, and the fiber is suspended.
        unsafe { &*self.meeting }
    }

    fn lane_bit(&self) -> u32 {
        1 << (self.meeting().thread as usize % WARP)
    }
}

#[derive(Default)]
struct Scheduler {
    /// Every thread that has not returned, in order.
    waiters: Vec<Waiter>,
    stacks: Stacks,
}

impl Scheduler {
    /// Gives up once `fault` is set, since this block may be waiting for the block that has faulted.
    ///
    /// # Safety
    /// The kernel is sound to run on `block`.
    unsafe fn run(
        &mut self,
        run_threads: RunThreads,
        block: &Block,
        threads: u32,
        fault: &OnceLock<String>,
    ) -> Result<(), String> {
        let block_pointer = &raw const *block;
        while block.next_thread.get() < threads {
            let stack = self.stacks.take(threads as usize);
            let stack = stack.map_err(|error| format!("a thread got no stack: {error}"))?;
            self.resume(Fiber::with_stack(stack, move |suspender: &Suspender, ()| {
                // SAFETY: the caller's promise; and the fiber is only resumed during this call.
                unsafe { run_threads(block_pointer, (&raw const *suspender).cast()) }
            }))?;
        }
        while !self.waiters.is_empty() {
            fault.get().map_or(Ok(()), |cause| Err(cause.clone()))?;
            self.release()?;
            let mut outcome = Ok(());
            for waiter in std::mem::take(&mut self.waiters) {
                if waiter.released && outcome.is_ok() {
                    outcome = self.resume(waiter.fiber);
                } else {
                    self.waiters.push(waiter);
                }
            }
            outcome?;
        }
        Ok(())
    }

    fn resume(&mut self, mut fiber: Fiber) -> Result<(), String> {
        let CoroutineResult::Yield(meeting) = fiber.resume(()) else {
            self.stacks.put_back(fiber.into_stack());
            return Ok(());
        };
        self.waiters.push(Waiter { fiber, meeting, released: false });
        // SAFETY: the meeting lies on the suspended fiber's stack, and a trap's message is a literal.
        unsafe {
            let Meeting { kind, thread, line, message, .. } = *meeting;
            match kind {
                TRAP => Err(format!(
                    "thread {thread} stopped on line {line}: {}",
                    CStr::from_ptr(message).to_string_lossy()
                )),
                _ => Ok(()),
            }
        }
    }

    /// Releases every meeting that is complete. As on a GPU, nobody waits for a returned thread.
    fn release(&mut self) -> Result<(), String> {
        let warps = self
            .waiters
            .chunk_by_mut(|a, b| a.meeting().thread as usize / WARP == b.meeting().thread as usize / WARP);
        if warps.map(release_in_warp).filter(|&any| any).count() > 0 {
            return Ok(());
        }

        let first = self.waiters[0].meeting();
        let mut meetings = self.waiters.iter().map(Waiter::meeting);
        if let Some(other) =
            meetings.rfind(|m| m.kind != BLOCK_BARRIER || first.kind != BLOCK_BARRIER || m.line != first.line)
        {
            return Err(format!(
                "a barrier can never be met: thread {} waits on line {}, and thread {} on line {}",
                first.thread, first.line, other.thread, other.line
            ));
        }
        let sum = self.waiters.iter().map(|waiter| waiter.meeting().value.get()).sum();
        for waiter in &mut self.waiters {
            waiter.meeting().value.set(sum);
            waiter.released = true;
        }
        Ok(())
    }
}

/// Returns whether any meeting was complete.
fn release_in_warp(warp: &mut [Waiter]) -> bool {
    let lanes_where = |warp: &[Waiter], test: &dyn Fn(&Waiter) -> bool| {
        warp.iter().filter(|w| test(w)).map(Waiter::lane_bit).sum::<u32>()
    };
    let mut any = false;
    for index in 0..warp.len() {
        let kind = warp[index].meeting().kind;
        let line = warp[index].meeting().line;
        let wanted = warp[index].meeting().lanes.get();
        if warp[index].released || kind == BLOCK_BARRIER {
            continue;
        }
        let came = lanes_where(warp, &|waiter| {
            let meeting = waiter.meeting();
            let same = if kind == ACTIVE_MASK { meeting.line == line } else { meeting.lanes.get() == wanted };
            !waiter.released && meeting.kind == kind && same
        });
        if kind == WARP_BARRIER && came != wanted & lanes_where(warp, &|_| true) {
            continue;
        }
        let mut values = [0; WARP];
        for waiter in warp.iter().filter(|waiter| came & waiter.lane_bit() != 0) {
            values[waiter.meeting().thread as usize % WARP] = waiter.meeting().value.get();
        }
        for waiter in warp.iter_mut().filter(|waiter| came & waiter.lane_bit() != 0) {
            waiter.meeting().lanes.set(came);
            waiter.meeting().values.set(values);
            waiter.released = true;
        }
        any = true;
    }
    any
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        for Waiter { mut fiber, .. } in self.waiters.drain(..) {
            // SAFETY: after a fault these frames are abandoned; none of them owns a Rust value.
            unsafe { fiber.force_reset() };
            self.stacks.put_back(fiber.into_stack());
        }
    }
}
