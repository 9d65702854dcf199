//! Records to columns and back, beside the link and the peers.

use std::hint::black_box;
use std::sync::Arc;
use std::thread;

use anyhow::{Result, ensure};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream};
use cust::memory::{CopyDestination, DeviceBuffer, LockedBuffer};
use device_elt::{Device, DeviceArray, DeviceElt, HostArray, Layout};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::corpus::*;
use crate::harness::{is_quick, medians, once, report, time};

pub const ROWS: usize = 1 << 24;

/// How many standard records a transfer is timed with.
pub fn transfer_rows() -> usize {
    if is_quick() { ROWS / 8 } else { ROWS }
}

#[derive(DeviceElt, Clone, Copy, Default, PartialEq)]
pub struct Standard {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub vx: f32,
    pub vy: f32,
    pub vz: f32,
    pub charge: f32,
    pub id: u32,
    pub mass: f64,
    pub alive: bool,
}

fn standard_record(row: usize) -> Standard {
    let [x, y, z, vx, vy, vz, charge] = std::array::from_fn(|index| (row % 65_521 + index) as f32);
    let id = row as u32;
    let mass = row as f64 / 2.0;
    let alive = !row.is_multiple_of(3);
    Standard { x, y, z, vx, vy, vz, charge, id, mass, alive }
}

pub fn standard_records(len: usize) -> Vec<Standard> {
    (0..len).map(standard_record).collect()
}

impl Random for Standard {
    fn random(rng: &mut SmallRng) -> Self {
        standard_record(u32::random(rng) as usize)
    }
}

/// The time to copy `bytes` from and to pinned memory.
pub fn link_times(bytes: usize) -> Result<[f64; 2]> {
    let mut pinned = LockedBuffer::new(&1u64, bytes / 8)?;
    let mut buffer = DeviceBuffer::from_slice(&pinned)?;
    Ok([time(|| Ok(buffer.copy_from(&pinned[..])?))?, time(|| Ok(buffer.copy_to(&mut pinned[..])?))?])
}

/// Our upload and download, checked. Like the peers', they go into memory that exists.
pub fn ours<T: DeviceElt + PartialEq>(device: &Device, records: &[T], back: &mut [T]) -> Result<[f64; 2]> {
    let mut array = DeviceArray::zeroed(device, records.len())?;
    let upload = time(|| Ok(array.copy_from(records)?))?;
    let download = time(|| Ok(array.copy_to(back)?))?;
    ensure!(back == records, "other records came back");
    Ok([upload, download])
}

pub fn report_both(case: &str, ours: [f64; 2], baseline: &str, theirs: [f64; 2]) {
    report(&format!("upload{case}"), ours[0], baseline, theirs[0]);
    report(&format!("download{case}"), ours[1], baseline, theirs[1]);
}

/// What a program does without us: a buffer for each field, allocated once. The fields are split in
/// one pass, into vectors that are kept, so no page is faulted in on the clock.
macro_rules! by_hand {
    ($($field:ident: $ty:ty),*) => {
        #[derive(Default)]
        struct Fields { $($field: Vec<$ty>),* }

        impl Fields {
            fn split(&mut self, records: &[Standard]) {
                $(self.$field.resize(records.len(), Default::default());)*
                $(let $field = &mut self.$field[..records.len()];)*
                for (row, record) in records.iter().enumerate() {
                    $($field[row] = record.$field;)*
                }
            }

            fn merge(&self, records: &mut [Standard]) {
                $(let $field = &self.$field[..records.len()];)*
                for (row, record) in records.iter_mut().enumerate() {
                    *record = Standard { $($field: $field[row]),* };
                }
            }
        }

        fn with_cust(records: &[Standard], back: &mut [Standard]) -> Result<[f64; 2]> {
            let mut fields = Fields::default();
            fields.split(records);
            $(let mut $field = DeviceBuffer::from_slice(&fields.$field)?;)*
            let upload = time(|| {
                fields.split(records);
                $($field.copy_from(&fields.$field)?;)*
                Ok(())
            })?;
            let download = time(|| {
                $($field.copy_to(&mut fields.$field)?;)*
                fields.merge(back);
                Ok(())
            })?;
            Ok([upload, download])
        }

        fn with_cudarc(stream: &Arc<CudaStream>, records: &[Standard], back: &mut [Standard]) -> Result<[f64; 2]> {
            let mut fields = Fields::default();
            fields.split(records);
            $(let mut $field: CudaSlice<$ty> = stream.clone_htod(&fields.$field)?;)*
            let upload = time(|| {
                fields.split(records);
                $(stream.memcpy_htod(&fields.$field, &mut $field)?;)*
                Ok(())
            })?;
            let download = time(|| {
                $(stream.memcpy_dtoh(&$field, &mut fields.$field)?;)*
                stream.synchronize()?;
                fields.merge(back);
                Ok(())
            })?;
            Ok([upload, download])
        }
    };
}

by_hand!(x: f32, y: f32, z: f32, vx: f32, vy: f32, vz: f32, charge: f32, id: u32, mass: f64, alive: bool);

/// The times of cust and of cudarc, checked.
fn rust_peers(records: &[Standard], back: &mut [Standard]) -> Result<[[f64; 2]; 2]> {
    back.fill(Standard::default());
    let cust = with_cust(records, back)?;
    ensure!(back == records, "cust gave other records back");
    back.fill(Standard::default());
    let cudarc = with_cudarc(&CudaContext::new(0)?.default_stream(), records, back)?;
    ensure!(back == records, "cudarc gave other records back");
    Ok([cust, cudarc])
}

pub fn faster_of([first, second]: [[f64; 2]; 2]) -> [f64; 2] {
    [first[0].min(second[0]), first[1].min(second[1])]
}

const PAGE: usize = 4096;

/// An empty vector with room for `len` items, in huge pages where the system has them.
pub fn with_huge_pages<T>(len: usize) -> Vec<T> {
    let mut memory = Vec::<T>::with_capacity(len);
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(PAGE);
    let bytes = (len * size_of::<T>()).saturating_sub(skipped) / PAGE * PAGE;
    // SAFETY: the pages are ours, and the advice does not change what they hold.
    unsafe { libc::madvise(start.wrapping_add(skipped).cast(), bytes, libc::MADV_HUGEPAGE) };
    memory
}

/// New memory in huge pages, of which all cores have touched each page.
fn fault_in(bytes: usize) -> Result<Vec<u8>> {
    let mut memory = with_huge_pages::<u8>(bytes);
    let pages = memory.spare_capacity_mut();
    let share = bytes.div_ceil(thread::available_parallelism()?.get());
    thread::scope(|scope| {
        for part in pages.chunks_mut(share) {
            scope.spawn(|| part.iter_mut().step_by(PAGE).for_each(|byte| _ = byte.write(1)));
        }
    });
    Ok(black_box(memory))
}

pub fn standard(device: &Device) -> Result<()> {
    let records = standard_records(transfer_rows());
    let mut back = vec![Standard::default(); records.len()];
    let link = link_times(size_of_val(&records[..]))?;
    let times = ours(device, &records, &mut back)?;
    report_both("", times, "the link", link);
    let array = DeviceArray::from_slice(device, &records)?;
    let [to_vec, first_touch] = medians([&mut || once(|| Ok(array.to_vec()?)), &mut || {
        once(|| fault_in(size_of_val(&records[..])))
    }])?;
    report("`to_vec`", to_vec, "the link", link[1]);
    report("`to_vec`", to_vec, "only faulting its pages in", first_touch);
    ensure!(array.to_vec()? == records, "other records came back");

    let peers @ [cust, cudarc] = rust_peers(&records, &mut back)?;
    report_both("", times, "cust", cust);
    report_both("", times, "cudarc", cudarc);
    for threads in [1, 4, 16] {
        device.set_transfer_threads(threads);
        report_both(
            &format!(", threads: {threads}"),
            ours(device, &records, &mut back)?,
            "the faster of both",
            faster_of(peers),
        );
    }
    device.set_transfer_threads(thread::available_parallelism()?.get());
    Ok(())
}

/// The time for all cores to split and to merge as many records, each going over a few that stay in its
/// own cache. That is what the processor alone allows.
fn in_cache<T: DeviceElt + Clone>(device: &Device, records: &[T]) -> Result<[f64; 2]> {
    let cores = thread::available_parallelism()?.get();
    let len = (384 << 10) / size_of::<T>();
    let share = |_| Ok((HostArray::zeroed(device, len)?, records[..len].to_vec()));
    let mut shares = (0..cores).map(share).collect::<Result<Vec<_>>>()?;
    let passes = records.len() / len / cores;
    let mut on_all_cores = |pass: fn(&mut HostArray<T>, &mut [T]) -> device_elt::Result<()>| {
        time(|| {
            thread::scope(|scope| {
                let threads: Vec<_> = (shares.iter_mut())
                    .map(|(columns, records)| {
                        scope.spawn(|| (0..passes).try_for_each(|_| pass(columns, records)))
                    })
                    .collect();
                threads
                    .into_iter()
                    .try_for_each(|thread| Ok(thread.join().expect("a pass does not panic")?))
            })
        })
    };
    Ok([
        on_all_cores(|columns, records| columns.copy_from(records))?,
        on_all_cores(|columns, records| columns.copy_to(records))?,
    ])
}

/// Each type takes turns with as many bytes of plain `u64`. Nothing is split there, so that is what the
/// host's memory allows a staged transfer at the moment.
pub fn corpus(device: &Device) -> Result<()> {
    /// The records repeat after this many, which is far more than a branch predictor can learn.
    const DISTINCT: usize = 300_007;
    fn run<T: DeviceElt + Random + Clone + PartialEq>(
        device: &Device,
        name: &str,
        link: [f64; 2],
    ) -> Result<()> {
        let bytes = transfer_rows() * size_of::<Standard>();
        let len = bytes / size_of::<T>().max(Layout::of::<T>().row_bytes());
        let mut rng = SmallRng::seed_from_u64(1);
        let distinct: Vec<_> = (0..DISTINCT).map(|_| T::random(&mut rng)).collect();
        let records: Vec<_> = (0..len).map(|row| distinct[row % DISTINCT].clone()).collect();
        let mut back = vec![records[0].clone(); len];
        let mut array = DeviceArray::zeroed(device, len)?;
        let mut words = vec![1u64; bytes / 8];
        let mut plain = DeviceArray::zeroed(device, bytes / 8)?;
        let [up, plain_up] = medians([&mut || once(|| Ok(array.copy_from(&records)?)), &mut || {
            once(|| Ok(plain.copy_from(&words)?))
        }])?;
        let [down, plain_down] = medians([&mut || once(|| Ok(array.copy_to(&mut back)?)), &mut || {
            once(|| Ok(plain.copy_to(&mut words)?))
        }])?;
        ensure!(back == records && words.iter().all(|&word| word == 1), "other records came back");
        report_both(&format!(", {name}"), [up, down], "the link", link);
        report_both(&format!(", {name}"), [up, down], "plain `u64`", [plain_up, plain_down]);
        report_both(&format!(", {name}"), [up, down], "the same work in cache", in_cache(device, &records)?);
        Ok(())
    }
    let link = link_times(transfer_rows() * size_of::<Standard>())?;
    run::<Standard>(device, "standard", link)?;
    run::<MaterialPoint>(device, "material point", link)?;
    run::<MolecularPair>(device, "molecular pair", link)?;
    run::<Atom>(device, "atom", link)?;
    run::<Ray>(device, "ray", link)?;
    run::<Material>(device, "material", link)?;
    run::<Jones<f32>>(device, "complex matrix", link)?;
    run::<LidarPoint>(device, "LiDAR point", link)?;
    run::<LineItem>(device, "line item", link)
}

fn resident_bytes() -> Result<usize> {
    Ok(std::fs::read_to_string("/proc/self/statm")?.split(' ').nth(1).unwrap_or_default().parse::<usize>()?
        * 4096)
}

/// From one row to four times the standard array.
pub fn sizes(device: &Device) -> Result<()> {
    let most_rows = if is_quick() { transfer_rows() } else { 4 * ROWS };
    let records = standard_records(most_rows);
    let mut back = vec![Standard { id: 1, ..Standard::default() }; most_rows];
    for power in [0, 4, 8, 10, 12, 13, 14, 15, 16, 17, 18, 19, 20, 22, 24, 26]
        .into_iter()
        .filter(|power| 1 << power <= most_rows)
    {
        let records = &records[..1 << power];
        let back = &mut back[..1 << power];
        let peers = faster_of(rust_peers(records, back)?);
        back.fill(Standard::default());
        report_both(&format!(", 2^{power} rows"), ours(device, records, back)?, "cust or cudarc", peers);
    }
    Ok(())
}

/// Ten times the standard array, which takes about 16 GiB of host memory.
pub fn tenfold(device: &Device) -> Result<()> {
    let rows = if is_quick() { ROWS / 64 } else { ROWS };
    let records = standard_records(10 * rows);
    let mut back = vec![Standard { id: 1, ..Standard::default() }; records.len()];
    let before = resident_bytes()?;
    let [standard, tenfold] = [rows, 10 * rows].map(|len| ours(device, &records[..len], &mut back[..len]));
    report_both(
        ", ten times the rows",
        tenfold?,
        "ten standard arrays",
        standard?.map(|seconds| 10.0 * seconds),
    );
    let grown = resident_bytes()?.saturating_sub(before);
    let stats = device.memory_stats();
    let payload = records.len() * Layout::of::<Standard>().row_bytes();
    eprintln!(
        "At ten times the rows: {} MiB of columns, {} MiB at the device's peak, {} MiB of staging, \
         {} MiB more resident on the host.",
        payload >> 20,
        stats.peak_bytes >> 20,
        stats.staging_bytes >> 20,
        grown >> 20
    );
    Ok(())
}
