//! Records in pinned memory, which the device splits and merges.

use std::fmt::Debug;
use std::sync::Arc;

use device_elt::{Complex, Device, DeviceArray, DeviceElt, Error, Graph, Packed, PinnedVec, device};
use rand::Rng;

use crate::support::*;

/// More particles than two scratch buffers hold.
const MANY: usize = 1_400_001;

/// Each direction is held against the threads' own splitting and merging. The rows start off any alignment.
#[track_caller]
fn check<T: DeviceElt + Clone + Debug + PartialEq>(len: usize, record: impl Fn(usize) -> T) {
    let device = device();
    let records = Vec::from_iter((0..len + 2).map(record));
    let mut pinned = PinnedVec::from_slice(&device, &records).unwrap();
    let mut array = DeviceArray::filled(&device, len + 3, &records[0]).unwrap();
    array.view_mut(3..).unwrap().copy_from_pinned(&pinned, 1..=len).unwrap();
    let expected = [&vec![records[0].clone(); 3], &records[1..=len]].concat();
    assert_rows(&array.to_vec().unwrap(), &expected, "the upload");

    let reversed = Vec::from_iter(records.iter().rev().cloned());
    upload(&device, &reversed).view(2..).unwrap().copy_to_pinned(&mut pinned, 1..=len).unwrap();
    assert_rows(&pinned, &[&records[..1], &reversed[2..], &records[len + 1..]].concat(), "the download");
}

#[test]
fn plain_records_cross_at_any_length() {
    for len in [0, 1, 1023, 1025, MANY] {
        check(len, particle);
    }
    check(MANY, |row| row as u128);
}

#[test]
fn every_kind_of_plain_type_crosses() {
    #[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed)]
    struct Unaligned(u8, char, f64, u16);
    #[derive(DeviceElt, Clone, Debug, PartialEq)]
    #[repr(align(64))]
    struct Generic<T>(T, (), [T; 2]);

    let letter = |row: usize| char::from_u32(0x1f600 + row as u32 % 64).unwrap();
    check(3001, |row| Unaligned(row as u8, letter(row), row as f64, !row as u16));
    check(3001, |row| Generic(row as i16, (), [-1, !row as i16]));
    check(3001, |row| row % 3 == 0);
    check(3001, |row| [row as u8, 1, (row / 7) as u8]);
    check(3001, |row| (Complex::new(row as f64, 0.5), Packed([row as u8, 2, 3]), i128::MIN + row as i128));
    check(301, |row| std::array::from_fn::<_, 1024, _>(|item| (row * 1024 + item) as f64));
    check(301, |row| std::array::from_fn::<_, 300, _>(|item| (item as u8, (row + item) as f32, row == item)));
    check(301, |row| (std::num::Wrapping(row as u16), row as u32..7, std::cmp::Reverse(letter(row))));
}

#[test]
fn other_crates_vectors_cross() {
    let numbers = |row: usize| std::array::from_fn::<f32, 16, _>(|item| (row * 16 + item) as f32);
    check(99, |row| {
        let n = numbers(row);
        let vectors = (glam::Vec3A::from_slice(&n), glam::Vec3::from_slice(&n), glam::Quat::from_slice(&n));
        (
            vectors,
            glam::Mat4::from_cols_array(&n),
            glam::Affine3A::from_cols_slice(&n),
            glam::Affine2::from_cols_slice(&n),
        )
    });
    check(99, |row| {
        let n = numbers(row);
        let matrix = nalgebra::Matrix3x2::from_column_slice(&numbers(row)[..6]);
        let vector = nalgebra::Vector3::from_column_slice(&n[..3]);
        (matrix, nalgebra::Point3::from(vector), nalgebra::Isometry3::new(vector, vector.normalize()))
    });
}

#[test]
fn other_types_cross_as_from_any_slice() {
    check(3001, |row| (row % 3 == 0).then_some(row as u16));
    check(3001, |row| Box::new(row as u64));
    check(3001, |row| std::num::NonZero::new(row + 1).unwrap());
    check(5, |_| ());
}

#[test]
fn an_invalid_value_fails_the_wait_and_is_stored_as_zero() {
    let device = device();
    let mut array = upload(&device, &particles(MANY));
    let source = r#"extern "C" __global__ void spoil(ArrayMut<bool> flags) {
        reinterpret_cast<unsigned char*>(&flags[0])[600001 + thread_index()] = 7;
    }"#;
    let spoil = device.kernel::<(device_elt::param::ArrayMut<bool>,)>("spoil", source).unwrap();
    // SAFETY: the threads write different rows, within the array.
    unsafe { spoil.launch(256, (&mut array.fields_mut().alive,)).unwrap() };

    let mut pinned = PinnedVec::from_slice(&device, &vec![particle(1); MANY]).unwrap();
    let download = array.copy_to_pinned(&mut pinned, ..).unwrap();
    assert_error(download.wait(), &["row 600001, field \"alive\": 7 is not a bool"]);
    assert_eq!(pinned[600_001], Particle { alive: false, ..particle(600_001) });
    assert_eq!(pinned[MANY - 1], particle(MANY - 1));

    for value in [0xd800u32, 0x11_0000] {
        let source = format!(
            "extern \"C\" __global__ void set(ArrayMut<char32_t> out) {{ if (!thread_index()) out[0] = {value}; }}"
        );
        let set = device.kernel::<(device_elt::param::ArrayMut<char>,)>("set", &source).unwrap();
        let mut letter = upload(&device, &['a']);
        // SAFETY: one thread writes the one row.
        unsafe { set.launch(1, (&mut letter,)).unwrap() };
        let mut pinned = PinnedVec::from_slice(&device, &['b']).unwrap();
        letter.copy_to_pinned(&mut pinned, ..).unwrap();
        assert_eq!(pinned[0], '\0');
        assert_error(device.synchronize(), &[&format!("row 0: {value} is not a char")]);
    }
}

#[test]
fn scratch_is_bounded_and_not_required() {
    let device = device();
    let records = particles(MANY);
    let mut pinned = PinnedVec::from_slice(&device, &records).unwrap();
    let mut array = DeviceArray::zeroed(&device, MANY).unwrap();
    let columns = device.memory_stats().live_bytes;
    array.copy_from_pinned(&pinned, ..).unwrap();
    assert_eq!(device.memory_stats().peak_bytes, columns + (32 << 20));

    device.set_memory_limit(columns);
    pinned.fill(Particle::default());
    array.copy_to_pinned(&mut pinned, ..).unwrap();
    assert!(pinned[..] == records);
}

#[test]
fn transfers_keep_their_place_in_a_graph() {
    let device = device();
    let mut pinned = PinnedVec::from_slice(&device, &particles(MANY)).unwrap();
    let mut array = DeviceArray::zeroed(&device, MANY).unwrap();
    let mut graph = Graph::new(&device);
    for _ in 0..3 {
        let step = graph.run(|| {
            array.copy_from_pinned(&pinned, ..)?;
            array.iter_mut().for_each(device!(|particle: &mut Particle| particle.id += 1))?;
            array.copy_to_pinned(&mut pinned, ..)
        });
        step.unwrap();
    }
    assert!(pinned.iter().map(|particle| particle.id as usize).eq(3..MANY + 3));
}

#[test]
fn stalled_a_transfer_returns_at_once_and_the_slice_waits_for_it() {
    let device = device();
    let records = particles(MANY);
    let mut source = PinnedVec::from_slice(&device, &records).unwrap();
    let [mut target, mut unwanted] =
        [(); 2].map(|()| PinnedVec::from_slice(&device, &vec![particle(0); MANY]).unwrap());
    let gate = Gate::new(&device);
    let mut array = DeviceArray::zeroed(&device, MANY).unwrap();
    array.copy_to_pinned(&mut target, ..).unwrap().wait().unwrap();

    gate.stall(&device);
    let upload = array.copy_from_pinned(&source, ..).unwrap();
    array.copy_to_pinned(&mut unwanted, ..).unwrap();
    let download = array.copy_to_pinned(&mut target, ..).unwrap();
    drop((unwanted, array));
    assert!(!upload.is_done().unwrap() && !download.is_done().unwrap());
    assert_eq!(source[5], particle(5));
    std::thread::scope(|scope| {
        scope.spawn(|| source.fill(particle(9)));
        scope.spawn(|| assert!(target[..] == records));
        gate.open_later();
    });
}

#[test]
fn it_grows_and_shrinks_as_a_vec_does() {
    let device = device();
    let token = Arc::new(());
    let mut pinned = PinnedVec::new(&device);
    let mut expected = Vec::new();
    for (step, (action, count)) in
        random(300, |rng| (rng.random_range(0..5), rng.random_range(0..40))).into_iter().enumerate()
    {
        let record = || (step, token.clone());
        match action {
            0 => {
                pinned.push(record()).unwrap();
                expected.push(record());
            }
            1 => assert_eq!(pinned.pop(), expected.pop()),
            2 => {
                pinned.truncate(count);
                expected.truncate(count);
            }
            3 => {
                pinned.resize(count, record()).unwrap();
                expected.resize(count, record());
            }
            _ => {
                pinned.extend_from_slice(&expected).unwrap();
                expected.extend_from_within(..);
            }
        }
        assert_eq!(pinned[..], expected);
        assert_eq!(Arc::strong_count(&token), 1 + 2 * expected.len());
    }
    drop((pinned, expected));
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn bad_arguments_change_nothing() {
    let device = device();
    let mut array = upload(&device, &[1u16, 2]);
    let mut pinned = PinnedVec::from_slice(&device, &[7, 8, 9]).unwrap();
    assert_error(array.copy_from_pinned(&pinned, ..), &["2 rows", "3"]);
    assert_error(array.copy_to_pinned(&mut pinned, 2..4), &["2..4", "3"]);
    let foreign = PinnedVec::from_slice(&Device::host().unwrap(), &[0, 0]).unwrap();
    assert_error(array.copy_from_pinned(&foreign, ..), &["pinned vector", "another device"]);
    assert!(matches!(pinned.reserve(usize::MAX / 2), Err(Error::TooLarge { .. })));
    assert!(matches!(pinned.reserve(1 << 60), Err(Error::OutOfHostMemory { .. })));
    assert_eq!((array.to_vec().unwrap(), &pinned[..]), (vec![1, 2], &[7, 8, 9][..]));
}

/// With few threads, a GPU splits and merges these for an ordinary slice too.
#[test]
fn a_slice_crosses_with_one_thread() {
    let device = device();
    let records = particles(MANY);
    let array = upload(&device, &records);
    device.set_transfer_threads(1);
    let mut back = vec![Particle::default(); MANY];
    array.copy_to(&mut back).unwrap();
    assert!(back == records && array.to_vec().unwrap() == records);
    let ids = upload(&device, &records).fields().id.to_vec().unwrap();
    assert!(ids.into_iter().eq(0..MANY as u32));
}
