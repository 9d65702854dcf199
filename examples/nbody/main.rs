//! Gravity between all pairs, a tile of records at a time in shared memory.

use device_elt::param::{Array, ArrayMut};
use device_elt::{Device, DeviceArray, DeviceElt, LaunchConfig, Program};
use glam::Vec3;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const BODIES: u32 = 4000;
const TILE: u32 = 128;

#[derive(DeviceElt)]
struct Body {
    pos: Vec3,
    mass: f32,
}

type Step = (Array<Body>, ArrayMut<Vec3>, ArrayMut<Vec3>, f32);

fn main() -> anyhow::Result<()> {
    let mut rng = SmallRng::seed_from_u64(1);
    let body =
        |_| Body { pos: Vec3::from_array(rng.random()) - 0.5, mass: rng.random::<f32>() / BODIES as f32 };
    let records: Vec<_> = (0..BODIES).map(body).collect();

    let device = Device::auto()?;
    let mut bodies = DeviceArray::from_slice(&device, &records)?;
    let mut velocities = DeviceArray::zeroed(&device, bodies.len())?;
    let mut moved = DeviceArray::zeroed(&device, bodies.len())?;
    let program = Program::new(include_str!("step.cu")).kernel::<Step>("step").define("TILE", TILE);
    let step = device.compile(&program)?.kernel::<Step>("step")?;
    let config = LaunchConfig::grid([BODIES.div_ceil(TILE), 1, 1], [TILE, 1, 1]);
    for _ in 0..20 {
        // SAFETY: a block has `TILE` threads, which all reach each barrier and write only their own rows.
        unsafe { step.launch(config, (&bodies, &mut velocities, &mut moved, 0.02))? };
        bodies.fields_mut().pos.copy_from_array(&moved)?;
    }

    let momenta: Vec<_> =
        velocities.to_vec()?.iter().zip(&records).map(|(velocity, body)| velocity * body.mass).collect();
    let net = momenta.iter().sum::<Vec3>().length();
    let gross = momenta.iter().map(|p| p.length()).sum::<f32>();
    println!(
        "{BODIES} bodies on {device}: their momenta add up to {gross:.4} in size, and cancel to {net:.1e}"
    );
    anyhow::ensure!(net < gross * 1e-3, "momentum is not conserved");
    Ok(())
}
