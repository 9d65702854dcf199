//! Tests that run on four ranks at once. Started directly, this starts `mpirun` on itself.

/// Pairs each function with its name.
macro_rules! tests {
    ($($name:ident,)*) => { &[$((stringify!($name), $name)),*] };
}

mod failures;
#[path = "../suite/support.rs"]
#[allow(dead_code, reason = "the suite uses the rest")]
mod support;
mod transfers;

use std::process::{self, Command, ExitCode};
use std::{env, panic};

use clap::Parser;
use device_elt::mpi::Ranks;
use device_elt::{Device, DeviceArray};
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::support::*;

const RANKS: usize = 4;

/// As much of the standard harness's command line as scripts use.
#[derive(Parser)]
struct Options {
    /// Runs only the tests whose names hold one of these.
    filters: Vec<String>,
    /// Leaves out the tests whose names hold this.
    #[arg(long)]
    skip: Vec<String>,
    #[arg(long, hide = true)]
    test_threads: Option<usize>,
    #[arg(long, short, hide = true)]
    quiet: bool,
    #[arg(long, hide = true)]
    nocapture: bool,
}

/// What a test has on each rank.
struct Job<'a> {
    universe: &'a Universe,
    world: &'a SimpleCommunicator,
    ranks: &'a Ranks<'a>,
    rank: usize,
    device: &'a Device,
}

type Test = (&'static str, fn(&Job<'_>));

fn main() -> ExitCode {
    let options = Options::parse();
    if env::var_os("OMPI_COMM_WORLD_SIZE").is_none() {
        return start_ranks();
    }
    // Unwinding would wait for the other ranks in MPI_Finalize. On an exit, mpirun ends them.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        report(info);
        eprintln!("FAILED on rank {}", env::var("OMPI_COMM_WORLD_RANK").unwrap_or_default());
        process::exit(1);
    }));

    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    let world = universe.world();
    let device = device();
    assert_eq!(world.size() as usize, RANKS, "the number of ranks");
    let ranks = Ranks::new(&universe, &world).unwrap();
    let job = Job {
        universe: &universe,
        world: &world,
        ranks: &ranks,
        rank: world.rank() as usize,
        device: &device,
    };

    if job.rank == 0 {
        println!("{RANKS} ranks on {device}");
    }
    let is_named = |name: &str, parts: &[String]| parts.iter().any(|part| name.contains(part));
    let mut passed = 0;
    for (name, test) in [transfers::TESTS, failures::TESTS].concat() {
        if is_named(name, &options.skip) || !(options.filters.is_empty() || is_named(name, &options.filters))
        {
            continue;
        }
        if job.rank == 0 {
            println!("test {name}");
        }
        test(&job);
        assert_eq!(device.memory_stats().live_bytes, 0, "{name} leaks");
        world.barrier();
        passed += 1;
    }

    if job.rank == 0 {
        println!("{passed} passed, 0 failed");
    }
    ExitCode::SUCCESS
}

/// On this machine alone, over shared memory. A hang ends at the timeout.
fn start_ranks() -> ExitCode {
    let status = Command::new("mpirun")
        .args(["-n", &RANKS.to_string()])
        .args("--allow-run-as-root --oversubscribe --bind-to none --timeout 500".split(' '))
        .args("--mca plm isolated --mca pml ob1 --mca btl self,vader".split(' '))
        .arg(env::current_exe().unwrap())
        .args(env::args_os().skip(1))
        .status()
        .expect("Open MPI's mpirun is needed");
    if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Particles that no other rank has.
fn particles_of(rank: usize, len: usize) -> Vec<Particle> {
    (0..len).map(|row| particle(rank * 10_000_019 + row)).collect()
}

impl Job<'_> {
    fn particles(&self, len: usize) -> DeviceArray<Particle> {
        upload(self.device, &particles_of(self.rank, len))
    }

    /// Ranks 0 and 1 are a pair, and so are 2 and 3.
    fn partner(&self) -> usize {
        self.rank ^ 1
    }

    fn is_sender(&self) -> bool {
        self.rank.is_multiple_of(2)
    }
}
