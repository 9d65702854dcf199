//! Slices, and operations on whole records. They run the same kernels on every backend.
//!
//! The safe operations move bytes by address, so one compiled kernel serves many element types. The operations that
//! take C++ are compiled for their types. `pass` serves both kinds.

mod custom;
mod parameters;
mod pass;
mod records;
mod slice;

pub(crate) use parameters::decode;
pub(crate) use pass::{Algorithm, Pass, Recipe};
pub use records::{RowIndex, SortKey};
pub(crate) use records::{
    ShortLists, check_indices, gather, sorted_in_short_lists, sorted_order, sorted_with_keys,
};
pub use slice::{Axis, Replicate, SliceBlock, SliceCopy, SlicePlan};

const GRID: &str = concat!(include_str!("../loader/in_place.cuh"), include_str!("grid.cuh"));

/// The largest block that [`in_blocks`] gives.
pub(crate) const MAX_BLOCK_THREADS: usize = 256;

/// The threads of a launch in which each takes `per_thread` of `len` items, a block's width apart.
pub(crate) fn in_blocks(len: usize, per_thread: usize) -> crate::loader::LaunchConfig {
    // Smaller blocks spread a few rows over more processors.
    let threads = if len < 1 << 14 { 64 } else { MAX_BLOCK_THREADS };
    // With too many blocks, the launch itself gives the error.
    let blocks = u32::try_from(len.div_ceil(threads * per_thread)).unwrap_or(u32::MAX);
    crate::loader::LaunchConfig::grid([blocks, 1, 1], [threads as u32, 1, 1])
}
