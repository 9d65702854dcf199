//! Stable sorts. Narrow records travel with their keys. For wider records, the numbers of the rows are sorted,
//! and the records are then gathered. A key of more than 8 bytes takes one sort for each of its words.

mod input;
mod key;
mod radix;
mod short_lists;

pub use key::SortKey;
pub(crate) use short_lists::ShortLists;

use self::input::{Input, MAX_CARRIED_BYTES};
use self::key::{KeyWord, Keys};
use super::{RowIndex, gather, record};
use crate::array::{DeviceArray, Rows, View};
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result};

/// `values` in the order of `keys`. Both are on one stream, and of one length.
pub(super) fn sorted<T: DeviceElt, K: SortKey>(
    values: View<'_, T>,
    keys: View<'_, K>,
    descending: bool,
) -> Result<DeviceArray<T>> {
    let rows = sortable(&keys)?;
    sorted_by_words(values, Keys::new(&rows), &KeyWord::all_of::<K>(&rows, descending))
}

/// Like [`sorted`], with the keys in that order too.
pub(crate) fn sorted_with_keys<T: DeviceElt, K: SortKey>(
    values: View<'_, T>,
    keys: View<'_, K>,
) -> Result<(DeviceArray<K>, DeviceArray<T>)> {
    let words = KeyWord::all_of::<K>(&sortable(&keys)?, false);
    if words.len() > 1 {
        let order = order_by(Keys::new(&keys.rows()?), &words)?;
        return Ok((gather(keys, order.as_view(), true)?, gather(values, order.as_view(), true)?));
    }
    let sorted_keys = DeviceArray::unwritten(keys.stream(), &[keys.len()])?;
    let values = sorted_by_words(
        values,
        Keys { rows: &keys.rows()?, sorted: Some(&sorted_keys.rows()?), lists: None },
        &words,
    )?;
    Ok((sorted_keys, values))
}

/// Like [`sorted`], within each of `lists`.
pub(crate) fn sorted_in_short_lists<T: DeviceElt, K: SortKey>(
    values: View<'_, T>,
    keys: View<'_, K>,
    lists: &ShortLists<'_>,
) -> Result<DeviceArray<T>> {
    let rows = sortable(&keys)?;
    let keys = Keys { lists: Some(lists), ..Keys::new(&rows) };
    sorted_by_words(values, keys, &KeyWord::all_of::<K>(&rows, false))
}

/// `keys` have passed `sortable`, and `words` were made from them.
fn sorted_by_words<T: DeviceElt>(
    values: View<'_, T>,
    keys: Keys<'_, '_>,
    words: &[KeyWord],
) -> Result<DeviceArray<T>> {
    assert_eq!(values.len(), keys.rows.len());
    match words {
        [word] if record::size_within(Layout::of::<T>(), MAX_CARRIED_BYTES).is_some() => {
            // SAFETY: the length and the record's size were checked, and the word is of these keys.
            unsafe { sort_by_word(keys, word, None, Some(&values.rows()?)) }
        }
        _ => {
            let is_scattered = keys.lists.is_none();
            gather(values, order_by(keys, words)?.as_view(), is_scattered)
        }
    }
}

/// The row numbers of `keys`, in sorted order.
pub(super) fn argsort<K: SortKey>(keys: View<'_, K>, descending: bool) -> Result<DeviceArray<u32>> {
    let keys = sortable(&keys)?;
    order_by(Keys::new(&keys), &KeyWord::all_of::<K>(&keys, descending))
}

/// The row numbers of `keys`, in sorted order. The lowest `bits` of each key must be enough to order them.
pub(crate) fn sorted_order<I: RowIndex>(keys: View<'_, I>, bits: u32) -> Result<DeviceArray<u32>> {
    let keys = sortable(&keys)?;
    order_by(Keys::new(&keys), &[KeyWord::lowest_bits(&keys, bits)])
}

fn sortable<'a, K: SortKey>(keys: &'a View<'_, K>) -> Result<Rows<'a>> {
    match u32::try_from(keys.len()) {
        Ok(_) => keys.rows(),
        Err(_) => {
            Err(Error::invalid(format!("{} rows cannot be sorted: the limit is {}", keys.len(), u32::MAX)))
        }
    }
}

/// `keys` have passed `sortable`, and `words` were made from them.
fn order_by(keys: Keys<'_, '_>, words: &[KeyWord]) -> Result<DeviceArray<u32>> {
    // SAFETY: the length was checked, and the values are row numbers.
    let first = unsafe { sort_by_word(keys, &words[0], None, None)? };
    words[1..].iter().try_fold(first, |order, word| {
        let order = order.rows()?;
        // SAFETY: the length was checked, and `order` is the previous sort's row numbers, which nothing else can reach.
        unsafe { sort_by_word(keys, word, Some(&order), Some(&order)) }
    })
}

/// A new array of the values in the order of one word of their keys. The arguments are as for [`Input::new`].
///
/// # Safety
/// All arrays are on one stream, and have one length, below 2^32. `word` was made from `keys`, and `order` holds rows of
/// those keys. The values are `T`, whose record has at most `MAX_CARRIED_BYTES`.
unsafe fn sort_by_word<'v, T: DeviceElt>(
    keys: Keys<'_, '_>,
    word: &KeyWord,
    order: Option<&Rows<'v>>,
    values: Option<&Rows<'v>>,
) -> Result<DeviceArray<T>> {
    let input = Input::new(keys, word, order, values);
    let sorted = DeviceArray::<T>::unwritten(input.stream, &[input.len])?;
    // SAFETY: the caller's promise, and only the first arm is without rows.
    unsafe {
        match keys.lists {
            _ if input.len == 0 => {}
            Some(lists) => short_lists::sort::<T>(&input, lists, &sorted.rows()?)?,
            None => radix::sort::<T>(&input, &sorted.rows()?)?,
        }
    }
    Ok(sorted)
}
