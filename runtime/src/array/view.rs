//! Views of rows, of fields and on other streams.

use std::ops::{Bound, Range, RangeBounds};

use super::storage::{Borrowed, BorrowedMut, Reborrow, Storage, StorageMut};
use super::{ArrayBase, View, ViewMut};
use crate::element::{AnyColumns, DeviceElt, Project, Projection};
use crate::error::{Error, Result};
use crate::memory::Stream;

/// What [`fields`](ArrayBase::fields) returns: a [`View`] for each field of `T`.
pub type Fields<'a, T> = <T as DeviceElt>::Fields<Borrowed<'a>>;
/// What [`fields_mut`](ArrayBase::fields_mut) returns: a [`ViewMut`] for each field of `T`.
pub type FieldsMut<'a, T> = <T as DeviceElt>::Fields<Mutably<'a>>;

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// A view of the whole array, with its shape.
    pub fn as_view(&self) -> View<'_, T> {
        View::from_storage(self.storage.window())
    }

    /// Like [`as_view`](Self::as_view), but if `self` is a `View`, the result may outlive it.
    pub(crate) fn reborrow<'s, 'a>(&'s self) -> View<'a, T>
    where
        S: Reborrow<'s, 'a>,
    {
        View::from_storage(self.storage.reborrow())
    }

    /// A view of a range of rows, of rank 1.
    pub fn view<'s, 'a>(&'s self, rows: impl RangeBounds<usize>) -> Result<View<'a, T>>
    where
        S: Reborrow<'s, 'a>,
    {
        Ok(View::from_storage(self.storage.reborrow().narrow(rows)?))
    }

    /// A [`View`] of each field, with the field's name and visibility, and with the array's shape.
    ///
    /// A tuple gives a tuple of views, and an array gives an array of views. An enum gives `tag`, and each variant's
    /// fields under the variant's name, as in `.fields().Some.0`. An upload zeroes a variant's fields in the rows that
    /// hold another variant.
    pub fn fields<'s, 'a>(&'s self) -> Fields<'a, T>
    where
        S: Reborrow<'s, 'a>,
    {
        let window = self.storage.reborrow();
        T::fields(window.columns_of::<T>(), window)
    }

    /// A view whose methods work on `stream`.
    #[must_use]
    pub fn on<'s, 'a: 'b, 'b>(&'s self, stream: &'b Stream) -> View<'b, T>
    where
        S: Reborrow<'s, 'a>,
    {
        View::from_storage(Borrowed { stream, ..self.storage.reborrow() })
    }

    /// A view of `other` that works on this array's stream. `what` names `other` in the error if its device differs.
    pub(crate) fn on_same_stream<'a, U: DeviceElt>(
        &'a self,
        other: &'a ArrayBase<U, impl Storage>,
        what: &str,
    ) -> Result<View<'a, U>> {
        self.stream().check_device(other.stream(), || what.into())?;
        Ok(other.as_view().on(self.stream()))
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// A mutable view of the whole array, with its shape.
    pub fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::from_storage(BorrowedMut(self.storage.window()))
    }

    /// A mutable view of a range of rows, of rank 1.
    pub fn view_mut(&mut self, rows: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        Ok(ViewMut::from_storage(BorrowedMut(self.storage.window().narrow(rows)?)))
    }

    /// Mutable views of the rows before `middle` and of the rest, of rank 1. Both can be used at once.
    ///
    /// ```
    /// # let device = device_elt::Device::new()?;
    /// let mut numbers = device_elt::DeviceArray::from_slice(&device, &[1u8, 2, 0, 0])?;
    /// let (front, mut back) = numbers.split_at_mut(2)?;
    /// back.copy_from_array(&front)?;
    /// assert_eq!(numbers.to_vec()?, [1, 2, 1, 2]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
        let window = self.storage.window();
        let view = |half| ViewMut::from_storage(BorrowedMut(half));
        Ok((view(window.narrow(..middle)?), view(window.narrow(middle..)?)))
    }

    /// Like [`fields`](Self::fields), with a [`ViewMut`] of each field. All can be used at once.
    pub fn fields_mut(&mut self) -> FieldsMut<'_, T> {
        self.as_view_mut().into_fields()
    }

    /// A mutable view whose methods work on `stream`.
    #[must_use]
    pub fn on_mut<'a>(&'a mut self, stream: &'a Stream) -> ViewMut<'a, T> {
        ViewMut::from_storage(BorrowedMut(Borrowed { stream, ..self.storage.window() }))
    }
}

impl<'a, T: DeviceElt> ViewMut<'a, T> {
    /// Like [`fields_mut`](Self::fields_mut), but it consumes this view, so the fields' views keep its lifetime.
    pub fn into_fields(self) -> FieldsMut<'a, T> {
        let window = self.storage.0;
        T::fields(window.columns_of::<T>(), Mutably(window))
    }
}

impl<'a> Borrowed<'a> {
    fn narrow(self, rows: impl RangeBounds<usize>) -> Result<Self> {
        let rows = resolve(rows, self.len)?;
        Ok(Self { shape: None, start: self.start + rows.start, len: rows.len(), ..self })
    }

    #[inline]
    pub(super) fn columns_of<T: DeviceElt>(&self) -> &'a T::Columns {
        self.columns.downcast_ref().expect("a DeviceElt impl gives a field another type's columns")
    }
}

/// The rows of `0..len` that `range` names.
pub(super) fn resolve(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&row) => row as u128,
        Bound::Excluded(&row) => row as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&row) => row as u128 + 1,
        Bound::Excluded(&row) => row as u128,
        Bound::Unbounded => len as u128,
    };
    if start <= end && end <= len as u128 {
        Ok(start as usize..end as usize)
    } else {
        Err(Error::RangeOutOfBounds { start, end, len })
    }
}

impl<'a> Projection for Borrowed<'a> {
    type Of<F> = View<'a, F>;
}

impl<'a> Project<'a> for Borrowed<'a> {
    fn field<F>(self, columns: &'a AnyColumns) -> View<'a, F> {
        View::from_storage(Self { columns, ..self })
    }
}

/// Projects fields to mutable views. Unlike a mutable view it is `Copy`, since each field needs its own copy.
#[derive(Clone, Copy)]
pub struct Mutably<'a>(Borrowed<'a>);

impl<'a> Projection for Mutably<'a> {
    type Of<F> = ViewMut<'a, F>;
}

impl<'a> Project<'a> for Mutably<'a> {
    fn field<F>(self, columns: &'a AnyColumns) -> ViewMut<'a, F> {
        ViewMut::from_storage(BorrowedMut(Borrowed { columns, ..self.0 }))
    }
}
