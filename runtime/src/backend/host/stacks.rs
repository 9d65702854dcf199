//! Stacks for the threads of a block, within a bound for the whole process.

use std::io;

use corosensei::stack::DefaultStack;
use parking_lot::{Condvar, Mutex};

/// CUDA allows a thread 512 KiB of local memory. Pages that are not touched cost nothing.
const STACK_BYTES: usize = 576 << 10;
/// Each stack takes two of the 65,530 mappings that Linux allows a process.
const MAX_RESERVED: usize = 16 << 10;

/// The idle stacks, and how many stacks the workers have reserved.
static POOL: Mutex<(Vec<DefaultStack>, usize)> = Mutex::new((Vec::new(), 0));
static RETURNED: Condvar = Condvar::new();

/// One worker's stacks.
#[derive(Default)]
pub(super) struct Stacks {
    idle: Vec<DefaultStack>,
    reserved: usize,
}

impl Stacks {
    /// Before its first stack, a worker waits until it can reserve a stack for each of its block's `threads`.
    /// If it waited later, running blocks that need this block's results would keep their stacks for ever.
    pub(super) fn take(&mut self, threads: usize) -> io::Result<DefaultStack> {
        if let Some(stack) = self.idle.pop() {
            return Ok(stack);
        }
        let mut pool = POOL.lock();
        if self.reserved == 0 {
            RETURNED.wait_while(&mut pool, |(_, reserved)| *reserved + threads > MAX_RESERVED);
            pool.1 += threads;
            self.reserved = threads;
        }
        let spare = pool.0.pop();
        drop(pool);
        spare.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok)
    }

    pub(super) fn put_back(&mut self, stack: DefaultStack) {
        self.idle.push(stack);
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let mut pool = POOL.lock();
        pool.0.append(&mut self.idle);
        pool.1 -= self.reserved;
        RETURNED.notify_all();
    }
}
