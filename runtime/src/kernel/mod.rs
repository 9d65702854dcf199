//! Kernels: the generated C++ header, compiling, caching and checked launches.

mod arguments;
mod builtin;
mod cache;
mod checked;
mod code;
mod config;
mod header;
mod launch;
mod loaded;
mod module;
pub mod param;
mod program;
mod raw;
mod signature;
mod spelling;

pub(crate) use arguments::Arguments;
pub use config::LaunchConfig;
pub(crate) use header::{HALF_CONVERSIONS, cpp_type};
pub use launch::Kernel;
pub use module::Module;
pub use program::Program;
pub(crate) use raw::RawKernel;
