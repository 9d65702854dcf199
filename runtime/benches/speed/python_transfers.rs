//! Plain records to and from a slice, beside CuPy and PyTorch.
//!
//! One thread's pace drifts by more than we differ from them, so they take turns with us, from a process of their own.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use cust::memory::DeviceBuffer;
use cust::sys::{CUresult, cuMemcpyDtoH_v2, cuMemcpyHtoD_v2};
use device_elt::{Device, DeviceArray};

use crate::harness::{PYTHON_PEERS, is_quick, medians_of_rounds, once, report};
use crate::transfers::{ROWS, Standard, standard_records, with_huge_pages};

/// On one thread we are within a few percent of them, so that needs more rounds.
const CLOSE_ROUNDS: usize = 11;
const ROUNDS: usize = 3;

/// The peers' downloads end in the driver's own copy, so that is timed too.
pub fn on_one_thread(device: &Device) -> Result<()> {
    let Some(peers) = Peers::start()? else { return Ok(()) };
    let records = standard_records(ROWS);
    let driver = DriversCopy::of(&records)?;
    device.set_transfer_threads(1);
    let array = time_upload(device, &records, &peers, 1)?;

    // NumPy asks for huge pages, and a `Vec` does not.
    for (pages, mut back) in [("small", Vec::new()), ("huge", with_huge_pages(ROWS))] {
        back.resize(ROWS, Standard::default());
        // One buffer can be several percent faster than another, so the driver writes to the same one.
        let back = RefCell::new(back);
        let [drivers, cupy, ours, torch] = medians_of_rounds(
            CLOSE_ROUNDS,
            [
                &mut || once(|| driver.download(&mut back.borrow_mut())),
                &mut || peers.time("CuPy download"),
                &mut || once(|| Ok(array.copy_to(&mut back.borrow_mut()[..])?)),
                &mut || peers.time("PyTorch download"),
            ],
        )?;
        // Each would hide a failure of the other, so each is checked alone.
        let mut back = back.into_inner();
        back.fill(Standard::default());
        array.copy_to(&mut back)?;
        ensure!(back == records, "other records came back");
        back.fill(Standard::default());
        driver.download(&mut back)?;
        ensure!(back == records, "the driver gave other records back");
        let case = format!("download, threads: 1, {pages} pages");
        report(&case, ours, "CuPy or PyTorch", cupy.min(torch));
        report(&case, ours, "the driver's copy alone", drivers);
    }
    device.set_transfer_threads(thread::available_parallelism()?.get());
    peers.finish()
}

pub fn on_more_threads(device: &Device) -> Result<()> {
    let Some(peers) = Peers::start()? else { return Ok(()) };
    let records = standard_records(ROWS);
    let mut back = vec![Standard::default(); ROWS];
    for threads in [2, 4, thread::available_parallelism()?.get()] {
        device.set_transfer_threads(threads);
        let array = time_upload(device, &records, &peers, threads)?;
        back.fill(Standard::default());
        let [ours, cupy, torch] = medians_of_rounds(
            ROUNDS,
            [
                &mut || once(|| Ok(array.copy_to(&mut back)?)),
                &mut || peers.time("CuPy download"),
                &mut || peers.time("PyTorch download"),
            ],
        )?;
        ensure!(back == records, "other records came back");
        report(&format!("download, threads: {threads}"), ours, "CuPy or PyTorch", cupy.min(torch));
    }
    peers.finish()
}

/// Reports the upload, and gives the array, so that a download can check it.
fn time_upload(
    device: &Device,
    records: &[Standard],
    peers: &Peers,
    threads: usize,
) -> Result<DeviceArray<Standard>> {
    let mut array = DeviceArray::zeroed(device, records.len())?;
    let [ours, cupy, torch] = medians_of_rounds(
        if threads == 1 { CLOSE_ROUNDS } else { ROUNDS },
        [&mut || once(|| Ok(array.copy_from(records)?)), &mut || peers.time("CuPy upload"), &mut || {
            peers.time("PyTorch upload")
        }],
    )?;
    report(&format!("upload, threads: {threads}"), ours, "CuPy or PyTorch", cupy.min(torch));
    Ok(array)
}

/// Whole records on the device, which the driver alone copies.
struct DriversCopy(DeviceBuffer<u8>);

impl DriversCopy {
    fn of(records: &[Standard]) -> Result<Self> {
        let buffer = DeviceBuffer::zeroed(size_of_val(records))?;
        // SAFETY: the sizes are equal.
        succeeded(unsafe {
            cuMemcpyHtoD_v2(buffer.as_device_ptr().as_raw(), records.as_ptr().cast(), buffer.len())
        })?;
        Ok(Self(buffer))
    }

    fn download(&self, records: &mut [Standard]) -> Result<()> {
        let Self(buffer) = self;
        ensure!(buffer.len() == size_of_val(records), "the lengths differ");
        // SAFETY: the sizes are equal, and the buffer holds valid records.
        succeeded(unsafe {
            cuMemcpyDtoH_v2(records.as_mut_ptr().cast(), buffer.as_device_ptr().as_raw(), buffer.len())
        })
    }
}

fn succeeded(status: CUresult) -> Result<()> {
    ensure!(status == CUresult::CUDA_SUCCESS, "the driver's copy failed: {status:?}");
    Ok(())
}

/// The `transfers` section of `peers.py`. It ends when its input is closed.
struct Peers {
    process: Child,
    answers: RefCell<Lines<BufReader<ChildStdout>>>,
}

impl Peers {
    /// A quick run has none, since merely importing their libraries takes many seconds.
    fn start() -> Result<Option<Self>> {
        if is_quick() {
            return Ok(None);
        }
        let mut command = Command::new("python3");
        command.args(["-c", PYTHON_PEERS, "transfers"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().context("cannot run python3")?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped")).lines();
        Ok(Some(Self { process, answers: RefCell::new(answers) }))
    }

    /// Has a peer make one transfer, and gives its seconds.
    fn time(&self, transfer: &str) -> Result<f64> {
        let mut requests = self.process.stdin.as_ref().expect("it is piped");
        writeln!(requests, "{transfer}").context("the Python peers have ended")?;
        Ok(self.answers.borrow_mut().next().context("the Python peers have ended")??.parse()?)
    }

    /// The peers check their results as they end.
    fn finish(mut self) -> Result<()> {
        ensure!(self.process.wait()?.success(), "the Python peers failed");
        Ok(())
    }
}
