//! Checked mode: where a kernel reports an index that is out of bounds.

use super::signature::Parameter;
use crate::array::DeviceArray;
use crate::error::{Error, Result};
use crate::memory::{Span, Stream};

/// The words of a `Report` in `view.cuh`: four to stand in for the element, then whether an index was out of
/// bounds, that index, the length, and one word to keep the alignment.
const WORDS: usize = 8;
const SLOT_BYTES: usize = WORDS * 8;

/// A slot for each leaf of each parameter of one launch.
pub(super) struct Report {
    words: DeviceArray<u64>,
    first_slots: Vec<usize>,
}

impl Report {
    pub(super) fn new(stream: &Stream, parameters: &[Parameter]) -> Result<Self> {
        let mut slots = 0;
        let first_slots = parameters.iter().map(|parameter| {
            let first = slots;
            slots += parameter.parts.iter().flatten().count();
            first
        });
        let first_slots = first_slots.collect();
        Ok(Self { words: DeviceArray::zeroed(stream, slots * WORDS)?, first_slots })
    }

    pub(super) fn slot(&self, parameter: usize, leaf: usize) -> Result<Span<'_>> {
        Ok(self.words.rows()?.span(0).part((self.first_slots[parameter] + leaf) * SLOT_BYTES, SLOT_BYTES))
    }

    /// Waits for the kernel, and fails with the first column that it indexed out of bounds.
    pub(super) fn check(&self, kernel: &str, parameters: &[Parameter]) -> Result<()> {
        for (slot, words) in self.words.to_vec()?.as_chunks::<WORDS>().0.iter().enumerate() {
            if let [_, _, _, _, 1, index, len, _] = *words {
                let parameter = self.first_slots.partition_point(|&first| first <= slot) - 1;
                let path =
                    parameters[parameter].layout.leaves()[slot - self.first_slots[parameter]].path().into();
                return Err(Error::KernelOutOfBounds {
                    kernel: kernel.into(),
                    parameter,
                    path,
                    index,
                    len: len as usize,
                });
            }
        }
        Ok(())
    }
}
