//! The CUDA backend: the only code that names cust.

#[macro_use]
mod driver;
mod fft;
mod graph;
mod library;
mod memory;
mod queue;
mod recent;
mod texture;

use std::sync::Arc;

use cust::device::DeviceAttribute as Attribute;

use self::driver::Context;
use self::memory::{PinnedMemory, Pool};
use super::{
    Backend, Compiler, FftPlan, Info, Launch, LaunchGraph, Library, Nvrtc, Pinned, Queue, Signal, Texture,
    TextureFormat, Transform,
};
use crate::{Error, Result};

pub(crate) struct Cuda {
    context: &'static Context,
    info: Info,
    pool: Arc<Pool>,
    max_pitch: usize,
    architecture: String,
    /// The latest major version whose NVRTC and cuFFT suit both the driver and the GPU.
    newest_toolkit: u32,
}

impl Cuda {
    pub(crate) fn open(ordinal: usize) -> Result<Self> {
        let context = Context::primary(ordinal)?;
        context.status()?;
        let device = context.device;
        let failed = |error: cust::error::CudaError| Error::Unavailable {
            what: "the GPU".into(),
            reason: error.to_string(),
        };
        let attribute = |which| device.get_attribute(which).map(i32::unsigned_abs).map_err(failed);
        let (major, minor) =
            (attribute(Attribute::ComputeCapabilityMajor)?, attribute(Attribute::ComputeCapabilityMinor)?);

        let (mut driver_version, mut max_shared_bytes) = (0, 0);
        let opt_in = cust::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        // SAFETY: both pointers are valid.
        unsafe {
            call!(context, cuDriverGetVersion(&mut driver_version))?;
            call!(context, cuDeviceGetAttribute(&mut max_shared_bytes, opt_in, device.as_raw()))?;
        }

        let info = Info {
            name: device.name().map_err(failed)?,
            ordinal: Some(ordinal),
            is_host: false,
            alignment: attribute(Attribute::TextureAlignment)? as usize,
            total_memory: device.total_memory().map_err(failed)?,
            max_grid: [
                attribute(Attribute::MaxGridDimX)?,
                attribute(Attribute::MaxGridDimY)?,
                attribute(Attribute::MaxGridDimZ)?,
            ],
            max_block: [
                attribute(Attribute::MaxBlockDimX)?,
                attribute(Attribute::MaxBlockDimY)?,
                attribute(Attribute::MaxBlockDimZ)?,
            ],
            max_shared_bytes: max_shared_bytes as usize,
            // CUDA 12.1 raised it, for Volta and later.
            max_parameter_bytes: if major >= 7 && driver_version >= 12_010 { 32_764 } else { 4_096 },
            processors: attribute(Attribute::MultiprocessorCount)? as usize,
        };
        Ok(Self {
            context,
            info,
            pool: Arc::new(Pool::new(context)?),
            max_pitch: attribute(Attribute::MaxPitch)? as usize,
            architecture: format!("sm_{major}{minor}"),
            // CUDA 13 has dropped what came before Turing.
            newest_toolkit: if (major, minor) < (7, 5) {
                12
            } else {
                (driver_version.unsigned_abs() / 1000).max(12)
            },
        })
    }
}

impl Backend for Cuda {
    fn info(&self) -> &Info {
        &self.info
    }

    fn status(&self) -> Result<()> {
        self.context.status()
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::Stream::new(self)?))
    }

    unsafe fn foreign_queue(&self, raw: usize, owner: Box<dyn Send + Sync>) -> Result<Box<dyn Queue>> {
        // SAFETY: the caller's promise.
        Ok(Box::new(unsafe { queue::Stream::foreign(self, raw, owner)? }))
    }

    fn signal(&self, timed: bool) -> Result<Arc<dyn Signal>> {
        Ok(Arc::new(queue::Event::new(self.context, timed)?))
    }

    fn pinned(&self, bytes: usize) -> Result<Box<dyn Pinned>> {
        Ok(Box::new(PinnedMemory::new(self.context, bytes)?))
    }

    fn reserved_bytes(&self) -> usize {
        self.pool.reserved_bytes()
    }

    fn reachable_bytes(&self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both pointers are valid.
        unsafe { call!(self.context, cuMemGetInfo_v2(&mut free, &mut total))? };
        Ok(free + self.reserved_bytes())
    }

    fn trim(&self) -> Result<()> {
        self.pool.trim()
    }

    #[cfg(feature = "dlpack")]
    fn wait_for_other_libraries(&self) -> Result<()> {
        unsafe extern "C" {
            fn cuCtxSynchronize() -> i32;
        }
        // SAFETY: it takes no argument.
        self.context.call("cuCtxSynchronize", || unsafe { cuCtxSynchronize() })
    }

    fn compiler(&self) -> Result<Box<dyn Compiler>> {
        Ok(Box::new(Nvrtc::new(self.architecture.clone(), self.newest_toolkit)?))
    }

    unsafe fn load(&self, image: &[u8]) -> Result<Box<dyn Library>> {
        // SAFETY: the caller vouches for the image.
        Ok(Box::new(unsafe { library::Module::load(self.context, image)? }))
    }

    unsafe fn graph(&self, launches: &mut dyn Iterator<Item = Launch<'_>>) -> Result<Box<dyn LaunchGraph>> {
        // SAFETY: the caller's promise.
        Ok(Box::new(unsafe { graph::Graph::new(self.context, launches)? }))
    }

    fn texture_width(&self, format: TextureFormat) -> Result<usize> {
        texture::width(self.context, format)
    }

    fn texture(&self, address: u64, texels: usize, format: TextureFormat) -> Result<Box<dyn Texture>> {
        Ok(Box::new(texture::Object::new(self.context, address, texels, format)?))
    }

    fn find_fft_library(&self) -> Result<()> {
        fft::Plan::find_library(self)
    }

    fn plan_fft(&self, transform: &Transform) -> Result<Box<dyn FftPlan>> {
        Ok(Box::new(fft::Plan::new(self, transform)?))
    }
}
