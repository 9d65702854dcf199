//! Downloads whole records with the driver's own copy, which on one thread is faster than a copy through staging.

use std::mem::MaybeUninit;

use super::Converter;
use super::convert::{FLAG_BYTES, Report};
use crate::array::Rows;
use crate::error::{Error, Result};
use crate::memory::{Allocation, Buffer, without_holding};

/// Each of the driver's copies takes about a third of a millisecond to start, so large chunks are faster.
const MAX_SCRATCH_BYTES: usize = 256 << 20;
const MIN_SCRATCH_BYTES: usize = 32 << 20;
/// Between those sizes, the scratch is the memory that the program may use, divided by this.
const MEMORY_PER_SCRATCH: usize = 64;

impl Converter {
    /// Device memory in which to merge `rows`, a chunk at a time. `None` if there is no room.
    pub(super) fn scratch_for_download(&self, rows: &Rows<'_>) -> Result<Option<Allocation>> {
        let limit = rows.stream.device().memory_stats().limit_bytes.unwrap_or(usize::MAX);
        let memory = rows.stream.backend().info().total_memory.min(limit);
        let most_bytes = (memory / MEMORY_PER_SCRATCH).clamp(MIN_SCRATCH_BYTES, MAX_SCRATCH_BYTES);
        let chunk_rows = rows.len().min(most_bytes / self.record_bytes);
        match Allocation::new(rows.stream, chunk_rows * self.record_bytes) {
            Err(Error::OutOfMemory { .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Writes the records of `rows` to `slots`. At a chunk that has an invalid value, it stops and gives false.
    pub(super) fn download_through(
        &self,
        scratch: &Allocation,
        rows: &Rows<'_>,
        slots: &mut [MaybeUninit<u8>],
    ) -> Result<bool> {
        let chunk_bytes = scratch.span().bytes();
        let download_chunks = || {
            let mut flag = Buffer::take(rows.stream, FLAG_BYTES)?;
            flag.bytes()?.fill(0);
            for (index, part) in slots.chunks_mut(chunk_bytes).enumerate() {
                let first = index * chunk_bytes / self.record_bytes;
                let chunk = rows.narrow(first..first + part.len() / self.record_bytes);
                let records = scratch.span().part(0, part.len());
                self.merge(&chunk, records, Report::Flag(flag.span()))?;
                if *flag.bytes()? != [0; FLAG_BYTES] {
                    return Ok(false);
                }
                rows.stream.copy_to_pageable(records, part)?;
            }
            Ok(true)
        };
        // If a graph held a merge back and then lost it, the scratch's old bytes would be read as records.
        let outcome = without_holding(download_chunks);
        // A kernel's panic is reported before any other error, since it explains the invalid values that it left.
        rows.stream.end_wait().and(outcome)
    }
}
