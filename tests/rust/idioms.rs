//! Ordinary Rust, as numeric code is written.

use std::cmp::{Ordering, Reverse};
use std::f32::consts::{PI, TAU};
use std::ops::{ControlFlow, Mul, Range};

use device_elt::{DeviceElt, device, device_fn};

use crate::support::*;

fn rows() -> Vec<[i32; 5]> {
    vec![[3, -1, 4, 1, 5], [0; 5], [9, 7, 7, 2, -8], [1, 2, 3, 4, 5]]
}

#[test]
fn stds_free_functions_are_called_by_any_path() {
    use std::mem::{self, swap};
    same_as_host!(rows(), |mut row| {
        let [mut a, mut b, ..] = row;
        swap(&mut a, &mut b);
        let taken = mem::take(&mut row[2]);
        let squares: [i32; 4] = core::array::from_fn(|i| row[i] * row[i]);
        (a, std::mem::replace(&mut b, 7), b, taken, squares, std::cmp::min(a, b), size_of::<(u8, u32)>())
    });
}

#[test]
fn standard_traits_are_called_by_their_own_names() {
    same_as_host!(rows(), |row| {
        let mut items = IntoIterator::into_iter(row);
        (
            Iterator::next(&mut items),
            items.fold(0, Ord::max),
            <i32 as Ord>::cmp(&row[0], &row[1]),
            PartialOrd::partial_cmp(&row[1], &row[2]),
            std::clone::Clone::clone(&row),
            row.into_iter().reduce(i32::min),
            row.map(|n| n as f32).into_iter().fold(f32::NEG_INFINITY, f32::max),
        )
    });
}

#[derive(DeviceElt, Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Meters(f32);

#[device_fn]
impl Meters {
    const MILE: Self = Self(1609.344);
    const STEPS: [f32; 3] = [0.5, 1.0, 2.0];

    const fn new(meters: f32) -> Self {
        Self(meters)
    }

    fn miles(self) -> f32 {
        const SLACK: f32 = 1e-3;
        self.0 / Self::MILE.0 + SLACK * Self::STEPS.len() as f32
    }
}

static WEIGHTS: [f64; 4] = [0.1, 0.2, 0.3, 0.4];

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
enum Axis {
    X,
    Y,
    Z,
}

#[test]
fn constants_come_from_modules_types_and_statics() {
    same_as_host!(pairs(&[-7.0f32, 0.3, 2000.0], &[Axis::X, Axis::Z]), |(x, axis)| {
        let turned = (x * PI).rem_euclid(TAU).clamp(f32::EPSILON, std::f32::consts::FRAC_PI_2);
        let next = match axis {
            Axis::X => Axis::Y,
            Axis::Y | Axis::Z => Axis::X,
        };
        let weight = WEIGHTS[axis as usize] * f64::from(Meters::STEPS[next as usize]);
        (
            turned,
            Meters::new(x).miles(),
            Meters(x) > Meters::MILE,
            weight,
            u32::BITS,
            cfg!(unix),
            const { 1 << 4 },
        )
    });
}

#[device_fn]
#[expect(clippy::too_many_arguments)]
fn polynomial(
    x: i32,
    a: i32,
    b: i32,
    c: i32,
    d: i32,
    e: i32,
    f: i32,
    g: i32,
    h: i32,
    last: impl Fn(i32) -> i32,
) -> i32 {
    last([a, b, c, d, e, f, g, h].iter().fold(0, |total, term| total * x + term))
}

#[device_fn]
fn weighted(a: i32, b: i32, c: i32, d: i32, e: i32) -> i32 {
    a + 2 * b + 3 * c + 4 * d + 5 * e
}

#[device_fn]
fn spread<F>(row: [i32; 5], function: F) -> i32
where
    F: FnOnce(i32, i32, i32, i32, i32) -> i32,
{
    function(row[0], row[1], row[2], row[3], row[4])
}

#[device_fn]
fn evens(items: &[i32]) -> impl Iterator<Item = i32> + '_ {
    items.iter().copied().filter(|item| item % 2 == 0)
}

#[device_fn]
fn total<I: IntoIterator<Item = i32>>(items: I) -> i32 {
    let mut total = 0;
    for item in items {
        total += item;
    }
    total
}

#[device_fn]
fn dot<T: Copy + Mul<Output = T> + std::iter::Sum>(left: &[T], right: &[T]) -> T {
    left.iter().zip(right).map(|(&left, &right)| left * right).sum()
}

#[device_fn]
fn first_of<const N: usize>(make: impl Fn(usize) -> i32) -> [i32; N] {
    std::array::from_fn(make)
}

#[test]
fn functions_take_many_arguments_closures_and_iterators() {
    same_as_host!(rows(), |row| {
        let [a, b, c, d, e] = row;
        let negated = |n: i32| -n;
        (
            (
                polynomial(2, a, b, c, d, e, 1, 2, 3, |n| n + a),
                polynomial(1, a, b, c, d, e, 1, 2, 3, negated),
            ),
            spread(row, self::weighted),
            (total(evens(&row)), total(row), total(0..a), total(Some(b))),
            dot(&row, &row[1..]),
            first_of::<2>(|index| row[index + 1]),
        )
    });
}

#[device_fn]
fn describe(items: &[i32]) -> i32 {
    match items {
        [] => 0,
        [only] => *only,
        [first, .., last] if first == last => -1,
        [first, rest @ ..] => first + rest.len() as i32,
    }
}

#[test]
fn slices_are_matched_and_drained_by_patterns() {
    same_as_host!(pairs(&rows(), &[0usize, 1, 3, 5]), |(row, len)| {
        let mut rest = &row[..len];
        let mut alternating = 0;
        while let [first, second, others @ ..] = rest {
            alternating += first - second;
            rest = others;
        }
        let mut stack = [0; 12];
        let mut depth = 0;
        let mut items = row.iter().rev();
        while let Some(&item) = items.next()
            && item > 0
        {
            stack[depth] = item;
            depth += 1;
        }
        let is_small = matches!(row, [0..=3, second, ..] if second < 1);
        (describe(&row[..len]), alternating, stack, is_small, row.iter().copied().max())
    });
}

#[test]
fn local_arrays_are_sorted_and_rearranged() {
    same_as_host!(rows(), |row| {
        let [mut plain, mut by_key, mut turned] = [row; 3];
        plain.sort_unstable();
        by_key.sort_by_key(|n| Reverse(n.abs() / 2));
        let mut floats: [f32; 11] = std::array::from_fn(|i| row[i % 5] as f32 / (i + 1) as f32);
        floats[1..].sort_by(f32::total_cmp);
        turned.rotate_left(2);
        turned[..4].rotate_right(1);
        turned.copy_within(0..3, 1);
        let middle: [i32; 3] = row[1..4].try_into().unwrap();
        let misfit = <[i32; 2]>::try_from(&row[..row[0] as usize % 4]).ok();
        let tests = [row.is_sorted(), row.starts_with(&[3, -1]), row.ends_with(&[4, 5])];
        (
            plain,
            by_key,
            floats,
            turned,
            middle,
            misfit,
            tests,
            plain.binary_search_by_key(&8, |n| n * 2).is_ok(),
        )
    });
}

#[test]
fn iterators_are_made_peeked_at_and_folded_until_a_failure() {
    use std::iter;
    same_as_host!(rows(), |row| {
        let mut items = row.iter().copied().peekable();
        let mut rises = 0;
        while let Some(item) = items.next() {
            rises += i32::from(items.peek().is_some_and(|&next| next > item));
            items.next_if(|&next| next == item);
        }
        let mut seen = 0;
        let halvings = iter::successors(Some(row[0]), |&n| (n > 0).then_some(n / 2));
        (
            (rises, halvings.inspect(|n| seen += n).count(), seen),
            iter::once(1).chain(iter::repeat_n(row[1], 2)).chain(iter::empty()).sum::<i32>(),
            iter::repeat(2).zip(row.iter().cycle()).take(8).map(|(a, b)| a * b).sum::<i32>(),
            row.iter().try_fold(100i8, |total, &n| total.checked_add(n as i8 * 2)),
            row.iter().try_for_each(|&n| if n < 0 { Err(n) } else { Ok(()) }),
            (row.iter().rposition(|&n| n == 7), row.iter().is_sorted()),
        )
    });
}

#[test]
fn sums_of_options_and_results_stop_at_the_first_failure() {
    same_as_host!(rows(), |row| {
        let unsigned = row.iter().map(|&n| u32::try_from(n).ok()).sum::<Option<u32>>();
        let product: Result<i32, i32> = row.iter().map(|&n| if n == 7 { Err(n) } else { Ok(n) }).product();
        (unsigned, product)
    });
}

#[derive(Clone, Copy, PartialEq)]
enum Event {
    Miss,
    Hit { distance: f32 },
    Bounce(u8),
}

struct Window {
    rows: Range<usize>,
    scale: f32,
}

#[device_fn]
fn classify(x: f32) -> Event {
    match x.partial_cmp(&1.0) {
        Some(Ordering::Less) => Event::Hit { distance: x },
        Some(Ordering::Equal | Ordering::Greater) => Event::Bounce(x as u8),
        None => Event::Miss,
    }
}

#[test]
fn enums_and_structs_without_the_derive_are_locals() {
    same_as_host!([0.5f32, 3.0, f32::NAN], |x| {
        let window = Window { rows: 1..x as usize, scale: x };
        let Window { rows, scale } = &window;
        let mut event = classify(x);
        if let Event::Bounce(count) = &mut event {
            *count += rows.clone().count() as u8;
        }
        let value = match event {
            Event::Miss => 0.0,
            Event::Hit { distance } => distance * scale,
            Event::Bounce(count) => count.into(),
        };
        (value, event == Event::Miss, rows.contains(&2))
    });
}

#[test]
fn nested_arrays_are_walked_by_reference() {
    same_as_host!(rows(), |row| {
        let mut grid = [[0.0f64; 10]; 3];
        for (i, line) in grid.iter_mut().enumerate() {
            for (cell, &n) in line.iter_mut().step_by(2).zip(&row) {
                *cell += f64::from(n) * 0.5_f64.powi(i as i32);
            }
        }
        for cell in &mut grid[1] {
            *cell = -*cell;
        }
        grid.swap(0, row[0] as usize % 3);
        let largest = grid.iter().flatten().max_by(|a, b| a.partial_cmp(b).unwrap()).copied();
        let steps: f64 = grid[2].windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum();
        let (mut low, mut high) = (i32::MAX, i32::MIN);
        row.iter().for_each(|&n| (low, high) = (low.min(n), high.max(n)));
        (grid, largest, steps, low, high, row.each_ref().map(|n| n + 1))
    });
}

#[test]
fn bytes_letters_and_bits_are_taken_apart() {
    same_as_host!([b'7', b'c', b' ', 200], |byte| {
        let letter = char::from(byte);
        let bits = f32::from(byte).to_le_bytes();
        (
            (
                byte.is_ascii_digit(),
                byte.is_ascii_alphabetic(),
                byte.to_ascii_uppercase(),
                letter.to_digit(16),
            ),
            (bits, f32::from_le_bytes(bits), u16::from_ne_bytes([byte, 1]), u32::from(byte).to_ne_bytes()),
            (f32::from(byte).next_up(), (-f64::from(byte)).next_down(), f32::from(byte).midpoint(3.0)),
            ('a'..='f').position(|other| other == letter),
            b"ACGT c".iter().position(|&other| other == byte),
        )
    });
}

#[device_fn]
fn with_inner_function(n: u32) -> u32 {
    #[device_fn]
    fn square(n: u32) -> u32 {
        n * n
    }
    type Wide = u64;
    (square(n) as Wide + [1, 2].into_iter().map(square).sum::<u32>() as Wide) as _
}

#[test]
fn a_function_has_items_of_its_own() {
    same_as_host!([3u32], |n| with_inner_function(n));
}

#[test]
fn a_closure_returns_early_and_declares_its_result() {
    let device = device();
    let table = upload(&device, &[10u32, 20, 0]);
    let quotients = device.indices(4).map(device!(|i| -> Option<u32> {
        if i == 0 {
            return Some(0);
        }
        100u32.checked_div(*table.get(i)?)
    }));
    assert_eq!(quotients.collect().unwrap().to_vec().unwrap(), [Some(0), Some(5), None, None]);
}

#[device_fn]
fn halved_twice(n: u32) -> ControlFlow<u32, u32> {
    let halved =
        |n: u32| if n.is_multiple_of(2) { ControlFlow::Continue(n / 2) } else { ControlFlow::Break(n) };
    halved(halved(n)?)
}

#[test]
fn the_question_mark_goes_on_from_continue() {
    same_as_host!(0u32..5, |n| match halved_twice(n) {
        ControlFlow::Continue(quarter) => Ok(quarter),
        ControlFlow::Break(odd) => Err(odd),
    });
}

#[test]
fn options_and_results_are_turned_inside_out_and_inspected() {
    same_as_host!([Ok(3u8), Ok(1), Err(-1i8)], |result| {
        let mut seen = 0;
        let mut option = result.inspect(|n| seen += *n as i8).inspect_err(|n| seen += 2 * n).ok();
        let turned = (Some(result).transpose(), result.map(|n| n.checked_sub(2)).transpose());
        (
            (turned, option.zip(Some(true)).unzip(), result.as_ref().cloned().ok(), result.iter().count()),
            (result.map(|n| if n > 2 { Ok(n) } else { Err(0) }).flatten(), option.take_if(|n| *n > 2)),
            (
                option.inspect(|_| seen += 10),
                seen,
                result.is_err().then(|| result.expect_err("it has failed")),
            ),
        )
    });
}

#[test]
fn slices_are_filled_split_and_folded_from_the_back() {
    same_as_host!(rows(), |mut row| {
        let mut next = row[0];
        row[3..].fill_with(|| std::mem::replace(&mut next, 7));
        let halves = row.split_at_checked(row[0] as usize).map(|(front, back)| (front.len(), back.len()));
        let bytes = (row[1] as f32).to_ne_bytes();
        (halves, row.iter().rfold(0, |total, n| total * 3 + n), bytes, f32::from_ne_bytes(bytes))
    });
}
