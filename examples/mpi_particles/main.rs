//! Dust drifts through vortices. Each rank owns a strip of the square, and particles migrate as they
//! cross. At the end rank 0 repeats the run alone, and checks that it gets the same particles.
//!
//! `mpirun -n 4 target/release/examples/mpi_particles`

use anyhow::{Context, Result, ensure};
use device_elt::mpi::Ranks;
use device_elt::param::ArrayMut;
use device_elt::{Device, DeviceArray, DeviceElt};
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const PARTICLES: u32 = 50_000;
const STEPS: usize = 40;
const DT: f32 = 0.02;

#[derive(DeviceElt, PartialEq)]
struct Vec2 {
    x: f32,
    y: f32,
}

#[derive(DeviceElt)]
struct Particle {
    id: u32,
    pos: Vec2,
    vel: Vec2,
    inertia: f32,
    owner: u32,
}

fn dust() -> Vec<Particle> {
    let mut rng = SmallRng::seed_from_u64(1);
    let particle = |id| Particle {
        id,
        pos: Vec2 { x: rng.random(), y: rng.random() },
        vel: Vec2 { x: 0.0, y: 0.0 },
        inertia: rng.random_range(0.05..0.5),
        owner: 0,
    };
    (0..PARTICLES).map(particle).collect()
}

/// All particles at the end, by id.
fn simulate(device: &Device, ranks: &Ranks) -> Result<Vec<Particle>> {
    let drift = device.kernel::<(ArrayMut<Particle>, f32, u32)>("drift", include_str!("drift.cu"))?;
    // The first step hands them out.
    let mut own = DeviceArray::from_slice(device, &if ranks.rank() == 0 { dust() } else { Vec::new() })?;
    for _ in 0..STEPS {
        // SAFETY: each thread checks its index, and writes only its own particle.
        unsafe { drift.launch(own.len(), (&mut own, DT, ranks.size() as u32))? };
        own = ranks.migrate(&own, &own.fields().owner)?;
    }
    let owners = own.fields().owner.to_vec()?;
    ensure!(owners.iter().all(|&owner| owner == ranks.rank() as u32), "a particle is on the wrong rank");

    let all = ranks.all_gather(&own)?;
    Ok(all.sorted_by_key(&all.fields().id)?.to_vec()?)
}

fn run(universe: &Universe) -> Result<()> {
    let device = Device::auto()?;
    let ranks = Ranks::new(universe, &universe.world())?;
    let together = simulate(&device, &ranks)?;
    if ranks.rank() != 0 {
        return Ok(());
    }
    let mut counts = vec![0; ranks.size() as usize];
    together.iter().for_each(|particle| counts[particle.owner as usize] += 1);
    println!("device: {device}\nparticles on each rank: {counts:?}");

    let alone = simulate(&device, &Ranks::new(universe, &SimpleCommunicator::self_comm())?)?;
    let same = |(a, b): (&Particle, &Particle)| {
        (a.id, &a.pos, &a.vel, a.inertia) == (b.id, &b.pos, &b.vel, b.inertia)
    };
    ensure!(together.len() == alone.len() && together.iter().zip(&alone).all(same), "the two runs differ");
    println!("the same {} particles on {} ranks as on one", alone.len(), ranks.size());
    Ok(())
}

fn main() -> Result<()> {
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).context("MPI is already initialised")?;
    // A rank that merely returned would leave the others waiting in their next call.
    if let Err(error) = run(&universe) {
        eprintln!("Error: {error:?}");
        universe.world().abort(1);
    }
    Ok(())
}
