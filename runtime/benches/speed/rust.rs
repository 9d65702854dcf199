//! Device code in Rust beside the same kernels in C++ and in CubeCL, and what a call costs the host.

#[path = "../../../examples/path_tracer/tracer.rs"]
mod tracer;

use std::collections::HashMap;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use device_elt::param::{Array, ArrayMut, Flat, FlatMut};
use device_elt::{Chain, Device, DeviceArray, DeviceElt, DeviceIter, Module, Program, device, device_fn};
use glam::Vec3;

use crate::first_use::time_of;
use crate::harness::{medians, repeated, report, run_slow_peer};
use crate::kernels::{self, DriftRaw};
use crate::streams::beside_bare_launch;
use crate::transfers::{ROWS, Standard, standard_records};

const BODIES: usize = 1 << 16;
const WIDTH: usize = 1280;
const HEIGHT: usize = 720;
const SAMPLES: u32 = 48;

#[derive(DeviceElt)]
struct Body {
    pos: Vec3,
    mass: f32,
}

type AllPairs = (Flat<Body>, FlatMut<f32>, i32);
type Trace = (Array<tracer::Sphere>, ArrayMut<[u8; 3]>, u32, u32, u32);

#[device_fn]
fn drift(p: &mut Standard, dt: f32) {
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
}

#[device_fn]
fn potential(at: Vec3, bodies: &[Body]) -> f32 {
    let mut sum = 0.0;
    // By index, so that the bounds checks are part of what is timed.
    #[expect(clippy::needless_range_loop)]
    for other in 0..bodies.len() {
        sum += bodies[other].mass * ((bodies[other].pos - at).length_squared() + 1.0).sqrt().recip();
    }
    sum
}

/// The times and checksums that `peers/cubecl` prints. A quick run has none, since that peer takes many seconds.
struct CubeCl(Option<HashMap<String, f64>>);

impl CubeCl {
    /// It fuses products and sums, so its results are only close to ours.
    fn report(&self, name: &str, ours: f64, results: impl IntoIterator<Item = impl Into<f64>>) -> Result<()> {
        let Some(printed) = &self.0 else { return Ok(()) };
        let checksum: f64 = results.into_iter().map(Into::into).sum();
        let theirs = printed[&format!("{name} checksum")];
        ensure!(
            (checksum / theirs - 1.0).abs() < 1e-3,
            "{name} sums to {checksum}, but in CubeCL to {theirs}"
        );
        report("the same", ours, "CubeCL", printed[name]);
        Ok(())
    }
}

/// One kind of floats' arithmetic, for both languages.
struct Maths {
    is_fast: bool,
    cpp: Module,
}

impl Maths {
    fn new(device: &Device, is_fast: bool) -> Result<Self> {
        let program =
            Program::new(include_str!("rust.cu")).kernel::<AllPairs>("all_pairs").kernel::<Trace>("trace");
        // SAFETY: the options change only floats' arithmetic.
        let program =
            unsafe { program.cuda_option(if is_fast { "--use_fast_math" } else { "--fmad=false" }) };
        Ok(Self { is_fast, cpp: device.compile(&program)? })
    }

    fn apply<C: Chain>(&self, chain: DeviceIter<C>) -> DeviceIter<C> {
        if self.is_fast { chain.fast_math() } else { chain }
    }

    fn name(&self, case: &str) -> String {
        format!("{case}{}", if self.is_fast { ", fast maths" } else { "" })
    }
}

pub fn run(device: &Device) -> Result<()> {
    let cubecl = run_slow_peer(&mut Command::new("cubecl-peer"))
        .context("this section needs `cargo install --debug --path peers/cubecl`")?;
    let cubecl = CubeCl(cubecl);
    three_of_ten(device, &cubecl)?;
    for is_fast in [false, true] {
        let maths = Maths::new(device, is_fast)?;
        all_pairs(device, &maths, &cubecl)?;
        path_tracer(device, &maths, &cubecl)?;
    }
    host_costs(device)
}

fn three_of_ten(device: &Device, cubecl: &CubeCl) -> Result<()> {
    let raw = kernels::compile(device)?.kernel::<DriftRaw>("drift_raw")?;
    let mut ours = DeviceArray::from_slice(device, &standard_records(ROWS))?;
    let mut theirs = ours.try_clone()?;
    let dt = 0.5;
    let in_rust =
        |records: &mut DeviceArray<Standard>| records.iter_mut().for_each(device!(|p| drift(p, dt)));
    // SAFETY: each thread checks its index, and touches only its own row.
    let by_hand = |records: &mut DeviceArray<Standard>| unsafe { raw.launch(ROWS, (records, ROWS, dt)) };
    in_rust(&mut ours)?;
    by_hand(&mut theirs)?;
    ensure!(ours.to_vec()? == theirs.to_vec()?, "the updates disagree");
    let moved = ours.fields().z.to_vec()?;

    let [rust, cpp] =
        medians([&mut repeated(200, || in_rust(&mut ours)), &mut repeated(200, || by_hand(&mut theirs))])?;
    report("update three of ten columns", rust, "C++ on raw pointers", cpp);
    cubecl.report("drift", rust, moved)
}

fn all_pairs(device: &Device, maths: &Maths, cubecl: &CubeCl) -> Result<()> {
    let body =
        |row| Body { pos: Vec3::from_array([41, 43, 47].map(|period| (row % period) as f32)), mass: 1.0 };
    let bodies = DeviceArray::from_slice(device, &(0..BODIES).map(body).collect::<Vec<_>>())?;
    let mut ours = DeviceArray::zeroed(device, BODIES)?;
    let mut theirs = DeviceArray::zeroed(device, BODIES)?;
    let chain = maths.apply(bodies.iter().map(device!(|body| potential(body.pos, bodies))));
    let kernel = maths.cpp.kernel::<AllPairs>("all_pairs")?;
    // SAFETY: each thread checks its index, and writes only its own row.
    let by_hand = || unsafe { kernel.launch(BODIES, (&bodies, &mut theirs, BODIES as i32)) };
    let [rust, cpp] =
        medians([&mut repeated(10, || chain.collect_into(&mut ours)), &mut repeated(10, by_hand)])?;

    let name = maths.name("all pairs");
    report(&name, rust, "C++", cpp);
    let sums = ours.to_vec()?;
    let agree = sums.iter().zip(theirs.to_vec()?).all(|(ours, theirs)| (ours / theirs - 1.0).abs() < 1e-4);
    ensure!(agree, "the sums over all pairs disagree");
    cubecl.report(&name, rust, sums)
}

fn render(
    spheres: &DeviceArray<tracer::Sphere>,
    shape: [usize; 2],
    samples: u32,
) -> DeviceIter<impl device_elt::Indexed<Value = [u8; 3]>> {
    spheres
        .stream()
        .positions(shape)
        .map(device!(move |pixel| tracer::render(spheres, pixel, shape, samples)))
}

fn path_tracer(device: &Device, maths: &Maths, cubecl: &CubeCl) -> Result<()> {
    let spheres = DeviceArray::from_slice(device, &tracer::scene())?;
    let mut ours = DeviceArray::zeroed(device, WIDTH * HEIGHT)?;
    let mut theirs = DeviceArray::zeroed(device, WIDTH * HEIGHT)?;
    let in_rust = || maths.apply(render(&spheres, [HEIGHT, WIDTH], SAMPLES)).collect_into(&mut ours);
    let kernel = maths.cpp.kernel::<Trace>("trace")?;
    // SAFETY: each thread checks its index, and writes only its own pixel.
    let by_hand = || unsafe {
        kernel.launch(WIDTH * HEIGHT, (&spheres, &mut theirs, WIDTH as u32, HEIGHT as u32, SAMPLES))
    };
    let [rust, cpp] = medians([&mut repeated(10, in_rust), &mut repeated(10, by_hand)])?;

    let name = maths.name("path tracer");
    report(&name, rust, "C++", cpp);
    // With fast maths a rounding may differ, and then so does the rest of that pixel's paths.
    let image = ours.to_vec()?;
    let differing = image.iter().zip(theirs.to_vec()?).filter(|(ours, theirs)| *ours != theirs).count();
    let allowed = if maths.is_fast { image.len() / 20 } else { 0 };
    ensure!(differing <= allowed, "the images differ in {differing} pixels");
    cubecl.report(&name, rust, image.into_flattened())
}

/// On one row, so that the GPU keeps up.
fn host_costs(device: &Device) -> Result<()> {
    let mut records = DeviceArray::from_slice(device, &standard_records(1))?;
    let dt = 0.5;
    let [ours, bare] = beside_bare_launch(3, || records.iter_mut().for_each(device!(|p| drift(p, dt))))?;
    report("host time of the update", ours, "a bare launch", bare);

    let mut sums = DeviceArray::<f32>::zeroed(device, 1)?;
    let add = || sums.iter_mut().enumerate().for_each(device!(|(row, sum)| *sum += records[row].charge));
    let [ours, bare] = beside_bare_launch(1, add)?;
    report("host time of a call that may panic", ours, "a bare launch", bare);

    let [ours, bare] = beside_bare_launch(10, || records.iter().copied().collect().map(drop))?;
    report("host time of `collect`, columns: 10", ours, "a bare launch", bare);
    let [ours, bare] = beside_bare_launch(1, || sums.iter().map(device!(|x| x * dt)).collect().map(drop))?;
    report("host time of `map` and `collect`, columns: 1", ours, "a bare launch", bare);
    Ok(())
}

pub fn first_update(device: &Device) -> Result<f64> {
    let mut records = DeviceArray::from_slice(device, &standard_records(1))?;
    time_of(device, || records.iter_mut().for_each(device!(|p| drift(p, 0.5))))
}

pub fn first_render(device: &Device) -> Result<f64> {
    let spheres = DeviceArray::from_slice(device, &tracer::scene())?;
    let mut image = DeviceArray::zeroed(device, 1)?;
    time_of(device, || render(&spheres, [1, 1], 1).collect_into(&mut image))
}
