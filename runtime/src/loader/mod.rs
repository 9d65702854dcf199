//! Compiles C++ through the caches, and launches kernels whose parameters the library lays out itself. It knows
//! nothing of element types.

mod cache;
mod config;
mod loaded;
mod raw;

pub(crate) use cache::compile;
pub use config::LaunchConfig;
pub(crate) use raw::RawKernel;

/// Defines `DEVICE_ELT_IN_PLACE`, for a kernel's parameter.
pub(crate) const IN_PLACE: &str = include_str!("in_place.cuh");
