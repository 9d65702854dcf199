//! Making and freeing arrays.

use std::sync::Arc;

use super::DeviceArray;
use super::shape::volume;
use super::storage::Owned;
use crate::element::{Column, DeviceElt, Free, Layout, Malloc};
use crate::error::Result;
use crate::memory::{Allocation, Stream};

impl<T: DeviceElt> DeviceArray<T> {
    /// Uploads `records`. `stream` may be a [`Device`](crate::Device), for its default stream.
    pub fn from_slice(stream: &Stream, records: &[T]) -> Result<Self> {
        let mut array = Self::unwritten(stream, &[records.len()])?;
        array.copy_from(records).map(|()| array)
    }

    /// `len` elements whose columns are all zero. So an enum is its first variant, and a `NonZero`
    /// cannot be read until it has been written.
    pub fn zeroed(stream: &Stream, len: usize) -> Result<Self> {
        let array = Self::unwritten(stream, &[len])?;
        array.rows()?.zero()?;
        Ok(array)
    }

    /// `len` copies of `value`.
    pub fn filled(stream: &Stream, len: usize, value: &T) -> Result<Self> {
        let mut array = Self::unwritten(stream, &[len])?;
        array.fill(value).map(|()| array)
    }

    /// An empty array with room for `capacity` elements.
    pub fn with_capacity(stream: &Stream, capacity: usize) -> Result<Self> {
        let mut array = Self::unwritten(stream, &[capacity])?;
        array.set_len(0);
        Ok(array)
    }

    /// An array in one uninitialised allocation. The caller overwrites every row before a user sees it, unless a
    /// graph fails and drops that work. Reading is sound even then, since a download checks each value.
    pub(crate) fn unwritten(stream: &Stream, shape: &[usize]) -> Result<Self> {
        let layout = Layout::of::<T>();
        let len = volume(shape)?;
        let placement = layout.place(len, stream.backend().info().alignment)?;
        let allocation = Arc::new(Allocation::new(stream, placement.bytes)?);
        let mut columns = (layout.leaves().iter().zip(&placement.offsets))
            .map(|(leaf, &offset)| Column::new(allocation.clone(), offset, len * leaf.size()));
        Self::from_columns(stream, shape, &mut columns)
    }

    /// `columns` yields one column for each leaf, in the order of the leaves.
    pub(crate) fn from_columns(
        stream: &Stream,
        shape: &[usize],
        columns: &mut dyn Iterator<Item = Column>,
    ) -> Result<Self> {
        let len = volume(shape)?;
        let columns = Box::new(T::malloc(&mut Malloc(columns)));
        Ok(Self::from_storage(Owned {
            columns,
            stream: stream.clone(),
            shape: shape.into(),
            len,
            capacity: len,
        }))
    }

    /// Like dropping the array, but an error comes out here and not from a later `synchronize`. The memory is reused
    /// once the work on it has ended. Only an array over foreign buffers waits here for that work.
    pub fn free(self) -> Result<()> {
        let mut free = Free(self.stream().backend().status());
        T::free(self.into_columns(), &mut free);
        free.0
    }

    pub(super) fn into_columns(self) -> T::Columns {
        *self.storage.columns.downcast().expect("an array holds its element's columns")
    }

    /// Gives the array rank 1 and `len` elements, which must be within its capacity.
    pub(super) fn set_len(&mut self, len: usize) {
        (self.storage.len, self.storage.shape) = (len, [len][..].into());
    }
}
