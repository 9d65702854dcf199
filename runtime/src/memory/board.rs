//! A little device memory that stays with a stream, for the blocks of a launch to tell each other their
//! results. Each kernel leaves the board fit for the next, so a launch needs no allocation and no zeroing.

use super::timeline::Timeline;
use super::{Parameters, Stream};
use crate::error::Result;

const BOARD_BYTES: usize = 256 << 10;
/// Kernels number their launches in 32 bits. The board is zeroed again before a number can recur.
const LAUNCHES_PER_ZEROING: u32 = 1 << 31;

pub(super) struct Board {
    address: u64,
    launches_left: u32,
}

impl Stream {
    /// Points word `index` of `parameters` at the board, whose first `bytes` hold zeros or what earlier
    /// launches have left there. Then calls `launch`, which queues one kernel on this stream. Returns false
    /// instead if the board is too small, or there is no memory for it.
    pub(crate) fn with_board<'a>(
        &self,
        bytes: usize,
        parameters: &mut Parameters<'a>,
        index: usize,
        launch: impl FnOnce(&mut Parameters<'a>) -> Result<()>,
    ) -> Result<bool> {
        if bytes > BOARD_BYTES {
            return Ok(false);
        }
        let mut slot = self.timeline.board.lock();
        if slot.is_none() {
            let address = self.timeline.allocate(BOARD_BYTES)?;
            *slot = address.map(|address| Board { address, launches_left: 0 });
        }
        let Some(board) = &mut *slot else { return Ok(false) };
        if board.launches_left == 0 {
            // SAFETY: the board has these bytes, and only this stream touches or frees them.
            unsafe { self.timeline.zero_untracked(board.address, BOARD_BYTES)? };
            board.launches_left = LAUNCHES_PER_ZEROING;
        }
        board.launches_left -= 1;
        // The stream's own order is all that the board needs, so it has no tracker.
        parameters.words[index] = board.address;
        launch(parameters).map(|()| true)
    }
}

impl Timeline {
    pub(super) fn free_board(&self) -> Result<()> {
        let board = self.board.lock().take();
        // SAFETY: the board was allocated with this size, and all its uses are earlier on this timeline.
        board.map_or(Ok(()), |board| unsafe { self.free(board.address, BOARD_BYTES) })
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // The free fails only if the device is lost, and then its memory is gone anyway.
        _ = self.free_board();
    }
}
