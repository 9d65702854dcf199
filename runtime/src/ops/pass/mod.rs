//! Reductions, scans, compaction and histograms, each one launch over what some C++ produces for each row.
//!
//! The C++ defines these in `namespace device_elt_pass`, the functions as `__device__ __forceinline__`:
//!
//! | Name | What it is |
//! |---|---|
//! | `Parameters` | The kernel's one parameter from the caller. It is never copied. |
//! | `Item` | A trivial type: no constructors, and no initialisers of members. |
//! | `bool produce(const Parameters&, size_t row, Item&)` | Called once for each row, to write the whole item. False if the row yields nothing. |
//! | `Item combine(const Parameters&, const Item& earlier, const Item& later)` | Sees only items and their combinations. Compaction needs none. |
//! | `void consume(const Parameters&, size_t index, const Item&)` | Called once for each result. |
//! | `void consume_nothing(const Parameters&)` | For a reduction, and a scan that does not filter: called instead if there is no item. |
//! | `void consume_count(const Parameters&, size_t)` | For compaction, and a scan that filters: called once, with the number of items. |
//! | `size_t items_before(const Parameters&, size_t row)` | For `CompactCounted`, in place of `consume_count`. With items of up to 1 KiB, `row` is a multiple of 32. |
//! | `size_t list_count(const Parameters&)`, `size_t list_start(const Parameters&, size_t list)` | For `ReduceLists`. The starts rise from 0, and one more, for `list_count`, is the number of rows. |
//! | `void consume_empty(const Parameters&, size_t list)` | For `ReduceLists`: called in place of `consume` for a list without rows. |
//! | `size_t bin_count(const Parameters&)`, `size_t bin_of(const Item&)`, `Note* tallies(const Parameters&)` | For `Histogram`, which consumes nothing. |
//!
//! With `DEVICE_ELT_PASS_FETCHES` defined, there is also `Input fetch(const Parameters&, size_t row)`, whose
//! result `produce` takes after the row. A thread fetches several rows before it produces any. With
//! `DEVICE_ELT_WANTS_REGISTERS` defined, the kernel may take more registers, at the cost of fewer threads.
//!
//! All of them must return, and use no barrier or warp operation. The calls come in no order, so one
//! must not read what another writes. Operands are grouped in the same way on every run. If `combine`
//! is not associative, only the values are unspecified.

mod geometry;
#[cfg(test)]
mod tests;

use self::geometry::Geometry;
use crate::error::Result;
use crate::loader::{LaunchConfig, RawKernel};
use crate::memory::{Access, Allocation, Command, Parameters, Stream};

/// Wider items are handled in memory, not in registers.
const MAX_NARROW_BYTES: usize = 64;
/// A reduction's blocks for each processor: enough to fill the bus, and few enough to run at once.
const BLOCKS_PER_PROCESSOR: usize = 4;
/// Rows that take long differ in how long, so they are shared out more finely.
const BLOCKS_PER_PROCESSOR_FOR_HEAVY_ROWS: usize = 32;
/// The most rows that a warp of a histogram takes, since its block counts in 32 bits.
const MAX_HISTOGRAM_SHARE: usize = 1 << 27;
/// `Board::FIRST_ENTRY` in `total.cuh`.
const FIRST_ENTRY: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Algorithm {
    /// Consumes the total of all items, at index 0. With `commutes`, `combine` may get them in
    /// another order than that of their rows.
    Reduce { commutes: bool },
    /// Consumes for each item the total up to and including it, at the item's number among them.
    Scan,
    /// Consumes each item, at its number among them.
    Compact,
    /// Like `Compact`, for items that have been counted beforehand, so that no block waits for another.
    CompactCounted,
    /// Consumes the total of each list of neighbouring rows, at the list's number. It may produce a row more than once.
    /// The `len` that it is run with is the number of rows plus the number of lists.
    ReduceLists,
    /// Adds one to the tally of each item's bin, if there is such a bin.
    Histogram,
}

/// What a [`Pass`] is compiled from.
pub(crate) struct Recipe<'a> {
    pub(crate) algorithm: Algorithm,
    /// The C++ definitions that this module's docs list, after whatever they depend on.
    pub(crate) source: &'a str,
    /// At least `sizeof(Item)`.
    pub(crate) item_bytes: usize,
    /// Whether `produce` may return false. Compaction assumes so.
    pub(crate) filters: bool,
    /// The most rows that a thread on a GPU should work on at once. Each row takes an inlined copy of `produce`.
    pub(crate) rows_at_once: usize,
    pub(crate) cuda_options: &'a [String],
}

/// A compiled algorithm. It does not hold its device, so the device's caches may hold it.
pub(crate) struct Pass {
    kernel: RawKernel,
    algorithm: Algorithm,
    geometry: Geometry,
    is_wide: bool,
    /// At least `Board::ENTRY_NOTES`.
    entry_words: usize,
    /// `None` if each block takes one tile.
    blocks_per_processor: Option<usize>,
}

impl Pass {
    /// # Safety
    /// As for [`RawKernel::compile`].
    pub(crate) unsafe fn compile(stream: &Stream, recipe: &Recipe<'_>) -> Result<Self> {
        let Recipe { algorithm, source, item_bytes, cuda_options, .. } = *recipe;
        let combines =
            matches!(algorithm, Algorithm::Reduce { .. } | Algorithm::ReduceLists | Algorithm::Scan);
        let filters = recipe.filters || !combines;
        let is_wide = item_bytes > MAX_NARROW_BYTES;
        let (name, kernel) = match algorithm {
            Algorithm::Reduce { .. } => ("device_elt_reduce", include_str!("reduce.cu")),
            Algorithm::Scan | Algorithm::Compact => ("device_elt_scan", include_str!("scan.cu")),
            Algorithm::CompactCounted => ("device_elt_compact_counted", include_str!("counted.cu")),
            Algorithm::ReduceLists => ("device_elt_reduce_lists", include_str!("lists.cu")),
            Algorithm::Histogram => ("device_elt_histogram", include_str!("histogram.cu")),
        };
        // The source holds the geometries of both the host and a GPU, since the host backend can compile for either.
        let shared_totals = if algorithm == Algorithm::ReduceLists { 3 } else { 2 };
        let on_gpu = Geometry::for_gpu(item_bytes, recipe.rows_at_once, shared_totals)?;
        let on_host = Geometry::for_host(item_bytes);
        let text = format!(
            "{source}\n#line 1 \"{name}.cu\"
            #define DEVICE_ELT_PASS_COMBINES {combines}
            #define DEVICE_ELT_PASS_FILTERS {filters}
            #define DEVICE_ELT_PASS_IS_WIDE {is_wide}
            namespace device_elt_grid {{
            constexpr size_t ITEM_BYTES = {item_bytes};
            #ifdef DEVICE_ELT_HOST
            {host} constexpr bool COMMUTES = false;
            #else
            {gpu} constexpr bool COMMUTES = {commutes};
            #endif
            }}\n{grid}{total}{stage}{kernel}",
            commutes = algorithm == Algorithm::Reduce { commutes: true },
            host = on_host.constants(),
            gpu = on_gpu.constants(),
            grid = super::GRID,
            total = include_str!("total.cuh"),
            stage = include_str!("stage.cuh"),
        );
        Ok(Self {
            // SAFETY: the caller's promise; our part has no initialisers.
            kernel: unsafe { RawKernel::compile(stream, &text, &[name], cuda_options)? }.remove(0),
            algorithm,
            geometry: if stream.backend().info().is_host() { on_host } else { on_gpu },
            is_wide,
            entry_words: usize::from(combines) * item_bytes.max(1).div_ceil(4) + 2 * usize::from(filters),
            blocks_per_processor: match algorithm {
                Algorithm::Scan | Algorithm::Compact | Algorithm::CompactCounted => None,
                Algorithm::Reduce { .. } if is_wide => Some(BLOCKS_PER_PROCESSOR_FOR_HEAVY_ROWS),
                _ if recipe.rows_at_once == 1 => Some(BLOCKS_PER_PROCESSOR_FOR_HEAVY_ROWS),
                _ => Some(BLOCKS_PER_PROCESSOR),
            },
        })
    }

    /// `None` if each block takes one tile.
    fn most_blocks(&self, stream: &Stream, len: usize) -> Option<usize> {
        let to_fill_the_device = stream.backend().info().processors * self.blocks_per_processor?;
        // One block combines the totals of all others. With wide items, that step and each block's own rows
        // take about equally long when the number of blocks is near the square root of the length.
        let is_wide_reduction = self.is_wide && matches!(self.algorithm, Algorithm::Reduce { .. });
        Some(if is_wide_reduction { to_fill_the_device.min(2 * len.isqrt() + 1) } else { to_fill_the_device })
    }

    /// Queues the pass over the rows below `len`, which may be 0.
    ///
    /// # Safety
    /// The words of `parameters` are the C++ `Parameters`. The functions reach only the spans that were
    /// given with them, and are sound when called as this module describes.
    pub(crate) unsafe fn run(
        &self,
        stream: &Stream,
        mut parameters: Parameters<'_>,
        len: usize,
    ) -> Result<()> {
        let Geometry { warps, warp_rows, .. } = self.geometry;
        let mut share = warp_rows;
        if let Some(most_blocks) = self.most_blocks(stream, len) {
            share *= len.div_ceil(most_blocks * warps * warp_rows).max(1);
        }
        if self.algorithm == Algorithm::Histogram {
            share = share.min(MAX_HISTOGRAM_SHARE);
        }
        let blocks = len.div_ceil(share.saturating_mul(warps)).max(1);
        // With too many blocks, the launch itself gives the error.
        let grid = [u32::try_from(blocks).unwrap_or(u32::MAX), 1, 1];
        let config = LaunchConfig::grid(grid, [32 * warps as u32, 1, 1]);

        let end = parameters.words.len();
        let board_index = end + 1;
        parameters.words.extend([len as u64, 0, share as u64]);
        let offsets = [0, end, board_index, end + 2].map(|word| 8 * word);
        let offsets = &offsets[..3 + usize::from(self.blocks_per_processor.is_some())];
        // SAFETY: these are the kernel's parameters, and the board has an entry for each total that the
        // blocks post. The rest is the caller's promise.
        let launch = |parameters: &mut Parameters<'_>| unsafe {
            self.kernel.launch(stream, config, parameters, offsets)
        };
        if blocks == 1 || matches!(self.algorithm, Algorithm::CompactCounted | Algorithm::Histogram) {
            return launch(&mut parameters);
        }
        // A scan's tree has fewer than one further entry for every 31 tiles.
        let words = (blocks + blocks / 31).saturating_mul(self.entry_words).saturating_add(FIRST_ENTRY);
        let board_bytes = words.saturating_mul(8);
        if stream.with_board(board_bytes, &mut parameters, board_index, launch)? {
            return Ok(());
        }
        let board = Allocation::new(stream, board_bytes)?;
        stream.submit(&[Command::zero(board.span())])?;
        // `parameters` is bound again so that its lifetime can shrink to that of `board`.
        let mut parameters = parameters;
        parameters.words[board_index] = parameters.reach.address(board.span(), Access::Write);
        launch(&mut parameters)
    }
}
