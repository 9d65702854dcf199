//! The header's views beside hand-written kernels.

use anyhow::{Result, ensure};
use device_elt::param::{Array, ArrayMut, Flat, FlatMut, Texture};
use device_elt::{Device, DeviceArray, Module, Program};

use crate::first_use::time_of;
use crate::harness::{report, time_each};
use crate::transfers::{ROWS, Standard, standard_records};

type Pair = (f32, f64);
type Body = (f32, f32, f32, f32);
type Drift = (ArrayMut<Standard>, f32);
pub type DriftRaw = (FlatMut<Standard>, usize, f32);
type Smooth = (Texture<Pair>, ArrayMut<Pair>);
type SmoothRaw = (u64, u64, FlatMut<Pair>, i32);
type Handles = (Texture<Pair>, ArrayMut<u64>);
type Tiled = (Array<Body>, ArrayMut<f32>);
type TiledRaw = (Flat<Body>, FlatMut<f32>, i32);

pub fn compile(device: &Device) -> device_elt::Result<Module> {
    let program =
        Program::new(include_str!("kernels.cu")).kernel::<Drift>("drift").kernel::<DriftRaw>("drift_raw");
    let program =
        program.kernel::<Smooth>("smooth").kernel::<SmoothRaw>("smooth_raw").kernel::<Handles>("handles");
    device.compile(&program.kernel::<Tiled>("tiled").kernel::<TiledRaw>("tiled_raw"))
}

pub fn run(device: &Device) -> Result<()> {
    let module = compile(device)?;
    views(device, &module)?;
    textures(device, &module)?;
    shared_memory(device, &module)
}

pub fn first_use(device: &Device) -> Result<f64> {
    time_of(device, || compile(device)?.kernel::<Drift>("drift"))
}

fn views(device: &Device, module: &Module) -> Result<()> {
    let (drift, raw) = (module.kernel::<Drift>("drift")?, module.kernel::<DriftRaw>("drift_raw")?);
    let mut ours = DeviceArray::from_slice(device, &standard_records(ROWS))?;
    let mut theirs = ours.try_clone()?;
    // SAFETY: each thread checks its index, and touches only its own row.
    unsafe {
        let mut through_views = || Ok(drift.launch(ROWS, (&mut ours, 0.5))?);
        let mut by_hand = || Ok(raw.launch(ROWS, (&mut theirs, ROWS, 0.5))?);
        report(
            "update three of ten columns",
            time_each(20, &mut through_views)?,
            "raw pointers",
            time_each(20, &mut by_hand)?,
        );
        theirs.copy_from_array(&ours)?;
        drift.launch(ROWS, (&mut ours, 0.5))?;
        raw.launch(ROWS, (&mut theirs, ROWS, 0.5))?;
    }
    ensure!(ours.to_vec()? == theirs.to_vec()?, "the kernels disagree");
    Ok(())
}

fn textures(device: &Device, module: &Module) -> Result<()> {
    let (smooth, raw) = (module.kernel::<Smooth>("smooth")?, module.kernel::<SmoothRaw>("smooth_raw")?);
    let from = DeviceArray::from_slice(
        device,
        &(0..ROWS).map(|row| (row as f32, row as f64 / 7.0)).collect::<Vec<_>>(),
    )?;
    let (mut ours, mut theirs) = (DeviceArray::zeroed(device, ROWS)?, DeviceArray::zeroed(device, ROWS)?);
    let mut handles = DeviceArray::zeroed(device, 2)?;
    // SAFETY: each thread checks its index, and the texture objects live as long as `from`.
    unsafe {
        module.kernel::<Handles>("handles")?.launch(1, (&from, &mut handles))?;
        let (floats, doubles) = (handles.get(0)?, handles.get(1)?);
        let through_views = time_each(20, || Ok(smooth.launch(ROWS, (&from, &mut ours))?))?;
        let by_hand = time_each(20, || Ok(raw.launch(ROWS, (floats, doubles, &mut theirs, ROWS as i32))?))?;
        report("a stencil through textures", through_views, "by hand", by_hand);
    }
    ensure!(ours.to_vec()? == theirs.to_vec()? && ours.get(1)?.0 == 6.0, "the kernels disagree");
    Ok(())
}

fn shared_memory(device: &Device, module: &Module) -> Result<()> {
    const BODIES: usize = 1 << 16;
    let (tiled, raw) = (module.kernel::<Tiled>("tiled")?, module.kernel::<TiledRaw>("tiled_raw")?);
    let bodies: Vec<_> =
        (0..BODIES).map(|row| ((row % 41) as f32, (row % 43) as f32, (row % 47) as f32, 1.0)).collect();
    let bodies = DeviceArray::from_slice(device, &bodies)?;
    let (mut ours, mut theirs) = (DeviceArray::zeroed(device, BODIES)?, DeviceArray::zeroed(device, BODIES)?);
    // SAFETY: the bodies fill whole blocks of 256, which is what a launch by count makes.
    unsafe {
        let through_views = time_each(5, || Ok(tiled.launch(BODIES, (&bodies, &mut ours))?))?;
        let by_hand = time_each(5, || Ok(raw.launch(BODIES, (&bodies, &mut theirs, BODIES as i32))?))?;
        report("all pairs, tiled in shared memory", through_views, "by hand", by_hand);
    }
    ensure!(ours.to_vec()? == theirs.to_vec()? && ours.get(0)? > 0.0, "the kernels disagree");
    Ok(())
}
