//! Bins, histograms, groups and lists beside CUB, and an upload of lists beside a flat one.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use device_elt::{Device, DeviceArray, Ragged, device};

use crate::cuda_peers::cuda_peer;
use crate::harness::{medians, once, report, time};
use crate::ops::mix;
use crate::transfers::{ROWS, standard_records, transfer_rows};

pub fn run(device: &Device) -> Result<()> {
    let cub = cuda_peer("lists")?;
    for bins in [16, 1 << 20] {
        by_key(device, &cub, bins)?;
    }
    for mean in [4, 100, 100_000] {
        by_list(device, &cub, "alike", mean, mean)?;
    }
    by_list(device, &cub, "one has half", ROWS / 2, 100)?;
    upload(device)
}

fn by_key(device: &Device, cub: &HashMap<String, f64>, bins: usize) -> Result<()> {
    let keys: Vec<_> = (0..ROWS).map(|row| mix(row) % bins as u32).collect();
    let mut expected = vec![Vec::new(); bins];
    keys.iter().zip(0u32..).for_each(|(&key, row)| expected[key as usize].push(row));
    let keys = DeviceArray::from_slice(device, &keys)?;
    let values = device.indices(ROWS).map(device!(|row| row as u32)).collect()?;
    let show = |ours: &str, seconds, theirs: &str, call| {
        report(&format!("`{ours}`, {bins} keys"), seconds, call, cub[&format!("{theirs} {bins}")]);
    };

    show("binned", time(|| Ok(values.binned(&keys, bins)?))?, "binned", "`SortPairs` and a search");
    ensure!(values.binned(&keys, bins)?.to_vecs()? == expected, "the bins are wrong");
    show("histogram", time(|| Ok(keys.iter().histogram(bins)?))?, "histogram", "`HistogramEven`");
    ensure!(
        keys.iter().histogram(bins)?.to_vec()?.into_iter().eq(expected.iter().map(Vec::len)),
        "wrong counts"
    );

    let add = device!(|a: u32, b: u32| a.wrapping_add(b));
    let calls = "`SortPairs` and `ReduceByKey`";
    show("reduce_by_bin", time(|| Ok(values.reduce_by_bin(&keys, bins, 0, add)?))?, "reduce by key", calls);
    show("reduce_by_key", time(|| Ok(values.reduce_by_key(&keys, 0, add)?))?, "reduce by key", calls);
    let sums: Vec<_> = expected.iter().map(|rows| wrapping_sum(rows)).collect();
    ensure!(values.reduce_by_bin(&keys, bins, 0, add)?.to_vec()? == sums, "the bins' sums are wrong");
    let (found, totals) = values.reduce_by_key(&keys, 0, add)?;
    let pairs = found.to_vec()?.into_iter().zip(totals.to_vec()?);
    ensure!(pairs.eq((0..).zip(sums).filter(|&(key, _)| !expected[key as usize].is_empty())), "wrong sums");
    Ok(())
}

fn wrapping_sum(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, &value| sum.wrapping_add(value))
}

/// Of lists that hold `ROWS` in all. The first has `first`, and the others up to twice `mean`.
fn offsets(first: usize, mean: usize) -> Vec<usize> {
    let mut offsets = vec![0, first];
    while let Some(&end @ ..ROWS) = offsets.last() {
        offsets.push(ROWS.min(end + mix(offsets.len()) as usize % (2 * mean + 1)));
    }
    offsets
}

fn by_list(
    device: &Device,
    cub: &HashMap<String, f64>,
    shape: &str,
    first: usize,
    mean: usize,
) -> Result<()> {
    let offsets = offsets(first, mean);
    let mut values = (0..ROWS).map(mix).collect::<Vec<_>>();
    let lists = Ragged::from_parts(
        DeviceArray::from_slice(device, &offsets)?,
        DeviceArray::from_slice(device, &values)?,
    )?;
    let show = |ours: &str, seconds, theirs: &str, call| {
        let case = format!("`{ours}`, of about {mean}, {shape}");
        report(&case, seconds, call, cub[&format!("{theirs}, {shape} {mean}")]);
    };
    show("sum_lists", time(|| Ok(lists.sum_lists()?))?, "sum", "`DeviceSegmentedReduce`");
    let sums = offsets.array_windows().map(|&[start, end]| wrapping_sum(&values[start..end]));
    ensure!(sums.eq(lists.sum_lists()?.to_vec()?), "the lists' sums are wrong");

    let mut sorted = lists.try_clone()?;
    let mut sort_anew = || {
        sorted.values_mut().copy_from_array(&lists.values())?;
        device.synchronize()?;
        once(|| Ok(sorted.sort_lists()?))
    };
    let [seconds] = medians([&mut sort_anew])?;
    show("sort_lists", seconds, "sort", "`DeviceSegmentedSort`");
    offsets.array_windows().for_each(|&[start, end]| values[start..end].sort_unstable());
    ensure!(sorted.values().to_vec()? == values, "the lists are not sorted");
    Ok(())
}

fn upload(device: &Device) -> Result<()> {
    let records = standard_records(transfer_rows());
    let mut offsets = offsets(100, 100);
    offsets.retain(|&offset| offset < records.len());
    offsets.push(records.len());
    let lists: Vec<_> = offsets.array_windows().map(|&[start, end]| records[start..end].to_vec()).collect();
    let [ragged, flat] = medians([&mut || once(|| Ok(Ragged::from_lists(device, &lists)?)), &mut || {
        once(|| Ok(DeviceArray::from_slice(device, &records)?))
    }])?;
    report("upload of lists of about 100 records", ragged, "the same records flat", flat);
    ensure!(Ragged::from_lists(device, &lists)?.values().to_vec()? == records, "other records came back");
    Ok(())
}
