//! What a device must offer, over plain bytes and addresses. The layers above check the
//! arguments once, for every backend.
//!
//! An address is a device or pinned pointer as an integer. One backend's objects are only ever
//! given back to that backend.

mod bytes;
mod code;
pub(crate) mod cuda;
mod fft;
pub(crate) mod host;
mod nvrtc;
pub(crate) mod profiler;
pub(crate) mod standard;
mod texture;
mod threads;
mod toolkit;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use bytes::{Copy2d, Pattern};
pub(crate) use code::{Compiler, Function, Geometry, Image, Launch, LaunchGraph, Library, Symbol, Unit};
pub(crate) use fft::{FftBuffers, FftKind, FftPlan, Transform};
use nvrtc::Nvrtc;
pub(crate) use standard::Dialect;
pub use texture::{Channel, TextureFormat};
pub(crate) use threads::{cores, in_parallel};

use crate::error::Result;

pub(crate) struct Info {
    pub(crate) name: String,
    /// The CUDA device's number, or `None` on the host backend.
    pub(crate) ordinal: Option<usize>,
    /// The alignment of every allocation, and of a texture's base.
    pub(crate) alignment: usize,
    pub(crate) total_memory: usize,
    pub(crate) max_grid: [u32; 3],
    pub(crate) max_block: [u32; 3],
    pub(crate) max_shared_bytes: usize,
    pub(crate) max_parameter_bytes: usize,
    /// How many units run blocks side by side: a GPU's multiprocessors, or the host's cores.
    pub(crate) processors: usize,
}

impl Info {
    /// Whether the device's memory and code are the host's own. Such a device has no raw streams, takes no
    /// prebuilt code, and runs a library's initialisers when it loads it.
    pub(crate) fn is_host(&self) -> bool {
        self.ordinal.is_none()
    }
}

pub(crate) trait Backend: Send + Sync {
    fn info(&self) -> &Info;
    /// Fails once a kernel has faulted.
    fn status(&self) -> Result<()>;
    fn queue(&self) -> Result<Box<dyn Queue>>;
    /// # Safety
    /// `raw` is null or a `CUstream` that lives as long as `owner`.
    unsafe fn foreign_queue(&self, raw: usize, owner: Box<dyn Send + Sync>) -> Result<Box<dyn Queue>>;
    fn signal(&self, timed: bool) -> Result<Arc<dyn Signal>>;
    fn pinned(&self, bytes: usize) -> Result<Box<dyn Pinned>>;
    /// The bytes that the allocator holds, in use or not.
    fn reserved_bytes(&self) -> usize;
    /// The bytes that the allocator holds, plus those that it could still get from the system.
    fn reachable_bytes(&self) -> Result<usize> {
        Ok(self.info().total_memory)
    }
    /// Gives unused reserve back to the system.
    fn trim(&self) -> Result<()>;
    /// Blocks until the work that other libraries have queued on the device has ended.
    #[allow(dead_code, reason = "only some features need it")]
    fn wait_for_other_libraries(&self) -> Result<()> {
        Ok(())
    }

    fn compiler(&self) -> Result<Box<dyn Compiler>>;
    /// # Safety
    /// `image` is well formed, and its initialisers are sound to run.
    unsafe fn load(&self, image: &[u8]) -> Result<Box<dyn Library>>;
    /// Builds a graph of `launches`, without running it.
    ///
    /// # Safety
    /// Each launch fits its function, whose library outlives the graph.
    unsafe fn graph(&self, launches: &mut dyn Iterator<Item = Launch<'_>>) -> Result<Box<dyn LaunchGraph>>;

    /// The most texels that one texture can span.
    fn texture_width(&self, format: TextureFormat) -> Result<usize>;
    /// Makes a texture, without reading its memory. `address` is aligned, and `texels` is at most `texture_width`.
    fn texture(&self, address: u64, texels: usize, format: TextureFormat) -> Result<Box<dyn Texture>>;

    /// Fails if the library that plans FFTs is missing.
    fn find_fft_library(&self) -> Result<()>;
    fn plan_fft(&self, transform: &Transform) -> Result<Box<dyn FftPlan>>;
}

/// Runs work in order, while the caller goes on. Dropping the queue lets the work finish.
pub(crate) trait Queue: Any + Send + Sync {
    /// `None` if there is no room. The memory is usable from this point of the queue on.
    fn allocate(&self, bytes: usize) -> Result<Option<u64>>;
    /// # Safety
    /// The arguments are those of an allocation, all of whose uses are ordered before this.
    unsafe fn free(&self, address: u64, bytes: usize) -> Result<()>;
    /// # Safety
    /// The bytes stay valid, and nothing else touches them, until this has run. They are whole values of
    /// `pattern`, with the alignment that the pattern demands.
    unsafe fn fill(&self, address: u64, bytes: usize, pattern: Pattern) -> Result<()>;
    /// # Safety
    /// Both ends stay valid, and free of conflicting use, until this has run.
    unsafe fn copy(&self, copy: Copy2d) -> Result<()>;
    /// # Safety
    /// The launch fits the function, the function's library outlives the launch, and the kernel is sound.
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()>;

    fn record(&self, signal: &dyn Signal) -> Result<()>;
    /// Holds later work back until the signal's latest recording has been reached.
    fn wait(&self, signal: &dyn Signal) -> Result<()>;
    fn is_idle(&self) -> Result<bool>;
    fn synchronize(&self) -> Result<()>;
    /// Returns once the queue's work can touch memory no more, whatever has failed.
    fn drain(&self);
    /// The `CUstream`, or 0 on the host.
    fn raw(&self) -> usize;
    /// Whether the queue belongs to another library, which may queue work on it at any time.
    fn is_foreign(&self) -> bool {
        false
    }
}

/// Marks a point in a queue.
pub(crate) trait Signal: Any + Send + Sync {
    fn is_reached(&self) -> Result<bool>;
    fn wait(&self) -> Result<()>;
    /// Both signals must be timed and reached. The result is zero if `earlier` came later.
    fn elapsed_since(&self, earlier: &dyn Signal) -> Result<Duration>;
}

/// Initialised host memory that a queue can copy from and to, aligned to 256 bytes.
pub(crate) trait Pinned: Send + Sync {
    fn address(&self) -> u64;
}

pub(crate) trait Texture: Send + Sync {
    /// What a kernel fetches through.
    fn handle(&self) -> u64;
}

/// Downcasts a trait object to the backend's own type.
fn downcast<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().expect("an object is only given to the backend that made it")
}
