//! Half and full spectra of real signals, and the ways between them.

use std::sync::LazyLock;

use num_complex::Complex;

use super::real::{Real, kernel};
use crate::array::{View, ViewMut};
use crate::element::DeviceElt;
use crate::error::Result;
use crate::kernel::param::{Array, ArrayMut};

/// How many values a thread takes when mirroring and when halving. It loads them all before it stores any. Halving
/// holds two inputs for each value, and with more values it has too few threads in flight on short rows.
const MIRRORED: usize = 8;
const HALVED: usize = 5;
static SOURCE: LazyLock<String> = LazyLock::new(|| {
    format!("constexpr int MIRRORED = {MIRRORED}, HALVED = {HALVED};\n{}", include_str!("spectrum.cu"))
});
/// The threads of a warp.
const MAX_LANES: usize = 32;

/// How much of a real signal's spectrum an array holds. The rest follows from its symmetry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Spectrum {
    /// The first `n / 2 + 1` values along the last axis, as NumPy's `rfftn` gives.
    Half,
    /// All `n`, as `fftn` gives.
    Full,
}

impl Spectrum {
    /// This spectrum's last extent, for a signal whose last extent is `width`.
    pub(super) fn width(self, width: usize) -> usize {
        match self {
            Self::Half => width / 2 + 1,
            Self::Full => width,
        }
    }
}

/// How a half spectrum is shared among threads: each row is cut into pieces, and each piece goes to
/// some neighbouring threads, its lanes.
#[derive(DeviceElt, Clone, Copy)]
struct Tiling {
    /// The number of rows in the whole batch.
    rows: usize,
    depth: usize,
    height: usize,
    /// The last extent of the signal, and not of its half spectrum.
    width: usize,
    pieces: usize,
    lane_bits: u32,
}

impl Tiling {
    /// # Panics
    /// Unless `half_len` values are whole half spectra of signals of `extents`.
    fn new(extents: &[usize], half_len: usize, per_thread: usize) -> Self {
        let mut padded = [1; 3];
        padded[3 - extents.len()..].copy_from_slice(extents);
        let [depth, height, width] = padded;
        let columns = Spectrum::Half.width(width);
        assert!(half_len.is_multiple_of(depth * height * columns));
        let lanes = columns.div_ceil(per_thread).min(MAX_LANES).next_power_of_two();
        let pieces = columns.div_ceil(lanes * per_thread);
        Self { rows: half_len / columns, depth, height, width, pieces, lane_bits: lanes.ilog2() }
    }

    fn threads(self) -> usize {
        (self.rows * self.pieces) << self.lane_bits
    }
}

/// Rebuilds full spectra of signals of `extents`, times `factor`. The arrays do not overlap.
pub(super) fn mirror<T: Real>(
    extents: &[usize],
    half: View<'_, Complex<T>>,
    full: ViewMut<'_, Complex<T>>,
    factor: f64,
) -> Result<()> {
    type Mirror<V> = (Array<V>, ArrayMut<V>, Tiling, f64);
    let tiling = Tiling::new(extents, half.len(), MIRRORED);
    assert_eq!(full.len(), tiling.rows * tiling.width);
    let mirror = kernel::<T, Mirror<Complex<T>>>(full.stream(), "fft_mirror", &SOURCE)?;
    // SAFETY: both arrays hold the tiling's rows, and each place in `full` has one writer.
    unsafe { mirror.launch(tiling.threads(), (half, full, tiling, factor)) }
}

/// What [`halve`] does with the values that it keeps.
#[derive(Clone, Copy)]
pub(super) enum Keep {
    Unchanged,
    /// Keeps their Hermitian part, multiplied by this factor.
    Hermitian(f64),
}

/// Makes half spectra from half or full ones, of signals of `extents`. The arrays do not overlap.
pub(super) fn halve<T: Real>(
    extents: &[usize],
    from: View<'_, Complex<T>>,
    half: ViewMut<'_, Complex<T>>,
    keep: Keep,
) -> Result<()> {
    type Halve<V> = (Array<V>, usize, ArrayMut<V>, Tiling, bool, f64);
    let tiling = Tiling::new(extents, half.len(), HALVED);
    let from_width =
        if from.len() == half.len() { Spectrum::Half } else { Spectrum::Full }.width(tiling.width);
    assert_eq!(from.len(), tiling.rows * from_width);
    let (hermitian, factor) = match keep {
        Keep::Unchanged => (false, 1.0),
        Keep::Hermitian(factor) => (true, factor),
    };
    let halve = kernel::<T, Halve<Complex<T>>>(half.stream(), "fft_halve", &SOURCE)?;
    // SAFETY: both arrays hold the tiling's rows, and each place in `half` has one writer.
    unsafe { halve.launch(tiling.threads(), (from, from_width, half, tiling, hermitian, factor)) }
}
