//! Moves chunks of columns through the staging buffers. The device never touches the caller's memory.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Chunks, ColumnSource, Drain, Fill};
use crate::Result;
use crate::array::Rows;
use crate::array::column_copy::Direction;
use crate::backend::Copy2d;
use crate::element::Placement;
use crate::memory::{Access, BUFFER_BYTES, Buffer};

/// A cache line.
const ALIGNMENT: usize = 64;
/// Sending this much between the columns takes less time than one more call.
const MAX_GAP_BYTES: usize = 32 << 10;

/// Some rows, and a buffer laid out for them.
pub(crate) struct Staged<'a> {
    rows: Rows<'a>,
    pub(crate) buffer: Buffer<'a>,
    placement: Placement,
}

impl<'a> Staged<'a> {
    /// The rows in about `bytes`, and no more than a buffer holds. Multiples of the alignment leave no
    /// gaps between its columns.
    pub(crate) fn rows_in(bytes: usize, row_bytes: usize) -> usize {
        let most = BUFFER_BYTES / row_bytes / ALIGNMENT * ALIGNMENT;
        (bytes / row_bytes + 1).next_multiple_of(ALIGNMENT).min(most).max(1)
    }

    pub(crate) fn place(rows: &Rows<'_>) -> Result<Placement> {
        rows.layout.place(rows.len(), ALIGNMENT)
    }

    pub(crate) fn new(rows: Rows<'a>, buffer: Buffer<'a>) -> Result<Self> {
        let placement = Self::place(&rows)?;
        assert!(placement.bytes <= BUFFER_BYTES, "a chunk fits a staging buffer");
        Ok(Self { rows, buffer, placement })
    }

    /// Queues the copy.
    pub(crate) fn copy(&mut self, direction: Direction) -> Result<()> {
        let (rows, base, offsets) = (&self.rows, self.buffer.address(), &self.placement.offsets);
        // SAFETY: both ends hold these rows. The columns are among the uses, and the buffer is not
        // touched or lent again until the copy has ended.
        self.buffer.submit(&rows.uses(direction.accesses().1), |queue| unsafe {
            rows.copy_pinned(queue, direction, |leaf| base + offsets[leaf] as u64)
        })
    }

    /// Each leaf's bytes, once the copy has ended.
    fn columns(&mut self) -> Result<SmallVec<[&mut [u8]; 16]>> {
        let (layout, mut rest) = (self.rows.layout, self.buffer.bytes()?);
        let mut columns: SmallVec<_> = layout.leaves().iter().map(|_| <&mut [u8]>::default()).collect();
        for &leaf in layout.memory_order.iter().rev() {
            let column;
            (rest, column) = rest.split_at_mut(self.placement.offsets[leaf]);
            columns[leaf] = &mut column[..self.rows.len() * layout.leaves()[leaf].size()];
        }
        Ok(columns)
    }
}

impl<'a> Rows<'a> {
    /// Overwrites every row with what `fill` writes, in parallel chunks.
    pub(crate) fn upload(&self, fill: Fill<'_>) -> Result<()> {
        if self.has_no_bytes() {
            return Ok(());
        }
        self.chunks().for_each(&|rows| self.upload_chunk(rows, fill))
    }

    pub(crate) fn upload_chunk(&self, rows: Range<usize>, fill: Fill<'_>) -> Result<()> {
        let mut staged = Staged::new(self.narrow(rows.clone()), Buffer::take(self.stream)?)?;
        let (start, bytes) = match staged.rows.spans()[..] {
            [span @ (_, bytes)] if bytes <= BUFFER_BYTES.min(staged.placement.bytes + MAX_GAP_BYTES) => span,
            _ => {
                fill(rows, &mut staged.columns()?)?;
                return staged.copy(Direction::Upload);
            }
        };
        // The buffer is laid out as the device is, so that one copy does for every size of leaf.
        let offsets =
            (0..self.layout.leaves().len()).map(|leaf| (staged.rows.address(leaf) - start) as usize);
        staged.placement = Placement { offsets: offsets.collect(), bytes };
        fill(rows, &mut staged.columns()?)?;
        let copy = Copy2d::linear(staged.buffer.address(), start, bytes);
        // SAFETY: as in `Staged::copy`; the span holds nothing but these rows and gaps.
        staged.buffer.submit(&self.uses(Access::Write), |queue| unsafe { queue.copy(copy) })
    }

    fn start_download(&self, rows: &Range<usize>, buffer: Result<Buffer<'a>>) -> Result<Staged<'a>> {
        let mut staged = Staged::new(self.narrow(rows.clone()), buffer?)?;
        staged.copy(Direction::Download).map(|()| staged)
    }
}

impl ColumnSource for Rows<'_> {
    fn chunks(&self) -> Chunks {
        Chunks::new(self.layout, self.len(), self.stream)
    }

    fn read(&self, chunks: &Chunks, drain: Drain<'_>) -> Result<()> {
        let outcome = chunks.run(&|supply| {
            let start = |buffer: &mut dyn FnMut() -> Option<Result<_>>| {
                let buffer = supply.has_more().then(buffer)??;
                supply.take().map(|rows| (self.start_download(&rows, buffer), rows))
            };
            let mut ahead = None;
            while let Some((staged, rows)) =
                ahead.take().or_else(|| start(&mut || Some(Buffer::take(self.stream))))
            {
                // The next chunk crosses the link while this one is drained.
                ahead = start(&mut || Buffer::take_extra(self.stream).transpose());
                let drained = staged.and_then(|mut staged| {
                    let columns = staged.columns()?;
                    drain(
                        rows.clone(),
                        &columns.iter().map(|column| &**column).collect::<SmallVec<[_; 16]>>(),
                    )
                });
                supply.report(&rows, drained);
            }
        });
        // A panic comes first, since it explains the invalid values that it has left.
        self.stream.report_panic().and(outcome)
    }
}
