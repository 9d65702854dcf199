//! [`Fft`]: the transforms, and the shapes that they take and give.

use std::marker::PhantomData;

use arrayvec::ArrayVec;
use num_complex::Complex;
use smallvec::SmallVec;

use super::real::Real;
use super::spectrum::{Keep, Spectrum, halve, mirror};
use super::steps::Batch;
use crate::array::{ArrayBase, DeviceArray, Storage, StorageMut, View, ViewMut, volume};
use crate::backend::FftKind;
use crate::element::DeviceElt;
use crate::error::{Error, Result, same_shape};
use crate::memory::Device;

const MAX_RANK: usize = 3;

type Shape = SmallVec<[usize; 4]>;

/// What results are divided by, where `n` is the product of the transformed extents. Apart from
/// `None`, these are the values of NumPy's `norm`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scaling {
    /// No division, so that a forward and an inverse transform together multiply a signal by `n`.
    #[default]
    None,
    /// Divides the inverse transform by `n`. This is NumPy's default.
    Backward,
    /// Divides both directions by the square root of `n`.
    Ortho,
    /// Divides the forward transform by `n`.
    Forward,
}

/// Transforms over the last one, two or three axes of arrays. All leading axes are the batch.
///
/// The forward transform has the sign -1, and neither direction is scaled unless
/// [`with_scaling`](Self::with_scaling) asks for it. A transform is queued on its input's stream,
/// or on the output's if it is given one, and is ordered like any other use of the arrays. No
/// transform changes its input, except those in place.
///
/// Threads and streams may share an `Fft`. The plan for a kind of transform and a batch size is
/// made at its first use and cached with the device.
///
/// ```
/// use device_elt::{Complex, Device, DeviceArray, fft::Fft};
///
/// let device = Device::new()?;
/// let ones = DeviceArray::filled(&device, 5 * 3 * 4, &Complex::new(1.0f32, 0.0))?.reshape(&[5, 3, 4])?;
/// let spectra = Fft::<f32>::new(&device, &[3, 4])?.forward(&ones)?; // five of them
/// assert_eq!(spectra.shape(), [5, 3, 4]);
/// assert!((spectra.get(12)? - 12.0).norm() < 1e-5);
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fft<T> {
    device: Device,
    extents: ArrayVec<usize, MAX_RANK>,
    scaling: Scaling,
    precision: PhantomData<T>,
}

impl<T: Real> Fft<T> {
    /// Transforms for signals of `shape`: one to three extents, of any size but zero. On a GPU this needs cuFFT.
    pub fn new(device: &Device, shape: &[usize]) -> Result<Self> {
        let Some(extents) = ArrayVec::try_from(shape).ok().filter(|extents| !extents.is_empty()) else {
            return Err(Error::invalid(format!(
                "an FFT has rank 1 to {MAX_RANK}, but shape {shape:?} has rank {}",
                shape.len()
            )));
        };
        if volume(shape)? == 0 {
            return Err(Error::invalid(format!("an FFT cannot have a zero extent, as shape {shape:?} does")));
        }
        device.backend().status()?;
        device.backend().find_fft_library()?;
        Ok(Self { device: device.clone(), extents, scaling: Scaling::None, precision: PhantomData })
    }

    /// The same transforms, scaled.
    #[must_use]
    pub fn with_scaling(self, scaling: Scaling) -> Self {
        Self { scaling, ..self }
    }

    /// The shape of one signal.
    pub fn shape(&self) -> &[usize] {
        &self.extents
    }

    /// The spectra of complex signals.
    pub fn forward(&self, input: &ArrayBase<Complex<T>, impl Storage>) -> Result<DeviceArray<Complex<T>>> {
        let mut output = self.output_for(input, &[Spectrum::Full], Spectrum::Full)?;
        self.forward_into(input, &mut output).map(|()| output)
    }

    /// Like [`forward`](Self::forward), into an array of the same shape.
    pub fn forward_into(
        &self,
        input: &ArrayBase<Complex<T>, impl Storage>,
        output: &mut ArrayBase<Complex<T>, impl StorageMut>,
    ) -> Result<()> {
        self.complex(FftKind::Forward, Some(input.as_view()), output.as_view_mut())
    }

    /// Like [`forward`](Self::forward), but the spectra overwrite the signals.
    pub fn forward_in_place(&self, array: &mut ArrayBase<Complex<T>, impl StorageMut>) -> Result<()> {
        self.complex(FftKind::Forward, None, array.as_view_mut())
    }

    /// The complex signals that have these spectra.
    pub fn inverse(&self, input: &ArrayBase<Complex<T>, impl Storage>) -> Result<DeviceArray<Complex<T>>> {
        let mut output = self.output_for(input, &[Spectrum::Full], Spectrum::Full)?;
        self.inverse_into(input, &mut output).map(|()| output)
    }

    /// Like [`inverse`](Self::inverse), into an array of the same shape.
    pub fn inverse_into(
        &self,
        input: &ArrayBase<Complex<T>, impl Storage>,
        output: &mut ArrayBase<Complex<T>, impl StorageMut>,
    ) -> Result<()> {
        self.complex(FftKind::Inverse, Some(input.as_view()), output.as_view_mut())
    }

    /// Like [`inverse`](Self::inverse), but the signals overwrite the spectra.
    pub fn inverse_in_place(&self, array: &mut ArrayBase<Complex<T>, impl StorageMut>) -> Result<()> {
        self.complex(FftKind::Inverse, None, array.as_view_mut())
    }

    /// The half or full spectra of real signals.
    pub fn forward_real(
        &self,
        input: &ArrayBase<T, impl Storage>,
        spectrum: Spectrum,
    ) -> Result<DeviceArray<Complex<T>>> {
        let mut output = self.output_for(input, &[Spectrum::Full], spectrum)?;
        self.forward_real_into(input, &mut output).map(|()| output)
    }

    /// Like [`forward_real`](Self::forward_real). The output's last extent says which spectrum it gets.
    pub fn forward_real_into(
        &self,
        input: &ArrayBase<T, impl Storage>,
        output: &mut ArrayBase<Complex<T>, impl StorageMut>,
    ) -> Result<()> {
        self.check(input, &[Spectrum::Full])?;
        let is_full = output.shape().last() == self.extents.last();
        let spectrum = if is_full { Spectrum::Full } else { Spectrum::Half };
        same_shape(&self.reshaped(input.shape(), spectrum), output.shape())?;
        self.batch(FftKind::RealForward, input.shape()).real_forward(input.as_view(), output.as_view_mut())
    }

    /// The real signals that have these spectra, whose last extent says whether they are half or full.
    ///
    /// A spectrum need not be Hermitian: the result is the real part of [`inverse`](Self::inverse) of
    /// the full spectrum. For a half spectrum, that is what NumPy's `irfftn` gives.
    pub fn inverse_real(&self, input: &ArrayBase<Complex<T>, impl Storage>) -> Result<DeviceArray<T>> {
        let mut output = self.output_for(input, &[Spectrum::Half, Spectrum::Full], Spectrum::Full)?;
        self.inverse_real_into(input, &mut output).map(|()| output)
    }

    /// Like [`inverse_real`](Self::inverse_real), into an array of the signals' shape.
    pub fn inverse_real_into(
        &self,
        input: &ArrayBase<Complex<T>, impl Storage>,
        output: &mut ArrayBase<T, impl StorageMut>,
    ) -> Result<()> {
        self.check(input, &[Spectrum::Half, Spectrum::Full])?;
        same_shape(&self.reshaped(input.shape(), Spectrum::Full), output.shape())?;
        self.batch(FftKind::RealInverse, input.shape()).real_inverse(input.as_view(), output.as_view_mut())
    }

    /// The first `n / 2 + 1` values along the last axis of full spectra.
    pub fn half_spectrum(
        &self,
        full: &ArrayBase<Complex<T>, impl Storage>,
    ) -> Result<DeviceArray<Complex<T>>> {
        let mut half = self.output_for(full, &[Spectrum::Full], Spectrum::Half)?;
        halve(&self.extents, full.as_view(), half.as_view_mut(), Keep::Unchanged).map(|()| half)
    }

    /// Completes half spectra. Each missing value is the conjugate of the one whose transformed
    /// indices are all negated, modulo their extents.
    pub fn full_spectrum(
        &self,
        half: &ArrayBase<Complex<T>, impl Storage>,
    ) -> Result<DeviceArray<Complex<T>>> {
        let mut full = self.output_for(half, &[Spectrum::Half], Spectrum::Full)?;
        mirror(&self.extents, half.as_view(), full.as_view_mut(), 1.0).map(|()| full)
    }

    fn complex(
        &self,
        kind: FftKind,
        input: Option<View<'_, Complex<T>>>,
        output: ViewMut<'_, Complex<T>>,
    ) -> Result<()> {
        let signals = input.unwrap_or(output.as_view());
        self.check(&signals, &[Spectrum::Full])?;
        same_shape(signals.shape(), output.shape())?;
        self.batch(kind, output.shape()).complex(kind, input, output)
    }

    /// Checks that `input` is on this device, and ends with the shape of one of `spectra`. A signal
    /// has the shape of its full spectrum.
    fn check<E>(&self, input: &ArrayBase<E, impl Storage>, spectra: &[Spectrum]) -> Result<()> {
        self.device.check_device(input.stream(), || "the array to transform".into())?;
        let endings = spectra.iter().map(|&spectrum| self.reshaped(&self.extents, spectrum));
        if endings.clone().any(|ending| input.shape().ends_with(&ending)) {
            return Ok(());
        }
        let mut endings: Vec<_> = endings.map(|ending| format!("{ending:?}")).collect();
        endings.dedup();
        Err(Error::invalid(format!(
            "shape {:?} does not fit an FFT of {:?}: it must end with {}",
            input.shape(),
            self.extents,
            endings.join(" or ")
        )))
    }

    /// `shape`, with the last extent of `spectrum`.
    fn reshaped(&self, shape: &[usize], spectrum: Spectrum) -> Shape {
        let width = spectrum.width(self.extents[self.extents.len() - 1]);
        shape[..shape.len() - 1].iter().copied().chain([width]).collect()
    }

    fn output_for<E, O: DeviceElt>(
        &self,
        input: &ArrayBase<E, impl Storage>,
        from: &[Spectrum],
        to: Spectrum,
    ) -> Result<DeviceArray<O>> {
        self.check(input, from)?;
        DeviceArray::unwritten(input.stream(), &self.reshaped(input.shape(), to))
    }

    fn batch(&self, kind: FftKind, shape: &[usize]) -> Batch {
        let n = self.extents.iter().product::<usize>() as f64;
        let divisor = match (self.scaling, kind) {
            (Scaling::Ortho, _) => n.sqrt(),
            (Scaling::Forward, FftKind::Forward | FftKind::RealForward)
            | (Scaling::Backward, FftKind::Inverse | FftKind::RealInverse) => n,
            _ => 1.0,
        };
        Batch::new(&self.extents, shape, divisor.recip())
    }
}
