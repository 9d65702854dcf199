use device_elt::{DeviceArray, Result, device};

fn reads_what_it_writes(array: &mut DeviceArray<f32>) -> Result<()> {
    array.iter_mut().for_each(device!(|x| *x += array[0]))
}

fn zips_with_itself(array: &mut DeviceArray<f32>) -> Result<()> {
    array.iter_mut().zip(&*array).for_each(device!(|(to, from)| *to += from))
}

fn changes_a_shared_row(array: &DeviceArray<f32>) -> Result<()> {
    array.iter().for_each(device!(|x| *x = 0.0))
}

fn main() {}
