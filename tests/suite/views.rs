//! Splitting and reshaping views, and appending one array to another.

use device_elt::{Axis, Device, Error};

use crate::support::*;

#[test]
fn the_halves_of_a_split_are_used_at_once() {
    let device = device();
    let mut expected = particles(700);
    let mut array = upload(&device, &expected);
    let mut inner = array.view_mut(100..).unwrap();
    let (mut front, mut back) = inner.split_at_mut(300).unwrap();
    back.copy_from_array(&front).unwrap();
    front.fields_mut().id.fill(&7).unwrap();
    expected.copy_within(100..400, 400);
    expected[100..400].iter_mut().for_each(|particle| particle.id = 7);
    assert_rows(&array.to_vec().unwrap(), &expected, "both halves");

    let lengths =
        |(front, back): (device_elt::ViewMut<'_, _>, device_elt::ViewMut<'_, _>)| [front.len(), back.len()];
    assert_eq!(array.split_at_mut(0).map(lengths).unwrap(), [0, 700]);
    assert_eq!(array.split_at_mut(700).map(lengths).unwrap(), [700, 0]);
    assert_error(array.split_at_mut(701), &["701", "700"]);
}

#[test]
fn a_reshaped_view_is_sliced_by_its_own_shape() {
    let device = device();
    let mut array = upload(&device, &particles(8));
    let last_column = [Axis::All, Axis::At(2)];
    let grid = array.view(2..).unwrap().reshape(&[2, 3]).unwrap();
    assert_eq!(grid.fields().id.slice(&last_column).unwrap().to_vec().unwrap(), [4, 7]);
    assert_error(grid.reshape(&[2, 4]), &["[2, 4] holds 8", "has 6"]);

    let mut grid = array.view_mut(1..7).unwrap().reshape(&[2, 3]).unwrap();
    grid.assign_slice(&last_column, &upload(&device, &[particle(30), particle(60)])).unwrap();
    assert_error(grid.reshape(&[7]), &["[7] holds 7", "has 6"]);
    assert_eq!(array.shape(), [8]);
    assert_eq!(array.fields().id.to_vec().unwrap(), [0, 1, 2, 30, 4, 5, 60, 7]);
}

#[test]
fn an_array_is_appended_from_any_device_or_nothing_changes() {
    let device = device();
    let all = particles(3000);
    let mut array = upload(&device, &all[..5]);
    array.extend_from_array(&upload(&device, &all).view(5..1000).unwrap()).unwrap();
    let elsewhere = upload(&Device::host().unwrap(), &all[1000..]).reshape(&[2, 1000]).unwrap();
    array.extend_from_array(&elsewhere).unwrap();
    assert_rows(&array.to_vec().unwrap(), &all, "appended");

    device.set_memory_limit(device.memory_stats().live_bytes);
    assert!(matches!(array.extend_from_array(&elsewhere), Err(Error::OutOfMemory { .. })));
    assert_rows(&array.to_vec().unwrap(), &all, "after the error");
}
