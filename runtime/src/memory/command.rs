//! Work as data. A command is checked when it is made, and what it reads and writes follows from it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::parameters::overlap_error;
use super::span::Memory;
use super::tracker::Uses;
use super::{Access, LoadedKernel, LoadedPlan, Parameters, Span};
use crate::backend::{Copy2d, FftBuffers, FftKind, Geometry, Launch, Pattern, Queue};
use crate::error::Result;

/// One piece of work for [`Stream::submit`](super::Stream::submit).
pub(crate) struct Command<'a>(pub(super) Work<'a>);

pub(super) enum Work<'a> {
    /// `runs` may reach past the spans `from` and `to`, but stay inside the blocks of memory that those belong to.
    Copy {
        from: Span<'a>,
        to: Span<'a>,
        runs: Copy2d,
    },
    Fill {
        to: Span<'a>,
        pattern: Pattern,
    },
    Launch {
        kernel: &'a Arc<LoadedKernel>,
        geometry: Geometry,
        parameters: &'a Parameters<'a>,
        offsets: &'a [usize],
    },
    Transform {
        plan: &'a LoadedPlan,
        input: Span<'a>,
        output: Span<'a>,
        work: Span<'a>,
    },
    HandOver {
        span: Span<'a>,
        access: Access,
    },
}

/// Rows of bytes that start `pitch` apart, from the start of `span` on.
#[derive(Clone, Copy)]
pub(crate) struct Pitched<'a> {
    pub(crate) span: Span<'a>,
    pub(crate) pitch: usize,
}

/// The constructors panic on sizes that do not fit, which would be this crate's own mistake. An
/// overlap is an error, since a hand-written `DeviceElt` impl can bring one about.
impl<'a> Command<'a> {
    /// The spans must be equally long, and not empty.
    pub(crate) fn copy(from: Span<'a>, to: Span<'a>) -> Result<Self> {
        assert_eq!(from.bytes(), to.bytes());
        Self::checked_copy(from, to, Copy2d::linear(from.address, to.address, to.bytes()))
    }

    /// Copies `height` rows of `width` bytes.
    pub(crate) fn copy_2d(from: Pitched<'a>, to: Pitched<'a>, width: usize, height: usize) -> Result<Self> {
        for Pitched { span, pitch } in [from, to] {
            let bytes = height.checked_sub(1).and_then(|gaps| gaps.checked_mul(pitch)?.checked_add(width));
            assert!(bytes.is_some_and(|bytes| bytes <= span.bytes()) && (height == 1 || pitch >= width));
        }
        let linear = Copy2d::linear(from.span.address, to.span.address, width);
        Self::checked_copy(
            from.span,
            to.span,
            Copy2d { from_pitch: from.pitch, to_pitch: to.pitch, height, ..linear },
        )
    }

    /// Copies each pair. Pairs of one size that are evenly spaced at both ends share a 2-D copy, so an array
    /// takes a copy for each size of leaf, and not one for each field.
    pub(crate) fn copies(pairs: impl Iterator<Item = (Span<'a>, Span<'a>)>) -> Result<SmallVec<[Self; 4]>> {
        let mut pairs = pairs.inspect(|(from, to)| assert_eq!(from.bytes(), to.bytes())).peekable();
        let mut commands = SmallVec::new();
        while let Some((from, to)) = pairs.next() {
            let mut runs = Copy2d::linear(from.address, to.address, to.bytes());
            while let Some(&(next_from, next_to)) = pairs.peek()
                && next_to.bytes() == runs.width
                && let Some(from_pitch) = pitch_with(from.distance_to(next_from), runs.from_pitch, runs)
                && let Some(to_pitch) = pitch_with(to.distance_to(next_to), runs.to_pitch, runs)
                && (next_from.memory, next_to.memory) == (from.memory, to.memory)
            {
                runs = Copy2d { from_pitch, to_pitch, height: runs.height + 1, ..runs };
                pairs.next();
            }
            commands.push(Self::checked_copy(from, to, runs)?);
        }
        Ok(commands)
    }

    fn checked_copy(from: Span<'a>, to: Span<'a>, runs: Copy2d) -> Result<Self> {
        assert!(runs.width > 0 && to.memory != Memory::PinnedReadOnly);
        match runs.overlap() {
            0 => Ok(Self(Work::Copy { from, to, runs })),
            bytes => Err(overlap_error(bytes)),
        }
    }

    pub(crate) fn zero(to: Span<'a>) -> Self {
        Self::fill(to, Pattern::ZERO)
    }

    /// `to` is not empty, and holds whole values of `pattern`, with the alignment that the pattern demands.
    pub(crate) fn fill(to: Span<'a>, pattern: Pattern) -> Self {
        assert!(to.memory == Memory::Device && to.bytes() > 0);
        assert!(to.bytes().is_multiple_of(pattern.period()) && to.is_aligned_to(pattern.alignment()));
        Self(Work::Fill { to, pattern })
    }

    /// `offsets` says at which byte of the words each parameter starts.
    ///
    /// # Safety
    /// `parameters` match the kernel's, and `geometry` is within the kernel's limits. The kernel is sound with both. Of
    /// our memory it reaches only the spans that were added to `parameters`, each with the access given there.
    #[inline]
    pub(crate) unsafe fn launch<'p: 'a>(
        kernel: &'a Arc<LoadedKernel>,
        geometry: Geometry,
        parameters: &'a mut Parameters<'p>,
        offsets: &'a [usize],
    ) -> Result<Self> {
        parameters.reach.check_overlaps()?;
        Ok(Self(Work::Launch { kernel, geometry, parameters, offsets }))
    }

    /// The spans have the plan's sizes, and are aligned for a complex value. A complex transform's input
    /// may be its output.
    pub(crate) fn transform(plan: &'a LoadedPlan, input: Span<'a>, output: Span<'a>, work: Span<'a>) -> Self {
        let transform = &plan.transform;
        let spans = [input, output, work];
        assert_eq!(
            spans.map(Span::bytes),
            [transform.input_bytes(), transform.output_bytes(), plan.work_bytes()]
        );
        assert!(
            spans
                .iter()
                .all(|span| span.memory == Memory::Device && span.is_aligned_to(transform.complex_bytes()))
        );
        let is_in_place =
            matches!(transform.kind, FftKind::Forward | FftKind::Inverse) && input.address == output.address;
        assert!((is_in_place || !input.overlaps(output)) && !work.overlaps(input) && !work.overlaps(output));
        Self(Work::Transform { plan, input, output, work })
    }

    /// Does nothing, but is ordered like a use. It stands for the work of another library.
    pub(crate) fn hand_over(span: Span<'a>, access: Access) -> Self {
        Self(Work::HandOver { span, access })
    }

    #[inline]
    pub(super) fn add_to(&self, uses: &mut Uses<'a>) {
        match self.0 {
            Work::Copy { from, to, .. } => {
                uses.add(from.tracker, Access::Read);
                uses.add(to.tracker, Access::Write);
            }
            Work::Fill { to, .. } => uses.add(to.tracker, Access::Write),
            Work::Launch { kernel, parameters, .. } => {
                uses.add(kernel.code.0.tracker(), Access::Read);
                parameters.reach.uses().for_each(|(tracker, access)| uses.add(tracker, access));
            }
            Work::Transform { plan, input, output, work } => {
                let overwrites_input = plan.transform.kind == FftKind::RealInverse;
                uses.add(input.tracker, if overwrites_input { Access::Write } else { Access::Read });
                for tracker in [output.tracker, work.tracker, plan.plan.tracker()] {
                    uses.add(tracker, Access::Write);
                }
            }
            Work::HandOver { span, access } => uses.add(span.tracker, access),
        }
    }

    /// Whether the command copies from or to the host.
    #[inline]
    pub(super) fn is_transfer(&self) -> bool {
        matches!(self.0, Work::Copy { from, to, .. } if from.memory != Memory::Device || to.memory != Memory::Device)
    }

    /// # Safety
    /// `queue` is ordered after the uses that conflict with this command's. The command's trackers are
    /// locked, and will record its uses.
    #[inline]
    pub(super) unsafe fn enqueue(&self, queue: &dyn Queue) -> Result<()> {
        // SAFETY: the recorded uses keep everything valid and free of conflicts until the command has run.
        // The constructors have checked the sizes, and the caller of `launch` has vouched for a launch.
        unsafe {
            match self.0 {
                Work::Copy { runs, .. } => queue.copy(runs),
                Work::Fill { to, pattern } => queue.fill(to.address, to.bytes(), pattern),
                Work::Launch { kernel, geometry, parameters, offsets } => {
                    let parameters = bytemuck::cast_slice(&parameters.words);
                    queue.launch(&Launch { function: &*kernel.function, geometry, parameters, offsets })
                }
                Work::Transform { plan, input, output, work } => plan.plan.execute(
                    queue,
                    FftBuffers { input: input.address, output: output.address, work: work.address },
                ),
                Work::HandOver { .. } => Ok(()),
            }
        }
    }
}

/// The pitch that the source or destination of `runs` has with one more run, which starts `distance` bytes
/// after the first. `None` if the runs would overlap or be unevenly spaced.
fn pitch_with(distance: Option<usize>, pitch: usize, runs: Copy2d) -> Option<usize> {
    let distance = distance?;
    let pitch = if runs.height == 1 { distance } else { pitch };
    (pitch >= runs.width && distance == pitch * runs.height).then_some(pitch)
}
