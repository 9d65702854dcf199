//! Lists of different lengths: how they are held, built, grouped and reordered.

mod build;
mod capture;
mod group;
mod host;
mod interleaved;
mod offsets;
mod own;
mod param;
mod reorder;
mod runs;

use std::fmt;

pub use self::build::ListWriter;
pub use self::capture::Lists;
pub use self::group::BinKey;
pub(crate) use self::host::{in_list, not_utf8};
pub use self::interleaved::Interleaved;
pub(super) use self::offsets::Offsets;
pub(super) use self::own::OwnLists;
use super::DeviceIter;
use crate::array::{DeviceArray, View, ViewMut};
use crate::element::{DeviceElt, Layout};
use crate::error::{Refused, Result};
use crate::memory::{Stream, without_holding};

/// Lists of different lengths on a device: all their values in one array, and the offset at which each starts.
///
/// In a chain each list is a slice, and a closure that captures the whole `Ragged` sees [`Lists`]. A
/// `Ragged<u8>` can also hold strings.
///
/// ```
/// use device_elt::{Device, Ragged, device};
///
/// let device = Device::new()?;
/// let mut hits = Ragged::from_lists(&device, &[vec![3, 1, 2], vec![], vec![7]])?;
/// hits.iter_mut().for_each(device!(|list| list.reverse()))?;
/// assert_eq!(hits.to_vecs()?, [vec![2, 1, 3], vec![], vec![7]]);
/// assert_eq!(hits.offsets().to_vec()?, [0, 3, 3, 4]);
/// assert_eq!(hits.sum_lists()?.to_vec()?, [6, 0, 7]);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub struct Ragged<T> {
    /// The offsets rise from 0 to the number of values. That keeps threads' lists apart, so nothing may change them.
    offsets: DeviceArray<usize>,
    values: DeviceArray<T>,
}

impl<T: DeviceElt> Ragged<T> {
    /// The lists that `offsets` cut `values` into. There is one more offset than there are lists. The offsets start at
    /// 0, never decrease, and end at the number of values. The call waits to check that, and an error names the first
    /// wrong offset. The result works on the stream of `values`.
    #[allow(clippy::type_complexity, reason = "an alias would hide what comes back")]
    pub fn from_parts(
        offsets: DeviceArray<usize>,
        values: DeviceArray<T>,
    ) -> Result<Self, Refused<(DeviceArray<usize>, DeviceArray<T>)>> {
        let check = || {
            values.dims::<1>()?;
            offsets::check_against(values.on_same_stream(&offsets, "the array of offsets")?, values.len())
        };
        match check() {
            Ok(()) => Ok(Self { offsets, values }),
            Err(error) => Err(Refused::new(error, (offsets, values))),
        }
    }

    /// Its offsets and its values.
    pub fn into_parts(self) -> (DeviceArray<usize>, DeviceArray<T>) {
        (self.offsets, self.values)
    }

    /// The number of lists.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether it has no lists.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The stream that its methods work on.
    pub fn stream(&self) -> &Stream {
        self.values.stream()
    }

    /// Where each list starts among the values, and then where the last one ends.
    pub fn offsets(&self) -> View<'_, usize> {
        self.offsets.on(self.stream())
    }

    /// The items of all lists, end to end.
    pub fn values(&self) -> View<'_, T> {
        self.values.as_view()
    }

    /// A mutable view of the items of all lists, end to end.
    pub fn values_mut(&mut self) -> ViewMut<'_, T> {
        self.values.as_view_mut()
    }

    /// A copy on the same stream.
    pub fn try_clone(&self) -> Result<Self> {
        // If a graph held this copy back, an earlier error could make it drop the copy, and leave any bytes as offsets.
        let offsets = without_holding(|| self.offsets().try_clone())?;
        Ok(Self { offsets, values: self.values.try_clone()? })
    }

    /// A chain of `&[T]`. A list is one thread's work, so where a few are far longer than the rest, prefer
    /// [`reduce_lists`](Self::reduce_lists) or a chain over the [`values`](Self::values).
    pub fn iter(&self) -> DeviceIter<OwnLists<'_, T, false>> {
        // SAFETY: a `Ragged`'s offsets rise from 0 to the number of its values.
        DeviceIter::new(unsafe { OwnLists::end_to_end(self.offsets(), self.values()) })
    }

    /// A chain of `&mut [T]`.
    pub fn iter_mut(&mut self) -> DeviceIter<OwnLists<'_, T, true>> {
        // SAFETY: a `Ragged`'s offsets rise from 0 to the number of its values, which are borrowed mutably.
        DeviceIter::new(unsafe { OwnLists::end_to_end(self.offsets(), self.values()) })
    }
}

impl<T: DeviceElt> fmt::Debug for Ragged<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = &self.values;
        let name = &Layout::of::<T>().name;
        write!(f, "{} lists with {} of {name} on {}", self.len(), values.len(), values.device())
    }
}
