use device_elt::{DeviceArray, Result, device, device_fn};

#[device_fn]
fn halve(x: f32) -> f32 {
    x / 2.0
}

fn function_as_a_value(array: &DeviceArray<Option<f32>>) -> Result<DeviceArray<Option<f32>>> {
    array.iter().map(device!(|x| x.map(halve))).collect()
}

mod step {}

#[device_fn]
fn step() {}

fn main() {}
