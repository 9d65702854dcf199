//! Fourier transforms, against the definition of the DFT.

use std::f64::consts::TAU;

use device_elt::fft::{self, Fft, Real, Scaling, Spectrum};
use device_elt::{ArrayBase, Complex, Device, DeviceArray, DeviceElt, Error, Storage, Stream};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::support::{Gate, assert_error, device, passed_in_child, upload};

type C64 = Complex<f64>;

const FORWARD: f64 = -1.0;
const INVERSE: f64 = 1.0;

/// An element that a test reads and writes as a `C64`.
trait Value: DeviceElt {
    /// Relative to the largest expected value.
    const TOLERANCE: f64;
    fn narrow(value: C64) -> Self;
    fn widen(self) -> C64;
}

macro_rules! values {
    ($($real:ty: $tolerance:literal),*) => {$(
        impl Value for $real {
            const TOLERANCE: f64 = $tolerance;
            fn narrow(value: C64) -> Self {
                value.re as $real
            }
            fn widen(self) -> C64 {
                f64::from(self).into()
            }
        }

        impl Value for Complex<$real> {
            const TOLERANCE: f64 = $tolerance;
            fn narrow(value: C64) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }
            fn widen(self) -> C64 {
                C64::new(self.re.into(), self.im.into())
            }
        }
    )*};
}

values!(f32: 2e-5, f64: 1e-12);

/// A row-major array on the host.
#[derive(Clone)]
struct Grid {
    shape: Vec<usize>,
    values: Vec<C64>,
}

impl Grid {
    /// Its values are exact in `f32`.
    fn random(shape: &[usize]) -> Self {
        let len = shape.iter().product();
        let mut rng = SmallRng::seed_from_u64(len as u64);
        let mut part = || f64::from(rng.random_range(-1.0f32..1.0));
        Self { shape: shape.into(), values: (0..len).map(|_| C64::new(part(), part())).collect() }
    }

    fn map(&self, f: impl Fn(C64) -> C64) -> Self {
        Self { shape: self.shape.clone(), values: self.values.iter().copied().map(f).collect() }
    }

    fn real(&self) -> Self {
        self.map(|value| value.re.into())
    }

    /// The defining sum, along each of the last `rank` axes in turn.
    fn dft(&self, rank: usize, sign: f64) -> Self {
        let mut values = self.values.clone();
        let mut stride = 1;
        for &n in self.shape.iter().rev().take(rank) {
            let roots: Vec<_> = (0..n).map(|k| C64::cis(sign * TAU * k as f64 / n as f64)).collect();
            let sum = |at: usize| {
                let k = at / stride % n;
                (0..n).map(|j| values[at - k * stride + j * stride] * roots[j * k % n]).sum()
            };
            values = (0..values.len()).map(sum).collect();
            stride *= n;
        }
        Self { shape: self.shape.clone(), values }
    }

    fn half(&self) -> Self {
        let (&width, outer) = self.shape.split_last().unwrap();
        let values = self.values.chunks(width).flat_map(|row| &row[..=width / 2]).copied().collect();
        Self { shape: [outer, &[width / 2 + 1]].concat(), values }
    }

    /// NumPy's `irfftn` of `self.half()` as a sum: the columns that stand for two count twice.
    fn inverse_of_half(&self, rank: usize) -> Self {
        let width = *self.shape.last().unwrap();
        let mut weighted = self.clone();
        for (at, value) in weighted.values.iter_mut().enumerate() {
            *value *= match 2 * (at % width) {
                twice if twice == 0 || twice == width => 1.0,
                twice if twice < width => 2.0,
                _ => 0.0,
            };
        }
        weighted.dft(rank, INVERSE).real()
    }

    fn upload<V: Value>(&self, stream: &Stream) -> DeviceArray<V> {
        let values: Vec<_> = self.values.iter().copied().map(V::narrow).collect();
        upload(stream, &values).reshape(&self.shape).unwrap()
    }

    #[track_caller]
    fn assert_is<V: Value>(&self, array: &ArrayBase<V, impl Storage>) {
        assert_eq!(array.shape(), self.shape);
        let allowed = V::TOLERANCE * self.values.iter().map(|value| value.norm()).fold(0.0, f64::max);
        for (at, (found, expected)) in array.to_vec().unwrap().into_iter().zip(&self.values).enumerate() {
            let found = found.widen();
            assert!((found - expected).norm() <= allowed, "{array:?}, at {at}: {found} is not {expected}");
        }
    }
}

/// Checks every kind of transform, with the factors that `scaling` should give each direction.
fn check_scaled<T: Real + Value>(
    device: &Device,
    batch: &[usize],
    extents: &[usize],
    (scaling, forward, inverse): (Scaling, f64, f64),
) where
    Complex<T>: Value,
{
    let fft = Fft::<T>::new(device, extents).unwrap().with_scaling(scaling);
    let rank = extents.len();
    let grid = Grid::random(&[batch, extents].concat());
    let complex = grid.upload::<Complex<T>>(device);
    let real = grid.upload::<T>(device);

    let spectrum = grid.dft(rank, FORWARD).map(|x| x * forward);
    let mut in_place = complex.try_clone().unwrap();
    spectrum.assert_is(&fft.forward(&complex).unwrap());
    fft.forward_in_place(&mut in_place).unwrap();
    spectrum.assert_is(&in_place);

    let signal = grid.dft(rank, INVERSE).map(|x| x * inverse);
    let mut in_place = complex.try_clone().unwrap();
    signal.assert_is(&fft.inverse(&complex).unwrap());
    fft.inverse_in_place(&mut in_place).unwrap();
    signal.assert_is(&in_place);

    let spectrum = grid.real().dft(rank, FORWARD).map(|x| x * forward);
    spectrum.assert_is(&fft.forward_real(&real, Spectrum::Full).unwrap());
    spectrum.half().assert_is(&fft.forward_real(&real, Spectrum::Half).unwrap());
    spectrum.assert_is(&fft.full_spectrum(&spectrum.half().upload(device)).unwrap());
    let restored = grid.real().map(|x| x * forward * inverse * extents.iter().product::<usize>() as f64);
    restored.assert_is(&fft.inverse_real(&spectrum.half().upload(device)).unwrap());

    // Neither of these spectra is Hermitian.
    let half = fft.half_spectrum(&complex).unwrap();
    signal.real().assert_is(&fft.inverse_real(&complex).unwrap());
    grid.inverse_of_half(rank).map(|x| x * inverse).assert_is(&fft.inverse_real(&half).unwrap());

    // No input has changed.
    grid.assert_is(&complex);
    grid.real().assert_is(&real);
    grid.half().assert_is(&half);
}

fn check(batches: &[&[usize]], shapes: &[&[usize]]) {
    let device = device();
    let unscaled = (Scaling::None, 1.0, 1.0);
    for (batch, extents) in
        batches.iter().flat_map(|batch| shapes.iter().map(move |extents| (batch, extents)))
    {
        check_scaled::<f32>(&device, batch, extents, unscaled);
        check_scaled::<f64>(&device, batch, extents, unscaled);
    }
    device.synchronize().unwrap();
    assert_eq!(device.memory_stats().live_bytes, 0);
}

#[test]
fn transforms_of_rank_1_follow_the_definition() {
    check(&[&[], &[3], &[2, 2]], &[&[2], &[3], &[8], &[15], &[34], &[131]]);
}

#[test]
fn transforms_of_rank_2_follow_the_definition() {
    check(&[&[], &[3]], &[&[2, 2], &[3, 3], &[4, 6], &[5, 8], &[6, 7], &[17, 37]]);
}

#[test]
fn transforms_of_rank_3_follow_the_definition() {
    check(&[&[], &[2, 3]], &[&[2, 4, 6], &[3, 5, 7], &[4, 3, 2], &[5, 4, 9]]);
}

#[test]
fn extents_of_one_follow_the_definition() {
    check(&[&[], &[3]], &[&[1], &[1, 1, 1], &[1, 6], &[5, 1], &[4, 1, 3], &[3, 4, 1]]);
}

#[test]
fn rows_longer_than_a_warp_takes_follow_the_definition() {
    check(&[&[]], &[&[512], &[3, 521]]);
}

#[test]
fn a_batch_that_is_shared_among_threads_follows_the_definition() {
    check_scaled::<f32>(&device(), &[2100], &[7, 18], (Scaling::None, 1.0, 1.0));
}

#[test]
fn scaling_follows_numpy() {
    let device = device();
    for case in [
        (Scaling::Backward, 1.0, 1.0 / 36.0),
        (Scaling::Ortho, 1.0 / 6.0, 1.0 / 6.0),
        (Scaling::Forward, 1.0 / 36.0, 1.0),
    ] {
        check_scaled::<f32>(&device, &[2], &[9, 4], case);
        check_scaled::<f64>(&device, &[], &[4, 9], case);
    }
}

#[test]
fn a_full_spectrum_mirrors_every_transformed_axis() {
    let device = device();
    let impulse =
        upload(&device, &[0.0f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]).reshape(&[3, 3]).unwrap();
    let spectrum = Fft::<f32>::new(&device, &[3, 3]).unwrap().forward_real(&impulse, Spectrum::Full).unwrap();
    assert!((spectrum.get(5).unwrap() - Complex::new(-0.5, -0.866)).norm() < 1e-3);
}

#[test]
fn the_real_inverse_ignores_even_a_nan_where_a_spectrum_must_be_real() {
    let device = device();
    let half = upload(&device, &[C64::new(1.0, f64::NAN), C64::ZERO, C64::new(2.0, f64::INFINITY)]);
    let signal = Fft::<f64>::new(&device, &[4]).unwrap().inverse_real(&half).unwrap();
    Grid { shape: vec![4], values: [3.0, -1.0, 3.0, -1.0].map(C64::from).into() }.assert_is(&signal);
}

#[derive(DeviceElt, Clone, Copy, Default)]
struct Cell {
    flag: u8,
    level: f32,
    phase: f32,
    wave: Complex<f32>,
    spectrum: Complex<f32>,
}

fn cells(stream: &Stream, grid: &Grid) -> DeviceArray<Cell> {
    let cell =
        |&value| Cell { flag: 7, level: Value::narrow(value), wave: Value::narrow(value), ..Cell::default() };
    upload(stream, &grid.values.iter().map(cell).collect::<Vec<_>>()).reshape(&grid.shape).unwrap()
}

#[test]
fn fields_are_transformed_where_they_lie() {
    let device = device();
    let grid = Grid::random(&[2, 3, 5]);
    let fft = Fft::<f32>::new(&device, &[3, 5]).unwrap();
    let mut cells = cells(&device, &grid);
    let mut fields = cells.fields_mut();
    fft.forward_real_into(&fields.level, &mut fields.spectrum).unwrap();
    fft.inverse_real_into(&fields.wave, &mut fields.phase).unwrap();
    fft.forward_in_place(&mut fields.wave).unwrap();

    grid.real().dft(2, FORWARD).assert_is(&cells.fields().spectrum);
    grid.dft(2, INVERSE).real().assert_is(&cells.fields().phase);
    grid.dft(2, FORWARD).assert_is(&cells.fields().wave);
    grid.real().assert_is(&cells.fields().level);
    assert_eq!(cells.fields().flag.to_vec().unwrap(), [7; 30]);
}

#[test]
fn views_at_odd_rows_are_transformed_and_their_neighbours_kept() {
    fn check<T: Real + Value>()
    where
        Complex<T>: Value,
    {
        let device = device();
        let mut grid = Grid::random(&[18]).real();
        let fft = Fft::<T>::new(&device, &[16]).unwrap();
        let mut array = grid.upload::<T>(&device);
        let expected = Grid { shape: vec![16], values: grid.values[1..17].into() }.dft(1, FORWARD);
        expected.assert_is(&fft.forward_real(&array.view(1..17).unwrap(), Spectrum::Full).unwrap());

        let mut padded = DeviceArray::zeroed(&device, 11).unwrap();
        let mut half = padded.view_mut(1..10).unwrap();
        fft.forward_real_into(&array.view(1..17).unwrap(), &mut half).unwrap();
        expected.half().assert_is(&half);
        fft.inverse_real_into(&half, &mut array.view_mut(1..17).unwrap()).unwrap();
        grid.values[1..17].iter_mut().for_each(|value| *value *= 16.0);
        grid.assert_is(&array);
        assert_eq!([0, 10].map(|row| padded.get(row).unwrap().widen()), [C64::ZERO; 2]);
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn complex_values_convert_to_and_from_two_columns() {
    let device = device();
    let grid = Grid::random(&[3, 101]);
    let imaginary = grid.map(|value| value.im.into());
    let (re, im) = fft::deinterleave(&grid.upload::<C64>(&device)).unwrap();
    grid.real().assert_is(&re);
    imaginary.assert_is(&im);
    grid.assert_is(&fft::interleave::<f64>(&grid.upload(&device), &imaginary.upload(&device)).unwrap());

    let mut cells = cells(&device, &grid);
    let mut fields = cells.fields_mut();
    fft::deinterleave_into(&fields.wave, &mut fields.phase, &mut fields.level).unwrap();
    fft::interleave_into(&fields.level, &fields.phase, &mut fields.spectrum).unwrap();
    grid.map(|value| C64::new(value.im, value.re)).assert_is(&fields.spectrum);

    assert_error(fft::interleave(&re, &im.view(..).unwrap()), &["[3, 101]", "[303]"]);
    let mut short = DeviceArray::zeroed(&device, 2).unwrap();
    assert_error(fft::deinterleave_into(&fields.wave, &mut fields.level, &mut short), &["[3, 101]", "[2]"]);
}

#[test]
fn an_empty_batch_gives_an_empty_result() {
    check(&[&[0], &[2, 0]], &[&[1], &[4, 6]]);
}

#[test]
fn a_plan_needs_one_to_three_extents_that_are_not_zero() {
    let device = device();
    assert_error(Fft::<f32>::new(&device, &[]), &["rank 1 to 3", "rank 0"]);
    assert_error(Fft::<f32>::new(&device, &[2; 4]), &["rank 1 to 3", "rank 4"]);
    assert_error(Fft::<f64>::new(&device, &[4, 0]), &["zero extent", "[4, 0]"]);
    assert_error(Fft::<f64>::new(&device, &[usize::MAX, 2]), &["overflows"]);
}

#[test]
fn shapes_that_do_not_fit_are_refused_and_change_nothing() {
    let device = device();
    let grid = Grid::random(&[2, 4, 5]);
    let fft = Fft::<f32>::new(&device, &[4, 6]).unwrap();
    let complex = |shape: &[usize]| Grid::random(shape).upload::<Complex<f32>>(&device);
    let mut wrong = grid.upload::<Complex<f32>>(&device);
    let mut real = grid.upload::<f32>(&device);

    assert_error(fft.forward(&wrong), &["[2, 4, 5]", "must end with [4, 6]"]);
    assert_error(fft.inverse(&complex(&[24])), &["[24]", "[4, 6]"]);
    assert_error(fft.forward(&complex(&[])), &["shape []", "[4, 6]"]);
    assert_error(fft.forward_in_place(&mut wrong), &["[2, 4, 5]"]);
    assert_error(fft.forward_real(&real, Spectrum::Half), &["[2, 4, 5]"]);
    assert_error(fft.inverse_real(&wrong), &["[2, 4, 5]", "[4, 4] or [4, 6]"]);
    assert_error(fft.half_spectrum(&complex(&[4, 4])), &["must end with [4, 6]"]);
    assert_error(fft.full_spectrum(&complex(&[4, 6])), &["must end with [4, 4]"]);

    let signals = Grid::random(&[2, 4, 6]);
    assert_error(fft.inverse_into(&signals.upload(&device), &mut wrong), &["[2, 4, 6]", "[2, 4, 5]"]);
    assert_error(fft.forward_real_into(&signals.upload(&device), &mut wrong), &["[2, 4, 4]", "[2, 4, 5]"]);
    assert_error(fft.inverse_real_into(&signals.upload(&device), &mut real), &["[2, 4, 6]", "[2, 4, 5]"]);
    grid.assert_is(&wrong);
    grid.real().assert_is(&real);
}

#[test]
fn arrays_of_another_device_are_refused() {
    let (device, other) = (device(), device());
    let grid = Grid::random(&[4]);
    let fft = Fft::<f32>::new(&device, &[4]).unwrap();
    let ours = grid.upload::<Complex<f32>>(&device);
    let mut theirs = grid.upload(&other);
    assert_error(fft.forward(&theirs), &["another device"]);
    assert_error(fft.forward(&theirs.on(&device)), &["another device"]);
    assert_error(fft.forward_into(&ours, &mut theirs), &["another device"]);
    assert_error(fft.forward_real_into(&grid.upload(&device), &mut theirs), &["another device"]);
    assert_error(fft.inverse_real_into(&ours, &mut grid.upload(&other)), &["another device"]);
}

#[test]
fn an_output_that_overlaps_its_input_is_refused() {
    let device = Device::host().unwrap();
    let mut memory = [0u128; 6];
    let start = memory.as_mut_ptr();
    let [input, mut output] = [0, 2].map(|row| {
        let columns = [(start.wrapping_add(row).cast(), 64)];
        // SAFETY: the memory is the host's and outlives both arrays, neither of which gets to touch it.
        unsafe { DeviceArray::<C64>::from_raw_columns(&device, &[4], &columns, ()).unwrap() }
    });
    assert_error(Fft::<f64>::new(&device, &[4]).unwrap().forward_into(&input, &mut output), &["overlaps"]);
}

#[test]
fn the_work_area_counts_against_the_memory_limit() {
    // Neither backend transforms a large prime without one.
    const LEN: usize = 100_003;
    let device = device();
    let fft = Fft::<f64>::new(&device, &[LEN]).unwrap();
    let mut array = DeviceArray::filled(&device, LEN, &C64::ONE).unwrap();
    let live = device.memory_stats().live_bytes;
    device.set_memory_limit(live);
    assert!(matches!(fft.forward_in_place(&mut array), Err(Error::OutOfMemory { .. })));

    device.set_memory_limit(usize::MAX);
    fft.forward_in_place(&mut array).unwrap();
    assert!((array.get(0).unwrap() - LEN as f64).norm() < 1e-6);
    assert_eq!(device.memory_stats().live_bytes, live);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "limits memory with prlimit")]
fn a_host_plan_that_does_not_fit_is_an_error() {
    if passed_in_child(&[]) {
        return;
    }
    const LEN: usize = 30_000_001;
    let device = Device::host().unwrap();
    let mut array = DeviceArray::<Complex<f32>>::zeroed(&device, LEN).unwrap();
    let limit = ["--as=1024000000", "--pid", &std::process::id().to_string()];
    assert!(std::process::Command::new("prlimit").args(limit).status().unwrap().success());
    let outcome = Fft::<f32>::new(&device, &[LEN]).unwrap().forward_in_place(&mut array);
    assert!(matches!(outcome, Err(Error::OutOfHostMemory { .. })), "{outcome:?}");
}

#[test]
fn threads_and_streams_share_one_fft() {
    let device = device();
    let grid = Grid::random(&[6, 131]);
    let fft = Fft::<f32>::new(&device, &[6, 131]).unwrap();
    let expected = grid.real().dft(2, FORWARD);
    let work = |factor: f64| {
        let input = grid.map(|x| x * factor).upload(&device.new_stream().unwrap());
        let spectra: Vec<_> = (0..10).map(|_| fft.forward_real(&input, Spectrum::Full).unwrap()).collect();
        assert!(spectra.iter().all(|spectrum| spectrum.stream() == input.stream()));
        spectra.iter().for_each(|spectrum| expected.map(|x| x * factor).assert_is(spectrum));
    };
    std::thread::scope(|scope| {
        [1.0, -2.0, 4.0, 8.0].map(|factor| scope.spawn(move || work(factor))).map(drop)
    });
}

#[test]
fn stalled_writes_come_before_a_transform_and_later_ones_after_it() {
    let device = device();
    let grid = Grid::random(&[4, 16]);
    let [writer, transformer, overwriter] = [(); 3].map(|()| device.new_stream().unwrap());
    let fft = Fft::<f32>::new(&device, &[16]).unwrap();
    let signal = grid.upload::<Complex<f32>>(&device);
    let zeros = grid.map(|_| C64::ZERO).upload(&device);
    let (mut input, mut output) = (zeros.try_clone().unwrap(), zeros.try_clone().unwrap());
    fft.forward_into(&input, &mut output.on_mut(&transformer)).unwrap();

    let gate = Gate::new(&device);
    gate.stall(&writer);
    input.on_mut(&writer).copy_from_array(&signal).unwrap();
    fft.forward_into(&input, &mut output.on_mut(&transformer)).unwrap();
    input.on_mut(&overwriter).copy_from_array(&zeros).unwrap();
    drop((input, fft));
    gate.open_later();
    grid.dft(1, FORWARD).assert_is(&output);
}

#[test]
fn plans_that_leave_the_cache_finish_their_work() {
    let device = device();
    let grid = Grid::random(&[80]);
    let signal = grid.upload::<C64>(&device);
    let transform = |len| Fft::<f64>::new(&device, &[len])?.forward(&signal.view(..len)?);
    for spectrum in (2..80).chain([2]).map(|len| transform(len).unwrap()).collect::<Vec<_>>() {
        let len = spectrum.len();
        Grid { shape: vec![len], values: grid.values[..len].into() }.dft(1, FORWARD).assert_is(&spectrum);
    }
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn a_missing_cufft_is_named() {
    if !passed_in_child(&[("DEVICE_ELT_CUFFT", "/missing/libcufft.so")]) {
        let fft = Fft::<f32>::new(&Device::cuda(0).unwrap(), &[8]);
        assert_error(fft, &["cuFFT is not available", "/missing/libcufft.so", "DEVICE_ELT_CUFFT"]);
    }
}

/// It takes about 35 GiB.
#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn large_batches_pass_two_to_the_31_elements() {
    const WIDTH: usize = 1024;
    const ROWS: usize = (1 << 21) + 2;
    let device = Device::cuda(0).unwrap();
    let last = Grid::random(&[WIDTH]).real();
    let fft = Fft::<f32>::new(&device, &[WIDTH]).unwrap();
    let last_row = (ROWS - 1) * WIDTH..;
    let mut signals =
        DeviceArray::<f32>::zeroed(&device, ROWS * WIDTH).unwrap().reshape(&[ROWS, WIDTH]).unwrap();
    signals.view_mut(last_row.clone()).unwrap().copy_from_array(&last.upload(&device)).unwrap();

    let mut spectra = fft.forward_real(&signals, Spectrum::Full).unwrap();
    last.dft(1, FORWARD).assert_is(&spectra.view(last_row.clone()).unwrap());
    let restored = last.map(|x| x * WIDTH as f64);
    fft.inverse_real_into(&spectra, &mut signals).unwrap();
    restored.assert_is(&signals.view(last_row.clone()).unwrap());
    fft.inverse_in_place(&mut spectra).unwrap();
    restored.assert_is(&spectra.view(last_row).unwrap());
}
