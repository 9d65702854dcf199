//! Elements with so many separate fields that their code is reordered, to compile quickly.

use device_elt::{DeviceElt, device, device_fn};

use crate::support::{assert_error, device, upload};

#[derive(DeviceElt, Clone, Copy, Debug, Default, PartialEq)]
struct Extremes {
    least: i16,
    greatest: u64,
    /// Both ends of the longest span. They are chosen together.
    span: (u8, u8),
    latest: Option<f32>,
}

/// 108 leaves, in arrays that are too short to be handled by loops.
type Row = [[Extremes; 6]; 3];

fn row(number: usize) -> Row {
    let extremes = |field: usize| {
        let mixed = (number * 31 + field * 17) * 2_654_435_761 % 1009;
        Extremes {
            least: mixed as i16 - 500,
            greatest: (mixed as u64) << 40,
            span: ((mixed % 50) as u8, (50 + mixed % 199) as u8),
            latest: (mixed % 3 == 0).then_some(mixed as f32),
        }
    };
    std::array::from_fn(|group| std::array::from_fn(|member| extremes(6 * group + member)))
}

#[device_fn]
fn merged(first: Row, second: Row) -> Row {
    let merge = |a: Extremes, b: Extremes| Extremes {
        least: a.least.min(b.least),
        greatest: a.greatest.max(b.greatest),
        span: if b.span.1 - b.span.0 > a.span.1 - a.span.0 { b.span } else { a.span },
        latest: b.latest.or(a.latest),
    };
    std::array::from_fn(|group| {
        std::array::from_fn(|member| merge(first[group][member], second[group][member]))
    })
}

#[test]
fn each_field_is_chosen_by_its_own_test() {
    same_as_host!((0..50).map(row), |row| merged(row, [row[2], row[0], row[1]]));
}

#[test]
fn all_fields_are_reduced_and_scanned_in_order() {
    let rows: Vec<_> = (0..3000).map(row).collect();
    let array = upload(&device(), &rows);
    let total = array.iter().copied().reduce(row(5000), device!(|a, b| merged(a, b))).unwrap();
    assert_eq!(total, rows.iter().copied().fold(row(5000), merged));

    let none = array.iter().copied().filter(device!(|row| row[0][0].least > 600));
    assert_eq!(none.reduce(row(7), device!(|a, b| merged(a, b))).unwrap(), row(7));

    let scanned =
        array.iter().copied().running_reduce(device!(|a, b| merged(a, b))).unwrap().to_vec().unwrap();
    let mut expected = rows.clone();
    (1..rows.len()).for_each(|index| expected[index] = merged(expected[index - 1], rows[index]));
    assert!(scanned == expected);
}

#[test]
fn a_panic_among_the_fields_is_reported() {
    let mut rows: Vec<_> = (0..100).map(row).collect();
    rows[61][2][4].least = 0;
    rows.iter_mut().take(61).for_each(|row| row[2][4].least = 1);
    rows.iter_mut().skip(62).for_each(|row| row[2][4].least = 2);
    let array = upload(&device(), &rows);
    let scaled = array.iter().map(device!(|&row| (merged(row, [row[1]; 3]), 100 / row[2][4].least)));
    assert_error(scaled.collect().and_then(|scaled| scaled.to_vec()), &["divide by zero", "row 61"]);
}
