//! Moves rows by index, whatever their type: a row is cut into words, and a launch moves eight.
//!
//! Every kernel tests each index as it uses it. `check_indices` runs beforehand only to give the user an error.

use crate::array::{DeviceArray, Rows, View};
use crate::element::{DeviceElt, Packed};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::kernel::param::{Array, ArrayMut, Signature};
use crate::memory::{Access, Reach, Stream};

use super::{RowIndex, sorted_order};

const WORDS: usize = 8;
/// A source below this stays in the GPU's cache, where scattered reads cost little.
const MIN_PACKED_BYTES: usize = 16 << 20;
/// With fewer target rows than this for each source row, a scatter's one word for each target takes no
/// more room than a sort would.
const MIN_TARGETS_PER_SORTED_ROW: usize = 4;

/// The index by which `permute` drops a row.
pub(crate) const DROPPED: u64 = u64::MAX;

/// Up to eight words of a row, at both ends of a move. An unused one has width 0.
#[derive(DeviceElt, Clone, Copy, Default)]
struct Words {
    from: [u64; WORDS],
    to: [u64; WORDS],
    strides: [u32; WORDS],
    widths: [u32; WORDS],
}

/// A column of `u32` or `u64`, each of which should be below `bound`.
#[derive(DeviceElt, Clone, Copy)]
struct Indices {
    address: u64,
    len: usize,
    wide: bool,
    bound: usize,
}

/// Four of a row's eight packed words. The scratch is one column, with two of these for each row.
type HalfRow = Packed<u32, 4>;

impl Indices {
    fn new<'a, 'r: 'a>(rows: &Rows<'r>, bound: usize, reach: &mut Reach<'a>) -> Self {
        Self {
            address: reach.address(rows.span(0), Access::Read),
            len: rows.len(),
            wide: rows.layout.row_bytes() == 8,
            bound,
        }
    }
}

/// Compiles only the kernel `name` of `mover.cu`, since the header may lack the types that the others need.
fn kernel<S: Signature + 'static>(stream: &Stream, name: &'static str) -> Result<Kernel<S>> {
    Kernel::builtin(stream, name, &format!("#define WANTS_{name}"), include_str!("mover.cu"))
}

/// Fails on the first index that is neither below `bound` nor `allowed`.
pub(crate) fn check_indices<I: RowIndex>(
    indices: View<'_, I>,
    bound: usize,
    allowed: Option<u64>,
) -> Result<()> {
    let rows = indices.rows()?;
    let stream = indices.stream();
    let check = kernel::<(Indices, Option<u64>, ArrayMut<u64>)>(stream, "find_bad_index")?;
    let mut found = DeviceArray::zeroed(stream, 1)?;
    let mut reach = Reach::default();
    let arguments = (Indices::new(&rows, bound, &mut reach), allowed, &mut found);
    // SAFETY: the kernel reads only the indices, and changes `found` atomically.
    unsafe { check.launch_reaching(reach, crate::ops::in_blocks(rows.len(), 4), arguments)? };
    match found.get(0)? {
        0 => Ok(()),
        from_end => Err(Error::IndexOutOfBounds {
            index: indices.get(rows.len() - from_end as usize)?.widen(),
            len: bound,
        }),
    }
}

/// A new array of `source`'s rows at `indices`, which are in bounds and on the same stream.
/// `scattered` says that they may be in any order.
pub(crate) fn gather<T: DeviceElt, I: RowIndex>(
    source: View<'_, T>,
    indices: View<'_, I>,
    scattered: bool,
) -> Result<DeviceArray<T>> {
    let gathered = DeviceArray::unwritten(source.stream(), indices.shape())?;
    gather_rows(&source.rows()?, &indices.rows()?, &gathered.rows()?, scattered)?;
    Ok(gathered)
}

fn gather_rows(from: &Rows<'_>, index_rows: &Rows<'_>, to: &Rows<'_>, scattered: bool) -> Result<()> {
    let stream = to.stream;
    let mut reach = Reach::default();
    let indices = Indices::new(index_rows, from.len(), &mut reach);
    // A scattered read fetches 32 bytes or more for each word. So where much of a large source is
    // read, it pays to put each row's words side by side first.
    let worth_packing =
        scattered && from.len() * from.layout.row_bytes() >= MIN_PACKED_BYTES && to.len() >= from.len() / 4;
    let has_many_words = |words: &Words| words.widths[2] > 0;
    let groups = word_groups(from, to, &mut reach);
    let scratch = (worth_packing && groups.iter().any(has_many_words))
        .then(|| DeviceArray::<HalfRow>::unwritten(stream, &[2 * from.len()]));
    let mut scratch = match scratch {
        Some(Err(Error::OutOfMemory { .. })) => None,
        other => other.transpose()?,
    };

    for words in groups {
        // SAFETY: `to` has a row for each index, and the scratch has room for each row of `from`. Each thread tests its
        // index and writes only its own row.
        unsafe {
            if let Some(packed) = scratch.as_mut().filter(|_| has_many_words(&words)) {
                let pack = kernel::<(Words, ArrayMut<HalfRow>)>(stream, "pack_rows")?;
                pack.launch_reaching(reach.clone(), from.len(), (words, &mut *packed))?;
                let gather = kernel::<(Words, Indices, Array<HalfRow>)>(stream, "gather_packed")?;
                gather.launch_reaching(reach.clone(), to.len(), (words, indices, &*packed))?;
            } else {
                kernel::<(Words, Indices)>(stream, "gather_rows")?.launch_reaching(
                    reach.clone(),
                    to.len(),
                    (words, indices),
                )?;
            }
        }
    }
    Ok(())
}

/// `from` has a row for each index. All three are on one stream.
pub(super) fn scatter<I: RowIndex>(from: &Rows<'_>, index_view: View<'_, I>, to: &Rows<'_>) -> Result<()> {
    let index_rows = &index_view.rows()?;
    assert_eq!(from.len(), index_rows.len());
    if from.has_no_bytes() {
        return Ok(());
    }
    let stream = to.stream;
    let mut reach = Reach::default();
    let indices = Indices::new(index_rows, to.len(), &mut reach);
    let groups = word_groups(from, to, &mut reach);
    // Of the rows with one index, the last must win. A few rows are sorted by index, and many claim their targets.
    if from.len() < to.len() / MIN_TARGETS_PER_SORTED_ROW && u32::try_from(from.len()).is_ok() {
        let order = sorted_order(index_view, usize::BITS - to.len().leading_zeros())?;
        let scatter = kernel::<(Words, Indices, Array<u32>)>(stream, "scatter_sorted")?;
        // SAFETY: each thread tests its index. Equal indices are neighbours in the order, and only the last writes.
        return groups.into_iter().try_for_each(|words| unsafe {
            scatter.launch_reaching(reach.clone(), from.len(), (words, indices, &order))
        });
    }
    let claim = kernel::<(Indices, ArrayMut<u64>)>(stream, "claim_rows")?;
    let scatter = kernel::<(Words, Indices, Array<u64>)>(stream, "scatter_rows")?;
    let mut winners = DeviceArray::zeroed(stream, to.len())?;
    // SAFETY: each thread tests its index, and only the winner of a row writes it.
    unsafe {
        claim.launch_reaching(reach.clone(), from.len(), (indices, &mut winners))?;
        groups.into_iter().try_for_each(|words| {
            scatter.launch_reaching(reach.clone(), from.len(), (words, indices, &winners))
        })
    }
}

/// Cuts each leaf into words of its alignment, at most 4 bytes.
fn word_groups<'a, 'f: 'a, 't: 'a>(from: &Rows<'f>, to: &Rows<'t>, reach: &mut Reach<'a>) -> Vec<Words> {
    let words = from.layout.memory_order.iter().flat_map(|&index| {
        let leaf = &from.layout.leaves()[index];
        let width = from.layout.leaves()[index].align.min(4);
        let source = reach.address(from.span(index), Access::Read);
        let target = reach.address(to.span(index), Access::Write);
        (0..leaf.size() as u64)
            .step_by(width)
            .map(move |offset| (source + offset, target + offset, leaf.size() as u32, width as u32))
    });
    let group = |words: &[(u64, u64, u32, u32)]| {
        let mut group = Words::default();
        for (n, &word) in words.iter().enumerate() {
            (group.from[n], group.to[n], group.strides[n], group.widths[n]) = word;
        }
        group
    };
    words.collect::<Vec<_>>().chunks(WORDS).map(group).collect()
}
