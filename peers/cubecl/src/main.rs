//! The kernels of the benchmark's `rust` section, in CubeCL. Each line printed is a name and a number: the
//! seconds of a kernel, or a checksum of its result for the benchmark to hold against its own.

mod tracer;

use std::time::Instant;

use cubecl::cuda::CudaRuntime;
use cubecl::prelude::*;
use cubecl::server::Handle;

const ROWS: usize = 1 << 24;
const BODIES: usize = 1 << 16;
const BLOCK: u32 = 256;

type Client = ComputeClient<CudaRuntime>;

#[derive(CubeLaunch, CubeType)]
struct Vectors {
    x: Array<f32>,
    y: Array<f32>,
    z: Array<f32>,
}

#[cube(launch)]
fn drift(positions: &mut Vectors, velocities: &Vectors, dt: f32) {
    let row = ABSOLUTE_POS;
    if row < positions.x.len() {
        positions.x[row] += velocities.x[row] * dt;
        positions.y[row] += velocities.y[row] * dt;
        positions.z[row] += velocities.z[row] * dt;
    }
}

#[cube]
fn potentials(positions: &Vectors, masses: &Array<f32>, out: &mut Array<f32>, #[comptime] is_fast: bool) {
    let row = ABSOLUTE_POS;
    if row < out.len() {
        let (x, y, z) = (positions.x[row], positions.y[row], positions.z[row]);
        let mut sum = 0.0f32;
        for other in 0..masses.len() {
            let (dx, dy, dz) = (positions.x[other] - x, positions.y[other] - y, positions.z[other] - z);
            let squared = dx * dx + dy * dy + dz * dz + 1.0;
            sum += masses[other] * if is_fast { squared.inverse_sqrt() } else { squared.sqrt().recip() };
        }
        out[row] = sum;
    }
}

#[cube(launch)]
fn all_pairs(positions: &Vectors, masses: &Array<f32>, out: &mut Array<f32>) {
    potentials(positions, masses, out, false);
}

#[cube(launch, fast_math = FastMath::all())]
fn all_pairs_fast(positions: &Vectors, masses: &Array<f32>, out: &mut Array<f32>) {
    potentials(positions, masses, out, true);
}

/// An array of 32-bit numbers.
struct Column {
    handle: Handle,
    len: usize,
}

impl Column {
    fn new<T: CubeElement>(client: &Client, values: impl IntoIterator<Item = T>) -> Self {
        let values: Vec<T> = values.into_iter().collect();
        assert_eq!(size_of::<T>(), 4);
        Self { handle: client.create_from_slice(T::as_bytes(&values)), len: values.len() }
    }

    fn argument(&self) -> ArrayArg<CudaRuntime> {
        // SAFETY: the handle holds `len` numbers.
        unsafe { ArrayArg::from_raw_parts(self.handle.clone(), self.len) }
    }

    fn sum<T: CubeElement + Into<f64>>(&self, client: &Client) -> f64 {
        T::from_bytes(&client.read_one_unchecked(self.handle.clone())).iter().map(|&value| value.into()).sum()
    }
}

fn vectors([x, y, z]: &[Column; 3]) -> VectorsLaunch<CudaRuntime> {
    VectorsLaunch::new(x.argument(), y.argument(), z.argument())
}

fn blocks(rows: usize) -> CubeCount {
    CubeCount::Static((rows as u32).div_ceil(BLOCK), 1, 1)
}

/// Prints the median time of one of `calls` launches in a row, after a round to warm up.
fn report(client: &Client, name: &str, calls: u32, launch: impl Fn()) {
    let round = |_| {
        let start = Instant::now();
        (0..calls).for_each(|_| launch());
        cubecl::future::block_on(client.sync()).expect("the kernel has failed");
        start.elapsed() / calls
    };
    round(0);
    let mut times: Vec<_> = (0..7).map(round).collect();
    times.sort();
    println!("{name} {}", times[times.len() / 2].as_secs_f64());
}

fn time_drift(client: &Client) {
    let field = |index: usize| Column::new(client, (0..ROWS).map(|row| (row % 65_521 + index) as f32));
    let positions = [0, 1, 2].map(field);
    let velocities = [3, 4, 5].map(field);
    let launch = || {
        let threads = CubeDim::new_1d(BLOCK);
        drift::launch(client, blocks(ROWS), threads, vectors(&positions), vectors(&velocities), 0.5);
    };
    launch();
    println!("drift checksum {}", positions[2].sum::<f32>(client));
    // So many that the host's time for the first does not count.
    report(client, "drift", 200, launch);
}

fn time_all_pairs(client: &Client) {
    let positions =
        [41, 43, 47].map(|period| Column::new(client, (0..BODIES).map(|row| (row % period) as f32)));
    let masses = Column::new(client, vec![1.0f32; BODIES]);
    for (name, is_fast) in [("all pairs", false), ("all pairs, fast maths", true)] {
        let out = Column::new(client, vec![0.0f32; BODIES]);
        let launch = if is_fast { all_pairs_fast::launch } else { all_pairs::launch };
        report(client, name, 10, || {
            let threads = CubeDim::new_1d(BLOCK);
            launch(client, blocks(BODIES), threads, vectors(&positions), masses.argument(), out.argument());
        });
        println!("{name} checksum {}", out.sum::<f32>(client));
    }
}

fn main() {
    let client = CudaRuntime::client(&Default::default());
    time_drift(&client);
    time_all_pairs(&client);
    tracer::time(&client);
}
