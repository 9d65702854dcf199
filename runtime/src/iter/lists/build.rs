//! Builds a list for each row of a chain.

use super::own::OwnLists;
use super::{Ragged, offsets};
use crate::array::DeviceArray;
use crate::compiler::Step;
use crate::device_fn;
use crate::element::DeviceElt;
use crate::error::{Error, Result};
use crate::iter::DeviceIter;
use crate::iter::chain::{Chain, Indexed, Sealed};
use crate::iter::closure::{Captures, Describe, DeviceClosure};
use crate::iter::inputs::{Extent, Inputs};

/// Takes the items of one list, in a closure for [`collect_lists`](DeviceIter::collect_lists).
#[derive(Debug)]
pub struct ListWriter<'a, T> {
    // `Step::WriteList` builds a `ListWriter` in device code, and relies on the names of these fields.
    room: &'a mut [T],
    len: usize,
}

#[device_fn]
impl<'a, T> ListWriter<'a, T> {
    /// A writer that fills `room`, so that a function that takes one can also be called on the host. Items that do not
    /// fit are only counted.
    pub fn new(room: &'a mut [T]) -> Self {
        Self { room, len: 0 }
    }

    /// Adds an item to the end of the list.
    pub fn push(&mut self, item: T) {
        if let Some(slot) = self.room.get_mut(self.len) {
            *slot = item;
        }
        self.len = self.len.wrapping_add(1);
    }

    /// How many items have been pushed.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no item has been pushed.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

/// A closure that pushes the list of an `Item`.
pub(super) type Pusher<Item, T, V, F> = DeviceClosure<(Item, &'static mut ListWriter<'static, T>), (), V, F>;

impl<C: Indexed> DeviceIter<C> {
    /// A list for each item, of whatever `write` pushes. The call waits for the device, to learn the lists' lengths.
    ///
    /// The chain runs twice, first to count and then to store, so it must not change any array.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray, device};
    ///
    /// let device = Device::new()?;
    /// let numbers = DeviceArray::from_slice(&device, &[12u32, 1, 7])?;
    /// let divisors = numbers.iter().collect_lists(device!(|&number, list| {
    ///     for divisor in (2..=number).filter(|divisor| number % divisor == 0) {
    ///         list.push(divisor);
    ///     }
    /// }))?;
    /// assert_eq!(divisors.to_vecs()?, [vec![2, 3, 4, 6, 12], vec![], vec![7]]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    #[track_caller]
    pub fn collect_lists<T: DeviceElt, V: Captures, F: Describe>(
        self,
        write: DeviceClosure<(C::Item, &'static mut ListWriter<'static, T>), (), V, F>,
    ) -> Result<Ragged<T>> {
        let Extent { stream, len, .. } = self.extent()?;
        let mut lens = DeviceArray::unwritten(stream, &[len])?;
        let mut offsets = offsets::of_empty_lists(stream, len)?;

        // Both runs use the same kernel, so that even with fast maths they push the same items.
        let no_values = DeviceArray::unwritten(stream, &[0])?;
        // SAFETY: the offsets are zeros, and the values are new.
        let no_room = unsafe { OwnLists::end_to_end(offsets.as_view(), no_values.as_view()) };
        self.write_lists(&write, no_room, &mut lens)?;

        let values = DeviceArray::unwritten(stream, &[offsets::add_up(lens.iter(), &mut offsets)?])?;
        // SAFETY: the offsets were checked, and the values are new and as many as they say.
        let room = unsafe { OwnLists::end_to_end(offsets.as_view(), values.as_view()) };
        self.write_lists(&write, room, &mut lens)?;
        Ok(Ragged { offsets, values })
    }

    /// Stores as much of each list as `room` holds, and writes each list's whole length to `lens`.
    #[track_caller]
    pub(super) fn write_lists<T: DeviceElt, V: Captures, F: Describe>(
        &self,
        write: &Pusher<C::Item, T, V, F>,
        room: OwnLists<'_, T, true>,
        lens: &mut DeviceArray<usize>,
    ) -> Result<()> {
        let chain = WriteLists { items: &self.chain, write, room };
        DeviceIter { chain, has_fast_math: self.has_fast_math }.collect_into(lens)
    }

    pub(super) fn extent(&self) -> Result<Extent<'_>> {
        let mut inputs = Inputs::default();
        self.chain.add_to(&mut inputs).map(|()| inputs.extent())
    }
}

/// A step that writes each item's list, and gives the list's length as its item.
struct WriteLists<'a, C: Chain, T: 'static, V, F> {
    items: &'a C,
    write: &'a Pusher<C::Item, T, V, F>,
    room: OwnLists<'a, T, true>,
}

impl<C: Indexed, T: DeviceElt, V: Captures, F: Describe> Chain for WriteLists<'_, C, T, V, F> {
    type Item = usize;
    type Value = usize;
}

impl<C: Indexed, T: DeviceElt, V: Captures, F: Describe> Indexed for WriteLists<'_, C, T, V, F> {}

impl<C: Indexed, T: DeviceElt, V: Captures, F: Describe> Sealed for WriteLists<'_, C, T, V, F> {
    const MAY_SKIP: bool = false;

    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
        self.items.add_to(inputs)?;
        let call = self.write.add_to(inputs)?;
        if let Some((rows, _)) = inputs.arrays.iter().find(|(_, access)| access.writes()) {
            return Err(Error::invalid(format!(
                "a chain that builds lists may run twice, so it cannot change the array of {}: use `iter`, and no atomics",
                rows.layout.name
            )));
        }
        self.room.add_to(inputs)?;
        if let Some(call) = call {
            inputs.step(|| Step::WriteList(call, std::any::type_name::<ListWriter<'static, T>>()));
        }
        Ok(())
    }
}
