//! Sources, captures and launches.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use device_elt::{AtomicF32, Chain, DeviceArray, DeviceElt, DeviceIter, device, device_fn};

use crate::support::*;

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Particle {
    place: [f32; 2],
    speed: [f32; 2],
    mass: f64,
    alive: bool,
}

fn particles(len: usize) -> Vec<Particle> {
    (0..len)
        .map(|n| Particle {
            place: [n as f32, 1.0],
            speed: [0.5, -(n as f32)],
            mass: n as f64,
            alive: n % 3 > 0,
        })
        .collect()
}

#[test]
fn a_captured_value_is_passed_anew_at_each_call() {
    for len in [0, 1, 255, 257, 5000] {
        let mut records = particles(len);
        let mut array = upload(&device(), &records);
        for dt in [0.5, 2.0, -1.0] {
            array.iter_mut().for_each(device!(|p| p.place[1] += p.speed[1] * dt)).unwrap();
            records.iter_mut().for_each(|p| p.place[1] += p.speed[1] * dt);
        }
        assert_eq!(array.to_vec().unwrap(), records);
    }
}

#[test]
fn only_the_columns_that_are_used_reach_the_kernel() {
    let mut array = upload(&device(), &particles(3));
    let source = array.iter_mut().map(device!(|p| *p = Particle { mass: 0.0, ..*p })).source().unwrap();
    assert_eq!(source.matches("[row] = ").count(), 6);
    let copy_one = device!(|p: &mut Particle| {
        let copy = *p;
        p.mass = copy.speed[1].into();
    });
    let source = array.iter_mut().map(copy_one).source().unwrap();
    assert_eq!((source.matches("[row]").count(), source.matches("[row] = ").count()), (2, 1), "{source}");
}

#[test]
fn views_and_fields_are_zipped_and_keep_their_shape() {
    let device = device();
    let mut array = upload(&device, &particles(12)).reshape(&[3, 4]).unwrap();
    let fields = array.fields_mut();
    let (mut mass, alive) = (fields.mass, fields.alive);
    mass.iter_mut()
        .zip(&alive)
        .enumerate()
        .for_each(device!(|(row, (mass, alive))| if !alive {
            *mass = -(row as f64)
        }))
        .unwrap();
    let masses = array.fields().mass.iter().copied().map(device!(|mass| mass as i32)).collect().unwrap();
    assert_eq!(
        (masses.shape(), masses.to_vec().unwrap()),
        (&[3, 4][..], vec![0, 1, 2, -3, 4, 5, -6, 7, 8, -9, 10, 11])
    );

    let later = masses.view(9..).unwrap();
    let sums =
        masses
            .view(..3)
            .unwrap()
            .iter()
            .zip(later)
            .zip(device.indices(3))
            .map(device!(|((a, b), c)| a + b + c as i32));
    assert_eq!(sums.collect().unwrap().to_vec().unwrap(), [-9, 12, 15]);
    assert_error(masses.iter().zip(later).for_each(device!(|_| ())), &["12 rows were expected", "3"]);
}

struct Simulation {
    name: String,
    gravity: (f32, f32),
    walls: DeviceArray<f32>,
    heights: DeviceArray<f32>,
}

impl Simulation {
    fn step(&mut self) {
        self.heights
            .iter_mut()
            .for_each(device!(|height| *height += self.gravity.1 * self.walls[1]))
            .unwrap();
    }
}

#[test]
fn a_closure_captures_only_the_fields_that_it_names() {
    let device = device();
    let (walls, heights) = (upload(&device, &[1.0, 3.0]), upload(&device, &[10.0]));
    let mut simulation = Simulation { name: "drop".into(), gravity: (0.0, -2.0), walls, heights };
    simulation.step();
    assert_eq!((simulation.name.as_str(), simulation.heights.get(0).unwrap()), ("drop", 4.0));
}

fn scaled<'a>(
    array: &'a DeviceArray<u32>,
    by: u32,
    offsets: &'a DeviceArray<u32>,
) -> DeviceIter<impl Chain<Item = u32, Value = u32> + 'a> {
    array.iter().map(device!(move |n| n * by + offsets.iter().sum::<u32>()))
}

#[test]
fn arrays_views_and_references_to_them_are_slices() {
    let device = device();
    let numbers = upload(&device, &[1u32, 2, 3, 4]);
    assert_eq!(scaled(&numbers, 10, &numbers).collect().unwrap().to_vec().unwrap(), [20, 30, 40, 50]);

    let tail = numbers.view(2..).unwrap();
    let empty = numbers.view(..0).unwrap();
    let limit = &3usize;
    let pick = device!(|i: usize| {
        let items = if i < *limit { tail } else { empty };
        (items.get(i).copied(), items.len(), numbers[i..].iter().rev().position(|n| *n == 2))
    });
    let expected = [(Some(3), 2, Some(2)), (Some(4), 2, Some(2)), (None, 2, None), (None, 0, None)];
    assert_eq!(device.indices(4).map(pick).collect().unwrap().to_vec().unwrap(), expected);
}

#[test]
fn a_chain_runs_on_the_first_arrays_stream_after_the_others_work() {
    let device = device();
    let stream = device.new_stream().unwrap();
    let mut terms = DeviceArray::<u32>::zeroed(&device, 100_000).unwrap();
    let first = DeviceArray::filled(&stream, 100_000, &1u32).unwrap();
    for round in 1..20 {
        terms.iter_mut().for_each(device!(|term| *term = round)).unwrap();
        let sums = first
            .iter()
            .enumerate()
            .map(device!(|(row, one)| one + terms[terms.len() - 1 - row]))
            .collect()
            .unwrap();
        assert_eq!(sums.stream(), &stream);
        assert!(sums.to_vec().unwrap().iter().all(|sum| *sum == round + 1));
    }
    let elsewhere = upload(&crate::support::device(), &[1u32]);
    assert_error(
        first.iter().map(device!(|n| n + elsewhere[0])).collect(),
        &["captured array", "another device"],
    );
}

#[device_fn]
fn tally(n: u32, counts: &[AtomicU32], extremes: &[AtomicF32]) {
    counts[0].fetch_add(n, Relaxed);
    counts[1].fetch_max(n, Relaxed);
    counts[2].fetch_xor(n, SeqCst);
    _ = counts[3].fetch_update(Relaxed, Relaxed, |old| Some(old.wrapping_mul(n | 1) | 1));
    if counts[4].compare_exchange(0, 1, SeqCst, Relaxed).is_ok() {
        counts[5].fetch_sub(1, Relaxed);
    }
    extremes[0].fetch_min(if n == 7 { f32::NAN } else { 500.0 - n as f32 }, Relaxed);
    extremes[1].fetch_max(n as f32, Relaxed);
    extremes[2].fetch_add(0.5, Relaxed);
}

#[test]
fn one_function_works_on_atomics_of_the_host_and_of_the_device() {
    let (host_counts, host_extremes) = (<[AtomicU32; 6]>::default(), <[AtomicF32; 3]>::default());
    host_counts[3].store(1, Relaxed);
    (0..3000).for_each(|n| tally(n, &host_counts, &host_extremes));

    let device = device();
    let (mut counts, mut extremes) = (upload(&device, &[0, 0, 0, 1, 0, 0]), upload(&device, &[0.0; 3]));
    let (shared_counts, shared_extremes) = (counts.as_atomic(), extremes.as_atomic());
    device.indices(3000).for_each(device!(|n| tally(n as u32, shared_counts, shared_extremes))).unwrap();
    assert_eq!(counts.to_vec().unwrap(), host_counts.map(AtomicU32::into_inner));
    assert_eq!(extremes.to_vec().unwrap(), host_extremes.map(|extreme| extreme.load(Relaxed)));
}
