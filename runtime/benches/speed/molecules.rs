//! The `molecules` example, beside the same algorithm in CUDA C++.

#[path = "../../../examples/molecules/fluid.rs"]
mod fluid;

use anyhow::{Result, ensure};
use device_elt::Device;
use fluid::{Fluid, STEPS_PER_ROUND};

use crate::cuda_peers::cuda_peer;
use crate::harness::{once, report};

/// The lattice has melted after these.
const WARM_ROUNDS: usize = 4;
const TIMED_ROUNDS: usize = 9;

pub fn run(device: &Device) -> Result<()> {
    let peer = cuda_peer("molecules")?;
    for per_side in [10usize, 22, 100] {
        let mut fluid = Fluid::lattice(device, per_side)?;
        (0..WARM_ROUNDS).try_for_each(|_| fluid.round())?;
        let mut times = (0..TIMED_ROUNDS).map(|_| once(|| Ok(fluid.round()?))).collect::<Result<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        let step = times[TIMED_ROUNDS / 2] / STEPS_PER_ROUND as f64;

        let atoms = per_side.pow(3);
        let potential = fluid.energies.iter().sum()?.x / (fluid.atoms.len() * STEPS_PER_ROUND) as f64;
        let theirs = peer[&format!("potential {atoms}")];
        ensure!(
            (potential / theirs - 1.0).abs() < 0.03,
            "an atom's energy is {potential}, but {theirs} in C++"
        );
        let case = format!("a step of {atoms} atoms, or {:.0} a second", step.recip());
        report(&case, step, "CUDA and CUB", peer[&format!("step {atoms}")]);
    }
    Ok(())
}
