//! Copies and fills as launches of one kernel.
//!
//! The driver has graph nodes for copies and fills, but cannot point a 2-D copy's node at other memory. A
//! launch can be given any arguments, so swapped or grown arrays need no new graph.

use crate::backend::{Copy2d, Geometry, Pattern};

pub(crate) const MOVER_NAME: &str = "device_elt_move";
pub(crate) const MOVER_SOURCE: &str = include_str!("mover.cu");

const BLOCK_THREADS: usize = 256;
const MAX_UNIT_BYTES: u64 = 16;
/// A larger copy or fill runs for longer than the driver takes to queue it, so a graph would save nothing.
const MAX_UNITS: usize = 1 << 20;

/// A launch of the mover.
pub(super) struct Move {
    pub(super) geometry: Geometry,
    /// `Move` in `mover.cu`.
    pub(super) words: [u64; 9],
    /// A hash of the source and destination addresses.
    pub(super) memory: u64,
}

impl Move {
    /// `None` if the work is better left to the driver.
    pub(super) fn copy(runs: Copy2d) -> Option<Self> {
        Self::new(runs, Pattern::ZERO)
    }

    /// `None` if the work is better left to the driver.
    pub(super) fn fill(address: u64, bytes: usize, pattern: Pattern) -> Option<Self> {
        Self::new(Copy2d::linear(0, address, bytes), pattern)
    }

    fn new(runs: Copy2d, pattern: Pattern) -> Option<Self> {
        let Copy2d { from, to, width, height, .. } = runs;
        let [from_pitch, to_pitch] = [runs.from_pitch, runs.to_pitch].map(|pitch| pitch as u64);
        let all_bits = from | from_pitch | to | to_pitch | width as u64 | MAX_UNIT_BYTES;
        let unit_bytes = 1usize << all_bits.trailing_zeros();
        let units_per_row = width / unit_bytes;
        let units = units_per_row.checked_mul(height).filter(|&units| units <= MAX_UNITS)?;
        if unit_bytes < pattern.period() {
            return None;
        }
        let [low, high]: [u64; 2] = bytemuck::cast(pattern.repeated);
        let [unit_bytes, units_per_row] = [unit_bytes, units_per_row].map(|count| count as u64);
        Some(Self {
            geometry: Geometry {
                grid: [units.div_ceil(BLOCK_THREADS) as u32, 1, 1],
                block: [BLOCK_THREADS as u32, 1, 1],
                shared_bytes: 0,
            },
            words: [from, from_pitch, to, to_pitch, unit_bytes, units_per_row, units as u64, low, high],
            memory: from.rotate_left(32) ^ to,
        })
    }
}
