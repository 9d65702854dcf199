//! Compiling, loading and launching.

use std::any::Any;
use std::path::PathBuf;

use super::{Dialect, Queue};
use crate::error::Result;

/// A C++ name that must be reachable in the compiled code.
#[derive(Debug)]
pub(crate) enum Symbol {
    Kernel(String),
    Variable(String),
}

/// One translation unit of CUDA C++.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unit<'a> {
    pub(crate) dialect: Dialect,
    pub(crate) header: &'a str,
    /// The user's text. Messages count its lines from 1.
    pub(crate) source: &'a str,
    pub(crate) trailer: &'a str,
    pub(crate) symbols: &'a [Symbol],
    /// Absolute paths.
    pub(crate) include_dirs: &'a [PathBuf],
    pub(crate) cuda_options: &'a [String],
    pub(crate) host_options: &'a [String],
}

impl Unit<'_> {
    /// The file name under which messages cite the user's text.
    pub(crate) const SOURCE_NAME: &'static str = "kernel.cu";
    pub(crate) const HEADER_NAME: &'static str = "device_elt.cuh";

    /// The whole text to compile. `prelude` supplies the parts of CUDA that the compiler lacks.
    pub(super) fn text(&self, prelude: &str) -> String {
        let Self { dialect, header, source, trailer, .. } = self;
        let marker = dialect.marker();
        let names = dialect.names();
        format!(
            "#define {marker}\n{prelude}\n#line 1 \"{}\"\n{names}{header}\n#line 1 \"{}\"\n{source}\n\n{trailer}\n",
            Self::HEADER_NAME,
            Self::SOURCE_NAME
        )
    }
}

pub(crate) struct Image {
    pub(crate) bytes: Vec<u8>,
    /// The names that the unit's symbols have in this image, in the unit's order.
    pub(crate) names: Vec<String>,
}

pub(crate) trait Compiler {
    /// Changes whenever the same unit might compile to something else.
    fn identity(&self) -> String;
    fn compile(&self, unit: &Unit<'_>) -> Result<Image>;
}

/// Loaded code.
pub(crate) trait Library: Send + Sync {
    fn function(&self, name: &str) -> Result<Option<Box<dyn Function>>>;
    /// A global's address and size.
    fn variable(&self, name: &str) -> Result<Option<(u64, usize)>>;
}

/// A kernel, valid while its library is.
pub(crate) trait Function: Any + Send + Sync {
    /// The most threads that one block of this kernel may have.
    fn max_threads(&self) -> u32;
    fn static_shared_bytes(&self) -> usize;
    /// `None` if the backend cannot tell.
    fn parameter_sizes(&self) -> Result<Option<Vec<usize>>>;
}

/// The threads and the dynamic shared memory of a launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Geometry {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_bytes: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub(crate) function: &'a dyn Function,
    pub(crate) geometry: Geometry,
    pub(crate) parameters: &'a [u8],
    /// Where each parameter starts in `parameters`, which need not be aligned.
    pub(crate) offsets: &'a [usize],
}

/// Launches that run one after another, and that one call queues. Dropping it lets its queued runs finish.
pub(crate) trait LaunchGraph: Send + Sync {
    /// Changes one launch for the runs that are queued from now on.
    ///
    /// # Safety
    /// `launch` has the same function as the launch at `index`, and fits that function.
    unsafe fn replace(&mut self, index: usize, launch: &Launch<'_>) -> Result<()>;
    /// Queues all the launches. After an error, none of them has been queued.
    ///
    /// # Safety
    /// Each of its launches is as [`Queue::launch`] demands.
    unsafe fn run(&mut self, queue: &dyn Queue) -> Result<()>;
}
