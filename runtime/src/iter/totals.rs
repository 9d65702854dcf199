//! The ends that give one value.

use std::marker::PhantomData;

use super::chain::{Chain, One, WithKey};
use super::closure::{Captures, Describe, DeviceClosure};
use super::ending::{Add, Count, Ending, Extreme, Logic, Total};
use super::inputs::Inputs;
use super::launch::Target;
use super::{DeviceIter, Summand};
use crate::array::{ArrayBase, Rows, StorageMut};
use crate::element::DeviceElt;
use crate::error::{Error, Result};

/// One row of an array that is borrowed to be written.
pub(super) fn row_of<T: DeviceElt>(
    array: &mut ArrayBase<T, impl StorageMut>,
    row: usize,
) -> Result<Rows<'_>> {
    if row >= array.len() {
        return Err(Error::IndexOutOfBounds { index: row as u64, len: array.len() });
    }
    Ok(array.rows()?.narrow(row..row + 1))
}

/// Declares an end that waits for its value, and the form of it that writes to a row. `$ended` gives the
/// chain and its `Ending`.
macro_rules! ends {
    ($(
        $(#[$documentation:meta])*
        fn $name:ident, $name_into:ident[$($generics:tt)*]($this:ident $(, $parameter:ident: $ty:ty)*) -> $output:ty
        where [$($bounds:tt)*] $ended:block
    )*) => {$(
        $(#[$documentation])*
        #[track_caller]
        pub fn $name<$($generics)*>($this $(, $parameter: $ty)*) -> Result<$output> where $($bounds)* {
            let (chain, end) = $ended;
            chain.prepare(&end, &mut Inputs::default())?.receive()
        }

        #[doc = concat!("Like [`", stringify!($name), "`](Self::", stringify!($name), "), into `results[row]`.")]
        #[track_caller]
        pub fn $name_into<$($generics)*>(
            $this,
            $($parameter: $ty,)*
            results: &mut ArrayBase<$output, impl StorageMut>,
            row: usize,
        ) -> Result<()> where $($bounds)* {
            let (chain, end) = $ended;
            chain.write_row(&end, results, row)
        }
    )*};
}

/// Each of these waits for its value. Its `_into` form only queues the kernel, which writes a row of an array, so
/// a time loop can keep its diagnostics on the device. None stops early: even `any` and `all` go over every row.
///
/// ```
/// use device_elt::{Device, DeviceArray, device};
///
/// let device = Device::new()?;
/// let mut heights = DeviceArray::from_slice(&device, &[3.0f32, 8.0, 5.0])?;
/// let mut above_ground = DeviceArray::zeroed(&device, 4)?;
/// for step in 0..4 {
///     heights.iter_mut().for_each(device!(|height| *height -= 2.0))?;
///     heights.iter().filter(device!(|height| **height > 0.0)).count_into(&mut above_ground, step)?;
/// }
/// assert_eq!(above_ground.to_vec()?, [3, 2, 1, 0]);
/// assert_eq!(heights.iter().enumerate().max_by_key(device!(|(_, height)| *height))?, Some((1, 0.0)));
/// # Ok::<(), device_elt::Error>(())
/// ```
impl<C: Chain> DeviceIter<C> {
    ends! {
        /// The sum of the items. Floats are added in a tree, so the sum may differ from std's in its last bits,
        /// but not from run to run. With debug assertions, a sum that does not fit its integer type panics.
        fn sum, sum_into[T: Summand](self) -> T
        where [C: Chain<Value = T>] {
            (self, Total { identity: std::iter::empty::<T>().sum(), combine: Add(PhantomData) })
        }

        /// The number of items.
        fn count, count_into[](self) -> usize where [] {
            (self.then(One), Total { identity: 0, combine: Count })
        }

        /// Combines `identity` and the items, in their order. The calls to `combine` may be grouped in any way, but are
        /// grouped alike on every run. If `combine` is not associative, the value is unspecified.
        fn reduce, reduce_into[T: DeviceElt, V: Captures, F: Describe](
            self, identity: T, combine: DeviceClosure<(T, T), T, V, F>
        ) -> T
        where [C: Chain<Value = T>] {
            (self, Total { identity, combine })
        }

        /// Whether any item passes `test`.
        fn any, any_into[V: Captures, F: Describe](self, test: DeviceClosure<(C::Item,), bool, V, F>) -> bool
        where [] {
            (self.map(test), Total { identity: false, combine: Logic::<false> })
        }

        /// Whether every item passes `test`.
        fn all, all_into[V: Captures, F: Describe](self, test: DeviceClosure<(C::Item,), bool, V, F>) -> bool
        where [] {
            (self.map(test), Total { identity: true, combine: Logic::<true> })
        }

        /// The least item; of equal ones, the first. Floats go by `total_cmp`, as in a sort.
        fn min, min_into[](self) -> Option<C::Value> where [C::Value: DeviceElt + PartialOrd] {
            (self, Extreme::<C::Value, false, false>(PhantomData))
        }

        /// The greatest item; of equal ones, the last. Floats go by `total_cmp`, as in a sort.
        fn max, max_into[](self) -> Option<C::Value> where [C::Value: DeviceElt + PartialOrd] {
            (self, Extreme::<C::Value, true, false>(PhantomData))
        }

        /// The item whose key is the [`min`](Self::min).
        fn min_by_key, min_by_key_into[K: PartialOrd + 'static, V: Captures, F: Describe](
            self, key: DeviceClosure<(&'static C::Item,), K, V, F>
        ) -> Option<C::Value>
        where [C::Value: DeviceElt] {
            (self.then(|chain| WithKey(chain, key, PhantomData)), Extreme::<C::Value, false, true>(PhantomData))
        }

        /// The item whose key is the [`max`](Self::max).
        fn max_by_key, max_by_key_into[K: PartialOrd + 'static, V: Captures, F: Describe](
            self, key: DeviceClosure<(&'static C::Item,), K, V, F>
        ) -> Option<C::Value>
        where [C::Value: DeviceElt] {
            (self.then(|chain| WithKey(chain, key, PhantomData)), Extreme::<C::Value, true, true>(PhantomData))
        }
    }

    #[track_caller]
    fn write_row<E: Ending>(
        &self,
        end: &E,
        results: &mut ArrayBase<E::Output, impl StorageMut>,
        row: usize,
    ) -> Result<()> {
        let result = row_of(results, row)?;
        self.prepare(end, &mut Inputs::default())?.run(Target::Rows(&result), Target::Nowhere)
    }
}
