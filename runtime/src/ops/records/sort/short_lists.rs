//! Sorts narrow values within short lists, by one word of their keys, in one launch.

use super::input::{Input, blocks};
use crate::array::{Rows, View};
use crate::element::DeviceElt;
use crate::error::Result;
use crate::loader::RawKernel;
use crate::memory::Access;

/// Each item is compared with all others of its list. So the cost grows with the lists, and a radix sort's does not.
const MAX_LIST_LEN: usize = 256;
const THREADS: usize = 256;
/// The most units of work that a block takes. Each list is one unit, and so is each item.
const TILE: usize = 2048;

/// The bounds of lists that are short enough for this sort.
pub(crate) struct ShortLists<'a> {
    offsets: View<'a, usize>,
    longest: usize,
}

impl<'a> ShortLists<'a> {
    /// `None` if the lists are too long.
    ///
    /// # Safety
    /// `offsets` rise from 0, by at most `longest` at a time, to the number of rows that will be sorted.
    /// They are on the stream of those rows.
    pub(crate) unsafe fn new(offsets: View<'a, usize>, longest: usize) -> Option<Self> {
        (longest <= MAX_LIST_LEN).then_some(Self { offsets, longest })
    }
}

struct Kernel(RawKernel);

/// # Safety
/// As for [`sort_by_word`](super::sort_by_word); and there are rows, which `sorted` has room for.
pub(super) unsafe fn sort<T: DeviceElt>(
    input: &Input<'_>,
    lists: &ShortLists<'_>,
    sorted: &Rows<'_>,
) -> Result<()> {
    let kernel = input.stream.loaded::<T, _>(input.key_type(), || {
        let source = format!(
            "{common}constexpr unsigned THREADS = {THREADS}, TILE = {TILE};\n{kernel}",
            common = input.common_source::<T>(),
            kernel = include_str!("short_lists.cu"),
        );
        // SAFETY: the source has no initialisers.
        Ok(Kernel(
            unsafe { RawKernel::compile(input.stream, &source, &["sort_short_lists"], &[])? }.remove(0),
        ))
    })?;
    // A block starts at the list that holds a certain unit, and that list may start up to `longest` units earlier.
    let block_stride = TILE - lists.longest;
    let offsets = lists.offsets.rows()?;
    let list_count = offsets.len() - 1;
    let block_count = (list_count + input.len).div_ceil(block_stride);
    let mut parameters = input.parameters.clone();
    parameters.columns(sorted, Access::Write);
    parameters.columns(&offsets, Access::Read);
    parameters.word(list_count as u64);
    parameters.word(block_stride as u64);
    // SAFETY: these are the members of `ShortLists`, and a block's lists fit its tile. The block compares its own copy
    // of their keys, so it writes each of their rows once, whatever the keys hold.
    unsafe { parameters.launch(&kernel.0, input.stream, blocks(block_count, THREADS)) }
}
