//! What a backend must offer of Fourier transforms.

use arrayvec::ArrayVec;

use super::Queue;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FftKind {
    Forward,
    Inverse,
    /// From real values to a half spectrum.
    RealForward,
    /// From a half spectrum, which is Hermitian and gets overwritten, to real values.
    RealInverse,
}

/// `batch` unscaled transforms of row-major signals that lie end to end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Transform {
    pub(crate) kind: FftKind,
    /// Whether the values are `f64` and not `f32`.
    pub(crate) is_double: bool,
    /// There is at least one extent, and each is at least 2.
    pub(crate) extents: ArrayVec<usize, 3>,
    /// At least 1.
    pub(crate) batch: usize,
}

impl Transform {
    pub(crate) fn complex_bytes(&self) -> usize {
        if self.is_double { 16 } else { 8 }
    }

    pub(crate) fn input_bytes(&self) -> usize {
        self.side_bytes(self.kind == FftKind::RealForward)
    }

    pub(crate) fn output_bytes(&self) -> usize {
        self.side_bytes(self.kind == FftKind::RealInverse)
    }

    fn side_bytes(&self, is_real: bool) -> usize {
        let (&width, outer) = self.extents.split_last().expect("a transform has an axis");
        let line_bytes = match self.kind {
            _ if is_real => width * self.complex_bytes() / 2,
            FftKind::RealForward | FftKind::RealInverse => (width / 2 + 1) * self.complex_bytes(),
            FftKind::Forward | FftKind::Inverse => width * self.complex_bytes(),
        };
        self.batch * outer.iter().product::<usize>() * line_bytes
    }
}

/// Addresses, each aligned for a complex value.
#[derive(Clone, Copy)]
pub(crate) struct FftBuffers {
    pub(crate) input: u64,
    pub(crate) output: u64,
    /// An allocation of [`FftPlan::work_bytes`].
    pub(crate) work: u64,
}

pub(crate) trait FftPlan: Send + Sync {
    fn work_bytes(&self) -> usize;
    /// # Safety
    /// The buffers have the transform's sizes, and do not overlap, except that a complex transform's
    /// input may be its output. They and the plan stay valid, and free of conflicting use, until this
    /// has run. Any two executions of one plan conflict, both while they are queued and while they run.
    unsafe fn execute(&self, queue: &dyn Queue, buffers: FftBuffers) -> Result<()>;
}
