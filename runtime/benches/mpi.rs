//! Times arrays between ranks beside plain MPI moving as many bytes between host buffers, checks what
//! arrives, and prints the ratios. Run it under `mpirun` with two ranks or more.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use device_elt::mpi::Ranks;
use device_elt::{Device, DeviceArray, DeviceElt, Layout};
use mpi::collective::SystemOperation;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};

const MAX_RUNS: usize = 201;
const BUDGET: Duration = Duration::from_millis(250);

#[derive(DeviceElt, PartialEq)]
struct Particle {
    pos: [f32; 3],
    vel: [f32; 3],
    mass: f64,
    id: u64,
    owner: u32,
    alive: bool,
}

struct Bench<'u> {
    world: SimpleCommunicator,
    ranks: Ranks<'u>,
    device: Device,
    rank: usize,
    size: usize,
}

impl Bench<'_> {
    /// Each rank's particles have every owner equally often, in no simple order.
    fn particles(&self, rank: usize, len: usize) -> impl Iterator<Item = Particle> {
        (0..len).map(move |row| {
            let id = (rank * len + row) as u64;
            let n = row as f32;
            let turn = ((row / self.size) * 2_654_435_761) >> 16;
            let owner = ((row + turn) % self.size) as u32;
            Particle { pos: [n, -n, 0.5], vel: [1.0, n, 2.0], mass: id as f64, id, owner, alive: row % 3 > 0 }
        })
    }

    fn upload(&self, len: usize) -> Result<DeviceArray<Particle>> {
        Ok(DeviceArray::from_slice(&self.device, &Vec::from_iter(self.particles(self.rank, len)))?)
    }

    /// The median time that the slowest rank takes for `work`, and its device to finish it, after a
    /// run to warm up. What `work` returns is dropped off the clock.
    fn time<R>(&self, mut work: impl FnMut() -> Result<R>) -> Result<f64> {
        let mut once = || {
            self.world.barrier();
            let start = Instant::now();
            let _result = work()?;
            self.device.synchronize()?;
            let own = start.elapsed().as_secs_f64();
            let mut slowest = 0.0;
            self.world.all_reduce_into(&own, &mut slowest, SystemOperation::max());
            anyhow::Ok(slowest)
        };
        once()?;
        let mut times = Vec::<f64>::new();
        while times.len() < 3 || (times.len() < MAX_RUNS && times.iter().sum::<f64>() < BUDGET.as_secs_f64())
        {
            times.push(once()?);
        }
        times.sort_by(f64::total_cmp);
        Ok(times[times.len() / 2])
    }

    /// Times both, and prints a row of the table. A ratio below 1 means that we take less time.
    fn compare<R>(
        &self,
        (case, bytes): (&str, usize),
        ours: impl FnMut() -> Result<R>,
        baseline: &str,
        mut theirs: impl FnMut(),
    ) -> Result<()> {
        let ours = self.time(ours)?;
        let theirs = self.time(|| {
            theirs();
            Ok(())
        })?;
        let show =
            |seconds: f64| format!("{:.2} ms, {:.1} GB/s", seconds * 1e3, bytes as f64 / seconds / 1e9);
        if self.rank == 0 {
            let megabytes = bytes as f64 / 1e6;
            println!(
                "| {case}, {megabytes:.1} MB | {} | {baseline} | {} | {:.2} |",
                show(ours),
                show(theirs),
                ours / theirs
            );
        }
        Ok(())
    }

    fn send(&self, len: usize) -> Result<()> {
        let array = self.upload(len)?;
        let mut plain = plain_bytes(len);
        let ours = || match self.rank {
            0 => Ok(self.ranks.send(&array, 1).map(|()| None)?),
            1 => Ok(Some(self.ranks.receive::<Particle>(&self.device, 0)?)),
            _ => anyhow::Ok(None),
        };
        if let Some(arrived) = ours()? {
            check(&arrived, self.particles(0, len))?;
        }
        self.compare(("send and receive", plain.len()), ours, "MPI_Send and MPI_Recv", || match self.rank {
            0 => self.world.process_at_rank(1).send(&plain[..]),
            1 => _ = self.world.process_at_rank(0).receive_into(&mut plain[..]),
            _ => {}
        })
    }

    fn broadcast(&self, len: usize) -> Result<()> {
        let mut array = self.upload(len)?;
        let mut plain = plain_bytes(len);
        self.compare(
            ("broadcast", plain.len()),
            || Ok(self.ranks.broadcast(&mut array, 0)?),
            "MPI_Bcast",
            || {
                self.world.process_at_rank(0).broadcast_into(&mut plain[..]);
            },
        )?;
        check(&array, self.particles(0, len))
    }

    fn all_gather(&self, len: usize) -> Result<()> {
        let array = self.upload(len)?;
        let plain = plain_bytes(len);
        let mut all = plain_bytes(len * self.size);
        let ours = || Ok(self.ranks.all_gather(&array)?);
        self.compare(("all_gather", all.len()), ours, "MPI_Allgather", || {
            self.world.all_gather_into(&plain[..], &mut all[..]);
        })?;
        check(&ours()?, (0..self.size).flat_map(|rank| self.particles(rank, len)))
    }

    /// Ours includes sorting the rows by owner. The baseline's bytes are in order already.
    fn migrate(&self, len: usize) -> Result<()> {
        let len = len.next_multiple_of(self.size);
        let array = self.upload(len)?;
        let plain = plain_bytes(len);
        let mut arrived = plain_bytes(len);
        let ours = || Ok(self.ranks.migrate(&array, &array.fields().owner)?);
        self.compare(("migrate", plain.len()), ours, "MPI_Alltoall", || {
            self.world.all_to_all_into(&plain[..], &mut arrived[..]);
        })?;
        let all = (0..self.size).flat_map(|rank| self.particles(rank, len));
        check(&ours()?, all.filter(|particle| particle.owner as usize == self.rank))
    }
}

/// As many as `len` particles have on the device. They are not zero, so their pages are real.
fn plain_bytes(len: usize) -> Vec<u8> {
    vec![1; len * Layout::of::<Particle>().row_bytes()]
}

fn check(arrived: &DeviceArray<Particle>, expected: impl Iterator<Item = Particle>) -> Result<()> {
    ensure!(arrived.to_vec()?.into_iter().eq(expected), "the wrong particles arrived");
    Ok(())
}

fn run(universe: &Universe) -> Result<()> {
    let world = universe.world();
    let (rank, size) = (world.rank() as usize, world.size() as usize);
    ensure!(size > 1, "run this under mpirun, with two ranks or more");
    let bench = Bench { ranks: Ranks::new(universe, &world)?, device: Device::new()?, world, rank, size };
    if rank == 0 {
        println!("{}, {size} ranks", bench.device);
        println!("\n## mpi\n\n| Case | Ours | Baseline | Its time | Ratio |\n|---|---|---|---|---|");
    }
    // The host backend sorts too slowly for the full size.
    let large = if bench.device.ordinal().is_some() { 4_000_000 } else { 160_000 };
    for len in [large / 160, large / 10, large] {
        bench.send(len)?;
    }
    bench.broadcast(large)?;
    bench.all_gather(large / size)?;
    [large / 10, large].into_iter().try_for_each(|len| bench.migrate(len))
}

fn main() -> Result<()> {
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).context("MPI is already initialised")?;
    if let Err(error) = run(&universe) {
        eprintln!("Error: {error:?}");
        universe.world().abort(1);
    }
    Ok(())
}
