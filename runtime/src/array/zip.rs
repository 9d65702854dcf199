//! Between a tuple of arrays and an array of tuples, without copying.

use super::DeviceArray;
use super::storage::Owned;
use crate::element::DeviceElt;
use crate::error::{Refused, Result, same_shape};

/// A tuple of 2 to 12 [`DeviceArray`]s, whose elements make the tuple `T`.
pub trait Zip<T>: Sealed<T> {}

pub trait Sealed<T>: Sized {
    fn join(self) -> Result<DeviceArray<T>, Refused<Self>>;
}

impl<T> DeviceArray<T> {
    /// Joins arrays of one shape and device into an array of tuples, on the first one's stream.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray};
    ///
    /// let device = Device::new()?;
    /// let ids = DeviceArray::from_slice(&device, &[7u32, 8])?;
    /// let masses = DeviceArray::from_slice(&device, &[0.5f32, 2.0])?;
    /// let pairs = DeviceArray::zip((ids, masses))?;
    /// assert_eq!(pairs.get(1)?, (8, 2.0));
    /// let (ids, _masses) = pairs.unzip();
    /// assert_eq!(ids.to_vec()?, [7, 8]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn zip<A: Zip<T>>(arrays: A) -> Result<Self, Refused<A>> {
        arrays.join()
    }
}

impl Owned {
    /// A storage with the same stream, shape, length and capacity, whose columns the caller fills in.
    fn without_columns(&self) -> Self {
        Self { columns: Box::new(()), stream: self.stream.clone(), shape: self.shape.clone(), ..*self }
    }

    fn joined(parts: &[&Self]) -> Result<Self> {
        let mut joined = parts[0].without_columns();
        for (index, part) in parts.iter().enumerate() {
            joined.stream.check_device(&part.stream, || format!("array {index}"))?;
            same_shape(&joined.shape, &part.shape)?;
            joined.capacity = joined.capacity.min(part.capacity);
        }
        Ok(joined)
    }
}

macro_rules! zip {
    ($first:ident $first_index:tt $(, $item:ident $index:tt)*; $next:ident $next_index:tt $($rest:tt)*) => {
        zip!(@impl $first $first_index $(, $item $index)*, $next $next_index);
        zip!($first $first_index $(, $item $index)*, $next $next_index; $($rest)*);
    };
    (@impl $($item:ident $index:tt),*) => {
        impl<$($item: DeviceElt),*> Zip<($($item,)*)> for ($(DeviceArray<$item>,)*) {}

        impl<$($item: DeviceElt),*> Sealed<($($item,)*)> for ($(DeviceArray<$item>,)*) {
            fn join(self) -> Result<DeviceArray<($($item,)*)>, Refused<Self>> {
                match Owned::joined(&[$(&self.$index.storage),*]) {
                    Ok(rows) => Ok(DeviceArray::from_storage(Owned { columns: Box::new(($(self.$index.into_columns(),)*)), ..rows })),
                    Err(error) => Err(Refused::new(error, self)),
                }
            }
        }

        impl<$($item: DeviceElt),*> DeviceArray<($($item,)*)> {
            /// Splits the tuples into an array for each item. Memory that those share is freed with the last one.
            pub fn unzip(self) -> ($(DeviceArray<$item>,)*) {
                let rows = self.storage.without_columns();
                let columns = self.into_columns();
                ($(DeviceArray::from_storage(Owned { columns: Box::new(columns.$index), ..rows.without_columns() }),)*)
            }
        }
    };
    ($($item:ident $index:tt),*;) => {};
}

zip!(A 0; B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
