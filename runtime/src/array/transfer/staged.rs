//! Moves chunks of columns through the staging buffers. The device never touches the caller's memory.

use std::ops::Range;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Chunks, ColumnSource, Drain, Fill};
use crate::array::Rows;
use crate::array::column_copy::Direction;
use crate::backend::profiler;
use crate::element::Placement;
use crate::error::Result;
use crate::memory::{BUFFER_BYTES, Buffer};

/// A cache line.
const ALIGNMENT: usize = 64;
/// Uploading this many bytes of gaps between columns takes less time than one more call to the driver.
const MAX_GAP_BYTES: usize = 32 << 10;

/// Some rows, and a buffer laid out for them.
pub(crate) struct Staged<'a> {
    rows: Rows<'a>,
    pub(crate) buffer: Buffer<'a>,
    placement: Placement,
}

impl<'a> Staged<'a> {
    /// The number of rows in about `bytes`, and no more than a buffer holds. It is a multiple of the alignment where
    /// rows are narrow enough, which leaves no gaps between the buffer's columns.
    pub(crate) fn rows_in(bytes: usize, row_bytes: usize) -> usize {
        let most = BUFFER_BYTES / row_bytes / ALIGNMENT * ALIGNMENT;
        (bytes / row_bytes + 1).next_multiple_of(ALIGNMENT).min(most).max(1)
    }

    pub(crate) fn place(rows: &Rows<'_>) -> Result<Placement> {
        rows.layout.place(rows.len(), ALIGNMENT)
    }

    /// Waits for a buffer if need be.
    pub(crate) fn new(rows: Rows<'a>) -> Result<Self> {
        let placement = Self::place(&rows)?;
        Ok(Self { buffer: Buffer::take(rows.stream, placement.bytes)?, rows, placement })
    }

    /// Like [`new`](Self::new). If the gaps are small, the buffer gets the same layout as the device's allocation, so
    /// that one copy moves every column, and not one for each size of leaf.
    fn for_upload(rows: Rows<'a>) -> Result<Self> {
        let mut placement = Self::place(&rows)?;
        if let [stretch] = rows.stretches()[..]
            && stretch.bytes() <= BUFFER_BYTES.min(placement.bytes + MAX_GAP_BYTES)
        {
            let offsets =
                rows.spans().map(|span| stretch.distance_to(span).expect("the stretch holds every leaf"));
            placement = Placement { offsets: offsets.collect(), bytes: stretch.bytes() };
        }
        Ok(Self { buffer: Buffer::take(rows.stream, placement.bytes)?, rows, placement })
    }

    /// Like `new`, but `None` if no buffer is at hand. It is for a caller that holds one already, and so must not wait.
    pub(crate) fn extra(rows: Rows<'a>) -> Result<Option<Self>> {
        let placement = Self::place(&rows)?;
        Ok(Buffer::take_extra(rows.stream, placement.bytes)?.map(|buffer| Self { rows, buffer, placement }))
    }

    /// Queues the copy.
    pub(crate) fn copy(&mut self, direction: Direction) -> Result<()> {
        self.rows.copy_pinned(direction, self.buffer.span(), |leaf| self.placement.offsets[leaf])
    }

    /// Overwrites what earlier transfers have left between the columns. It waits for the buffer's copies.
    pub(crate) fn zero_gaps(&mut self) -> Result<()> {
        let bytes = self.buffer.bytes()?;
        for leaf in 0..self.placement.offsets.len() {
            let end = self.placement.offset(self.rows.layout, leaf, self.rows.len());
            bytes[end..end.next_multiple_of(ALIGNMENT)].fill(0);
        }
        Ok(())
    }

    /// Each leaf's bytes, once the copy has ended.
    fn columns(&mut self) -> Result<SmallVec<[&mut [u8]; 16]>> {
        Ok(self.placement.split(self.rows.layout, self.buffer.bytes()?, 0..self.rows.len()))
    }
}

impl<'a> Rows<'a> {
    /// Overwrites every row with what `fill` writes, in parallel chunks.
    pub(crate) fn upload(&self, fill: Fill<'_>) -> Result<()> {
        if self.has_no_bytes() {
            return Ok(());
        }
        let _range = self.profiler_range(Direction::Upload);
        self.chunks().for_each(&|rows| self.upload_chunk(rows, fill))
    }

    pub(crate) fn upload_chunk(&self, rows: Range<usize>, fill: Fill<'_>) -> Result<()> {
        let mut staged = Staged::for_upload(self.narrow(rows.clone()))?;
        fill(rows, &mut staged.columns()?)?;
        staged.copy(Direction::Upload)
    }

    /// One row's leaves, end to end.
    pub(super) fn download_row(&self, index: usize) -> Result<Vec<u8>> {
        let bytes = Mutex::new(Vec::new());
        self.narrow(index..index + 1).read(&Chunks::single(1), &|_, columns| {
            *bytes.lock() = columns.concat();
            Ok(())
        })?;
        Ok(bytes.into_inner())
    }

    pub(crate) fn profiler_range(&self, direction: Direction) -> Option<profiler::Range> {
        let verb = match direction {
            Direction::Upload => "upload",
            Direction::Download => "download",
        };
        profiler::range(|| format!("{verb} {} of {}", self.len(), self.layout.name))
    }

    fn start_download(&self, rows: Range<usize>, buffer: Buffer<'a>) -> Result<Staged<'a>> {
        let rows = self.narrow(rows);
        let mut staged = Staged { placement: Staged::place(&rows)?, rows, buffer };
        if !staged.rows.has_no_bytes() {
            staged.copy(Direction::Download)?;
        }
        Ok(staged)
    }
}

impl ColumnSource for Rows<'_> {
    fn chunks(&self) -> Chunks {
        Chunks::new(self.layout, self.len(), self.stream)
    }

    fn read(&self, chunks: &Chunks, drain: Drain<'_>) -> Result<()> {
        let _range = self.profiler_range(Direction::Download);
        // With no column there is no copy to wait for, whose end would show that the kernel for these rows has ended.
        if self.layout.leaves().is_empty() {
            self.stream.rule_out_panics()?;
        }
        let bytes = Staged::place(&self.narrow(0..chunks.rows.min(self.len())))?.bytes;
        chunks.download(
            self.stream,
            bytes,
            |rows, buffer| self.start_download(rows, buffer),
            |rows, mut staged| {
                let columns = staged.columns()?;
                drain(rows, &columns.iter().map(|column| &**column).collect::<SmallVec<[_; 16]>>())
            },
        )
    }
}
