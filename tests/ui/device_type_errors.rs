use device_elt::{DeviceArray, Result, device, device_fn};

#[device_fn]
fn wrong_result(x: f32) -> u32 {
    x.sqrt()
}

#[device_fn]
fn wrong_argument(x: f32) -> u32 {
    wrong_result(x > 0.0)
}

#[device_fn]
fn wrong_operand(x: f32, n: u32) -> f32 {
    x * n
}

#[device_fn]
fn unknown_method(x: f32) -> f32 {
    x.squared()
}

#[device_fn]
fn unknown_variable(x: f32) -> f32 {
    x + y
}

#[device_fn]
fn unknown_function(x: f32) -> f32 {
    missing(x)
}

fn unknown_field(array: &DeviceArray<(f32, f32)>) -> Result<f32> {
    array.iter().map(device!(|pair| pair.2)).sum()
}

fn wrong_test(array: &DeviceArray<f32>) -> Result<usize> {
    array.iter().filter(device!(|x| x.abs())).count()
}

fn main() {}
