//! Sorts, scans, sums and filters of plain numbers beside CUB, and what a `map` costs the host.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use device_elt::{Device, DeviceArray, DeviceElt, Layout, SortKey, device};

use crate::cuda_peers::cuda_peer;
use crate::harness::{report, time};
use crate::ops::mix;
use crate::streams::beside_bare_launch;

const POWERS: [u32; 4] = [12, 16, 20, 24];

/// One length, and CUB's times.
struct Cases<'a> {
    device: &'a Device,
    power: u32,
    cub: &'a HashMap<String, f64>,
}

impl Cases<'_> {
    fn column<T>(&self, value: impl Fn(usize) -> T) -> Vec<T> {
        (0..1 << self.power).map(value).collect()
    }

    /// Reports the time of `work`, and returns its result. `name` is the peer's.
    fn time<R>(&self, name: &str, work: impl Fn() -> device_elt::Result<R>) -> Result<R> {
        self.time_beside(name, name, work)
    }

    fn time_beside<R>(&self, name: &str, peer: &str, work: impl Fn() -> device_elt::Result<R>) -> Result<R> {
        let theirs = self.cub[&format!("{peer} {}", 1 << self.power)];
        report(&format!("{name}, 2^{}", self.power), time(|| Ok(work()?))?, "CUB", theirs);
        Ok(work()?)
    }

    fn sort<K: SortKey + Ord + Copy>(&self, name: &str, key: impl Fn(usize) -> K) -> Result<()> {
        let keys = self.column(key);
        let device_keys = DeviceArray::from_slice(self.device, &keys)?;
        let numbers = DeviceArray::from_slice(self.device, &self.column(|row| row as u32))?;
        let order = self.time(name, || numbers.sorted_by_key(&device_keys))?.to_vec()?;
        // As many rows as there are, strictly rising, are each row once and in a stable order.
        let pairs: Vec<_> = order.into_iter().map(|row| (keys[row as usize], row)).collect();
        ensure!(pairs.len() == keys.len() && pairs.is_sorted_by(|a, b| a < b), "the {name} is wrong");
        Ok(())
    }

    fn scans_and_sum(&self) -> Result<()> {
        let integers = self.column(mix);
        let bits = self.column(|row| (mix(row) >> 31) as f32);
        let device_integers = DeviceArray::from_slice(self.device, &integers)?;
        let device_bits = DeviceArray::from_slice(self.device, &bits)?;
        let totals = self.time("scan of `u32`", || device_integers.iter().running_sum())?.to_vec()?;
        ensure!(totals == running(&integers, u32::wrapping_add), "the scan of integers is wrong");
        let float_totals = self.time("scan of `f32`", || device_bits.iter().running_sum())?.to_vec()?;
        ensure!(float_totals == running(&bits, |a, b| a + b), "the scan of floats is wrong");
        let sum = self.time("sum", || device_integers.iter().sum())?;
        ensure!(totals.last() == Some(&sum), "the sum is wrong");
        Ok(())
    }

    fn filter(&self) -> Result<()> {
        let mut values = self.column(mix);
        let array = DeviceArray::from_slice(self.device, &values)?;
        let mask = DeviceArray::from_slice(self.device, &self.column(|row| mix(row) >> 31 == 1))?;
        values.retain(|value| value >> 31 == 1);
        let by_mask = self.time("filter by a mask", || array.filter(&mask))?;
        let in_chain = self.time_beside("filter by a mask, in a chain", "filter by a mask", || {
            array.iter().zip(&mask).filter_map(device!(|(&x, &keep)| keep.then_some(x))).collect()
        })?;
        let by_test =
            self.time("filter by a test", || array.iter().filter(device!(|x| **x >> 31 == 1)).collect())?;
        for kept in [by_mask, in_chain, by_test] {
            ensure!(kept.to_vec()? == values, "a filter is wrong");
        }
        Ok(())
    }
}

fn running<T: Copy + Default>(values: &[T], add: impl Fn(T, T) -> T) -> Vec<T> {
    let mut total = T::default();
    let next = |&value| {
        total = add(total, value);
        total
    };
    values.iter().map(next).collect()
}

pub fn run(device: &Device) -> Result<()> {
    let cub = cuda_peer("numbers")?;
    for power in POWERS {
        let cases = Cases { device, power, cub: &cub };
        cases.sort("sort by `u32`", mix)?;
        cases.sort("sort by `u64`", |row| u64::from(mix(!row)) << 32 | u64::from(mix(row)))?;
        cases.sort("sort by `u32` under 2^16", |row| mix(row) >> 16)?;
        cases.scans_and_sum()?;
        cases.filter()?;
    }
    map_cost(device, 1.5f32)?;
    map_cost(device, [2.5f32; 10])
}

/// Of one row, so that the GPU keeps up. It includes allocating and freeing the result.
fn map_cost<T: DeviceElt + PartialEq>(device: &Device, value: T) -> Result<()> {
    let array = DeviceArray::filled(device, 1, &value)?;
    let columns = Layout::of::<T>().leaves().len();
    // SAFETY: the body returns its argument.
    let copy = || unsafe { array.map::<T, _>((), "return a;") };
    let [ours, bare] = beside_bare_launch(columns, || copy().map(drop))?;
    report(&format!("host time of a C++ `map`, columns: {columns}"), ours, "a bare launch", bare);
    ensure!(copy()?.get(0)? == value, "the map is wrong");
    Ok(())
}
