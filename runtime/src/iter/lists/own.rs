//! The source of a chain in which each thread has one list.

use crate::array::View;
use crate::compiler::{Access, Spacing, Step};
use crate::element::DeviceElt;
use crate::error::{Error, Result};
use crate::iter::chain::{Chain, Indexed, Sealed};
use crate::iter::inputs::Inputs;

/// A source that gives each thread its own list, as a `&[T]`, or with `IS_MUTABLE` as a `&mut [T]`.
pub struct OwnLists<'a, T, const IS_MUTABLE: bool> {
    values: View<'a, T>,
    /// The number of lists.
    shape: [usize; 1],
    places: Places<'a>,
}

#[derive(Clone, Copy)]
enum Places<'a> {
    EndToEnd { offsets: View<'a, usize> },
    Interleaved { room: usize, lens: Option<View<'a, usize>> },
}

impl<'a, T: DeviceElt, const IS_MUTABLE: bool> OwnLists<'a, T, IS_MUTABLE> {
    /// # Safety
    /// There is at least one offset, and the offsets rise to at most the number of values. With `IS_MUTABLE`, nothing
    /// else uses the values during `'a`.
    pub(super) unsafe fn end_to_end(offsets: View<'a, usize>, values: View<'a, T>) -> Self {
        Self { values, shape: [offsets.len() - 1], places: Places::EndToEnd { offsets } }
    }

    /// `count` lists with room for `room` items each. `lens` gives their lengths; without it, each fills its room.
    ///
    /// # Safety
    /// With `IS_MUTABLE`, nothing else uses the values during `'a`.
    pub(super) unsafe fn interleaved(
        count: usize,
        room: usize,
        lens: Option<View<'a, usize>>,
        values: View<'a, T>,
    ) -> Self {
        Self { values, shape: [count], places: Places::Interleaved { room, lens } }
    }
}

impl<T> Clone for OwnLists<'_, T, false> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for OwnLists<'_, T, false> {}

impl<T: DeviceElt> Chain for OwnLists<'_, T, false> {
    type Item = &'static [T];
    type Value = Self::Item;
}

impl<T: DeviceElt> Chain for OwnLists<'_, T, true> {
    type Item = &'static mut [T];
    type Value = Self::Item;
}

impl<T: DeviceElt, const IS_MUTABLE: bool> Indexed for OwnLists<'_, T, IS_MUTABLE> where Self: Chain {}

impl<T: DeviceElt, const IS_MUTABLE: bool> Sealed for OwnLists<'_, T, IS_MUTABLE> {
    const MAY_SKIP: bool = false;

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
        let [count] = self.shape;
        inputs.source(self.values.stream(), &self.shape, count)?;
        let spacing = match &self.places {
            Places::EndToEnd { offsets } => {
                Spacing::EndToEnd { offsets: inputs.array(offsets, Access::ReadAny)? }
            }
            Places::Interleaved { room, lens } => {
                let len = self.values.len();
                if room.checked_mul(count).is_none_or(|needed| needed > len) {
                    return Err(Error::invalid(format!(
                        "{count} lists of {room} items do not fit {len} rows"
                    )));
                }
                let lens = lens.as_ref().map(|lens| inputs.rows(lens, Access::ReadOwn)).transpose()?;
                Spacing::Interleaved { room: inputs.value(room), lens }
            }
        };
        let access = if IS_MUTABLE { Access::WriteList(spacing) } else { Access::ReadList(spacing) };
        inputs.array(&self.values, access).map(|array| inputs.step(|| Step::List(array)))
    }
}
