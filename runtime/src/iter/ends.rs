//! The ends that give a result for each item.

use std::marker::PhantomData;
use std::panic::Location;

use super::chain::{Chain, Indexed, WithKey};
use super::closure::{Captures, Describe, DeviceClosure};
use super::ending::{Add, Collect, Discard, Ending, Running};
use super::inputs::Inputs;
use super::launch::Target;
use super::totals::row_of;
use super::{DeviceIter, Summand};
use crate::array::{ArrayBase, DeviceArray, StorageMut};
use crate::element::DeviceElt;
use crate::error::Result;
use crate::{device, ops};

/// These queue a kernel and return. They wait only where a new array may lack some rows, to learn its length.
impl<C: Chain> DeviceIter<C> {
    /// Calls `function` on each item, in no order.
    #[track_caller]
    pub fn for_each<V: Captures, F: Describe>(
        self,
        function: DeviceClosure<(C::Item,), (), V, F>,
    ) -> Result<()> {
        self.map(function).prepare(&Discard, &mut Inputs::default())?.run(Target::Nowhere, Target::Nowhere)
    }

    /// A new array of the items, in their order. It has the shape of the chain's first array, or rank 1 after a filter.
    /// Even with a filter, room for an item from every row is allocated first.
    #[track_caller]
    pub fn collect(self) -> Result<DeviceArray<C::Value>>
    where
        C::Value: DeviceElt,
    {
        self.new_array(&Self::collecting())
    }

    /// Like [`collect`](Self::collect), for an array that is soon dropped: it keeps the room for all rows.
    #[track_caller]
    pub(super) fn collect_with_spare_room(self) -> Result<DeviceArray<C::Value>>
    where
        C::Value: DeviceElt,
    {
        self.new_array_with_spare_room(&Self::collecting())
    }

    /// Like [`collect`](Self::collect), into an array that has a row for each item.
    #[track_caller]
    pub fn collect_into(self, output: &mut ArrayBase<C::Value, impl StorageMut>) -> Result<()>
    where
        C: Indexed<Value: DeviceElt>,
    {
        self.overwrite(&Self::collecting(), output)
    }

    /// Like [`collect`](Self::collect) after a filter, but it does not wait. The items go to the first rows of
    /// `output`, which is as long as the chain's arrays. The number of items goes to `counts[row]`.
    #[track_caller]
    pub fn compact_into(
        self,
        output: &mut ArrayBase<C::Value, impl StorageMut>,
        counts: &mut ArrayBase<usize, impl StorageMut>,
        row: usize,
    ) -> Result<()>
    where
        C::Value: DeviceElt,
    {
        let output = output.rows()?;
        let count = row_of(counts, row)?;
        let end = Collect::<C, true>(PhantomData);
        self.prepare(&end, &mut Inputs::default())?.run(Target::Rows(&output), Target::Rows(&count))
    }

    /// Two new arrays: the items that pass `test`, and the others, each in their order.
    #[track_caller]
    pub fn partition<T: DeviceElt, V: Captures, F: Describe>(
        self,
        test: DeviceClosure<(&'static C::Item,), bool, V, F>,
    ) -> Result<(DeviceArray<T>, DeviceArray<T>)>
    where
        C: Chain<Value = T>,
    {
        let tested = self.then(|chain| WithKey(chain, test, PhantomData)).collect()?;
        let (items, passes) = tested.fields();
        let fails = passes.iter().map(device!(|passes| !*passes)).collect()?;
        Ok((items.filter(&passes)?, items.filter(&fails)?))
    }

    /// A new array with the sum up to and including each item.
    ///
    /// ```
    /// # let device = device_elt::Device::new()?;
    /// let sizes = device_elt::DeviceArray::from_slice(&device, &[3u32, 1, 4])?;
    /// assert_eq!(sizes.iter().running_sum()?.to_vec()?, [3, 4, 8]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    #[track_caller]
    pub fn running_sum<T: Summand>(self) -> Result<DeviceArray<T>>
    where
        C: Chain<Value = T>,
    {
        self.new_array(&Running(Add(PhantomData)))
    }

    /// Like [`running_sum`](Self::running_sum), into an array that has a row for each item. To make offsets, which
    /// start at zero, pass all but the first row of a zeroed array as `output`.
    #[track_caller]
    pub fn running_sum_into<T: Summand>(self, output: &mut ArrayBase<T, impl StorageMut>) -> Result<()>
    where
        C: Indexed<Value = T>,
    {
        self.overwrite(&Running(Add(PhantomData)), output)
    }

    /// A new array with what [`reduce`](Self::reduce) gives for the items up to and including each one.
    #[track_caller]
    pub fn running_reduce<T: DeviceElt, V: Captures, F: Describe>(
        self,
        combine: DeviceClosure<(T, T), T, V, F>,
    ) -> Result<DeviceArray<T>>
    where
        C: Chain<Value = T>,
    {
        self.new_array(&Running(combine))
    }

    /// Like [`running_reduce`](Self::running_reduce), into an array that has a row for each item.
    #[track_caller]
    pub fn running_reduce_into<T: DeviceElt, V: Captures, F: Describe>(
        self,
        combine: DeviceClosure<(T, T), T, V, F>,
        output: &mut ArrayBase<T, impl StorageMut>,
    ) -> Result<()>
    where
        C: Indexed<Value = T>,
    {
        self.overwrite(&Running(combine), output)
    }

    /// The CUDA C++ of the chain's steps, as [`collect`](Self::collect) would run them. To see the code of a
    /// `for_each`, give its closure to `map` instead.
    #[track_caller]
    pub fn source(&self) -> Result<String>
    where
        C::Value: DeviceElt,
    {
        let end = Self::collecting();
        Ok(self.describe(&end, Location::caller())?.translate(|| ())?.translation.printed.source)
    }

    fn collecting() -> Collect<C, false> {
        Collect(PhantomData)
    }

    #[track_caller]
    fn overwrite<E: Ending>(
        &self,
        end: &E,
        output: &mut ArrayBase<E::Output, impl StorageMut>,
    ) -> Result<()> {
        self.prepare(end, &mut Inputs::default())?.run(Target::Rows(&output.rows()?), Target::Nowhere)
    }

    #[track_caller]
    fn new_array<E: Ending>(&self, end: &E) -> Result<DeviceArray<E::Output>> {
        let output = self.new_array_with_spare_room(end)?;
        // A few items should not keep the room for all rows, so they are copied. If the copy fails, they stay there.
        if C::MAY_SKIP && output.len() < output.capacity() / 4 {
            return Ok(output.try_clone().unwrap_or(output));
        }
        Ok(output)
    }

    #[inline]
    #[track_caller]
    fn new_array_with_spare_room<E: Ending>(&self, end: &E) -> Result<DeviceArray<E::Output>> {
        let mut inputs = Inputs::default();
        let launch = self.prepare(end, &mut inputs)?;
        let extent = launch.extent();
        if !C::MAY_SKIP {
            let output = DeviceArray::unwritten(extent.stream, extent.shape)?;
            launch.run(Target::Rows(&output.rows()?), Target::Nowhere)?;
            return Ok(output);
        }
        let mut output = DeviceArray::unwritten(extent.stream, &[extent.len])?;
        let rows = output.rows()?;
        let count = extent
            .stream
            .receive(|mailbox| launch.run(Target::Rows(&rows), Target::Mailbox(mailbox)), ops::decode)?;
        drop(rows);
        output.truncate(count)?;
        Ok(output)
    }
}
