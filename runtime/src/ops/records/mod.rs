//! Gather, scatter, filter and sort. Filter and sort carry narrow records along. Otherwise each works
//! out which rows go where, and `mover` moves them.

mod filter;
mod mover;
mod record;
mod sort;

pub(crate) use mover::{DROPPED, check_indices, gather};
pub use sort::SortKey;
pub(crate) use sort::{ShortLists, sorted_in_short_lists, sorted_order, sorted_with_keys};

use crate::array::{ArrayBase, DeviceArray, Storage, StorageMut};
use crate::element::DeviceElt;
use crate::error::{Result, same_shape};

/// A type that indexes rows: `u32`, `u64` or `usize`.
pub trait RowIndex: SortKey + Sealed {}

pub trait Sealed {
    fn widen(self) -> u64;
}

macro_rules! row_indices {
    ($($ty:ty),*) => {$(
        impl RowIndex for $ty {}

        impl Sealed for $ty {
            fn widen(self) -> u64 {
                self as u64
            }
        }
    )*};
}

row_indices!(u32, u64, usize);

/// These work on this array's stream, and treat it as flat. They compile their kernels at first use.
impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// A new array, shaped like `indices`, of the rows that they name. The call waits for `indices`, to check them.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray};
    ///
    /// let device = Device::new()?;
    /// let rows = DeviceArray::from_slice(&device, &[('a', 3.0f32), ('b', 1.0), ('c', 2.0)])?;
    /// let picked = rows.gather(&DeviceArray::from_slice(&device, &[2u32, 2, 0])?)?;
    /// assert_eq!(picked.fields().0.to_vec()?, ['c', 'c', 'a']);
    /// let sorted = rows.sorted_by_key(&rows.fields().1)?;
    /// assert_eq!(sorted.fields().0.to_vec()?, ['b', 'c', 'a']);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn gather<I: RowIndex>(&self, indices: &ArrayBase<I, impl Storage>) -> Result<DeviceArray<T>> {
        let indices = self.on_same_stream(indices, "the array of indices")?;
        check_indices(indices, self.len(), None)?;
        gather(self.as_view(), indices, true)
    }

    /// A new array of the rows whose `mask` is true, in their order. The call waits for `mask`, to count those rows.
    pub fn filter(&self, mask: &ArrayBase<bool, impl Storage>) -> Result<DeviceArray<T>> {
        same_shape(self.shape(), mask.shape())?;
        filter::filter(self.as_view(), self.on_same_stream(mask, "the mask")?)
    }

    /// A new array of rank 1, with the rows in the order of their `keys`. Rows with equal keys keep their order, and
    /// floats go by `total_cmp`. The array must have fewer than 2^32 rows.
    pub fn sorted_by_key<K: SortKey>(&self, keys: &ArrayBase<K, impl Storage>) -> Result<DeviceArray<T>> {
        same_shape(self.shape(), keys.shape())?;
        sort::sorted(self.as_view(), self.on_same_stream(keys, "the array of keys")?, false)
    }

    /// Like [`sorted_by_key`](Self::sorted_by_key), with the greatest key first. Equal keys still keep
    /// their order, as with keys in a [`Reverse`](std::cmp::Reverse).
    pub fn sorted_by_key_descending<K: SortKey>(
        &self,
        keys: &ArrayBase<K, impl Storage>,
    ) -> Result<DeviceArray<T>> {
        same_shape(self.shape(), keys.shape())?;
        sort::sorted(self.as_view(), self.on_same_stream(keys, "the array of keys")?, true)
    }
}

impl<K: SortKey, S: Storage> ArrayBase<K, S> {
    /// The flat indices of its elements in sorted order, for [`gather`](Self::gather). Equal elements
    /// keep their order. The array must have fewer than 2^32 rows.
    ///
    /// ```
    /// use std::cmp::Reverse;
    ///
    /// # let device = device_elt::Device::new()?;
    /// let keys = [('b', Reverse(1)), ('a', Reverse(5)), ('b', Reverse(2)), ('a', Reverse(5))];
    /// let keys = device_elt::DeviceArray::from_slice(&device, &keys)?;
    /// assert_eq!(keys.argsort()?.to_vec()?, [1, 3, 2, 0]);
    /// assert_eq!(keys.argsort_descending()?.to_vec()?, [0, 2, 1, 3]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn argsort(&self) -> Result<DeviceArray<u32>> {
        sort::argsort(self.as_view(), false)
    }

    /// Like [`argsort`](Self::argsort), with the greatest element first. Equal ones still keep their order.
    pub fn argsort_descending(&self) -> Result<DeviceArray<u32>> {
        sort::argsort(self.as_view(), true)
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// Overwrites row `indices[i]` with `source[i]`. Where an index repeats, the last of its source rows wins, with all
    /// its fields. The call waits for `indices`, to check them before anything is written. It takes at most 32 bytes of
    /// scratch memory for each index.
    pub fn scatter<I: RowIndex>(
        &mut self,
        indices: &ArrayBase<I, impl Storage>,
        source: &ArrayBase<T, impl Storage>,
    ) -> Result<()> {
        same_shape(indices.shape(), source.shape())?;
        let indices = self.on_same_stream(indices, "the array of indices")?;
        let source = self.on_same_stream(source, "the source")?;
        check_indices(indices, self.len(), None)?;
        mover::scatter(&source.rows()?, indices, &self.rows()?)
    }
}
