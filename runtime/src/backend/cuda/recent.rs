//! The last few small blocks that a stream has freed. Work on one stream runs in order, so the stream can
//! reuse such a block at once, and spare two calls to the driver that cost a quarter as much as a launch.

use arrayvec::ArrayVec;
use parking_lot::Mutex;

const MAX_BLOCKS: usize = 4;
/// The work on a larger block takes long enough to hide the driver's calls to free and allocate it.
const MAX_BYTES: usize = 2 << 20;

/// An address, and a size in bytes.
pub(super) type Block = (u64, usize);

/// Oldest first.
#[derive(Default)]
pub(super) struct RecentBlocks(Mutex<ArrayVec<Block, MAX_BLOCKS>>);

impl RecentBlocks {
    /// Takes out a block of exactly this size, and gives its address.
    pub(super) fn take(&self, bytes: usize) -> Option<u64> {
        let mut blocks = self.0.lock();
        let index = blocks.iter().rposition(|&(_, size)| size == bytes)?;
        Some(blocks.remove(index).0)
    }

    /// Returns any block that must really be freed: `block` if it is too large to keep, or the
    /// oldest if the list is full.
    pub(super) fn keep(&self, block @ (_, bytes): Block) -> Option<Block> {
        if bytes > MAX_BYTES {
            return Some(block);
        }
        let mut blocks = self.0.lock();
        let oldest = blocks.is_full().then(|| blocks.remove(0));
        blocks.push(block);
        oldest
    }

    pub(super) fn take_all(&self) -> impl Iterator<Item = Block> {
        self.0.lock().take().into_iter()
    }
}
