//! Ordering between streams. Each test stalls a stream, so a missing wait gives a wrong value.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Barrier;
use std::task::{Context, Waker};
use std::time::Duration;

use device_elt::param::{Array, ArrayMut};
use device_elt::{Device, DeviceArray, DeviceElt, HostArray, Stream};

use crate::support::*;

/// A device, a stream to stall, another one, and a gate.
fn setup() -> (Device, Stream, Stream, Gate) {
    let device = device();
    (device.clone(), device.new_stream().unwrap(), device.new_stream().unwrap(), Gate::new(&device))
}

#[test]
fn stalled_a_read_waits_for_a_write_through_another_view() {
    let (device, slow, fast, gate) = setup();
    let mut array = upload(&device, &particles(9));
    let mut copy = upload(&device, &[0u32; 9]);
    gate.stall(&slow);
    array.on_mut(&slow).view_mut(4..).unwrap().fill(&particle(70)).unwrap();
    copy.on_mut(&fast).copy_from_array(&array.fields().id).unwrap();
    let copied = fast.record().unwrap();
    assert!(!copied.is_done().unwrap());
    gate.open_later();
    assert_eq!(copy.to_vec().unwrap(), [0, 1, 2, 3, 70, 70, 70, 70, 70]);
}

#[test]
fn stalled_a_write_waits_for_every_read_and_for_the_last_write() {
    let (device, slow, fast, gate) = setup();
    let (mut read, mut written) = (upload(&device, &[1u8]), upload(&device, &[1u8]));
    gate.stall(&slow);
    let late_copy = read.on(&slow).try_clone().unwrap();
    let early_copy = read.try_clone().unwrap();
    written.on_mut(&slow).fill(&2).unwrap();
    read.on_mut(&fast).fill(&3).unwrap();
    written.fill(&3).unwrap();
    gate.open_later();
    device.synchronize().unwrap();
    assert_eq!([late_copy, early_copy, read, written].map(|array| array.get(0).unwrap()), [1, 1, 3, 3]);
}

#[test]
fn stalled_launches_are_ordered_by_their_parameters() {
    let source = r#"extern "C" __global__ void add(Array<int> a, ArrayMut<int> b) { if (thread_index() == 0) b[0] += a[0]; }"#;
    let (device, slow, fast, gate) = setup();
    let add = device.kernel::<(Array<i32>, ArrayMut<i32>)>("add", source).unwrap();
    let (mut a, mut b) = (upload(&device, &[1]), upload(&device, &[10]));
    gate.stall(&slow);
    // SAFETY: one thread touches row 0.
    unsafe {
        add.on(&slow).launch(1, (&a, &mut b)).unwrap();
        add.on(&fast).launch(1, (&b, &mut a)).unwrap();
    }
    gate.open_later();
    assert_eq!((a.get(0).unwrap(), b.get(0).unwrap()), (12, 11));
}

#[test]
fn stalled_reads_overlap_and_later_work_on_a_stream_is_not_waited_for() {
    let (_device, slow, fast, gate) = setup();
    let array = upload(&slow, &[5u8]);
    gate.stall(&slow);
    let stalled = (array.try_clone().unwrap(), slow.record().unwrap());
    assert_eq!(array.on(&fast).get(0).unwrap(), 5);
    assert!(!stalled.1.is_done().unwrap());
}

#[test]
fn stalled_memory_is_not_reused_while_any_stream_reads_it() {
    let (device, slow, fast, gate) = setup();
    let array = upload(&device, &[7u64; 50_000]);
    gate.stall(&slow);
    let (late_copy, _early_copy) =
        (array.on(&slow).try_clone().unwrap(), array.on(&fast).try_clone().unwrap());
    drop(array);
    for stream in [&*device, &fast] {
        let _others = [(); 4].map(|()| DeviceArray::filled(stream, 50_000, &9u64).unwrap());
        stream.synchronize().unwrap();
    }
    gate.open();
    assert!(late_copy.to_vec().unwrap() == [7; 50_000]);
}

#[test]
fn stalled_an_event_has_several_waiters_and_times_work() {
    let (device, slow, fast, gate) = setup();
    let start = slow.record().unwrap();
    start.wait().unwrap();
    gate.stall(&slow);
    let end = slow.record().unwrap();
    let after = [&*device, &fast].map(|stream| stream.wait_for(&end).and_then(|()| stream.record()).unwrap());
    std::thread::sleep(Duration::from_millis(20));
    assert!(after.iter().all(|event| !event.is_done().unwrap()));
    gate.open();
    assert!(after.iter().all(|event| event.elapsed_since(&start).unwrap() >= Duration::from_millis(19)));
    assert_eq!(start.elapsed_since(&end).unwrap(), Duration::ZERO);
    assert_error(Device::host().unwrap().wait_for(&end), &["event", "another device"]);
}

#[test]
fn stalled_the_device_waits_for_a_stream_that_was_dropped() {
    let (device, slow, _, gate) = setup();
    gate.stall(&slow);
    let end = slow.record().unwrap();
    drop(slow);
    std::thread::scope(|scope| {
        scope.spawn(|| gate.open_later());
        device.synchronize().unwrap();
        assert!(end.is_done().unwrap());
    });
}

#[test]
fn stalled_a_stream_leaves_staging_for_the_others() {
    let (device, slow, fast, gate) = setup();
    let mut arrays: Vec<_> = (0..100).map(|_| upload(&device, &[0u32; 5000])).collect();
    gate.stall(&slow);
    let stalled = slow.record().unwrap();
    std::thread::scope(|scope| {
        scope
            .spawn(|| arrays.iter_mut().for_each(|array| array.on_mut(&slow).copy_from(&[1; 5000]).unwrap()));
        while device.memory_stats().staging_bytes < 80 << 20 {
            std::thread::yield_now();
        }
        assert_eq!(upload(&fast, &[3u8]).get(0).unwrap(), 3);
        assert!(!stalled.is_done().unwrap());
        gate.open();
    });
    assert!(arrays.iter().all(|array| array.get(0).unwrap() == 1));
}

#[test]
fn stalled_a_loan_is_ordered_before_and_after_even_if_it_panics() {
    let source = r#"extern "C" __global__ void twice(size_t address) { if (thread_index() == 0) *(int*)address *= 2; }"#;
    let (device, slow, fast, earlier) = setup();
    let twice = device.kernel::<(usize,)>("twice", source).unwrap();
    let later = Gate::new(&device);
    let mut array = upload(&device, &[(0u8, 1i32); 2]);
    let mut copy = upload(&device, &[0; 2]);
    earlier.stall(&fast);
    array.on_mut(&fast).fill(&(0, 21)).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| earlier.open_later());
        let mut view = array.on_mut(&slow);
        let lent = catch_unwind(AssertUnwindSafe(|| {
            view.view_mut(1..).unwrap().lend_mut(|loan| {
                later.stall(&slow);
                // SAFETY: the pointer is lent for work on this stream.
                unsafe {
                    twice.on(&slow).launch(1, (loan.column("1").unwrap().expose_provenance(),)).unwrap()
                };
                panic!("as planned");
            })
        }));
        assert!(lent.is_err());
    });
    copy.copy_from_array(&array.fields().1).unwrap();
    later.open_later();
    assert_eq!(copy.to_vec().unwrap(), [21, 42]);
}

#[test]
fn stalled_a_stream_does_not_hold_up_the_drop_of_what_it_never_used() {
    let (device, slow, _, gate) = setup();
    let pinned = HostArray::<u64>::zeroed(&device, 1000).unwrap();
    let kernel = device.kernel::<(u8,)>("idle", r#"extern "C" __global__ void idle(uint8_t) {}"#).unwrap();
    gate.stall(&slow);
    let stalled = slow.record().unwrap();
    drop((pinned, kernel));
    assert!(!stalled.is_done().unwrap());
}

#[test]
fn stalled_small_uploads_share_one_block_of_staging() {
    let (device, _, _, gate) = setup();
    let streams = [(); 13].map(|()| device.new_stream().unwrap());
    let mut arrays: Vec<_> = streams.iter().cycle().take(64).map(|stream| upload(stream, &[0u32])).collect();
    streams.iter().for_each(|stream| gate.stall(stream));
    let stalled = streams[0].record().unwrap();
    arrays.iter_mut().for_each(|array| array.set(0, &1).unwrap());
    assert_eq!(device.memory_stats().staging_bytes, 4 << 20);
    assert!(!stalled.is_done().unwrap());
    gate.open();
    assert!(arrays.iter().all(|array| array.get(0).unwrap() == 1));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "counts threads in /proc")]
fn stalled_the_futures_of_one_event_share_one_thread() {
    if passed_in_child(&[]) {
        return;
    }
    let thread_count = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let (_device, slow, _, gate) = setup();
    gate.stall(&slow);
    let event = slow.record().unwrap();
    let before = thread_count();
    let mut futures: Vec<_> = (0..1000).map(|_| event.clone().into_future()).collect();
    let mut context = Context::from_waker(Waker::noop());
    assert!(futures.iter_mut().all(|future| Pin::new(future).poll(&mut context).is_pending()));
    // The host backend may start its workers meanwhile.
    let allowed = before + 1 + std::thread::available_parallelism().unwrap().get();
    assert!(thread_count() <= allowed, "{} threads, from {before}", thread_count());
    gate.open();
    futures.into_iter().for_each(|future| pollster::block_on(future).unwrap());
}

#[test]
fn conversions_that_read_another_array_do_not_deadlock() {
    /// As many as there are large buffers.
    const THREADS: usize = 31;
    /// Too many rows for a small buffer, as are `LOOKUP`'s.
    const ROWS: usize = 10_000;
    static LOOKUP: std::sync::OnceLock<DeviceArray<u8>> = std::sync::OnceLock::new();
    static ALL_HOLD_A_BUFFER: Barrier = Barrier::new(THREADS);

    #[derive(Clone)]
    struct LookedUp(u8);
    impl From<LookedUp> for u8 {
        fn from(value: LookedUp) -> Self {
            value.0
        }
    }
    impl From<u8> for LookedUp {
        fn from(stored: u8) -> Self {
            if stored == 0 {
                return Self(0);
            }
            ALL_HOLD_A_BUFFER.wait();
            Self(LOOKUP.get().unwrap().to_vec().unwrap()[0])
        }
    }
    #[derive(DeviceElt)]
    struct Row(#[device_elt(stored_as = u8)] LookedUp);

    let device = device();
    LOOKUP.set(upload(&device, &[7; ROWS])).unwrap();
    let arrays = (0..THREADS).map(|_| {
        let mut array = DeviceArray::<Row>::zeroed(&device, ROWS).unwrap();
        array.set(0, &Row(LookedUp(1))).unwrap();
        array
    });
    let arrays: Vec<_> = arrays.collect();
    std::thread::scope(|scope| {
        for array in &arrays {
            scope.spawn(move || assert_eq!(array.to_vec().unwrap()[0].0.0, 7));
        }
    });
}

/// The drop must judge both readers by one look at their progress, although another thread keeps learning of it.
#[test]
fn a_free_waits_for_every_reader_while_another_thread_synchronizes() {
    const LEN: usize = 1 << 16;
    let device = device();
    let [quick, slow] = [(); 2].map(|()| device.new_stream().unwrap());
    let mut busywork = DeviceArray::<u64>::zeroed(&slow, 4 * LEN).unwrap();
    std::thread::scope(|scope| {
        let rounds = scope.spawn(|| {
            for round in 1..300 {
                let shared = DeviceArray::filled(&quick, LEN, &round).unwrap();
                busywork.fill(&round).unwrap();
                let copies = [&quick, &slow].map(|stream| shared.on(stream).try_clone().unwrap());
                drop(shared);
                let _in_its_place = DeviceArray::filled(&quick, LEN, &0u64).unwrap();
                assert!(copies.iter().all(|copy| copy.get(LEN / 2).unwrap() == round), "round {round}");
            }
        });
        while !rounds.is_finished() {
            quick.synchronize().unwrap();
        }
    });
}
