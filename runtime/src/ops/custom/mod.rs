//! Operations whose element function is a few lines of the user's C++.
//!
//! `generate`, `map` and `zip_with` are one kernel. `backpermute` is `generate` and a gather, and
//! `permute` is `map`, a sort and a scan.

mod fold;
mod map;
mod source;

use self::map::map;
use super::records::{DROPPED, check_indices};
use crate::array::{ArrayBase, DeviceArray, Storage, StorageMut};
use crate::element::DeviceElt;
use crate::error::{Result, same_shape};
use crate::memory::Stream;

impl<T: DeviceElt> DeviceArray<T> {
    /// A new array whose element at the flat index `i` is what `body` returns, given `i` and `p`.
    ///
    /// # Safety
    /// As for [`map`](ArrayBase::map).
    pub unsafe fn generate<P: DeviceElt>(stream: &Stream, shape: &[usize], p: P, body: &str) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { map::<(), (), T, P>(stream, shape, (None, None), &p, body) }
    }
}

/// Each of these takes the body of a C++ function, which also sees the value `p`: any element type, or `()`. A body is
/// compiled once for its types, so a new `p` costs nothing. Results are on this array's stream.
impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// A new array of what `body` returns for each element `a`, at the flat index `i`. Only the
    /// fields that it uses are loaded.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray, DeviceElt};
    ///
    /// #[derive(DeviceElt)]
    /// struct Item { price: f32, count: u32 }
    ///
    /// let device = Device::new()?;
    /// let items = DeviceArray::from_slice(&device, &[Item { price: 2.0, count: 3 }, Item { price: 1.0, count: 4 }])?;
    /// // SAFETY: both bodies only do arithmetic on floats.
    /// let total = unsafe {
    ///     let taxed: DeviceArray<f32> = items.map(1.5f32, "return a.price * a.count * p;")?;
    ///     taxed.reduce(0.0, (), "return a + b;")?
    /// };
    /// assert_eq!(total, 15.0);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    ///
    /// # Safety
    /// The C++ is a function's body that returns on every path, and has no undefined behaviour for
    /// any of its arguments.
    pub unsafe fn map<U: DeviceElt, P: DeviceElt>(&self, p: P, body: &str) -> Result<DeviceArray<U>> {
        // SAFETY: the caller's promise.
        unsafe { self.map_by(&p, body) }
    }

    /// # Safety
    /// As for [`map`](Self::map).
    unsafe fn map_by<U: DeviceElt, P: DeviceElt>(&self, p: &P, body: &str) -> Result<DeviceArray<U>> {
        // SAFETY: the caller's promise.
        unsafe { map::<T, (), U, P>(self.stream(), self.shape(), (Some(self.as_view()), None), p, body) }
    }

    /// Like [`map`](Self::map), with `b` from `other`, which has the same shape.
    ///
    /// # Safety
    /// As for [`map`](Self::map).
    pub unsafe fn zip_with<U: DeviceElt, B: DeviceElt, P: DeviceElt>(
        &self,
        other: &ArrayBase<B, impl Storage>,
        p: P,
        body: &str,
    ) -> Result<DeviceArray<U>> {
        same_shape(self.shape(), other.shape())?;
        let inputs = (Some(self.as_view()), Some(self.on_same_stream(other, "the other array")?));
        // SAFETY: the caller's promise, and the shapes are equal.
        unsafe { map(self.stream(), self.shape(), inputs, &p, body) }
    }

    /// Combines all elements into one, or gives `identity` if there are none. `body` combines `a` and
    /// `b`, of which `a` comes first. It must be associative, but need not commute. `identity` may
    /// be combined any number of times, so it must leave every element unchanged.
    ///
    /// # Safety
    /// As for [`map`](Self::map).
    pub unsafe fn reduce<P: DeviceElt>(&self, identity: T, p: P, body: &str) -> Result<T> {
        // SAFETY: the caller's promise.
        unsafe { fold::reduce(self.as_view(), &identity, &p, body) }
    }

    /// A new array of this shape, in which each element combines those up to and including its own.
    /// The arguments are those of [`reduce`](Self::reduce).
    ///
    /// # Safety
    /// As for [`map`](Self::map).
    pub unsafe fn scan<P: DeviceElt>(&self, identity: T, p: P, body: &str) -> Result<DeviceArray<T>> {
        // SAFETY: the caller's promise.
        unsafe { fold::scan::<false, T, P>(self.as_view(), &identity, &p, body) }
    }

    /// Like [`scan`](Self::scan), but each element combines only those before its own.
    ///
    /// # Safety
    /// As for [`map`](Self::map).
    pub unsafe fn exclusive_scan<P: DeviceElt>(
        &self,
        identity: T,
        p: P,
        body: &str,
    ) -> Result<DeviceArray<T>> {
        // SAFETY: the caller's promise.
        unsafe { fold::scan::<true, T, P>(self.as_view(), &identity, &p, body) }
    }

    /// A new array of `shape`. For each flat index `i` of the result, `body` returns the flat index in this array from
    /// which to take the element. An index that is out of bounds is an error.
    ///
    /// # Safety
    /// As for [`map`](Self::map).
    pub unsafe fn backpermute<P: DeviceElt>(
        &self,
        shape: &[usize],
        p: P,
        body: &str,
    ) -> Result<DeviceArray<T>> {
        // SAFETY: the caller's promise.
        self.gather(&unsafe { DeviceArray::<u64>::generate(self.stream(), shape, p, body)? })
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// Sends each element `a` of `source`, at the flat index `i`, to the flat index of this array that `target`
    /// returns, or nowhere if that is `DROP`. The element already there and those that arrive are combined in the order
    /// of `source`, by `combine` as in [`reduce`](Self::reduce), so the result is the same on every run. An index out
    /// of bounds is an error. `source` must have fewer than 2^32 rows.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray};
    ///
    /// let device = Device::new()?;
    /// let mut sums = DeviceArray::<i32>::zeroed(&device, 2)?;
    /// let values = DeviceArray::from_slice(&device, &[1, 2, -7, 3, 4])?;
    /// // SAFETY: the sums are far from overflowing.
    /// unsafe { sums.permute(&values, (), "return a < 0 ? DROP : a % 2;", "return a + b;")? };
    /// assert_eq!(sums.to_vec()?, [6, 4]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    ///
    /// # Safety
    /// As for [`map`](Self::map), for both bodies.
    pub unsafe fn permute<P: DeviceElt>(
        &mut self,
        source: &ArrayBase<T, impl Storage>,
        p: P,
        target: &str,
        combine: &str,
    ) -> Result<()> {
        let stream = self.stream().clone();
        stream.check_device(source.stream(), || "the source".into())?;
        let source = source.as_view().on(&stream);
        // SAFETY: the caller's promise.
        let targets: DeviceArray<u64> = unsafe { source.map_by(&p, target)? };
        check_indices(targets.as_view(), self.len(), Some(DROPPED))?;
        // SAFETY: the caller's promise; and the targets are ours, and were checked.
        unsafe { fold::permute(self.as_view_mut(), source, targets.as_view(), &p, combine) }
    }
}
