//! Counts a mask, so that the result takes no more memory than it needs, and then compacts.

use super::{gather, record};
use crate::array::Rows;
use crate::memory::Access;
use crate::ops::parameters::{Parameters, decode};
use crate::ops::{Algorithm, Pass, Recipe};
use crate::{DeviceArray, DeviceElt, Layout, Result, View};

/// Wider records are gathered through a list of their rows.
const MAX_CARRIED_BYTES: usize = 32;
/// Carrying reads every record. If fewer than one in this many are kept, a gather reads less.
const MAX_ROWS_PER_KEPT: usize = 16;

/// Both are on one stream, and of one length.
pub(super) fn filter<T: DeviceElt>(source: View<'_, T>, mask: View<'_, bool>) -> Result<DeviceArray<T>> {
    let mask = mask.rows()?;
    let kept = count_true(&mask)?;
    let is_dense = kept >= source.len() / MAX_ROWS_PER_KEPT;
    if is_dense && record::size_within(Layout::of::<T>(), MAX_CARRIED_BYTES).is_some() {
        compact::<T, false>(Some(&source.rows()?), &mask, kept)
    } else {
        gather(source, compact::<u64, true>(None, &mask, kept)?.as_view(), false)
    }
}

fn count_true(mask: &Rows<'_>) -> Result<usize> {
    struct CountTrue;
    let pass = mask.stream.loaded::<CountTrue, _>("", || {
        let recipe = Recipe {
            algorithm: Algorithm::Reduce { commutes: true },
            source: include_str!("count_true.cuh"),
            item_bytes: size_of::<usize>(),
            filters: false,
            cuda_options: &[],
        };
        // SAFETY: the source has no initialisers.
        unsafe { Pass::compile(mask.stream, &recipe) }
    })?;
    let start = mask.address(0);
    let end = start + mask.len() as u64;
    let middle = start.next_multiple_of(16).min(end);
    let chunks = (end - middle) / 16;
    mask.stream.receive(
        |mailbox, tracker| {
            let mut uses = mask.uses(Access::Read);
            uses.add(tracker, Access::Write);
            let parameters = [start, end, middle, middle + 16 * chunks, mailbox];
            // SAFETY: these are the members in `count_true.cuh`, which reads only from `start` to `end`.
            unsafe { pass.run(mask.stream, &parameters, &uses, chunks as usize) }
        },
        decode,
    )
}

/// The first `kept` rows of `source` whose mask is true; or, with `LISTS_ROWS`, their numbers. `T` is
/// narrow enough to carry.
fn compact<T: DeviceElt, const LISTS_ROWS: bool>(
    source: Option<&Rows<'_>>,
    mask: &Rows<'_>,
    kept: usize,
) -> Result<DeviceArray<T>> {
    struct Compact<const LISTS_ROWS: bool>;
    let pass = mask.stream.loaded::<(Compact<LISTS_ROWS>, T), _>("", || {
        let layout = Layout::of::<T>();
        let source = format!(
            "{}namespace device_elt_pass {{ using Item = {}; constexpr bool LISTS_ROWS = {LISTS_ROWS}; }}\n{}",
            record::SOURCE,
            record::cpp_type(layout),
            include_str!("filter.cuh"),
        );
        let item_bytes = record::size_within(layout, MAX_CARRIED_BYTES).unwrap_or(MAX_CARRIED_BYTES);
        let recipe = Recipe { algorithm: Algorithm::Compact, source: &source, item_bytes, filters: true, cuda_options: &[] };
        // SAFETY: the source has no initialisers.
        unsafe { Pass::compile(mask.stream, &recipe) }
    })?;
    let output = DeviceArray::<T>::unwritten(mask.stream, &[kept])?;
    let mut parameters = Parameters::default();
    parameters.columns(mask, Access::Read);
    parameters.word(kept as u64);
    parameters.columns(&output.rows()?, Access::Write);
    parameters.optional_columns(source);
    // SAFETY: these are the members in `filter.cuh`. The source has a row for each of the mask, and each
    // index is tested and written once.
    unsafe { parameters.run(&pass, mask.stream, mask.len())? };
    Ok(output)
}
