//! The memory limit, and giving memory back.

use std::sync::Arc;

use device_elt::{Device, DeviceArray, Error, MemoryTable};

use crate::support::*;

#[test]
fn the_limit_counts_one_opened_device_and_its_clones() {
    let (device, other) = (device(), device());
    device.clone().set_memory_limit(8192);
    let _held = (upload(&device, &[0u8; 5120]), upload(&other, &[0u8; 20_000]));
    let refused = DeviceArray::<u32>::zeroed(&device, 1024);
    assert!(matches!(refused, Err(Error::OutOfMemory { requested: 4096, in_use: 5120, allowed: 8192, .. })));
    device.set_memory_limit(usize::MAX);
    DeviceArray::<u32>::zeroed(&device, 1024).unwrap();
    assert_eq!((device.memory_stats().limit_bytes, device.memory_stats().peak_bytes), (None, 9216));
}

#[test]
fn stalled_at_the_limit_an_allocation_waits_for_a_queued_free() {
    let device = device();
    let gate = Gate::new(&device);
    let slow = device.new_stream().unwrap();
    device.set_memory_limit(4096);
    gate.stall(&slow);
    let stalled = slow.record().unwrap();
    drop(DeviceArray::<u8>::zeroed(&slow, 4096).unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| gate.open_later());
        DeviceArray::<u8>::zeroed(&device, 4096).unwrap();
        assert!(stalled.is_done().unwrap());
    });
}

#[test]
fn trim_returns_idle_entries_the_reserve_and_the_staging() {
    let device = device();
    let host = Arc::<[_]>::from(particles(100_000));
    let table = MemoryTable::new(&device);
    table.acquire(&host).unwrap();
    assert!(device.memory_stats().staging_bytes > 0);
    device.trim().unwrap();
    let stats = device.memory_stats();
    assert_eq!(
        (stats.live_bytes, stats.reserve_bytes, stats.staging_bytes, table.contains(&host)),
        (0, 0, 0, false)
    );
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn large_a_full_gpu_evicts_and_waits_for_frees_before_it_fails() {
    let device = Device::cuda(0).unwrap();
    let host = Arc::<[u64]>::from(vec![1; 1 << 27]);
    let table = MemoryTable::new(&device);
    let other = device.new_stream().unwrap();
    table.acquire(&host).unwrap();
    let mut held = Vec::new();
    let error = loop {
        match DeviceArray::<u64>::zeroed(&device, 1 << 27) {
            Ok(array) => held.push(array),
            Err(error) => break error,
        }
    };
    assert!(
        matches!(error, Error::OutOfMemory { in_use, .. } if in_use == held.len() << 30)
            && !table.contains(&host)
    );
    held.truncate(held.len() - 2);
    assert_eq!(DeviceArray::<u64>::zeroed(&other, 1 << 28).unwrap().get(9).unwrap(), 0);
}

#[test]
fn an_array_that_cannot_double_grows_by_a_smaller_factor() {
    const LEN: usize = 100_000;
    let device = device();
    device.set_memory_limit(LEN * 5 / 2);
    let mut array = DeviceArray::<u8>::zeroed(&device, LEN).unwrap();
    array.extend(&[1]).unwrap();
    let capacity = array.capacity();
    (0..1000).for_each(|_| array.extend(&[2]).unwrap());
    assert_eq!((array.capacity(), array.get(LEN).unwrap(), array.get(LEN + 1000).unwrap()), (capacity, 1, 2));
}

#[test]
fn the_scratch_of_a_scatter_follows_its_indices() {
    const LEN: usize = 1 << 20;
    let device = device();
    device.set_memory_limit(2 * LEN);
    let mut array = DeviceArray::<u8>::zeroed(&device, LEN).unwrap();
    let indices: Vec<_> = (0..5000).map(|row| row % 1700 * 600).collect();
    let values: Vec<_> = (0..5000).map(|row| (row % 251) as u8).collect();
    array.scatter(&upload::<usize>(&device, &indices), &upload(&device, &values)).unwrap();
    let mut expected = vec![0; LEN];
    indices.into_iter().zip(values).for_each(|(index, value)| expected[index] = value);
    assert_rows(&array.to_vec().unwrap(), &expected, "the scatter");
}
