//! Slices beside a hand-written kernel and `cuMemcpy2D`, and whole records beside Thrust.

use anyhow::{Result, ensure};
use cust::sys;
use device_elt::param::{Flat, FlatMut};
use device_elt::{Axis, Device, DeviceArray, HostArray, View};

use crate::cuda_peers::cuda_peer;
use crate::harness::{report, time, time_each};
use crate::transfers::ROWS;

const VALUES: usize = 1 << 25;

/// The left half of each row. The width is known when it is compiled, so it divides by shifting.
const HALF_ROWS: &str = r#"extern "C" __global__ void half_rows(const float* from, float* to) {
    const unsigned first = blockIdx.x * blockDim.x * 4 + threadIdx.x;
    float values[4];
    for (unsigned n = 0, i = first; n < 4; ++n, i += blockDim.x) values[n] = from[i / WIDTH * 2 * WIDTH + i % WIDTH];
    for (unsigned n = 0, i = first; n < 4; ++n, i += blockDim.x) to[i] = values[n];
}"#;

fn memcpy_2d(from: View<'_, f32>, to: &mut DeviceArray<f32>, width: usize) -> Result<()> {
    let status = from.lend(|from| {
        to.lend_mut(|to| {
            let copy = sys::CUDA_MEMCPY2D {
                srcXInBytes: 0,
                srcY: 0,
                srcMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_DEVICE,
                srcHost: std::ptr::null(),
                srcDevice: from.columns()[0] as u64,
                srcArray: std::ptr::null_mut(),
                srcPitch: 8 * width,
                dstXInBytes: 0,
                dstY: 0,
                dstMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_DEVICE,
                dstHost: std::ptr::null_mut(),
                dstDevice: to.columns()[0] as u64,
                dstArray: std::ptr::null_mut(),
                dstPitch: 4 * width,
                WidthInBytes: 4 * width,
                Height: VALUES / width,
            };
            // SAFETY: both arrays hold these rows, and are lent for this stream.
            unsafe { sys::cuMemcpy2DAsync_v2(&copy, to.stream().cast()) }
        })
    })??;
    ensure!(status == sys::CUresult::CUDA_SUCCESS, "cuMemcpy2DAsync: {status:?}");
    Ok(())
}

pub fn slices(device: &Device) -> Result<()> {
    // SAFETY: the body only converts a small integer.
    let mut whole =
        unsafe { DeviceArray::<f32>::generate(device, &[2 * VALUES], (), "return i % 1000003;")? };
    for width in [1, 8, 64, 4096, 1 << 15, 1 << 20] {
        whole.set_shape(&[VALUES / width, 2 * width])?;
        let axes = [Axis::All, Axis::Range { start: 0, end: width, step: 1 }];
        let expected: Vec<_> =
            (0..VALUES).map(|i| ((i / width * 2 * width + i % width) % 1_000_003) as f32).collect();
        let (mut by_kernel, mut by_copy) =
            (DeviceArray::zeroed(device, VALUES)?, DeviceArray::zeroed(device, VALUES)?);
        let half_rows = device.kernel::<(Flat<f32>, FlatMut<f32>)>(
            "half_rows",
            &format!("#define WIDTH {width}u\n{HALF_ROWS}"),
        )?;
        // SAFETY: the threads cover the result exactly, and read within `whole`.
        let mut launch = || unsafe { half_rows.launch(VALUES / 4, (&whole, &mut by_kernel)) };
        let kernel = time_each(10, || Ok(launch()?))?;
        let copy = time_each(10, || memcpy_2d(whole.as_view(), &mut by_copy, width))?;
        let (name, better) =
            if kernel < copy { ("a kernel by hand", kernel) } else { ("`cuMemcpy2D`", copy) };
        report(&format!("slice, rows of {width}"), time_each(10, || Ok(whole.slice(&axes)?))?, name, better);
        for taken in [&whole.slice(&axes)?, &by_kernel, &by_copy] {
            ensure!(taken.to_vec()? == expected, "a slice of width {width} is wrong");
        }

        if width == 1 {
            let mut host = HostArray::zeroed(device, VALUES)?;
            let sliced = time(|| Ok(whole.slice(&axes)?.copy_to_host(&mut host, ..)?))?;
            ensure!(host.column::<f32>("")? == expected, "the downloaded slice is wrong");
            report(
                "the same, to pinned memory",
                sliced,
                "a dense download",
                time(|| Ok(by_kernel.copy_to_host(&mut host, ..)?))?,
            );
        }
    }
    Ok(())
}

type Record = [f32; 8];

/// `mix` and `value` are those of the peers in C++.
pub fn mix(row: usize) -> u32 {
    let x = (row as u32).wrapping_mul(0x9e37_79b1);
    let x = (x ^ x >> 15).wrapping_mul(0x85eb_ca77);
    x ^ x >> 13
}

fn value(row: usize) -> Record {
    std::array::from_fn(|column| (row % 4093 + column) as f32)
}

fn holds(array: &DeviceArray<Record>, rows: impl Iterator<Item = usize>) -> Result<bool> {
    Ok(array.to_vec()?.into_iter().eq(rows.map(value)))
}

pub fn records(device: &Device) -> Result<()> {
    let array = DeviceArray::from_slice(device, &(0..ROWS).map(value).collect::<Vec<_>>())?;
    let mut flat = DeviceArray::<f32>::zeroed(device, 8 * ROWS)?;
    // SAFETY: the bodies only do arithmetic on floats and small integers.
    unsafe {
        let source = DeviceArray::<f32>::generate(device, &[8 * ROWS], (), "return i % 4093;")?;
        let copy = time_each(10, || Ok(flat.copy_from_array(&source)?))?;
        let scale =
            || array.map::<Record, _>(2.0f32, "auto b = a; for (int c = 0; c < 8; ++c) b[c] *= p; return b;");
        report("`map`", time_each(10, || Ok(scale()?))?, "a copy", copy);
        let pick = || array.map::<f32, _>((), "return a[3];");
        report("`map` of one field", time_each(10, || Ok(pick()?))?, "an eighth of a copy", copy / 8.0);
        let greatest = || {
            array.reduce(
                [0.0; 8],
                (),
                "auto m = a; for (int c = 0; c < 8; ++c) m[c] = fmaxf(a[c], b[c]); return m;",
            )
        };
        report("`reduce`", time(|| Ok(greatest()?))?, "half a copy", copy / 2.0);
        ensure!(
            scale()?.get(9)? == value(9).map(|x| 2.0 * x)
                && pick()?.get(9)? == 12.0
                && greatest()? == value(4092),
            "a result is wrong"
        );
    }

    let thrust = cuda_peer("records")?;

    let keys: Vec<_> = (0..ROWS).map(mix).collect();
    let mask = DeviceArray::from_slice(device, &keys.iter().map(|key| key >> 31 == 1).collect::<Vec<_>>())?;
    report("`filter`, keeping half", time(|| Ok(array.filter(&mask)?))?, "Thrust", thrust["filter"]);
    ensure!(
        holds(&array.filter(&mask)?, (0..ROWS).filter(|&row| keys[row] >> 31 == 1))?,
        "the filter is wrong"
    );

    let indices =
        DeviceArray::from_slice(device, &keys.iter().map(|key| key % ROWS as u32).collect::<Vec<_>>())?;
    let best = thrust["gather zipped"].min(thrust["gather by column"]);
    report("random `gather`", time(|| Ok(array.gather(&indices)?))?, "Thrust, zipped or by column", best);
    ensure!(
        holds(&array.gather(&indices)?, keys.iter().map(|&key| key as usize % ROWS))?,
        "the gather is wrong"
    );

    let device_keys = DeviceArray::from_slice(device, &keys)?;
    report(
        "`sorted_by_key`",
        time(|| Ok(array.sorted_by_key(&device_keys)?))?,
        "Thrust's sort and gather",
        thrust["sort"],
    );
    let mut order: Vec<_> = (0..ROWS).collect();
    order.sort_by_cached_key(|&row| keys[row]);
    ensure!(holds(&array.sorted_by_key(&device_keys)?, order.into_iter())?, "the sort is wrong");
    Ok(())
}
