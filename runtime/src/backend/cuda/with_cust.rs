//! Makes, checks and drops cust's objects in our context.

use std::ptr;

use super::api::{self, Raw};
use super::driver::Context;
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct WithCust(&'static Context);

/// Drops one of cust's objects with its context current, which cust itself does not see to.
pub(crate) struct Owned<T>(&'static Context, Option<T>);

impl WithCust {
    pub(crate) fn on(ordinal: Option<usize>) -> Result<Self> {
        let ordinal =
            ordinal.ok_or_else(|| Error::invalid("cust works only with a GPU, not the host backend"))?;
        Context::primary(ordinal).map(Self)
    }

    pub(crate) fn owning<T>(self, object: T) -> Owned<T> {
        Owned(self.0, Some(object))
    }

    pub(crate) fn new_stream(self) -> Result<cust::stream::Stream> {
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is valid.
        unsafe { call!(self.0, cuStreamCreate(&mut raw, api::CU_STREAM_NON_BLOCKING))? };
        // SAFETY: the one field of cust's `Stream` is the handle, which it then owns. No constructor takes a handle.
        Ok(unsafe { std::mem::transmute::<Raw, cust::stream::Stream>(raw) })
    }

    /// The address of memory that cust may free, or 0 for no bytes.
    pub(crate) fn allocate(self, bytes: usize) -> Result<u64> {
        let mut address = 0;
        if bytes > 0 {
            // SAFETY: the pointer is valid.
            unsafe { call!(self.0, cuMemAlloc_v2(&mut address, bytes))? };
        }
        Ok(address)
    }

    /// Asks the driver whether these bytes are allocated on our GPU, since cust's `cast` can return a buffer
    /// whose memory it has freed.
    pub(crate) fn check_buffer(self, address: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let mut start = 0;
        let mut size = 0;
        let mut gpu = -1i32;
        let which_gpu = api::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
        // SAFETY: the pointers are valid, and this attribute is an `int`.
        let is_known = unsafe {
            call!(self.0, cuMemGetAddressRange_v2(&mut start, &mut size, address)).is_ok()
                && call!(self.0, cuPointerGetAttribute((&raw mut gpu).cast(), which_gpu, address)).is_ok()
        };
        self.0.status()?;
        if !is_known || bytes as u64 > start + size as u64 - address {
            return Err(Error::invalid(format!(
                "the {bytes} bytes of cust's buffer are not allocated any more"
            )));
        }
        if gpu == self.0.gpu { Ok(()) } else { Err(Error::WrongDevice { what: "cust's buffer".into() }) }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        self.0.enter(|| drop(self.1.take()));
    }
}
