//! A little device memory that stays with a stream, for the blocks of a launch to tell each other
//! their results. Kernels leave it fit for the next, so a launch needs no allocation and no zeroing.

use super::timeline::Timeline;
use super::{Stream, Uses};
use crate::Result;

const BOARD_BYTES: usize = 256 << 10;
/// Kernels number their launches in 32 bits. The board is zeroed again before a number can recur.
const LAUNCHES_PER_ZEROING: u32 = 1 << 31;

pub(super) struct Board {
    address: u64,
    launches_left: u32,
}

impl Stream {
    /// Calls `launch` with the address of `bytes` that hold zeros, or what earlier launches through
    /// here have left. It queues one kernel on this stream, which needs to name no use for them.
    /// `None` if the board is too small, or there is no memory for it.
    pub(crate) fn with_board(
        &self,
        bytes: usize,
        launch: impl FnOnce(u64) -> Result<()>,
    ) -> Result<Option<()>> {
        if bytes > BOARD_BYTES {
            return Ok(None);
        }
        let mut slot = self.timeline.board.lock();
        if slot.is_none() {
            let address = self.timeline.queue.allocate(BOARD_BYTES)?;
            *slot = address.map(|address| Board { address, launches_left: 0 });
        }
        let Some(board) = &mut *slot else { return Ok(None) };
        if board.launches_left == 0 {
            // SAFETY: the board has these bytes, and only this stream touches or frees them.
            self.submit(&Uses::default(), |queue| unsafe { queue.zero(board.address, BOARD_BYTES) })?;
            board.launches_left = LAUNCHES_PER_ZEROING;
        }
        board.launches_left -= 1;
        launch(board.address).map(Some)
    }
}

impl Timeline {
    pub(super) fn free_board(&self) -> Result<()> {
        let board = self.board.lock().take();
        // SAFETY: it was allocated with this size, and all its uses are earlier on this queue.
        board.map_or(Ok(()), |board| unsafe { self.queue.free(board.address, BOARD_BYTES) })
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // It fails only with the device, whose memory is then gone anyway.
        _ = self.free_board();
    }
}
