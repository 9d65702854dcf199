//! Plans of cuFFT, which is opened at run time. cuFFT is built on the runtime API, and so works in
//! whichever context is current.

use std::ffi::c_int;
use std::ptr;

use arrayvec::ArrayVec;

use super::Cuda;
use super::driver::Context;
use crate::backend::toolkit::{LibraryCache, Search, functions};
use crate::backend::{FftBuffers, FftKind, FftPlan, Queue, Transform};
use crate::error::{Error, Result};

type Handle = c_int;

const FORWARD: c_int = -1;
const INVERSE: c_int = 1;

// Device pointers and streams are declared as integers, which are passed in the same way.
functions!(Api {
    cufftCreate(*mut Handle);
    cufftDestroy(Handle);
    cufftSetAutoAllocation(Handle, c_int);
    cufftMakePlanMany64(Handle, c_int, *mut i64, *mut i64, i64, i64, *mut i64, i64, i64, c_int, i64, *mut usize);
    cufftSetStream(Handle, usize);
    cufftSetWorkArea(Handle, u64);
    cufftExecC2C(Handle, u64, u64, c_int);
    cufftExecZ2Z(Handle, u64, u64, c_int);
    cufftExecR2C(Handle, u64, u64);
    cufftExecD2Z(Handle, u64, u64);
    cufftExecC2R(Handle, u64, u64);
    cufftExecZ2D(Handle, u64, u64);
});

fn api(cuda: &Cuda) -> Result<&'static Api> {
    static FOUND: LibraryCache<Api> = LibraryCache::new();
    FOUND.get("cuFFT", cuda.context.target, || {
        // The number in cuFFT's file name is one below the major version of its CUDA.
        let files: Vec<_> =
            cuda.context.target.majors().map(|major| format!("libcufft.so.{}", major - 1)).collect();
        let mut search = Search::new("DEVICE_ELT_CUFFT", &files);
        let found = search.next().map(|(library, _)| Api::load(library));
        found.unwrap_or_else(|| Err(search.failure(&cuda.context.target.install_advice("libcufft", "cufft"))))
    })
}

/// Calls cuFFT with `$context` current, and gives a `Result` whose error names `$transform`.
macro_rules! cufft {
    ($api:expr, $context:expr, $transform:expr, $function:ident($($argument:expr),*)) => {
        match $context.enter(|| ($api.$function)($($argument),*)) {
            0 => Ok(()),
            code => Err(error(stringify!($function), code, $transform)),
        }
    };
    ($plan:expr, $function:ident($($argument:expr),*)) => {
        cufft!($plan.api, $plan.context, &$plan.transform, $function($plan.handle $(, $argument)*))
    };
}

pub(super) struct Plan {
    api: &'static Api,
    context: &'static Context,
    handle: Handle,
    transform: Transform,
    work_bytes: usize,
}

impl Plan {
    pub(super) fn find_library(cuda: &Cuda) -> Result<()> {
        api(cuda).map(drop)
    }

    pub(super) fn new(cuda: &Cuda, transform: &Transform) -> Result<Self> {
        let api = api(cuda)?;
        let context = cuda.context;
        let mut handle = 0;
        let _loading = context.loading.lock();
        // SAFETY: the pointer is valid.
        unsafe { cufft!(api, context, transform, cufftCreate(&mut handle))? };
        let mut plan = Self { api, context, handle, transform: transform.clone(), work_bytes: 0 };

        let mut extents: ArrayVec<i64, 3> = transform.extents.iter().map(|&extent| extent as i64).collect();
        let rank = extents.len() as c_int;
        let batch = transform.batch as i64;
        let kind = cufft_type(transform);
        // Without an embedding, the strides and distances are ignored and the signals lie end to end.
        let extents = extents.as_mut_ptr();
        let packed = ptr::null_mut();
        let mut work_bytes = 0;
        // SAFETY: the handle is live, there are `rank` extents, and one GPU has one work area.
        unsafe {
            cufft!(plan, cufftSetAutoAllocation(0))?;
            cufft!(
                plan,
                cufftMakePlanMany64(rank, extents, packed, 1, 1, packed, 1, 1, kind, batch, &mut work_bytes)
            )?;
        }
        // The planner may still be uploading its tables on the legacy stream, which our streams do not wait for.
        // SAFETY: null names the legacy stream.
        unsafe { call!(context, cuStreamSynchronize(ptr::null_mut()))? };
        plan.work_bytes = work_bytes;
        Ok(plan)
    }
}

impl FftPlan for Plan {
    fn work_bytes(&self) -> usize {
        self.work_bytes
    }

    unsafe fn execute(&self, queue: &dyn Queue, buffers: FftBuffers) -> Result<()> {
        let FftBuffers { input, output, work } = buffers;
        // SAFETY: the caller vouches for the buffers, and keeps other threads from the handle
        // between these calls. Each function is the one for the plan's type.
        unsafe {
            cufft!(self, cufftSetStream(queue.raw()))?;
            cufft!(self, cufftSetWorkArea(work))?;
            match (self.transform.kind, self.transform.is_double) {
                (FftKind::Forward, false) => cufft!(self, cufftExecC2C(input, output, FORWARD)),
                (FftKind::Forward, true) => cufft!(self, cufftExecZ2Z(input, output, FORWARD)),
                (FftKind::Inverse, false) => cufft!(self, cufftExecC2C(input, output, INVERSE)),
                (FftKind::Inverse, true) => cufft!(self, cufftExecZ2Z(input, output, INVERSE)),
                (FftKind::RealForward, false) => cufft!(self, cufftExecR2C(input, output)),
                (FftKind::RealForward, true) => cufft!(self, cufftExecD2Z(input, output)),
                (FftKind::RealInverse, false) => cufft!(self, cufftExecC2R(input, output)),
                (FftKind::RealInverse, true) => cufft!(self, cufftExecZ2D(input, output)),
            }
        }
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: the plan is not used again, and its executions have ended, as `execute` demands.
        _ = unsafe { cufft!(self, cufftDestroy()) };
    }
}

fn cufft_type(transform: &Transform) -> c_int {
    let [single, double] = match transform.kind {
        FftKind::Forward | FftKind::Inverse => [0x29, 0x69],
        FftKind::RealForward => [0x2a, 0x6a],
        FftKind::RealInverse => [0x2c, 0x6c],
    };
    if transform.is_double { double } else { single }
}

/// cuFFT has no function that describes a code.
#[cold]
fn error(call: &'static str, code: c_int, Transform { extents, batch, .. }: &Transform) -> Error {
    let cause = match code {
        2 => "cuFFT has no memory for its tables",
        5 => "cuFFT met an internal error",
        6 => "cuFFT could not launch its kernels",
        7 => "cuFFT could not start",
        8 | 14 | 16 => "cuFFT does not support the size",
        17..=19 => "cuFFT could not build its kernels, for which it needs NVRTC and nvJitLink",
        _ => "cuFFT refused the call",
    };
    Error::Backend {
        call,
        code,
        message: format!("{cause}, in a batch of {batch} transforms of {extents:?}"),
    }
}
