//! What the tests share.

use std::fmt::Debug;

use device_elt::{Device, DeviceArray, DeviceElt, Result};

pub fn device() -> Device {
    Device::new().unwrap()
}

pub fn upload<T: DeviceElt>(device: &Device, records: &[T]) -> DeviceArray<T> {
    DeviceArray::from_slice(device, records).unwrap()
}

/// Asserts that a closure over each of some inputs, by value, gives on the device what it gives on the host.
macro_rules! same_as_host {
    ($inputs:expr, $($closure:tt)*) => {{
        let inputs: Vec<_> = $inputs.into_iter().collect();
        let array = $crate::support::upload(&$crate::support::device(), &inputs);
        let got = array.iter().copied().map(device_elt::device!($($closure)*)).collect().unwrap().to_vec().unwrap();
        let expected: Vec<_> = inputs.iter().copied().map($($closure)*).collect();
        $crate::support::assert_same(&inputs, &got, &expected);
    }};
}

/// Compares by `Debug`, which tells all floats apart but the NaNs.
#[track_caller]
pub fn assert_same<I: Debug, T: Debug>(inputs: &[I], got: &[T], expected: &[T]) {
    assert!(!inputs.is_empty() && got.len() == expected.len());
    for ((input, got), expected) in inputs.iter().zip(got).zip(expected) {
        assert_eq!(format!("{got:?}"), format!("{expected:?}"), "for {input:?}; the host's is on the right");
    }
}

/// Asserts that it is an error whose message holds all of `parts`.
#[track_caller]
pub fn assert_error<T>(result: Result<T>, parts: &[&str]) {
    let Err(error) = result else { panic!("no error; expected one with {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}

pub fn pairs<A: Copy, B: Copy>(first: &[A], second: &[B]) -> Vec<(A, B)> {
    first.iter().flat_map(|&a| second.iter().map(move |&b| (a, b))).collect()
}
