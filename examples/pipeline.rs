//! Streams more data than the memory limit through upload, kernel and download, on three streams.
//! No event appears: the runtime sees which work touches the same chunk, and orders that.

use device_elt::param::ArrayMut;
use device_elt::{Device, DeviceArray, DeviceElt, HostArray};
use indicatif::ProgressBar;

const ROWS: usize = 1 << 24;
const CHUNK: usize = 1 << 19;
const IN_FLIGHT: usize = 3;
const LIMIT: usize = 32 << 20;

const SOURCE: &str = r#"
extern "C" __global__ void calibrate(ArrayMut<Reading> readings, float gain) {
    size_t i = thread_index();
    if (i >= len(readings)) return;
    readings.volts[i] = readings.raw[i] * gain;
    readings.clipped[i] = readings.raw[i] == 4095;
}"#;

#[derive(DeviceElt)]
struct Reading {
    time: u64,
    raw: u16,
    volts: f32,
    clipped: bool,
}

fn main() -> anyhow::Result<()> {
    let device = Device::auto()?;
    device.set_memory_limit(LIMIT);
    let (up, compute, down) = (device.new_stream()?, device.new_stream()?, device.new_stream()?);
    let calibrate = device.kernel::<(ArrayMut<Reading>, f32)>("calibrate", SOURCE)?.on(&compute);

    let mut input = HostArray::<Reading>::zeroed(&device, ROWS)?;
    input.column_mut::<u16>("raw")?.iter_mut().zip((0..4096).cycle()).for_each(|(raw, value)| *raw = value);
    let mut output = HostArray::zeroed(&device, ROWS)?;
    let mut chunks =
        (0..IN_FLIGHT).map(|_| DeviceArray::zeroed(&up, CHUNK)).collect::<Result<Vec<_>, _>>()?;

    let progress = ProgressBar::new(ROWS as u64);
    let mut downloads = Vec::new();
    for (index, start) in (0..ROWS).step_by(CHUNK).enumerate() {
        let chunk = &mut chunks[index % IN_FLIGHT];
        let rows = start..start + CHUNK;
        chunk.copy_from_host(&input, rows.clone())?;
        // SAFETY: each thread checks its index, and touches only its own row.
        unsafe { calibrate.launch(CHUNK, (&mut *chunk, 0.5))? };
        downloads.push(chunk.on(&down).copy_to_host(&mut output, rows)?);
    }
    for download in downloads {
        download.wait()?;
        progress.inc(CHUNK as u64);
    }
    progress.finish();

    let clipped = output.column::<u8>("clipped")?.iter().filter(|&&flag| flag == 1).count();
    let total = ROWS * device_elt::Layout::of::<Reading>().row_bytes();
    let peak = device.memory_stats().peak_bytes;
    println!(
        "{} MiB went through {} MiB of {device}; {clipped} readings are clipped",
        total >> 20,
        peak >> 20
    );
    anyhow::ensure!(clipped == ROWS / 4096, "the count is wrong");
    Ok(())
}
