//! Between a [`Ragged`] and lists or strings on the host.

use std::ops::Range;

use super::Ragged;
use super::offsets::count_for_lists;
use crate::array::DeviceArray;
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result, in_bounds};
use crate::memory::Stream;

impl<T: DeviceElt> Ragged<T> {
    /// Uploads `lists`. `stream` may be a [`Device`](crate::Device), for its default stream.
    pub fn from_lists(stream: &Stream, lists: &[impl AsRef<[T]>]) -> Result<Self> {
        Self::from_slices(stream, lists.iter().map(AsRef::as_ref))
    }

    fn from_slices<'a>(stream: &Stream, lists: impl ExactSizeIterator<Item = &'a [T]>) -> Result<Self> {
        let mut slices = with_capacity(lists.len())?;
        let mut offsets = with_capacity(count_for_lists(lists.len())?)?;
        let mut end = 0usize;
        offsets.push(end);
        for list in lists {
            let too_large = || Error::TooLarge { rows: end, row_bytes: Layout::of::<T>().row_bytes() };
            end = end.checked_add(list.len()).ok_or_else(too_large)?;
            offsets.push(end);
            slices.push(list);
        }

        let mut values = DeviceArray::unwritten(stream, &[end])?;
        values.copy_from_pieces(|rows| {
            let first = offsets.partition_point(|&offset| offset <= rows.start) - 1;
            let lists = slices[first..].iter().zip(&offsets[first..]);
            lists.take_while(move |&(_, &start)| start < rows.end).map(move |(list, &start)| {
                &list[rows.start.saturating_sub(start)..list.len().min(rows.end - start)]
            })
        })?;
        Ok(Self { offsets: DeviceArray::from_slice(stream, &offsets)?, values })
    }

    /// Downloads one list.
    pub fn get(&self, list: usize) -> Result<Vec<T>> {
        in_bounds(list, self.len())?;
        let bounds = self.offsets().view(list..=list + 1)?.to_vec()?;
        self.values.view(bounds[0]..bounds[1])?.to_vec().map_err(|error| in_list(error, list, &bounds))
    }

    /// Downloads all lists. If some items are invalid, the error names the first, and its row is the list's number.
    pub fn to_vecs(&self) -> Result<Vec<Vec<T>>> {
        let offsets = self.offsets().to_vec()?;
        let mut items = self.values.to_vec().map_err(|error| in_list(error, 0, &offsets))?.into_iter();
        let mut lists = with_capacity(self.len())?;
        for range in ranges(&offsets) {
            let mut list = with_capacity(range.len())?;
            list.extend(items.by_ref().take(range.len()));
            lists.push(list);
        }
        Ok(lists)
    }
}

impl Ragged<u8> {
    /// Uploads the UTF-8 bytes of each string.
    ///
    /// ```
    /// use device_elt::{Device, Ragged, device};
    ///
    /// let device = Device::new()?;
    /// let names = Ragged::from_strings(&device, &["Åland", "Fiji", "Chad"])?;
    /// let has_an_a = names.iter().map(device!(|name| name.contains(&b'a'))).collect()?;
    /// assert_eq!(names.filter(&has_an_a)?.to_strings()?, ["Åland", "Chad"]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn from_strings(stream: &Stream, strings: &[impl AsRef<str>]) -> Result<Self> {
        Self::from_slices(stream, strings.iter().map(|string| string.as_ref().as_bytes()))
    }

    /// Downloads all lists as strings. If some are not UTF-8, the error names the first.
    pub fn to_strings(&self) -> Result<Vec<String>> {
        let string =
            |(row, bytes)| String::from_utf8(bytes).map_err(|error| not_utf8(row, error.utf8_error()));
        self.to_vecs()?.into_iter().enumerate().map(string).collect()
    }
}

pub(crate) fn not_utf8(row: usize, error: std::str::Utf8Error) -> Error {
    Error::InvalidValue { row, path: String::new(), reason: error.to_string() }
}

/// Turns an error about a row of the values into one that names the list, and the item's place in it. `offsets` start
/// at the list `first_list`, and the error's row counts from `offsets[0]`.
pub(crate) fn in_list(error: Error, first_list: usize, offsets: &[usize]) -> Error {
    let Error::InvalidValue { row, path, reason } = error else { return error };
    let position = offsets[0] + row;
    let list = offsets.partition_point(|&offset| offset <= position) - 1;
    let reason = format!("item {} of the list: {reason}", position - offsets[list]);
    Error::InvalidValue { row: first_list + list, path, reason }
}

fn ranges(offsets: &[usize]) -> impl Iterator<Item = Range<usize>> {
    offsets.array_windows().map(|&[start, end]| start..end)
}

fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let no_room = |_| Error::OutOfHostMemory { requested: len.saturating_mul(size_of::<T>()) };
    items.try_reserve_exact(len).map(|()| items).map_err(no_room)
}
