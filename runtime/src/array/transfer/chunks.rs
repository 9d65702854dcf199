//! Divides a transfer among threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Staged;
use crate::backend::in_parallel;
use crate::element::Layout;
use crate::error::{Error, Result};
use crate::memory::{BUFFER_BYTES, Buffer, Stream};

/// Below this, starting a thread takes about as long as its work.
const BYTES_PER_THREAD: usize = 768 << 10;
/// Below this, a chunk's driver calls take longer than its copy.
const MIN_CHUNK_BYTES: usize = 384 << 10;
/// More than one chunk each, so that a thread can work on one while another is being copied.
const CHUNKS_PER_THREAD: usize = 2;

pub(crate) struct Chunks {
    pub(crate) len: usize,
    /// The number of rows in each chunk but the last.
    pub(crate) rows: usize,
    threads: usize,
}

/// Hands chunks out in order, until one fails.
struct Supply<'a> {
    chunks: &'a Chunks,
    next: AtomicUsize,
    failure: Mutex<Option<(usize, Error)>>,
}

impl Chunks {
    /// Chunks that each fit a staging buffer. The number of threads and the size of a chunk grow with the transfer, so
    /// small and large transfers take the same path, and a small one stays on the caller's thread.
    pub(crate) fn new(layout: &Layout, len: usize, stream: &Stream) -> Self {
        let row_bytes = layout.row_bytes();
        Self::of_size(row_bytes, len, stream, |chunk_bytes| Staged::rows_in(chunk_bytes, row_bytes))
    }

    /// Like [`new`](Self::new), for whole records. Each chunk leaves `spare_bytes` of its buffer free.
    pub(super) fn of_records(record_bytes: usize, len: usize, stream: &Stream, spare_bytes: usize) -> Self {
        // A multiple of this many records starts on a cache line.
        const GROUP: usize = 64;
        let rows_in =
            |bytes: usize| (bytes.min(BUFFER_BYTES - spare_bytes) / record_bytes / GROUP).max(1) * GROUP;
        Self::of_size(record_bytes, len, stream, rows_in)
    }

    /// `rows_in(bytes)` gives the number of rows in a chunk of about that many bytes.
    fn of_size(row_bytes: usize, len: usize, stream: &Stream, rows_in: impl Fn(usize) -> usize) -> Self {
        if row_bytes == 0 {
            return Self::single(len);
        }
        let bytes = len.saturating_mul(row_bytes);
        let threads = (bytes / BYTES_PER_THREAD).clamp(1, stream.transfer_threads());
        let chunk_bytes = (bytes / (threads * CHUNKS_PER_THREAD)).max(MIN_CHUNK_BYTES);
        Self { len, rows: rows_in(chunk_bytes), threads }
    }

    /// One chunk, which the caller knows to fit a buffer.
    pub(crate) fn single(len: usize) -> Self {
        Self { len, rows: len.max(1), threads: 1 }
    }

    pub(crate) fn count(&self) -> usize {
        self.len.div_ceil(self.rows)
    }

    pub(crate) fn index_of(&self, chunk: &Range<usize>) -> usize {
        chunk.start / self.rows
    }

    pub(crate) fn for_each(&self, work: &(dyn Fn(Range<usize>) -> Result<()> + Sync)) -> Result<()> {
        self.run(&|supply| {
            while let Some(rows) = supply.take() {
                supply.report(&rows, work(rows.clone()));
            }
        })
    }

    /// For each chunk, `start` queues a download into a buffer of `buffer_bytes`, and `finish` then reads the buffer.
    /// While `finish` runs, the thread's next chunk crosses the link.
    pub(super) fn download<'a, Started>(
        &self,
        stream: &'a Stream,
        buffer_bytes: usize,
        start: impl Fn(Range<usize>, Buffer<'a>) -> Result<Started> + Sync,
        finish: impl Fn(Range<usize>, Started) -> Result<()> + Sync,
    ) -> Result<()> {
        let outcome = self.run(&|supply| {
            let start_next = |take_buffer: &dyn Fn() -> Option<Result<Buffer<'a>>>| {
                let buffer = supply.has_more().then(take_buffer)??;
                let rows = supply.take()?;
                Some((buffer.and_then(|buffer| start(rows.clone(), buffer)), rows))
            };
            let mut ahead = None;
            while let Some((started, rows)) =
                ahead.take().or_else(|| start_next(&|| Some(Buffer::take(stream, buffer_bytes))))
            {
                ahead = start_next(&|| Buffer::take_extra(stream, buffer_bytes).transpose());
                supply.report(&rows, started.and_then(|started| finish(rows.clone(), started)));
            }
        });
        // A kernel's panic is reported before any other error, since it explains the invalid values that it left.
        stream.end_wait().and(outcome)
    }

    /// Runs `worker` on each thread. As long as each worker finishes the chunks that it takes, the error that is
    /// returned is that of the first failing row.
    fn run(&self, worker: &(dyn Fn(&Supply<'_>) + Sync)) -> Result<()> {
        let supply = Supply { chunks: self, next: AtomicUsize::new(0), failure: Mutex::default() };
        in_parallel(self.threads, &|| worker(&supply));
        supply.failure.into_inner().map_or(Ok(()), |(_, error)| Err(error))
    }
}

impl Supply<'_> {
    fn take(&self) -> Option<Range<usize>> {
        let Chunks { len, rows, .. } = *self.chunks;
        let start = self
            .next
            .fetch_update(Relaxed, Relaxed, |start| (start < len).then(|| start + rows.min(len - start)))
            .ok()?;
        Some(start..start + rows.min(len - start))
    }

    fn has_more(&self) -> bool {
        self.next.load(Relaxed) < self.chunks.len
    }

    fn report(&self, chunk: &Range<usize>, outcome: Result<()>) {
        let Err(error) = outcome else { return };
        self.next.store(self.chunks.len, Relaxed);
        let mut failure = self.failure.lock();
        if failure.as_ref().is_none_or(|(start, _)| chunk.start < *start) {
            *failure = Some((chunk.start, error));
        }
    }
}
