//! Arrays on a device, their views, and the ways in and out.

mod column_copy;
mod construct;
mod copy;
mod frozen;
mod grow;
mod host_array;
mod pinned_vec;
mod pod;
mod rows;
mod shape;
mod storage;
mod table;
mod transfer;
mod view;
mod zip;

use std::fmt;
use std::marker::PhantomData;

pub(crate) use column_copy::Direction;
pub use frozen::Frozen;
pub use host_array::HostArray;
pub use pinned_vec::PinnedVec;
pub use pod::PodArray;
pub(crate) use rows::Rows;
pub(crate) use shape::{MAX_RANK, same_rank, volume};
pub use storage::{Borrowed, BorrowedMut, Owned, Reborrow, Storage, StorageMut};
pub use table::{Leased, MemoryTable};
pub(crate) use transfer::{Chunks, ColumnSource, Staged, ask_for_huge_pages};
pub use view::{Fields, FieldsMut};
pub use zip::Zip;

use crate::element::DeviceElt;
use crate::memory::{Device, Stream};

/// An array of `T` on a device, one column per field. `S` says who owns the columns: use it through
/// [`DeviceArray`], [`View`], [`ViewMut`] and [`Lease`]. All four have the methods that read, and the mutable ones also
/// have those that write. Only a `DeviceArray` can be grown or freed.
///
/// Every array has a row-major shape, but lengths, indices, ranges and transfers treat it as flat.
///
/// ```
/// use device_elt::{Device, DeviceArray, DeviceElt};
///
/// #[derive(DeviceElt, Debug, PartialEq)]
/// struct Sample { time: f64, level: i16 }
///
/// let device = Device::new()?;
/// let mut samples = DeviceArray::<Sample>::zeroed(&device, 4)?;
/// samples.fields_mut().level.copy_from(&[1, 2, 3, 4])?;
/// samples.view_mut(2..)?.fields_mut().time.fill(&0.5)?;
/// assert_eq!(samples.get(2)?, Sample { time: 0.5, level: 3 });
/// assert_eq!(samples.fields().time.to_vec()?, [0.0, 0.0, 0.5, 0.5]);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub struct ArrayBase<T, S> {
    storage: S,
    element: PhantomData<fn() -> T>,
}

/// An array that owns its columns. See [`ArrayBase`] for its methods.
///
/// ```
/// use device_elt::{Device, DeviceArray};
///
/// let device = Device::auto()?;
/// let mut pairs = DeviceArray::from_slice(&device, &[(1u8, 0.5f32)])?;
/// pairs.extend(&[(2, 1.5)])?;
/// assert_eq!(pairs.to_vec()?, [(1, 0.5), (2, 1.5)]);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub type DeviceArray<T> = ArrayBase<T, Owned>;
/// A read-only view of some rows or a field of an array. It is `Copy`.
///
/// ```
/// use device_elt::{Device, DeviceArray, View};
///
/// let device = Device::auto()?;
/// let pairs = DeviceArray::from_slice(&device, &[('a', 1u32), ('b', 2), ('c', 3)])?;
/// let later_numbers: View<u32> = pairs.view(1..)?.fields().1;
/// assert_eq!(later_numbers.iter().sum()?, 5);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub type View<'a, T> = ArrayBase<T, Borrowed<'a>>;
/// A mutable view of some rows or a field of an array.
///
/// ```
/// use device_elt::{Device, DeviceArray, ViewMut};
///
/// let device = Device::auto()?;
/// let mut pairs = DeviceArray::from_slice(&device, &[('a', 1u32), ('b', 2)])?;
/// let mut numbers: ViewMut<u32> = pairs.fields_mut().1;
/// numbers.fill(&7)?;
/// assert_eq!(pairs.to_vec()?, [('a', 7), ('b', 7)]);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub type ViewMut<'a, T> = ArrayBase<T, BorrowedMut<'a>>;
/// Read-only access to an entry of a [`MemoryTable`]. The entry is not evicted while it has a lease.
pub type Lease<T> = ArrayBase<T, Leased>;

impl<T, S> ArrayBase<T, S> {
    #[inline]
    fn from_storage(storage: S) -> Self {
        Self { storage, element: PhantomData }
    }
}

impl<T, S: Storage> ArrayBase<T, S> {
    /// The number of elements, over all axes.
    pub fn len(&self) -> usize {
        self.storage.window().len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The stream that its methods work on.
    pub fn stream(&self) -> &Stream {
        self.storage.window().stream
    }

    /// The device that its methods work on.
    pub fn device(&self) -> Device {
        self.stream().device()
    }
}

impl<T, S: Clone> Clone for ArrayBase<T, S> {
    fn clone(&self) -> Self {
        Self::from_storage(self.storage.clone())
    }
}

impl<T, S: Copy> Copy for ArrayBase<T, S> {}

impl<T: DeviceElt, S: Storage> fmt::Debug for ArrayBase<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {} on {}", self.shape(), crate::element::Layout::of::<T>().name, self.device())
    }
}
