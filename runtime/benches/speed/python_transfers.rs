//! Plain records to and from a slice, beside CuPy and PyTorch.
//!
//! One thread's pace drifts by more than we differ from them, so they take turns with us, from a process of their own.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use cust::memory::{CopyDestination, DeviceBuffer};
use device_elt::{Device, DeviceArray};

use crate::harness::{PYTHON_PEERS, is_quick, medians_of_rounds, once};
use crate::transfers::{ROWS, Standard, faster_of, report_both, standard_records, with_huge_pages};

const ROUNDS_ON_ONE_THREAD: usize = 11;
const ROUNDS_ON_MORE: usize = 3;

pub fn run(device: &Device) -> Result<()> {
    if is_quick() {
        return Ok(());
    }
    let peers = Peers::start()?;
    let records = standard_records(ROWS);
    device.set_transfer_threads(1);
    // NumPy asks for huge pages, and a `Vec` does not.
    for (pages, has_huge_pages) in [("small", false), ("huge", true)] {
        let case = format!(", {pages} pages, threads: 1");
        on_one_thread(device, &records, &peers, has_huge_pages, &case)?;
    }
    for threads in [2, 4, thread::available_parallelism()?.get()] {
        device.set_transfer_threads(threads);
        on_more_threads(device, &records, &peers, &format!(", threads: {threads}"))?;
    }
    peers.finish()
}

/// The peers end in the driver's own copy, so that is timed too.
fn on_one_thread(
    device: &Device,
    records: &[Standard],
    peers: &Peers,
    has_huge_pages: bool,
    case: &str,
) -> Result<()> {
    fn filled<T: Clone>(len: usize, item: T, has_huge_pages: bool) -> Vec<T> {
        let mut items = if has_huge_pages { with_huge_pages(len) } else { Vec::new() };
        items.resize(len, item);
        items
    }
    let mut array = DeviceArray::from_slice(device, records)?;
    let mut buffer = DeviceBuffer::from_slice(&vec![1u8; size_of_val(records)])?;
    let mut back = filled(records.len(), Standard::default(), has_huge_pages);
    let mut bytes = filled(buffer.len(), 0, has_huge_pages);
    let downloads = medians_of_rounds(
        ROUNDS_ON_ONE_THREAD,
        [
            &mut || once(|| Ok(array.copy_to(&mut back)?)),
            &mut || peers.time("CuPy download"),
            &mut || once(|| Ok(buffer.copy_to(&mut bytes)?)),
            &mut || peers.time("PyTorch download"),
        ],
    )?;
    // An upload that did nothing must not pass the check below.
    array = DeviceArray::zeroed(device, records.len())?;
    let uploads = medians_of_rounds(
        ROUNDS_ON_ONE_THREAD,
        [
            &mut || once(|| Ok(array.copy_from(&back)?)),
            &mut || peers.time("CuPy upload"),
            &mut || once(|| Ok(buffer.copy_from(&bytes)?)),
            &mut || peers.time("PyTorch upload"),
        ],
    )?;
    ensure!(back == records && array.to_vec()? == records, "other records came back");
    ensure!(bytes.iter().all(|&byte| byte == 1), "other bytes came back");

    let [ours, cupy, driver, torch] = std::array::from_fn(|index| [uploads[index], downloads[index]]);
    report_both(case, ours, "CuPy or PyTorch", faster_of([cupy, torch]));
    report_both(case, ours, "the driver's copy alone", driver);
    Ok(())
}

fn on_more_threads(device: &Device, records: &[Standard], peers: &Peers, case: &str) -> Result<()> {
    let mut array = DeviceArray::zeroed(device, records.len())?;
    let mut back = vec![Standard::default(); records.len()];
    let uploads = medians_of_rounds(
        ROUNDS_ON_MORE,
        [&mut || once(|| Ok(array.copy_from(records)?)), &mut || peers.time("CuPy upload"), &mut || {
            peers.time("PyTorch upload")
        }],
    )?;
    let downloads = medians_of_rounds(
        ROUNDS_ON_MORE,
        [&mut || once(|| Ok(array.copy_to(&mut back)?)), &mut || peers.time("CuPy download"), &mut || {
            peers.time("PyTorch download")
        }],
    )?;
    ensure!(back == records, "other records came back");

    let [ours, cupy, torch] = std::array::from_fn(|index| [uploads[index], downloads[index]]);
    report_both(case, ours, "CuPy or PyTorch", faster_of([cupy, torch]));
    Ok(())
}

/// The `transfers` section of `peers.py`. It ends when its input is closed.
struct Peers {
    process: Child,
    answers: RefCell<Lines<BufReader<ChildStdout>>>,
}

impl Peers {
    fn start() -> Result<Self> {
        let mut command = Command::new("python3");
        command.args(["-c", PYTHON_PEERS, "transfers"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().context("cannot run python3")?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped")).lines();
        Ok(Self { process, answers: RefCell::new(answers) })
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
