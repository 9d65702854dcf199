//! Sorts narrow values by one word of their keys, a byte in each pass.

use std::sync::Arc;

use super::key::{KeyWord, Keys};
use crate::array::{DeviceArray, Rows};
use crate::element::{DeviceElt, Layout};
use crate::error::Result;
use crate::loader::{LaunchConfig, RawKernel};
use crate::memory::{Access, Allocation, Parameters, Stream};
use crate::ops::GRID;
use crate::ops::records::record;

/// Wider values cost more to move in every pass than to gather at the end.
pub(super) const MAX_CARRIED_BYTES: usize = 8;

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

/// What to sort.
pub(super) struct Input<'a> {
    stream: &'a Stream,
    len: usize,
    word_bytes: usize,
    /// A `Keys` and a `Values` of `keys.cuh`, with which each kernel's parameter starts.
    parameters: Parameters<'a>,
}

impl<'a> Input<'a> {
    /// With an `order`, the key of value `i` is in row `order[i]`. Without `values`, each value is the
    /// number of its row, as a `u32`.
    pub(super) fn new<'k: 'a, 'v: 'a>(
        keys: Keys<'_, 'k>,
        word: &KeyWord,
        order: Option<&Rows<'v>>,
        values: Option<&Rows<'v>>,
    ) -> Self {
        let mut parameters = Parameters::default();
        parameters.optional_columns(order);
        word.encode(keys, &mut parameters);
        parameters.optional_columns(values);
        Self { stream: keys.rows.stream, len: keys.rows.len(), word_bytes: word.bytes(), parameters }
    }

    /// `sizeof(Key)`.
    fn key_bytes(&self) -> usize {
        self.word_bytes.next_multiple_of(4)
    }
}

/// A new array of the values in the order of their keys.
///
/// # Safety
/// All arrays of `input` are on one stream, and have one length, below 2^32. Its word was made from its keys, and its
/// order holds rows of those keys. The values are `T`, whose record has at most `MAX_CARRIED_BYTES`.
pub(super) unsafe fn sort<T: DeviceElt>(input: &Input<'_>) -> Result<DeviceArray<T>> {
    let sorted = DeviceArray::<T>::unwritten(input.stream, &[input.len])?;
    // SAFETY: the caller's promise, and each arm's lengths are those that its function asks for.
    unsafe {
        match input.len {
            0 => {}
            1..=BLOCK_ROWS => in_one_block::<T>(input, &sorted.rows()?)?,
            _ => in_sweeps::<T>(input, &sorted.rows()?)?,
        }
    }
    Ok(sorted)
}

/// # Safety
/// As for [`sort`]; and there are 1 to `BLOCK_ROWS` rows, which `sorted` has room for.
unsafe fn in_one_block<T: DeviceElt>(input: &Input<'_>, sorted: &Rows<'_>) -> Result<()> {
    let kernels = kernels::<T, false>(sorted.stream, input.key_bytes())?;
    let mut parameters = input.parameters.clone();
    parameters.columns(sorted, Access::Write);
    parameters.word(sorted.len() as u64);
    // SAFETY: these are the members of `OneBlock`. The kernel sorts its own copy of the keys, so it
    // touches only rows below the length, whatever they hold.
    unsafe { parameters.launch(&kernels.0[0], sorted.stream, blocks(1, BLOCK_THREADS)) }
}

/// # Safety
/// As for [`sort`]; and there are rows, which `sorted` has room for.
unsafe fn in_sweeps<T: DeviceElt>(input: &Input<'_>, sorted: &Rows<'_>) -> Result<()> {
    let stream = sorted.stream;
    let len = sorted.len();
    let kernels = kernels::<T, true>(stream, input.key_bytes())?;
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

fn blocks(count: usize, threads: usize) -> LaunchConfig {
    LaunchConfig::grid([count as u32, 1, 1], [threads as u32, 1, 1])
}

/// How many rows of a tile each thread has.
fn rounds<T: DeviceElt>(key_bytes: usize) -> usize {
    let value_bytes = record::size_within(Layout::of::<T>(), MAX_CARRIED_BYTES).unwrap_or(MAX_CARRIED_BYTES);
    THREAD_BYTES / key_bytes.max(value_bytes)
}

struct Kernels<const SWEEPS: bool>(Vec<RawKernel>);

fn kernels<T: DeviceElt, const SWEEPS: bool>(
    stream: &Stream,
    key_bytes: usize,
) -> Result<Arc<Kernels<SWEEPS>>> {
    let key = if key_bytes == 4 { "unsigned" } else { "unsigned long long" };
    stream.loaded::<T, _>(key, || {
        let (names, kernels): (&[_], _) = match SWEEPS {
            true => (&["count_digits", "sweep"], include_str!("sweep.cu")),
            false => (&["sort_in_one_block"], include_str!("one_block.cu")),
        };
        let source = format!(
            "{GRID}{record}using Key = {key}; using Value = {value};
            constexpr unsigned BLOCK_THREADS = {BLOCK_THREADS}, BLOCK_ROWS = {BLOCK_ROWS},
                COUNT_THREADS = {COUNT_THREADS}, COUNT_ROUNDS = {COUNT_ROUNDS}, THREADS = {THREADS},
                ROUNDS = {rounds}, PROGRESS_BYTES = {PROGRESS_BYTES};\n{keys}{rank}{kernels}",
            record = record::SOURCE,
            value = record::cpp_type(Layout::of::<T>()),
            rounds = rounds::<T>(key_bytes),
            keys = include_str!("keys.cuh"),
            rank = include_str!("rank.cuh"),
        );
        // SAFETY: the source has no initialisers.
        unsafe { RawKernel::compile(stream, &source, names, &[]).map(Kernels) }
    })
}
