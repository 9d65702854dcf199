//! The driver's functions, structs and constants, as far as we use them.
//!
//! Without the `cuda` feature, the table of functions is filled from the driver at run time. With it, cust
//! links the driver and fills the table, and each declaration here is checked against cust's at compile time.
//! Enums are plain integers, since a newer driver's values would be invalid in a Rust enum.

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

/// A context, stream, event, module, function, pool or graph.
pub(super) type Raw = *mut c_void;
/// A GPU's handle.
pub(super) type Gpu = i32;

macro_rules! driver_functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// Each function returns a status.
        #[allow(non_snake_case)]
        pub(super) struct Api { $(pub(super) $name: unsafe extern "C" fn($($parameter),*) -> i32,)* }

        impl Api {
            #[cfg(feature = "cuda")]
            fn find() -> Result<Self, String> {
                Ok(Self {$($name: {
                    let theirs: unsafe extern "C" fn($(driver_functions!(@infer $parameter)),*) -> _ = cust::sys::$name;
                    // SAFETY: cust's type and ours declare the same C function.
                    unsafe { super::linked::Redeclare::redeclare(theirs) }
                },)*})
            }

            #[cfg(not(feature = "cuda"))]
            fn find() -> Result<Self, String> {
                let library = crate::backend::toolkit::open_file("libcuda.so.1".as_ref())
                    .map_err(|reason| format!("{reason}; is NVIDIA's driver installed?"))?;
                Ok(Self {$(
                    // SAFETY: the signature is the one in `cuda.h`, and the library stays loaded.
                    $name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| concat!("it is too old, and lacks ", stringify!($name)))?,
                )*})
            }
        }
    };
    (@infer $parameter:ty) => { _ };
}

driver_functions! {
    cuInit(u32);
    cuDriverGetVersion(*mut i32);
    cuGetErrorString(i32, *mut *const c_char);
    cuGetProcAddress(*const c_char, *mut Raw, i32, u64);
    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut Gpu, i32);
    cuDeviceGetName(*mut c_char, i32, Gpu);
    cuDeviceTotalMem_v2(*mut usize, Gpu);
    cuDeviceGetAttribute(*mut i32, u32, Gpu);
    cuDeviceGetTexture1DLinearMaxWidth(*mut usize, u32, u32, Gpu);
    cuDevicePrimaryCtxRetain(*mut Raw, Gpu);
    cuCtxGetCurrent(*mut Raw);
    cuCtxSetCurrent(Raw);
    cuCtxSynchronize();

    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemGetAddressRange_v2(*mut u64, *mut usize, u64);
    cuPointerGetAttribute(*mut c_void, u32, u64);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemHostAlloc(*mut Raw, usize, u32);
    cuMemFreeHost(Raw);
    cuMemPoolCreate(*mut Raw, *const PoolProperties);
    cuMemPoolDestroy(Raw);
    cuMemPoolGetAttribute(Raw, u32, *mut c_void);
    cuMemPoolSetAttribute(Raw, u32, *mut c_void);
    cuMemPoolTrimTo(Raw, usize);
    cuMemAllocFromPoolAsync(*mut u64, usize, Raw, Raw);
    cuMemFreeAsync(u64, Raw);
    cuMemcpyAsync(u64, u64, usize, Raw);
    cuMemcpy2DAsync_v2(*const PitchedCopy, Raw);
    cuMemsetD8Async(u64, u8, usize, Raw);
    cuMemsetD16Async(u64, u16, usize, Raw);
    cuMemsetD32Async(u64, u32, usize, Raw);
    cuMemsetD2D32Async(u64, usize, u32, usize, usize, Raw);

    cuStreamCreate(*mut Raw, u32);
    cuStreamDestroy_v2(Raw);
    cuStreamGetCtx(Raw, *mut Raw);
    cuStreamQuery(Raw);
    cuStreamSynchronize(Raw);
    cuStreamWaitEvent(Raw, Raw, u32);
    cuEventCreate(*mut Raw, u32);
    cuEventDestroy_v2(Raw);
    cuEventRecord(Raw, Raw);
    cuEventQuery(Raw);
    cuEventSynchronize(Raw);
    cuEventElapsedTime(*mut f32, Raw, Raw);

    cuModuleLoadDataEx(*mut Raw, *const c_void, u32, *mut u32, *mut *mut c_void);
    cuModuleUnload(Raw);
    cuModuleGetFunction(*mut Raw, Raw, *const c_char);
    cuModuleGetGlobal_v2(*mut u64, *mut usize, Raw, *const c_char);
    cuFuncGetAttribute(*mut i32, u32, Raw);
    cuFuncSetAttribute(Raw, u32, i32);
    cuLaunchKernel(Raw, u32, u32, u32, u32, u32, u32, u32, Raw, *mut *mut c_void, *mut *mut c_void);
    cuTexObjectCreate(*mut u64, *const LinearResource, *const TextureReading, *const c_void);
    cuTexObjectDestroy(u64);

    cuGraphCreate(*mut Raw, u32);
    cuGraphDestroy(Raw);
    cuGraphAddKernelNode(*mut Raw, Raw, *const Raw, usize, *const KernelArguments);
    cuGraphInstantiateWithFlags(*mut Raw, Raw, u64);
    cuGraphExecKernelNodeSetParams(Raw, Raw, *const KernelArguments);
    cuGraphExecDestroy(Raw);
    cuGraphLaunch(Raw, Raw);
}

impl Api {
    /// The error says why the driver cannot be used.
    pub(super) fn get() -> Result<&'static Self, &'static str> {
        static API: OnceLock<Result<Api, String>> = OnceLock::new();
        API.get_or_init(Self::find).as_ref().map_err(String::as_str)
    }
}

/// Declares each constant under its name in `cuda.h`. A group starts with the name of the enum that cust has
/// it in, if any, so that the values can be checked against cust's.
macro_rules! driver_constants {
    ($($($enum:ident)? { $($name:ident = $value:literal,)* })*) => {$(
        $(pub(super) const $name: u32 = $value;)*

        #[cfg(feature = "cuda")]
        const _: () = {
            use cust::sys$(::$enum)?::{$($name),*};
            $(assert!($name as u32 == $value);)*
        };
    )*};
}

driver_constants! {
    { CU_MEMHOSTALLOC_PORTABLE = 1, CU_TRSF_READ_AS_INTEGER = 1, }
    CUdevice_attribute {
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 6,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 7,
        CU_DEVICE_ATTRIBUTE_MAX_PITCH = 11,
        CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT = 14,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
        CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
    }
    CUfunction_attribute {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    }
    CUmemPool_attribute {
        CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES = 3,
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4,
        CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT = 5,
    }
    CUarray_format {
        CU_AD_FORMAT_UNSIGNED_INT8 = 1,
        CU_AD_FORMAT_UNSIGNED_INT16 = 2,
        CU_AD_FORMAT_UNSIGNED_INT32 = 3,
        CU_AD_FORMAT_SIGNED_INT8 = 8,
        CU_AD_FORMAT_SIGNED_INT16 = 9,
        CU_AD_FORMAT_SIGNED_INT32 = 10,
        CU_AD_FORMAT_FLOAT = 32,
    }
    CUpointer_attribute { CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9, }
    CUjit_option { CU_JIT_ERROR_LOG_BUFFER = 5, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6, }
    CUevent_flags { CU_EVENT_BLOCKING_SYNC = 1, CU_EVENT_DISABLE_TIMING = 2, }
    CUstream_flags { CU_STREAM_NON_BLOCKING = 1, }
    CUmemorytype { CU_MEMORYTYPE_UNIFIED = 4, }
    CUmemAllocationType { CU_MEM_ALLOCATION_TYPE_PINNED = 1, }
    CUmemLocationType { CU_MEM_LOCATION_TYPE_DEVICE = 1, }
    CUresourcetype { CU_RESOURCE_TYPE_LINEAR = 2, }
}

/// Declares each struct beside its name in `cuda.h`. A field that we set is followed by its name in `cuda.h`;
/// we leave the others zero.
macro_rules! driver_structs {
    ($($name:ident = $theirs:ident { $($field:ident: $ty:ty $(= $($their_field:ident).+)?,)* })*) => {$(
        #[repr(C)]
        #[derive(Default)]
        pub(super) struct $name { $(pub(super) $field: $ty,)* }

        #[cfg(feature = "cuda")]
        const _: () = {
            use std::mem::offset_of;

            use cust::sys::$theirs;
            assert!(size_of::<$name>() == size_of::<$theirs>() && align_of::<$name>() == align_of::<$theirs>());
            $($(assert!(offset_of!($name, $field) == offset_of!($theirs, $($their_field).+));)?)*
        };
    )*};
}

driver_structs! {
    PoolProperties = CUmemPoolProps {
        allocation_type: u32 = allocType,
        _handle_types: u32,
        location_type: u32 = location.type_,
        gpu: Gpu = location.id,
        _rest: [u64; 9],
    }
    PitchedCopy = CUDA_MEMCPY2D {
        _from_corner: [usize; 2],
        from_type: u32 = srcMemoryType,
        _from_host: usize,
        from: u64 = srcDevice,
        _from_array: usize,
        from_pitch: usize = srcPitch,
        _to_corner: [usize; 2],
        to_type: u32 = dstMemoryType,
        _to_host: usize,
        to: u64 = dstDevice,
        _to_array: usize,
        to_pitch: usize = dstPitch,
        width: usize = WidthInBytes,
        height: usize = Height,
    }
    KernelArguments = CUDA_KERNEL_NODE_PARAMS {
        function: Raw = func,
        grid: [u32; 3] = gridDimX,
        block: [u32; 3] = blockDimX,
        shared_bytes: u32 = sharedMemBytes,
        parameters: *mut *mut c_void = kernelParams,
        _extra: usize,
    }
    LinearResource = CUDA_RESOURCE_DESC {
        resource_type: u32 = resType,
        address: u64 = res.linear.devPtr,
        format: u32 = res.linear.format,
        channels: u32 = res.linear.numChannels,
        bytes: usize = res.linear.sizeInBytes,
        _rest: [u64; 14],
    }
    TextureReading = CUDA_TEXTURE_DESC {
        _modes: [u32; 4],
        flags: u32 = flags,
        _rest: [u32; 21],
    }
}
