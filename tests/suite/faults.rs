//! What follows a fault. It takes a GPU's whole context, so these run in a process of their own.

use std::sync::{Arc, LazyLock};

use device_elt::param::ArrayMut;
use device_elt::{Device, DeviceArray, HostArray, MemoryTable};

use crate::support::*;

#[test]
fn after_a_fault_every_call_says_that_the_context_is_lost() {
    if passed_in_child(&[]) {
        return;
    }
    let source = r#"extern "C" __global__ void fail(ArrayMut<int> a) {
        __syncthreads();
        if (thread_index() == 70) __trap();
        __syncthreads();
    }"#;
    let device = device();
    let fail = device.kernel::<(ArrayMut<i32>,)>("fail", source).unwrap();
    let stream = device.new_stream().unwrap();
    let mut array = upload(&device, &[1, 2]);
    let mut host = HostArray::zeroed(&device, 2).unwrap();
    let table = MemoryTable::new(&device);
    let cached = Arc::<[u8]>::from([1]);
    let gate = Gate::new(&device);
    table.bind(&cached).unwrap();
    gate.stall(&device);
    // SAFETY: a trap is defined behaviour.
    unsafe { fail.launch(256, (&mut array,)).unwrap() };
    let download = array.on(&stream).copy_to_host(&mut host, ..).unwrap();
    gate.open();

    let lost = &["context is lost"];
    assert_error(pollster::block_on(async { download.await }), lost);
    assert_error(host.get(0), lost);
    assert_error(array.to_vec(), lost);
    assert_error(array.copy_from(&[3, 4]), lost);
    // SAFETY: as above.
    assert_error(unsafe { fail.launch(1, (&mut array,)) }, lost);
    assert_error(DeviceArray::<u8>::zeroed(&device, 0), lost);
    assert_error(table.acquire(&cached), lost);
    assert_error(device.kernel::<(ArrayMut<i32>,)>("fail", source), lost);
    assert_error(device.new_stream(), lost);
    assert_error(stream.record(), lost);
    assert_error(device.synchronize(), lost);
    assert_error(array.free(), lost);
    drop(table);
    assert_eq!(device.memory_stats().live_bytes, 0);
}

#[test]
fn on_the_host_a_failed_assertion_gives_its_line() {
    let device = Device::host().unwrap();
    let kernel = device
        .kernel::<(i32,)>("check", "extern \"C\" __global__ void check(int n) {\nassert(n < 3);\n}")
        .unwrap();
    // SAFETY: a failed assertion is defined behaviour.
    unsafe { kernel.launch(1, (3,)).unwrap() };
    assert_error(device.synchronize(), &["context is lost", "line 2", "n < 3"]);
}

#[test]
fn a_device_in_a_static_lets_the_process_exit() {
    static DEVICE: LazyLock<Device> = LazyLock::new(device);
    static ARRAY: LazyLock<DeviceArray<Particle>> =
        LazyLock::new(|| DeviceArray::from_slice(&DEVICE, &particles(100_000)).unwrap());
    if !passed_in_child(&[]) {
        assert_eq!(ARRAY.try_clone().unwrap().len(), 100_000);
    }
}
