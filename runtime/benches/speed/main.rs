//! Times device-elt on a GPU beside its peers, checks the results, and prints the ratios.
//! Arguments pick sections by name; without any, all run. `--quick` takes fewer repeats and smaller transfers,
//! and leaves out the peers in Python and CubeCL, the widest records, and the compiles of 1,000 separate fields.

mod corpus;
mod cuda_peers;
mod few_threads;
mod fft;
mod first_use;
mod fused;
mod graphs;
mod harness;
mod kernels;
mod lists;
mod many_leaves;
mod molecules;
mod numbers;
mod ops;
mod python_transfers;
mod queries;
mod rust;
mod scaling;
mod streams;
mod transfers;
mod whole;
mod wide_records;

use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use device_elt::Device;

type Section = fn(&Device) -> Result<()>;

const SECTIONS: &[(&str, Section)] = &[
    ("transfers", transfers::standard),
    ("whole", whole::run),
    ("few_threads", few_threads::run),
    ("python_one_thread", python_transfers::on_one_thread),
    ("python_threads", python_transfers::on_more_threads),
    ("corpus", transfers::corpus),
    ("sizes", transfers::sizes),
    ("tenfold", transfers::tenfold),
    ("streams", streams::run),
    ("kernels", kernels::run),
    ("rust", rust::run),
    ("first_use", first_use::run),
    ("many_leaves", first_use::run_many_leaves),
    ("fused", fused::run),
    ("slices", ops::slices),
    ("records", ops::records),
    ("wide_records", wide_records::run),
    ("numbers", numbers::run),
    ("graphs", graphs::run),
    ("scaling", scaling::run),
    ("lists", lists::run),
    ("molecules", molecules::run),
    ("queries", queries::run),
    ("fft", fft::run),
];

/// A quick run takes these sections first, while nvcc compiles the peers of others. They leave most cores idle.
const WHILE_COMPILING: &[&str] =
    &["kernels", "rust", "first_use", "many_leaves", "slices", "scaling", "queries"];

fn main() -> Result<()> {
    let is_name = |argument: &String| argument != "--bench" && argument != harness::QUICK;
    let wanted: Vec<_> = std::env::args().skip(1).filter(is_name).collect();
    let device = Device::cuda(0)?;
    if let [argument, case] = &wanted[..]
        && argument == first_use::ARGUMENT
    {
        return first_use::run_case(&device, case);
    }
    let mut names: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
    ensure!(wanted.iter().all(|name| names.contains(&&**name)), "the sections are {names:?}");
    names.retain(|name| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name));
    let (early, later): (Vec<_>, Vec<_>) =
        names.into_iter().partition(|name| harness::is_quick() && WHILE_COMPILING.contains(name));

    // The same primary context, made current for the peers.
    let _context = cust::quick_init()?;
    println!("{device}, {} cores", thread::available_parallelism()?);
    let (peers, failed) = thread::scope(|scope| {
        let compiling = scope.spawn(|| cuda_peers::compile(&later));
        let failed = run_sections(&device, &early);
        (compiling.join().expect("compiling does not panic"), failed)
    });
    let _peers = peers?;
    let failed = [failed?, run_sections(&device, &later)?].concat();
    ensure!(failed.is_empty(), "these sections failed: {failed:?}");
    Ok(())
}

/// Gives the names of the sections that failed.
fn run_sections(device: &Device, names: &[&str]) -> Result<Vec<&'static str>> {
    let mut failed = Vec::new();
    for (name, section) in SECTIONS.iter().filter(|(name, _)| names.contains(name)) {
        println!("\n## {name}\n\n| Case | Ours | Baseline | Its time | Ratio |\n|---|---|---|---|---|");
        let start = Instant::now();
        if let Err(error) = section(device) {
            println!("\nIt failed: {error:#}");
            failed.push(*name);
        }
        device.trim()?;
        eprintln!("{name} took {:.0?}", start.elapsed());
    }
    Ok(failed)
}
