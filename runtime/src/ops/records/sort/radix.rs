//! Sorts narrow values by one word of their keys, a byte in each pass.

use std::sync::Arc;

use super::input::{Input, MAX_CARRIED_BYTES, blocks};
use crate::array::{DeviceArray, Rows};
use crate::element::{DeviceElt, Layout};
use crate::error::Result;
use crate::loader::RawKernel;
use crate::memory::{Access, Allocation};
use crate::ops::records::record;

const DIGITS: usize = 256;
const BLOCK_THREADS: usize = 512;
const BLOCK_ROWS: usize = 4096;
const COUNT_THREADS: usize = 256;
const COUNT_ROUNDS: usize = 8;
const COUNT_BLOCKS_PER_PROCESSOR: usize = 8;
const THREADS: usize = 384;
/// Each thread's share of a tile in shared memory: as much as fits 48 KiB beside the counters.
const THREAD_BYTES: usize = 88;
/// At least `sizeof(Progress)`, in whole cache lines.
const PROGRESS_BYTES: usize = 8448;

/// # Safety
/// As for [`sort_by_word`](super::sort_by_word); and there are rows, which `sorted` has room for.
pub(super) unsafe fn sort<T: DeviceElt>(input: &Input<'_>, sorted: &Rows<'_>) -> Result<()> {
    // SAFETY: the caller's promise, and each arm's lengths are those that its function asks for.
    unsafe {
        match input.len {
            ..=BLOCK_ROWS => in_one_block::<T>(input, sorted),
            _ => in_sweeps::<T>(input, sorted),
        }
    }
}

/// # Safety
/// As for [`sort`]; and there are at most `BLOCK_ROWS` rows.
unsafe fn in_one_block<T: DeviceElt>(input: &Input<'_>, sorted: &Rows<'_>) -> Result<()> {
    let kernels = kernels::<T, false>(input)?;
    let mut parameters = input.parameters.clone();
    parameters.columns(sorted, Access::Write);
    parameters.word(sorted.len() as u64);
    // SAFETY: these are the members of `OneBlock`. The kernel sorts its own copy of the keys, so it
    // touches only rows below the length, whatever they hold.
    unsafe { parameters.launch(&kernels.0[0], sorted.stream, blocks(1, BLOCK_THREADS)) }
}

/// # Safety
/// As for [`sort`].
unsafe fn in_sweeps<T: DeviceElt>(input: &Input<'_>, sorted: &Rows<'_>) -> Result<()> {
    let stream = sorted.stream;
    let len = sorted.len();
    let kernels = kernels::<T, true>(input)?;
    let tiles = len.div_ceil(THREADS * rounds::<T>(input.key_bytes()));
    let buffer_bytes = (len * input.key_bytes()).next_multiple_of(stream.backend().info().alignment);
    let key_buffers = Allocation::new(stream, 2 * buffer_bytes)?;
    let spare = DeviceArray::<T>::unwritten(stream, &[len])?;
    let progress = DeviceArray::<u64>::zeroed(stream, PROGRESS_BYTES / 8 + tiles * DIGITS)?;
    let spare = spare.rows()?;
    let progress = progress.rows()?;

    let launch = |kernel, config, pass: usize| {
        let mut parameters = input.parameters.clone();
        parameters.pointer(key_buffers.span().part(0, buffer_bytes), Access::Write);
        parameters.pointer(key_buffers.span().skip(buffer_bytes), Access::Write);
        parameters.columns(&spare, Access::Write);
        parameters.columns(sorted, Access::Write);
        parameters.columns(&progress, Access::Write);
        parameters.word((pass as u64) << 32 | len as u64);
        // SAFETY: these are the members of `Sweeps`. The passes distribute our own copy of the keys, by
        // the very digits that were counted, so each writes every row below the length once.
        unsafe { parameters.launch(kernel, stream, config) }
    };
    let most_blocks = stream.backend().info().processors * COUNT_BLOCKS_PER_PROCESSOR;
    let count_blocks = len.div_ceil(COUNT_THREADS * COUNT_ROUNDS).min(most_blocks);
    launch(&kernels.0[0], blocks(count_blocks, COUNT_THREADS), 0)?;
    (0..input.word_bytes).try_for_each(|pass| launch(&kernels.0[1], blocks(tiles, THREADS), pass))
}

/// How many rows of a tile each thread has.
fn rounds<T: DeviceElt>(key_bytes: usize) -> usize {
    let value_bytes = record::size_within(Layout::of::<T>(), MAX_CARRIED_BYTES).unwrap_or(MAX_CARRIED_BYTES);
    THREAD_BYTES / key_bytes.max(value_bytes)
}

struct Kernels<const SWEEPS: bool>(Vec<RawKernel>);

fn kernels<T: DeviceElt, const SWEEPS: bool>(input: &Input<'_>) -> Result<Arc<Kernels<SWEEPS>>> {
    input.stream.loaded::<T, _>(input.key_type(), || {
        let (names, kernels): (&[_], _) = match SWEEPS {
            true => (&["count_digits", "sweep"], include_str!("sweep.cu")),
            false => (&["sort_in_one_block"], include_str!("one_block.cu")),
        };
        let source = format!(
            "{common}constexpr unsigned BLOCK_THREADS = {BLOCK_THREADS}, BLOCK_ROWS = {BLOCK_ROWS},
                COUNT_THREADS = {COUNT_THREADS}, COUNT_ROUNDS = {COUNT_ROUNDS}, THREADS = {THREADS},
                ROUNDS = {rounds}, PROGRESS_BYTES = {PROGRESS_BYTES};\n{rank}{kernels}",
            common = input.common_source::<T>(),
            rounds = rounds::<T>(input.key_bytes()),
            rank = include_str!("rank.cuh"),
        );
        // SAFETY: the source has no initialisers.
        unsafe { RawKernel::compile(input.stream, &source, names, &[]).map(Kernels) }
    })
}
