//! Reaction and diffusion on a torus, with the neighbours read through a texture. Writes `stencil.png`.

#[path = "../support/mod.rs"]
mod support;

use device_elt::param::{ArrayMut, Texture};
use device_elt::{Device, DeviceArray, DeviceElt};

const SIDE: u32 = 256;

#[derive(DeviceElt)]
struct Cell {
    food: f32,
    grazer: f32,
}

fn main() -> anyhow::Result<()> {
    let is_seeded = |i: u32| (i % SIDE / 6 * 7 + i / SIDE / 6 * 13).is_multiple_of(97);
    let cells: Vec<_> = (0..SIDE * SIDE).map(|i| Cell { food: 1.0, grazer: is_seeded(i).into() }).collect();

    let device = Device::auto()?;
    let mut now = DeviceArray::from_slice(&device, &cells)?;
    let mut next = now.try_clone()?;
    let react = device.kernel::<(Texture<Cell>, ArrayMut<Cell>, u32)>("react", include_str!("react.cu"))?;
    for _ in 0..3000 {
        // SAFETY: the indices wrap within the grid, and each thread writes only its own cell.
        unsafe { react.launch(now.len(), (&now, &mut next, SIDE))? };
        std::mem::swap(&mut now, &mut next);
    }

    let grazers = now.fields().grazer.to_vec()?;
    let pixels: Vec<_> = grazers
        .iter()
        .map(|g| [700.0 * g, 30.0 + 520.0 * g, 70.0 + 150.0 * g].map(|level| level as u8))
        .collect();
    support::write_png("stencil.png", SIDE as usize, &pixels)
}
