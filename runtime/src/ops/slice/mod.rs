//! Taking, uploading and assigning slices, and replicating.

mod plan;
mod strided;

pub use plan::{Axis, Replicate, SliceBlock, SliceCopy, SlicePlan};

use self::strided::Direction;
use crate::array::{ArrayBase, DeviceArray, Storage, StorageMut, volume};
use crate::element::DeviceElt;
use crate::error::{Result, same_len, same_shape};
use crate::memory::Stream;

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// A new array of the elements that `axes` take. `axes` has an entry for each axis of this array. To download a
    /// slice, call `to_vec` or `copy_to_host` on it: only its elements cross the link, in dense copies.
    ///
    /// ```
    /// use device_elt::{Axis, Device, DeviceArray};
    ///
    /// let device = Device::new()?;
    /// let grid = DeviceArray::from_slice(&device, &[0u8, 1, 2, 3, 4, 5])?.reshape(&[2, 3])?;
    /// assert_eq!(grid.slice(&[Axis::All, Axis::At(2)])?.to_vec()?, [2, 5]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn slice(&self, axes: &[Axis]) -> Result<DeviceArray<T>> {
        self.take(&SlicePlan::new(self.shape(), axes)?)
    }

    /// The converse of [`slice`](Self::slice): a new array with more axes, along which the elements repeat.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray, Replicate};
    ///
    /// let device = Device::new()?;
    /// let pair = DeviceArray::from_slice(&device, &[1u8, 2])?;
    /// assert_eq!(pair.replicate(&[Replicate::Keep, Replicate::Times(3)])?.to_vec()?, [1, 1, 1, 2, 2, 2]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn replicate(&self, axes: &[Replicate]) -> Result<DeviceArray<T>> {
        self.take(&SlicePlan::replicating(self.shape(), axes)?)
    }

    fn take(&self, plan: &SlicePlan) -> Result<DeviceArray<T>> {
        let whole = self.rows()?;
        let taken = DeviceArray::unwritten(self.stream(), plan.shape())?;
        strided::copy(plan, &whole, &taken.rows()?, Direction::Take)?;
        Ok(taken)
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// Overwrites the elements that `axes` take with `source`, which has the slice's shape.
    pub fn assign_slice(&mut self, axes: &[Axis], source: &ArrayBase<T, impl Storage>) -> Result<()> {
        let plan = SlicePlan::new(self.shape(), axes)?;
        same_shape(plan.shape(), source.shape())?;
        let source = self.on_same_stream(source, "the source")?;
        strided::copy(&plan, &self.rows()?, &source.rows()?, Direction::Assign)
    }
}

impl<T: DeviceElt> DeviceArray<T> {
    /// Uploads the slice that `axes` take of `records`, a row-major array of `shape`. The other
    /// records are not read.
    pub fn from_sliced(stream: &Stream, shape: &[usize], records: &[T], axes: &[Axis]) -> Result<Self> {
        let plan = SlicePlan::new(shape, axes)?;
        same_len(volume(shape)?, records.len())?;
        let mut array = Self::unwritten(stream, plan.shape())?;
        array.copy_from_rows(|rows| {
            let blocks =
                (rows.start / plan.width..rows.end.div_ceil(plan.width)).map(|number| plan.block(number));
            blocks.flat_map(move |SliceBlock { from, to, len }| {
                &records[from..][rows.start.saturating_sub(to)..len.min(rows.end - to)]
            })
        })?;
        Ok(array)
    }
}
