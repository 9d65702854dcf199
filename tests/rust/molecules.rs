//! The `molecules` example, against sums over all pairs on the host.

#[path = "../../examples/molecules/checkpoint.rs"]
mod checkpoint;
#[path = "../../examples/molecules/fluid.rs"]
mod fluid;

use fluid::{Fluid, STEPS_PER_ROUND, interaction};

use crate::support::*;

#[test]
fn the_energies_are_those_of_all_pairs_whatever_the_age_of_the_lists() {
    let mut fluid = Fluid::lattice(&device(), 9).unwrap();
    fluid.round().unwrap();
    for _ in 0..15 {
        let atoms = fluid.atoms.to_vec().unwrap();
        let step = fluid.time as usize % STEPS_PER_ROUND;
        let mut potential = 0.0;
        for (row, own) in atoms.iter().enumerate() {
            let energies = atoms[..row].iter().map(|other| interaction(own.site, other.site, fluid.side).1);
            potential += energies.map(f64::from).sum::<f64>();
        }
        let kinetic: f64 = atoms.iter().map(|atom| f64::from(atom.velocity.length_squared()) / 2.0).sum();
        fluid.step().unwrap();
        let found = fluid.energies.get(step).unwrap();
        assert!((found.x / potential - 1.0).abs() < 1e-4, "{} against {potential}", found.x);
        assert!((found.y / kinetic - 1.0).abs() < 1e-5, "{} against {kinetic}", found.y);
    }
}

#[test]
fn a_checkpoint_restarts_bit_for_bit() {
    let device = device();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fluid");
    let mut fluid = Fluid::lattice(&device, 10).unwrap();
    fluid.round().unwrap();
    checkpoint::save(&fluid, &path).unwrap();
    let mut restarted = checkpoint::load(&device, &path).unwrap();
    fluid.round().unwrap();
    restarted.round().unwrap();
    assert!(fluid.atoms.to_vec().unwrap() == restarted.atoms.to_vec().unwrap());
    assert_eq!(fluid.energies.to_vec().unwrap(), restarted.energies.to_vec().unwrap());
}
