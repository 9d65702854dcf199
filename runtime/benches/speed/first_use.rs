//! What a new process pays for its first call of some code: with an empty kernel cache, and then again.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use device_elt::{Device, DeviceArray, device};

use crate::harness::{is_quick, medians, report, run_peer};
use crate::{kernels, many_leaves, rust};

/// Followed by a case's name, it makes this program time that case alone.
pub const ARGUMENT: &str = "--first-use";

type Embedding = [f32; 1024];
/// It prepares its arrays, and then gives the time from [`time_of`].
type Case = fn(&Device) -> Result<f64>;

const CASES: &[(&str, Case)] = &[
    ("a kernel in C++", kernels::first_use),
    ("the update of three columns", rust::first_update),
    ("the path tracer", rust::first_render),
    ("`map` of `[f32; 1024]`", map_wide),
    ("`reduce` of `[f32; 1024]`", reduce_wide),
    ("`reduce` of `[f32; 1024]` in C++", reduce_wide_in_cpp),
];

const ENUM_CASES: &[(&str, Case)] = &[
    ("`map` of `[Option<f32>; 512]`", many_leaves::map_readings),
    ("`reduce` of `[Option<f32>; 512]`", many_leaves::reduce_readings),
];

const FIELD_CASES: &[(&str, Case)] = &[
    ("`map` of 1,000 fields", many_leaves::map_fields),
    ("`reduce` of 1,000 fields", many_leaves::reduce_fields),
    ("combining two such rows in C++ by hand", many_leaves::combine_fields_by_hand),
];

pub fn run(_: &Device) -> Result<()> {
    time_in_new_processes(CASES)
}

pub fn run_many_leaves(_: &Device) -> Result<()> {
    time_in_new_processes(ENUM_CASES)?;
    if is_quick() { Ok(()) } else { time_in_new_processes(FIELD_CASES) }
}

fn time_in_new_processes(cases: &[(&str, Case)]) -> Result<()> {
    for (name, _) in cases {
        let cache = tempfile::tempdir()?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args([ARGUMENT, name])
            .env("DEVICE_ELT_CACHE_DIR", cache.path())
            .env("CUDA_CACHE_DISABLE", "1");
        let compiled = run_peer(&mut command)?["ready"];
        let [cached] = medians([&mut || Ok(run_peer(&mut command)?["ready"])])?;
        report(&format!("{name}, from the disk cache"), cached, "compiled", compiled);
    }
    Ok(())
}

pub fn run_case(device: &Device, name: &str) -> Result<()> {
    let mut cases = [CASES, ENUM_CASES, FIELD_CASES].into_iter().flatten();
    let (_, case) = cases.find(|(known, _)| *known == name).context("there is no such case")?;
    println!("ready {}", case(device)?);
    Ok(())
}

/// The call has one row, so its time is that of translating it, and of compiling or finding and loading its code.
pub fn time_of<R>(device: &Device, call: impl FnOnce() -> device_elt::Result<R>) -> Result<f64> {
    let start = Instant::now();
    call()?;
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64())
}

fn map_wide(device: &Device) -> Result<f64> {
    let rows = DeviceArray::<Embedding>::zeroed(device, 1)?;
    time_of(device, || rows.iter().map(device!(|row| row.map(|item| 2.0 * item))).collect())
}

fn reduce_wide(device: &Device) -> Result<f64> {
    let rows = DeviceArray::<Embedding>::zeroed(device, 1)?;
    let add = device!(|mut sum: Embedding, row: Embedding| {
        sum.iter_mut().zip(&row).for_each(|(sum, item)| *sum += item);
        sum
    });
    time_of(device, || rows.iter().copied().reduce([0.0; _], add))
}

fn reduce_wide_in_cpp(device: &Device) -> Result<f64> {
    let rows = DeviceArray::<Embedding>::zeroed(device, 1)?;
    let add = "auto sum = a; for (int n = 0; n < 1024; ++n) sum[n] += b[n]; return sum;";
    // SAFETY: the body stays within its arrays.
    time_of(device, || unsafe { rows.reduce([0.0; _], (), add) })
}
