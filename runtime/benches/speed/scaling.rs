//! The host's costs of bookkeeping, at the usual size and at ten times that. Each time is for one item, so a
//! ratio near 1 means that the whole cost is linear.

use std::future::IntoFuture;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Instant;

use anyhow::{Result, ensure};
use device_elt::param::Texture;
use device_elt::{Device, DeviceArray, Event, LaunchConfig, MemoryTable, Stream};

use crate::harness::{medians, once, report};

const USUAL: usize = 1000;

const SOURCE: &str = r#"
extern "C" __global__ void look(Texture<float>) {}
extern "C" __global__ void nap(unsigned milliseconds) { while (milliseconds--) __nanosleep(1000000); }"#;

/// Gives the seconds for so many items.
type Case = fn(&Device, usize) -> Result<f64>;

pub fn run(_: &Device) -> Result<()> {
    let cases: [(&str, Case); 5] = [
        ("a hit in a memory table", table_hits),
        ("evicting a table's entry", evictions),
        ("dropping a textured array behind a busy stream", textured_drops),
        ("a one-row `extend` where doubling does not fit", extends),
        ("awaiting one event from one more future", futures),
    ];
    for (name, case) in cases {
        // Its limit and its streams must not slow the other sections.
        let device = Device::cuda(0)?;
        let each = |count: usize| Ok(case(&device, count)? / count as f64);
        let [large, usual] = medians([&mut || each(10 * USUAL), &mut || each(USUAL)])?;
        report(&format!("{name}, among {}", 10 * USUAL), large, &format!("among {USUAL}"), usual);
    }
    Ok(())
}

fn full_table(device: &Device, count: usize) -> Result<(MemoryTable, Vec<Arc<[u32]>>)> {
    let table = MemoryTable::new(device);
    let hosts: Vec<Arc<[u32]>> = (0..count).map(|index| [index as u32].into()).collect();
    hosts.iter().try_for_each(|host| table.acquire(host).map(drop))?;
    device.synchronize()?;
    Ok((table, hosts))
}

fn table_hits(device: &Device, count: usize) -> Result<f64> {
    let (table, hosts) = full_table(device, count)?;
    once(|| Ok(hosts.iter().try_for_each(|host| table.acquire(host).map(drop))?))
}

fn evictions(device: &Device, count: usize) -> Result<f64> {
    let (table, hosts) = full_table(device, count)?;
    let seconds = once(|| Ok(device.trim()?))?;
    ensure!(!hosts.iter().any(|host| table.contains(host)), "an entry was not evicted");
    Ok(seconds)
}

/// Keeps `stream` busy for longer than a case takes, and gives the end of that.
fn keep_busy(stream: &Stream) -> Result<Event> {
    let nap = stream.device().kernel::<(u32,)>("nap", SOURCE)?;
    // SAFETY: it touches no memory.
    unsafe { nap.on(stream).launch(LaunchConfig::grid([1; 3], [1; 3]), (300,))? };
    Ok(stream.record()?)
}

/// The seconds of `work`, all of which must have passed before `busy` is reached.
fn while_busy(busy: &Event, work: impl FnOnce()) -> Result<f64> {
    let start = Instant::now();
    work();
    let seconds = start.elapsed().as_secs_f64();
    ensure!(!busy.is_done()?, "the work took {seconds} s, so it may have waited for the stream");
    busy.wait()?;
    Ok(seconds)
}

fn textured_drops(device: &Device, count: usize) -> Result<f64> {
    let look = device.kernel::<(Texture<f32>,)>("look", SOURCE)?;
    let arrays = (0..count).map(|_| DeviceArray::zeroed(device, 1)).collect::<Result<Vec<_>, _>>()?;
    // SAFETY: it does nothing.
    arrays.iter().try_for_each(|array| unsafe { look.launch(1, (array,)) })?;
    while_busy(&keep_busy(device)?, || drop(arrays))
}

/// The array is ten thousand times as long as the rows that are added.
fn extends(device: &Device, count: usize) -> Result<f64> {
    let len = 10_000 * count;
    device.set_memory_limit(len * size_of::<u32>() * 5 / 2);
    let mut array = DeviceArray::<u32>::zeroed(device, len)?;
    let seconds = once(|| Ok((0..count).try_for_each(|_| array.extend(&[7]))?))?;
    ensure!(array.get(len + count - 1)? == 7, "the last row is wrong");
    Ok(seconds)
}

fn futures(device: &Device, count: usize) -> Result<f64> {
    let busy = keep_busy(device)?;
    let mut futures: Vec<_> = (0..count).map(|_| busy.clone().into_future()).collect();
    let mut context = Context::from_waker(Waker::noop());
    while_busy(&busy, || futures.iter_mut().for_each(|future| _ = Pin::new(future).poll(&mut context)))
}
