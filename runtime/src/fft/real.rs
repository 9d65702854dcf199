//! The two precisions.

use crate::element::{DeviceElt, Float};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::kernel::param::Signature;
use crate::memory::Stream;

/// The precision of a transform: `f32` or `f64`.
pub trait Real: DeviceElt + Copy + Float + Sealed {}

pub trait Sealed {
    /// The C++ that goes before our kernels' source, to define `Real`.
    const PREFIX: &str;
}

impl Real for f32 {}
impl Real for f64 {}

impl Sealed for f32 {
    const PREFIX: &str = "using Real = float;";
}

impl Sealed for f64 {
    const PREFIX: &str = "using Real = double;";
}

/// The kernel `name` of `source`, in which `Real` is `T`.
pub(super) fn kernel<T: Real, S: Signature + 'static>(
    stream: &Stream,
    name: &'static str,
    source: &'static str,
) -> Result<Kernel<S>> {
    Kernel::builtin(stream, name, T::PREFIX, source)
}
