//! Fails each call to the backend in turn, under a workload that crosses every layer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use num_complex::Complex;

use crate::array::PinnedVec;
use crate::array::{DeviceArray, HostArray, MemoryTable};
use crate::backend::Backend;
use crate::backend::host::Host;
use crate::device;
use crate::error::Result;
use crate::fft::{Fft, Spectrum};
use crate::graph::Graph;
use crate::iter::Ragged;
use crate::kernel::param::{ArrayMut, Texture};
use crate::memory::Device;
use crate::ops::Axis;

type Row = (u64, bool, [f32; 2]);

const SOURCE: &str = r#"extern "C" __global__ void copy(Texture<uint64_t> from, ArrayMut<uint64_t> to) {
    if (thread_index() < len(to)) to[thread_index()] = from[thread_index()];
}"#;

/// A bit of everything, on two streams. It only reads `source`.
fn workload(device: &Device, source: &DeviceArray<Row>, expected: &Arc<[Row]>) -> Result<()> {
    let stream = device.new_stream()?;
    let table = MemoryTable::new(device);
    let mut array = DeviceArray::from_slice(&stream, expected)?;
    let first_reader = array.try_clone()?;
    let second_reader = array.on(device).try_clone()?;
    array.extend(&expected[..9])?;
    array.view_mut(..5)?.fill(&expected[1])?;
    array.free()?;

    let mut pinned = HostArray::zeroed(device, source.len())?;
    let mut ids = DeviceArray::zeroed(device, 100)?;
    source.on(&stream).copy_to_host(&mut pinned, ..)?.wait()?;
    let copy = device.kernel::<(Texture<u64>, ArrayMut<u64>)>("copy", SOURCE)?;
    // SAFETY: `from` is the longer, and each thread writes only its own row.
    unsafe { copy.on(&stream).launch(100, (table.acquire(expected)?.fields().0, &mut ids))? };
    let picked = source.gather(&ids)?.slice(&[Axis::Range { start: 1, end: 100, step: 2 }])?;

    assert_eq!(
        (picked.get(3)?, pinned.get(7)?, first_reader.get(7)?),
        (expected[7], expected[7], expected[7])
    );
    assert!(second_reader.to_vec()? == **expected);
    source.lend(|_| ())?;
    drop((first_reader, second_reader, picked, ids, table));
    device.synchronize()
}

#[test]
fn failing_any_one_backend_call_gives_an_error_and_loses_nothing() {
    let expected: Arc<[Row]> = (0..100_000).map(|row| (row, row % 3 == 0, [row as f32, 0.5])).collect();
    let mut errors = 0;
    let mut failing_call = 0;
    loop {
        failing_call += 1;
        let host = Arc::new(Host::new());
        let device = Device::open(host.clone()).unwrap();
        let source = DeviceArray::from_slice(&device, &expected).unwrap();
        let live_bytes = device.memory_stats().live_bytes;

        host.state.calls_until_failure.store(failing_call, Relaxed);
        let outcome = workload(&device, &source, &expected);
        if host.state.calls_until_failure.swap(0, Relaxed) > 0 {
            outcome.unwrap();
            break;
        }
        // Only a query that is asked again later may fail unseen, and then the results were checked.
        if let Err(error) = outcome {
            assert!(error.to_string().contains("injected"), "call {failing_call}: {error}");
            errors += 1;
        }
        device.synchronize().unwrap();
        assert!(source.to_vec().unwrap() == *expected, "call {failing_call}");
        assert_eq!(
            (device.memory_stats().live_bytes, host.reserved_bytes()),
            (live_bytes, live_bytes),
            "call {failing_call}"
        );
        drop((source, device));
        assert_eq!(Arc::strong_count(&host), 1, "call {failing_call}");
    }
    assert!(errors > 100 && errors + 20 > failing_call, "{errors} errors from {failing_call} calls");
}

/// Fails each of `workload`'s calls in turn. Each gives its error or the right results, and nothing is leaked.
#[track_caller]
fn fail_each_call(least_errors: usize, workload: impl Fn(&Device) -> Result<()>) {
    let mut errors = 0;
    for failing_call in 1.. {
        let host = Arc::new(Host::new());
        let device = Device::open(host.clone()).unwrap();
        host.state.calls_until_failure.store(failing_call, Relaxed);
        let outcome = workload(&device).and_then(|()| device.synchronize());
        if host.state.calls_until_failure.swap(0, Relaxed) > 0 {
            outcome.unwrap();
            break;
        }
        if let Err(error) = outcome {
            assert!(error.to_string().contains("injected"), "call {failing_call}: {error}");
            errors += 1;
        }
        device.synchronize().unwrap();
        assert_eq!(device.memory_stats().live_bytes, 0, "call {failing_call}");
        drop(device);
        assert_eq!(Arc::strong_count(&host), 1, "call {failing_call}");
    }
    assert!(errors >= least_errors, "{errors} errors");
}

#[test]
fn chains_sorts_and_lists_survive_any_failure() {
    fail_each_call(30, |device| {
        let mut numbers = device.indices(5000).map(device!(|row| (row as u32 * 7919) % 5000)).collect()?;
        numbers.retain(device!(|number| *number < 4500))?;
        numbers.sort()?;
        let keys = numbers.iter().map(device!(|number| number % 3)).collect()?;
        let lists = numbers.binned(&keys, 3)?;
        assert_eq!(lists.sum_lists()?.iter().sum()?, (0..4500).sum::<u32>());
        assert_eq!(keys.iter().histogram(3)?.to_vec()?, [1500; 3]);
        Ok(())
    });
}

#[test]
fn ffts_survive_any_failure() {
    fail_each_call(10, |device| {
        let ones = DeviceArray::filled(device, 16, &1.0f32)?;
        let spectrum = Fft::<f32>::new(device, &[16])?.forward_real(&ones, Spectrum::Full)?;
        assert_eq!(spectrum.view(..2)?.to_vec()?, [Complex::new(16.0, 0.0), Complex::ZERO]);
        Ok(())
    });
}

#[test]
fn pinned_records_survive_any_failure() {
    // Wide enough for few of them to need three turns of the scratch.
    type Record = (bool, [f64; 500]);
    let records: Vec<Record> = (0..4200).map(|row| (row % 2 == 0, [f64::from(row); 500])).collect();
    fail_each_call(30, |device| {
        let mut pinned = PinnedVec::from_slice(device, &records)?;
        let mut array = DeviceArray::unwritten(device, &[records.len()])?;
        array.copy_from_pinned(&pinned, ..)?;
        array.copy_to_pinned(&mut pinned, ..)?.wait()?;
        assert!(pinned[4199] == records[4199]);
        // A failure of the slice's own wait zeroes only the rows in transit, and comes out of `synchronize`.
        array.view(..9)?.copy_to_pinned(&mut pinned, ..9)?;
        assert!(pinned[9..] == records[9..]);
        let is_intact = pinned[8] == records[8];
        device.synchronize().inspect(|()| assert!(is_intact))
    });
}

#[test]
#[cfg(feature = "arrow")]
fn arrow_survives_any_failure() {
    use crate::interop::arrow::{download, upload};
    let records = [(1u8, Some(0.5f32)), (2, None)];
    fail_each_call(10, |device| {
        let batch = download(&DeviceArray::from_slice(device, &records)?)?;
        assert_eq!(upload::<(u8, Option<f32>)>(device, &[batch])?.to_vec()?, records);
        Ok(())
    });
}

#[test]
#[cfg(feature = "dlpack")]
fn dlpack_survives_any_failure() {
    use crate::interop::dlpack::{Consumer, Shared};
    fail_each_call(5, |device| {
        let mut shared = Shared::new(DeviceArray::from_slice(device, &[(1u8, 5u32), (2, 6)])?);
        let tensor = shared.export_mut("1", Consumer::blocking())?;
        // SAFETY: the tensor is the only way to its column, since `shared` is not used again.
        let imported = unsafe { DeviceArray::<u32>::from_dlpack(device, [("", tensor)])? };
        assert_eq!(imported.to_vec()?, [5, 6]);
        Ok(())
    });
}

#[test]
fn work_that_a_graph_loses_leaves_no_lists_with_wrong_offsets() {
    for failing_call in 1.. {
        let host = Arc::new(Host::new());
        let device = Device::open(host.clone()).unwrap();
        let mut lists = Ragged::from_lists(&device, &[[1u8, 2], [3, 4]]).unwrap();
        let mut graph = Graph::new(&device);
        graph.run(|| lists.try_clone()).unwrap();
        let mut copy = None;
        host.state.calls_until_failure.store(failing_call, Relaxed);
        let outcome = graph.run(|| {
            lists.values_mut().iter_mut().for_each(device!(|value| *value += 1))?;
            lists.try_clone().map(|lists| copy = Some(lists))
        });
        let has_failed = host.state.calls_until_failure.swap(0, Relaxed) == 0;
        if let Some(copy) = copy {
            assert_eq!(copy.offsets().to_vec().unwrap(), [0, 2, 4], "call {failing_call}");
        }
        if !has_failed {
            return outcome.unwrap();
        }
    }
}

#[test]
fn failing_any_one_backend_call_in_a_graph_gives_an_error_or_the_right_result() {
    const STEPS: u64 = 5;
    let source = r#"extern "C" __global__ void add(ArrayMut<uint64_t> to, uint64_t n) {
        if (thread_index() == 0) to[0] = to[0] * 10 + n;
    }"#;
    let workload = |device: &Device| {
        let add = device.kernel::<(ArrayMut<u64>, u64)>("add", source)?;
        let mut digits = DeviceArray::<u64>::zeroed(device, 1)?;
        let mut graph = Graph::new(device);
        for step in 1..=STEPS {
            graph.run(|| {
                let mut copy = digits.try_clone()?;
                // SAFETY: one thread touches row 0.
                (0..2).try_for_each(|_| unsafe { add.launch(1, (&mut copy, step)) })?;
                digits = copy;
                assert_eq!(digits.get(0)? % 100, step * 11);
                Ok(())
            })?;
        }
        assert_eq!(digits.get(0)?, 1_122_334_455);
        drop(digits);
        device.synchronize().map(|()| graph.stats())
    };
    let mut errors = 0;
    let mut recoveries = 0;
    for failing_call in 1.. {
        let host = Arc::new(Host::new());
        let device = Device::open(host.clone()).unwrap();
        host.state.calls_until_failure.store(failing_call, Relaxed);
        let outcome = workload(&device);
        if host.state.calls_until_failure.swap(0, Relaxed) > 0 {
            assert_eq!(outcome.unwrap().bypassed, 2);
            break;
        }
        match outcome {
            Ok(stats) => recoveries += usize::from(stats.bypassed > 2),
            Err(error) => {
                assert!(error.to_string().contains("injected"), "call {failing_call}: {error}");
                errors += 1;
            }
        }
        device.synchronize().unwrap();
        assert_eq!((device.memory_stats().live_bytes, host.reserved_bytes()), (0, 0), "call {failing_call}");
        drop(device);
        assert_eq!(Arc::strong_count(&host), 1, "call {failing_call}");
    }
    assert!(errors > 20 && recoveries > 4, "{errors} errors and {recoveries} recoveries");
}
