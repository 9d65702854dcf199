//! Reductions, scans and filters at the edges of their tiles, with narrow and wide elements.

use std::fmt::Debug;

use device_elt::{Device, DeviceArray, DeviceElt, Error, Packed};
use rand::Rng;

use crate::support::*;

/// Around a round, a warp's rows and a tile of 4-byte items, on a GPU and on the host; and past 32 tiles.
const LENGTHS: [usize; 17] =
    [0, 1, 31, 33, 129, 735, 736, 737, 2015, 2016, 2017, 5887, 5888, 5889, 8064, 8065, 270_001];

/// Checks `reduce` and both scans against a loop over `combine`.
#[track_caller]
fn check_folds<T: DeviceElt + Clone + Debug + PartialEq>(
    device: &Device,
    values: &[T],
    identity: T,
    body: &str,
    combine: impl Fn(&T, &T) -> T,
) {
    let mut totals = vec![identity.clone()];
    values.iter().for_each(|value| totals.push(combine(&totals[totals.len() - 1], value)));
    let array = upload(device, values);
    // SAFETY: each test's body does unsigned arithmetic, or only picks from its operands.
    unsafe {
        assert_eq!(array.reduce(identity.clone(), (), body).unwrap(), totals[values.len()]);
        assert_rows(&array.scan(identity.clone(), (), body).unwrap().to_vec().unwrap(), &totals[1..], "scan");
        let exclusive = array.exclusive_scan(identity, (), body).unwrap();
        assert_rows(&exclusive.to_vec().unwrap(), &totals[..values.len()], "exclusive scan");
    }
}

#[test]
fn folds_keep_their_order_at_the_edges_of_tiles() {
    // The halves are the scale and the shift of a map of 16-bit numbers. Odd scales lose nothing.
    let then = "return (a >> 16) * (b >> 16) << 16 | ((a & 0xffff) * (b >> 16) + b) & 0xffff;";
    let device = device();
    for len in LENGTHS {
        let maps = random(len, |rng| rng.random::<u32>() | 1 << 16);
        check_folds(&device, &maps, 1 << 16, then, |a, b| {
            ((a >> 16) * (b >> 16)) << 16 | ((a & 0xffff) * (b >> 16)).wrapping_add(*b) & 0xffff
        });
    }
}

#[test]
fn a_scan_of_bytes_looks_back_over_three_levels() {
    let values = random(9_000_001, |rng| rng.random::<u8>());
    check_folds(&device(), &values, 0, "return a + b;", |a, b| a.wrapping_add(*b));
}

#[test]
fn values_of_every_alignment_reach_the_body() {
    let device = device();
    let wide = upload(&device, &[1u128 << 100, 5]);
    let narrow = upload(&device, &[3u8, 4]);
    // SAFETY: the bodies do unsigned arithmetic.
    unsafe {
        assert_eq!(wide.reduce(0, 7u8, "return a + p + b;").unwrap(), (1 << 100) + 12);
        assert_eq!(narrow.reduce(0, 1u128 << 70, "return a + (p >> 68) + b;").unwrap(), 11);
        assert_eq!(wide.exclusive_scan(9, (), "return b;").unwrap().to_vec().unwrap(), [9, 1 << 100]);
        let sums =
            DeviceArray::<u128>::generate(&device, &[2], (1u8, 1u128 << 90), "return p._1 + p._0 * i;");
        assert_eq!(sums.unwrap().to_vec().unwrap(), [1 << 90, (1 << 90) + 1]);
    }
}

fn check_wide<const N: usize>(lengths: &[usize]) {
    // The first item is the latest that is not zero, and the others are sums.
    let body = format!(
        "auto c = b; if (!b[0]) c[0] = a[0];\n#pragma unroll 1\nfor (int n = 1; n < {N}; ++n) c[n] += a[n]; return c;"
    );
    let device = device();
    for &len in lengths {
        let values = random(len, |rng| std::array::from_fn(|_| rng.random_range(..3u32)));
        check_folds::<[u32; N]>(&device, &values, [0; N], &body, |a, b| {
            std::array::from_fn(|n| if n > 0 || b[0] == 0 { a[n] + b[n] } else { b[0] })
        });
    }
}

#[test]
fn wide_elements_fold() {
    check_wide::<7>(&[1, 50_001]);
    check_wide::<75>(&[0, 97, 40_001]);
}

#[test]
fn the_element_of_most_leaves_maps_and_folds() {
    check_wide::<1024>(&[300]);
    let array = upload(&device(), &[[1.5f32; 1024], [2.5; 1024]]);
    // SAFETY: the body returns its argument.
    let copy: DeviceArray<[f32; 1024]> = unsafe { array.map((), "return a;") }.unwrap();
    assert_eq!(copy.get(1).unwrap(), [2.5; 1024]);
}

#[test]
fn float_totals_repeat_bit_for_bit() {
    let values =
        random(1_500_000, |rng| rng.random_range(-1.0..1.0f32) * 10f32.powi(rng.random_range(-3..3)));
    let array = upload(&device(), &values);
    // SAFETY: the body adds floats.
    let totals = || unsafe {
        let running = array.scan(0.0, (), "return a + b;").unwrap().to_vec().unwrap();
        (running, array.reduce(0.0, (), "return a + b;").unwrap())
    };
    let first = totals();
    let exact: f64 = values.iter().map(|&value| f64::from(value)).sum();
    for total in [first.0[values.len() - 1], first.1] {
        assert!((f64::from(total) - exact).abs() < 0.1, "{total} against {exact}");
    }
    assert!((0..4).all(|_| totals() == first));
}

#[test]
fn a_combination_that_is_not_associative_ends_with_some_value() {
    let array = upload(&device(), &vec![3u32; 100_000]);
    // SAFETY: the body does unsigned arithmetic.
    let totals = unsafe { array.scan(0, (), "return a * 7 - b;") }.unwrap();
    assert_eq!(totals.view(..2).unwrap().to_vec().unwrap(), [3, 18]);
}

#[test]
fn a_fault_on_the_host_ends_the_tiles_that_wait_for_it() {
    let mut values = vec![0u32; 2_000_000];
    values[300_000] = 1;
    let array = upload(&Device::host().unwrap(), &values);
    // The delay lets another core reach the next tile.
    let body = "\n#ifdef DEVICE_ELT_HOST\nif (b) __nanosleep(50000000);\n#endif\nassert(b == 0); return a;";
    // SAFETY: a failed assertion is a defined fault.
    let scanned = unsafe { array.scan(0, (), body) };
    assert_error(scanned.and_then(|totals| totals.get(0)), &["assertion failed"]);
}

#[test]
fn streams_scan_side_by_side_and_trim_takes_their_scratch() {
    let device = device();
    let ones = upload(&device, &vec![1u32; 100_000]);
    let streams = [device.new_stream().unwrap(), device.new_stream().unwrap()];
    for _ in 0..2 {
        // SAFETY: the body does unsigned arithmetic.
        let scan = |turn: usize| unsafe { ones.on(&streams[turn % 2]).scan(0, (), "return a + b;") }.unwrap();
        for totals in (0..6).map(scan).collect::<Vec<_>>() {
            assert!(totals.to_vec().unwrap().into_iter().eq(1..=100_000));
        }
        assert_eq!(device.memory_stats().live_bytes, 400_000usize.next_multiple_of(512));
        device.trim().unwrap();
    }
    drop(ones);
    device.trim().unwrap();
    assert_eq!(device.memory_stats().reserve_bytes, 0);
}

#[track_caller]
fn check_filter<T: DeviceElt + Clone + Debug + PartialEq>(device: &Device, values: &[T], share: f64) {
    let mask = random(values.len(), |rng| rng.random_bool(share));
    let expected: Vec<_> =
        values.iter().zip(&mask).filter(|(_, keep)| **keep).map(|(value, _)| value.clone()).collect();
    let kept = upload(device, values).filter(&upload(device, &mask)).unwrap();
    assert_rows(&kept.to_vec().unwrap(), &expected, "filter");
    assert_eq!(kept.capacity(), expected.len());
}

#[test]
fn filter_carries_narrow_records_and_gathers_sparse_ones() {
    let device = device();
    for len in LENGTHS {
        let numbers: Vec<_> = (0..len as u32).collect();
        [0.0, 0.001, 0.5, 1.0].into_iter().for_each(|share| check_filter(&device, &numbers, share));
    }
    check_filter(&device, &random(30_001, |rng| (rng.random::<u8>(), rng.random::<u128>())), 0.5);
    check_filter(&device, &random(30_001, |rng| (Packed::<u8, 3>(rng.random()), rng.random::<i16>())), 0.5);
    check_filter(&device, &[(); 100], 0.5);
}

#[test]
fn filter_takes_masks_that_start_anywhere_and_hold_any_byte() {
    let device = device();
    let numbers = upload(&device, &(0..100u32).collect::<Vec<_>>());
    let source = r#"extern "C" __global__ void spoil(ArrayMut<bool> mask) {
        size_t i = thread_index();
        if (i < len(mask)) reinterpret_cast<uint8_t&>(mask[i]) = i % 3 ? 1 << i % 8 : 0;
    }"#;
    let mut mask = DeviceArray::<bool>::zeroed(&device, 100).unwrap();
    let spoil = device.kernel::<(device_elt::param::ArrayMut<bool>,)>("spoil", source).unwrap();
    // SAFETY: each thread writes only its own row.
    unsafe { spoil.launch(100, (&mut mask,)) }.unwrap();
    for rows in [0..100, 1..9, 5..99, 15..47, 16..80, 7..7] {
        let kept = numbers.view(rows.clone()).unwrap().filter(&mask.view(rows.clone()).unwrap()).unwrap();
        assert_eq!(
            kept.to_vec().unwrap(),
            rows.filter(|row| row % 3 != 0).map(|row| row as u32).collect::<Vec<_>>()
        );
    }
}

#[test]
fn too_little_memory_is_an_error_that_leaves_the_sources() {
    let device = device();
    let values = random(50_000, |rng| rng.random::<u32>());
    let array = upload(&device, &values);
    let mask = upload(&device, &[true; 50_000]);
    let live = device.memory_stats().live_bytes;
    for (spare, is_enough_to_copy) in [(1000, false), (300_000, true)] {
        device.set_memory_limit(live + spare);
        // SAFETY: the body does unsigned arithmetic.
        let scanned = unsafe { array.scan(0, (), "return a + b;") }.map(drop);
        assert_eq!([scanned.is_ok(), array.filter(&mask).is_ok()], [is_enough_to_copy; 2]);
        assert!(matches!(array.sorted_by_key(&array), Err(Error::OutOfMemory { .. })));
        assert_eq!(device.memory_stats().live_bytes, live);
    }
    assert_rows(&array.to_vec().unwrap(), &values, "the source");
}
