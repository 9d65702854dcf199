//! Picks whole lists, and sorts within each. Threads share out the items, so no long list is left to one thread.

use super::{Ragged, offsets};
use crate::array::{ArrayBase, DeviceArray, Storage, View};
use crate::element::DeviceElt;
use crate::error::Result;
use crate::iter::closure::{Captures, Describe, DeviceClosure};
use crate::ops::{self, RowIndex, ShortLists, SortKey};
use crate::{device, device_fn};

/// The list that holds the value at `position`.
#[device_fn]
fn list_at(offsets: &[usize], position: usize) -> usize {
    offsets.partition_point(|&offset| offset <= position).saturating_sub(1)
}

impl<T: DeviceElt> Ragged<T> {
    /// The lists that `indices` name. The call waits, to check the indices and to count the items.
    pub fn gather<I: RowIndex>(&self, indices: &ArrayBase<I, impl Storage>) -> Result<Self> {
        self.picked(&self.bounds()?.gather(indices)?)
    }

    /// The lists whose `mask` is true, in their order. The call waits, to count those lists and their items.
    pub fn filter(&self, mask: &ArrayBase<bool, impl Storage>) -> Result<Self> {
        self.picked(&self.bounds()?.filter(mask)?)
    }

    /// The start and the length of each list.
    fn bounds(&self) -> Result<DeviceArray<(usize, usize)>> {
        let starts = self.offsets().view(..self.len())?;
        let ends = self.offsets().view(1..)?;
        starts.iter().zip(ends).map(device!(|(&start, &end)| (start, end - start))).collect()
    }

    /// A copy of the lists whose start and length are in `bounds`, which are rows of `self.bounds()`.
    fn picked(&self, bounds: &DeviceArray<(usize, usize)>) -> Result<Self> {
        let (starts, lens) = bounds.fields();
        let mut offsets = offsets::of_empty_lists(self.stream(), bounds.len())?;
        let item_count = offsets::add_up(lens.iter(), &mut offsets)?;
        let sources = self.stream().indices(item_count).map(device!(|position| {
            let list = list_at(offsets, position);
            starts[list] + (position - offsets[list])
        }));
        let values = ops::gather(self.values(), sources.collect()?.as_view(), false)?;
        Ok(Self { offsets, values })
    }

    /// Sorts each list by its items' keys. Items with equal keys keep their order. There must be fewer than 2^32 items
    /// in all. The call waits, to find the longest list. If the sort fails, the lists stay as they were.
    ///
    /// ```
    /// use device_elt::{Device, Ragged, device};
    ///
    /// let device = Device::new()?;
    /// let mut lists = Ragged::from_lists(&device, &[&[-3i32, 1, 2][..], &[5, -4]])?;
    /// lists.sort_lists_by_key(device!(|item| item.abs()))?;
    /// assert_eq!(lists.to_vecs()?, [&[1, 2, -3][..], &[-4, 5]]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_lists_by_key<K: SortKey, V: Captures, F: Describe>(
        &mut self,
        key: DeviceClosure<(&'static T,), K, V, F>,
    ) -> Result<()> {
        let keys = self.values.iter().map(key).collect()?;
        self.values = match self.as_short_lists()? {
            Some(lists) => ops::sorted_in_short_lists(self.values(), keys.as_view(), &lists)?,
            None => self.sorted_by_list_and_key(keys)?,
        };
        Ok(())
    }

    /// Like [`sort_lists_by_key`](Self::sort_lists_by_key), with the items themselves as the keys. It waits too.
    pub fn sort_lists(&mut self) -> Result<()>
    where
        T: SortKey,
    {
        self.values = match self.as_short_lists()? {
            Some(lists) => ops::sorted_in_short_lists(self.values(), self.values(), &lists)?,
            None => self.sorted_by_list_and_key(self.values.try_clone()?)?,
        };
        Ok(())
    }

    /// The lists' bounds, unless a list is too long for the sort of short lists. It waits.
    fn as_short_lists(&self) -> Result<Option<ShortLists<'_>>> {
        let starts = self.offsets().view(..self.len())?;
        let ends = self.offsets().view(1..)?;
        let longest = starts.iter().zip(ends).map(device!(|(&start, &end)| end.wrapping_sub(start))).max()?;
        // SAFETY: a `Ragged`'s offsets rise from 0 to the number of its values, and `offsets()` is on their stream.
        Ok(unsafe { ShortLists::new(self.offsets(), longest.unwrap_or(0)) })
    }

    fn sorted_by_list_and_key<K: SortKey>(&self, keys: DeviceArray<K>) -> Result<DeviceArray<T>> {
        let keys = DeviceArray::zip((list_keys(self.offsets(), keys.len())?, keys))?;
        self.values.sorted_by_key(&keys)
    }
}

/// For each item, a key that sorts as its list does: the list's number, or the list's start if there are at least as
/// many lists as items. Either fits a `u32`, since a sort refuses 2^32 items or more.
fn list_keys(offsets: View<'_, usize>, item_count: usize) -> Result<DeviceArray<u32>> {
    let has_few_lists = offsets.len() <= item_count;
    let key = device!(|position| {
        let list = list_at(offsets, position);
        (if has_few_lists { list } else { offsets[list] }) as u32
    });
    offsets.stream().indices(item_count).map(key).collect()
}
