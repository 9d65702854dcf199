//! The host backend: real memory, a thread for each stream, and CUDA C++ built for the CPU.

mod block;
mod compiler;
mod fft;
mod graph;
mod library;
mod memory;
mod queue;
mod stacks;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{
    Backend, Compiler, FftPlan, Info, Launch, LaunchGraph, Library, Pinned, Queue, Signal, Texture,
    TextureFormat, Transform, cores,
};
use crate::error::{Error, Result};

pub(crate) struct Host {
    info: Info,
    pub(crate) state: Arc<State>,
}

/// What a host device shares with its queues.
#[derive(Default)]
pub(crate) struct State {
    fault: OnceLock<String>,
    /// Device memory, by address.
    blocks: Mutex<HashMap<u64, memory::Block>>,
    allocated_bytes: AtomicUsize,
    /// Each call to the backend counts this down, and the call that takes it from 1 to 0 fails.
    #[cfg(test)]
    pub(crate) calls_until_failure: AtomicUsize,
}

impl State {
    fn status(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |cause| Err(Error::ContextLost { cause: cause.clone() }))
    }

    /// Called wherever a GPU's driver could fail. It reports a fault, or a failure that a test has injected.
    fn call(&self) -> Result<()> {
        #[cfg(test)]
        if self.calls_until_failure.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1)) == Ok(1) {
            return Err(Error::Backend { call: "a call", code: -1, message: "injected".into() });
        }
        self.status()
    }
}

impl Host {
    /// The limits are an H100's, so that a launch that is refused there is refused here.
    pub(crate) fn new() -> Self {
        let info = Info {
            name: format!("host ({} threads)", cores()),
            ordinal: None,
            alignment: memory::ALIGNMENT,
            total_memory: usize::MAX,
            max_grid: [i32::MAX.unsigned_abs(), 65_535, 65_535],
            max_block: [1024, 1024, 64],
            max_shared_bytes: compiler::DYNAMIC_SHARED_BYTES,
            max_parameter_bytes: 32_764,
            processors: cores(),
        };
        Self { info, state: Arc::default() }
    }
}

impl Backend for Host {
    fn info(&self) -> &Info {
        &self.info
    }

    fn status(&self) -> Result<()> {
        self.state.status()
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        self.state.call()?;
        Ok(Box::new(queue::Worker::start(self.state.clone())?))
    }

    unsafe fn foreign_queue(&self, _: usize, _: Box<dyn Send + Sync>) -> Result<Box<dyn Queue>> {
        Err(Error::invalid("the host backend cannot work on a CUDA stream"))
    }

    fn signal(&self, _timed: bool) -> Result<Arc<dyn Signal>> {
        self.state.call()?;
        Ok(Arc::new(queue::Marker::new(self.state.clone())))
    }

    fn pinned(&self, bytes: usize) -> Result<Box<dyn Pinned>> {
        self.state.call()?;
        Ok(Box::new(memory::Block::new(bytes).ok_or(Error::OutOfHostMemory { requested: bytes })?))
    }

    fn reserved_bytes(&self) -> usize {
        self.state.allocated_bytes.load(Relaxed)
    }

    fn trim(&self) -> Result<()> {
        self.state.call()
    }

    fn compiler(&self) -> Result<Box<dyn Compiler>> {
        Ok(Box::new(compiler::SystemCompiler::find()?))
    }

    unsafe fn load(&self, image: &[u8]) -> Result<Box<dyn Library>> {
        self.state.call()?;
        // SAFETY: the caller vouches for the image and its initialisers.
        Ok(Box::new(unsafe { library::SharedObject::load(image)? }))
    }

    unsafe fn graph(&self, launches: &mut dyn Iterator<Item = Launch<'_>>) -> Result<Box<dyn LaunchGraph>> {
        Ok(Box::new(graph::Graph::new(self.state.clone(), launches)?))
    }

    fn texture_width(&self, _: TextureFormat) -> Result<usize> {
        Ok(1 << 30)
    }

    fn texture(&self, address: u64, _: usize, _: TextureFormat) -> Result<Box<dyn Texture>> {
        self.state.call()?;
        Ok(Box::new(TextureBase(address)))
    }

    fn find_fft_library(&self) -> Result<()> {
        Ok(())
    }

    fn plan_fft(&self, transform: &Transform) -> Result<Box<dyn FftPlan>> {
        self.state.call()?;
        fft::plan(transform)
    }
}

/// A fetch on the host is a load from this address.
struct TextureBase(u64);

impl Texture for TextureBase {
    fn handle(&self) -> u64 {
        self.0
    }
}
