//! Safe conversions to and from cust's streams and buffers.
//!
//! Buffers are copied and not taken over: cust's slices have no lifetime, so safe code could still
//! reach a buffer that it had given away.

use std::sync::Arc;

use bytemuck::Pod;
use cust::memory::{DeviceBuffer, DeviceCopy, DevicePointer};

use crate::array::{ArrayBase, DeviceArray, Storage};
use crate::backend::cuda::WithCust;
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result};
use crate::memory::{Device, Stream};

impl Device {
    /// A stream whose work goes onto one of cust's, which must be of this GPU's primary context.
    pub fn wrap_cust_stream(&self, stream: Arc<cust::stream::Stream>) -> Result<Stream> {
        let raw = stream.as_inner().cast();
        // SAFETY: the stream lives as long as its `Arc`, and cust has no call that captures a stream into a graph.
        unsafe { self.wrap_stream(raw, WithCust::on(self.ordinal())?.owning(stream)) }
    }

    /// A new stream, both as our `Stream` and as cust's. It does not wait for the legacy default stream. cust's own
    /// `Stream::new` cannot make such a stream, since it drops the flag that asks for one.
    pub fn new_cust_stream(&self) -> Result<(Stream, Arc<cust::stream::Stream>)> {
        let theirs = Arc::new(WithCust::on(self.ordinal())?.new_stream()?);
        Ok((self.wrap_cust_stream(theirs.clone())?, theirs))
    }
}

impl<T: DeviceElt + DeviceCopy + Pod> DeviceArray<T> {
    /// A copy of one of cust's buffers, made on the GPU. `T` must have one column. The call first waits for all of the
    /// GPU's work, and then for the copy.
    pub fn from_cust(stream: &Stream, buffer: &DeviceBuffer<T>) -> Result<Self> {
        let address = buffer.as_device_ptr().as_raw();
        let bytes = column_bytes::<T>(buffer.len())?;
        WithCust::on(stream.backend().info().ordinal)?.check_buffer(address, bytes)?;
        stream.backend().wait_for_other_libraries()?;
        // SAFETY: the buffer is this GPU's, has these bytes, and is borrowed until the array's drop has waited for
        // the copy. The array is only read.
        unsafe { Self::from_raw_columns(stream, &[buffer.len()], &[(address as _, bytes)], ())? }.try_clone()
    }
}

impl<T: DeviceElt + DeviceCopy + Pod, S: Storage> ArrayBase<T, S> {
    /// A copy as one of cust's buffers, made on the GPU. `T` must have one column. The call waits for the copy.
    pub fn to_cust(&self) -> Result<DeviceBuffer<T>> {
        let stream = self.stream();
        let bytes = column_bytes::<T>(self.len())?;
        let cust = WithCust::on(stream.backend().info().ordinal)?;
        let address = cust.allocate(bytes)?;
        // SAFETY: the memory is new, from the call that cust itself allocates with, and has room for the rows.
        let buffer = unsafe { DeviceBuffer::from_raw_parts(DevicePointer::from_raw(address), self.len()) };
        // SAFETY: the memory is new and has room for the rows, and nothing else has the buffer until the array's drop
        // has waited for the copy.
        let target =
            unsafe { DeviceArray::from_raw_columns(stream, self.shape(), &[(address as _, bytes)], ()) };
        match target.and_then(|mut target| target.copy_from_array(self)).and_then(|()| stream.synchronize()) {
            Ok(()) => Ok(buffer),
            Err(error) => {
                drop(cust.owning(buffer));
                Err(error)
            }
        }
    }
}

fn column_bytes<T: DeviceElt>(len: usize) -> Result<usize> {
    let layout = Layout::of::<T>();
    match layout.leaves() {
        [leaf] if leaf.size() == size_of::<T>() => {
            len.checked_mul(leaf.size()).ok_or(Error::TooLarge { rows: len, row_bytes: leaf.size() })
        }
        leaves => Err(Error::invalid(format!(
            "a cust buffer is one column of whole values, but {} has {}: convert each of its `fields()`",
            layout.name,
            leaves.len()
        ))),
    }
}
