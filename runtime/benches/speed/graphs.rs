//! A step of many small kernels in a `Graph`, beside a bare graph and beside launching them.

use anyhow::{Result, ensure};
use device_elt::{Device, DeviceArray, Graph, device};

use crate::cuda_peers::cuda_peer;
use crate::harness::{medians, repeated, report};
use crate::ops::mix;

const ROWS: usize = 4096;
const KERNELS: usize = 20;
const STEPS: usize = 200;

/// An array, and what each of its rows should hold.
struct Counters {
    values: DeviceArray<u32>,
    expected: u32,
    steps: usize,
}

impl Counters {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self { values: DeviceArray::zeroed(device, ROWS)?, expected: 0, steps: 0 })
    }

    fn add(&mut self, amount: u32) -> device_elt::Result<()> {
        self.expected = self.expected.wrapping_add(amount);
        self.values.iter_mut().for_each(device!(|value| *value = value.wrapping_add(amount)))
    }

    fn flip(&mut self) -> device_elt::Result<()> {
        self.expected = !self.expected;
        self.values.iter_mut().for_each(device!(|value| *value = !*value))
    }

    /// One kernel's scalar changes each time.
    fn regular_step(&mut self) -> device_elt::Result<()> {
        self.steps += 1;
        self.add(self.steps as u32)?;
        (1..KERNELS).try_for_each(|_| self.add(1))
    }

    /// Each kernel is one of two, at random.
    fn irregular_step(&mut self) -> device_elt::Result<()> {
        self.steps += 1;
        let bits = mix(self.steps);
        (0..KERNELS).try_for_each(|kernel| if bits >> kernel & 1 == 1 { self.add(bits) } else { self.flip() })
    }

    fn check(&self) -> Result<()> {
        ensure!(self.values.to_vec()? == [self.expected; ROWS], "the steps gave a wrong result");
        Ok(())
    }
}

/// The time of a step inside a graph, and outside.
fn inside_and_outside(
    device: &Device,
    step: fn(&mut Counters) -> device_elt::Result<()>,
) -> Result<[f64; 2]> {
    let mut graph = Graph::new(device);
    let mut inside = Counters::new(device)?;
    let mut outside = Counters::new(device)?;
    let times = medians([
        &mut repeated(STEPS, || graph.run(|| step(&mut inside))),
        &mut repeated(STEPS, || step(&mut outside)),
    ])?;
    inside.check()?;
    outside.check().map(|()| times)
}

pub fn run(device: &Device) -> Result<()> {
    let bare = cuda_peer("graphs")?;
    let [inside, outside] = inside_and_outside(device, Counters::regular_step)?;
    report("20 small kernels, one scalar changing", inside, "a bare graph launch", bare["graph"]);
    report("the same", inside, "bare launches", bare["launches"]);
    report("the same", inside, "our launches", outside);
    let [inside, outside] = inside_and_outside(device, Counters::irregular_step)?;
    report("steps that never repeat", inside, "outside a graph", outside);
    Ok(())
}
