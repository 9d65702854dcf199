//! Sorts particles by cell, drops the dead, and reduces the rest to a bounding box and an energy.

#![forbid(unsafe_code)]

use device_elt::{Device, DeviceArray, DeviceElt, device, device_fn};
use glam::Vec3;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const CELLS_PER_SIDE: u32 = 16;

#[derive(DeviceElt)]
struct Particle {
    pos: Vec3,
    vel: Vec3,
    mass: f32,
    alive: bool,
}

#[derive(DeviceElt, Debug)]
struct Totals {
    low: Vec3,
    high: Vec3,
    energy: f64,
}

#[device_fn]
impl Particle {
    fn cell(&self) -> u32 {
        let cell = (self.pos * CELLS_PER_SIDE as f32).as_uvec3();
        (cell.z * CELLS_PER_SIDE + cell.y) * CELLS_PER_SIDE + cell.x
    }

    fn totals(&self) -> Totals {
        Totals {
            low: self.pos,
            high: self.pos,
            energy: 0.5 * f64::from(self.mass * self.vel.length_squared()),
        }
    }
}

#[device_fn]
impl Totals {
    const NOTHING: Self = Self { low: Vec3::INFINITY, high: Vec3::NEG_INFINITY, energy: 0.0 };

    fn merge(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            energy: self.energy + other.energy,
        }
    }
}

fn main() -> anyhow::Result<()> {
    let mut rng = SmallRng::seed_from_u64(1);
    let particle = |_| {
        let [pos, vel] = rng.random::<[[f32; 3]; 2]>().map(Vec3::from_array);
        Particle { pos, vel, mass: rng.random(), alive: pos.distance(Vec3::splat(0.5)) < 0.4 }
    };
    let records: Vec<_> = (0..200_000).map(particle).collect();

    let device = Device::auto()?;
    let mut particles = DeviceArray::from_slice(&device, &records)?;
    particles.sort_by_key(device!(|p| p.cell()))?;
    particles.retain(device!(|p| p.alive))?;
    let totals =
        particles.iter().map(device!(|p| p.totals())).reduce(Totals::NOTHING, device!(|a, b| a.merge(b)))?;
    println!("{} of {} particles are alive on {device}: {totals:.3?}", particles.len(), records.len());

    // The same functions run on the host. Only the order of the sum differs.
    let expected =
        records.iter().filter(|p| p.alive).map(Particle::totals).fold(Totals::NOTHING, Totals::merge);
    anyhow::ensure!(
        (totals.low, totals.high) == (expected.low, expected.high)
            && (totals.energy / expected.energy - 1.0).abs() < 1e-12,
        "the host finds {expected:?}"
    );
    Ok(())
}
