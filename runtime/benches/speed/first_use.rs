//! What a new process pays for its first call of some code: with an empty kernel cache, and then again.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use device_elt::{Device, DeviceArray, device};

use crate::harness::{medians, report, run_peer};
use crate::{kernels, rust};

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

pub fn run(_: &Device) -> Result<()> {
    for (name, _) in CASES {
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
    let (_, case) = CASES.iter().find(|(known, _)| *known == name).context("there is no such case")?;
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
