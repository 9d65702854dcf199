//! Runs TPC-H's queries 1 and 6 over a Parquet file of line items, such as `tpchgen-cli` writes.
//! `scale_factor_1.txt` has the answers that the TPC publishes.

#![forbid(unsafe_code)]

mod queries;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use device_elt::{Device, arrow60};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use queries::LineItem;

#[derive(Parser)]
struct Options {
    /// The table `lineitem`, as Parquet
    file: PathBuf,
}

fn main() -> Result<()> {
    let path = Options::parse().file;
    let file = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
    let reader = ParquetRecordBatchReaderBuilder::try_new(file)?;
    let schema = arrow60::schema::<LineItem>();
    let needed = schema.fields().iter().map(|field| field.name().as_str());
    let columns = ProjectionMask::columns(reader.parquet_schema(), needed);
    let reader = reader.with_projection(columns).with_batch_size(1 << 20).build()?;
    let batches = reader.collect::<Result<Vec<_>, _>>()?;

    let device = Device::auto()?;
    let items = arrow60::upload::<LineItem>(&device, &batches)?;
    println!("{}", queries::pricing_summary(&items)?.join("\n"));
    println!("{}", queries::forgone_revenue(&items)?);
    Ok(())
}
