//! Finds the runs of equal keys in a sorted array.

use super::offsets;
use crate::array::DeviceArray;
use crate::device;
use crate::error::Result;
use crate::ops::SortKey;

/// If a stretch of this many sorted rows starts and ends with one key, no run ends inside it, and it can be skipped.
const STRETCH_ROWS: usize = 1024;
/// With fewer keys, reading them all is faster than waiting to learn which stretches can be skipped.
const MIN_ROWS_TO_SKIP: usize = 1 << 22;

/// Gives the key of each run, and the offsets of the runs. There are fewer than 2^32 keys. Whatever they hold, the
/// offsets rise from 0 to the number of keys.
pub(super) fn find<K: SortKey + Eq>(keys: &DeviceArray<K>) -> Result<(DeviceArray<K>, DeviceArray<usize>)> {
    let stream = keys.stream();
    let len = keys.len();
    if len == 0 {
        return Ok((DeviceArray::with_capacity(stream, 0)?, offsets::of_empty_lists(stream, 0)?));
    }
    let ends = inner_ends(keys)?;
    let run_count = ends.len() + 1;
    let key = device!(|run: usize| ends.get(run).map_or_else(|| keys[len - 1], |end| end.1));
    let offset =
        device!(|run: usize| if run == 0 { 0 } else { ends.get(run - 1).map_or(len, |end| end.0 as usize) });
    Ok((stream.indices(run_count).map(key).collect()?, stream.indices(run_count + 1).map(offset).collect()?))
}

/// For each run but the last, the row after it and its key. `keys` are not empty.
fn inner_ends<K: SortKey + Eq>(keys: &DeviceArray<K>) -> Result<DeviceArray<(u32, K)>> {
    let stream = keys.stream();
    let last = keys.len() - 1;
    if keys.len() >= MIN_ROWS_TO_SKIP {
        let stretch_count = last.div_ceil(STRETCH_ROWS);
        let stretch_starts = stream.indices(stretch_count).map(device!(|stretch| stretch * STRETCH_ROWS));
        let has_an_end = device!(|&start: &usize| keys[start] != keys[last.min(start + STRETCH_ROWS)]);
        let unskipped = stretch_starts.filter(has_an_end).collect_with_spare_room()?;
        // Reading through a list of stretches is slower for each row, so it pays only if most are skipped.
        if unskipped.len() <= stretch_count / 4 {
            let end = device!(|index: usize| {
                let row = unskipped[index / STRETCH_ROWS] + index % STRETCH_ROWS;
                (row < last && keys[row] != keys[row + 1]).then(|| (row as u32 + 1, keys[row]))
            });
            return stream.indices(unskipped.len() * STRETCH_ROWS).filter_map(end).collect_with_spare_room();
        }
    }
    let pairs = keys.view(..last)?.iter().zip(keys.view(1..)?).enumerate();
    let end =
        device!(|(row, (key, next)): (usize, (&K, &K))| (*key != *next).then_some((row as u32 + 1, *key)));
    pairs.filter_map(end).collect_with_spare_room()
}
