//! How many threads a launch has, and the limits on that.

use crate::backend::{Function, Geometry, Info};

const DEFAULT_BLOCK: u32 = 256;
const WARP: u32 = 32;

/// The threads of a launch. A plain count converts into it.
///
/// ```
/// use device_elt::LaunchConfig;
///
/// let by_count = LaunchConfig::threads(1_000_000);
/// let tiled = LaunchConfig::grid([64, 64, 1], [16, 16, 1]).with_shared_bytes(4096);
/// # assert_ne!(by_count, tiled);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchConfig {
    threads: Threads,
    shared_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Threads {
    Count(usize),
    Grid { grid: [u32; 3], block: [u32; 3] },
}

impl LaunchConfig {
    /// At least `count` threads, in whole blocks of a multiple of 32. The surplus threads run too.
    pub fn threads(count: usize) -> Self {
        Self { threads: Threads::Count(count), shared_bytes: 0 }
    }

    /// A grid of blocks, each with these threads along x, y and z. An empty grid runs nothing.
    pub fn grid(blocks: [u32; 3], threads: [u32; 3]) -> Self {
        Self { threads: Threads::Grid { grid: blocks, block: threads }, shared_bytes: 0 }
    }

    /// Gives each block this much dynamic shared memory.
    #[must_use]
    pub fn with_shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    /// The geometry, or why the device or the kernel cannot run it.
    #[inline]
    pub(crate) fn resolve(&self, info: &Info, function: &dyn Function) -> Result<Geometry, String> {
        let max_threads = function.max_threads();
        let (grid, block) = match self.threads {
            Threads::Grid { grid, block } => (grid, block),
            Threads::Count(count) => {
                let block = (max_threads / WARP * WARP).clamp(WARP, DEFAULT_BLOCK);
                let most = u64::from(info.max_grid[0]) * u64::from(block);
                if count as u64 > most {
                    return Err(format!(
                        "{count} threads were asked for, but a launch by count has at most {most}"
                    ));
                }
                ([count.div_ceil(block as usize) as u32, 1, 1], [block, 1, 1])
            }
        };

        let exceeds =
            |size: [u32; 3], limit: [u32; 3]| size.iter().zip(limit).any(|(&size, limit)| size > limit);
        let threads = block.iter().map(|&extent| u128::from(extent)).product::<u128>();
        let static_bytes = function.static_shared_bytes();
        if threads == 0 || threads > max_threads.into() {
            Err(format!(
                "a block of {block:?} has {threads} threads, but this kernel takes 1 to {max_threads}"
            ))
        } else if exceeds(block, info.max_block) {
            Err(format!("a block of {block:?} is past the device's {:?}", info.max_block))
        } else if exceeds(grid, info.max_grid) {
            Err(format!("a grid of {grid:?} is past the device's {:?}", info.max_grid))
        } else if self.shared_bytes.saturating_add(static_bytes) > info.max_shared_bytes {
            let dynamic = self.shared_bytes;
            let most = info.max_shared_bytes;
            Err(format!(
                "{dynamic} bytes of dynamic and {static_bytes} of static shared memory are past the device's {most}"
            ))
        } else {
            Ok(Geometry { grid, block, shared_bytes: self.shared_bytes })
        }
    }
}

impl From<usize> for LaunchConfig {
    fn from(count: usize) -> Self {
        Self::threads(count)
    }
}
