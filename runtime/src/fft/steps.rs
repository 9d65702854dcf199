//! The steps of each kind of transform, once its shapes have been checked.

use arrayvec::ArrayVec;
use num_complex::Complex;

use super::operands::{check_goes_with_output, is_aligned};
use super::parts::{deinterleave_into, interleave_into, scale};
use super::plans::execute;
use super::real::Real;
use super::spectrum::{Keep, Spectrum, halve, mirror};
use crate::array::{DeviceArray, Rows, View, ViewMut};
use crate::backend::{FftKind, Transform};
use crate::error::Result;

/// A batch of signals, and the factor for their results. Everything runs on the output's stream.
pub(super) struct Batch {
    /// The signal's extents without those of 1, along which a transform changes nothing. So no backend meets one.
    extents: ArrayVec<usize, 3>,
    count: usize,
    factor: f64,
}

impl Batch {
    /// `shape` ends with as many axes as `extents` has, and the others are the batch.
    pub(super) fn new(extents: &[usize], shape: &[usize], factor: f64) -> Self {
        let count = shape[..shape.len() - extents.len()].iter().product();
        Self { extents: extents.iter().copied().filter(|&extent| extent > 1).collect(), count, factor }
    }

    /// The number of values in all the batch's spectra together.
    fn len(&self, spectrum: Spectrum) -> usize {
        let Some((&width, outer)) = self.extents.split_last() else { return self.count };
        self.count * outer.iter().product::<usize>() * spectrum.width(width)
    }

    /// Without `input`, it transforms `output` in place.
    pub(super) fn complex<T: Real>(
        &self,
        kind: FftKind,
        input: Option<View<'_, Complex<T>>>,
        mut output: ViewMut<'_, Complex<T>>,
    ) -> Result<()> {
        if let Some(input) = input {
            check_goes_with_output(&output.rows()?, &input.rows()?, "the input")?;
        }
        if self.count == 0 || self.extents.is_empty() {
            return input.map_or(Ok(()), |input| output.copy_from_array(&input));
        }
        self.transform::<T>(kind, &input.unwrap_or(output.as_view()).rows()?, &output.rows()?)?;
        scale(output, self.factor)
    }

    /// `output` holds half or full spectra, and its length tells which.
    pub(super) fn real_forward<T: Real>(
        &self,
        input: View<'_, T>,
        mut output: ViewMut<'_, Complex<T>>,
    ) -> Result<()> {
        check_goes_with_output(&output.rows()?, &input.rows()?, "the input")?;
        let stream = output.stream();
        if self.count == 0 || self.extents.is_empty() {
            let zeros = DeviceArray::zeroed(stream, self.count)?;
            return interleave_into(&input.view(..)?, &zeros, &mut output.view_mut(..)?);
        }

        let aligned = (!is_aligned::<T>(&input.rows()?)).then(|| input.to_device(stream)).transpose()?;
        let input = aligned.as_ref().map_or(input, DeviceArray::as_view);
        if output.len() == self.len(Spectrum::Half) {
            self.transform::<T>(FftKind::RealForward, &input.rows()?, &output.rows()?)?;
            return scale(output, self.factor);
        }
        let half = DeviceArray::<Complex<T>>::unwritten(stream, &[self.len(Spectrum::Half)])?;
        self.transform::<T>(FftKind::RealForward, &input.rows()?, &half.rows()?)?;
        mirror(&self.extents, half.as_view(), output, self.factor)
    }

    /// `input` holds half or full spectra, and its length tells which.
    pub(super) fn real_inverse<T: Real>(
        &self,
        input: View<'_, Complex<T>>,
        mut output: ViewMut<'_, T>,
    ) -> Result<()> {
        check_goes_with_output(&output.rows()?, &input.rows()?, "the input")?;
        let stream = output.stream();
        if self.count == 0 || self.extents.is_empty() {
            let mut unwanted = DeviceArray::unwritten(stream, &[self.count])?;
            return deinterleave_into(&input.view(..)?, &mut output.view_mut(..)?, &mut unwanted);
        }

        // The backend overwrites its input, so it gets a copy. One kernel makes that copy, Hermitian and scaled.
        let mut half = DeviceArray::unwritten(stream, &[self.len(Spectrum::Half)])?;
        halve(&self.extents, input, half.as_view_mut(), Keep::Hermitian(self.factor))?;
        if is_aligned::<T>(&output.rows()?) {
            return self.transform::<T>(FftKind::RealInverse, &half.rows()?, &output.rows()?);
        }
        let aligned = DeviceArray::<T>::unwritten(stream, &[output.len()])?;
        self.transform::<T>(FftKind::RealInverse, &half.rows()?, &aligned.rows()?)?;
        output.copy_from_array(&aligned)
    }

    /// `input` and `output` are on one device. They do not overlap, or for a complex transform may be the same.
    fn transform<T: Real>(&self, kind: FftKind, input: &Rows<'_>, output: &Rows<'_>) -> Result<()> {
        let is_double = size_of::<T>() == size_of::<f64>();
        let transform = Transform { kind, is_double, extents: self.extents.clone(), batch: self.count };
        execute(&transform, input, output)
    }
}
