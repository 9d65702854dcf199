//! Runs TPC-H's queries 1 and 6 over a Parquet file of line items, such as `tpchgen-cli` writes.
//! `scale_factor_1.txt` has the answers that the TPC publishes.

#![forbid(unsafe_code)]

mod queries;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Int32Type, Int64Type};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::DataType;
use clap::Parser;
use device_elt::{Device, DeviceArray, Layout};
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
    let schema = Layout::of::<LineItem>().arrow_schema();
    let needed = schema.fields().iter().map(|field| field.name().as_str());
    let columns = ProjectionMask::columns(reader.parquet_schema(), needed);
    let reader = reader.with_projection(columns).with_batch_size(1 << 20).build()?;
    let batches = reader.map(|batch| with_integers(&batch?)).collect::<Result<Vec<_>>>()?;

    let device = Device::auto()?;
    let items = DeviceArray::<LineItem>::from_record_batches(&device, &batches)?;
    println!("{}", queries::pricing_summary(&items)?.join("\n"));
    println!("{}", queries::forgone_revenue(&items)?);
    Ok(())
}

/// Turns decimals into hundredths, and dates into days.
fn with_integers(batch: &RecordBatch) -> Result<RecordBatch> {
    let mut columns = Vec::new();
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let integers: ArrayRef = match field.data_type() {
            DataType::Decimal128(..=18, 2) => {
                Arc::new(column.as_primitive::<Decimal128Type>().unary::<_, Int64Type>(|value| value as i64))
            }
            DataType::Date32 => Arc::new(column.as_primitive::<Date32Type>().reinterpret_cast::<Int32Type>()),
            _ => column.clone(),
        };
        columns.push((field.name(), integers));
    }
    Ok(RecordBatch::try_from_iter(columns)?)
}
