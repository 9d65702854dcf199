//! Simulates a fluid, and plots its radial distribution in `molecules.png`.

#![forbid(unsafe_code)]

mod checkpoint;
mod fluid;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

use clap::Parser;
use device_elt::{Device, DeviceArray, device};
use fluid::{CUTOFF, Fluid, STEPS_PER_ROUND, separation};
use indicatif::ProgressIterator;

const SHELLS: usize = 200;
const SHELL_WIDTH: f32 = CUTOFF / SHELLS as f32;

#[derive(Parser)]
struct Options {
    /// The atoms along an edge of the cube
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(8..=1000))]
    per_side: u16,
    /// How many rounds of 100 steps to run
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// A file to go on from if it exists, and to save after each round
    #[arg(long)]
    checkpoint: Option<PathBuf>,
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let device = Device::auto()?;
    let mut fluid = match &options.checkpoint {
        Some(path) if path.exists() => checkpoint::load(&device, path)?,
        _ => Fluid::lattice(&device, options.per_side.into())?,
    };
    let mut pair_counts = DeviceArray::zeroed(&device, SHELLS)?;
    for _ in (0..options.rounds).progress() {
        fluid.round()?;
        count_pairs(&fluid, &mut pair_counts)?;
        if let Some(path) = &options.checkpoint {
            checkpoint::save(&fluid, path)?;
        }
    }

    let count = fluid.atoms.len() as f64;
    let mean = fluid.energies.iter().sum()? / (count * STEPS_PER_ROUND as f64);
    println!("{count} atoms after {} steps on {device}", fluid.time);
    println!("potential energy {:.4} an atom, temperature {:.4}", mean.x, mean.y / 1.5);
    let pairs_per_volume = (count * count) as f32 / fluid.side.powi(3) * options.rounds as f32;
    plot(&pair_counts, pairs_per_volume)
}

/// Adds each pair within the cut-off to the count of its shell, once from either end.
fn count_pairs(fluid: &Fluid, counts: &mut DeviceArray<usize>) -> device_elt::Result<()> {
    let sites = fluid.atoms.fields().site;
    let side = fluid.side;
    let shells =
        sites.iter().zip(&fluid.neighbours).collect_lists(device!(|(&site, neighbours), shells| {
            for &other in neighbours {
                shells.push((separation(site, sites[other as usize], side).length() / SHELL_WIDTH) as u16);
            }
        }))?;
    shells.values().iter().filter(device!(|shell| usize::from(**shell) < SHELLS)).add_to_histogram(counts)
}

/// A bar for each shell, of its count over that of an ideal gas. The lines are at 1, 2 and 3.
fn plot(counts: &DeviceArray<usize>, pairs_per_volume: f32) -> anyhow::Result<()> {
    const SCALE: usize = 4;
    const UNIT: usize = 120;
    let pixels = counts.stream().positions([3 * UNIT + 1, SCALE * SHELLS]).map(device!(|[y, x]| {
        let radius = ((x / SCALE) as f32 + 0.5) * SHELL_WIDTH;
        let ideal = pairs_per_volume * 4.0 * std::f32::consts::PI * radius * radius * SHELL_WIDTH;
        let is_in_bar = ((3 * UNIT - y) as f32) < counts[x / SCALE] as f32 / ideal * UNIT as f32;
        if y % UNIT == 0 {
            [160; 3]
        } else if is_in_bar {
            [40, 90, 170]
        } else {
            [255; 3]
        }
    }));
    support::write_png("molecules.png", SCALE * SHELLS, &pixels.collect()?.to_vec()?)
}
