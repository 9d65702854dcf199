//! Counts a mask, so that the result takes no more memory than it needs, and then compacts.

use super::{gather, record};
use crate::array::{DeviceArray, Rows, View};
use crate::element::{DeviceElt, Layout};
use crate::error::Result;
use crate::memory::{Access, Parameters};
use crate::ops::{Algorithm, Pass, Recipe};

/// The widest record that the compaction carries itself. Wider ones are gathered through a list of their rows.
const MAX_CARRIED_BYTES: usize = 32;
/// Carrying reads every record. If fewer than one in this many are kept, a gather reads less.
const MAX_ROWS_PER_KEPT: usize = 16;
/// As in `count.cuh`.
const GROUP_ROWS: usize = 32;

/// `source` and `mask` are on one stream, and of one length.
pub(super) fn filter<T: DeviceElt>(source: View<'_, T>, mask: View<'_, bool>) -> Result<DeviceArray<T>> {
    let mask = mask.rows()?;
    let counts = count(&mask)?;
    let is_dense = counts.total >= source.len() / MAX_ROWS_PER_KEPT;
    if is_dense && record::size_within(Layout::of::<T>(), MAX_CARRIED_BYTES).is_some() {
        compact::<T, false>(Some(&source.rows()?), &mask, &counts)
    } else {
        gather(source, compact::<u64, true>(None, &mask, &counts)?.as_view(), false)
    }
}

/// The counts of a mask's true rows.
struct Counts {
    total: usize,
    /// For each whole group of rows, the count up to its end.
    ends: DeviceArray<usize>,
}

fn count(mask: &Rows<'_>) -> Result<Counts> {
    let alignment = match mask.span(0).is_aligned_to(16) {
        true => "constexpr bool IS_ALIGNED = true;\n",
        false => "constexpr bool IS_ALIGNED = false;\n",
    };
    let pass = mask.stream.loaded::<Counts, _>(alignment, || {
        let recipe = Recipe {
            algorithm: Algorithm::Scan,
            source: &[alignment, include_str!("count.cuh")].concat(),
            item_bytes: size_of::<usize>(),
            filters: false,
            rows_at_once: usize::MAX,
            cuda_options: &[],
        };
        // SAFETY: the source has no initialisers.
        unsafe { Pass::compile(mask.stream, &recipe) }
    })?;
    let ends = DeviceArray::unwritten(mask.stream, &[mask.len() / GROUP_ROWS])?;
    let total = mask.stream.receive_word(|mailbox| {
        let mut parameters = Parameters::default();
        parameters.columns(mask, Access::Read);
        parameters.word(mask.len() as u64);
        parameters.columns(&ends.rows()?, Access::Write);
        parameters.pointer(mailbox, Access::Write);
        // SAFETY: these are the members in `count.cuh`, and each group and the total are written once.
        unsafe { parameters.run(&pass, mask.stream, ends.len()) }
    })?;
    Ok(Counts { total: total as usize, ends })
}

/// The rows of `source` whose mask is true; or, with `LISTS_ROWS`, their numbers. `T` is narrow enough
/// to carry.
fn compact<T: DeviceElt, const LISTS_ROWS: bool>(
    source: Option<&Rows<'_>>,
    mask: &Rows<'_>,
    counts: &Counts,
) -> Result<DeviceArray<T>> {
    struct Compact<const LISTS_ROWS: bool>;
    let pass = mask.stream.loaded::<(Compact<LISTS_ROWS>, T), _>("", || {
        let layout = Layout::of::<T>();
        let source = format!(
            "{}namespace device_elt_pass {{ using Item = {}; \
             constexpr bool LISTS_ROWS = {LISTS_ROWS}; }}\n{}",
            record::SOURCE,
            record::cpp_type(layout),
            include_str!("filter.cuh"),
        );
        let item_bytes = record::size_within(layout, MAX_CARRIED_BYTES).unwrap_or(MAX_CARRIED_BYTES);
        let recipe = Recipe {
            algorithm: Algorithm::CompactCounted,
            source: &source,
            item_bytes,
            filters: true,
            rows_at_once: usize::MAX,
            cuda_options: &[],
        };
        // SAFETY: the source has no initialisers.
        unsafe { Pass::compile(mask.stream, &recipe) }
    })?;
    let output = DeviceArray::<T>::unwritten(mask.stream, &[counts.total])?;
    let mut parameters = Parameters::default();
    parameters.columns(mask, Access::Read);
    parameters.columns(&counts.ends.rows()?, Access::Read);
    parameters.word(counts.total as u64);
    parameters.columns(&output.rows()?, Access::Write);
    parameters.optional_columns(source);
    // SAFETY: these are the members in `filter.cuh`. The source has a row for each of the mask, and each
    // index is tested and written once.
    unsafe { parameters.run(&pass, mask.stream, mask.len())? };
    Ok(output)
}
