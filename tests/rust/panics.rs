//! Panics in device code.

use std::panic::{AssertUnwindSafe, catch_unwind};

use device_elt::{DeviceArray, DeviceElt, Error, HostArray, device, device_fn};

use crate::support::*;

/// Asserts that the closure first panics at the same input on the device as on the host, with the host's
/// message or one that goes on from it.
macro_rules! panics_as_on_host {
    ($inputs:expr, $($closure:tt)*) => {{
        let inputs: Vec<_> = $inputs.into_iter().collect();
        let on_host = |row: usize| catch_unwind(AssertUnwindSafe(|| inputs[row..=row].iter().copied().map($($closure)*).count())).err();
        let (expected_row, payload) = (0..inputs.len()).find_map(|row| Some((row, on_host(row)?))).expect("the host does not panic");
        let expected = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied()).unwrap();
        match upload(&device(), &inputs).iter().copied().map(device!($($closure)*)).collect().unwrap().to_vec() {
            Err(Error::Panic { message, row, file, .. }) => {
                assert!(message.starts_with(expected), "{message:?} does not start with {expected:?}");
                assert_eq!((row, file), (Some(expected_row), file!()));
            }
            other => panic!("{other:?}"),
        }
    }};
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
enum Fault {
    Late { by: f32, step: (u8, bool) },
}

#[test]
fn messages_are_the_hosts_with_their_numbers() {
    panics_as_on_host!(0usize..5000, |i| [1, 2, 3][i / 1000]);
    panics_as_on_host!(0usize..9, |i| [1, 2, 3][1..i + 1].len());
    panics_as_on_host!(-3..3, |n| 10 / n);
    panics_as_on_host!([5, i32::MIN], |n| n % (n / i32::MAX));
    panics_as_on_host!([-2, -1], |n| i32::MIN / n);
    panics_as_on_host!(0u8..9, |n| 5u8.checked_sub(n).unwrap());
    panics_as_on_host!(0u8..9, |n| if n < 4 { Ok(n) } else { Err(Fault::Late { by: 0.5, step: (n, true) }) }
        .expect("on time"));
    panics_as_on_host!([1.0f32, -0.1], |x| assert!(
        x > 0.0,
        "{x} or {:.2} or {0:?} is {{low}}: {letter:?}",
        x / 3.0,
        letter = 'q'
    ));
    panics_as_on_host!(0i128..4, |n| assert_eq!(Some(-n << 90), Some(0), "at {:#x}", n as u8 + 30));
    panics_as_on_host!(0u8..4, |n| assert!(n < 2));
    panics_as_on_host!(0u8..4, |n| if n == 3 { todo!() } else { n });
    panics_as_on_host!(0u8..4, |n| if n == 1 { panic!("row {n} is bad") } else { n });
    panics_as_on_host!([1u64, 0], |n| 10 % n);
    panics_as_on_host!(0u8..4, |n| if n == 2 {
        unreachable!("{}", if n > 1 { "two" } else { "one" })
    });
}

#[test]
fn overflow_panics_only_with_debug_assertions() {
    if cfg!(debug_assertions) {
        panics_as_on_host!(250u8..=255, |n| n + 3);
        panics_as_on_host!(0u32..40, |n| 1u32 << n);
        panics_as_on_host!([-5, i16::MIN], |n| n.abs());
        panics_as_on_host!(0u8..40, |n| (0..n).sum::<u8>());
        panics_as_on_host!(0u8..4, |n| debug_assert_ne!(n, 3));
    } else {
        same_as_host!(0u8..=255, |n| (n + 3, 1u32 << n, (0..n).sum::<u8>(), debug_assert_ne!(n, 3)));
    }
}

const LOOKUP_LINE: u32 = line!() + 3;
#[device_fn]
fn look_up(table: &[u32], index: usize) -> u32 {
    table[index]
}

/// An array from a kernel that panics from row 10 on, and whose panic has not come out yet.
fn after_a_panic(stream: &device_elt::Stream) -> DeviceArray<u32> {
    let table = DeviceArray::from_slice(stream, &[7u32; 10]).unwrap();
    stream.indices(100_000).map(device!(|i| look_up(table, i))).collect().unwrap()
}

#[test]
fn the_error_names_the_line_and_the_lowest_row_and_the_device_stays_usable() {
    let device = device();
    for _ in 0..3 {
        let array = after_a_panic(&device);
        let place = format!("{}:{LOOKUP_LINE}, row 10", file!());
        assert_error(device.synchronize(), &[&place, "the len is 10 but the index is 10"]);
        assert_eq!(array.view(..10).unwrap().to_vec().unwrap(), [7; 10]);
    }
}

#[test]
fn a_row_that_panics_leaves_zeros_in_the_result() {
    let device = device();
    let mut records = DeviceArray::filled(&device, 1000, &(9u8, Some(9.0f64), [9i16; 3], 9u128)).unwrap();
    let record = device!(|row: usize| (1, Some(2.0), [3; 3], 4 / (row as u128 % 2)));
    device.indices(1000).map(record).collect_into(&mut records).unwrap();
    assert_error(device.synchronize(), &["divide by zero", "row 0"]);
    assert!(records.to_vec().unwrap() == [(0, None, [0; 3], 0), (1, Some(2.0), [3; 3], 4)].repeat(500));

    let mut wide = DeviceArray::filled(&device, 4, &[9usize; 200]).unwrap();
    device.indices(4).map(device!(|row| [1 / (row % 2); 200])).collect_into(&mut wide).unwrap();
    assert_error(device.synchronize(), &["divide by zero", "row 0"]);
    assert!(wide.to_vec().unwrap() == [[0; 200], [1; 200]].repeat(2));

    let mut never_written = DeviceArray::filled(&device, 3, &(9u32, true)).unwrap();
    let unfinished = device!(|_: usize| -> (u32, bool) { todo!() });
    device.indices(3).map(unfinished).collect_into(&mut never_written).unwrap();
    assert_error(device.synchronize(), &["not yet implemented"]);
    assert_eq!(never_written.to_vec().unwrap(), [(0, false); 3]);
}

#[test]
fn every_way_to_the_results_gives_the_error() {
    let device = device();
    let other = device.new_stream().unwrap();
    let mut pinned = HostArray::zeroed(&device, 100_000).unwrap();
    let failed = ["panicked", "row 10"];
    assert_error(after_a_panic(&device).to_vec(), &failed);
    assert_error(after_a_panic(&device).on(&other).try_clone().unwrap().get(0), &failed);
    assert_error(after_a_panic(&other).lend(|_| ()), &failed);
    assert_error(after_a_panic(&device).copy_to_host(&mut pinned, ..).unwrap().wait(), &failed);
    assert_error(
        pollster::block_on(after_a_panic(&device).copy_to_host(&mut pinned, ..).unwrap().into_future()),
        &failed,
    );
    after_a_panic(&device).copy_to_host(&mut pinned, ..).unwrap();
    assert_error(pinned.to_vec(), &failed);
    device.synchronize().unwrap();
}

#[test]
fn another_threads_wait_does_not_take_the_error_from_the_launching_one() {
    let device = device();
    let array = after_a_panic(&device);
    std::thread::scope(|scope| _ = scope.spawn(|| assert_error(device.synchronize(), &["row 10"])));
    assert_error(array.to_vec(), &["row 10"]);
    device.synchronize().unwrap();
}

#[test]
fn the_first_of_several_launches_that_panic_is_reported() {
    let device = device();
    for step in 0..50 {
        device.indices(64).for_each(device!(|i| assert!(step < 20 || i + step < 80, "step {step}"))).unwrap();
    }
    assert_error(device.synchronize(), &["step 20", "row 60"]);
    device.synchronize().unwrap();
}

#[test]
fn a_filter_by_a_mask_gives_an_earlier_kernels_panic() {
    let device = device();
    let mask = DeviceArray::filled(&device, 100_000, &true).unwrap();
    assert_error(after_a_panic(&device).filter(&mask), &["panicked", "row 10"]);

    // The filter waits for its mask, on whichever stream that is written.
    let other = device.new_stream().unwrap();
    let half_written_mask = after_a_panic(&other).iter().map(device!(|&n| n == 7)).collect().unwrap();
    assert_error(mask.filter(&half_written_mask), &["panicked", "row 10"]);

    // It does not wait for rows that another stream writes, so their panic may only come with the download.
    let kept = after_a_panic(&other).on(&device).filter(&mask);
    assert_error(kept.and_then(|kept| kept.to_vec()), &["panicked", "row 10"]);
    device.synchronize().unwrap();
}

/// Such a loop is first run without its panics.
#[test]
fn a_short_loop_over_an_array_gives_its_first_panic_and_only_that() {
    let device = device();
    let table = upload(&device, &[1u32, 20, 300]);
    let sum_after = |picks: &[usize]| {
        let picks = upload(&device, picks);
        let sums = device.indices(1).map(device!(|_| {
            let mut sum = 5;
            for &pick in picks {
                assert!(sum < 1000, "the sum is {sum}");
                sum += table[pick];
            }
            sum
        }));
        assert!(sums.source().unwrap().contains("    RUST_UNROLL("));
        sums.collect()?.get(0)
    };
    for len in 0..12 {
        let mut picks = Vec::from_iter((0..len).map(|index| index % 2));
        assert_eq!(sum_after(&picks).unwrap(), 5 + picks.iter().map(|&pick| [1, 20][pick]).sum::<u32>());
        picks.extend([3, 1 << 60, 0]);
        assert_error(sum_after(&picks), &["the len is 3 but the index is 3"]);
    }
    assert_error(sum_after(&[2, 2, 2, 2, 2, 7]), &["the sum is 1205"]);
}

#[test]
fn a_short_loop_reads_no_vector_past_an_arrays_end() {
    let device = device();
    let picks = upload(&device, &[1usize << 59, 0]);
    for len in [0, 3] {
        let table = DeviceArray::<device_elt::Packed<f32, 4>>::zeroed(&device, len).unwrap();
        let sums =
            device.indices(1).map(device!(|_| picks.iter().map(|&pick| table[pick].0[2]).sum::<f32>()));
        assert!(sums.source().unwrap().contains("    RUST_UNROLL("));
        assert_error(
            sums.collect().unwrap().get(0),
            &[&format!("the len is {len} but the index is {}", 1u64 << 59)],
        );
    }
}

#[test]
fn a_loop_stops_at_a_bad_index_before_it_divides_or_stores_or_runs_on_for_ever() {
    let device = device();
    let picks = upload(&device, &[0usize, 9, 1]);
    let divisors = upload(&device, &[2u32, 4]);
    let mut totals = upload(&device, &[64u32]);
    let failed = |result: device_elt::Result<()>, index: &str| {
        assert_error(result.and_then(|()| device.synchronize()), &["the len is 2", index]);
    };
    let divide = device!(|total: &mut u32| *total = picks.iter().fold(*total, |n, &pick| n / divisors[pick]));
    failed(totals.iter_mut().for_each(divide), "the index is 9");
    let add_all = device!(|total: &mut u32| *total = (0..usize::MAX).fold(0, |n, row| n ^ divisors[row]));
    failed(totals.iter_mut().for_each(add_all), "the index is 2");

    let units = DeviceArray::<()>::zeroed(&device, usize::MAX).unwrap();
    failed(
        device
            .indices(1)
            .map(device!(|_| (0..units.len()).fold(0, |n, row| n ^ divisors[row])))
            .collect()
            .map(drop),
        "the index is 2",
    );

    let mut lists = device_elt::Ragged::from_lists(&device, &[[7u32; 3]]).unwrap();
    let store = device!(|list: &mut [u32]| {
        for index in 0..list.len() {
            list[index] += divisors[picks[index]];
        }
    });
    failed(lists.iter_mut().for_each(store), "the index is 9");
    assert_eq!(lists.get(0).unwrap(), [9, 7, 7]);
}
