//! Random operations on several streams and threads, in and out of graphs, against plain `Vec`s.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use device_elt::param::{Array, ArrayMut};
use device_elt::{Device, DeviceArray, Graph, HostArray, Kernel, MemoryTable, Result, Stream};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::support::*;

type Row = (u32, u8, u64);
const MAX_LEN: usize = 3000;
const REPEATS: usize = 4;
const STEPS_PER_RUN: u64 = 5;
const SOURCE: &str = r#"extern "C" __global__ void mix(Array<Tuple<unsigned, uint8_t, uint64_t>> from, ArrayMut<uint64_t> to) {
    size_t i = thread_index();
    if (i < len(to)) to[i] = to[i] * 3 + from._0[i] + from._1[i];
}"#;

struct World {
    streams: Vec<Stream>,
    /// Each array with what it should hold.
    slots: Vec<Mutex<(DeviceArray<Row>, Vec<Row>)>>,
    table: MemoryTable,
    shared: Vec<Arc<[Row]>>,
    mix: Kernel<(Array<Row>, ArrayMut<u64>)>,
}

fn rows(rng: &mut SmallRng, len: usize) -> Vec<Row> {
    (0..len).map(|_| rng.random()).collect()
}

impl World {
    fn new(device: &Device) -> Self {
        let mut rng = SmallRng::seed_from_u64(0);
        Self {
            streams: vec![(**device).clone(), device.new_stream().unwrap(), device.new_stream().unwrap()],
            slots: (0..6).map(|_| Mutex::new((upload(device, &[]), Vec::new()))).collect(),
            table: MemoryTable::new(device),
            shared: (0..40).map(|_| rows(&mut rng, MAX_LEN).into()).collect(),
            mix: device.kernel("mix", SOURCE).unwrap(),
        }
    }

    /// Repeats a few operations inside a graph. They find other lengths and arrays each time, since the other
    /// threads go on.
    fn repeat(
        &self,
        graph: &mut Graph,
        stream: &Stream,
        seed: u64,
        pinned: &mut HostArray<Row>,
    ) -> Result<()> {
        (0..REPEATS).try_for_each(|_| {
            graph.run(|| {
                (0..STEPS_PER_RUN).try_for_each(|step| {
                    let mut rng = SmallRng::seed_from_u64(seed.wrapping_add(step));
                    // Mostly what a graph can hold, on its stream.
                    match rng.random_bool(0.85) {
                        true => self.operate(rng.random_range(1..4), stream, &mut rng, pinned),
                        false => self.step(&mut rng, pinned),
                    }
                })
            })
        })
    }

    fn any_stream(&self, rng: &mut SmallRng) -> &Stream {
        &self.streams[rng.random_range(..self.streams.len())]
    }

    fn step(&self, rng: &mut SmallRng, pinned: &mut HostArray<Row>) -> Result<()> {
        self.operate(rng.random_range(0..10), self.any_stream(rng), rng, pinned)
    }

    fn operate(
        &self,
        kind: u32,
        stream: &Stream,
        rng: &mut SmallRng,
        pinned: &mut HostArray<Row>,
    ) -> Result<()> {
        let other_stream = self.any_stream(rng);
        let first = rng.random_range(..self.slots.len() - 1);
        let mut pair = [first, rng.random_range(first + 1..self.slots.len())]
            .map(|slot| self.slots[slot].lock().unwrap());
        pair.rotate_left(rng.random_range(..2usize));
        let [(array, model), (source, source_model)] = pair.each_mut().map(|slot| &mut **slot);
        let end = rng.random_range(..=model.len().min(source_model.len()));
        let range = rng.random_range(..=end)..end;
        let len = rng.random_range(..MAX_LEN);
        let mut on_stream = array.on_mut(stream);
        let mut part = on_stream.view_mut(range.clone())?;

        match kind {
            0 => {
                *model = rows(rng, len);
                *array = DeviceArray::from_slice(stream, model)?;
            }
            1 => {
                let value = rng.random();
                part.fill(&value)?;
                model[range].fill(value);
            }
            2 => {
                part.copy_from_array(&source.view(range.clone())?)?;
                model[range.clone()].copy_from_slice(&source_model[range]);
            }
            3 => {
                // SAFETY: both views have the range's rows, and each thread writes only its own.
                unsafe {
                    self.mix
                        .on(stream)
                        .launch(range.len(), (source.view(range.clone())?, part.fields_mut().2))?
                };
                for (to, from) in model[range.clone()].iter_mut().zip(&source_model[range]) {
                    to.2 = to.2.wrapping_mul(3).wrapping_add(u64::from(from.0) + u64::from(from.1));
                }
            }
            4 => {
                source.on(other_stream).view(range.clone())?.copy_to_host(pinned, ..range.len())?;
                part.copy_from_host(pinned, ..range.len())?;
                model[range.clone()].copy_from_slice(&source_model[range]);
            }
            5 => {
                let host = &self.shared[rng.random_range(..self.shared.len())];
                part.copy_from_array(&self.table.acquire(host)?.view(range.clone())?)?;
                model[range.clone()].copy_from_slice(&host[range]);
            }
            6 => {
                let value = rng.random();
                array.resize(len, &value)?;
                model.resize(len, value);
            }
            7 => {
                (*array, *model) =
                    (source.on(&array.device().new_stream()?).try_clone()?, source_model.clone())
            }
            _ => assert_eq!(part.to_vec()?, model[range]),
        }
        Ok(())
    }
}

/// Four threads take `steps` each, under a limit that keeps the table evicting. Returns how many batches went
/// through a graph that was used before.
fn run(device: &Device, seed: u64, steps: usize) -> u64 {
    device.set_memory_limit(1400 << 10);
    let world = World::new(device);
    let work = |thread: usize| {
        let mut rng = SmallRng::seed_from_u64(seed * 4 + thread as u64);
        let mut pinned = HostArray::zeroed(device, MAX_LEN).unwrap();
        // The first and the last thread share one.
        let stream = &world.streams[thread % world.streams.len()];
        let mut graph = Graph::new(stream);
        for step in 0..steps {
            let outcome = match step % 20 {
                19 => world.repeat(&mut graph, stream, rng.random(), &mut pinned),
                _ => world.step(&mut rng, &mut pinned),
            };
            outcome.unwrap_or_else(|error| panic!("seed {seed}, step {step}: {error}"));
        }
        graph.stats().updated + graph.stats().reused
    };
    let replays = std::thread::scope(|scope| {
        let threads = [0, 1, 2, 3].map(|thread| scope.spawn(move || work(thread)));
        threads.map(|thread| thread.join().unwrap()).iter().sum()
    });
    for slot in &world.slots {
        let (array, model) = &*slot.lock().unwrap();
        assert_eq!(&array.to_vec().unwrap(), model);
    }
    drop(world);
    device.synchronize().unwrap();
    assert_eq!(device.memory_stats().live_bytes, 0);
    replays
}

#[test]
fn random_work_matches_the_model() {
    assert!(run(&device(), 1, 600) > 0);
}

#[test]
#[ignore = "a soak, for DEVICE_ELT_SOAK_SECONDS or ten minutes"]
fn soak_loses_nothing_and_keeps_memory_flat() {
    #[cfg(target_env = "gnu")]
    unsafe extern "C" {
        safe fn mallopt(parameter: i32, value: i32) -> i32;
        safe fn malloc_trim(keep: usize) -> i32;
    }
    // Left alone, glibc raises this limit, and each thread's arena then keeps up to 8 MiB of freed
    // memory at its top, where `malloc_trim` does not reach.
    #[cfg(target_env = "gnu")]
    {
        const M_TRIM_THRESHOLD: i32 = -1;
        assert_eq!(mallopt(M_TRIM_THRESHOLD, 128 << 10), 1);
    }
    // Staging is left out: it is bounded, but may reach its bound late.
    let resident_kib = |device: &Device| {
        device.trim().unwrap();
        // Otherwise this measures how much freed memory each thread's arena happens to keep.
        #[cfg(target_env = "gnu")]
        malloc_trim(0);
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap().parse::<usize>().unwrap()
    };
    let length = Duration::from_secs(
        std::env::var("DEVICE_ELT_SOAK_SECONDS").map_or(600, |text| text.parse().unwrap()),
    );
    let device = device();
    let start = Instant::now();
    let mut sizes = Vec::new();
    while start.elapsed() < length || sizes.len() < 4 {
        run(&device, sizes.len() as u64, 5000);
        sizes.push(resident_kib(&device));
    }
    println!("resident KiB over time: {:?}", Vec::from_iter(sizes.iter().step_by(sizes.len().div_ceil(20))));
    let (early, late) = sizes.split_at(sizes.len() / 2);
    let (early, late) = (early.iter().max().unwrap(), late.iter().max().unwrap());
    println!(
        "{} steps; resident {early} KiB in the first half, {late} KiB in the second",
        sizes.len() * 20_000
    );
    assert!(*late <= early + (8 << 10));
}
