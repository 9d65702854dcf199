//! Device memory from a stream-ordered pool, and pinned host memory.

use std::{env, ptr};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::api::{self, PoolProperties, Raw};
use super::driver::{Context, Handle, OUT_OF_MEMORY, false_on_code};
use crate::backend::Pinned;
use crate::error::{Error, Result};

/// A pool of our own, so that its settings and its reserve are not another library's.
pub(super) struct Pool {
    context: &'static Context,
    /// `None` where the driver makes no pool, or `DEVICE_ELT_POOL=0`. Then each allocation comes straight
    /// from the driver, so that compute-sanitizer can see its bounds.
    raw: Option<Handle<Raw>>,
    /// The address and size of each allocation that came straight from the driver.
    unpooled: Mutex<FxHashMap<u64, usize>>,
}

impl Pool {
    pub(super) fn new(context: &'static Context) -> Result<Self> {
        let mut pool = Self { context, raw: None, unpooled: Mutex::default() };
        let is_supported = context.attribute(api::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
        if !is_supported || env::var_os("DEVICE_ELT_POOL").is_some_and(|value| value == "0") {
            return Ok(pool);
        }

        let properties = PoolProperties {
            allocation_type: api::CU_MEM_ALLOCATION_TYPE_PINNED,
            location_type: api::CU_MEM_LOCATION_TYPE_DEVICE,
            gpu: context.gpu,
            ..Default::default()
        };
        let mut raw = ptr::null_mut();
        let mut keep_all = u64::MAX;
        let mut never = 0i32;
        // SAFETY: the pointers are valid, and each value has the type that its setting documents.
        unsafe {
            // A pool reserves a vast range of addresses, which `ulimit -v` may forbid.
            if call!(context, cuMemPoolCreate(&mut raw, &properties)).is_err() {
                return context.status().map(|()| pool);
            }
            pool.raw = Some(Handle(raw));
            // By default the pool empties at each synchronisation, and must map memory anew.
            let threshold = api::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            call!(context, cuMemPoolSetAttribute(raw, threshold, (&raw mut keep_all).cast()))?;
            // Reuse must not make one stream wait for an unrelated one.
            let dependencies = api::CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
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
    pub(super) unsafe fn allocate(&self, bytes: usize, stream: Raw) -> Result<Option<u64>> {
        let mut address = 0;
        if let Some(pool) = self.raw {
            // SAFETY: the pointer is valid, and the pool and stream are live.
            let result =
                unsafe { call!(self.context, cuMemAllocFromPoolAsync(&mut address, bytes, pool.0, stream)) };
            if false_on_code(OUT_OF_MEMORY, result)? {
                return Ok(Some(address));
            }
        }
        // A pool can run out long before the memory does, as on a Jetson.
        // SAFETY: the pointer is valid.
        if !false_on_code(OUT_OF_MEMORY, unsafe { call!(self.context, cuMemAlloc_v2(&mut address, bytes)) })?
        {
            return Ok(None);
        }
        self.unpooled.lock().insert(address, bytes);
        Ok(Some(address))
    }

    /// # Safety
    /// As for `Queue::free`, on the live `stream`.
    pub(super) unsafe fn free(&self, address: u64, stream: Raw) -> Result<()> {
        let is_pooled = self.unpooled.lock().remove(&address).is_none();
        // SAFETY: every use is ordered before this point of the stream.
        unsafe {
            if is_pooled {
                return call!(self.context, cuMemFreeAsync(address, stream));
            }
            call!(self.context, cuStreamSynchronize(stream))?;
            call!(self.context, cuMemFree_v2(address))
        }
    }

    pub(super) fn reserved_bytes(&self) -> usize {
        let mut pooled = 0u64;
        let setting = api::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
        if let Some(pool) = self.raw {
            // SAFETY: the pool is live and this attribute is a `u64`. A lost context leaves `pooled` zero.
            _ = unsafe {
                call!(self.context, cuMemPoolGetAttribute(pool.0, setting, (&raw mut pooled).cast()))
            };
        }
        pooled as usize + self.unpooled.lock().values().sum::<usize>()
    }

    pub(super) fn trim(&self) -> Result<()> {
        // SAFETY: the pool is live.
        self.raw.map_or(Ok(()), |pool| unsafe { call!(self.context, cuMemPoolTrimTo(pool.0, 0)) })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if let Some(pool) = self.raw {
            // SAFETY: the pool is not used again. The driver keeps it until its queued frees have run.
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
            unsafe { call!(context, cuMemHostAlloc(&mut raw, bytes, api::CU_MEMHOSTALLOC_PORTABLE)) };
        if !false_on_code(OUT_OF_MEMORY, result)? {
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
        // SAFETY: the memory is ours, and its owner has seen every copy end.
        _ = unsafe { call!(self.context, cuMemFreeHost(self.raw.0)) };
    }
}
