//! Plain records that cross the link whole: from pinned memory, and wide ones.

use anyhow::{Result, ensure};
use cust::memory::{CopyDestination, DeviceBuffer, LockedBuffer};
use device_elt::{Device, DeviceArray, PinnedVec};

use crate::harness::{medians, once};
use crate::transfers::{Standard, link_times, ours, report_both, standard_records, transfer_rows};

pub fn run(device: &Device) -> Result<()> {
    let records = standard_records(transfer_rows());
    let byte_count = size_of_val(&records[..]);
    pinned(device, &records)?;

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
