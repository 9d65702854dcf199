//! cudarc launches a kernel of its own on two of our columns, on its own stream. It needs a GPU.

use std::ffi::CString;

use cudarc::driver::{CudaContext, result};
use device_elt::{Device, DeviceArray, DeviceElt};

#[derive(DeviceElt, Debug)]
struct Body {
    id: u16,
    position: f32,
    velocity: f32,
}

fn main() -> anyhow::Result<()> {
    // Both open the GPU's primary context.
    let device = Device::cuda(0)?;
    let context = CudaContext::new(0)?;
    let theirs = context.new_stream()?;
    // SAFETY: the clone keeps the stream alive, and nothing captures it.
    let ours = unsafe { device.wrap_stream(theirs.cu_stream().cast(), theirs.clone())? };

    let ptx = CString::new(include_str!("saxpy.ptx"))?;
    // SAFETY: it is PTX, and the module stays loaded.
    let saxpy = unsafe {
        result::module::get_function(result::module::load_data(ptx.as_ptr().cast())?, c"saxpy".into())?
    };

    let records = [1, 2, 3].map(|id| Body { id, position: 0.0, velocity: id.into() });
    let mut bodies = DeviceArray::from_slice(&ours, &records)?;
    let mut dt = 0.5f32;
    let mut len = u32::try_from(bodies.len())?;
    bodies.lend_mut(|loan| {
        let (mut x, mut y) = (loan.column("velocity")?, loan.column("position")?);
        let mut parameters =
            [(&raw mut x).cast(), (&raw mut y).cast(), (&raw mut dt).cast(), (&raw mut len).cast()];
        let grid = (len.div_ceil(256), 1, 1);
        let block = (256, 1, 1);
        // SAFETY: these are the kernel's parameters, it touches `len` rows, and it is on the loan's stream.
        unsafe { result::launch_kernel(saxpy, grid, block, 0, theirs.cu_stream(), &mut parameters)? };
        anyhow::Ok(())
    })??;

    // This waits for cudarc's kernel.
    let moved = bodies.to_vec()?;
    println!("{moved:?}");
    anyhow::ensure!(moved.iter().all(|body| body.position == body.velocity * dt), "a body did not move");
    Ok(())
}
