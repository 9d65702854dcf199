//! Fourier transforms of arrays, on the device that holds them: by cuFFT on a GPU, and by RustFFT on the host.
//!
//! ```
//! use device_elt::fft::{Fft, Scaling, Spectrum};
//! use device_elt::{Complex, Device, DeviceArray, DeviceElt};
//!
//! #[derive(DeviceElt)]
//! struct Sample { time: f64, level: f32 }
//!
//! let device = Device::new()?;
//! let samples = [1.0, 0.0, -1.0, 0.0].map(|level| Sample { time: 0.0, level });
//! let samples = DeviceArray::from_slice(&device, &samples)?;
//!
//! let fft = Fft::<f32>::new(&device, &[4])?.with_scaling(Scaling::Backward);
//! let spectrum = fft.forward_real(&samples.fields().level, Spectrum::Half)?;
//! assert_eq!(spectrum.shape(), [3]);
//! assert!((spectrum.get(1)? - Complex::new(2.0, 0.0)).norm() < 1e-6);
//! assert!((fft.inverse_real(&spectrum)?.get(2)? + 1.0).abs() < 1e-6);
//! # Ok::<(), device_elt::Error>(())
//! ```

mod operands;
mod parts;
mod plans;
mod real;
mod spectrum;
mod steps;
mod transform;

pub use parts::{deinterleave, deinterleave_into, interleave, interleave_into};
pub use real::Real;
pub use spectrum::Spectrum;
pub use transform::{Fft, Scaling};
