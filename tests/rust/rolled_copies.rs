//! Elements with so many separate fields that the plain copies among them become loops.

use device_elt::{Complex, DeviceArray, DeviceElt, device, device_fn};
use half::f16;

use crate::support::{assert_error, device, upload};

/// The `f32`s are of two kinds of column, so that neither kind is evenly spaced in a pass's item.
#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Mixed {
    is_odd: bool,
    letter: char,
    phase: Complex<f32>,
    weight: f32,
    size: f32,
    half: f16,
    large: u128,
    count: u32,
}

/// 315 scalars. 35 of a type are not a whole number of a loop's rounds.
type Row = [[Mixed; 7]; 5];

/// No two of the fields that could be confused are equal.
fn row(number: u32) -> Row {
    let mixed = |field: u32| {
        let own = 35 * number + field;
        Mixed {
            is_odd: (own * own / 7) % 2 == 1,
            letter: char::from_u32(0x1_0000 + own).unwrap(),
            phase: Complex::new(own as f32 + 0.25, own as f32 + 0.5),
            weight: own as f32,
            size: -(own as f32),
            half: f16::from_f32((own % 2000) as f32),
            large: u128::from(own) << 90 | 5,
            count: own * 7919 % 10_007,
        }
    };
    std::array::from_fn(|group| std::array::from_fn(|member| mixed((7 * group + member) as u32)))
}

fn rows(len: u32) -> (Vec<Row>, DeviceArray<Row>) {
    let rows: Vec<_> = (0..len).map(row).collect();
    let array = upload(&device(), &rows);
    (rows, array)
}

#[test]
fn copies_change_places_among_computed_fields() {
    same_as_host!((0..70).map(row), |row| {
        let mut moved = [row[3], row[0], row[4], row[2], row[1]];
        moved[2][5].weight += row[1][1].size;
        (moved, row[0][0].large)
    });
}

#[test]
fn captured_values_and_constants_are_copied() {
    const PLAIN: Mixed = Mixed {
        is_odd: true,
        letter: 'é',
        phase: Complex { re: 1.5, im: -0.0 },
        weight: 3.0,
        size: 4.0,
        half: f16::from_bits(0x4500),
        large: u128::MAX - 1,
        count: 6,
    };
    let captured = row(9);
    same_as_host!(0..40u32, move |count| (captured, [[PLAIN; 7]; 5], count));
}

#[test]
fn a_field_that_is_used_again_is_stored_in_order() {
    #[device_fn]
    fn overwrite(to: &mut Row, from: &Row) {
        let old_size = to[4][6].size;
        to[0][1].count = from[2][2].count;
        *to = *from;
        to[1][2].weight = old_size;
        to[3][3].count += to[2][0].count;
        if from[0][0].is_odd {
            to[2][4].large = 0;
        }
    }
    let (sources, array) = rows(70);
    let mut expected: Vec<_> = (100..170).map(row).collect();
    let mut changed = upload(&array.device(), &expected);
    changed.iter_mut().zip(array.iter()).for_each(device!(|(to, from)| overwrite(to, from))).unwrap();
    expected.iter_mut().zip(&sources).for_each(|(to, from)| overwrite(to, from));
    assert!(changed.to_vec().unwrap() == expected);
}

#[test]
fn copies_inside_a_loop_keep_the_last_round() {
    let (sources, array) = rows(40);
    let mut changed = upload(&array.device(), &[row(500); 40]);
    let copy = device!(|(to, from): (&mut Row, &Row)| {
        for round in 0..from[0][0].count % 4 {
            *to = *from;
            to[1][1].count = round;
        }
    });
    changed.iter_mut().zip(array.iter()).for_each(copy).unwrap();
    let expected = sources.iter().map(|&source| {
        let Some(last_round) = (source[0][0].count % 4).checked_sub(1) else { return row(500) };
        let mut copied = source;
        copied[1][1].count = last_round;
        copied
    });
    assert!(changed.to_vec().unwrap().into_iter().eq(expected));
}

#[test]
fn whole_rows_are_filtered() {
    let (rows, array) = rows(600);
    let kept = array.iter().copied().filter(device!(|row| row[2][3].is_odd)).collect().unwrap();
    assert!(kept.to_vec().unwrap().iter().eq(rows.iter().filter(|row| row[2][3].is_odd)));
}

#[test]
fn a_reduction_keeps_every_field_of_its_identity() {
    #[device_fn]
    fn spliced(earlier: Row, later: Row) -> Row {
        [earlier[0], later[1], earlier[2], later[3], earlier[4]]
    }
    let (rows, array) = rows(600);
    let up_to = |limit: f32| {
        let taken = array.iter().copied().filter(device!(|row| row[0][0].weight <= limit));
        taken.reduce(row(700), device!(|a, b| spliced(a, b))).unwrap()
    };
    assert_eq!(up_to(f32::MAX), rows.into_iter().fold(row(700), spliced));
    assert_eq!(up_to(-1.0), row(700));
}

#[test]
fn the_greatest_row_is_whole() {
    let (rows, array) = rows(600);
    let greatest_up_to = |limit: f32| {
        let taken = array.iter().copied().filter(device!(|row| row[0][0].weight <= limit));
        taken.max_by_key(device!(|row| row[3][1].count % 50)).unwrap()
    };
    assert_eq!(greatest_up_to(f32::MAX), rows.into_iter().max_by_key(|row| row[3][1].count % 50));
    assert_eq!(greatest_up_to(-1.0), None);
}

#[test]
fn a_panic_before_the_copies_is_reported() {
    let (_, array) = rows(50);
    let copied = array.iter().map(device!(|row| (*row, 1 / (row[0][0].weight as u32 ^ (35 * 17)))));
    assert_error(copied.collect().and_then(|copied| copied.to_vec()), &["divide by zero", "row 17"]);
}

/// The loops of each branch list the 2,048 columns in another order. They must still be passed only once.
#[test]
fn many_ways_to_copy_fit_the_kernels_parameters() {
    type Half = [[[u32; 8]; 8]; 8];
    #[device_fn]
    fn rearrange(to: &mut (Half, Half), from: &(Half, Half), filler: u32) {
        match from.0[0][0][0] % 4 {
            0 => *to = *from,
            1 => *to = (from.1, from.0),
            2 => *to = ([[[filler; 8]; 8]; 8], from.0),
            _ => *to = (from.1, [[[filler; 8]; 8]; 8]),
        }
    }
    let half = |start: usize| -> Half {
        use std::array::from_fn;
        from_fn(|a| from_fn(|b| from_fn(|c| (start + 64 * a + 8 * b + c) as u32)))
    };
    let sources: Vec<_> = (0..8).map(|row| (half(1025 * row), half(1025 * row + 512))).collect();
    let array = upload(&device(), &sources);
    let mut changed = DeviceArray::<(Half, Half)>::zeroed(&array.device(), sources.len()).unwrap();
    let filler = 77_777;
    changed.iter_mut().zip(array.iter()).for_each(device!(|(to, from)| rearrange(to, from, filler))).unwrap();

    let mut expected = sources.clone();
    expected.iter_mut().zip(&sources).for_each(|(to, from)| rearrange(to, from, filler));
    assert!(changed.to_vec().unwrap() == expected);
}
