//! Traces spheres whose material is an enum. Writes `path_tracer.png`.

#![forbid(unsafe_code)]

#[path = "../support/mod.rs"]
mod support;
mod tracer;

use device_elt::{Device, DeviceArray, device};

const WIDTH: usize = 640;
const HEIGHT: usize = 360;
const SAMPLES: u32 = 48;

fn main() -> anyhow::Result<()> {
    let device = Device::auto()?;
    let spheres = DeviceArray::from_slice(&device, &tracer::scene())?;
    let image = device
        .positions([HEIGHT, WIDTH])
        .map(device!(|pixel| tracer::render(spheres, pixel, [HEIGHT, WIDTH], SAMPLES)))
        .collect()?;
    support::write_png("path_tracer.png", WIDTH, &image.to_vec()?)
}
