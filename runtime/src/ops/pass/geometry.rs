//! How a pass shares its rows out among warps and lanes.

use crate::error::{Error, Result};

/// The shared memory that a GPU's block may hold without asking for more, less a little for tickets and padding.
const SHARED_BYTES: usize = 47 << 10;
/// The part of `SHARED_BYTES` that holds the items. The rest holds a total for each warp, and three more.
const STAGE_BYTES: usize = 36 << 10;
/// With longer runs, a processor would hold fewer blocks, and so no more rows in all.
const MAX_RUN: usize = 23;
const MAX_WARPS: usize = 8;
/// Rows that take long go in smaller blocks, so that a few of them still spread over many processors.
const MAX_WARPS_FOR_HEAVY_ROWS: usize = 4;
/// On the host a warp operation switches between 32 coroutines, so runs are long, to make such operations rare.
const HOST_RUN: usize = 63;
const HOST_STAGE_BYTES: usize = 1 << 20;
const HOST_WARPS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub(super) warps: usize,
    /// The most rows that a lane combines at a time. It is odd, to avoid bank conflicts in shared memory.
    run: usize,
    /// The rows that a warp takes at a time: a run for each lane, or for fewer lanes if items are very wide.
    pub(super) warp_rows: usize,
}

impl Geometry {
    /// `shared_totals` is how many totals a block of one warp keeps in shared memory beside its items.
    pub(super) fn for_gpu(item_bytes: usize, rows_at_once: usize, shared_totals: usize) -> Result<Self> {
        let slot_bytes = item_bytes.max(1).next_multiple_of(4);
        // The second bound is the smaller only for items so wide that the block has one warp.
        let room = STAGE_BYTES.min(SHARED_BYTES.saturating_sub(shared_totals * slot_bytes));
        match room / slot_bytes {
            0 => Err(Error::invalid(format!(
                "items of {item_bytes} bytes cannot be combined: the limit is {}",
                SHARED_BYTES / (shared_totals + 1) / 4 * 4
            ))),
            rows if rows_at_once == 1 => Ok(Self::within(rows, MAX_WARPS_FOR_HEAVY_ROWS, 1)),
            rows => Ok(Self::within(rows, MAX_WARPS, rows_at_once.clamp(1, MAX_RUN))),
        }
    }

    pub(super) fn for_host(item_bytes: usize) -> Self {
        Self::within(HOST_STAGE_BYTES / item_bytes.max(1), HOST_WARPS, HOST_RUN)
    }

    fn within(rows: usize, max_warps: usize, max_run: usize) -> Self {
        let warps = (rows / 32).clamp(1, max_warps);
        let run = ((rows / (32 * warps)).clamp(1, max_run) - 1) | 1;
        Self { warps, run, warp_rows: rows.min(32 * run) }
    }

    pub(super) fn constants(self) -> String {
        let Self { warps, run, warp_rows } = self;
        format!("constexpr unsigned WARPS = {warps}, RUN = {run}, WARP_ROWS = {warp_rows};")
    }
}
