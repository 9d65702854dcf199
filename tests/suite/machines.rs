//! Machines that lack something, or have it in another place.

use std::os::unix::fs::PermissionsExt;

use device_elt::param::ArrayMut;
use device_elt::{Device, DeviceArray, Program, device};

use crate::support::*;

const ANSWER: &str =
    r#"extern "C" __global__ void answer(ArrayMut<int> out) { if (thread_index() == 0) out[0] = 42; }"#;

fn check_that_kernels_run(device: &Device) {
    let mut out = DeviceArray::zeroed(device, 1).unwrap();
    // SAFETY: one thread writes the one row.
    unsafe { device.kernel::<(ArrayMut<i32>,)>("answer", ANSWER).unwrap().launch(1, (&mut out,)).unwrap() };
    assert_eq!(out.get(0).unwrap(), 42);
}

#[test]
fn without_a_gpu_or_its_compiler_auto_takes_the_host_and_says_why() {
    if passed_in_child(&[("DEVICE_ELT_NVRTC", "/dev/null/libnvrtc.so")]) {
        return;
    }
    // SAFETY: this process runs no other test, and has started no thread that reads the environment.
    unsafe {
        ["DEVICE_ELT_BACKEND", "DEVICE_ELT_CHECK_ARCH"]
            .into_iter()
            .for_each(|name| std::env::remove_var(name))
    };
    let device = Device::auto().unwrap();
    let expected = if Device::cuda(0).is_ok() { "NVRTC is not" } else { "the CUDA driver is not" };
    let reason = device.fallback_reason().unwrap().to_string();
    assert!(device.ordinal().is_none() && reason.starts_with(expected), "{reason}");
    check_that_kernels_run(&device);
    assert!(Device::host().unwrap().fallback_reason().is_none());
}

#[test]
fn a_missing_nvrtc_is_named_with_a_command_that_installs_it() {
    if !passed_in_child(&[("DEVICE_ELT_NVRTC", "/dev/null/libnvrtc.so"), ("DEVICE_ELT_CHECK_ARCH", "sm_61")])
    {
        let parts = [
            "/dev/null/libnvrtc.so",
            "pip install 'cuda-toolkit[nvrtc]==12.*'",
            "cuda-nvrtc cuda-version=12",
        ];
        assert_error(Device::host().unwrap().compile(&Program::new("")), &parts);
    }
}

#[test]
fn the_host_compiler_may_be_named_by_a_relative_path() {
    if passed_in_child(&[("CXX", "./mycxx")]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::env::set_current_dir(&folder).unwrap();
    std::fs::write("mycxx", format!("#!/bin/sh\n[ $1 = --version ] && echo {folder:?}\nexec c++ \"$@\"\n"))
        .unwrap();
    std::fs::set_permissions("mycxx", PermissionsExt::from_mode(0o700)).unwrap();
    check_that_kernels_run(&Device::host().unwrap());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "counts descriptors in /proc")]
fn on_the_host_modules_hold_no_descriptors_and_share_no_globals() {
    if passed_in_child(&[]) {
        return;
    }
    let source = r#"__device__ int calls;
        extern "C" __global__ void count(ArrayMut<int> out) { if (thread_index() == 0) out[0] += ++calls; }"#;
    let device = Device::host().unwrap();
    let mut total = DeviceArray::zeroed(&device, 1).unwrap();
    let load = |_| {
        let kernel = device.kernel::<(ArrayMut<i32>,)>("count", source).unwrap();
        // SAFETY: one thread changes the one row.
        unsafe { kernel.launch(1, (&mut total,)).unwrap() };
        kernel
    };
    let _kernels: Vec<_> = (0..200).map(load).collect();
    assert_eq!(total.get(0).unwrap(), 200);
    assert!(std::fs::read_dir("/proc/self/fd").unwrap().count() < 50);
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn gpu_that_nvrtc_does_not_know_runs_ptx_without_a_pool() {
    if passed_in_child(&[("DEVICE_ELT_MAX_ARCH", "sm_75"), ("DEVICE_ELT_POOL", "0")]) {
        return;
    }
    let device = Device::cuda(0).unwrap();
    assert_error(
        device.compile(&Program::new("#if __CUDA_ARCH__ == 750\n#error for Turing\n#endif")),
        &["Turing"],
    );
    check_that_kernels_run(&device);
    assert_error(device.kernel::<(ArrayMut<f32>,)>("answer", ANSWER), &["takes ArrayMut<int>"]);
    let mut numbers = device.indices(100_000).map(device!(|row| 99_999 - row as u32)).collect().unwrap();
    numbers.sort().unwrap();
    assert!(numbers.to_vec().unwrap().into_iter().eq(0..100_000));
    assert_eq!(device.memory_stats().reserve_bytes / (1 << 20), 0);
}

#[test]
#[cfg(feature = "cuda")]
fn arrays_and_streams_convert_safely_with_cust() {
    use cust::memory::DeviceBuffer;
    use cust::stream::StreamFlags;

    let device = Device::cuda(0).unwrap();
    let _context = cust::quick_init().unwrap();
    let (ours, theirs) = device.new_cust_stream().unwrap();
    assert_eq!(theirs.get_flags().unwrap(), StreamFlags::NON_BLOCKING);
    for values in [&[1.5f32, 2.5, 3.5][..], &[]] {
        let mut array = DeviceArray::from_cust(&ours, &DeviceBuffer::from_slice(values).unwrap()).unwrap();
        array.iter_mut().for_each(device!(|value| *value *= 2.0)).unwrap();
        let doubled: Vec<_> = values.iter().map(|value| value * 2.0).collect();
        assert_eq!(array.to_cust().unwrap().as_host_vec().unwrap(), doubled);
    }
    assert_error(upload(&device, &[[1u8; 2]]).to_cust(), &["one column", "has 2"]);
    assert_error(Device::host().unwrap().wrap_cust_stream(theirs), &["only with a GPU"]);
}
