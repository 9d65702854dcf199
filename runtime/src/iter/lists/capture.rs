//! `Lists`: what a closure sees when it captures a `Ragged`.

use std::ops::{Index, Range};

use super::Ragged;
use crate::compiler::{Access, Captured};
use crate::device_fn;
use crate::element::DeviceElt;
use crate::error::Result;
use crate::iter::capture::{AsSlice, Capture};
use crate::iter::inputs::Inputs;

/// Slices that lie end to end, which are indexed by their number, on the host and in device code. A closure
/// that captures a [`Ragged`] sees one.
///
/// ```
/// use device_elt::{Device, DeviceArray, Ragged, device};
///
/// let device = Device::new()?;
/// let names = Ragged::from_strings(&device, &["iron", "tin"])?;
/// let metals = DeviceArray::from_slice(&device, &[1usize, 0, 1])?;
/// let initials = metals.iter().map(device!(|&metal| names[metal][0])).collect()?;
/// assert_eq!(initials.to_vec()?, b"tit");
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Debug)]
pub struct Lists<'a, T> {
    offsets: &'a [usize],
    values: &'a [T],
}

impl<T> Clone for Lists<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Lists<'_, T> {}

#[device_fn]
impl<'a, T> Lists<'a, T> {
    /// Lists over offsets and values such as a [`Ragged`] has. Wrong offsets cause a panic when their list is used.
    pub fn new(offsets: &'a [usize], values: &'a [T]) -> Self {
        Self { offsets, values }
    }

    /// The number of lists.
    pub fn len(&self) -> usize {
        self.offsets.len().saturating_sub(1)
    }

    /// Whether it has no lists.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The list with this number, if there is one.
    pub fn get(&self, list: usize) -> Option<&'a [T]> {
        if list < self.len() { Some(&self.values[self.range(list)]) } else { None }
    }

    /// The items of all lists, end to end.
    pub fn values(&self) -> &'a [T] {
        self.values
    }

    /// Where a list's items are among the [`values`](Self::values).
    ///
    /// # Panics
    /// If there is no such list.
    pub fn range(&self, list: usize) -> Range<usize> {
        assert!(
            list < self.len(),
            "index out of bounds: there are {} lists but the index is {list}",
            self.len()
        );
        self.offsets[list]..self.offsets[list + 1]
    }
}

#[device_fn]
impl<T> Index<usize> for Lists<'_, T> {
    type Output = [T];

    fn index(&self, list: usize) -> &[T] {
        &self.values[self.range(list)]
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeviceElt> Capture<AsSlice> for Ragged<T> {
    type Seen = Lists<'static, T>;
    type SeenBehindReference = &'static Self::Seen;
    const IS_REFERENCE: bool = false;

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Captured> {
        let offsets = Captured::Slice(inputs.array(&self.offsets, Access::ReadAny)?);
        let values = Captured::Slice(inputs.array(&self.values, Access::ReadAny)?);
        Ok(inputs.bundle::<Self::Seen>([("offsets", offsets), ("values", values)]))
    }
}
