//! Transforms beside bare cuFFT and CuPy, and the host backend's beside a loop over rustfft.

use std::ffi::{c_int, c_void};
use std::{env, ptr};

use anyhow::{Context, Result, ensure};
use device_elt::fft::{self, Fft, Spectrum};
use device_elt::{Complex, Device, DeviceArray, DeviceElt};
use libloading::Library;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::harness::{report, run_python, time, time_each};

type C32 = Complex<f32>;

const LEN: usize = 1 << 24;
/// As in `fft_peers.py`.
const CALLS: usize = 20;
/// A name, the array's shape, and the number of its axes that are the batch.
const CASES: [(&str, &[usize], usize); 3] = [
    ("4096 x 4096", &[4096, 4096], 0),
    ("256^3", &[256, 256, 256], 0),
    ("4096 batches of 4096", &[4096, 4096], 1),
];

const C2C: c_int = 0x29;
const R2C: c_int = 0x2a;
const C2R: c_int = 0x2c;

pub fn run(device: &Device) -> Result<()> {
    let cupy = run_python(include_str!("fft_peers.py"), &[])?;
    let mut rng = SmallRng::seed_from_u64(1);
    let values: Vec<_> =
        (0..LEN).map(|_| C32::new(rng.random(), rng.random()) - C32::new(0.5, 0.5)).collect();
    let mut complex = DeviceArray::from_slice(device, &values)?;

    for (name, shape, batch_axes) in CASES {
        let fft = Fft::<f32>::new(device, &shape[batch_axes..])?;
        let bare = Bare { library: open_cufft()?, extents: fft.shape() };
        complex.set_shape(shape)?;
        let (real, _) = fft::deinterleave(&complex)?;

        let mut spectrum = zeroed(device, shape)?;
        let ours = time_each(CALLS, || Ok(fft.forward_into(&complex, &mut spectrum)?))?;
        report(&format!("{name}, complex"), ours, "cuFFT", bare.time(C2C, &complex, &spectrum)?);

        let mut half = zeroed(device, fft.half_spectrum(&spectrum)?.shape())?;
        let ours = time_each(CALLS, || Ok(fft.forward_real_into(&real, &mut half)?))?;
        report(&format!("{name}, real to half"), ours, "cuFFT", bare.time(R2C, &real, &half)?);

        let mut signal = zeroed(device, shape)?;
        let ours = time_each(CALLS, || Ok(fft.inverse_real_into(&half, &mut signal)?))?;
        report(&format!("{name}, half to real"), ours, "a copy and cuFFT", bare.time(C2R, &half, &signal)?);

        let ours = time_each(CALLS, || Ok(fft.forward_real(&real, Spectrum::Full)?))?;
        if let Some(cupy) = &cupy {
            report(&format!("{name}, real to full"), ours, "CuPy's fftn", cupy[name]);
        }
        fft.forward_into(&fft::interleave(&real, &zeroed(device, shape)?)?, &mut spectrum)?;
        check(&fft.forward_real(&real, Spectrum::Full)?.to_vec()?, &spectrum.to_vec()?)?;
    }
    [4096, 64].into_iter().try_for_each(|width| on_the_host(&values, width))
}

fn on_the_host(values: &[C32], width: usize) -> Result<()> {
    let host = Device::host()?;
    let shape = [LEN / width, width];
    let input = DeviceArray::from_slice(&host, values)?.reshape(&shape)?;
    let mut output = zeroed(&host, &shape)?;
    let fft = Fft::<f32>::new(&host, &[width])?;
    let ours = time(|| Ok(fft.forward_into(&input, &mut output).and_then(|()| host.synchronize())?))?;

    let plan = rustfft::FftPlanner::new().plan_fft_forward(width);
    let mut expected = vec![C32::ZERO; LEN];
    let mut scratch = vec![C32::ZERO; plan.get_immutable_scratch_len()];
    let theirs = time(|| {
        for (from, to) in values.chunks(width).zip(expected.chunks_mut(width)) {
            plan.process_immutable_with_scratch(from, to, &mut scratch);
        }
        Ok(())
    })?;
    report(&format!("host backend, {} batches of {width}", shape[0]), ours, "a loop over rustfft", theirs);
    check(&output.to_vec()?, &expected)
}

fn zeroed<T: DeviceElt>(device: &Device, shape: &[usize]) -> Result<DeviceArray<T>> {
    Ok(DeviceArray::zeroed(device, shape.iter().product())?.reshape(shape)?)
}

fn check<T: bytemuck::Pod>(ours: &[T], theirs: &[T]) -> Result<()> {
    let [ours, theirs] = [ours, theirs].map(bytemuck::cast_slice::<T, f32>);
    let allowed = 1e-4 * theirs.iter().fold(0.0, |most, value| value.abs().max(most));
    let agree = ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < allowed);
    ensure!(agree, "the transforms disagree");
    Ok(())
}

/// The cuFFT that an `Fft` has loaded, which the loader then knows by its plain name.
fn open_cufft() -> Result<Library> {
    let names = env::var_os("DEVICE_ELT_CUFFT")
        .into_iter()
        .chain(["libcufft.so.12", "libcufft.so.11"].map(Into::into));
    // SAFETY: its initialisers ask nothing of us.
    names.into_iter().find_map(|name| unsafe { Library::new(name) }.ok()).context("cuFFT cannot be opened")
}

/// cuFFT as a C program would call it, with a work area of its own.
struct Bare<'a> {
    library: Library,
    extents: &'a [usize],
}

/// Calls a function of cuFFT, whose parameters have the arguments' types.
macro_rules! cufft {
    ($bare:expr, $name:ident($($argument:expr),*)) => {{
        let function = $bare.library.get::<unsafe extern "C" fn($(cufft!(@infer $argument)),*) -> c_int>(stringify!($name))?;
        let status = function($($argument),*);
        ensure!(status == 0, "{} failed with code {status}", stringify!($name));
    }};
    (@infer $argument:expr) => { _ };
}

impl Bare<'_> {
    /// Times a transform of `input`, and checks that it gives `ours`.
    fn time<A: DeviceElt, B: DeviceElt + bytemuck::Pod>(
        &self,
        kind: c_int,
        input: &DeviceArray<A>,
        ours: &DeviceArray<B>,
    ) -> Result<f64> {
        let mut copy = input.try_clone()?;
        let mut output = zeroed::<B>(&input.device(), ours.shape())?;
        let bytes = input.len() * size_of::<A>();
        let seconds = input.lend(|input| {
            copy.lend_mut(|copy| {
                output.lend_mut(|output| {
                    let buffers = [input, copy, output].map(|loan| loan.columns()[0]);
                    // SAFETY: the arrays are lent on this stream, and `ours` has the output's size.
                    unsafe { self.time_raw(kind, buffers, bytes, output.stream()) }
                })
            })
        })????;
        check(&ours.to_vec()?, &output.to_vec()?).map(|()| seconds)
    }

    /// # Safety
    /// The buffers suit a transform of `LEN` values on `stream`, and the first two have `bytes`.
    unsafe fn time_raw(
        &self,
        kind: c_int,
        [input, copy, output]: [*mut c_void; 3],
        bytes: usize,
        stream: *mut c_void,
    ) -> Result<f64> {
        let mut extents: Vec<_> = self.extents.iter().map(|&extent| extent as c_int).collect();
        let rank = extents.len() as c_int;
        let batch = LEN as c_int / extents.iter().product::<c_int>();
        let extents = extents.as_mut_ptr();
        let packed = ptr::null_mut::<c_int>();
        let mut plan = 0 as c_int;
        // SAFETY: the arguments have the types in cufft.h, and the caller vouches for the buffers.
        unsafe {
            cufft!(
                self,
                cufftPlanMany(&raw mut plan, rank, extents, packed, 1, 1, packed, 1, 1, kind, batch)
            );
            // The plan's tables are filled on another stream.
            cust::context::CurrentContext::synchronize()?;
            cufft!(self, cufftSetStream(plan, stream));
            let seconds = time_each(CALLS, || {
                match kind {
                    C2C => cufft!(self, cufftExecC2C(plan, input, output, -1)),
                    R2C => cufft!(self, cufftExecR2C(plan, input, output)),
                    _ => {
                        let status =
                            cust::sys::cuMemcpyDtoDAsync_v2(copy as u64, input as u64, bytes, stream.cast());
                        ensure!(status == cust::sys::CUresult::CUDA_SUCCESS, "the copy failed");
                        cufft!(self, cufftExecC2R(plan, copy, output));
                    }
                }
                Ok(())
            })?;
            cufft!(self, cufftDestroy(plan));
            Ok(seconds)
        }
    }
}
