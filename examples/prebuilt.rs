//! Launches a PTX kernel that takes plain pointers, with the columns of a derived type. It needs a GPU.

use device_elt::param::FlatMut;
use device_elt::{Device, DeviceArray, DeviceElt};

#[derive(DeviceElt, Debug)]
struct Pair {
    x: f32,
    y: f32,
}

fn main() -> device_elt::Result<()> {
    let device = Device::auto()?;
    // SAFETY: it is PTX, which the driver parses.
    let module = unsafe { device.load(include_str!("saxpy.ptx"))? };
    // The kernel's first two parameters are the pointers to `x` and to `y`.
    let saxpy = module.kernel::<(FlatMut<Pair>, f32, u32)>("saxpy")?;

    let mut pairs = DeviceArray::from_slice(&device, &[1.0, 2.0, 3.0].map(|x| Pair { x, y: 0.5 }))?;
    // SAFETY: the kernel touches the first 3 rows of both columns.
    unsafe { saxpy.launch(3, (&mut pairs, 10.0, 3))? };
    println!("{:?}", pairs.to_vec()?);
    Ok(())
}
