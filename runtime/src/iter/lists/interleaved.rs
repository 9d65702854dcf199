//! Lists whose items lie so that a chain reads them fastest.

use std::fmt;

use super::own::OwnLists;
use super::{ListWriter, Ragged};
use crate::array::DeviceArray;
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result};
use crate::iter::closure::{Captures, Describe, DeviceClosure};
use crate::iter::inputs::Extent;
use crate::iter::{DeviceIter, Indexed};
use crate::memory::Stream;
use crate::{device, ops};

/// Lists that are read far more often than they are built, such as the neighbours of atoms. The first items of
/// all lists lie side by side, then the second ones, and so on, so that neighbouring threads read neighbouring
/// memory. Each list takes as much room as the longest; where lengths differ widely, use a [`Ragged`].
///
/// ```
/// use device_elt::{Device, DeviceArray, Interleaved, ListWriter, device};
///
/// let device = Device::new()?;
/// let places = DeviceArray::from_slice(&device, &[0.0f32, 0.5, 1.2, 9.0])?;
/// let mut near = Interleaved::new(&device)?;
/// let find = device!(|(own, place): (usize, &f32), list: &mut ListWriter<usize>| {
///     for (other, other_place) in places.iter().enumerate() {
///         if other != own && (other_place - place).abs() < 1.0 {
///             list.push(other);
///         }
///     }
/// });
/// places.iter().enumerate().collect_lists_into(&mut near, find)?;
/// assert_eq!(near.iter().map(device!(|list| list.len())).sum()?, 4);
/// assert_eq!(near.to_ragged()?.get(1)?, [0, 2]);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub struct Interleaved<T> {
    lens: DeviceArray<usize>,
    /// At least `room` rows for each list. The rows past a list's length hold arbitrary bytes.
    values: DeviceArray<T>,
    room: usize,
}

impl<T: DeviceElt> Interleaved<T> {
    /// No lists, for [`collect_lists_into`](DeviceIter::collect_lists_into) to fill.
    pub fn new(stream: &Stream) -> Result<Self> {
        let lens = DeviceArray::with_capacity(stream, 0)?;
        let values = DeviceArray::with_capacity(stream, 0)?;
        Ok(Self { lens, values, room: 0 })
    }

    /// The number of lists.
    pub fn len(&self) -> usize {
        self.lens.len()
    }

    /// Whether it has no lists.
    pub fn is_empty(&self) -> bool {
        self.lens.is_empty()
    }

    /// A chain of `&[T]`.
    pub fn iter(&self) -> DeviceIter<OwnLists<'_, T, false>> {
        let lens = Some(self.lens.as_view());
        // SAFETY: the lists are not mutable, so the chain only reads the values.
        DeviceIter::new(unsafe { OwnLists::interleaved(self.len(), self.room, lens, self.values.as_view()) })
    }

    /// A chain of `&mut [T]`.
    pub fn iter_mut(&mut self) -> DeviceIter<OwnLists<'_, T, true>> {
        let lens = Some(self.lens.as_view());
        // SAFETY: the values are borrowed mutably.
        DeviceIter::new(unsafe { OwnLists::interleaved(self.len(), self.room, lens, self.values.as_view()) })
    }

    /// A copy of the lists as a `Ragged`, in which they lie end to end.
    pub fn to_ragged(&self) -> Result<Ragged<T>> {
        let count = self.len();
        let rows = self.lens.iter().enumerate().collect_lists(device!(|(list, &len), rows| {
            for index in 0..len {
                rows.push(index * count + list);
            }
        }))?;
        let values = ops::gather(self.values.as_view(), rows.values(), false)?;
        Ok(Ragged { offsets: rows.offsets, values })
    }

    /// Makes `count` lists with room for `room` items each. The caller then writes their lengths and items.
    fn reset(&mut self, count: usize, room: usize) -> Result<()> {
        let stream = self.lens.stream().clone();
        let too_large = || Error::TooLarge { rows: count, row_bytes: room.saturating_mul(T::ROW_BYTES) };
        let needed = count.checked_mul(room).ok_or_else(too_large)?;
        if needed > self.values.len() {
            // The old values are freed first, so that the old and the new need not fit in memory together.
            self.values = DeviceArray::unwritten(&stream, &[0])?;
            self.values = DeviceArray::unwritten(&stream, &[needed])?;
        }
        if count != self.lens.len() {
            self.lens = DeviceArray::unwritten(&stream, &[count])?;
        }
        self.room = room;
        Ok(())
    }
}

impl<C: Indexed> DeviceIter<C> {
    /// Like [`collect_lists`](Self::collect_lists), but it replaces the contents of `lists` and reuses their memory.
    /// The call waits to learn the longest list's length, and the chain runs a second time only if that list did not
    /// fit. After an error, `lists` is empty.
    #[track_caller]
    pub fn collect_lists_into<T: DeviceElt, V: Captures, F: Describe>(
        self,
        lists: &mut Interleaved<T>,
        write: DeviceClosure<(C::Item, &'static mut ListWriter<'static, T>), (), V, F>,
    ) -> Result<()> {
        let outcome = self.fill(lists, &write);
        if outcome.is_err() {
            lists.lens.truncate(0)?;
        }
        outcome
    }

    #[track_caller]
    fn fill<T: DeviceElt, V: Captures, F: Describe>(
        &self,
        lists: &mut Interleaved<T>,
        write: &super::build::Pusher<C::Item, T, V, F>,
    ) -> Result<()> {
        let Extent { stream, len: count, .. } = self.extent()?;
        let mut room = lists.room;
        loop {
            lists.reset(count, room)?;
            // SAFETY: `lists` is borrowed mutably.
            let slots = unsafe { OwnLists::interleaved(count, room, None, lists.values.as_view()) };
            self.write_lists(write, slots, &mut lists.lens)?;
            let longest =
                lists.lens.on(stream).iter().copied().reduce(0, device!(|a: usize, b: usize| a.max(b)))?;
            if longest <= room {
                return Ok(());
            }
            // With some room to spare, the next call's lists will probably fit in one run.
            room = longest.saturating_add(longest / 8);
        }
    }
}

impl<T: DeviceElt> fmt::Debug for Interleaved<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &Layout::of::<T>().name;
        write!(f, "{} lists of up to {} of {name} on {}", self.len(), self.room, self.values.device())
    }
}
