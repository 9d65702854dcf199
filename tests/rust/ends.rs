//! Filters, totals and reordering, against std's iterators at awkward lengths.

use std::cmp::Reverse;
use std::iter::Sum;
use std::ops::Add;

use device_elt::{DeviceArray, DeviceElt, Error, device, device_fn};

use crate::support::*;

/// Around a warp, a block, a tile, and past one level of a scan's tree.
const LENGTHS: [usize; 9] = [0, 1, 31, 33, 257, 1793, 5888, 5889, 300_007];

#[derive(DeviceElt, Clone, Debug, PartialEq)]
struct Particle {
    id: u32,
    cell: u8,
    charge: i16,
    mass: f32,
    owner: Option<u64>,
}

fn particles(len: usize) -> Vec<Particle> {
    let particle = |id: u32| {
        let noise = id.wrapping_mul(0x9e37_79b1) >> 7;
        let owner = (noise % 3 == 0).then_some(u64::from(noise) << 9);
        Particle {
            id,
            cell: (noise % 13) as u8,
            charge: (noise % 11) as i16 - 5,
            mass: (noise % 8) as f32 / 4.0,
            owner,
        }
    };
    (0..len as u32).map(particle).collect()
}

/// Calls `check` with the same particles on the host and on the device, at each length.
fn at_each_length(check: impl Fn(&[Particle], &mut DeviceArray<Particle>)) {
    let device = device();
    for len in LENGTHS {
        let records = particles(len);
        check(&records, &mut upload(&device, &records));
    }
}

#[test]
fn filters_keep_the_order() {
    at_each_length(|records, array| {
        for limit in [0, 1, 7, 13] {
            let kept = array.iter().filter(device!(|p| p.cell < limit)).collect().unwrap();
            let expected: Vec<_> = records.iter().filter(|p| p.cell < limit).cloned().collect();
            assert!(kept.capacity() <= 4 * kept.len() + 3);
            assert_eq!(kept.to_vec().unwrap(), expected);
        }
        let owners = array.iter().enumerate().filter_map(device!(|(row, p)| Some(p.owner? + row as u64)));
        let expected = records.iter().enumerate().filter_map(|(row, p)| Some(p.owner? + row as u64));
        let odd = owners.filter(device!(|owner| owner % 2 == 1)).collect().unwrap();
        assert_eq!(odd.to_vec().unwrap(), expected.filter(|owner| owner % 2 == 1).collect::<Vec<_>>());
    });
}

#[test]
fn sums_counts_and_tests_are_stds() {
    at_each_length(|records, array| {
        let charged = || records.iter().filter(|p| p.charge != 0);
        let on_device = array.iter().filter(device!(|p| p.charge != 0));
        // The masses are quarters, whose sums are exact in any order.
        let mass: f32 = on_device.map(device!(|p| p.mass)).sum().unwrap();
        assert_eq!(mass.to_bits(), charged().map(|p| p.mass).sum::<f32>().to_bits());
        assert_eq!(
            on_device.map(device!(|p| p.charge.into())).sum::<i64>().unwrap(),
            charged().map(|p| i64::from(p.charge)).sum()
        );
        assert_eq!(on_device.count().unwrap(), charged().count());
        assert_eq!(array.fields().mass.iter().sum().unwrap(), records.iter().map(|p| p.mass).sum::<f32>());
        for id in [0, 5888, 400_000] {
            assert_eq!(on_device.any(device!(|p| p.id == id)).unwrap(), charged().any(|p| p.id == id));
            assert_eq!(
                array.iter().all(device!(|p| p.id != id)).unwrap(),
                records.iter().all(|p| p.id != id)
            );
        }
    });
}

#[test]
fn extremes_break_ties_as_std_does() {
    at_each_length(|records, array| {
        assert_eq!(
            array.iter().min_by_key(device!(|p| p.cell)).unwrap().as_ref(),
            records.iter().min_by_key(|p| p.cell)
        );
        let got = array
            .iter()
            .enumerate()
            .filter(device!(|(_, p)| p.cell > 1))
            .max_by_key(device!(|(_, p)| (&p.charge, Reverse(p.cell))));
        let expected = records
            .iter()
            .enumerate()
            .filter(|(_, p)| p.cell > 1)
            .max_by_key(|(_, p)| (&p.charge, Reverse(p.cell)));
        assert_eq!(got.unwrap(), expected.map(|(row, p)| (row, p.clone())));
        assert_eq!(array.fields().owner.iter().max().unwrap(), records.iter().map(|p| p.owner).max());
        assert_eq!(array.fields().charge.iter().min().unwrap(), records.iter().map(|p| p.charge).min());

        let lighten = device!(|p: &'static mut Particle| {
            p.mass -= 1.0;
            (p.id, p.mass)
        });
        let heaviest = array.iter_mut().map(lighten).max_by_key(device!(|(_, mass)| *mass)).unwrap();
        assert_eq!(heaviest, records.iter().map(|p| (p.id, p.mass - 1.0)).max_by(|a, b| a.1.total_cmp(&b.1)));
    });
}

#[test]
fn floats_have_the_order_of_total_cmp() {
    let device = device();
    let floats = upload(&device, &[0.0, -0.0, 3.0, f64::NAN, f64::INFINITY]);
    assert_eq!(floats.iter().min().unwrap().map(f64::to_bits), Some((-0.0f64).to_bits()));
    assert!(floats.iter().max().unwrap().unwrap().is_nan());
}

/// `x -> scale * x + shift`. Composing these is associative, and does not commute.
#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Affine {
    scale: u32,
    shift: u32,
}

#[device_fn]
impl Add for Affine {
    type Output = Self;
    fn add(self, then: Self) -> Self {
        Self {
            scale: self.scale.wrapping_mul(then.scale),
            shift: self.shift.wrapping_mul(then.scale).wrapping_add(then.shift),
        }
    }
}

impl Sum for Affine {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self { scale: 1, shift: 0 }, Add::add)
    }
}

#[device_fn]
fn affine(p: &Particle) -> Option<Affine> {
    (p.cell > 3).then(|| Affine { scale: 2 * p.id + 1, shift: p.cell.into() })
}

fn running<T: Copy + Add<Output = T>>(items: impl Iterator<Item = T>) -> Vec<T> {
    let next = |total: &mut Option<T>, item| Some(*total.insert(total.map_or(item, |total| total + item)));
    items.scan(None, next).collect()
}

#[test]
fn combinations_take_the_items_in_order() {
    at_each_length(|records, array| {
        let (maps, expected) =
            (array.iter().filter_map(device!(|p| affine(p))), || records.iter().filter_map(affine));
        let first = Affine { scale: 3, shift: 5 };
        assert_eq!(maps.reduce(first, device!(|a, b| a + b)).unwrap(), expected().fold(first, Add::add));
        assert_eq!(maps.sum().unwrap(), expected().sum());
        assert_eq!(
            maps.running_reduce(device!(|a, b| a + b)).unwrap().to_vec().unwrap(),
            running(expected())
        );
        let charges = array.iter().map(device!(|p| i32::from(p.charge))).running_sum().unwrap();
        assert_eq!(charges.to_vec().unwrap(), running(records.iter().map(|p| i32::from(p.charge))));
    });
}

#[test]
fn float_totals_repeat_and_any_combination_gives_a_value() {
    let device = device();
    let terms = device.indices(500_000).map(device!(|n| 1.0 / (n + 1) as f32));
    let totals = || {
        (
            terms.sum().unwrap(),
            terms.running_sum().unwrap().to_vec().unwrap(),
            terms.reduce(0.0, device!(|a, b| a - b)).unwrap(),
        )
    };
    let first = totals();
    assert!((first.0 - 13.699_58).abs() < 1e-3, "{}", first.0);
    assert!((0..5).all(|_| totals() == first));
}

#[test]
fn a_sum_that_does_not_fit_panics_with_debug_assertions_however_it_is_grouped() {
    let device = device();
    let fitting = [-100i8, 100, 100, -100].repeat(3000);
    assert_eq!(upload(&device, &fitting).iter().sum().unwrap(), fitting.iter().sum::<i8>());
    let ones = upload(&device, &[1u8; 300]);
    if cfg!(debug_assertions) {
        assert_error(ones.iter().sum(), &["add with overflow", &format!("{}:{}", file!(), line!())]);
        let mut sums = ones.try_clone().unwrap();
        ones.iter().running_sum_into(&mut sums).unwrap();
        assert_error(sums.to_vec(), &["add with overflow", "row 255"]);
        assert_eq!(sums.to_vec().unwrap()[253..257], [254, 255, 0, 0]);
    } else {
        assert_eq!(ones.iter().sum().unwrap(), 44);
    }
}

#[test]
fn a_panic_anywhere_in_a_chain_is_the_error_of_its_end() {
    let device = device();
    let numbers = device.indices(20_000);
    assert_error(numbers.filter(device!(|n| 1 / (n ^ 777) == 0)).collect(), &["divide by zero", "row 777"]);
    assert_error(numbers.map(device!(|n| [1, 2][n / 9000])).sum::<u32>(), &["the len is 2", "row 18000"]);
    let limited = device!(|a: usize, b: usize| if a + b < 1000 { a + b } else { panic!("too much") });
    assert!(matches!(numbers.reduce(0, limited), Err(Error::Panic { row: None, .. })));
    assert_eq!(numbers.count().unwrap(), 20_000);
}

#[test]
fn each_end_can_write_to_an_array() {
    let device = device();
    let numbers = upload(&device, &[5u32, 2, 8, 2]);
    let (mut totals, mut counts) = (upload(&device, &[0u32; 3]), upload(&device, &[0usize; 2]));
    let (mut extremes, mut flags) = (upload(&device, &[Some(0u32); 4]), upload(&device, &[false, true]));
    let large = numbers.iter().filter(device!(|n| **n > 2));
    large.sum_into(&mut totals, 2).unwrap();
    large.reduce_into(1, device!(|a, b| a * b), &mut totals, 0).unwrap();
    large.count_into(&mut counts, 0).unwrap();
    large.min_into(&mut extremes, 0).unwrap();
    large.max_by_key_into(device!(|n| *n % 4), &mut extremes, 1).unwrap();
    large.filter(device!(|_| false)).max_into(&mut extremes, 2).unwrap();
    large.min_by_key_into(device!(|n| *n % 4), &mut extremes, 3).unwrap();
    large.any_into(device!(|n| *n == 8), &mut flags, 0).unwrap();
    large.all_into(device!(|n| *n == 8), &mut flags, 1).unwrap();
    assert_eq!((totals.to_vec().unwrap(), flags.to_vec().unwrap()), (vec![40, 0, 13], vec![true, false]));
    assert_eq!(extremes.to_vec().unwrap(), [Some(5), Some(5), None, Some(8)]);

    let mut rows = upload(&device, &[0u32; 5]);
    numbers.iter().running_sum_into(&mut rows.view_mut(1..).unwrap()).unwrap();
    assert_eq!(rows.to_vec().unwrap(), [0, 5, 7, 15, 17]);
    numbers.iter().running_reduce_into(device!(|a, b| a.max(b)), &mut rows.view_mut(..4).unwrap()).unwrap();
    large.compact_into(&mut rows.view_mut(1..).unwrap(), &mut counts, 1).unwrap();
    assert_eq!((rows.to_vec().unwrap(), counts.to_vec().unwrap()), (vec![5, 5, 8, 8, 17], vec![2, 2]));
    numbers.iter().collect_into(&mut rows.view_mut(..4).unwrap()).unwrap();
    assert_eq!(rows.to_vec().unwrap(), [5, 2, 8, 2, 17]);

    assert_error(numbers.iter().collect_into(&mut rows), &["4 rows were expected", "5"]);
    assert_error(large.sum_into(&mut totals, 3), &["3"]);
    assert_error(
        large.sum_into(&mut upload(&crate::support::device(), &[0]), 0),
        &["result", "another device"],
    );
}

#[test]
fn arrays_are_sorted_retained_and_partitioned() {
    at_each_length(|records, array| {
        let (light, heavy) = array.iter().partition(device!(|p| p.mass < 1.0)).unwrap();
        assert_eq!(
            (light.to_vec().unwrap(), heavy.to_vec().unwrap()),
            records.iter().cloned().partition(|p| p.mass < 1.0)
        );

        let mut records = records.to_vec();
        array.retain(device!(|p| p.cell != 4)).unwrap();
        records.retain(|p| p.cell != 4);
        array.sort_by_key(device!(|p| (p.owner.is_some(), Reverse(p.charge)))).unwrap();
        records.sort_by_key(|p| (p.owner.is_some(), Reverse(p.charge)));
        assert_eq!(array.to_vec().unwrap(), records);

        let mut cells = array.fields().cell.try_clone().unwrap();
        cells.sort().unwrap();
        records.sort_by_key(|p| p.cell);
        assert!(cells.to_vec().unwrap().into_iter().eq(records.iter().map(|p| p.cell)));
    });
}

#[test]
fn too_little_memory_leaves_the_source_as_it_was() {
    let device = device();
    let records = particles(50_000);
    let mut array = upload(&device, &records);
    device.set_memory_limit(device.memory_stats().live_bytes + 100_000);
    assert!(matches!(array.iter().filter(device!(|p| p.cell > 0)).collect(), Err(Error::OutOfMemory { .. })));
    assert!(matches!(array.retain(device!(|p| p.cell > 0)), Err(Error::OutOfMemory { .. })));
    assert!(matches!(array.sort_by_key(device!(|p| p.cell)), Err(Error::OutOfMemory { .. })));
    assert_eq!(array.to_vec().unwrap(), records);
}

#[test]
fn wide_items_are_filtered_and_combined() {
    let rows: Vec<[u64; 100]> =
        (0..700).map(|row| std::array::from_fn(|lane| (row * lane as u64) % 97)).collect();
    let array = upload(&device(), &rows);
    let even = array.iter().filter(device!(|row| row[1] % 2 == 0));
    let expected = || rows.iter().copied().filter(|row| row[1] % 2 == 0);
    assert_eq!(even.collect().unwrap().to_vec().unwrap(), expected().collect::<Vec<_>>());
    let total = even.reduce([0; 100], device!(|a, b| std::array::from_fn(|lane| a[lane] + b[lane]))).unwrap();
    assert_eq!(total, std::array::from_fn(|lane| expected().map(|row| row[lane]).sum()));
    assert_eq!(even.max().unwrap(), expected().max());
}

/// The host watches for one-word results in memory that starts as all ones.
#[test]
fn a_result_of_all_ones_arrives_too() {
    let device = device();
    let halves = upload(&device, &[u64::MAX << 32, u64::MAX >> 32]);
    assert_eq!(halves.iter().copied().reduce(0, device!(|a, b| a | b)).unwrap(), u64::MAX);
    let bytes = upload(&device, &[-2i8, 1]);
    assert_eq!(bytes.iter().copied().reduce(0, device!(|a, b| a | b)).unwrap(), -1);
}
