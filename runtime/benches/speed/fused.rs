//! A filter, a map and a sum over three of ten fields, beside merely reading them and beside the peers.

use anyhow::{Result, ensure};
use device_elt::param::{Flat, FlatMut};
use device_elt::{Device, DeviceArray, device};

use crate::cuda_peers::cuda_peer;
use crate::harness::{medians, python_peers, repeated, report, time};
use crate::transfers::{ROWS, standard_records};

const THRESHOLD: f32 = 32_768.0;

type Read = (Flat<f32>, Flat<f32>, Flat<f64>, FlatMut<u32>);

/// Each thread takes four rows, in loads of 16 bytes. No record has the bits that would make it write.
const READ: &str = r#"
extern "C" __global__ void read(const float* x, const float* charge, const double* mass, unsigned* out) {
    const unsigned block = blockIdx.x * blockDim.x, own = block + threadIdx.x;
    const uint4 words[] = {((const uint4*)x)[own], ((const uint4*)charge)[own], ((const uint4*)mass)[block + own],
                           ((const uint4*)mass)[block + own + blockDim.x]};
    unsigned all = 0;
    for (const uint4& word : words) all |= word.x | word.y | word.z | word.w;
    if (all == ~0u) *out = all;
}"#;

pub fn run(device: &Device) -> Result<()> {
    let host_records = standard_records(ROWS);
    let records = DeviceArray::from_slice(device, &host_records)?;
    let chain =
        records.iter().filter(device!(|p| p.x > THRESHOLD)).map(device!(|p| p.mass * f64::from(p.charge)));
    let expected: f64 =
        host_records.iter().filter(|p| p.x > THRESHOLD).map(|p| p.mass * f64::from(p.charge)).sum();

    let read = device.kernel::<Read>("read", READ)?;
    let fields = records.fields();
    let mut unwritten = DeviceArray::zeroed(device, 1)?;
    let mut sum = DeviceArray::zeroed(device, 1)?;
    // SAFETY: the threads cover the rows exactly, and the columns are aligned to far more than 16 bytes.
    let only_read =
        || unsafe { read.launch(ROWS / 4, (fields.x, fields.charge, fields.mass, &mut unwritten)) };
    let [queued, reading] =
        medians([&mut repeated(20, || chain.sum_into(&mut sum, 0)), &mut repeated(20, only_read)])?;
    report("filter, map and `sum_into`", queued, "reading those columns", reading);
    ensure!((sum.get(0)? / expected - 1.0).abs() < 1e-9 && chain.sum()? == sum.get(0)?, "the sum is wrong");

    let ours = time(|| Ok(chain.sum()?))?;
    let mut peers = cuda_peer("fused")?;
    let mut names = vec!["Thrust on structs"];
    if let Some(in_python) = python_peers(&["fused"])? {
        peers.extend(in_python);
        names.extend(["CuPy", "PyTorch"]);
    }
    for peer in names {
        ensure!((peers[&format!("{peer} sum")] / expected - 1.0).abs() < 1e-9, "{peer} finds another sum");
        report("filter, map and `sum`", ours, peer, peers[peer]);
    }
    Ok(())
}
