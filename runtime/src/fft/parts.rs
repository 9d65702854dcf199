//! Between complex values and columns of their real and imaginary parts, and scaling both parts.

use num_complex::Complex;

use super::operands::check_goes_with_output;
use super::real::{Real, kernel};
use crate::array::{ArrayBase, DeviceArray, Storage, StorageMut, ViewMut};
use crate::error::{Result, same_shape};
use crate::kernel::param::{Array, ArrayMut};

const SOURCE: &str = include_str!("parts.cu");

/// Joins real and imaginary parts of one shape into complex values, on `re`'s stream.
///
/// ```
/// use device_elt::{Complex, Device, DeviceArray, DeviceElt, fft};
///
/// #[derive(DeviceElt)]
/// struct Sample { i: f32, q: f32 }
///
/// let device = Device::new()?;
/// let samples = DeviceArray::from_slice(&device, &[Sample { i: 1.0, q: 2.0 }])?;
/// let signal = fft::interleave(&samples.fields().i, &samples.fields().q)?;
/// assert_eq!(signal.get(0)?, Complex::new(1.0, 2.0));
/// # Ok::<(), device_elt::Error>(())
/// ```
pub fn interleave<T: Real>(
    re: &ArrayBase<T, impl Storage>,
    im: &ArrayBase<T, impl Storage>,
) -> Result<DeviceArray<Complex<T>>> {
    let mut values = DeviceArray::unwritten(re.stream(), re.shape())?;
    interleave_into(re, im, &mut values).map(|()| values)
}

/// Like [`interleave`], into `values`, which has the same shape. It works on the stream of `values`.
pub fn interleave_into<T: Real>(
    re: &ArrayBase<T, impl Storage>,
    im: &ArrayBase<T, impl Storage>,
    values: &mut ArrayBase<Complex<T>, impl StorageMut>,
) -> Result<()> {
    same_shape(re.shape(), im.shape())?;
    same_shape(re.shape(), values.shape())?;
    check_goes_with_output(&values.rows()?, &re.rows()?, "the real part")?;
    check_goes_with_output(&values.rows()?, &im.rows()?, "the imaginary part")?;
    let join =
        kernel::<T, (Array<T>, Array<T>, ArrayMut<Complex<T>>)>(values.stream(), "fft_interleave", SOURCE)?;
    // SAFETY: the arrays are equally long, the output overlaps no input, and each thread touches its own row.
    unsafe { join.launch(values.len(), (re, im, values)) }
}

/// Splits complex values into their real and their imaginary parts, on the stream of `values`.
pub fn deinterleave<T: Real>(
    values: &ArrayBase<Complex<T>, impl Storage>,
) -> Result<(DeviceArray<T>, DeviceArray<T>)> {
    let part = || DeviceArray::unwritten(values.stream(), values.shape());
    let (mut re, mut im) = (part()?, part()?);
    deinterleave_into(values, &mut re, &mut im).map(|()| (re, im))
}

/// Like [`deinterleave`], into arrays of the same shape, and on `re`'s stream.
pub fn deinterleave_into<T: Real>(
    values: &ArrayBase<Complex<T>, impl Storage>,
    re: &mut ArrayBase<T, impl StorageMut>,
    im: &mut ArrayBase<T, impl StorageMut>,
) -> Result<()> {
    for part in [re.as_view(), im.as_view()] {
        same_shape(values.shape(), part.shape())?;
        check_goes_with_output(&part.rows()?, &values.rows()?, "the input")?;
    }
    check_goes_with_output(&re.rows()?, &im.rows()?, "the imaginary part")?;
    let split =
        kernel::<T, (Array<Complex<T>>, ArrayMut<T>, ArrayMut<T>)>(re.stream(), "fft_deinterleave", SOURCE)?;
    // SAFETY: the arrays are equally long and do not overlap, and each thread touches its own row.
    unsafe { split.launch(values.len(), (values, re, im)) }
}

pub(super) fn scale<T: Real>(values: ViewMut<'_, Complex<T>>, factor: f64) -> Result<()> {
    if factor == 1.0 {
        return Ok(());
    }
    let scale = kernel::<T, (ArrayMut<Complex<T>>, f64)>(values.stream(), "fft_scale", SOURCE)?;
    // SAFETY: each thread checks its index, and touches its own row.
    unsafe { scale.launch(values.len(), (values, factor)) }
}
