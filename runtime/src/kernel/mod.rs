//! Kernels: the generated C++ header, signatures and checked launches.

mod arguments;
mod builtin;
mod checked;
mod code;
mod header;
mod launch;
mod module;
pub mod param;
mod program;
mod signature;
mod spelling;

pub(crate) use arguments::Arguments;
pub(crate) use header::{HALF_CONVERSIONS, cpp_type};
pub use launch::Kernel;
pub use module::Module;
pub use program::Program;
