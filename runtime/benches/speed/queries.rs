//! The `query` example's two queries at scale factor 1, beside CuPy and PyTorch.

#[path = "../../../examples/query/queries.rs"]
mod example;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use device_elt::{Device, DeviceArray};
use example::{LineItem, ReturnFlag, Status, forgone_revenue, pricing_summary};
use tpchgen::generators::LineItemGenerator;

use crate::harness::{python_peers, report, time};

const ANSWERS: &str = include_str!("../../../examples/query/scale_factor_1.txt");

fn line_items() -> Vec<LineItem> {
    let convert = |item: tpchgen::generators::LineItem<'_>| LineItem {
        l_quantity: item.l_quantity * 100,
        l_extendedprice: item.l_extendedprice.0,
        l_discount: item.l_discount.0,
        l_tax: item.l_tax.0,
        l_returnflag: match item.l_returnflag {
            "A" => ReturnFlag::A,
            "N" => ReturnFlag::N,
            _ => ReturnFlag::R,
        },
        l_linestatus: if item.l_linestatus == "F" { Status::F } else { Status::O },
        l_shipdate: item.l_shipdate.to_unix_epoch(),
    };
    LineItemGenerator::new(1.0, 1, 1).iter().map(convert).collect()
}

/// A file of plain numbers for each.
fn write_columns(items: &[LineItem], folder: &Path) -> std::io::Result<()> {
    macro_rules! write_each {
        ($($name:literal: $field:ident as $ty:ty),*) => {$(
            let column: Vec<_> = items.iter().map(|item| item.$field as $ty).collect();
            std::fs::write(folder.join($name), bytemuck::cast_slice(&column))?;
        )*};
    }
    write_each!(
        "quantity": l_quantity as i64, "price": l_extendedprice as i64, "discount": l_discount as i64,
        "tax": l_tax as i64, "flag": l_returnflag as u8, "status": l_linestatus as u8, "date": l_shipdate as i32
    );
    Ok(())
}

pub fn run(device: &Device) -> Result<()> {
    let records = line_items();
    let folder = tempfile::tempdir()?;
    write_columns(&records, folder.path())?;
    let peers =
        python_peers(&["queries", folder.path().to_str().context("the folder's name is not UTF-8")?])?;

    let items = DeviceArray::from_slice(device, &records)?;
    let summary = pricing_summary(&items)?;
    let revenue = forgone_revenue(&items)?;
    ensure!(summary.iter().chain([&revenue]).eq(ANSWERS.lines()), "the answers are not the published ones");
    let counts = summary.iter().filter_map(|line| line.rsplit('|').next()?.parse::<f64>().ok());
    let queries = [
        (1, time(|| Ok(pricing_summary(&items)?))?, counts.sum()),
        (6, time(|| Ok(forgone_revenue(&items)?))?, revenue.parse::<f64>()? * 1e4),
    ];
    for (number, ours, checksum) in queries {
        let Some(peers) = &peers else {
            report(&format!("query {number}"), ours, "a copy of the table", time(|| Ok(items.try_clone()?))?);
            continue;
        };
        for peer in ["CuPy", "PyTorch"] {
            let theirs = peers[&format!("{peer} {number} sum")];
            ensure!((theirs / checksum - 1.0).abs() < 1e-9, "{peer} answers query {number} with {theirs}");
            report(&format!("query {number}"), ours, peer, peers[&format!("{peer} {number}")]);
        }
    }
    Ok(())
}
