//! A stable radix sort. Narrow records travel with their keys. For wider records, the numbers of the rows are sorted,
//! and the records are then gathered. A key of more than 8 bytes takes one sort for each of its words.

mod key;
mod radix;

pub use key::SortKey;

use self::key::{KeyWord, Keys};
use self::radix::{Input, MAX_CARRIED_BYTES};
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
    sorted_by_words(values, Keys { rows: &rows, sorted: None }, &KeyWord::all_of::<K>(&rows, descending))
}

/// Like [`sorted`], with the keys in that order too.
pub(crate) fn sorted_with_keys<T: DeviceElt, K: SortKey>(
    values: View<'_, T>,
    keys: View<'_, K>,
) -> Result<(DeviceArray<K>, DeviceArray<T>)> {
    let words = KeyWord::all_of::<K>(&sortable(&keys)?, false);
    if words.len() > 1 {
        let order = order_by(Keys { rows: &keys.rows()?, sorted: None }, &words)?;
        return Ok((gather(keys, order.as_view(), true)?, gather(values, order.as_view(), true)?));
    }
    let sorted_keys = DeviceArray::unwritten(keys.stream(), &[keys.len()])?;
    let values =
        sorted_by_words(values, Keys { rows: &keys.rows()?, sorted: Some(&sorted_keys.rows()?) }, &words)?;
    Ok((sorted_keys, values))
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
            unsafe { radix::sort(&Input::new(keys, word, None, Some(&values.rows()?))) }
        }
        _ => gather(values, order_by(keys, words)?.as_view(), true),
    }
}

/// The row numbers of `keys`, in sorted order.
pub(super) fn argsort<K: SortKey>(keys: View<'_, K>, descending: bool) -> Result<DeviceArray<u32>> {
    let keys = sortable(&keys)?;
    order_by(Keys { rows: &keys, sorted: None }, &KeyWord::all_of::<K>(&keys, descending))
}

/// The row numbers of `keys`, in sorted order. The lowest `bits` of each key must be enough to order them.
pub(crate) fn sorted_order<I: RowIndex>(keys: View<'_, I>, bits: u32) -> Result<DeviceArray<u32>> {
    let keys = sortable(&keys)?;
    order_by(Keys { rows: &keys, sorted: None }, &[KeyWord::lowest_bits(&keys, bits)])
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
    let first = unsafe { radix::sort(&Input::new(keys, &words[0], None, None))? };
    words[1..].iter().try_fold(first, |order, word| {
        let order = order.rows()?;
        // SAFETY: the length was checked, and `order` is the previous sort's row numbers, which nothing else can reach.
        unsafe { radix::sort(&Input::new(keys, word, Some(&order), Some(&order))) }
    })
}
