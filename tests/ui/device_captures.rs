use device_elt::{DeviceArray, Result, device};

fn changes_a_value(array: &DeviceArray<f32>) -> Result<f32> {
    let mut total = 0.0;
    array.iter().for_each(device!(|x| total += x))?;
    Ok(total)
}

fn changes_an_array(array: &DeviceArray<f32>, other: &mut DeviceArray<f32>) -> Result<()> {
    array.iter().for_each(device!(|x| other[0] = *x))
}

fn changes_through_a_method(array: &DeviceArray<f32>, mut pair: [f32; 2]) -> Result<()> {
    array.iter().for_each(device!(|x| pair.fill(*x)))
}

fn captures_a_vec(array: &DeviceArray<usize>, table: Vec<f32>) -> Result<f32> {
    array.iter().map(device!(|index| table[*index])).sum()
}

fn calls_a_closure_of_the_host(array: &DeviceArray<f32>) -> Result<f32> {
    let double = |x: f32| 2.0 * x;
    array.iter().map(device!(|x| double(*x))).sum()
}

fn main() {}
