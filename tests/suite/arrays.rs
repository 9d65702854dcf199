//! Allocating, moving and viewing arrays.

use device_elt::{
    ArrayBase, Device, DeviceArray, DeviceElt, Error, Kernel, Lease, MemoryTable, Storage, View, ViewMut,
};

use crate::support::*;

#[test]
fn each_column_holds_its_field_at_every_size() {
    let device = device();
    // Around a tile, a chunk, the second thread, and more chunks than staging buffers.
    for len in [0, 1, 63, 831, 832, 833, 14_600, 57_001, 5_300_001] {
        let records = particles(len);
        let array = upload(&device, &records);
        assert_eq!(array.len(), len);
        assert!(
            array.fields().pos.fields().y.to_vec().unwrap().into_iter().eq(records.iter().map(|p| p.pos.y))
        );
        assert!(array.fields().mass.to_vec().unwrap().into_iter().eq(records.iter().map(|p| p.mass)));
        assert!(array.fields().alive.to_vec().unwrap().into_iter().eq(records.iter().map(|p| p.alive)));
        assert!(array.to_vec().unwrap() == records);
        let mut into = vec![Particle::default(); len];
        array.copy_to(&mut into).unwrap();
        assert!(into == records);
    }
    assert!(device.memory_stats().staging_bytes <= 128 << 20);
}

#[test]
fn a_download_past_the_cache_fills_a_misaligned_slice_and_no_more() {
    let records: Vec<_> = (0..1_700_003u32).map(|row| [row, 1, 2, !row, 4]).collect();
    let mut into = vec![[9; 5]; records.len() + 2];
    upload(&device(), &records).copy_to(&mut into[1..=records.len()]).unwrap();
    assert!(into == [&[[9; 5]], &records[..], &[[9; 5]]].concat());
}

#[test]
fn any_number_of_threads_gives_the_same_rows() {
    let device = device();
    let records = particles(700_001);
    for threads in [0, 1, 3, 16, 1000] {
        device.set_transfer_threads(threads);
        assert!(upload(&device, &records).to_vec().unwrap() == records);
    }
}

#[test]
fn zeroed_and_filled_set_every_row() {
    let device = device();
    drop(upload(&device, &particles(10_000)));
    assert_eq!(
        DeviceArray::<Particle>::zeroed(&device, 10_000).unwrap().to_vec().unwrap(),
        [Particle::default(); 10_000]
    );
    for len in [0, 1, 2_428, 2_429, 100_000] {
        assert!(
            DeviceArray::filled(&device, len, &particle(7)).unwrap().to_vec().unwrap()
                == vec![particle(7); len]
        );
    }
}

#[test]
fn writing_a_range_or_a_field_leaves_the_rest() {
    let device = device();
    let mut expected = particles(1000);
    let mut array = upload(&device, &expected);

    array.view_mut(3..6).unwrap().copy_from(&[particle(50); 3]).unwrap();
    expected[3..6].fill(particle(50));
    array.set(999, &particle(1)).unwrap();
    expected[999] = particle(1);
    array.view_mut(100..=200).unwrap().fields_mut().pos.fill(&Vec3::default()).unwrap();
    expected[100..=200].iter_mut().for_each(|p| p.pos = Vec3::default());
    let source = upload(&device, &particles(40));
    array
        .fields_mut()
        .mass
        .view_mut(990..)
        .unwrap()
        .copy_from_array(&source.fields().mass.view(30..).unwrap())
        .unwrap();
    (990..1000).for_each(|row| expected[row].mass = particle(row - 960).mass);

    assert_eq!(array.to_vec().unwrap(), expected);
    assert_eq!(array.view(4..).unwrap().view(1..3).unwrap().get(1).unwrap(), expected[6]);
    assert_eq!(
        array.view(7..9).unwrap().fields().pos.try_clone().unwrap().to_vec().unwrap(),
        [expected[7].pos, expected[8].pos]
    );
}

#[test]
fn two_fields_are_borrowed_mutably_at_once() {
    let mut array = upload(&device(), &particles(3));
    let mut pos = array.fields_mut().pos.into_fields();
    pos.x.copy_from_array(&pos.y).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| pos.y.fill(&8.0).unwrap());
        scope.spawn(|| pos.z.fill(&9.0).unwrap());
    });
    let x = array.fields().pos.fields().x;
    assert_eq!((x.get(2).unwrap(), array.get(2).unwrap().pos), (2.25, Vec3 { x: 2.25, y: 8.0, z: 9.0 }));
}

#[test]
fn a_clone_is_independent_and_keeps_the_shape() {
    let mut array = upload(&device(), &particles(12)).reshape(&[3, 4]).unwrap();
    let clone = array.try_clone().unwrap();
    array.fill(&Particle::default()).unwrap();
    assert_eq!(
        (clone.shape(), clone.fields().id.shape(), clone.view(..).unwrap().shape()),
        (&[3, 4][..], &[3, 4][..], &[12][..])
    );
    assert_eq!(clone.to_vec().unwrap(), particles(12));
}

#[test]
fn an_array_is_one_allocation_with_aligned_columns_and_is_freed() {
    let device = device();
    let array = upload(&device, &particles(100));
    assert_eq!(device.memory_stats().live_bytes, 6 * 512 + 1024);
    assert!(array.lend(|loan| loan.columns().iter().all(|column| column.addr() % 512 == 0)).unwrap());
    array.free().unwrap();
    drop(upload(&device, &particles(10)));
    let stats = device.memory_stats();
    assert_eq!((stats.live_bytes, stats.peak_bytes), (0, 4096));
}

#[test]
fn bad_arguments_are_errors_that_change_nothing() {
    let device = device();
    let mut array = upload(&device, &particles(5));
    let live = device.memory_stats().live_bytes;
    assert_error(array.get(5), &["index 5", "length 5"]);
    assert_error(array.set(usize::MAX, &particle(0)), &["18446744073709551615"]);
    assert_error(array.view(2..6), &["2..6", "length 5"]);
    assert_error(array.view_mut(std::ops::Range { start: 4, end: 2 }), &["4..2"]);
    assert_error(array.view(..=usize::MAX), &["18446744073709551616"]);
    assert_error(array.copy_from(&particles(4)), &["5 rows were expected", "there are 4"]);
    assert_error(array.copy_to(&mut particles(6)), &["5 rows were expected", "there are 6"]);
    assert_error(
        array.copy_from_array(&upload(&device, &particles(2))),
        &["5 rows were expected", "there are 2"],
    );
    assert_error(array.set_shape(&[2, 3]), &["[2, 3]", "6", "5"]);
    assert_error(array.set_shape(&[1; 17]), &["17", "16"]);
    assert_error(array.set_shape(&[0, usize::MAX, 2]), &["overflows"]);
    assert_error(array.on(&Device::host().unwrap()).to_vec(), &["another device"]);
    assert_error(DeviceArray::<Particle>::zeroed(&device, usize::MAX / 8), &["27 bytes", "overflows"]);
    assert!(
        matches!(DeviceArray::<u8>::zeroed(&device, 1 << 60), Err(Error::OutOfMemory { requested, .. }) if requested == 1 << 60)
    );
    assert_eq!((array.to_vec().unwrap(), device.memory_stats().live_bytes), (particles(5), live));
}

#[test]
fn growing_is_amortised_and_keeps_the_rows() {
    let device = device();
    let mut array = DeviceArray::with_capacity(&device, 0).unwrap();
    let mut capacities = Vec::new();
    for chunk in particles(3000).chunks(10) {
        array.extend(chunk).unwrap();
        capacities.push(array.capacity());
    }
    capacities.dedup();
    assert!(capacities.len() <= 10, "{capacities:?}");
    assert_eq!(array.to_vec().unwrap(), particles(3000));

    array.truncate(2).unwrap();
    array.truncate(9).unwrap();
    array.resize(4, &particle(9)).unwrap();
    assert_eq!(array.to_vec().unwrap(), [0, 1, 9, 9].map(particle));
    assert_error(array.reserve(usize::MAX), &["overflows"]);
    assert_error(array.reshape(&[2, 2]).unwrap().extend(&[]), &["rank 1", "[2, 2]"]);
}

#[test]
fn growing_under_a_limit_takes_what_fits_or_changes_nothing() {
    let device = device();
    let mut array = upload(&device, &[1u8; 2048]);
    device.set_memory_limit(5000);
    array.extend(&[2]).unwrap();
    assert_error(array.extend(&[3; 1000]), &["5000"]);
    assert_eq!((array.len(), array.get(2048).unwrap()), (2049, 2));
}

#[test]
fn zip_and_unzip_keep_the_columns_where_they_are() {
    let device = device();
    let ids = upload(&device, &[4u32, 5]);
    let points = upload(&device, &[particle(1).pos, particle(2).pos]);
    let address = ids.lend(|loan| loan.columns()[0]).unwrap();
    let mut zipped = DeviceArray::zip((points, ids)).unwrap();
    assert_eq!(zipped.lend(|loan| loan.column("1").unwrap()).unwrap(), address);
    zipped.extend(&[(particle(3).pos, 6)]).unwrap();

    let (points, ids) = zipped.unzip();
    drop(points);
    assert_eq!(ids.to_vec().unwrap(), [4, 5, 6]);
    let refused = DeviceArray::zip((ids, upload(&device, &[true]))).unwrap_err();
    assert_eq!(refused.value.0.to_vec().unwrap(), [4, 5, 6]);
    assert_error::<()>(Err(refused.into()), &["[3]", "[1]"]);
    assert_eq!(device.memory_stats().live_bytes, 0);
}

#[test]
fn arrays_are_copied_between_devices_and_backends() {
    let records = particles(200_000);
    let first = device();
    let second = device();
    let host = Device::host().unwrap();
    let moved = upload(&first, &records).to_device(&host).unwrap().to_device(&second).unwrap();
    let mut back = DeviceArray::zeroed(&first, 10).unwrap();
    back.copy_from_array(&moved.view(150_000..150_010).unwrap()).unwrap();
    assert!(moved.device() == second && moved.to_vec().unwrap() == records);
    assert_eq!(back.to_vec().unwrap(), records[150_000..150_010]);
}

#[test]
fn one_function_reads_arrays_views_and_leases() {
    fn last<T: DeviceElt>(array: &ArrayBase<T, impl Storage>) -> T {
        array.as_view().view(array.len() - 1..).unwrap().get(0).unwrap()
    }
    fn shareable<T: Send + Sync>() {}
    shareable::<(Device, DeviceArray<u8>, View<u8>, ViewMut<u8>, Lease<u8>, Kernel<()>, MemoryTable, Error)>(
    );

    let device = device();
    let mut array = upload(&device, &[1, 2, 3]);
    let lease = MemoryTable::new(&device).acquire(&[9].into()).unwrap();
    assert_eq!(
        [last(&array), last(&array.view(..2).unwrap()), last(&array.view_mut(..1).unwrap()), last(&lease)],
        [3, 2, 1, 9]
    );
}

#[test]
fn an_unknown_backend_is_refused() {
    if !passed_in_child(&[("DEVICE_ELT_BACKEND", "metal")]) {
        assert_error(Device::new(), &["DEVICE_ELT_BACKEND", "metal"]);
    }
}

#[test]
fn a_missing_gpu_is_an_error_and_no_fallback() {
    assert!(matches!(Device::cuda(4096), Err(Error::Unavailable { .. })));
}
