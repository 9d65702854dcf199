//! Structs, enums, arrays, references and constants.

use std::cmp::Ordering;
use std::net::Ipv4Addr;
use std::num::{NonZero, Wrapping};

use device_elt::{DeviceElt, Packed, device, device_fn};

use crate::support::*;

#[derive(DeviceElt, Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Point {
    x: f32,
    y: f32,
}

#[derive(DeviceElt, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(i16)]
enum Level {
    Low = -7,
    Next,
    #[default]
    High = 300,
    Least = -900,
}

const LEVELS: [Level; 4] = [Level::Low, Level::Next, Level::High, Level::Least];

#[derive(DeviceElt, Clone, Copy, Debug, Default, PartialEq)]
struct Body {
    place: Point,
    level: Level,
    tags: [u8; 3],
    owner: Option<(u16, bool)>,
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Metres(f32);

fn bodies() -> Vec<Body> {
    let body = |n: u8| Body {
        place: Point { x: f32::from(n % 3), y: f32::from(n % 2) },
        level: LEVELS[usize::from(n % 4)],
        tags: [n, 1, 2],
        owner: (n % 3 > 0).then_some((n.into(), n > 4)),
    };
    (0..8).map(body).collect()
}

#[test]
fn structs_are_built_with_a_base_and_in_any_order() {
    same_as_host!(bodies(), |body| {
        let moved = Body { place: Point { y: body.place.x, x: 9.0 }, ..body };
        (moved, Body { tags: [7; 3], ..Default::default() }, Metres(body.place.y), Some(1.0).map(Metres))
    });
}

#[test]
fn a_cast_gives_the_discriminant_and_not_the_index() {
    same_as_host!(LEVELS, |level| (
        level as i32,
        level as u8,
        Level::Next as i64,
        level.cmp(&Level::Low) as i8
    ));
}

#[test]
fn derived_comparisons_are_those_of_the_host() {
    same_as_host!(pairs(&bodies(), &bodies()), |(a, b)| (
        a == b,
        a.owner != b.owner,
        a.place < b.place,
        a.tags >= b.tags
    ));
    same_as_host!(pairs(&LEVELS, &LEVELS), |(a, b)| (a < b, a.max(b), (a, 1).cmp(&(b, 0)), Some(a) > None));
    let points = [0.0, f32::NAN, 1.0].map(|x| Point { x, y: 1.0 });
    same_as_host!(pairs(&points, &points), |(a, b)| (a.partial_cmp(&b), a <= b, a >= b, a != b));
    same_as_host!([Ordering::Less, Ordering::Equal], |order| order.reverse().then(Ordering::Less));
}

#[derive(DeviceElt, Clone, Debug, Default, PartialEq)]
struct NotCopy {
    count: u32,
    inner: Option<Point>,
}

#[test]
fn a_derived_clone_is_its_own_value() {
    same_as_host!(0u32..3, |count| {
        let first = NotCopy { count, ..NotCopy::default() };
        let mut second = first.clone();
        second.inner = Some(Point::default());
        let taken = std::mem::take(&mut second.count);
        (first == second, first, second, taken)
    });
}

#[device_fn]
fn larger<'a>(a: &'a mut Point, b: &'a mut Point) -> &'a mut f32 {
    if a.x > b.x { &mut a.x } else { &mut b.y }
}

#[test]
fn a_reference_may_point_to_one_of_several_places() {
    same_as_host!(0usize..6, |n| {
        let (mut a, mut b) = (Point { x: n as f32, y: 0.0 }, Point { x: 2.5, y: 1.0 });
        *larger(&mut a, &mut b) += 10.0;
        let (mut front, mut back) = ([1u32; 20], [2u32; 20]);
        let (mut from, mut to) = (&mut front[..], &mut back[..]);
        for round in 0..n {
            to[round] = from[round + 1] * 3;
            std::mem::swap(&mut from, &mut to);
        }
        let chosen: &[u32] = if n % 2 == 0 { &front } else { &[5, 6, 7] };
        (a, b, chosen[2], chosen.len(), front, back)
    });
}

#[test]
fn arrays_of_any_length_are_indexed_at_run_time_and_copied_by_value() {
    same_as_host!(0usize..40, |n| {
        let mut short = [[0u8; 2]; 3];
        short[n % 3][n % 2] = 1;
        let mut long = [Point::default(); 64];
        for index in 0..n {
            long[index * 7 % 64].y += index as f32;
        }
        let before = long;
        long[7].y = -1.0;
        let mut options = [None; 12];
        options[n % 12] = Some(n);
        let mut grid = [[0u16; 10]; 10];
        grid[n % 10][n / 10] = 5;
        (short, before[7], long[7], before[n], options, grid[n % 10], grid[3][n / 10])
    });
}

#[test]
fn a_long_array_that_is_copied_through_a_reference_does_not_see_later_writes() {
    same_as_host!(0u32..4, |n| {
        let mut numbers = [n; 9];
        let cloned = numbers.clone();
        numbers[0] = 99;
        let borrowed = &numbers;
        let dereferenced = *borrowed;
        for index in 1..9 {
            let old = numbers.clone();
            numbers[index] = 7;
            numbers[index - 1] += old[index];
        }

        let mut grid = [[Some(n); 10]; 2];
        let first_row = grid.iter().copied().next().unwrap();
        grid[0][0] = Some(99);

        let mut widened = [None; 10];
        if n % 2 == 0 {
            widened[1] = Some(n);
        }
        let chosen = *if n < 2 { &widened } else { &grid[0] };
        widened[1] = Some(50);
        grid[0][1] = None;
        (cloned, dereferenced, numbers, first_row, chosen, widened, grid)
    });
}

const SQUARES: [u32; 2000] = {
    let mut squares = [0; 2000];
    let mut n = 0;
    while n < 2000 {
        squares[n] = (n * n) as u32;
        n += 1;
    }
    squares
};
static PRIMES: &[u8] = &[2, 3, 5, 7, 11];
const ORIGIN: Point = Point { x: 0.1, y: -0.0 };

#[test]
fn constants_are_the_hosts_values() {
    same_as_host!([0usize, 3, 1999], |n| {
        const LOCAL: f64 = 1.0 / 3.0;
        use std::f32::consts::PI;
        (SQUARES[n], PRIMES.get(n).copied(), ORIGIN, LOCAL, PI, u128::MAX, const { 1 + 2 }, char::MAX)
    });
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Unusual {
    lanes: Packed<i16, 3>,
    wrapping: Wrapping<u8>,
    count: NonZero<u32>,
    #[device_elt(stored_as = u32)]
    address: Ipv4Addr,
    nothing: ((), [u8; 0]),
    wide: i128,
    outcome: Result<char, Level>,
}

#[test]
fn every_kind_of_element_is_a_local_an_argument_and_a_result() {
    let unusual = |n: u8| Unusual {
        lanes: Packed([n.into(), -2, 3]),
        wrapping: Wrapping(n * 50),
        count: NonZero::new(u32::from(n) + 1).unwrap(),
        address: Ipv4Addr::new(10, 0, 0, n),
        nothing: ((), []),
        wide: -(1 << 100) * i128::from(n),
        outcome: if n > 2 { Ok('x') } else { Err(Level::Least) },
    };
    same_as_host!((0..5).map(unusual), |mut value| {
        value.lanes.0[value.count.get() as usize % 3] += 100;
        value.wrapping = value.wrapping * Wrapping(7) + Wrapping(200);
        value.wide /= 3;
        (value, NonZero::new(value.count.get() - 1))
    });
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Histogram {
    bin: usize,
    counts: [[u32; 16]; 8],
    lanes: Packed<f32, 4>,
}

#[test]
fn arrays_inside_rows_are_indexed_where_they_lie() {
    let device = device();
    let mut rows: Vec<_> = (0..128)
        .map(|bin| Histogram { bin, counts: [[bin as u32; 16]; 8], lanes: Packed([0.0; 4]) })
        .collect();
    let mut array = upload(&device, &rows);
    let weights: [u32; 128] = std::array::from_fn(|bin| bin as u32 * 3);
    #[device_fn]
    fn count(row: &mut Histogram, weights: &[u32]) {
        row.counts[row.bin / 16][row.bin % 16] += weights[row.bin];
        row.lanes.0[row.bin % 4] = row.counts[1][row.bin % 16] as f32;
    }
    array.iter_mut().for_each(device!(|row| count(row, &weights))).unwrap();
    rows.iter_mut().for_each(|row| count(row, &weights));
    assert_eq!(array.to_vec().unwrap(), rows);
}

#[test]
fn the_fields_of_other_variants_are_stored_as_zero() {
    let device = device();
    let mut options = upload(&device, &[Some(5u32), Some(6)]);
    options.iter_mut().for_each(device!(|option| *option = option.filter(|n| n % 2 == 0))).unwrap();
    assert_eq!(options.fields().Some.0.to_vec().unwrap(), [0, 6]);
}

#[test]
fn a_tag_that_is_no_variant_counts_as_the_last() {
    let device = device();
    let mut levels = upload(&device, &[Level::Low]);
    levels.fields_mut().tag.fill(&200).unwrap();
    let seen = levels.iter().map(device!(|level| (*level as i32, *level == Level::Least))).collect().unwrap();
    assert_eq!(seen.to_vec().unwrap(), [(-900, true)]);
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Counter {
    count: u32,
}

struct Watcher<'a>(&'a Counter);

#[device_fn]
fn snapshots(counter: &Counter, &by_pattern: &Counter, watcher: Watcher) -> [Counter; 4] {
    [*counter, by_pattern, *watcher.0, Some(counter).copied().unwrap()]
}

#[test]
#[expect(clippy::needless_borrow, reason = "Rust coerces the `&&mut`, unseen by the macro")]
fn a_copy_through_a_coerced_reference_does_not_see_later_changes() {
    let mut counters = upload(&device(), &[Counter { count: 1 }]);
    let old = counters.iter_mut().map(device!(|counter| {
        let old = snapshots(&counter, &counter, Watcher(&counter));
        counter.count += 1;
        old
    }));
    assert_eq!(old.collect().unwrap().get(0).unwrap(), [Counter { count: 1 }; 4]);
}
