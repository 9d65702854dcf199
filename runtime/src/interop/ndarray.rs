//! Conversions for version 0.17 of ndarray. A later version will have a module of its own beside this one.

use ndarray::{Array, ArrayRef, Dimension};

use crate::array::{ArrayBase, DeviceArray, Storage, same_rank};
use crate::element::DeviceElt;
use crate::error::{Error, Result};
use crate::memory::Stream;

/// [`DeviceArray::from_ndarray`], by a name that says which ndarray it is for.
pub fn upload<T: DeviceElt, D: Dimension>(
    stream: &Stream,
    source: &ArrayRef<T, D>,
) -> Result<DeviceArray<T>> {
    DeviceArray::from_ndarray(stream, source)
}

/// [`ArrayBase::to_ndarray`], by a name that says which ndarray it is for.
pub fn download<T: DeviceElt, D: Dimension>(array: &ArrayBase<T, impl Storage>) -> Result<Array<T, D>> {
    array.to_ndarray()
}

impl<T: DeviceElt> DeviceArray<T> {
    /// Uploads an array or view of ndarray's, and keeps its shape. Whatever its strides, the elements
    /// are read where they lie, and arrive in row-major order.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray};
    /// use ndarray::{Array2, array};
    ///
    /// let device = Device::new()?;
    /// let host = array![[1, 2, 3], [4, 5, 6]];
    /// let transposed = DeviceArray::from_ndarray(&device, &host.t())?;
    /// assert_eq!(transposed.to_vec()?, [1, 4, 2, 5, 3, 6]);
    /// let back: Array2<i32> = transposed.to_ndarray()?;
    /// assert_eq!(back, host.t());
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn from_ndarray<D: Dimension>(stream: &Stream, source: &ArrayRef<T, D>) -> Result<Self> {
        let mut array = Self::unwritten(stream, source.shape())?;
        match source.as_slice() {
            Some(records) => array.copy_from(records)?,
            None => array.copy_from_rows(|rows| elements_from(source, rows.start))?,
        }
        Ok(array)
    }
}

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// Downloads all elements into a row-major array of the same shape. `D` is `IxDyn`, or has the
    /// shape's rank.
    pub fn to_ndarray<D: Dimension>(&self) -> Result<Array<T, D>> {
        let shape = self.shape();
        same_rank(D::NDIM.unwrap_or(shape.len()), shape)?;
        let mut extents = D::zeros(shape.len());
        shape.iter().enumerate().for_each(|(axis, &extent)| extents[axis] = extent);
        Array::from_shape_vec(extents, self.to_vec()?)
            .map_err(|error| Error::invalid(format!("ndarray refuses the shape {shape:?}: {error}")))
    }
}

/// The elements in row-major order, from number `start` on, wrapping around without end. ndarray's own iterator would
/// step through all the elements before `start`, for every chunk.
fn elements_from<T, D: Dimension>(array: &ArrayRef<T, D>, start: usize) -> impl Iterator<Item = &T> {
    struct Axis {
        index: usize,
        extent: usize,
        stride: isize,
    }

    assert!(start < array.len());
    let mut axes = Vec::new();
    let mut element = array.as_ptr();
    let mut rest = start;
    for (&extent, &stride) in array.shape().iter().zip(array.strides()).rev() {
        let index = rest % extent;
        (element, rest) = (element.wrapping_offset(index as isize * stride), rest / extent);
        axes.push(Axis { index, extent, stride });
    }
    std::iter::repeat_with(move || {
        // SAFETY: `element` is the first one moved by each axis's index times its stride, and each index
        // is less than its extent. So it is an element of `array`, which is borrowed.
        let current = unsafe { &*element };
        for axis in &mut axes {
            if axis.index + 1 < axis.extent {
                (element, axis.index) = (element.wrapping_offset(axis.stride), axis.index + 1);
                break;
            }
            (element, axis.index) = (element.wrapping_offset(-(axis.index as isize * axis.stride)), 0);
        }
        current
    })
}
