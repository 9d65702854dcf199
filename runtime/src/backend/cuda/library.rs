//! Modules and their kernels.

use std::ffi::{CString, c_void};
use std::{mem, ptr};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::api::{self, KernelArguments, Raw};
use super::driver::{Context, Handle, INVALID_VALUE, NOT_FOUND, false_on_code};
use crate::backend::{Function, Geometry, Launch, Library, downcast};
use crate::error::{Error, Result};

pub(super) struct Module {
    context: &'static Context,
    raw: Handle<Raw>,
}

impl Module {
    /// # Safety
    /// A cubin or fatbin is whole: the driver takes no length, and follows the offsets in it.
    pub(super) unsafe fn load(context: &'static Context, image: &[u8]) -> Result<Self> {
        // The image is copied into words, since a fatbin must be aligned. A zero word follows,
        // since PTX must end in a NUL.
        let mut words: Vec<u64> = bytemuck::pod_collect_to_vec(image);
        words.push(0);
        let mut log = vec![0u8; 16 << 10];
        let mut options = [api::CU_JIT_ERROR_LOG_BUFFER, api::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        let mut raw = ptr::null_mut();
        let _loading = context.loading.lock();
        // SAFETY: the caller vouches for the image, and the log has the size that is announced.
        let result = unsafe {
            call!(
                context,
                cuModuleLoadDataEx(
                    &mut raw,
                    words.as_ptr().cast(),
                    2,
                    options.as_mut_ptr(),
                    values.as_mut_ptr()
                )
            )
        };
        match result {
            Ok(()) => Ok(Self { context, raw: Handle(raw) }),
            Err(Error::Backend { code, message, .. }) => {
                let log = String::from_utf8_lossy(&log).trim_end_matches('\0').into();
                Err(Error::Load { code, message, log })
            }
            Err(other) => Err(other),
        }
    }
}

impl Library for Module {
    fn function(&self, name: &str) -> Result<Option<Box<dyn Function>>> {
        let Ok(name) = CString::new(name) else { return Ok(None) };
        let mut raw = ptr::null_mut();
        let _loading = self.context.loading.lock();
        // SAFETY: the module is live, the pointer valid and the string terminated.
        if !false_on_code(NOT_FOUND, unsafe {
            call!(self.context, cuModuleGetFunction(&mut raw, self.raw.0, name.as_ptr()))
        })? {
            return Ok(None);
        }
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the function is live and the pointer valid.
            unsafe { call!(self.context, cuFuncGetAttribute(&mut value, which, raw)) }
                .map(|()| value.unsigned_abs())
        };
        Ok(Some(Box::new(Kernel {
            context: self.context,
            raw: Handle(raw),
            max_threads: attribute(api::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            static_shared_bytes: attribute(api::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize,
        })))
    }

    fn variable(&self, name: &str) -> Result<Option<(u64, usize)>> {
        let Ok(name) = CString::new(name) else { return Ok(None) };
        let mut address = 0;
        let mut bytes = 0;
        // SAFETY: the module is live, the pointers valid and the string terminated.
        let result = unsafe {
            call!(self.context, cuModuleGetGlobal_v2(&mut address, &mut bytes, self.raw.0, name.as_ptr()))
        };
        Ok(false_on_code(NOT_FOUND, result)?.then_some((address, bytes)))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and its owner has seen every launch end.
        _ = unsafe { call!(self.context, cuModuleUnload(self.raw.0)) };
    }
}

struct Kernel {
    context: &'static Context,
    raw: Handle<Raw>,
    max_threads: u32,
    static_shared_bytes: usize,
}

/// Calls `queue` with `launch` in the driver's form, whose pointers are valid only during that call.
#[inline]
pub(super) fn with_arguments(
    launch: &Launch<'_>,
    queue: impl FnOnce(&KernelArguments) -> Result<()>,
) -> Result<()> {
    let kernel: &Kernel = downcast(launch.function);
    let Geometry { grid, block, shared_bytes } = launch.geometry;
    kernel.allow_shared_bytes(shared_bytes)?;
    let start = launch.parameters.as_ptr().cast_mut();
    let mut pointers: SmallVec<[*mut c_void; 16]> =
        launch.offsets.iter().map(|&offset| start.wrapping_add(offset).cast()).collect();
    queue(&KernelArguments {
        function: kernel.raw.0,
        grid,
        block,
        shared_bytes: shared_bytes as u32,
        parameters: pointers.as_mut_ptr(),
        ..Default::default()
    })
}

impl Kernel {
    /// A block gets more than 48 KiB of shared memory only if its function has asked for it.
    fn allow_shared_bytes(&self, bytes: usize) -> Result<()> {
        if bytes + self.static_shared_bytes <= 48 << 10 {
            return Ok(());
        }
        // The limit only rises, since another thread may be about to launch with the present limit.
        static RAISING: Mutex<()> = Mutex::new(());
        let _raising = RAISING.lock();
        let limit = api::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let mut allowed = 0;
        // SAFETY: the function is live and the pointer valid.
        unsafe {
            call!(self.context, cuFuncGetAttribute(&mut allowed, limit, self.raw.0))?;
            call!(self.context, cuFuncSetAttribute(self.raw.0, limit, allowed.max(bytes as i32)))
        }
    }
}

impl Function for Kernel {
    fn max_threads(&self) -> u32 {
        self.max_threads
    }

    fn static_shared_bytes(&self) -> usize {
        self.static_shared_bytes
    }

    fn parameter_sizes(&self) -> Result<Option<Vec<usize>>> {
        type GetParamInfo = unsafe extern "C" fn(Raw, usize, *mut usize, *mut usize) -> i32;
        let mut address = ptr::null_mut();
        // SAFETY: the string is terminated and the pointer valid. Before CUDA 12.4, `address` stays null.
        unsafe {
            (self.context.api.cuGetProcAddress)(c"cuFuncGetParamInfo".as_ptr(), &mut address, 12_040, 0)
        };
        // SAFETY: this is the function's signature in `cuda.h`, and null becomes `None`.
        let Some(get) = (unsafe { mem::transmute::<*mut c_void, Option<GetParamInfo>>(address) }) else {
            return Ok(None);
        };

        let mut sizes = Vec::new();
        loop {
            let mut offset = 0;
            let mut size = 0;
            // SAFETY: the function is live and the pointers valid.
            let result = self.context.call("cuFuncGetParamInfo", || unsafe {
                get(self.raw.0, sizes.len(), &mut offset, &mut size)
            });
            // The only way to count the parameters is to ask for each, until the driver refuses an index.
            if !false_on_code(INVALID_VALUE, result)? {
                return Ok(Some(sizes));
            }
            sizes.push(size);
        }
    }
}
