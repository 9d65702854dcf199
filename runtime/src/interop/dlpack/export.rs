//! A column as a tensor.

use std::mem;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use dlpark::DlpackFlags;
use dlpark::ffi::{DLManagedTensorVersioned, DLPackVersion, DLTensor};

use super::format::{dl_device, dtype, row_major_strides};
use super::{Consumer, Tensor};
use crate::array::{ArrayBase, Rows, Storage, StorageMut};
use crate::element::DeviceElt;
use crate::error::{Error, Result};
use crate::memory::{Access, Allocation};

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// Exports the column at `path` as a read-only tensor, and leaves the array usable. The tensor
    /// keeps the memory alive. [`Shared`](crate::dlpack::Shared) is the safe way.
    ///
    /// # Safety
    /// We do not see the consumer's work. So until the tensor is deleted, the caller keeps our writes
    /// to these rows of the column from overlapping the consumer's reads.
    pub unsafe fn to_dlpack(&self, path: &str, consumer: Consumer) -> Result<Tensor> {
        export(&self.rows()?, self.shape(), path, Access::Read, consumer, Box::new(()))
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// Like [`to_dlpack`](Self::to_dlpack), as a tensor that may be written, with any bytes.
    ///
    /// # Safety
    /// Until the tensor is deleted, the caller keeps our work on these rows of the column from
    /// overlapping the consumer's, unless both only read.
    pub unsafe fn to_dlpack_mut(&mut self, path: &str, consumer: Consumer) -> Result<Tensor> {
        export(&self.rows()?, self.shape(), path, Access::Write, consumer, Box::new(()))
    }
}

/// What an exported tensor's `manager_ctx` points to.
struct Context {
    shape: Vec<i64>,
    strides: Vec<i64>,
    allocation: Arc<Allocation>,
    _claim: Box<dyn Send>,
}

/// `claim` is dropped once the tensor is deleted and its consumer's work has ended.
pub(super) fn export(
    rows: &Rows<'_>,
    shape: &[usize],
    path: &str,
    access: Access,
    consumer: Consumer,
    claim: Box<dyn Send>,
) -> Result<Tensor> {
    let leaf = rows.layout.find(path)?;
    let (dtype, lanes) =
        dtype(rows.layout.leaves()[leaf].ty).map_err(|reason| Error::column(path, reason))?;
    let extents: Option<Vec<i64>> =
        shape.iter().chain(&lanes).map(|&extent| extent.try_into().ok()).collect();
    let Some((strides, shape)) = extents.as_deref().and_then(row_major_strides).zip(extents) else {
        return Err(Error::column(path, format!("shape {shape:?} overflows DLPack's signed 64-bit strides")));
    };
    consumer.wait_for(rows, access)?;

    let allocation = rows.column(leaf).allocation().clone();
    let mut context = Box::new(Context { shape, strides, allocation, _claim: claim });
    let dl_tensor = DLTensor {
        data: if rows.len() == 0 { ptr::null_mut() } else { rows.span(leaf).expose() },
        device: dl_device(rows.stream),
        ndim: context.shape.len() as i32,
        dtype,
        shape: context.shape.as_mut_ptr(),
        strides: context.strides.as_mut_ptr(),
        byte_offset: 0,
    };
    let managed = Box::new(DLManagedTensorVersioned {
        version: DLPackVersion::CURRENT,
        manager_ctx: Box::into_raw(context).cast(),
        deleter: Some(delete),
        flags: if access == Access::Read { DlpackFlags::READ_ONLY } else { DlpackFlags::empty() },
        dl_tensor,
    });
    // SAFETY: the managed tensor and all that it points to live until `delete`, which any thread may call.
    Ok(unsafe { Tensor::from_raw(NonNull::from(Box::leak(managed)).cast()) })
}

/// The consumer may still have work queued on any stream: the stream that it named at the export need not be the one
/// that it used, and may have been destroyed. So the deleter waits for the whole device.
///
/// # Safety
/// `managed` is from [`export`], and is not used again.
unsafe extern "C" fn delete(managed: *mut DLManagedTensorVersioned) {
    // SAFETY: `export` made both boxes, and the caller gives them up.
    let context = unsafe { Box::from_raw(Box::from_raw(managed).manager_ctx.cast::<Context>()) };
    if !context.allocation.wait_for_foreign_work() {
        mem::forget(context);
    }
}
