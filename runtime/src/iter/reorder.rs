//! A `Vec`'s `retain` and sorts, for arrays.

use super::closure::{Captures, Describe, DeviceClosure};
use crate::array::DeviceArray;
use crate::element::DeviceElt;
use crate::error::Result;
use crate::ops::SortKey;

/// These build the result beside the array, which stays as it was if they fail.
impl<T: DeviceElt> DeviceArray<T> {
    /// Keeps the elements that pass `test`, in their order, and gives the array rank 1. The call waits, to count them.
    #[track_caller]
    pub fn retain<V: Captures, F: Describe>(
        &mut self,
        test: DeviceClosure<(&'static T,), bool, V, F>,
    ) -> Result<()> {
        *self = self.filter(&self.iter().map(test).collect()?)?;
        Ok(())
    }

    /// Sorts its elements by their keys, as [`sorted_by_key`](Self::sorted_by_key) does, and keeps its shape.
    ///
    /// ```
    /// use std::cmp::Reverse;
    ///
    /// use device_elt::{Device, DeviceArray, device};
    ///
    /// let device = Device::new()?;
    /// let mut scores = DeviceArray::from_slice(&device, &[('c', 1.5f32), ('b', 9.0), ('d', 0.0), ('a', 1.5)])?;
    /// scores.retain(device!(|(_, score)| *score > 0.0))?;
    /// scores.sort_by_key(device!(|&(name, score)| (Reverse(score), name)))?;
    /// assert_eq!(scores.fields().0.to_vec()?, ['b', 'a', 'c']);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key<K: SortKey, V: Captures, F: Describe>(
        &mut self,
        key: DeviceClosure<(&'static T,), K, V, F>,
    ) -> Result<()> {
        *self = self.sorted_by_key(&self.iter().map(key).collect()?)?.reshape(self.shape())?;
        Ok(())
    }

    /// Sorts the elements, using the elements themselves as the keys.
    pub fn sort(&mut self) -> Result<()>
    where
        T: SortKey,
    {
        *self = self.sorted_by_key(self)?.reshape(self.shape())?;
        Ok(())
    }
}
