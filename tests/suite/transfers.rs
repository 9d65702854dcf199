//! The ways in which a transfer rearranges its work. Each is checked in the columns, since a
//! mistake made alike in both directions would survive a round trip.

use std::array;
use std::fmt::Debug;

use device_elt::{DeviceArray, DeviceElt};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::support::*;

/// Past the end of a block of sixteen rows, of a tile and of a chunk.
const LENS: [usize; 6] = [1, 15, 17, 1025, 3001, 40_003];

#[track_caller]
fn upload_and_return<T: DeviceElt + Clone + Debug + PartialEq>(records: &[T]) -> DeviceArray<T> {
    let array = upload(&device(), records);
    let mut back = vec![records[0].clone(); records.len()];
    assert_rows(&array.to_vec().unwrap(), records, "to_vec");
    array.copy_to(&mut back).unwrap();
    assert_rows(&back, records, "copy_to");
    assert_eq!(array.get(records.len() - 1).as_ref().ok(), records.last());
    array
}

#[track_caller]
fn assert_column<T, C: DeviceElt + Debug + PartialEq>(
    column: device_elt::View<'_, C>,
    records: &[T],
    field: impl Fn(&T) -> C,
) {
    assert_rows(&column.to_vec().unwrap(), &Vec::from_iter(records.iter().map(field)), "the column");
}

#[test]
fn each_byte_of_a_long_array_has_its_own_column() {
    fn check<const N: usize>() {
        let mut rng = SmallRng::seed_from_u64(N as u64);
        for len in &LENS[..5] {
            let mut text = || array::from_fn::<u8, N, _>(|_| rng.random());
            let record = |row: usize| (row as u16, [text(), text()], (row % 3 == 1).then(&mut text));
            let records = Vec::from_iter((0..*len).map(record));
            let array = upload_and_return(&records);
            let (_, pair, maybe) = array.fields();
            for item in 0..N {
                assert_column(pair.fields()[1].fields()[item], &records, |record| record.1[1][item]);
                assert_column(maybe.fields().Some.0.fields()[item], &records, |record| {
                    record.2.map_or(0, |text| text[item])
                });
            }
        }
    }
    check::<15>();
    check::<16>();
    check::<37>();

    let mut flags = DeviceArray::<[bool; 20]>::zeroed(&device(), 50).unwrap();
    flags.fields_mut()[18].set(33, &true).unwrap();
    assert_eq!(flags.to_vec().unwrap().concat().iter().position(|&flag| flag), Some(33 * 20 + 18));
}

#[derive(DeviceElt, Clone, Debug, PartialEq)]
enum Step {
    Rest,
    Walk(f32),
    Say(Option<char>),
}

fn step(rng: &mut SmallRng) -> Step {
    match rng.random_range(0..3) {
        0 => Step::Rest,
        1 => Step::Walk(rng.random()),
        _ => Step::Say(rng.random_bool(0.5).then(|| rng.random())),
    }
}

#[test]
fn variants_in_any_order_keep_their_rows() {
    /// It has more combinations of variants than a transfer tells apart.
    #[derive(DeviceElt, Clone, Debug, PartialEq)]
    struct Plan<Note: Default> {
        row: u32,
        steps: [Step; 3],
        #[device_elt(skip)]
        note: Note,
    }

    fn check<Note: Clone + Debug + Default + PartialEq + Send + Sync + 'static>() {
        let mut rng = SmallRng::seed_from_u64(1);
        for len in LENS {
            // Stretches of one variant, between those of any.
            let plan = |row: usize| Plan {
                row: row as u32,
                steps: array::from_fn(|_| if row % 5000 < 3500 { step(&mut rng) } else { Step::Rest }),
                note: Note::default(),
            };
            let records = Vec::from_iter((0..len).map(plan));
            let array = upload_and_return(&records);
            assert_column(array.fields().row, &records, |plan| plan.row);
            assert_column(array.fields().steps.fields()[2].fields().Walk.0, &records, |plan| {
                if let Step::Walk(distance) = plan.steps[2] { distance } else { 0.0 }
            });
        }
    }
    check::<()>();
    check::<String>();
}

#[test]
fn mixed_variants_are_downloaded_past_the_cache() {
    let mut rng = SmallRng::seed_from_u64(3);
    let records = Vec::from_iter((0..(32 << 20) / 128 + 9).map(|row| (step(&mut rng), [row as u64; 15])));
    assert_eq!(size_of_val(&records[0]), 128);
    upload_and_return(&records);
}

#[test]
fn among_mixed_variants_the_first_invalid_row_is_named() {
    let mut rng = SmallRng::seed_from_u64(2);
    let mut array = upload(&device(), &Vec::from_iter((0..3000).map(|_| step(&mut rng))));
    // Grouped by tag, the later row would be read first.
    array.fields_mut().tag.set(2100, &15).unwrap();
    array.fields_mut().tag.set(2101, &16).unwrap();
    assert_error(array.to_vec(), &["row 2100", "15 is not a tag"]);
}

#[test]
fn an_upload_of_whole_columns_leaves_those_between_them() {
    // By size, the last field's column lies between the first one's two.
    let records = Vec::from_iter((0..100u8).map(|row| ((u64::from(row), row), u32::from(row))));
    let mut array = upload(&device(), &records);
    array.fields_mut().0.copy_from(&[(7, 7); 100]).unwrap();
    array.view_mut(..99).unwrap().copy_from(&[((8, 8), 8); 99]).unwrap();
    assert_eq!(array.view(98..).unwrap().to_vec().unwrap(), [((8, 8), 8), ((7, 7), 99)]);
}
