//! Transforms by rustfft and realfft: a pass for each axis, whose lines are shared among threads.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{hint, slice};

use bytemuck::Pod;
use num_complex::Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use super::memory::{Block, pointer};
use super::queue::Worker;
use crate::backend::{FftBuffers, FftKind, FftPlan, Queue, Transform, cores, downcast, in_parallel};
use crate::error::{Error, Result};

/// Transforming fewer values takes less time than starting a thread does.
const VALUES_PER_THREAD: usize = 1 << 16;
/// About how many values a thread takes at a time.
const VALUES_PER_SHARE: usize = 1 << 14;
/// Strided lines are gathered this many at a time, so that whole cache lines are used.
const TILE_LINES: usize = 16;
/// Keeps the threads' parts of the work area on separate cache lines.
const SCRATCH_MULTIPLE: usize = 16;

pub(super) fn plan(transform: &Transform) -> Result<Box<dyn FftPlan>> {
    // The planner aborts the process if an allocation fails, so try to allocate as much here first.
    let values =
        transform.extents.iter().map(|&extent| planner_values(extent)).fold(0, usize::saturating_add);
    let requested = values.saturating_mul(transform.complex_bytes());
    drop(hint::black_box(Block::new(requested)).ok_or(Error::OutOfHostMemory { requested })?);
    Ok(if transform.is_double {
        Box::new(Plan::<f64>::new(transform))
    } else {
        Box::new(Plan::<f32>::new(transform))
    })
}

/// An upper bound on the complex values that planning one axis allocates.
fn planner_values(extent: usize) -> usize {
    let mut rest = extent;
    for prime in [2, 3, 5, 7, 11] {
        while rest.is_multiple_of(prime) {
            rest /= prime;
        }
    }
    // A large prime factor takes a convolution of up to four times its length, with three tables that long.
    extent.saturating_mul(3).saturating_add(rest.saturating_mul(13))
}

struct Plan<T>(Arc<[Pass<T>]>);

impl<T: FftNum + Pod> Plan<T> {
    fn new(Transform { kind, extents, batch, .. }: &Transform) -> Self {
        let direction = match kind {
            FftKind::Forward | FftKind::RealForward => FftDirection::Forward,
            FftKind::Inverse | FftKind::RealInverse => FftDirection::Inverse,
        };
        let (&width, outer) = extents.split_last().expect("a transform has an axis");
        let rows = batch * outer.iter().product::<usize>();
        let mut planner = FftPlanner::new();
        let (last_axis, mut stride) = match kind {
            FftKind::Forward | FftKind::Inverse => {
                (Lines::Complex(planner.plan_fft(width, direction)), width)
            }
            FftKind::RealForward => {
                (Lines::FromReal(RealFftPlanner::new().plan_fft_forward(width)), width / 2 + 1)
            }
            FftKind::RealInverse => {
                (Lines::ToReal(RealFftPlanner::new().plan_fft_inverse(width)), width / 2 + 1)
            }
        };

        // The other axes are transformed in place, in whichever buffer is complex.
        let values = rows * stride;
        let in_input = *kind == FftKind::RealInverse;
        let mut passes = vec![Pass::new(last_axis, rows, width)];
        for &extent in outer.iter().rev() {
            let fft = planner.plan_fft(extent, direction);
            passes.push(Pass::new(Lines::Strided { fft, stride, in_input }, values / extent, extent));
            stride *= extent;
        }
        if in_input {
            passes.reverse();
        }
        Self(passes.into())
    }
}

impl<T: FftNum + Pod> FftPlan for Plan<T> {
    fn work_bytes(&self) -> usize {
        self.0.iter().map(|pass| pass.threads * pass.scratch_len).max().unwrap_or(0) * size_of::<Complex<T>>()
    }

    unsafe fn execute(&self, queue: &dyn Queue, buffers: FftBuffers) -> Result<()> {
        let passes = self.0.clone();
        downcast::<Worker>(queue).run(move || {
            // SAFETY: the caller keeps the buffers valid, and to this job alone, until it has run.
            let run = || passes.iter().for_each(|pass| unsafe { pass.run(buffers) });
            // A panic in another crate's code would end the stream's thread, and hang its waiters.
            catch_unwind(AssertUnwindSafe(run)).map_err(|_| "an FFT panicked".into())
        })
    }
}

/// What a pass does to each line along its axis.
enum Lines<T> {
    Complex(Arc<dyn Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
    Strided { fft: Arc<dyn Fft<T>>, stride: usize, in_input: bool },
}

struct Pass<T> {
    lines: Lines<T>,
    count: usize,
    /// The lines that a thread takes at a time.
    share: usize,
    threads: usize,
    /// Complex values of the work area, for each thread.
    scratch_len: usize,
}

impl<T: FftNum + Pod> Pass<T> {
    fn new(lines: Lines<T>, count: usize, len: usize) -> Self {
        let (tile, scratch_len) = match &lines {
            Lines::Complex(fft) => (1, fft.get_inplace_scratch_len().max(fft.get_immutable_scratch_len())),
            Lines::FromReal(fft) => (1, len.div_ceil(2) + fft.get_scratch_len()),
            Lines::ToReal(fft) => (1, fft.get_scratch_len()),
            Lines::Strided { fft, stride, .. } => {
                let tile = TILE_LINES.min(*stride);
                (tile, tile * len + fft.get_inplace_scratch_len())
            }
        };
        let share = VALUES_PER_SHARE.div_ceil(len).next_multiple_of(tile);
        let threads = (count * len / VALUES_PER_THREAD).clamp(1, cores().min(count.div_ceil(share)));
        Self { lines, count, share, threads, scratch_len: scratch_len.next_multiple_of(SCRATCH_MULTIPLE) }
    }

    /// # Safety
    /// The buffers are as [`FftPlan::execute`] demands, for this pass's plan.
    unsafe fn run(&self, buffers: FftBuffers) {
        let (next_thread, next_line) = (AtomicUsize::new(0), AtomicUsize::new(0));
        in_parallel(self.threads, &|| {
            let thread = next_thread.fetch_add(1, Relaxed);
            // SAFETY: the work area has a part for each thread, and no other thread has this number.
            let scratch = unsafe { lines_mut(buffers.work, thread..thread + 1, self.scratch_len) };
            let shares = std::iter::repeat_with(|| next_line.fetch_add(self.share, Relaxed));
            for first in shares.take_while(|&first| first < self.count) {
                // SAFETY: the lines exist, and no other thread gets them.
                unsafe { self.lines.transform(first..self.count.min(first + self.share), buffers, scratch) };
            }
        });
    }
}

impl<T: FftNum + Pod> Lines<T> {
    /// # Safety
    /// The buffers hold `range`, and nothing else writes those lines, nor reads those that are written.
    unsafe fn transform(&self, range: Range<usize>, buffers: FftBuffers, scratch: &mut [Complex<T>]) {
        let FftBuffers { input, output, .. } = buffers;
        // SAFETY: the caller's promise. Where input and output are both borrowed, they do not overlap.
        unsafe {
            match self {
                Self::Complex(fft) if input == output => {
                    fft.process_with_scratch(lines_mut(output, range, fft.len()), scratch);
                }
                Self::Complex(fft) => {
                    let from = lines(input, range.clone(), fft.len());
                    fft.process_immutable_with_scratch(from, lines_mut(output, range, fft.len()), scratch);
                }
                Self::FromReal(fft) => {
                    // realfft overwrites its input, so it gets a copy.
                    let (copy, scratch) = scratch.split_at_mut(fft.len().div_ceil(2));
                    let copy = &mut bytemuck::cast_slice_mut::<_, T>(copy)[..fft.len()];
                    for line in range {
                        copy.copy_from_slice(lines(input, line..line + 1, fft.len()));
                        let to = lines_mut(output, line..line + 1, fft.complex_len());
                        fft.process_with_scratch(copy, to, scratch).expect("the lengths are the plan's");
                    }
                }
                Self::ToReal(fft) => {
                    for line in range {
                        let from = lines_mut::<Complex<T>>(input, line..line + 1, fft.complex_len());
                        // realfft demands exact zeros in these imaginary parts, but the other axes leave
                        // rounding errors there.
                        from[0].im = T::zero();
                        if fft.len().is_multiple_of(2) {
                            from[fft.len() / 2].im = T::zero();
                        }
                        let to = lines_mut(output, line..line + 1, fft.len());
                        fft.process_with_scratch(from, to, scratch).expect("the lengths are the plan's");
                    }
                }
                Self::Strided { fft, stride, in_input } => {
                    transform_strided(
                        &**fft,
                        if *in_input { input } else { output },
                        *stride,
                        range,
                        scratch,
                    );
                }
            }
        }
    }
}

/// Transforms lines whose values are `stride` apart, by way of a tile in which they are contiguous.
///
/// # Safety
/// `buffer` holds `range`, and nothing else touches those lines.
unsafe fn transform_strided<T: FftNum + Pod>(
    fft: &dyn Fft<T>,
    buffer: u64,
    stride: usize,
    mut range: Range<usize>,
    scratch: &mut [Complex<T>],
) {
    let len = fft.len();
    while !range.is_empty() {
        let (block, column) = (range.start / stride, range.start % stride);
        let width = TILE_LINES.min(stride - column).min(range.len());
        let (tile, scratch) = scratch.split_at_mut(width * len);
        let across = |index: usize| {
            let start = (block * len + index) * stride + column;
            // SAFETY: the slice holds one value from each of some of the caller's lines, and only one such
            // slice lives at a time.
            unsafe { lines_mut::<Complex<T>>(buffer, start..start + width, 1) }
        };
        for index in 0..len {
            across(index).iter().enumerate().for_each(|(line, value)| tile[line * len + index] = *value);
        }
        fft.process_with_scratch(tile, scratch);
        for index in 0..len {
            across(index).iter_mut().enumerate().for_each(|(line, value)| *value = tile[line * len + index]);
        }
        range.start += width;
    }
}

/// Some of the lines of `len` values that lie end to end at `buffer`.
///
/// # Safety
/// Those lines are aligned and valid, and are not written while the slice lives.
unsafe fn lines<'a, V: Pod>(buffer: u64, range: Range<usize>, len: usize) -> &'a [V] {
    // SAFETY: the caller's promise, and this backend's memory is always initialised.
    unsafe { slice::from_raw_parts(pointer(buffer).cast::<V>().add(range.start * len), range.len() * len) }
}

/// # Safety
/// As for [`lines`], and nothing else reads the lines either. If `len` is 0, `buffer` may be null.
unsafe fn lines_mut<'a, V: Pod>(buffer: u64, range: Range<usize>, len: usize) -> &'a mut [V] {
    if len == 0 {
        return &mut [];
    }
    // SAFETY: as in `lines`.
    unsafe {
        slice::from_raw_parts_mut(pointer(buffer).cast::<V>().add(range.start * len), range.len() * len)
    }
}
