//! The limits that `docs/rust.md` states, and the ways round them that it gives.

use std::process::Command;

use device_elt::{DeviceElt, Error, device, device_fn};

use crate::support::*;

#[test]
fn a_message_shows_its_first_24_numbers() {
    let rows: [[[u8; 5]; 5]; 1] =
        [[0, 5, 10, 15, 20].map(|first| std::array::from_fn(|index| first + index as u8))];
    let device = device();
    upload(&device, &rows).iter().for_each(device!(|row| assert!(row[0][0] > 0, "{row:?}"))).unwrap();
    assert_error(device.synchronize(), &["[[0, 1, 2, ", " 22, 23, ..]]"]);
}

#[test]
fn a_refused_chain_names_its_line_and_changes_nothing() {
    let mut array = upload(&device(), &[1usize]);
    let first_line = line!();
    let outcome = array.iter_mut().for_each(device!(|n| {
        let mut large = [0; 8200];
        large[*n] = 5;
        *n = large[*n + 1];
    }));
    let Err(Error::Untranslatable { file, line, .. }) = outcome else { panic!("{outcome:?}") };
    assert!(file == file!() && (first_line..first_line + 5).contains(&line), "{file}:{line}");
    assert_eq!(array.to_vec().unwrap(), [1]);
}

#[test]
fn local_arrays_may_fill_a_threads_room() {
    same_as_host!([0usize, 4094], |n| {
        // The expression and the variable each count.
        let mut large = [7u64; 4096];
        large[n] = 5;
        (large[n + 1], large[n / 2])
    });
}

#[test]
fn filling_and_copying_a_long_array_stay_loops() {
    let device = device();
    let chain = device.indices(1).map(device!(|n| {
        let mut large = [7u64; 1000];
        large[n] = 5;
        large[n + 1]
    }));
    assert!(chain.source().unwrap().lines().count() < 1000);
}

#[device_fn]
fn halve(x: f32) -> f32 {
    x / 2.0
}

#[test]
fn a_function_is_passed_by_its_path() {
    same_as_host!([None, Some(3.0)], |x| x.map(self::halve));
}

#[device_fn]
trait Size {
    fn size(&self) -> u8 {
        1
    }
}

#[derive(DeviceElt, Clone, Copy, Debug)]
struct Parcel(u8);

#[device_fn]
impl Size for Parcel {}

#[device_fn]
impl Parcel {
    fn size(&self) -> u8 {
        self.0
    }
}

#[test]
fn an_inherent_method_with_a_twin_hides_the_traits() {
    same_as_host!([Parcel(9)], |parcel| {
        (parcel.size(), Parcel::size(&parcel), Size::size(&parcel), <Parcel as Size>::size(&parcel))
    });
}

#[test]
fn the_source_is_printed_only_on_request() {
    let errors_with = |setting| {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "--exact", "limits::a_function_is_passed_by_its_path"])
            .env("DEVICE_ELT_PRINT_SOURCE", setting)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(errors_with("1").contains("__device__"));
    assert!(!errors_with("0").contains("__device__"));
}

#[test]
fn a_result_too_large_for_the_host_is_an_error() {
    // In C++ each empty item takes a byte, so the last field lies past the limit.
    type Sparse = ([u8; 65], [(); 65471], [f64; 4]);
    let identity: Sparse = ([0; _], [(); _], [0.0; _]);
    let array = upload(&device(), &[identity]);
    let outcome = array.iter().copied().reduce(identity, device!(|first, _| first));
    assert_error(outcome.map(drop), &["65568 bytes", "limit is 65536"]);
}
