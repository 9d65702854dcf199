//! Threads for transfers and for the host backend's kernels.
//!
//! The threads are started for each job and not pooled. These workers block on streams, so in a shared pool one stalled
//! stream would starve the others, and a caller that stole work while it waited could deadlock on a lock that it holds.

use std::sync::LazyLock;
use std::{panic, thread};

pub(crate) fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Runs `work` on at most `threads` threads, the caller's among them. Each must take tasks from a shared
/// supply until none is left, since fewer run if the system refuses a thread.
pub(crate) fn in_parallel(threads: usize, work: &(dyn Fn() + Sync)) {
    if threads <= 1 {
        return work();
    }
    thread::scope(|scope| {
        // The threads start each other as a tree, so that none spawns more than a few before it gets to work.
        let half = threads / 2;
        let other = thread::Builder::new().spawn_scoped(scope, move || in_parallel(half, work));
        in_parallel(threads - half, work);
        if let Ok(Err(payload)) = other.map(thread::ScopedJoinHandle::join) {
            panic::resume_unwind(payload);
        }
    });
}
