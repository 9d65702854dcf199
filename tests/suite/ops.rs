//! Operations on whole records, against plain loops.

use std::cmp::Ordering;
use std::fmt::Debug;

use device_elt::{Axis, Device, DeviceArray, DeviceElt, Error, Packed, SortKey};
use rand::Rng;
use rand::distr::{Distribution, StandardUniform};

use crate::support::*;

type Record = (Particle, Option<u128>, Packed<u8, 3>);

fn record(row: usize) -> Record {
    (particle(row), row.is_multiple_of(2).then_some(!(row as u128)), Packed([row as u8, 1, 2]))
}

fn records(len: usize) -> Vec<Record> {
    (0..len).map(record).collect()
}

#[test]
fn gather_takes_the_named_rows() {
    let device = device();
    // The last is large enough to be packed into rows first.
    for (len, count) in [(0, 0), (5, 0), (1000, 3000), (400_000, 110_000)] {
        let array = upload(&device, &records(len));
        let indices = random(count, |rng| rng.random_range(..len));
        let expected: Vec<_> = indices.iter().map(|&row| record(row)).collect();
        let narrow: Vec<_> = indices.iter().map(|&row| row as u32).collect();
        assert_rows(&array.gather(&upload(&device, &indices)).unwrap().to_vec().unwrap(), &expected, "usize");
        assert_rows(&array.gather(&upload(&device, &narrow)).unwrap().to_vec().unwrap(), &expected, "u32");
    }
    let array = upload(&device, &particles(9));
    let grid = upload(&device, &[0u64, 1, 3, 0]).reshape(&[2, 2]).unwrap();
    let ids = array.fields().id.view(5..).unwrap().gather(&grid).unwrap();
    assert_eq!((ids.shape(), ids.to_vec().unwrap()), (&[2, 2][..], vec![5, 6, 8, 5]));
}

#[test]
fn in_a_scatter_the_last_row_wins_whole() {
    let device = device();
    let mut expected = records(600);
    let mut array = upload(&device, &expected);
    let indices = random(20_000, |rng| rng.random_range(..500u32));
    array
        .view_mut(50..)
        .unwrap()
        .scatter(&upload(&device, &indices), &upload(&device, &records(20_000)))
        .unwrap();
    indices.iter().enumerate().for_each(|(from, &to)| expected[50 + to as usize] = record(from));
    assert_rows(&array.to_vec().unwrap(), &expected, "scatter");
}

#[test]
fn filter_keeps_the_order() {
    let device = device();
    for (len, share) in [(0, 0.5), (33, 0.0), (64, 1.0), (70_001, 0.3)] {
        let mask = random(len, |rng| rng.random_bool(share));
        let expected: Vec<_> = (0..len).filter(|&row| mask[row]).map(record).collect();
        assert_rows(
            &upload(&device, &records(len)).filter(&upload(&device, &mask)).unwrap().to_vec().unwrap(),
            &expected,
            "filter",
        );
    }
}

fn check_sort<K: SortKey + Copy + Debug>(device: &Device, keys: &[K], compare: impl Fn(&K, &K) -> Ordering) {
    let mut expected: Vec<_> = (0..keys.len()).collect();
    let rows = upload(device, &expected);
    expected.sort_by(|&a, &b| compare(&keys[a], &keys[b]));
    assert_rows(
        &rows.sorted_by_key(&upload(device, keys)).unwrap().to_vec().unwrap(),
        &expected,
        std::any::type_name::<K>(),
    );
}

#[test]
fn sorting_is_stable_for_every_integer_key() {
    fn check<K: SortKey + Copy + Debug + Ord>(device: &Device, len: usize)
    where
        StandardUniform: Distribution<K>,
    {
        let values = random(300, |rng| rng.random::<K>());
        check_sort(device, &random(len, |rng| values[rng.random_range(..300usize)]), K::cmp);
    }
    let device = device();
    [0, 1, 4095, 4096, 4097, 50_000].into_iter().for_each(|len| check::<u32>(&device, len));
    for check in [
        check::<u8>,
        check::<i8>,
        check::<u16>,
        check::<i16>,
        check::<i32>,
        check::<u64>,
        check::<i64>,
        check::<u128>,
        check::<i128>,
    ] {
        check(&device, 5000);
    }
    check_sort(&device, &[u32::MAX, 0, u32::MAX, 7], Ord::cmp);
}

#[test]
fn floats_sort_in_total_order() {
    let device = device();
    let mut keys = vec![
        0.0,
        -0.0,
        f64::NAN,
        -f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        1e-310,
        -1.0,
        -1.0 - 1e-15,
        0.0,
    ];
    keys.extend(random(3000, |rng| f64::from_bits(rng.random())));
    check_sort(&device, &keys, f64::total_cmp);
    check_sort(&device, &keys.iter().map(|&key| key as f32).collect::<Vec<_>>(), f32::total_cmp);
}

#[test]
fn bad_indices_shapes_and_devices_change_nothing() {
    let device = device();
    let other = Device::host().unwrap();
    let mut array = upload(&device, &particles(4));
    let source = upload(&device, &[particle(9); 3]);
    let live = device.memory_stats().live_bytes;
    assert_error(array.gather(&upload(&device, &[0u32, 4, 9])), &["index 4 is out of bounds for length 4"]);
    assert_error(
        array.scatter(&upload(&device, &[0, 1 << 32, u64::MAX]), &source),
        &["index 4294967296", "length 4"],
    );
    assert_error(array.view(..0).unwrap().gather(&upload(&device, &[0u32])), &["index 0", "length 0"]);
    assert_error(array.scatter(&upload(&device, &[0u32]), &source), &["[1]", "[3]"]);
    assert_error(array.filter(&upload(&device, &[true; 5])), &["[4]", "[5]"]);
    assert_error(array.sorted_by_key(&upload(&device, &[0u8; 3])), &["[4]", "[3]"]);
    assert_error(array.gather(&upload(&other, &[0u32])), &["indices", "another device"]);
    // SAFETY: the bodies only return constants or their arguments.
    unsafe {
        assert_error(array.backpermute(&[2], (), "return i + 3;"), &["index 4", "length 4"]);
        assert_error(array.permute(&source, (), "return i * 2;", "return b;"), &["index 4", "length 4"]);
        assert_error(array.zip_with::<u8, _, _>(&source, (), "return 0;"), &["[4]", "[3]"]);
        assert_error(array.map::<u32, _>((), "a.id"), &["must return"]);
        let Err(Error::Compile { log, .. }) = array.map::<u32, _>((), "\nreturn a.nope;") else { panic!() };
        assert!(log.contains("body.cu:2") || log.contains("body.cu(2)"), "{log}");
    }
    assert_eq!((array.to_vec().unwrap(), device.memory_stats().live_bytes), (particles(4), live));
}

#[test]
fn generate_map_and_zip_with_take_values_and_keep_the_shape() {
    let device = device();
    let array = upload(&device, &particles(1500)).reshape(&[3, 500]).unwrap();
    for scale in [2.0f32, -1.0] {
        // SAFETY: the bodies only do arithmetic that cannot overflow.
        let (places, scaled, sums) = unsafe {
            let places = DeviceArray::<[usize; 2]>::generate(
                &device,
                &[3, 500],
                [3usize, 500],
                "return index_of(p, i);",
            )
            .unwrap();
            let scaled: DeviceArray<Vec3> = array.map(scale, "return {a.pos.z * p, float(i), 1};").unwrap();
            let sums: DeviceArray<f64> = scaled.zip_with(&places, (), "return a.x + b[0];").unwrap();
            (places, scaled, sums)
        };
        assert_eq!(
            (places.get(1001).unwrap(), scaled.get(7).unwrap()),
            ([2, 1], Vec3 { x: -7.0 * scale, y: 7.0, z: 1.0 })
        );
        let expected: Vec<_> =
            (0..1500).map(|row| f64::from(-row as f32 * scale) + f64::from(row / 500)).collect();
        assert_eq!((sums.shape(), sums.to_vec().unwrap()), (&[3, 500][..], expected));
    }
}

/// The map `x -> scale * x + shift`. Composing them is associative, and does not commute.
#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Affine {
    scale: u32,
    shift: u64,
}

const IDENTITY: Affine = Affine { scale: 1, shift: 0 };
const MODULUS: u64 = 1_000_000_007;
const THEN: &str = "return {unsigned(1ull * a.scale * b.scale % p), (a.shift * b.scale + b.shift) % p};";

fn then(a: Affine, b: Affine) -> Affine {
    Affine {
        scale: (u64::from(a.scale) * u64::from(b.scale) % MODULUS) as u32,
        shift: (a.shift * u64::from(b.scale) + b.shift) % MODULUS,
    }
}

fn affines(len: usize) -> Vec<Affine> {
    random(len, |rng| Affine { scale: rng.random_range(1..1000), shift: rng.random_range(..1000u64) })
}

#[test]
fn reduce_and_scan_keep_the_order_of_their_operands() {
    let device = device();
    for len in [0, 1, 5, 127, 2048, 2049, 600_001] {
        let values = affines(len);
        let mut totals = vec![IDENTITY];
        values.iter().for_each(|&value| totals.push(then(totals[totals.len() - 1], value)));
        let array = upload(&device, &values);
        // SAFETY: the body does unsigned arithmetic, and the modulus is not zero.
        unsafe {
            assert_eq!(array.reduce(IDENTITY, MODULUS, THEN).unwrap(), totals[len]);
            assert_rows(
                &array.scan(IDENTITY, MODULUS, THEN).unwrap().to_vec().unwrap(),
                &totals[1..],
                "scan",
            );
            assert_rows(
                &array.exclusive_scan(IDENTITY, MODULUS, THEN).unwrap().to_vec().unwrap(),
                &totals[..len],
                "exclusive scan",
            );
        }
    }
}

/// NVIDIA's compiler mishandles copies of parameters past 128 bytes, which the identity is here.
#[test]
fn a_large_identity_or_parameter_keeps_its_first_member_apart() {
    type Wide = (u64, [u64; 20]);
    let array = upload(&device(), &(1..=100).map(|n| (n, [2 * n; 20])).collect::<Vec<Wide>>());
    let add = "auto sum = a; sum._0 += b._0; for (int n = 0; n < 20; ++n) sum._1[n] += b._1[n]; return sum;";
    // SAFETY: the bodies do unsigned arithmetic.
    unsafe {
        assert_eq!(array.reduce((0, [0; 20]), (), add).unwrap(), (5050, [10_100; 20]));
        let changed =
            array.map::<Wide, Wide>((7, [8; 20]), "auto v = p; if (i) v._0 = a._0; return v;").unwrap();
        assert_eq!(changed.view(..2).unwrap().to_vec().unwrap(), [(7, [8; 20]), (2, [8; 20])]);
    }
}

#[test]
fn backpermute_transposes() {
    let array = upload(&device(), &records(6));
    // SAFETY: the body does unsigned arithmetic.
    let transposed = unsafe {
        array.backpermute(&[3, 2], [3usize, 2], "auto at = index_of(p, i); return at[1] * p[0] + at[0];")
    }
    .unwrap();
    assert_eq!(
        (transposed.shape(), transposed.to_vec().unwrap()),
        (&[3, 2][..], [0, 3, 1, 4, 2, 5].map(record).into())
    );
}

#[test]
fn permute_combines_collisions_in_order_and_drops() {
    let device = device();
    for (len, rows) in [(0, 3), (9, 1), (9000, 255), (9000, 256), (50, 700)] {
        let (values, mut expected) = (affines(len), affines(rows));
        let mut array = upload(&device, &expected);
        let target = "return a.scale % 5 == 0 ? DROP : (a.shift + i) % p._1;";
        let combine = THEN.replace(" p", " p._0");
        // SAFETY: the bodies do unsigned arithmetic, and no modulus is zero.
        unsafe { array.permute(&upload(&device, &values), (MODULUS, rows), target, &combine).unwrap() };
        for (i, &value) in values.iter().enumerate().filter(|(_, value)| value.scale % 5 != 0) {
            let row = &mut expected[(value.shift as usize + i) % rows];
            *row = then(*row, value);
        }
        assert_rows(&array.to_vec().unwrap(), &expected, "permute");
    }
}

#[test]
fn stalled_operations_are_ordered_on_their_stream() {
    let device = device();
    let slow = device.new_stream().unwrap();
    let gate = Gate::new(&device);
    let mut array = upload(&device, &particles(3000));
    let keys = upload(&device, &(0..3000i16).rev().collect::<Vec<_>>());
    let run = |array: &DeviceArray<_>| {
        [
            array.on(&slow).sorted_by_key(&keys).unwrap(),
            array.on(&slow).slice(&[Axis::Range { start: 1, end: 3000, step: 2 }]).unwrap(),
        ]
    };
    run(&array);
    gate.stall(&slow);
    let [sorted, odd] = run(&array);
    array.fill(&particle(0)).unwrap();
    gate.open_later();
    assert!(*sorted.stream() == slow);
    assert_eq!((sorted.get(0).unwrap(), odd.get(4).unwrap()), (particle(2999), particle(9)));
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn large_lengths_past_two_to_the_32_work_or_are_refused() {
    let device = Device::cuda(0).unwrap();
    let len = (1usize << 32) + 77;
    // SAFETY: the bodies do unsigned arithmetic.
    unsafe {
        let bytes = DeviceArray::<u8>::generate(&device, &[len], (), "return i % 251;").unwrap();
        let total = |end: usize| ((end / 251 * (250 * 251 / 2) + (0..end % 251).sum::<usize>()) % 256) as u8;
        assert_eq!(bytes.reduce(0, (), "return a + b;").unwrap(), total(len));
        assert_eq!(bytes.scan(0, (), "return a + b;").unwrap().get(len - 9).unwrap(), total(len - 8));
        let last_rows = DeviceArray::<bool>::generate(&device, &[len], len - 2, "return i >= p;").unwrap();
        let expected = [len - 2, len - 1].map(|row| (row % 251) as u8);
        assert_eq!(bytes.filter(&last_rows).unwrap().to_vec().unwrap(), expected);
        assert_eq!(bytes.gather(&upload(&device, &[len - 2, len - 1])).unwrap().to_vec().unwrap(), expected);
        let twice = bytes.replicate(&[device_elt::Replicate::Keep, device_elt::Replicate::Times(2)]).unwrap();
        assert_eq!(twice.get(2 * len - 3).unwrap(), expected[0]);
        assert_error(bytes.sorted_by_key(&bytes), &["4294967373 rows", "4294967295"]);
    }
}
