//! The widest elements.

use device_elt::{Axis, DeviceArray, DeviceElt, device, device_fn};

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
    let device = device();
    let rows = embeddings(6);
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
    let device = device();
    let rows = embeddings(70);
    let array = upload(&device, &rows);
    let sums = running_sums(&rows);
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
    let device = device();
    let rows = embeddings(70);
    let mut array = upload(&device, &rows);
    let query = rows[0];
    let dot = |row: &Embedding| row.iter().zip(&query).map(|(a, b)| a * b).sum::<f32>();
    let scores = array.iter().map(device!(|row| row.iter().zip(&query).map(|(a, b)| a * b).sum::<f32>()));
    assert_eq!(scores.collect().unwrap().to_vec().unwrap(), Vec::from_iter(rows.iter().map(dot)));

    array.iter_mut().for_each(device!(|row| row.iter_mut().for_each(|item| *item *= 2.0))).unwrap();
    assert!(array.get(69).unwrap() == rows[69].map(|item| 2.0 * item));
}

#[test]
fn they_are_made_and_combined_by_chains() {
    let device = device();
    let rows = embeddings(70);
    let mut array = upload(&device, &rows);
    let sums = running_sums(&rows);
    let made = device
        .indices(70)
        .map(device!(|row| { std::array::from_fn::<f32, WIDTH, _>(|item| (row * 3 + item % 7) as f32) }));
    assert!(made.collect().unwrap().to_vec().unwrap() == rows);
    let doubled = array.iter().map(device!(|row| row.map(|item| 2.0 * item))).collect().unwrap();
    assert!(doubled.get(69).unwrap() == rows[69].map(|item| 2.0 * item));

    let add = device!(|mut sum: Embedding, row: Embedding| {
        sum.iter_mut().zip(&row).for_each(|(sum, item)| *sum += item);
        sum
    });
    assert!(array.iter().copied().reduce([0.0; WIDTH], add).unwrap() == sums[69]);

    // The copy must not see the change that follows it.
    let rotate = device!(|row: &mut Embedding| {
        let old = *row;
        (0..WIDTH).for_each(|item| row[item] = old[(item + 1) % WIDTH]);
    });
    array.iter_mut().for_each(rotate).unwrap();
    assert!(array.get(5).unwrap()[..] == [&rows[5][1..], &rows[5][..1]].concat());
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Document {
    id: u32,
    words: [(u8, f32); 100],
    summary: Option<[[i16; 12]; 3]>,
}

#[test]
fn records_around_long_arrays_go_through_chains() {
    let document = |id: u32| Document {
        id: id * 7 % 50,
        words: std::array::from_fn(|word| (word as u8, (id + word as u32) as f32)),
        summary: (!id.is_multiple_of(3))
            .then(|| [1, 2, 3].map(|n| std::array::from_fn(|m| n * m as i16 - id as i16))),
    };
    let device = device();
    let documents = Vec::from_iter((0..50).map(document));
    let array = upload(&device, &documents);

    let odd = array.iter().copied().filter(device!(|it| it.id % 2 == 1)).collect().unwrap();
    assert_eq!(odd.to_vec().unwrap(), Vec::from_iter(documents.iter().copied().filter(|it| it.id % 2 == 1)));
    let best = documents.iter().copied().max_by_key(|it| it.id);
    assert_eq!(array.iter().copied().max_by_key(device!(|it| it.id)).unwrap(), best);
    let without_summary =
        array.iter().map(device!(|it| Document { summary: None, ..*it })).collect().unwrap();
    assert_eq!(without_summary.get(1).unwrap(), Document { summary: None, ..documents[1] });

    // Each round keeps the row that the round before has read.
    let last_but_one = device.indices(1).map(device!(|_| {
        let (mut earlier, mut latest) = (array[0].words, array[0].words);
        for document in array.iter() {
            let words = document.words;
            (earlier, latest) = (latest, words);
        }
        earlier
    }));
    assert_eq!(last_but_one.collect().unwrap().get(0).unwrap(), documents[48].words);
}

/// An array of enums is split into its scalars, and this one has too many to load them all at the start.
type Readings = [Option<u16>; 80];

#[device_fn]
fn summary(mut readings: Readings) -> (Readings, u32) {
    let [.., rounds, step, last] = readings;
    let mut total = u32::from(last.unwrap_or(1));
    for _ in 0..rounds.unwrap_or(0) % 4 {
        total += u32::from(step.unwrap_or(7));
    }
    if let Some(divisor @ 1..) = readings[60] {
        readings[61] = Some(1000 / divisor);
    }
    (readings, total)
}

#[test]
fn many_separate_scalars_are_right_in_branches_and_loops() {
    let reading = |row: u16, item: usize| Some(row * item as u16 % 11 + row % 2).filter(|value| *value != 5);
    let rows: Vec<Readings> = (0..70).map(|row| std::array::from_fn(|item| reading(row, item + 1))).collect();
    let array = upload(&device(), &rows);
    let summaries = array.iter().filter(device!(|row| row[2].is_some())).map(device!(|row| summary(*row)));
    let expected = rows.iter().filter(|row| row[2].is_some()).map(|row| summary(*row));
    assert_eq!(summaries.collect().unwrap().to_vec().unwrap(), Vec::from_iter(expected));
}

/// The derive frees so many fields in groups.
#[derive(DeviceElt)]
#[rustfmt::skip]
struct Survey<T>(
    T, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8,
    T, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8,
);

#[test]
fn a_struct_of_many_fields_is_freed() {
    let device = device();
    let surveys = DeviceArray::<Survey<f64>>::zeroed(&device, 512).unwrap();
    assert_eq!(device.memory_stats().live_bytes, 512 * 48);
    surveys.free().unwrap();
    assert_eq!(device.memory_stats().live_bytes, 0);
}

#[test]
fn a_huge_skipped_field_does_not_overflow_the_stack() {
    struct Scratch([u8; 256 << 10]);
    impl Default for Scratch {
        fn default() -> Self {
            Self([7; _])
        }
    }
    #[derive(DeviceElt)]
    struct Worker(Option<u32>, #[device_elt(skip)] Scratch);

    let mut array = DeviceArray::<Worker>::zeroed(&device(), 40).unwrap();
    array.fields_mut().0.fill(&Some(3)).unwrap();
    let is_right = |worker: &Worker| worker.0 == Some(3) && worker.1.0[99] == 7;
    let mut workers = array.to_vec().unwrap();
    workers[39].0 = None;
    array.copy_to(&mut workers).unwrap();
    assert!(workers.iter().all(is_right));
    assert!(array.get(39).as_ref().is_ok_and(is_right));
}
