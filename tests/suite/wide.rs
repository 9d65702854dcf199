//! The widest elements.

use device_elt::{Axis, DeviceArray, device};

use crate::support::*;

const WIDTH: usize = 1024;
type Embedding = [f32; WIDTH];

fn embeddings(len: usize) -> Vec<Embedding> {
    (0..len).map(|row| std::array::from_fn(|item| (row * 3 + item % 7) as f32)).collect()
}

fn running_sums(rows: &[Embedding]) -> Vec<Embedding> {
    let add = |total: &mut Embedding, row: &Embedding| {
        total.iter_mut().zip(row).for_each(|(total, item)| *total += item);
        Some(*total)
    };
    rows.iter().scan([0.0; WIDTH], add).collect()
}

#[test]
fn they_are_moved() {
    let (device, rows) = (device(), embeddings(6));
    let mut array = upload(&device, &rows);
    let picked = |array: DeviceArray<Embedding>| {
        Vec::from_iter(array.to_vec().unwrap().iter().map(|row| row[1022] as u8 / 3))
    };
    assert_eq!(picked(array.gather(&upload(&device, &[5u32, 0])).unwrap()), [5, 0]);
    assert_eq!(picked(array.filter(&upload(&device, &[false, true].repeat(3))).unwrap()), [1, 3, 5]);
    assert_eq!(picked(array.sorted_by_key_descending(&array.fields()[0]).unwrap()), [5, 4, 3, 2, 1, 0]);
    assert_eq!(picked(array.slice(&[Axis::Range { start: 0, end: 6, step: 4 }]).unwrap()), [0, 4]);
    array.scatter(&upload(&device, &[1u32]), &upload(&device, &rows[4..5])).unwrap();
    array.view_mut(4..).unwrap().fill(&rows[2]).unwrap();
    assert_eq!(picked(array), [0, 4, 2, 3, 2, 2]);
}

#[test]
fn they_go_through_operations_in_cpp() {
    let (device, rows) = (device(), embeddings(70));
    let (array, sums) = (upload(&device, &rows), running_sums(&rows));
    let add = "auto sum = a; for (int n = 0; n < 1024; ++n) sum[n] += b[n]; return sum;";
    // SAFETY: the bodies stay within their arrays.
    unsafe {
        assert!(array.map::<Embedding, _>((), "return a;").unwrap().to_vec().unwrap() == rows);
        assert!(
            array.zip_with::<Embedding, _, _>(&array, (), add).unwrap().get(1).unwrap()
                == rows[1].map(|x| 2.0 * x)
        );
        assert!(array.reduce([0.0; WIDTH], (), add).unwrap() == sums[69]);
        assert!(array.scan([0.0; WIDTH], (), add).unwrap().to_vec().unwrap() == sums);
    }
}

#[test]
fn they_are_read_and_changed_by_chains() {
    let (device, rows) = (device(), embeddings(70));
    let mut array = upload(&device, &rows);
    let query = rows[0];
    let dot = |row: &Embedding| row.iter().zip(&query).map(|(a, b)| a * b).sum::<f32>();
    let scores = array.iter().map(device!(|row| row.iter().zip(&query).map(|(a, b)| a * b).sum::<f32>()));
    assert_eq!(scores.collect().unwrap().to_vec().unwrap(), Vec::from_iter(rows.iter().map(dot)));

    array.iter_mut().for_each(device!(|row| row.iter_mut().for_each(|item| *item *= 2.0))).unwrap();
    assert!(array.get(69).unwrap() == rows[69].map(|item| 2.0 * item));
}
