use device_elt::{DeviceArray, Result, device};

fn enumerate_after_filter(array: &DeviceArray<f32>) -> Result<usize> {
    array.iter().filter(device!(|x| **x > 0.0)).enumerate().count()
}

fn closure_without_the_macro(array: &DeviceArray<f32>) -> Result<()> {
    array.iter().for_each(|_| ())
}

fn main() {}
