//! Plain records to and from a slice, on so few threads that the GPU splits and merges them.

use std::thread;

use anyhow::{Result, ensure};
use cust::context::{Context, CurrentContext};
use cust::memory::{AsyncCopyDestination, CopyDestination, DeviceBuffer, LockedBuffer};
use cust::stream::{Stream, StreamFlags};
use device_elt::{Device, DeviceArray, DeviceElt};

use crate::harness::{medians, once};
use crate::transfers::{
    Standard, faster_of, python_transfers, report_both, standard_records, transfer_rows, with_huge_pages,
};

const STAGE_BYTES: usize = 4 << 20;

/// The standard record, which a skipped field keeps from being plain.
#[derive(DeviceElt, Clone, PartialEq)]
struct SplitByThreads(Standard, #[device_elt(skip)] ());

pub fn run(device: &Device) -> Result<()> {
    let records = standard_records(transfer_rows());
    one_thread_by_page_size(device, &records)?;
    by_thread_count(device, &records)?;
    device.set_transfer_threads(thread::available_parallelism()?.get());
    Ok(())
}

/// Takes turns with the baselines in Rust, since the host's pace drifts by more than they differ from us.
fn by_thread_count(device: &Device, records: &[Standard]) -> Result<()> {
    let not_plain = Vec::from_iter(records.iter().map(|&record| SplitByThreads(record, ())));
    let mut bytes = vec![1; size_of_val(records)];
    for threads in [1, 2, 4] {
        device.set_transfer_threads(threads);
        let mut array = DeviceArray::zeroed(device, records.len())?;
        let mut not_plain_array = DeviceArray::zeroed(device, records.len())?;
        let mut by_hand = StagedCopy::new(&mut bytes, threads)?;
        let uploads = medians([
            &mut || once(|| Ok(array.copy_from(records)?)),
            &mut || once(|| by_hand.on_all_threads(Share::upload)),
            &mut || once(|| Ok(not_plain_array.copy_from(&not_plain)?)),
        ])?;
        let mut back = vec![Standard::default(); records.len()];
        let mut not_plain_back = vec![SplitByThreads(Standard::default(), ()); records.len()];
        let downloads = medians([
            &mut || once(|| Ok(array.copy_to(&mut back)?)),
            &mut || once(|| by_hand.on_all_threads(Share::download)),
            &mut || once(|| Ok(not_plain_array.copy_to(&mut not_plain_back)?)),
        ])?;
        ensure!(back == records && not_plain_back == not_plain, "other records came back");
        drop(by_hand);
        ensure!(bytes.iter().all(|&byte| byte == 1), "other bytes came back");

        let [times, copying, splitting] = std::array::from_fn(|index| [uploads[index], downloads[index]]);
        let case = format!(", threads: {threads}");
        if let Some(peers) = python_transfers()? {
            report_both(&case, times, "CuPy or PyTorch", faster_of(peers));
        }
        report_both(&case, times, "only copying the bytes", copying);
        report_both(&case, times, "splitting on the host", splitting);
    }
    Ok(())
}

/// CuPy and PyTorch use the driver's copy, on NumPy's arrays. NumPy asks for huge pages, and a `Vec` does not.
fn one_thread_by_page_size(device: &Device, records: &[Standard]) -> Result<()> {
    fn filled<T: Clone>(len: usize, item: T, has_huge_pages: bool) -> Vec<T> {
        let mut items = if has_huge_pages { with_huge_pages(len) } else { Vec::new() };
        items.resize(len, item);
        items
    }
    device.set_transfer_threads(1);
    let mut array = DeviceArray::from_slice(device, records)?;
    let mut buffer = DeviceBuffer::from_slice(&vec![1u8; size_of_val(records)])?;
    for (pages, has_huge_pages) in [("small", false), ("huge", true)] {
        let mut back = filled(records.len(), Standard::default(), has_huge_pages);
        let mut bytes = filled(buffer.len(), 0, has_huge_pages);
        let [download, drivers_download] =
            medians([&mut || once(|| Ok(array.copy_to(&mut back)?)), &mut || {
                once(|| Ok(buffer.copy_to(&mut bytes)?))
            }])?;
        // An upload that did nothing must not pass the check below.
        array = DeviceArray::zeroed(device, records.len())?;
        let [upload, drivers_upload] = medians([&mut || once(|| Ok(array.copy_from(&back)?)), &mut || {
            once(|| Ok(buffer.copy_from(&bytes)?))
        }])?;
        ensure!(back == records && array.to_vec()? == records, "other records came back");
        ensure!(bytes.iter().all(|&byte| byte == 1), "other bytes came back");
        let case = format!(", {pages} pages, threads: 1");
        report_both(&case, [upload, download], "the driver's copy alone", [drivers_upload, drivers_download]);
        if let Some(peers) = python_transfers()? {
            report_both(&case, [upload, download], "CuPy or PyTorch", faster_of(peers));
        }
    }
    Ok(())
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

/// A copy through pinned buffers by hand, on several threads. Each thread's share is whole stages.
struct StagedCopy<'a> {
    shares: Vec<Share<'a>>,
    context: Context,
}

impl<'a> StagedCopy<'a> {
    fn new(bytes: &'a mut [u8], threads: usize) -> Result<Self> {
        let stage = || {
            anyhow::Ok((LockedBuffer::new(&0, STAGE_BYTES)?, Stream::new(StreamFlags::NON_BLOCKING, None)?))
        };
        let mut shares = Vec::new();
        for host in bytes.chunks_mut(bytes.len() / threads) {
            shares.push(Share {
                device: DeviceBuffer::from_slice(host)?,
                host,
                stages: [stage()?, stage()?],
            });
        }
        Ok(Self { shares, context: Context::new(cust::device::Device::get_device(0)?)? })
    }

    fn on_all_threads(&mut self, copy: fn(&mut Share<'a>) -> Result<()>) -> Result<()> {
        let context = &self.context;
        thread::scope(|scope| {
            let work = move |share| {
                CurrentContext::set_current(context)?;
                copy(share)
            };
            let threads =
                Vec::from_iter(self.shares.iter_mut().map(|share| scope.spawn(move || work(share))));
            threads.into_iter().try_for_each(|thread| thread.join().expect("a copy does not panic"))
        })
    }
}
