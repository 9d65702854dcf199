//! Sorting by every kind of key, in both directions, against the standard library's stable sort.

use std::cmp::{Ordering, Reverse};
use std::fmt::Debug;

use device_elt::{Device, DeviceElt, SortKey};
use half::{bf16, f16};
use rand::Rng;
use rand::rngs::SmallRng;

use crate::support::*;

/// One for a single block, and one for several tiles.
const LENGTHS: [usize; 2] = [700, 9001];

#[track_caller]
fn check_order<K: SortKey>(device: &Device, keys: &[K], compare: impl Fn(&K, &K) -> Ordering) {
    let array = upload(device, keys);
    let name = std::any::type_name::<K>();
    let mut expected: Vec<_> = (0..keys.len() as u32).collect();
    expected.sort_by(|&a, &b| compare(&keys[a as usize], &keys[b as usize]));
    assert_rows(&array.argsort().unwrap().to_vec().unwrap(), &expected, name);
    expected.sort_by(|&a, &b| compare(&keys[b as usize], &keys[a as usize]));
    assert_rows(&array.argsort_descending().unwrap().to_vec().unwrap(), &expected, name);
}

#[track_caller]
fn check_keys<K: SortKey + Ord>(device: &Device, key: impl Fn(&mut SmallRng) -> K) {
    LENGTHS.into_iter().for_each(|len| check_order(device, &random(len, &key), K::cmp));
}

#[test]
fn argsort_is_stable_at_the_edges_of_tiles() {
    let device = device();
    for len in [0, 1, 2, 33, 4095, 4096, 4097, 8447, 8448, 8449, 100_001] {
        check_order(&device, &random(len, |rng| rng.random::<u32>() | 0xfcfc_00fc), Ord::cmp);
    }
    for len in [4224, 4225, 12_672] {
        check_order(&device, &random(len, |rng| rng.random::<i64>()), Ord::cmp);
    }
}

#[test]
fn any_digits_may_be_the_same_in_all_keys() {
    let device = device();
    for varying in [0, 0xff, 0xff00, 0x100_0000, 0xff_00ff, 0xffff_ff00] {
        check_keys(&device, |rng| rng.random::<u32>() & varying | 0xabcd_ef12 & !varying);
    }
    // Only the last key differs.
    for len in LENGTHS {
        check_order(&device, &[vec![1u64 << 40; len], vec![0]].concat(), Ord::cmp);
    }
}

#[test]
fn bools_chars_and_short_floats_are_keys() {
    let device = device();
    check_keys(&device, |rng| rng.random::<bool>());
    check_keys(&device, |rng| rng.random::<char>());
    for len in LENGTHS {
        check_order(&device, &random(len, |rng| f16::from_bits(rng.random())), f16::total_cmp);
        check_order(&device, &random(len, |rng| bf16::from_bits(rng.random())), bf16::total_cmp);
    }
}

#[test]
fn tuples_and_reversed_keys_sort_as_their_ord() {
    let device = device();
    let few = |rng: &mut SmallRng| rng.random_range(-2..3i8);
    check_keys(&device, |rng| Reverse(rng.random::<i16>()));
    check_keys(&device, |rng| (few(rng), Reverse(rng.random::<bool>()), i16::from(few(rng))));
    check_keys(&device, |rng| Reverse((i32::from(few(rng)), Reverse((few(rng), few(rng))))));
    check_keys(&device, |rng| (few(rng), Reverse(i128::from(few(rng)) << 63), few(rng) as u64, (few(rng),)));

    let keys = random(5000, |rng| (Reverse(f32::from(few(rng)) * -0.0), f64::from(few(rng))));
    check_order(&device, &keys, |a, b| b.0.0.total_cmp(&a.0.0).then(a.1.total_cmp(&b.1)));
    assert_eq!(upload(&device, &keys).to_vec().unwrap(), keys);
}

#[track_caller]
fn check_records<T: DeviceElt + Clone + Debug + PartialEq>(
    device: &Device,
    record: impl Fn(&mut SmallRng) -> T,
) {
    for len in LENGTHS {
        let mut pairs = random(len, |rng| (rng.random_range(-300..300i32), record(rng)));
        let array = upload(device, &pairs);
        // The views start off any alignment.
        let (keys, records) = array.view(1..).unwrap().fields();
        pairs.remove(0);
        let records_of = |pairs: &[(i32, T)]| pairs.iter().map(|pair| pair.1.clone()).collect::<Vec<_>>();
        pairs.sort_by_key(|pair| pair.0);
        assert_rows(&records.sorted_by_key(&keys).unwrap().to_vec().unwrap(), &records_of(&pairs), "up");
        pairs.sort_by_key(|pair| Reverse(pair.0));
        let descending = records.sorted_by_key_descending(&keys).unwrap();
        assert_rows(&descending.to_vec().unwrap(), &records_of(&pairs), "down");
    }
}

#[test]
fn records_of_any_width_follow_their_keys() {
    let device = device();
    check_records(&device, |_| ());
    check_records(&device, |rng| rng.random::<u8>());
    check_records(&device, |rng| rng.random::<(u8, u16)>());
    check_records(&device, |rng| rng.random::<(u32, u8, u16)>());
    check_records(&device, |rng| particle(rng.random_range(..1000usize)));
    let bytes = upload(&device, &[0u8; 4]);
    assert_error(bytes.sorted_by_key_descending(&bytes.view(1..).unwrap()), &["[4]", "[3]"]);
}
