//! Launches that are kept for later, with copies of their parameters. They own no array.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHasher;

use crate::backend::{Geometry, Launch};
use crate::memory::LoadedKernel;

#[derive(Default)]
pub(super) struct Batch {
    launches: Vec<Kept>,
    words: Vec<u64>,
    offsets: Vec<usize>,
    kernels: FxHasher,
    memory: FxHasher,
}

struct Kept {
    kernel: Arc<LoadedKernel>,
    geometry: Geometry,
    words: Range<usize>,
    offsets: Range<usize>,
}

impl Batch {
    /// `memory` is a hash of the addresses that the launch reaches.
    #[inline]
    pub(super) fn push(
        &mut self,
        kernel: &Arc<LoadedKernel>,
        geometry: Geometry,
        words: &[u64],
        offsets: &[usize],
        memory: u64,
    ) {
        self.kernels.write_usize(Arc::as_ptr(kernel).addr());
        self.memory.write_u64(memory);
        self.launches.push(Kept {
            kernel: kernel.clone(),
            geometry,
            words: append(&mut self.words, words),
            offsets: append(&mut self.offsets, offsets),
        });
    }

    /// The batch keeps its capacity, so that a later step allocates nothing.
    pub(super) fn clear(&mut self) {
        self.launches.clear();
        self.words.clear();
        self.offsets.clear();
        self.kernels = FxHasher::default();
        self.memory = FxHasher::default();
    }

    pub(super) fn len(&self) -> usize {
        self.launches.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.launches.is_empty()
    }

    /// A hash of which kernels the batch launches, in their order.
    pub(super) fn shape(&self) -> u64 {
        self.kernels.finish()
    }

    /// A hash of the batch's shape, and of the memory that each launch reaches.
    pub(super) fn placement(&self) -> u64 {
        self.shape() ^ self.memory.finish().rotate_left(1)
    }

    /// Whether both batches launch the same kernels in the same order.
    pub(super) fn has_shape_of(&self, other: &Self) -> bool {
        let mut pairs = self.launches.iter().zip(&other.launches);
        self.shape() == other.shape()
            && self.len() == other.len()
            && pairs.all(|(ours, theirs)| Arc::ptr_eq(&ours.kernel, &theirs.kernel))
    }

    pub(super) fn launches(&self) -> impl Iterator<Item = Launch<'_>> {
        self.launches.iter().map(|kept| Launch {
            function: &*kept.kernel.function,
            geometry: kept.geometry,
            parameters: bytemuck::cast_slice(&self.words[kept.words.clone()]),
            offsets: &self.offsets[kept.offsets.clone()],
        })
    }

    /// The launches that differ from those of `earlier`, which has the same shape, with their indices.
    pub(super) fn changes_since<'a>(&'a self, earlier: &Self) -> impl Iterator<Item = (usize, Launch<'a>)> {
        let pairs = self.launches().zip(earlier.launches()).enumerate();
        pairs.filter_map(|(index, (new, old))| {
            let is_same = new.geometry == old.geometry
                && new.parameters == old.parameters
                && new.offsets == old.offsets;
            (!is_same).then_some((index, new))
        })
    }
}

#[inline]
fn append<T: Copy>(all: &mut Vec<T>, more: &[T]) -> Range<usize> {
    let start = all.len();
    all.extend_from_slice(more);
    start..all.len()
}
