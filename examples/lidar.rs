//! Bins a LAS or LAZ survey into square cells, prints its summary and writes a height map.

#![forbid(unsafe_code)]

#[path = "support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use device_elt::{Device, DeviceArray, DeviceElt, device, device_fn};
use glam::DVec3;

const MAX_CELLS: f64 = 1e9;
/// The class that LAS gives to bare earth.
const GROUND: u8 = 2;

/// Bins a LAS or LAZ survey into square cells, prints its summary and writes a height map.
#[derive(Parser)]
struct Options {
    file: PathBuf,
    /// The side of a cell, in the survey's units
    #[arg(long, default_value_t = 1.0)]
    cell: f64,
    #[arg(long, default_value = "map.png")]
    out: PathBuf,
}

#[derive(DeviceElt)]
struct Echo {
    intensity: u16,
    number: u8,
    is_last: bool,
}

#[derive(DeviceElt)]
struct Point {
    position: DVec3,
    echo: Echo,
    class: u8,
    gps_time: Option<f64>,
}

/// The cells, row by row from the north.
#[derive(DeviceElt)]
struct Map {
    low: DVec3,
    high: DVec3,
    cell_side: f64,
    columns: usize,
    rows: usize,
}

#[derive(DeviceElt)]
struct Cell {
    points: u32,
    top: f64,
}

#[device_fn]
impl Map {
    fn cell_of(&self, position: DVec3) -> usize {
        let place = (position - self.low) / self.cell_side;
        (self.rows - 1 - place.y as usize) * self.columns + place.x as usize
    }

    fn colour(&self, cell: &Cell) -> [u8; 3] {
        if cell.points == 0 {
            return [0; 3];
        }
        let t = ((cell.top - self.low.z) / (self.high.z - self.low.z).max(1e-9)).sqrt();
        [20.0 + 235.0 * t * t, 50.0 + 200.0 * t, 140.0 - 280.0 * t * (1.0 - t)].map(|level| level as u8)
    }
}

fn read(path: &Path) -> las::Result<Vec<Point>> {
    let to_record = |point: las::Point| Point {
        position: DVec3::new(point.x, point.y, point.z),
        echo: Echo {
            intensity: point.intensity,
            number: point.return_number,
            is_last: point.return_number == point.number_of_returns,
        },
        class: point.classification.into(),
        gps_time: point.gps_time,
    };
    // In batches, so that a header that overstates the count cannot make us allocate for it.
    let mut reader = las::Reader::from_path(path)?;
    let mut records = Vec::new();
    loop {
        let batch = reader.read_points(1 << 20)?;
        let before = records.len();
        batch.points().try_for_each(|point| point.map(|point| records.push(to_record(point))))?;
        if records.len() == before {
            return Ok(records);
        }
    }
}

fn main() -> Result<()> {
    let Options { file, cell, out } = Options::parse();
    ensure!(cell.is_finite() && cell > 0.0, "--cell must be a positive number, not {cell}");
    let records = read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(!records.is_empty(), "{} has no points", file.display());

    let device = Device::auto()?;
    eprintln!("device: {device}");
    let points = DeviceArray::from_slice(&device, &records)?;

    let (low, high) = points
        .iter()
        .map(device!(|point| (point.position, point.position)))
        .reduce((DVec3::INFINITY, DVec3::NEG_INFINITY), device!(|a, b| (a.0.min(b.0), a.1.max(b.1))))?;
    let [columns, rows] = [high.x - low.x, high.y - low.y].map(|span| (span / cell).floor() + 1.0);
    ensure!(
        columns * rows <= MAX_CELLS,
        "a grid of {columns} x {rows} has more than {MAX_CELLS} cells: choose a larger --cell"
    );
    let map = Map { low, high, cell_side: cell, columns: columns as usize, rows: rows as usize };

    let mut cells = DeviceArray::filled(&device, map.columns * map.rows, &Cell { points: 0, top: low.z })?;
    let mut fields = cells.fields_mut();
    let counts = fields.points.as_atomic();
    let tops = fields.top.as_atomic();
    points.iter().for_each(device!(|point| {
        let cell = map.cell_of(point.position);
        counts[cell].fetch_add(1, Relaxed);
        tops[cell].fetch_max(point.position.z, Relaxed);
    }))?;

    let counts = cells.fields().points;
    println!("points: {}", counts.iter().map(device!(|count| u64::from(*count))).sum()?);
    println!("grid: {columns} x {rows}");
    println!("occupied cells: {}", counts.iter().filter(device!(|count| **count > 0)).count()?);
    println!("fullest cell: {}", counts.iter().max()?.unwrap_or(0));
    println!("ground points: {}", points.iter().filter(device!(|point| point.class == GROUND)).count()?);
    println!("intensity sum: {}", points.iter().map(device!(|point| u64::from(point.echo.intensity))).sum()?);
    println!("highest z: {:.2}", high.z);
    let pixels = cells.iter().map(device!(|cell| map.colour(cell))).collect()?;
    support::write_png(out, map.columns, &pixels.to_vec()?)
}
