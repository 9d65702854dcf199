//! Named tensors as an array.

use std::ffi::c_void;
use std::{ptr, slice};

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDevice, DLTensor};

use super::Tensor;
use super::format::{can_reach, device_name, dl_device, dtype, dtype_name, row_major_strides};
use crate::array::{ArrayBase, DeviceArray, Frozen, volume};
use crate::element::{DeviceElt, Layout, Leaf};
use crate::error::{Error, Result};
use crate::memory::{Access, Stream};

impl<T: DeviceElt> DeviceArray<T> {
    /// An array over other libraries' tensors: one for each leaf, named by its [`path`](Leaf::path), in
    /// any order. Each is on `stream`'s device, writable, row-major without gaps, aligned and of its
    /// leaf's dtype. They have one shape, which becomes the array's, and do not overlap.
    ///
    /// Each deleter is called once: at once on an error, and otherwise when the array is dropped,
    /// which waits for its work.
    ///
    /// ```
    /// use device_elt::dlpack::{Consumer, Shared};
    /// use device_elt::{Device, DeviceArray};
    ///
    /// let device = Device::new()?;
    /// let mut producer = Shared::new(DeviceArray::from_slice(&device, &[(0.5f64, 7u32)])?);
    /// let masses = producer.export_mut("0", Consumer::blocking())?;
    /// let ids = producer.export_mut("1", Consumer::blocking())?;
    /// // SAFETY: both tensors are ready, and their producer keeps off them while they live.
    /// let pairs = unsafe { DeviceArray::<(u32, f64)>::from_dlpack(&device, [("1", masses), ("0", ids)])? };
    /// assert_eq!(pairs.get(0)?, (7, 0.5));
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    ///
    /// # Safety
    /// Each tensor truly describes initialised memory, whose producer has finished with it or has made
    /// `stream` wait (see [`stream_of`](crate::dlpack::stream_of)). The producer keeps its access, and we
    /// do not see its work. So until the deleter is called, the caller keeps that work from overlapping
    /// ours, unless both only read.
    pub unsafe fn from_dlpack(
        stream: &Stream,
        tensors: impl IntoIterator<Item = (impl AsRef<str>, Tensor)>,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { import(stream, tensors.into_iter().collect(), Access::Write) }
    }
}

/// An array over tensors that may be read-only. See [`ArrayBase`] for its methods.
pub type ReadOnly<T> = ArrayBase<T, Frozen>;

impl<T: DeviceElt> ReadOnly<T> {
    /// Like [`DeviceArray::from_dlpack`], but it also takes read-only tensors.
    ///
    /// # Safety
    /// As for `DeviceArray::from_dlpack`. Also, the `DeviceElt` impls of `T` and its fields are derived or built in,
    /// since a hand-written one could hand these columns to an array that is written.
    pub unsafe fn from_dlpack(
        stream: &Stream,
        tensors: impl IntoIterator<Item = (impl AsRef<str>, Tensor)>,
    ) -> Result<Self> {
        // SAFETY: the caller's promise. Every write needs a `StorageMut`, which `Frozen` is not.
        unsafe { import(stream, tensors.into_iter().collect(), Access::Read).map(DeviceArray::frozen) }
    }
}

/// # Safety
/// As for [`DeviceArray::from_dlpack`]. With `Access::Read`, the array is never written.
unsafe fn import<T: DeviceElt>(
    stream: &Stream,
    named: Vec<(impl AsRef<str>, Tensor)>,
    access: Access,
) -> Result<DeviceArray<T>> {
    let layout = Layout::of::<T>();
    let tensors = in_leaf_order(layout, named)?;
    let mut common = None;
    let mut columns = Vec::new();
    for (leaf, tensor) in layout.leaves().iter().zip(&tensors) {
        let refuse = |reason| Error::column(leaf.path(), reason);
        let (data, shape) = check(tensor, leaf, dl_device(stream), access).map_err(refuse)?;
        let len = volume(&shape).map_err(|error| refuse(error.to_string()))?;
        let (first, expected) = common.get_or_insert_with(|| (leaf.path(), shape.clone()));
        if shape != *expected {
            return Err(refuse(format!("its shape is {shape:?}, but that of {first:?} is {expected:?}")));
        }
        columns.push((data, len.saturating_mul(leaf.size())));
    }
    let (_, shape) = common
        .ok_or_else(|| Error::invalid(format!("{} has no column to take a shape from", layout.name)))?;
    // SAFETY: each tensor holds these bytes until it is dropped, and the rest is the caller's promise.
    unsafe { DeviceArray::from_raw_columns(stream, &shape, &columns, tensors) }
}

fn in_leaf_order(layout: &Layout, named: Vec<(impl AsRef<str>, Tensor)>) -> Result<Vec<Tensor>> {
    let mut slots: Vec<_> = layout.leaves().iter().map(|_| None).collect();
    for (name, tensor) in named {
        if slots[layout.find(name.as_ref())?].replace(tensor).is_some() {
            return Err(Error::column(name.as_ref(), "two tensors have this name"));
        }
    }
    let missing = |leaf: &Leaf| Error::column(leaf.path(), "no tensor has this name");
    slots.into_iter().zip(layout.leaves()).map(|(slot, leaf)| slot.ok_or_else(|| missing(leaf))).collect()
}

/// The first row's address and the shape in rows, or why `tensor` cannot be the leaf's column.
fn check(
    tensor: &Tensor,
    leaf: &Leaf,
    device: DLDevice,
    access: Access,
) -> Result<(*mut c_void, Vec<usize>), String> {
    let managed = tensor.managed()?;
    let tensor = &managed.dl_tensor;
    let (expected, lanes) = dtype(leaf.ty)?;
    if !can_reach(device, tensor.device) {
        return Err(format!("it is on {}, not on {}", device_name(tensor.device), device_name(device)));
    }
    if tensor.dtype != expected {
        let found = dtype_name(tensor.dtype);
        let expected = dtype_name(expected);
        return Err(format!("its dtype is {found}, but {} needs {expected}", leaf.ty));
    }
    if access == Access::Write && managed.flags.contains(DlpackFlags::READ_ONLY) {
        return Err("it is read-only, so only `dlpack::ReadOnly` can take it".into());
    }

    // SAFETY: `Tensor::from_raw`'s caller vouches for the struct.
    let mut shape = unsafe { dense_shape(tensor)? };
    if let Some(lanes) = lanes
        && shape.pop_if(|last| *last == lanes).is_none()
    {
        return Err(format!("its shape is {shape:?}, but {} needs a last axis of {lanes}", leaf.ty));
    }
    let data = tensor.data.expose_provenance();
    let offset = tensor.byte_offset as usize;
    match data.checked_add(offset) {
        // A null pointer stays null, which suits only an empty tensor.
        Some(address) => Ok((ptr::with_exposed_provenance_mut(if data == 0 { 0 } else { address }), shape)),
        None => Err(format!("its address {data:#x} overflows with its byte offset {offset}")),
    }
}

/// The shape, if the items lie row-major without gaps.
///
/// # Safety
/// `shape` and `strides` are each null or point to `ndim` values.
unsafe fn dense_shape(tensor: &DLTensor) -> Result<Vec<usize>, String> {
    let rank = usize::try_from(tensor.ndim).map_err(|_| format!("its rank is {}", tensor.ndim))?;
    if rank == 0 {
        return Ok(Vec::new());
    }
    // SAFETY: the caller's promise.
    let axes = |values: *mut i64| (!values.is_null()).then(|| unsafe { slice::from_raw_parts(values, rank) });
    let shape = axes(tensor.shape).ok_or_else(|| format!("its rank is {rank}, but its shape is null"))?;
    let dense = (row_major_strides(shape).filter(|_| shape.iter().all(|&extent| extent >= 0)))
        .ok_or_else(|| format!("its shape {shape:?} is negative or too large"))?;

    // Null strides mean row-major. The stride of an axis of extent 1, or of an empty tensor, may be anything.
    if let Some(strides) = axes(tensor.strides)
        && !shape.contains(&0)
        && (0..rank).any(|axis| shape[axis] > 1 && strides[axis] != dense[axis])
    {
        return Err(format!("its strides are {strides:?}, but a contiguous shape {shape:?} has {dense:?}"));
    }
    Ok(shape.iter().map(|&extent| extent as usize).collect())
}
