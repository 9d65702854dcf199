//! Pinned transfers, overlap, and the fixed costs of an allocation and a launch.

use anyhow::{Result, ensure};
use cust::memory::DeviceBuffer;
use cust::module::Module;
use cust::stream::{Stream, StreamFlags};
use device_elt::param::{Array, ArrayMut};
use device_elt::{Device, DeviceArray, DeviceElt, HostArray, Layout};

use crate::harness::{medians, once, repeated, report, time, time_each};
use crate::transfers::{ROWS, Standard, link_times, standard_records};

const SOURCE: &str = r#"
extern "C" __global__ void age(ArrayMut<Standard> records) {
    size_t i = thread_index();
    if (i < len(records)) records.mass[i] += records.x[i];
}"#;

/// A kernel that takes this many 64-bit parameters, and does nothing.
fn nothing_ptx(parameters: usize) -> String {
    let parameters: Vec<_> = (0..parameters).map(|index| format!(".param .u64 p{index}")).collect();
    format!(
        ".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry nothing({}) {{ ret; }}",
        parameters.join(", ")
    )
}

pub fn run(device: &Device) -> Result<()> {
    fixed_costs(device)?;
    let records = standard_records(ROWS);
    let input = HostArray::from_slice(device, &records)?;
    let mut output = HostArray::zeroed(device, ROWS)?;
    let mut array = DeviceArray::zeroed(device, ROWS)?;
    let [up, down] = link_times(ROWS * Layout::of::<Standard>().row_bytes())?;
    report("`HostArray` upload", time(|| Ok(array.copy_from_host(&input, ..)?))?, "one pinned copy", up);
    report(
        "`HostArray` download",
        time(|| Ok(array.copy_to_host(&mut output, ..)?))?,
        "one pinned copy",
        down,
    );
    ensure!(output.to_vec()? == records, "other records came back");

    const CHUNK: usize = ROWS / 16;
    let age = device.kernel::<(ArrayMut<Standard>,)>("age", SOURCE)?;
    let mut chunks =
        [(); 3].map(|()| DeviceArray::zeroed(device, CHUNK)).into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut pipeline = |[up, compute, down]: [&device_elt::Stream; 3]| {
        output.column_mut::<f64>("mass")?.fill(0.0);
        let seconds = time(|| {
            for (index, start) in (0..ROWS).step_by(CHUNK).enumerate() {
                let chunk = &mut chunks[index % 3];
                chunk.on_mut(up).copy_from_host(&input, start..start + CHUNK)?;
                // SAFETY: each thread checks its index, and touches only its own row.
                unsafe { age.on(compute).launch(CHUNK, (&mut *chunk,))? };
                chunk.on(down).copy_to_host(&mut output, start..start + CHUNK)?;
            }
            Ok(())
        })?;
        let expected = records.iter().map(|record| record.mass + f64::from(record.x));
        ensure!(expected.eq(output.column::<f64>("mass")?.iter().copied()), "the pipeline's result is wrong");
        Ok(seconds)
    };
    let serial = pipeline([device; 3].map(|device| &**device))?;
    let overlapped = pipeline([&device.new_stream()?, &device.new_stream()?, &device.new_stream()?])?;
    report("upload, kernel and download on three streams", overlapped, "on one stream", serial);

    // No pipeline can beat this, and some machines' links are far from full duplex.
    let other = DeviceArray::zeroed(device, ROWS)?;
    let side = device.new_stream()?;
    let both_ways =
        time(|| Ok((array.copy_from_host(&input, ..)?, other.on(&side).copy_to_host(&mut output, ..)?)))?;
    report("the same", overlapped, "one copy each way at once", both_ways);
    Ok(())
}

fn fixed_costs(device: &Device) -> Result<()> {
    const LEN: usize = 1 << 16;
    let sizes: Vec<_> = Layout::of::<Standard>().leaves().iter().map(|leaf| leaf.size() * LEN).collect();
    // SAFETY: the buffers are never read.
    let buffer = |&bytes: &usize| unsafe { DeviceBuffer::<u8>::uninitialized(bytes) };
    let buffers = || sizes.iter().map(buffer).collect::<Result<Vec<_>, _>>();
    let by_hand = time_each(20, || Ok(buffers()?))?;
    report(
        "allocate and free ten columns",
        time_each(1000, || Ok(DeviceArray::<Standard>::with_capacity(device, LEN)?))?,
        "cust",
        by_hand,
    );
    report(
        "the same, zeroed",
        time_each(1000, || Ok(DeviceArray::<Standard>::zeroed(device, LEN)?))?,
        "cust, not zeroed",
        by_hand,
    );

    launch::<f32>(device, "float")?;
    launch::<Standard>(device, "Standard")
}

/// By hand, an array is a pointer for each column and a length.
fn launch<T: DeviceElt>(device: &Device, cpp_type: &str) -> Result<()> {
    let source =
        format!(r#"extern "C" __global__ void nothing(Array<{cpp_type}>, ArrayMut<{cpp_type}>) {{}}"#);
    let nothing = device.kernel::<(Array<T>, ArrayMut<T>)>("nothing", &source)?;
    let (from, mut to) = (DeviceArray::zeroed(device, 1)?, DeviceArray::zeroed(device, 1)?);
    let columns = Layout::of::<T>().leaves().len();
    // SAFETY: the kernel does nothing.
    let [ours, theirs] = beside_bare_launch(columns, || unsafe { nothing.launch(1, (&from, &mut to)) })?;
    report(&format!("a launch with two arrays, columns: {columns}"), ours, "cust", theirs);
    Ok(())
}

/// The time of one of many calls of `work`, and of launching an empty kernel that takes two arrays by hand.
pub fn beside_bare_launch(columns: usize, work: impl FnMut() -> device_elt::Result<()>) -> Result<[f64; 2]> {
    const CALLS: usize = 1000;
    let mut words = vec![0u64; 2 * (columns + 1)];
    let arguments: Vec<_> = words.iter_mut().map(|word| (&raw mut *word).cast()).collect();
    let module = Module::from_ptx(nothing_ptx(words.len()), &[])?;
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
    let bare = module.get_function("nothing")?;
    // SAFETY: the kernel does nothing, and gets the parameters that it declares.
    let launch = || unsafe { stream.launch(&bare, 1, 256, 0, &arguments) };
    let mut bare = || Ok(once(|| (0..CALLS).try_for_each(|_| Ok(launch()?)))? / CALLS as f64);
    medians([&mut repeated(CALLS, work), &mut bare])
}
