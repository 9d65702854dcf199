//! Reductions and scans of whole records that are too wide for a thread's registers.

use anyhow::{Result, ensure};
use device_elt::{Device, DeviceArray, device, device_fn};

use crate::harness::{is_quick, report, time, time_each};

const NUMBERS: usize = 1 << 26;
/// The rows repeat after this many, which divides no length.
const PERIOD: usize = 4093;

pub fn run(device: &Device) -> Result<()> {
    let source = DeviceArray::<f32>::zeroed(device, NUMBERS)?;
    let mut target = DeviceArray::<f32>::zeroed(device, NUMBERS)?;
    let copy = time_each(10, || Ok(target.copy_from_array(&source)?))?;
    of_width::<24>(device, copy)?;
    if is_quick() {
        Ok(())
    } else {
        of_width::<64>(device, copy).and_then(|()| of_width::<1024>(device, copy))
    }
}

#[device_fn]
fn larger_items<const N: usize>(mut first: [f32; N], second: [f32; N]) -> [f32; N] {
    first.iter_mut().zip(&second).for_each(|(item, other)| *item = item.max(*other));
    first
}

/// `copy` is the time to copy as many numbers.
fn of_width<const N: usize>(device: &Device, copy: f64) -> Result<()> {
    let row = |number: usize| std::array::from_fn(|item| (number % PERIOD + item) as f32);
    let rows: Vec<[f32; N]> = (0..NUMBERS / N).map(row).collect();
    let array = DeviceArray::from_slice(device, &rows)?;
    let larger = device!(|first: [f32; N], second: [f32; N]| larger_items(first, second));

    let greatest = || array.iter().copied().reduce([0.0; N], larger);
    report(&format!("`reduce` of `[f32; {N}]`"), time(|| Ok(greatest()?))?, "half a copy", copy / 2.0);
    ensure!(greatest()? == row(PERIOD - 1), "the reduction is wrong");

    let running = || array.iter().copied().running_reduce(larger);
    report(&format!("`running_reduce` of `[f32; {N}]`"), time(|| Ok(running()?))?, "a copy", copy);
    let expected = (0..rows.len()).map(|number| row(number.min(PERIOD - 1)));
    ensure!(running()?.to_vec()?.into_iter().eq(expected), "the scan is wrong");
    Ok(())
}
