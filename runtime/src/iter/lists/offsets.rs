//! Making and checking the offsets of lists.

use crate::array::{DeviceArray, Rows, View};
use crate::device;
use crate::error::{Error, Result};
use crate::iter::{DeviceIter, Indexed};
use crate::memory::Stream;

/// The rows of a [`Ragged`](super::Ragged)'s offsets, which rise from 0 to `item_count`.
pub(in crate::iter) struct Offsets<'a> {
    pub(in crate::iter) rows: Rows<'a>,
    pub(in crate::iter) item_count: usize,
}

impl Offsets<'_> {
    pub(in crate::iter) fn list_count(&self) -> usize {
        self.rows.len() - 1
    }
}

/// The offsets of `count` empty lists, which are all zero.
pub(super) fn of_empty_lists(stream: &Stream, count: usize) -> Result<DeviceArray<usize>> {
    DeviceArray::zeroed(stream, count_for_lists(count)?)
}

pub(super) fn count_for_lists(list_count: usize) -> Result<usize> {
    list_count.checked_add(1).ok_or(Error::TooLarge { rows: list_count, row_bytes: size_of::<usize>() })
}

/// Sets all but the first of `offsets` from the lists' lengths. It waits, and gives the number of items.
pub(super) fn add_up(
    lens: DeviceIter<impl Indexed<Value = usize>>,
    offsets: &mut DeviceArray<usize>,
) -> Result<usize> {
    lens.running_sum_into(&mut offsets.view_mut(1..)?)?;
    // The sum may have wrapped.
    check(offsets.as_view())
}

/// Waits to check that the offsets rise from 0 to `item_count`.
pub(super) fn check_against(offsets: View<'_, usize>, item_count: usize) -> Result<()> {
    // One `bool` reaches the host sooner than the findings do, so those are only fetched for the error.
    let is_in_order = device!(|(row, &offset): (usize, &usize)| {
        (row > 0 || offset == 0)
            && offsets.get(row.wrapping_add(1)).map_or(offset == item_count, |&next| offset <= next)
    });
    if offsets.dims()? != [0] && offsets.iter().enumerate().all(is_in_order)? {
        return Ok(());
    }
    match check(offsets)? {
        last if last == item_count => Ok(()),
        last => Err(bad_offset(
            offsets.len() - 1,
            format!("the last is {last}, but there are {item_count} values"),
        )),
    }
}

/// Waits to check that the offsets rise from 0, and gives the last.
fn check(offsets: View<'_, usize>) -> Result<usize> {
    const NO_ROW: usize = usize::MAX;
    if offsets.dims()? == [0] {
        return Err(bad_offset(0, "there is none, but even no lists have the offset 0".into()));
    }
    let findings = offsets.iter().enumerate().map(device!(|(row, &offset)| {
        let is_right = match row.checked_sub(1).and_then(|before| offsets.get(before)) {
            Some(&before) => before <= offset,
            None => offset == 0,
        };
        (if is_right { NO_ROW } else { row }, offset)
    }));
    match findings.reduce((NO_ROW, 0), device!(|earlier, later| (earlier.0.min(later.0), later.1)))? {
        (NO_ROW, last) => Ok(last),
        (0, _) => Err(bad_offset(0, format!("the first is {}, and not 0", offsets.get(0)?))),
        (row, _) => {
            let reason =
                format!("{} is less than the {} before it", offsets.get(row)?, offsets.get(row - 1)?);
            Err(bad_offset(row, reason))
        }
    }
}

fn bad_offset(row: usize, reason: String) -> Error {
    Error::InvalidOffset { row, reason }
}
