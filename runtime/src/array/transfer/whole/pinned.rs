//! Whole records that lie in pinned memory.
//!
//! A kernel can reach pinned memory directly, but the copy engine is faster. So a large transfer goes through two
//! scratch buffers in turn: one is copied, on a stream beside the array's, while the kernel works on the other.

use std::ops::Range;

use super::Converter;
use super::convert::Report;
use crate::array::Rows;
use crate::error::{Error, Result};
use crate::memory::{Access, Allocation, Command, Span};

/// The size of each scratch buffer. The link is idle for up to 10 µs between two copies, which is 3% of the time
/// that it takes to copy this much.
const SCRATCH_BYTES: usize = 16 << 20;

struct Scratch {
    buffers: [Allocation; 2],
    record_bytes: usize,
    chunk_rows: usize,
    len: usize,
}

/// Some rows, their records in pinned memory, and their place in the scratch.
struct Chunk<'a> {
    rows: Range<usize>,
    pinned: Span<'a>,
    scratch: Span<'a>,
}

impl Scratch {
    /// `None` if the records are few or need no kernel, or if there is no room.
    fn new(rows: &Rows<'_>, converter: &Converter) -> Result<Option<Self>> {
        let record_bytes = converter.record_bytes;
        let chunk_rows = SCRATCH_BYTES / record_bytes;
        if rows.len() <= chunk_rows || converter.only_copies() {
            return Ok(None);
        }
        let buffer = || Allocation::new(rows.stream, SCRATCH_BYTES);
        match buffer().and_then(|first| Ok([first, buffer()?])) {
            Ok(buffers) => Ok(Some(Self { buffers, record_bytes, chunk_rows, len: rows.len() })),
            Err(Error::OutOfMemory { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn chunks<'a>(&'a self, records: Span<'a>) -> impl Iterator<Item = Chunk<'a>> {
        (0..self.len).step_by(self.chunk_rows).zip(self.buffers.iter().cycle()).map(move |(start, buffer)| {
            let rows = start..self.len.min(start + self.chunk_rows);
            let bytes = rows.len() * self.record_bytes;
            Chunk {
                rows,
                pinned: records.part(start * self.record_bytes, bytes),
                scratch: buffer.span().part(0, bytes),
            }
        })
    }
}

impl Converter {
    /// Queues the upload of a record for each of `rows`.
    pub(in crate::array) fn upload_pinned(&self, records: Span<'_>, rows: &Rows<'_>) -> Result<()> {
        let Some(scratch) = Scratch::new(rows, self)? else { return self.split(records, rows) };
        let copier = rows.stream.side_stream()?;
        let split = |chunk: Chunk<'_>| self.split(chunk.scratch, &rows.narrow(chunk.rows));
        let mut copied = None;
        for chunk in scratch.chunks(records) {
            // A copy waits for all kernels queued before it, so the previous chunk's kernel is queued after this copy.
            copier.submit(&[Command::copy(chunk.pinned, chunk.scratch)?])?;
            copied.replace(chunk).map_or(Ok(()), split)?;
        }
        copied.map_or(Ok(()), split)
    }

    /// Queues the download of `rows`. Each of `records` stays valid, and an invalid value fails the next wait.
    pub(in crate::array) fn download_pinned(&self, rows: &Rows<'_>, records: Span<'_>) -> Result<()> {
        let Some(scratch) = Scratch::new(rows, self)? else {
            return self.merge(rows, records, Report::AtNextWait { first_row: 0 });
        };
        let copier = rows.stream.side_stream()?;
        for chunk in scratch.chunks(records) {
            let report = Report::AtNextWait { first_row: chunk.rows.start };
            self.merge(&rows.narrow(chunk.rows), chunk.scratch, report)?;
            copier.submit(&[Command::copy(chunk.scratch, chunk.pinned)?])?;
        }
        // Makes a wait for the array's stream cover the last copy, and records that it does.
        rows.stream.submit(&[Command::hand_over(records, Access::Write)])
    }
}
