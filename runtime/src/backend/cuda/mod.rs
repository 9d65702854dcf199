//! The CUDA backend, over the driver's functions in `api`.

mod api;
#[macro_use]
mod driver;
mod fft;
mod graph;
mod library;
#[cfg(feature = "cuda")]
mod linked;
mod memory;
mod queue;
mod recent;
mod texture;
#[cfg(feature = "cuda")]
mod with_cust;

use std::ffi::CStr;
use std::sync::Arc;

use self::driver::Context;
use self::memory::{PinnedMemory, Pool};
#[cfg(feature = "cuda")]
pub(crate) use self::with_cust::WithCust;
use super::{
    Backend, Compiler, FftPlan, Info, Launch, LaunchGraph, Library, Nvrtc, Pinned, Queue, Signal, Texture,
    TextureFormat, Transform,
};
use crate::error::Result;

pub(crate) struct Cuda {
    context: &'static Context,
    info: Info,
    pool: Arc<Pool>,
    max_pitch: usize,
}

impl Cuda {
    pub(crate) fn open(ordinal: usize) -> Result<Self> {
        let context = Context::primary(ordinal)?;
        context.status()?;
        let attribute = |which| context.attribute(which);
        let target = context.target;
        let mut total_memory = 0;
        let mut name = [0u8; 256];
        // SAFETY: the pointers are valid, and `name` is longer than the 255 bytes that the driver may write.
        unsafe {
            call!(context, cuDeviceTotalMem_v2(&mut total_memory, context.gpu))?;
            call!(context, cuDeviceGetName(name.as_mut_ptr().cast(), 255, context.gpu))?;
        }

        let info = Info {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            ordinal: Some(ordinal),
            alignment: attribute(api::CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)? as usize,
            total_memory,
            max_grid: [
                attribute(api::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                attribute(api::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                attribute(api::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            max_block: [
                attribute(api::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                attribute(api::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                attribute(api::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            max_shared_bytes: attribute(api::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            // CUDA 12.1 raised this limit, for Volta and later.
            max_parameter_bytes: if target.capability >= 70 && target.driver >= (12, 1) {
                32_764
            } else {
                4_096
            },
            processors: attribute(api::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
        };
        Ok(Self {
            context,
            info,
            pool: Arc::new(Pool::new(context)?),
            max_pitch: attribute(api::CU_DEVICE_ATTRIBUTE_MAX_PITCH)? as usize,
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
        let mut free = 0;
        let mut total = 0;
        // SAFETY: both pointers are valid.
        unsafe { call!(self.context, cuMemGetInfo_v2(&mut free, &mut total))? };
        Ok(free + self.reserved_bytes())
    }

    fn trim(&self) -> Result<()> {
        self.pool.trim()
    }

    fn wait_for_other_libraries(&self) -> Result<()> {
        // SAFETY: the call takes no argument.
        unsafe { call!(self.context, cuCtxSynchronize()) }
    }

    fn compiler(&self) -> Result<Box<dyn Compiler>> {
        Ok(Box::new(Nvrtc::find(self.context.target)?))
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
