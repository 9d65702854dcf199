//! Plain records to and from a slice, on so few threads that the GPU splits and merges them.

use std::thread;

use anyhow::{Result, ensure};
use cust::context::{Context, CurrentContext};
use cust::memory::{AsyncCopyDestination, DeviceBuffer, LockedBuffer};
use cust::stream::{Stream, StreamFlags};
use device_elt::{Device, DeviceArray, DeviceElt};

use crate::harness::{medians, once};
use crate::transfers::{Standard, report_both, standard_records, transfer_rows};

const STAGE_BYTES: usize = 4 << 20;

/// The standard record, which a skipped field keeps from being plain.
#[derive(DeviceElt, Clone, PartialEq)]
struct SplitByThreads(Standard, #[device_elt(skip)] ());

/// Takes turns with the baselines, since the host's pace drifts by more than they differ from us.
pub fn run(device: &Device) -> Result<()> {
    let records = standard_records(transfer_rows());
    let not_plain = Vec::from_iter(records.iter().map(|&record| SplitByThreads(record, ())));
    let mut bytes = vec![1; size_of_val(&records[..])];
    for threads in [1, 2, 4] {
        device.set_transfer_threads(threads);
        let mut array = DeviceArray::zeroed(device, records.len())?;
        let mut not_plain_array = DeviceArray::zeroed(device, records.len())?;
        let mut by_hand = StagedCopy::new(&mut bytes, threads)?;
        let uploads = medians([
            &mut || once(|| Ok(array.copy_from(&records)?)),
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
        report_both(&case, times, "only copying the bytes", copying);
        report_both(&case, times, "splitting on the host", splitting);
    }
    device.set_transfer_threads(thread::available_parallelism()?.get());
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
