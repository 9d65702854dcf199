//! Room on the stack for building large records.

use std::{panic, thread};

use crate::error::{Error, Result};

/// Many copies of a record up to this size fit any thread's stack.
const MAX_SMALL_BYTES: usize = 16 << 10;
/// How many records a stack must hold. A debug build copies a record once or twice for each call that returns it.
const COPIES: usize = 128;

pub(super) const fn is_large<T>() -> bool {
    size_of::<T>() > MAX_SMALL_BYTES
}

/// Runs `work`, which handles a `T` by value. A skipped field can make a `T` any size, so for a large `T` the
/// work runs on a thread with a stack to match.
#[inline(always)]
pub(crate) fn with_stack_for<T, R: Send>(work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    if const { !is_large::<T>() } {
        return work();
    }
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(size_of::<T>().saturating_mul(COPIES));
        let working =
            thread.spawn_scoped(scope, work).map_err(Error::io("starting a thread for large records"))?;
        working.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}
