//! Lists in C++ kernels, and to and from Arrow.

use device_elt::Ragged;
use device_elt::param::{ArrayMut, Lists, ListsMut};

use crate::support::*;

const SOURCE: &str = r#"
extern "C" __global__ void halve(Array<size_t> offsets, ArrayMut<Particle> values) {
    size_t list = thread_index();
    if (list + 1 >= len(offsets)) return;
    for (size_t i = offsets[list]; i < offsets[list + 1]; ++i) values.mass[i] /= 2;
}
extern "C" __global__ void weigh(Array<size_t> offsets, Array<Particle> values, ArrayMut<double> masses) {
    size_t list = thread_index();
    if (list >= len(masses)) return;
    for (size_t i = offsets[list]; i < offsets[list + 1]; ++i) masses[list] += values.mass[i];
}"#;

#[test]
fn a_kernel_takes_lists_as_checked_parameters() {
    let device = device();
    let records = particles(6);
    let mut lists = Ragged::from_lists(&device, &[&records[..4], &[], &records[4..]]).unwrap();
    let mut masses = upload(&device, &[0.0; 3]);
    let halve = device.kernel::<(ListsMut<Particle>,)>("halve", SOURCE).unwrap();
    let weigh = device.kernel::<(Lists<Particle>, ArrayMut<f64>)>("weigh", SOURCE).unwrap();
    // SAFETY: each thread checks its index, and touches only its own list and row.
    unsafe {
        halve.launch(3, (&mut lists,)).unwrap();
        weigh.launch(3, (&lists, &mut masses)).unwrap();
    }
    assert_eq!(masses.to_vec().unwrap(), [1.5, 0.0, 2.25]);
    assert_error(device.kernel::<(Lists<Particle>,)>("halve", SOURCE), &["halve", "ArrayMut"]);
}

#[cfg(feature = "arrow")]
mod arrow {
    use arrow_array::types::Int32Type;
    use arrow_array::{
        Array, BinaryArray, FixedSizeListArray, Int32Array, LargeStringArray, ListArray, StringArray,
        StringViewArray,
    };
    use device_elt::arrow60::{download_lists, download_strings, upload_lists};

    use super::*;

    #[test]
    fn lists_of_records_go_there_and_back_in_slices() {
        let device = device();
        let records = particles(9);
        let lists = [&records[..4], &[], &records[4..5], &records[5..]];
        let array = download_lists(&Ragged::from_lists(&device, &lists).unwrap()).unwrap();
        let back = upload_lists::<Particle>(&device, &[&array.slice(2, 2), &array.slice(0, 2)]).unwrap();
        assert_eq!(back.to_vecs().unwrap(), [lists[2], lists[3], lists[0], lists[1]]);
    }

    #[test]
    fn every_kind_of_string_is_read_and_checked_on_the_way_back() {
        let device = device();
        let strings = vec!["skipped", "", "a string too long for a view's own bytes", "é"];
        let small = StringArray::from(strings.clone()).slice(1, 3);
        let large = LargeStringArray::from(strings.clone()).slice(1, 3);
        let views = StringViewArray::from(strings.clone()).slice(1, 3);
        let ragged = upload_lists::<u8>(&device, &[&small, &large, &views]).unwrap();
        assert_eq!(ragged.to_strings().unwrap(), strings[1..].repeat(3));
        assert_eq!(download_strings(&ragged).unwrap().slice(3, 3), large);
        let binary = BinaryArray::from(vec![&b"ok"[..], &[0xc3], &[0xa9]]);
        assert_error(download_strings(&upload_lists(&device, &[&binary]).unwrap()), &["row 1", "utf-8"]);
    }

    #[test]
    fn nulls_are_errors_that_name_the_list_unless_items_are_options() {
        let device = device();
        let whole = ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1)]), Some(vec![])]);
        let null_item =
            FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(2), None])], 2);
        let null_list = ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1)]), None]);
        assert_error(upload_lists::<i32>(&device, &[&whole, &null_item]), &["row 2", "item 1"]);
        assert_error(upload_lists::<i32>(&device, &[&whole, &null_list]), &["row 3", "null"]);
        assert_error(upload_lists::<i32>(&device, &[&Int32Array::from(vec![1])]), &["Int32", "neither"]);
        let optional = upload_lists::<Option<i32>>(&device, &[&whole, &null_item]).unwrap();
        assert_eq!(optional.to_vecs().unwrap(), [vec![Some(1)], vec![], vec![Some(2), None]]);
        assert_eq!(download_lists(&optional).unwrap().values().null_count(), 1);
    }
}
