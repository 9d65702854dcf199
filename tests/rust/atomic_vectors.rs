//! `AtomicVector`.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use device_elt::{AtomicVector, device, device_fn};
use glam::{Vec3, vec3};
use nalgebra::SVector;

use crate::support::*;

type Counts = SVector<i64, 9>;

#[device_fn]
fn deposit(n: usize, forces: &[AtomicVector<Vec3>], counts: &[AtomicVector<Counts>]) {
    forces[n % 2].fetch_add(vec3(1.0, n as f32, -0.5), Relaxed);
    forces[2].fetch_sub(Vec3::X, SeqCst);
    counts[0].fetch_add(Counts::ith(n % 9, n as i64), Relaxed);
}

#[test]
fn one_function_adds_to_vectors_of_the_host_and_of_the_device() {
    let host_forces = <[AtomicVector<Vec3>; 3]>::default();
    let host_counts = [AtomicVector::new(Counts::repeat(7))];
    (0..1000).for_each(|n| deposit(n, &host_forces, &host_counts));
    assert_eq!(host_forces[1].load(Relaxed), vec3(500.0, 250_000.0, -250.0));

    let device = device();
    let mut forces = upload(&device, &[Vec3::ZERO; 3]);
    let mut counts = upload(&device, &[Counts::repeat(7)]);
    let shared_forces = forces.as_atomic();
    let shared_counts = counts.as_atomic();
    device.indices(1000).for_each(device!(|n| deposit(n, shared_forces, shared_counts))).unwrap();
    assert_eq!(forces.to_vec().unwrap(), host_forces.map(|force| force.load(Relaxed)));
    assert_eq!(counts.get(0).unwrap(), host_counts[0].load(Relaxed));
}

#[test]
fn an_addition_gives_the_old_vector_and_a_load_the_new() {
    let device = device();
    let mut forces = upload(&device, &[vec3(1.0, 2.0, 3.0)]);
    let shared = forces.as_atomic();
    let add_and_load = device!(|i: usize| [shared[i].fetch_add(Vec3::ONE, Relaxed), shared[i].load(Relaxed)]);
    let seen = device.indices(1).map(add_and_load).collect().unwrap();
    assert_eq!(seen.get(0).unwrap(), [vec3(1.0, 2.0, 3.0), vec3(2.0, 3.0, 4.0)]);
}
