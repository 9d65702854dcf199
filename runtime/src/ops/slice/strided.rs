//! Moves a slice between its array and a dense one, by copies or by a kernel.

use super::SlicePlan;
use crate::array::{MAX_RANK, Rows};
use crate::element::DeviceElt;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::memory::{Access, Command, Pitched, Reach, Span, Stream};
use crate::ops::in_blocks;

/// The most axes that an array has, and one more for the words within a block.
const AXES: usize = MAX_RANK + 1;
const WORDS_PER_THREAD: usize = 4;
/// A 2-D copy runs at little over half the kernel's rate, and far less with narrow rows. Up to this
/// many elements both take only the time of the call, and a copy needs no compiler.
const MAX_COPIED_2D: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Take,
    Assign,
}

/// A plan for one column, in bytes, with the innermost axis first.
#[derive(DeviceElt)]
struct Walk {
    strided: u64,
    dense: u64,
    words: usize,
    rank: u32,
    extents: [usize; AXES],
    /// The strides of reversed axes are negative, and wrap around.
    strides: [usize; AXES],
}

/// One column's move. Everything runs on the destination's stream.
struct Move<'a> {
    plan: &'a SlicePlan,
    whole: Span<'a>,
    dense: Span<'a>,
    size: usize,
    direction: Direction,
    stream: &'a Stream,
}

impl Direction {
    /// Gives the source and the destination, in that order. Given those two, it gives the whole and the dense array.
    fn source_and_destination<E>(self, whole: E, dense: E) -> (E, E) {
        match self {
            Self::Take => (whole, dense),
            Self::Assign => (dense, whole),
        }
    }
}

/// # Panics
/// Unless `whole` and `dense` have one layout, `plan` stays within `whole`, and `dense` has the plan's length.
pub(super) fn copy(plan: &SlicePlan, whole: &Rows<'_>, dense: &Rows<'_>, direction: Direction) -> Result<()> {
    if dense.has_no_bytes() {
        return Ok(());
    }
    assert!(
        std::ptr::eq(whole.layout, dense.layout) && plan.stays_within(whole.len()) && plan.len == dense.len()
    );
    let (_, stream) = direction.source_and_destination(whole.stream, dense.stream);

    // A 2-D copy cannot have a pitch below its width, such as the zero pitch of a replication.
    let is_one_copy = plan.copies().len() == 1 && plan.steps.iter().all(|step| step.stride >= plan.width);
    let copies = is_one_copy && (plan.steps.is_empty() || plan.len <= MAX_COPIED_2D);
    whole.layout.leaves().iter().enumerate().try_for_each(|(index, leaf)| {
        let (whole, dense) = (whole.span(index), dense.span(index));
        let column = Move { plan, whole, dense, size: leaf.size(), direction, stream };
        // SAFETY: the plan was checked above, against the rows that both spans hold.
        if copies { by_copies(column) } else { unsafe { by_kernel(column) } }
    })
}

/// No pitch of the plan is below its width.
fn by_copies(Move { plan, whole, dense, size, direction, stream }: Move<'_>) -> Result<()> {
    plan.copies().try_for_each(|copy| {
        let (from, to) = direction.source_and_destination(
            Pitched { span: whole.skip(copy.from * size), pitch: copy.from_pitch * size },
            Pitched { span: dense.skip(copy.to * size), pitch: copy.to_pitch * size },
        );
        stream.submit(&[Command::copy_2d(from, to, copy.width * size, copy.height)?])
    })
}

/// # Safety
/// The plan stays within `whole`, and `dense` has the plan's length.
unsafe fn by_kernel(Move { plan, whole, dense, size, direction, stream }: Move<'_>) -> Result<()> {
    let (to_whole, to_dense) = direction.source_and_destination(Access::Read, Access::Write);
    let mut reach = Reach::default();
    let strided = reach.address(whole, to_whole) + (plan.offset * size) as u64;
    let dense = reach.address(dense, to_dense);
    let block_bytes = plan.width * size;
    // The widest word, of up to 16 bytes, that divides every address, every stride and the size of a block.
    let distances = plan.steps.iter().map(|step| step.stride * size).chain([
        block_bytes,
        strided as usize,
        dense as usize,
    ]);
    let word = 1 << distances.fold(16, |bits, distance| bits | distance).trailing_zeros();

    let within_block = (block_bytes > word).then_some((block_bytes / word, word));
    let axes = within_block
        .into_iter()
        .chain(plan.steps.iter().rev().map(|step| (step.extent, step.distance().wrapping_mul(size))));
    let words = plan.len * size / word;
    let mut walk = Walk { strided, dense, words, rank: 0, extents: [1; AXES], strides: [0; AXES] };
    for (axis, (extent, stride)) in axes.enumerate() {
        (walk.extents[axis], walk.strides[axis], walk.rank) = (extent, stride, axis as u32 + 1);
    }

    let kernel =
        Kernel::<(Walk, u32, bool)>::builtin(stream, "copy_strided", "", include_str!("strided.cu"))?;
    // SAFETY: the plan keeps every word inside both columns, and a slice names no element twice.
    unsafe {
        kernel.launch_reaching(
            reach,
            in_blocks(words, WORDS_PER_THREAD),
            (walk, word as u32, direction == Direction::Take),
        )
    }
}
