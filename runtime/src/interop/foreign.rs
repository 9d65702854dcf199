//! Streams and buffers that another library owns.

use std::ffi::c_void;
use std::sync::Arc;

use crate::array::DeviceArray;
use crate::element::{Column, DeviceElt, Layout};
use crate::error::{Error, Result};
use crate::memory::{Allocation, Device, Stream};

impl Device {
    /// Puts our work on another library's `CUstream`, which must be of the GPU's primary context. The
    /// per-thread default stream is refused, and the host backend refuses all.
    ///
    /// `owner` is kept as long as the stream has queued work or a clone, or is the last stream that an array used.
    /// After that, the device's next `synchronize` drops it.
    ///
    /// # Safety
    /// `stream` is null, for the legacy default stream, or a stream that lives as long as `owner`. Until `owner` is
    /// dropped, the stream is not captured into a graph, which would run our work when we do not expect it.
    pub unsafe fn wrap_stream(
        &self,
        stream: *mut c_void,
        owner: impl Send + Sync + 'static,
    ) -> Result<Stream> {
        // SAFETY: the caller's promise.
        Ok(self.stream_over(unsafe {
            self.backend().foreign_queue(stream.expose_provenance(), Box::new(owner))?
        }))
    }
}

impl<T: DeviceElt> DeviceArray<T> {
    /// An array over another library's buffers: an address and a size in bytes for each leaf, in the
    /// order of [`Layout::leaves`]. Their number, sizes and alignment are checked, and that they do
    /// not overlap.
    ///
    /// Work that is on `stream` so far comes before the array's first use. Dropping the array waits for its work, and
    /// then drops `owner`. If this call fails, `owner` is dropped at once; pass an `Arc` to keep it too. The buffers do
    /// not count against the memory limit.
    ///
    /// ```
    /// # let device = device_elt::Device::host()?;
    /// let mut levels = vec![3u16, 4];
    /// let columns = [(levels.as_mut_ptr().cast(), 4)];
    /// // SAFETY: this backend's memory is the host's, and the array takes the vector.
    /// let array = unsafe { device_elt::DeviceArray::<u16>::from_raw_columns(&device, &[2], &columns, levels)? };
    /// assert_eq!(array.get(1)?, 4);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    ///
    /// # Safety
    /// Each buffer is initialised memory that the device can read and write, and lives as long as `owner`. Until
    /// `owner` is dropped, other code touches the buffers only as a [`Loan`](crate::Loan) allows. Any bytes may be
    /// stored in them, even bytes that are not a valid `T`.
    pub unsafe fn from_raw_columns(
        stream: &Stream,
        shape: &[usize],
        columns: &[(*mut c_void, usize)],
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        stream.backend().status()?;
        let spans = check_columns(Layout::of::<T>(), crate::array::volume(shape)?, columns)?;
        let owner: Arc<dyn Send + Sync> = Arc::new(owner);
        let mut columns = spans.into_iter().map(|(address, bytes)| {
            // SAFETY: the caller's promise, for bytes that lie within the buffer.
            Column::new(
                Arc::new(unsafe { Allocation::foreign(stream, address, bytes, owner.clone()) }),
                0,
                bytes,
            )
        });
        Self::from_columns(stream, shape, &mut columns)
    }
}

/// The address of each column, and the bytes that `len` rows take of it.
fn check_columns(layout: &Layout, len: usize, columns: &[(*mut c_void, usize)]) -> Result<Vec<(u64, usize)>> {
    let leaves = layout.leaves();
    if columns.len() != leaves.len() {
        return Err(Error::invalid(format!(
            "{} has {} columns, but {} buffers were given",
            layout.name,
            leaves.len(),
            columns.len()
        )));
    }
    layout.place(len, 1)?;
    let mut spans: Vec<(u64, usize)> = Vec::new();
    for (leaf, &(pointer, bytes)) in leaves.iter().zip(columns) {
        let address = if len == 0 { 0 } else { pointer.expose_provenance() as u64 };
        let needed = len * leaf.size();
        let overlapped = spans.iter().position(|&(other, size)| {
            address.abs_diff(other) < if other < address { size } else { needed } as u64
        });
        let reason = if bytes < needed {
            format!("{len} rows need {needed} bytes, but its buffer has {bytes}")
        } else if needed > 0 && (address == 0 || !address.is_multiple_of(leaf.align as u64)) {
            format!("its address {address:#x} is null or not a multiple of {}", leaf.align)
        } else if address.checked_add(needed as u64).is_none() {
            format!("its {needed} bytes at {address:#x} pass the end of the address space")
        } else if let Some(other) = overlapped {
            format!("its buffer overlaps that of {:?}", leaves[other].path())
        } else {
            spans.push((address, needed));
            continue;
        };
        return Err(Error::column(leaf.path(), reason));
    }
    Ok(spans)
}
