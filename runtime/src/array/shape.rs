//! Shapes.

use super::{ArrayBase, DeviceArray, Storage, View, ViewMut};
use crate::error::{Error, Result};

pub(crate) const MAX_RANK: usize = 16;

/// The number of elements in `shape`. Every product of its extents fits a `usize`, even if one is
/// zero, so that strides can be computed unchecked.
pub(crate) fn volume(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        return Err(Error::invalid(format!("rank {} is past the limit of {MAX_RANK} axes", shape.len())));
    }
    match shape.iter().try_fold(1usize, |product, &extent| product.checked_mul(extent.max(1))) {
        Some(_) => Ok(shape.iter().product()),
        None => Err(Error::invalid(format!("shape {shape:?} is too large: its element count overflows"))),
    }
}

pub(crate) fn same_rank(rank: usize, shape: &[usize]) -> Result<()> {
    if rank == shape.len() {
        return Ok(());
    }
    Err(Error::invalid(format!("rank {rank} was expected, but the shape is {shape:?}")))
}

fn same_volume(shape: &[usize], len: usize) -> Result<()> {
    match volume(shape)? {
        volume if volume == len => Ok(()),
        volume => {
            Err(Error::invalid(format!("shape {shape:?} holds {volume} elements, but the array has {len}")))
        }
    }
}

impl<T, S: Storage> ArrayBase<T, S> {
    /// The extent along each axis. Elements along the last axis are neighbours in memory.
    pub fn shape(&self) -> &[usize] {
        self.storage.shape()
    }

    /// The shape as a value for a kernel's parameter or constant, where it is a `Dims<RANK>`.
    pub fn dims<const RANK: usize>(&self) -> Result<[usize; RANK]> {
        same_rank(RANK, self.shape())?;
        Ok(std::array::from_fn(|axis| self.shape()[axis]))
    }
}

impl<T> DeviceArray<T> {
    /// The same elements under another shape, of rank 0 to 16. It copies nothing. An error drops the
    /// array; [`set_shape`](Self::set_shape) keeps it.
    ///
    /// ```
    /// # let device = device_elt::Device::new()?;
    /// let grid = device_elt::DeviceArray::from_slice(&device, &[0u8; 12])?.reshape(&[3, 4])?;
    /// assert_eq!((grid.shape(), grid.len()), (&[3, 4][..], 12));
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn reshape(mut self, shape: &[usize]) -> Result<Self> {
        self.set_shape(shape).map(|()| self)
    }

    /// Like [`reshape`](Self::reshape), in place.
    pub fn set_shape(&mut self, shape: &[usize]) -> Result<()> {
        same_volume(shape, self.len())?;
        self.storage.shape = shape.into();
        Ok(())
    }
}

impl<'a, T> View<'a, T> {
    /// A view of the same elements under another shape. The view borrows `shape`.
    ///
    /// ```
    /// # let device = device_elt::Device::new()?;
    /// let numbers = device_elt::DeviceArray::from_slice(&device, &[9u8, 0, 1, 2, 3])?;
    /// assert_eq!(numbers.view(1..)?.reshape(&[2, 2])?.shape(), [2, 2]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn reshape(mut self, shape: &'a [usize]) -> Result<Self> {
        same_volume(shape, self.len())?;
        self.storage.shape = Some(shape);
        Ok(self)
    }
}

impl<'a, T> ViewMut<'a, T> {
    /// A mutable view of the same elements under another shape. The view borrows `shape`.
    pub fn reshape(mut self, shape: &'a [usize]) -> Result<Self> {
        same_volume(shape, self.len())?;
        self.storage.0.shape = Some(shape);
        Ok(self)
    }
}
