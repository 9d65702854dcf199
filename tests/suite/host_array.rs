//! Pinned arrays and asynchronous transfers.

use device_elt::{Device, DeviceArray, HostArray};

use crate::support::*;

#[test]
fn it_holds_records_as_typed_columns() {
    let device = device();
    let mut expected = particles(150_000);
    let mut host = HostArray::from_slice(&device, &expected).unwrap();
    assert!(host.column::<i16>("charge").unwrap().iter().eq(expected.iter().map(|p| &p.charge)));
    host.column_mut::<f32>("pos.z").unwrap()[7] = 0.5;
    host.set(9, &particle(1)).unwrap();
    (expected[7].pos.z, expected[9]) = (0.5, particle(1));
    assert!(host.to_vec().unwrap() == expected);

    host.column_mut::<u8>("alive").unwrap()[140_000] = 3;
    assert_error(host.get(140_000), &["row 140000", "3 is not a bool"]);
    assert_error(host.get(150_000), &["index 150000"]);
    assert_error(host.column::<u32>("pos.x"), &["stored as f32, not u32"]);
    assert_error(host.column::<f32>("pos.w"), &["pos.w", "pos.z"]);
    assert_eq!(HostArray::<Particle>::from_slice(&device, &[]).unwrap().column::<f64>("mass").unwrap(), []);
}

#[test]
fn stalled_a_transfer_returns_at_once_and_host_access_waits_for_it() {
    let device = device();
    let gate = Gate::new(&device);
    let mut array = DeviceArray::zeroed(&device, 3).unwrap();
    let mut source = HostArray::from_slice(&device, &particles(8)).unwrap();
    let mut target = HostArray::zeroed(&device, 4).unwrap();
    gate.stall(&device);
    let up = array.copy_from_host(&source, 5..).unwrap();
    std::mem::forget(array.copy_to_host(&mut target, 1..).unwrap());
    assert!(!up.is_done().unwrap());
    assert_eq!(source.get(5).unwrap(), particle(5));
    std::thread::scope(|scope| {
        scope.spawn(|| source.set(5, &particle(0)).unwrap());
        scope.spawn(|| assert_eq!(target.column::<u32>("id").unwrap(), [0, 5, 6, 7]));
        gate.open_later();
    });
}

#[test]
fn stalled_a_transfer_is_awaited() {
    let device = device();
    let gate = Gate::new(&device);
    let mut host = HostArray::zeroed(&device, 2).unwrap();
    let array = upload(&device, &[4u8, 5]);
    gate.stall(&device);
    let download = array.copy_to_host(&mut host, ..).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| gate.open_later());
        pollster::block_on(async { download.clone().await }).unwrap();
        assert!(download.is_done().unwrap());
    });
    assert_eq!(host.to_vec().unwrap(), [4, 5]);
}

#[test]
fn stalled_everything_may_be_dropped_during_a_transfer() {
    let device = device();
    let records = particles(100_000);
    let gate = Gate::new(&device);
    let stream = device.new_stream().unwrap();
    let source = HostArray::from_slice(&device, &records).unwrap();
    let mut target = HostArray::zeroed(&device, 100_000).unwrap();
    let (mut array, mut unwanted) =
        (DeviceArray::zeroed(&stream, 100_000).unwrap(), HostArray::zeroed(&device, 100_000).unwrap());
    gate.stall(&stream);
    array.copy_from_host(&source, ..).unwrap();
    array.copy_to_host(&mut unwanted, ..).unwrap();
    array.copy_to_host(&mut target, ..).unwrap();
    drop((source, unwanted, array, stream, device));
    gate.open();
    assert!(target.to_vec().unwrap() == records);
}

#[test]
fn rows_and_devices_must_match() {
    let device = device();
    let mut array = upload(&device, &[1u8, 2]);
    let host = HostArray::zeroed(&device, 3).unwrap();
    assert_error(array.copy_from_host(&host, ..), &["2", "3"]);
    assert_error(array.copy_from_host(&host, 2..4), &["2..4"]);
    assert_error(
        array.copy_from_host(&HostArray::zeroed(&Device::host().unwrap(), 2).unwrap(), ..),
        &["host array", "another device"],
    );
    assert_eq!(array.to_vec().unwrap(), [1, 2]);
}
