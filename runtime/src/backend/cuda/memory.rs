//! Device memory from a stream-ordered pool, and pinned host memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, ptr};

use cust::sys::{self, CUmemPool_attribute as Setting};

use super::driver::{Context, Handle, OUT_OF_MEMORY, unless};
use crate::backend::Pinned;
use crate::{Error, Result};

/// A pool of our own, so that its settings and its reserve are not another library's.
pub(super) struct Pool {
    context: &'static Context,
    /// `None` where the device has no pools or `DEVICE_ELT_POOL=0`. Then each allocation is the
    /// driver's own, whose bounds compute-sanitizer can see.
    raw: Option<Handle<sys::CUmemoryPool>>,
    unpooled_bytes: AtomicUsize,
}

impl Pool {
    pub(super) fn new(context: &'static Context) -> Result<Self> {
        let mut pool = Self { context, raw: None, unpooled_bytes: AtomicUsize::new(0) };
        let (device, mut supported) = (context.device.as_raw(), 0);
        let attribute = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
        // SAFETY: the pointer is valid.
        unsafe { call!(context, cuDeviceGetAttribute(&mut supported, attribute, device))? };
        if supported == 0 || env::var_os("DEVICE_ELT_POOL").is_some_and(|value| value == "0") {
            return Ok(pool);
        }

        let properties = sys::CUmemPoolProps {
            allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: sys::CUmemLocation {
                type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: device,
            },
            win32SecurityAttributes: ptr::null_mut(),
            reserved: [0; 64],
        };
        let (mut raw, mut keep_all, mut never) = (ptr::null_mut(), u64::MAX, 0i32);
        // SAFETY: the pointers are valid, and each value has the type that its setting documents.
        unsafe {
            call!(context, cuMemPoolCreate(&mut raw, &properties))?;
            pool.raw = Some(Handle(raw));
            // By default the pool empties at each synchronisation, and must map memory anew.
            let threshold = Setting::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            call!(context, cuMemPoolSetAttribute(raw, threshold, (&raw mut keep_all).cast()))?;
            // Reuse must not make one stream wait for an unrelated one.
            let dependencies = Setting::CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
            call!(context, cuMemPoolSetAttribute(raw, dependencies, (&raw mut never).cast()))?;
        }
        Ok(pool)
    }

    /// Whether allocations come from the pool, and not straight from the driver.
    pub(super) fn is_in_use(&self) -> bool {
        self.raw.is_some()
    }

    /// # Safety
    /// `stream` is live.
    pub(super) unsafe fn allocate(&self, bytes: usize, stream: sys::CUstream) -> Result<Option<u64>> {
        let mut address = 0;
        // SAFETY: the pointer is valid, and the pool and stream are live.
        let result = unsafe {
            match self.raw {
                Some(pool) => {
                    call!(self.context, cuMemAllocFromPoolAsync(&mut address, bytes, pool.0, stream))
                }
                None => call!(self.context, cuMemAlloc_v2(&mut address, bytes))
                    .inspect(|()| _ = self.unpooled_bytes.fetch_add(bytes, Relaxed)),
            }
        };
        Ok(unless(OUT_OF_MEMORY, result)?.then_some(address))
    }

    /// # Safety
    /// As for `Queue::free`, on the live `stream`.
    pub(super) unsafe fn free(&self, address: u64, bytes: usize, stream: sys::CUstream) -> Result<()> {
        // SAFETY: every use is ordered before this point of the stream.
        unsafe {
            if self.raw.is_some() {
                return call!(self.context, cuMemFreeAsync(address, stream));
            }
            self.unpooled_bytes.fetch_sub(bytes, Relaxed);
            call!(self.context, cuStreamSynchronize(stream))?;
            call!(self.context, cuMemFree_v2(address))
        }
    }

    pub(super) fn reserved_bytes(&self) -> usize {
        let Some(pool) = self.raw else { return self.unpooled_bytes.load(Relaxed) };
        let (mut bytes, setting) = (0u64, Setting::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
        // SAFETY: the pool is live and this value is a `u64`. A lost context leaves it zero.
        _ = unsafe { call!(self.context, cuMemPoolGetAttribute(pool.0, setting, (&raw mut bytes).cast())) };
        bytes as usize
    }

    pub(super) fn trim(&self) -> Result<()> {
        // SAFETY: the pool is live.
        self.raw.map_or(Ok(()), |pool| unsafe { call!(self.context, cuMemPoolTrimTo(pool.0, 0)) })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if let Some(pool) = self.raw {
            // SAFETY: it is not used again. The driver keeps it until its queued frees have run.
            _ = unsafe { call!(self.context, cuMemPoolDestroy(pool.0)) };
        }
    }
}

pub(super) struct PinnedMemory {
    context: &'static Context,
    raw: Handle<*mut std::ffi::c_void>,
}

impl PinnedMemory {
    pub(super) fn new(context: &'static Context, bytes: usize) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is valid.
        let result =
            unsafe { call!(context, cuMemHostAlloc(&mut raw, bytes, sys::CU_MEMHOSTALLOC_PORTABLE)) };
        if !unless(OUT_OF_MEMORY, result)? {
            return Err(Error::OutOfHostMemory { requested: bytes });
        }
        // SAFETY: the driver has just given us these bytes, and does not promise their contents.
        unsafe { raw.write_bytes(0, bytes) };
        Ok(Self { context, raw: Handle(raw) })
    }
}

impl Pinned for PinnedMemory {
    fn address(&self) -> u64 {
        self.raw.0.expose_provenance() as u64
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        // SAFETY: it is ours, and its owner has seen every copy end.
        _ = unsafe { call!(self.context, cuMemFreeHost(self.raw.0)) };
    }
}
