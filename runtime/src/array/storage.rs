//! The ways in which an array holds its columns.

use smallvec::SmallVec;

use crate::element::AnyColumns;
use crate::memory::Stream;

/// How an [`ArrayBase`](crate::ArrayBase) holds its columns. Write `&ArrayBase<T, impl Storage>`
/// to accept arrays, views and leases alike, and call `as_view` on it before `view`, `fields` or `on`.
pub trait Storage: Sealed + Send + Sync {}

/// A [`Storage`] that may be written.
pub trait StorageMut: Storage {}

/// Says that a view made through a `&'s` borrow of an array lives for `'a`. A view made from a `View` may outlive that
/// `View`, so that `array.fields().pos.fields().x` can be kept. Generic code calls `as_view` first.
#[diagnostic::on_unimplemented(
    message = "it is not known how long a view of an array of `{Self}` may live",
    label = "call `.as_view()` first"
)]
pub trait Reborrow<'s, 'a>: Storage {
    #[doc(hidden)]
    fn reborrow(&'s self) -> Borrowed<'a>;
}

pub trait Sealed {
    fn window(&self) -> Borrowed<'_>;

    fn shape(&self) -> &[usize];
}

/// The storage of a [`DeviceArray`](crate::DeviceArray).
pub struct Owned {
    pub(super) columns: Box<AnyColumns>,
    pub(super) stream: Stream,
    pub(super) shape: SmallVec<[usize; 4]>,
    pub(super) len: usize,
    /// Rows past `len` hold arbitrary bytes, and are never read.
    pub(super) capacity: usize,
}

/// The storage of a [`View`](crate::View).
#[derive(Clone, Copy)]
pub struct Borrowed<'a> {
    pub(super) columns: &'a AnyColumns,
    pub(super) stream: &'a Stream,
    /// `None` for a range of rows, whose shape is its length.
    pub(super) shape: Option<&'a [usize]>,
    pub(super) start: usize,
    pub(super) len: usize,
}

/// The storage of a [`ViewMut`](crate::ViewMut).
pub struct BorrowedMut<'a>(pub(super) Borrowed<'a>);

impl Sealed for Owned {
    #[inline]
    fn window(&self) -> Borrowed<'_> {
        Borrowed {
            columns: &*self.columns,
            stream: &self.stream,
            shape: Some(&self.shape),
            start: 0,
            len: self.len,
        }
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }
}

impl Sealed for Borrowed<'_> {
    #[inline]
    fn window(&self) -> Borrowed<'_> {
        *self
    }

    fn shape(&self) -> &[usize] {
        self.shape.unwrap_or(std::slice::from_ref(&self.len))
    }
}

impl Sealed for BorrowedMut<'_> {
    #[inline]
    fn window(&self) -> Borrowed<'_> {
        self.0
    }

    fn shape(&self) -> &[usize] {
        self.0.shape()
    }
}

impl Storage for Owned {}
impl Storage for Borrowed<'_> {}
impl Storage for BorrowedMut<'_> {}
impl StorageMut for Owned {}
impl StorageMut for BorrowedMut<'_> {}

impl<'s> Reborrow<'s, 's> for Owned {
    fn reborrow(&'s self) -> Borrowed<'s> {
        self.window()
    }
}

impl<'s, 'a> Reborrow<'s, 'a> for Borrowed<'a> {
    fn reborrow(&'s self) -> Borrowed<'a> {
        *self
    }
}

impl<'s> Reborrow<'s, 's> for BorrowedMut<'_> {
    fn reborrow(&'s self) -> Borrowed<'s> {
        self.0
    }
}
