//! Plain records that cross the link whole: from pinned memory, from a slice with few threads, and wide ones.

use std::thread;

use anyhow::{Result, ensure};
use cust::context::CurrentContext;
use cust::memory::{AsyncCopyDestination, CopyDestination, DeviceBuffer, LockedBuffer};
use cust::stream::{Stream, StreamFlags};
use device_elt::{Device, DeviceArray, DeviceElt, PinnedVec};

use crate::harness::{medians, once, time};
use crate::transfers::{
    Standard, faster_of, link_times, ours, python_transfers, report_both, standard_records, transfer_rows,
};

const STAGE_BYTES: usize = 4 << 20;

/// The standard record, which a skipped field keeps from being plain.
#[derive(DeviceElt, Clone, PartialEq)]
struct SplitByThreads(Standard, #[device_elt(skip)] ());

pub fn run(device: &Device) -> Result<()> {
    let records = standard_records(transfer_rows());
    let byte_count = size_of_val(&records[..]);
    pinned(device, &records)?;

    let not_plain = Vec::from_iter(records.iter().map(|&record| SplitByThreads(record, ())));
    let mut back = vec![Standard::default(); records.len()];
    let mut not_plain_back = not_plain.clone();
    let mut bytes = vec![1; byte_count];
    for threads in [1, 2, 4] {
        device.set_transfer_threads(threads);
        let case = format!(", threads: {threads}");
        let times = ours(device, &records, &mut back)?;
        if let Some(peers) = python_transfers()? {
            report_both(&case, times, "CuPy or PyTorch", faster_of(peers));
        }
        if threads == 1 {
            report_both(&case, times, "the driver's copy of a `Vec`", pageable_times(&mut bytes)?);
        }
        report_both(&case, times, "only copying the bytes", bytes_through_staging(&mut bytes, threads)?);
        report_both(&case, times, "splitting on the host", ours(device, &not_plain, &mut not_plain_back)?);
    }
    device.set_transfer_threads(thread::available_parallelism()?.get());

    let link = link_times(byte_count)?;
    report_both(", `[f32; 64]`", wide::<64>(device, byte_count)?, "the link", link);
    report_both(", `[f32; 768]`", wide::<768>(device, byte_count)?, "the link", link);
    report_both(", `[f32; 1024]`", wide::<1024>(device, byte_count)?, "the link", link);
    Ok(())
}

/// Takes turns with the link, since on a shared host the link's own time drifts by more than the two differ.
fn pinned(device: &Device, records: &[Standard]) -> Result<()> {
    let mut pinned = PinnedVec::from_slice(device, records)?;
    let mut array = DeviceArray::zeroed(device, records.len())?;
    let mut host_words = LockedBuffer::new(&1u64, size_of_val(records) / 8)?;
    let mut device_words = DeviceBuffer::from_slice(&host_words)?;
    let [upload, link_up] =
        medians([&mut || once(|| Ok(array.copy_from_pinned(&pinned, ..)?)), &mut || {
            once(|| Ok(device_words.copy_from(&host_words[..])?))
        }])?;
    pinned.fill(Standard::default());
    let [download, link_down] =
        medians([&mut || once(|| Ok(array.copy_to_pinned(&mut pinned, ..)?)), &mut || {
            once(|| Ok(device_words.copy_to(&mut host_words[..])?))
        }])?;
    ensure!(pinned[..] == *records, "other records came back");
    report_both(", `PinnedVec`", [upload, download], "the link", [link_up, link_down]);
    Ok(())
}

fn wide<const WIDTH: usize>(device: &Device, byte_count: usize) -> Result<[f64; 2]> {
    let len = byte_count / size_of::<[f32; WIDTH]>();
    let records = Vec::from_iter((0..len).map(|row| std::array::from_fn(|item| (row + item) as f32)));
    ours::<[f32; WIDTH]>(device, &records, &mut vec![[0.0; WIDTH]; len])
}

/// The copies that CuPy and PyTorch make, but on a `Vec`'s small pages. NumPy asks for huge ones.
fn pageable_times(bytes: &mut [u8]) -> Result<[f64; 2]> {
    let mut buffer = DeviceBuffer::from_slice(bytes)?;
    Ok([time(|| Ok(buffer.copy_from(bytes)?))?, time(|| Ok(buffer.copy_to(bytes)?))?])
}

/// One thread's share of a copy, with two pinned buffers that it uses in turn.
struct Share<'a> {
    host: &'a mut [u8],
    device: DeviceBuffer<u8>,
    stages: [(LockedBuffer<u8>, Stream); 2],
}

impl Share<'_> {
    fn upload(&mut self) -> Result<()> {
        for (number, chunk) in self.host.chunks(STAGE_BYTES).enumerate() {
            let (stage, stream) = &mut self.stages[number % 2];
            stream.synchronize()?;
            stage.copy_from_slice(chunk);
            // SAFETY: the stream is waited for before the stage is used again.
            unsafe {
                self.device
                    .index(number * STAGE_BYTES..(number + 1) * STAGE_BYTES)
                    .async_copy_from(&stage[..], stream)?
            };
        }
        Ok(())
    }

    fn download(&mut self) -> Result<()> {
        let count = self.host.len() / STAGE_BYTES;
        for number in 0..=count {
            if number < count {
                let (stage, stream) = &mut self.stages[number % 2];
                // SAFETY: the stream is waited for before the stage is read.
                unsafe {
                    self.device
                        .index(number * STAGE_BYTES..(number + 1) * STAGE_BYTES)
                        .async_copy_to(&mut stage[..], stream)?
                };
            }
            if let Some(arrived) = number.checked_sub(1) {
                let (stage, stream) = &self.stages[arrived % 2];
                stream.synchronize()?;
                self.host[arrived * STAGE_BYTES..][..STAGE_BYTES].copy_from_slice(stage);
            }
        }
        Ok(())
    }
}

/// The times for `threads` to copy `bytes` up and down, by hand. Each thread's share is whole stages.
fn bytes_through_staging(bytes: &mut [u8], threads: usize) -> Result<[f64; 2]> {
    let stage =
        || anyhow::Ok((LockedBuffer::new(&0, STAGE_BYTES)?, Stream::new(StreamFlags::NON_BLOCKING, None)?));
    let mut shares = Vec::new();
    for host in bytes.chunks_mut(bytes.len() / threads) {
        shares.push(Share { device: DeviceBuffer::from_slice(host)?, host, stages: [stage()?, stage()?] });
    }
    let context = cust::context::Context::new(cust::device::Device::get_device(0)?)?;
    let mut on_all_threads = |copy: fn(&mut Share<'_>) -> Result<()>| {
        time(|| {
            thread::scope(|scope| {
                let work = |share| {
                    CurrentContext::set_current(&context)?;
                    copy(share)
                };
                let threads = Vec::from_iter(shares.iter_mut().map(|share| scope.spawn(move || work(share))));
                threads.into_iter().try_for_each(|thread| thread.join().expect("a copy does not panic"))
            })
        })
    };
    let times = [on_all_threads(|share| share.upload())?, on_all_threads(|share| share.download())?];
    ensure!(shares.iter().all(|share| share.host.iter().all(|&byte| byte == 1)), "other bytes came back");
    Ok(times)
}
