//! Groups rows by their keys, and counts or reduces the groups.

use std::marker::PhantomData;

use super::{Offsets, Ragged, offsets, runs};
use crate::array::{ArrayBase, DeviceArray, Storage, StorageMut, View};
use crate::element::DeviceElt;
use crate::error::{Error, Result, same_shape};
use crate::iter::closure::{Captures, Describe, DeviceClosure};
use crate::iter::ending::{Add, ByList, Combine, Histogram, Total};
use crate::iter::inputs::Inputs;
use crate::iter::launch::Target;
use crate::iter::{Chain, DeviceIter, Summand};
use crate::memory::without_holding;
use crate::ops::{self, SortKey};
use crate::{device, device_fn};

/// A type that numbers bins: an integer of up to 64 bits.
pub trait BinKey: SortKey + Copy + Sealed {}

#[device_fn]
pub trait Sealed {
    fn widened(self) -> i128;
}

macro_rules! bin_keys {
    ($($ty:ident),*) => {$(
        impl BinKey for $ty {}

        #[device_fn]
        impl Sealed for $ty {
            fn widened(self) -> i128 {
                self as i128
            }
        }
    )*};
}

bin_keys!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

/// These sort the rows by their keys, so the array must have fewer than 2^32 rows. Rows of one key keep their order.
impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// A list for each bin in `0..bins`, of the rows whose key is that bin's number. The call waits for `keys`, to
    /// check them, and an error names the first row whose key is out of range.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray, device};
    ///
    /// let device = Device::new()?;
    /// let heights = DeviceArray::from_slice(&device, &[2.5f32, 0.1, 2.2, 0.7])?;
    /// let floors = heights.iter().map(device!(|height| *height as u32)).collect()?;
    /// assert_eq!(heights.binned(&floors, 3)?.to_vecs()?, [vec![0.1, 0.7], vec![], vec![2.5, 2.2]]);
    /// let lowest = heights.reduce_by_bin(&floors, 3, 9.0, device!(|a, b| a.min(b)))?;
    /// assert_eq!(lowest.to_vec()?, [0.1, 9.0, 2.2]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn binned<K: BinKey>(&self, keys: &ArrayBase<K, impl Storage>, bins: usize) -> Result<Ragged<T>> {
        let keys = self.keys_on_same_stream(keys)?;
        let offset_count = offsets::count_for_lists(bins)?;
        let (sorted, values) = ops::sorted_with_keys(self.as_view(), keys)?;
        let mut offsets = DeviceArray::unwritten(self.stream(), &[offset_count])?;
        // Whatever the keys hold, a search for a later bin never ends earlier, so only the ends need a check.
        // Rows whose keys are out of range lie before the first bin, or after the last.
        let find_start = device!(|(bin, offset): (usize, &mut usize)| {
            *offset = sorted.partition_point(|key| key.widened() < bin as i128);
            (bin > 0 || *offset == 0) && (bin < bins || *offset == sorted.len())
        });
        if offsets.iter_mut().enumerate().all(find_start)? {
            return Ok(Ragged { offsets, values });
        }
        Err(key_out_of_range(keys, bins)?
            .unwrap_or_else(|| Error::invalid("the keys changed while they were binned")))
    }

    /// The keys that occur, in rising order, and for each key a list of its rows. The call waits, to count the keys.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray, device};
    ///
    /// let device = Device::new()?;
    /// let sales = DeviceArray::from_slice(&device, &[(70_000u64, 5), (12, 1), (70_000, 2)])?;
    /// let (customers, amounts) = sales.fields();
    /// let (keys, lists) = amounts.grouped(&customers)?;
    /// assert_eq!((keys.to_vec()?, lists.to_vecs()?), (vec![12, 70_000], vec![vec![1], vec![5, 2]]));
    /// let (_, totals) = amounts.reduce_by_key(&customers, 0, device!(|a, b| a + b))?;
    /// assert_eq!(totals.to_vec()?, [1, 7]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn grouped<K: SortKey + Eq>(
        &self,
        keys: &ArrayBase<K, impl Storage>,
    ) -> Result<(DeviceArray<K>, Ragged<T>)> {
        let (sorted, values) = ops::sorted_with_keys(self.as_view(), self.keys_on_same_stream(keys)?)?;
        // If a graph held this work back, an earlier error could make it drop the work, and leave any bytes as offsets.
        let (keys, offsets) = without_holding(|| runs::find(&sorted))?;
        Ok((keys, Ragged { offsets, values }))
    }

    /// What [`reduce_lists`](Ragged::reduce_lists) gives for the lists of [`binned`](Self::binned).
    #[track_caller]
    pub fn reduce_by_bin<K: BinKey, V: Captures, F: Describe>(
        &self,
        keys: &ArrayBase<K, impl Storage>,
        bins: usize,
        identity: T,
        combine: DeviceClosure<(T, T), T, V, F>,
    ) -> Result<DeviceArray<T>> {
        self.binned(keys, bins)?.reduce_lists(identity, combine)
    }

    /// The keys of [`grouped`](Self::grouped), and what [`reduce_lists`](Ragged::reduce_lists) gives for its lists.
    #[track_caller]
    pub fn reduce_by_key<K: SortKey + Eq, V: Captures, F: Describe>(
        &self,
        keys: &ArrayBase<K, impl Storage>,
        identity: T,
        combine: DeviceClosure<(T, T), T, V, F>,
    ) -> Result<(DeviceArray<K>, DeviceArray<T>)> {
        let (keys, lists) = self.grouped(keys)?;
        Ok((keys, lists.reduce_lists(identity, combine)?))
    }

    fn keys_on_same_stream<'a, K: DeviceElt>(
        &'a self,
        keys: &'a ArrayBase<K, impl Storage>,
    ) -> Result<View<'a, K>> {
        same_shape(self.shape(), keys.shape())?;
        self.on_same_stream(keys, "the array of keys")
    }
}

/// The error for the first key that is not in `0..bins`, if there is one.
fn key_out_of_range<K: BinKey>(keys: View<'_, K>, bins: usize) -> Result<Option<Error>> {
    let bad_row =
        device!(|(row, key): (usize, &K)| (!(0..bins as i128).contains(&key.widened())).then_some(row));
    let Some(row) = keys.iter().enumerate().filter_map(bad_row).min()? else { return Ok(None) };
    Ok(Some(Error::KeyOutOfRange { row, key: keys.get(row)?.widened(), bins }))
}

/// Each of these queues one kernel and returns. Threads share out the items, so uneven lengths do not slow it down.
impl<T: DeviceElt> Ragged<T> {
    /// For each list, what a chain's [`reduce`](DeviceIter::reduce) gives for its items.
    #[track_caller]
    pub fn reduce_lists<V: Captures, F: Describe>(
        &self,
        identity: T,
        combine: DeviceClosure<(T, T), T, V, F>,
    ) -> Result<DeviceArray<T>> {
        self.totals(Total { identity, combine })
    }

    /// For each list, what a chain's [`sum`](DeviceIter::sum) gives for its items.
    #[track_caller]
    pub fn sum_lists(&self) -> Result<DeviceArray<T>>
    where
        T: Summand,
    {
        self.totals(Total { identity: std::iter::empty::<T>().sum(), combine: Add(PhantomData) })
    }

    #[track_caller]
    fn totals(&self, total: Total<impl Combine<Item = T>>) -> Result<DeviceArray<T>> {
        let totals = DeviceArray::unwritten(self.stream(), &[self.len()])?;
        let offsets = Offsets { rows: self.offsets.rows()?, item_count: self.values.len() };
        let items = self.values.iter();
        let end = ByList(total);
        items
            .prepare(&end, &mut Inputs::default())?
            .run(Target::Rows(&totals.rows()?), Target::Offsets(&offsets))?;
        Ok(totals)
    }
}

/// These queue one kernel and return. An item that is not the number of a bin panics, so a later wait gives an
/// error with its row, before the counts can be read.
impl<C: Chain<Value: BinKey>> DeviceIter<C> {
    /// For each bin in `0..bins`, how many items equal that bin's number.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray, device};
    ///
    /// let device = Device::new()?;
    /// let ages = DeviceArray::from_slice(&device, &[34u8, 7, 31, 12, 38])?;
    /// assert_eq!(ages.iter().map(device!(|age| age / 10)).histogram(4)?.to_vec()?, [1, 1, 0, 3]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    #[track_caller]
    pub fn histogram(self, bins: usize) -> Result<DeviceArray<usize>> {
        let end = Histogram { bins };
        let mut inputs = Inputs::default();
        let launch = self.prepare(&end, &mut inputs)?;
        let counts = DeviceArray::zeroed(launch.extent().stream, bins)?;
        launch.run(Target::Nowhere, Target::Rows(&counts.rows()?))?;
        Ok(counts)
    }

    /// Like [`histogram`](Self::histogram), with a bin for each row of `counts`. It adds to what `counts` holds, so a
    /// time loop can gather one histogram over many steps.
    #[track_caller]
    pub fn add_to_histogram(self, counts: &mut ArrayBase<usize, impl StorageMut>) -> Result<()> {
        let end = Histogram { bins: counts.len() };
        self.prepare(&end, &mut Inputs::default())?.run(Target::Nowhere, Target::Rows(&counts.rows()?))
    }
}
