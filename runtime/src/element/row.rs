//! Moves one value's leaves into and out of a tile. The tile's row count is a constant of the type,
//! so after inlining each field is one load and one store at a fixed distance from one pointer, and
//! the checks here fold away.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::stack::{is_large, with_stack_for};
use super::transpose::is_byte_run;
use super::{Cause, DeviceElt};

/// A place in one row. `tile` is valid for `rows * end` bytes, `row < rows` and `offset <= end`.
struct Cursor {
    tile: *mut u8,
    rows: usize,
    row: usize,
    /// The bytes per row of the columns already passed.
    offset: usize,
    end: usize,
}

impl Cursor {
    /// `tile` is valid for `rows * end` bytes.
    #[inline(always)]
    fn new(tile: *mut u8, rows: usize, row: usize, end: usize) -> Self {
        assert!(row < rows);
        Self { tile, rows, row, offset: 0, end }
    }

    #[inline(always)]
    fn take(&mut self, bytes: usize) -> Self {
        assert!(bytes <= self.end - self.offset, "a DeviceElt impl passes the end of its row");
        let part = Self { end: self.offset + bytes, ..*self };
        self.offset += bytes;
        part
    }

    /// A run of bytes stays together, as one wide column, which the tile then transposes.
    #[inline(always)]
    fn take_array(&mut self, item_bytes: usize, len: usize) -> Self {
        if is_byte_run(item_bytes, len) {
            Self::new(self.next(len), 1, 0, len)
        } else {
            self.take(item_bytes * len)
        }
    }

    /// The address of this row's value in the next column, whose values have `bytes` each. The
    /// value lies inside the tile.
    #[inline(always)]
    fn next(&mut self, bytes: usize) -> *mut u8 {
        let column = self.take(bytes);
        column.tile.wrapping_add(column.offset * self.rows + self.row * bytes)
    }
}

/// Writes one row, leaf by leaf. What is not written stays zero.
pub struct RowWriter<'a>(Cursor, PhantomData<&'a mut [u8]>);

impl<'a> RowWriter<'a> {
    /// A writer for row `row` of `tile`, which holds `rows` rows of `row_bytes` each, column after column.
    #[inline(always)]
    pub(super) fn new(tile: &'a mut [u8], rows: usize, row: usize, row_bytes: usize) -> Self {
        assert!(rows.checked_mul(row_bytes) == Some(tile.len()));
        Self(Cursor::new(tile.as_mut_ptr(), rows, row, row_bytes), PhantomData)
    }

    /// Splits off the next `bytes` of the row.
    #[inline(always)]
    pub fn take(&mut self, bytes: usize) -> Self {
        Self(self.0.take(bytes), PhantomData)
    }

    #[inline(always)]
    pub(super) fn take_array(&mut self, item_bytes: usize, len: usize) -> Self {
        Self(self.0.take_array(item_bytes, len), PhantomData)
    }

    #[inline(always)]
    pub(crate) fn put<P: Pod>(&mut self, value: P) {
        // SAFETY: `next` stays inside the tile, which is borrowed mutably, and a `Pod` has no
        // padding that could leave bytes uninitialised.
        unsafe { self.0.next(size_of::<P>()).cast::<P>().write_unaligned(value) }
    }
}

/// Reads one row, leaf by leaf.
pub struct RowReader<'a> {
    cursor: Cursor,
    pub(super) cause: &'a Cause,
}

impl<'a> RowReader<'a> {
    /// As [`RowWriter::new`].
    #[inline(always)]
    pub(super) fn new(tile: &'a [u8], rows: usize, row: usize, row_bytes: usize, cause: &'a Cause) -> Self {
        assert!(rows.checked_mul(row_bytes) == Some(tile.len()));
        Self { cursor: Cursor::new(tile.as_ptr().cast_mut(), rows, row, row_bytes), cause }
    }

    /// Splits off the next `bytes` of the row.
    #[inline(always)]
    pub fn take(&mut self, bytes: usize) -> Self {
        Self { cursor: self.cursor.take(bytes), cause: self.cause }
    }

    #[inline(always)]
    pub(super) fn take_array(&mut self, item_bytes: usize, len: usize) -> Self {
        Self { cursor: self.cursor.take_array(item_bytes, len), cause: self.cause }
    }

    #[inline(always)]
    pub(crate) fn get<P: Pod>(&mut self) -> P {
        // SAFETY: `next` stays inside the borrowed tile, and any bytes are a valid `Pod`.
        unsafe { self.cursor.next(size_of::<P>()).cast::<P>().read_unaligned() }
    }
}

/// Writes `value`'s leaves end to end into `row`, which is zeroed.
pub(crate) fn write_value<T: DeviceElt>(value: &T, row: &mut [u8]) {
    let row_bytes = row.len();
    T::write_row(value, &mut RowWriter::new(row, 1, 0, row_bytes));
}

/// The value whose leaves lie end to end in `row`. An error gives `index` as the row's number.
pub(crate) fn read_value<T: DeviceElt>(row: &[u8], index: usize) -> crate::error::Result<T> {
    match is_large::<T>() {
        true => with_stack_for::<T, _>(|| read_value_here(row, index).map(Box::new)).map(|value| *value),
        false => read_value_here(row, index),
    }
}

fn read_value_here<T: DeviceElt>(row: &[u8], index: usize) -> crate::error::Result<T> {
    let cause = Cause::default();
    T::read_row(&mut RowReader::new(row, 1, 0, row.len(), &cause)).map_err(|_| cause.at_row(index))
}
