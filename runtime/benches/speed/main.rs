//! Times device-elt on a GPU beside its peers, checks the results, and prints the ratios.
//! Arguments pick sections by name; without any, all run.

mod corpus;
mod fft;
mod fused;
mod graphs;
mod harness;
mod kernels;
mod lists;
mod molecules;
mod numbers;
mod ops;
mod queries;
mod rust;
mod scaling;
mod streams;
mod transfers;
mod whole;

use anyhow::{Result, ensure};
use device_elt::Device;

type Section = fn(&Device) -> Result<()>;

const SECTIONS: &[(&str, Section)] = &[
    ("transfers", transfers::standard),
    ("whole", whole::run),
    ("corpus", transfers::corpus),
    ("sizes", transfers::sizes),
    ("streams", streams::run),
    ("kernels", kernels::run),
    ("rust", rust::run),
    ("fused", fused::run),
    ("slices", ops::slices),
    ("records", ops::records),
    ("numbers", numbers::run),
    ("graphs", graphs::run),
    ("scaling", scaling::run),
    ("lists", lists::run),
    ("molecules", molecules::run),
    ("queries", queries::run),
    ("fft", fft::run),
];

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let device = Device::cuda(0)?;
    if wanted == [kernels::COMPILE_ONCE] {
        return kernels::compile_once(&device);
    }
    if wanted == [rust::FIRST_UPDATE] {
        return rust::first_update(&device);
    }
    if wanted == [rust::FIRST_RENDER] {
        return rust::first_render(&device);
    }
    let names: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
    ensure!(wanted.iter().all(|name| names.contains(&&**name)), "the sections are {names:?}");

    // The same primary context, made current for the peers.
    let _context = cust::quick_init()?;
    println!("{device}, {} cores", std::thread::available_parallelism()?);
    let mut failed = Vec::new();
    for (name, section) in
        SECTIONS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|w| w == name))
    {
        println!("\n## {name}\n\n| Case | Ours | Baseline | Its time | Ratio |\n|---|---|---|---|---|");
        if let Err(error) = section(&device) {
            println!("\nIt failed: {error:#}");
            failed.push(name);
        }
        device.trim()?;
    }
    ensure!(failed.is_empty(), "these sections failed: {failed:?}");
    Ok(())
}
