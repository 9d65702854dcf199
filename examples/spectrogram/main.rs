//! The spectrogram of a stereo recording, by one batch of FFTs for each field. Writes `spectrogram.png`.

#[path = "../support/mod.rs"]
mod support;

use std::f64::consts::TAU;

use device_elt::fft::{Fft, Scaling, Spectrum};
use device_elt::param::{Array, ArrayMut};
use device_elt::{Complex, Device, DeviceArray, DeviceElt, Program};

const SAMPLES_PER_SECOND: f64 = 8000.0;
const FRAMES: usize = 900;
const WIDTH: usize = 768;
const HOP: usize = 80;

#[derive(DeviceElt)]
struct Sample {
    left: f32,
    right: f32,
}

type Cut = (Array<Sample>, ArrayMut<Sample>, usize, usize);
type Paint = (Array<Complex<f32>>, Array<Complex<f32>>, ArrayMut<[u8; 3]>, [usize; 2]);

/// A rising sweep on the left, and a wavering note with its overtones on the right.
fn sample(index: usize) -> Sample {
    let time = index as f64 / SAMPLES_PER_SECOND;
    let sweep = (TAU * (100.0 * time + 15.0 * time.powi(3))).sin();
    let phase = TAU * 600.0 * time + 60.0 * (TAU * 0.6 * time).sin();
    let note: f64 = (1..=5).map(|overtone| 0.4f64.powi(overtone) * (f64::from(overtone) * phase).sin()).sum();
    Sample { left: sweep as f32, right: note as f32 }
}

fn main() -> anyhow::Result<()> {
    let device = Device::auto()?;
    let program = Program::new(include_str!("frames.cu")).kernel::<Cut>("cut").kernel::<Paint>("paint");
    let module = device.compile(&program)?;
    let recording: Vec<_> = (0..(FRAMES - 1) * HOP + WIDTH).map(sample).collect();
    let recording = DeviceArray::from_slice(&device, &recording)?;

    let mut frames = DeviceArray::<Sample>::zeroed(&device, FRAMES * WIDTH)?.reshape(&[FRAMES, WIDTH])?;
    // SAFETY: the last frame ends with the recording, and each thread writes only its own sample.
    unsafe { module.kernel::<Cut>("cut")?.launch(frames.len(), (&recording, &mut frames, WIDTH, HOP))? };

    let fft = Fft::<f32>::new(&device, &[WIDTH])?.with_scaling(Scaling::Forward);
    let left = fft.forward_real(&frames.fields().left, Spectrum::Half)?;
    let right = fft.forward_real(&frames.fields().right, Spectrum::Half)?;

    let mut pixels = DeviceArray::zeroed(&device, left.len())?;
    // SAFETY: there is a pixel for each bin of each frame, and each thread writes only its own.
    unsafe {
        module.kernel::<Paint>("paint")?.launch(pixels.len(), (&left, &right, &mut pixels, left.dims()?))?
    };
    support::write_png("spectrogram.png", FRAMES, &pixels.to_vec()?)
}
