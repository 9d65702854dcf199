//! The cases of `first_use` whose elements have a thousand leaves that are not an array of numbers.

use std::fmt::Write;

use anyhow::Result;
use device_elt::{Device, DeviceArray, DeviceElt, Program, device, device_fn};

use crate::first_use::time_of;

type Readings = [Option<f32>; 512];

#[derive(DeviceElt, Clone, Copy, Default)]
struct Numbers(f32, u32, f64, u8);

#[derive(DeviceElt, Clone, Copy, Default)]
struct Five<T>(T, T, T, T, T);

/// 1,000 separate fields. They give the same kernels as one struct of as many, but rustc takes less time.
type Fields = (Five<Five<Five<Numbers>>>, Five<Five<Five<Numbers>>>);

#[device_fn]
trait FieldwiseMax {
    fn fieldwise_max(self, other: Self) -> Self;
}

#[device_fn]
impl FieldwiseMax for Numbers {
    fn fieldwise_max(self, other: Self) -> Self {
        Numbers(self.0.max(other.0), self.1.max(other.1), self.2.max(other.2), self.3.max(other.3))
    }
}

#[device_fn]
impl<T: FieldwiseMax> FieldwiseMax for Five<T> {
    fn fieldwise_max(self, other: Self) -> Self {
        Five(
            self.0.fieldwise_max(other.0),
            self.1.fieldwise_max(other.1),
            self.2.fieldwise_max(other.2),
            self.3.fieldwise_max(other.3),
            self.4.fieldwise_max(other.4),
        )
    }
}

#[device_fn]
fn larger_fields(first: Fields, second: Fields) -> Fields {
    (first.0.fieldwise_max(second.0), first.1.fieldwise_max(second.1))
}

pub fn map_readings(device: &Device) -> Result<f64> {
    let rows = DeviceArray::<Readings>::zeroed(device, 1)?;
    time_of(device, || rows.iter().map(device!(|row| row.map(|item| Some(2.0 * item?)))).collect())
}

pub fn reduce_readings(device: &Device) -> Result<f64> {
    let rows = DeviceArray::<Readings>::zeroed(device, 1)?;
    let latest =
        device!(|earlier: Readings, later: Readings| std::array::from_fn(|n| later[n].or(earlier[n])));
    time_of(device, || rows.iter().copied().reduce([None; _], latest))
}

pub fn map_fields(device: &Device) -> Result<f64> {
    let rows = DeviceArray::<Fields>::zeroed(device, 1)?;
    time_of(device, || rows.iter().map(device!(|&row| larger_fields(row, (row.1, row.0)))).collect())
}

pub fn reduce_fields(device: &Device) -> Result<f64> {
    let rows = DeviceArray::<Fields>::zeroed(device, 1)?;
    let larger = device!(|first, second| larger_fields(first, second));
    time_of(device, || rows.iter().copied().reduce(Fields::default(), larger))
}

/// The least that a reduction of `Fields` needs: a kernel that combines two rows, with a line for each field.
pub fn combine_fields_by_hand(device: &Device) -> Result<f64> {
    let mut members = String::new();
    let mut lines = String::new();
    for (field, ty) in ["float", "unsigned", "double", "unsigned char"].iter().cycle().take(1000).enumerate()
    {
        writeln!(members, "{ty}* c{field};")?;
        let [first, second] = [0, 1].map(|offset| format!("from.c{field}[2 * row + {offset}]"));
        writeln!(lines, "to.c{field}[row] = max({first}, {second});")?;
    }
    let source = format!(
        "struct Columns {{ {members} }};
        extern \"C\" __global__ void combine(Columns from, Columns to) {{
            const size_t row = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
            {lines}
        }}"
    );
    time_of(device, || device.compile(&Program::new(source)))
}
