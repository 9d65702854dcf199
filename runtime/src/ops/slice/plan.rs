//! Which elements a slice takes, and the fewest copies that move them.

use smallvec::SmallVec;

use crate::array::volume;
use crate::error::{Error, Result};

/// What a slice takes of one axis.
///
/// ```
/// use device_elt::{Axis, Device, DeviceArray};
///
/// let device = Device::auto()?;
/// let matrix = DeviceArray::from_slice(&device, &[1, 2, 3, 4, 5, 6])?.reshape(&[2, 3])?;
/// assert_eq!(matrix.slice(&[Axis::All, Axis::At(1)])?.to_vec()?, [2, 5]);
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Axis {
    /// The whole axis.
    All,
    /// One index. The result lacks the axis.
    At(usize),
    /// Every `step`-th index from `start` on, before `end`.
    Range {
        /// At most `end`.
        start: usize,
        /// At most the extent.
        end: usize,
        /// At least 1.
        step: usize,
    },
    /// Every `step`-th index from `end - 1` down to `start`, as `(start..end).rev().step_by(step)` gives.
    Reversed {
        /// At most `end`.
        start: usize,
        /// At most the extent.
        end: usize,
        /// At least 1.
        step: usize,
    },
}

/// One axis of the result of [`replicate`](crate::ArrayBase::replicate).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Replicate {
    /// The next axis of the original array, unchanged.
    Keep,
    /// A new axis of this extent, along which the elements repeat.
    Times(usize),
}

/// `extent` elements, `stride` apart in the sliced array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Step {
    pub(super) extent: usize,
    pub(super) stride: usize,
    /// Whether each element lies before the previous one in the sliced array.
    pub(super) is_reversed: bool,
}

impl Step {
    fn forward(extent: usize, stride: usize) -> Self {
        Self { extent, stride, is_reversed: false }
    }

    /// What a wrapping addition must add to get from one element to the next.
    pub(super) fn distance(self) -> usize {
        if self.is_reversed { self.stride.wrapping_neg() } else { self.stride }
    }
}

/// How to copy a slice out of a row-major array into a dense one. It is pure arithmetic, in
/// elements, and its size does not grow with the number of copies.
///
/// ```
/// use device_elt::{Axis, SlicePlan};
///
/// let plan = SlicePlan::new(&[4, 10], &[Axis::All, Axis::Range { start: 2, end: 5, step: 1 }])?;
/// assert_eq!((plan.shape(), plan.copies().len(), plan.blocks().len()), (&[4, 3][..], 1, 4));
/// let copy = plan.copies().next().unwrap();
/// assert_eq!((copy.from, copy.from_pitch, copy.width, copy.height), (2, 10, 3, 4));
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlicePlan {
    shape: SmallVec<[usize; 4]>,
    pub(super) len: usize,
    pub(super) offset: usize,
    /// The length of each contiguous block.
    pub(super) width: usize,
    /// The steps from block to block, outermost first. No step has extent 1, and no two can be merged.
    pub(super) steps: SmallVec<[Step; 4]>,
}

/// A 2-D copy: `height` runs of `width` elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SliceCopy {
    /// The first run's offset in the sliced array.
    pub from: usize,
    /// The distance from one run to the next in the sliced array.
    pub from_pitch: usize,
    /// The first run's offset in the result.
    pub to: usize,
    /// The distance from one run to the next in the result.
    pub to_pitch: usize,
    /// The elements in a run.
    pub width: usize,
    /// The number of runs.
    pub height: usize,
}

/// Elements that are contiguous both in the sliced array and in the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SliceBlock {
    /// Their offset in the sliced array.
    pub from: usize,
    /// Their offset in the result.
    pub to: usize,
    /// Their number.
    pub len: usize,
}

impl SlicePlan {
    /// Plans the slice that takes `axes`, one for each axis of `shape`.
    pub fn new(shape: &[usize], axes: &[Axis]) -> Result<Self> {
        volume(shape)?;
        if axes.len() != shape.len() {
            return Err(Error::invalid(format!(
                "shape {shape:?} has {} axes, but the slice names {}",
                shape.len(),
                axes.len()
            )));
        }
        let mut offset = 0;
        let mut steps = Vec::new();
        for (number, (&axis, Step { extent, stride, .. })) in axes.iter().zip(row_major(shape)).enumerate() {
            let refuse =
                |reason: String| Err(Error::invalid(format!("axis {number}, of extent {extent}: {reason}")));
            let (start, end, step) = match axis {
                Axis::All => (0, extent, 1),
                Axis::At(index) if index >= extent => {
                    return refuse(format!("index {index} is out of bounds"));
                }
                Axis::At(index) => (index, index + 1, 1),
                Axis::Range { step: 0, .. } | Axis::Reversed { step: 0, .. } => {
                    return refuse("the step is zero".into());
                }
                Axis::Range { start, end, .. } | Axis::Reversed { start, end, .. }
                    if start > end || end > extent =>
                {
                    return refuse(format!("range {start}..{end} is out of bounds"));
                }
                Axis::Range { start, end, step } | Axis::Reversed { start, end, step } => (start, end, step),
            };
            // An empty range may start at the extent, and a lone index may have any step.
            let is_reversed = matches!(axis, Axis::Reversed { .. });
            if start < end {
                offset += stride * if is_reversed { end - 1 } else { start };
            }
            if !matches!(axis, Axis::At(_)) {
                steps.push(Step {
                    extent: (end - start).div_ceil(step),
                    stride: stride * step.min(extent),
                    is_reversed,
                });
            }
        }
        Self::from_steps(offset, &steps)
    }

    /// Plans a replication, as a slice whose stride along each new axis is zero.
    pub(super) fn replicating(shape: &[usize], axes: &[Replicate]) -> Result<Self> {
        let kept = axes.iter().filter(|axis| **axis == Replicate::Keep).count();
        if kept != shape.len() {
            return Err(Error::invalid(format!(
                "shape {shape:?} has {} axes, but {kept} are kept",
                shape.len()
            )));
        }
        let mut own = row_major(shape);
        let step = |axis: &Replicate| match *axis {
            Replicate::Keep => own.next(),
            Replicate::Times(extent) => Some(Step::forward(extent, 0)),
        };
        Self::from_steps(0, &axes.iter().filter_map(step).collect::<Vec<_>>())
    }

    fn from_steps(offset: usize, axes: &[Step]) -> Result<Self> {
        let shape: SmallVec<_> = axes.iter().map(|axis| axis.extent).collect();
        let len = volume(&shape)?;
        let mut steps = SmallVec::<[Step; 4]>::new();
        for &axis in axes.iter().filter(|axis| len > 0 && axis.extent > 1) {
            match steps.last_mut() {
                Some(outer)
                    if axis.stride.checked_mul(axis.extent) == Some(outer.stride)
                        && axis.is_reversed == outer.is_reversed =>
                {
                    *outer = Step { extent: outer.extent * axis.extent, ..axis };
                }
                _ => steps.push(axis),
            }
        }
        let run = steps.last().copied().filter(|step| step.distance() == 1);
        steps.truncate(steps.len() - usize::from(run.is_some()));
        Ok(Self { shape, len, offset, width: run.map_or(1, |run| run.extent), steps })
    }

    /// The shape of the result.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The fewest 2-D copies: each spans the contiguous run and the longest other axis that is not
    /// reversed.
    pub fn copies(&self) -> impl ExactSizeIterator<Item = SliceCopy> + '_ {
        let longest = (0..self.steps.len())
            .filter(|&axis| !self.steps[axis].is_reversed)
            .max_by_key(|&axis| self.steps[axis].extent);
        let Step { extent: height, stride: from_pitch, .. } =
            longest.map_or(Step::forward(1, self.width), |axis| self.steps[axis]);
        let inner_blocks: usize =
            self.steps.iter().skip(longest.map_or(0, |axis| axis + 1)).map(|step| step.extent).product();
        (0..self.len / self.width / height).map(move |number| {
            let SliceBlock { from, to, len } =
                self.block(number / inner_blocks * inner_blocks * height + number % inner_blocks);
            SliceCopy { from, from_pitch, to, to_pitch: inner_blocks * self.width, width: len, height }
        })
    }

    /// The plain contiguous blocks, in the order of the result.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = SliceBlock> + '_ {
        (0..self.len / self.width).map(|number| self.block(number))
    }

    pub(super) fn block(&self, number: usize) -> SliceBlock {
        let mut from = self.offset;
        let mut rest = number;
        for step in self.steps.iter().rev() {
            from = from.wrapping_add(step.distance().wrapping_mul(rest % step.extent));
            rest /= step.extent;
        }
        SliceBlock { from, to: number * self.width, len: self.width }
    }

    /// Whether every element that the plan takes is among the first `len`. The plan must take at least one.
    pub(super) fn stays_within(&self, len: usize) -> bool {
        let reach = |is_reversed: bool| {
            let steps = self.steps.iter().filter(|step| step.is_reversed == is_reversed);
            steps.map(|step| (step.extent - 1) * step.stride).sum::<usize>()
        };
        reach(true) <= self.offset && self.offset + reach(false) + self.width <= len
    }
}

/// `shape` has passed `volume`, so no product overflows.
fn row_major(shape: &[usize]) -> impl Iterator<Item = Step> {
    (0..shape.len()).map(|axis| Step::forward(shape[axis], shape[axis + 1..].iter().product()))
}
