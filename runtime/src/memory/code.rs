//! Loaded code and FFT plans, as commands name them.

use std::sync::Arc;

use super::span::Memory;
use super::{Span, Stream, Tracked};
use crate::backend::{FftPlan, Function, Library, Transform};
use crate::error::Result;

/// A loaded library. For ordering, a launch counts as reading it, and the upload of a constant as writing it.
pub(crate) struct LoadedCode(pub(super) Tracked<Box<dyn Library>>);

/// A kernel, which keeps its code loaded.
pub(crate) struct LoadedKernel {
    pub(crate) function: Box<dyn Function>,
    pub(super) code: Arc<LoadedCode>,
}

impl LoadedCode {
    /// # Safety
    /// `image` is well formed, and its initialisers are sound to run.
    pub(crate) unsafe fn load(stream: &Stream, image: &[u8]) -> Result<Arc<Self>> {
        // SAFETY: the caller's promise.
        let library = Tracked::make(stream, 0, || unsafe { stream.backend().load(image) })?;
        Ok(Arc::new(Self(library)))
    }

    pub(crate) fn kernel(self: &Arc<Self>, symbol: &str) -> Result<Option<Arc<LoadedKernel>>> {
        let function = self.0.function(symbol)?;
        Ok(function.map(|function| Arc::new(LoadedKernel { function, code: self.clone() })))
    }

    pub(crate) fn variable(&self, symbol: &str) -> Result<Option<Span<'_>>> {
        // SAFETY: a global lives as long as its module, and only the module's launches touch it.
        let span = |(address, bytes)| unsafe { Span::new(self.0.tracker(), address, bytes, Memory::Device) };
        Ok(self.0.variable(symbol)?.map(span))
    }
}

/// An FFT plan. For ordering, an execution counts as writing the plan, so that no two executions run at once.
pub(crate) struct LoadedPlan {
    pub(super) plan: Tracked<Box<dyn FftPlan>>,
    pub(super) transform: Transform,
}

impl LoadedPlan {
    pub(crate) fn new(stream: &Stream, transform: &Transform) -> Result<Self> {
        let plan = Tracked::make(stream, 0, || stream.backend().plan_fft(transform))?;
        Ok(Self { plan, transform: transform.clone() })
    }

    pub(crate) fn work_bytes(&self) -> usize {
        self.plan.work_bytes()
    }
}
