//! Patterns, branches, loops and closures.

use device_elt::{DeviceElt, device_fn};

use crate::support::pairs;

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
enum Shape {
    Dot,
    Circle(f32),
    Box { width: u8, height: u8 },
}

const SHAPES: [Shape; 5] = [
    Shape::Dot,
    Shape::Circle(0.5),
    Shape::Circle(3.0),
    Shape::Box { width: 2, height: 9 },
    Shape::Box { width: 7, height: 7 },
];
const LIMIT: i32 = 40;

#[test]
fn match_has_guards_ranges_alternatives_and_bindings() {
    same_as_host!(-50..50, |n: i32| match n {
        i32::MIN..=-30 => 0,
        -1 | 1 => 1,
        small @ (2..5 | 7..=9) if small % 2 == 0 => small * 100,
        LIMIT => 2,
        41.. => 3,
        other => other,
    });
    same_as_host!(SHAPES, |shape| match shape {
        Shape::Circle(radius) if radius > 1.0 => radius,
        Shape::Dot | Shape::Circle(_) => 0.0,
        Shape::Box { width: side @ 7, .. } => f32::from(side),
        Shape::Box { width, height } => f32::from(width * height),
    });
    same_as_host!(['a', 'Z', '7', 'é'], |letter| (matches!(letter, 'a'..='z' | '0'..='9'), letter as u32));
}

#[test]
fn a_guard_is_tried_on_each_alternative() {
    same_as_host!(pairs(&[-1, 0, 5], &[-2, 0, 6]), |pair| match pair {
        (x, _) | (_, x) if x > 0 => x,
        _ => -100,
    });
}

#[test]
fn let_takes_patterns_else_and_shadowing() {
    same_as_host!(SHAPES, |shape| {
        let Shape::Box { width, mut height } = shape else { return 0 };
        height += 1;
        let (width, [first, .., last], (_, .., end)) = (width * 2, [height, 0, 0, 4], (1, 2, 3, width));
        let chosen;
        if first > 8 {
            chosen = last;
        } else {
            chosen = end;
        }
        let [_, rest @ ..] = [width, first, chosen];
        rest[0] + rest[1] + width
    });
    same_as_host!(pairs(&[None, Some(3u8)], &[Ok(1u8), Err(2u8)]), |(a, b)| {
        if let Some(a) = a
            && let Ok(b) | Err(b) = b
            && a > b + 1
        {
            a + b
        } else {
            0
        }
    });
}

#[test]
fn loops_have_labels_and_values() {
    same_as_host!(1u64..60, |start| {
        let (mut n, mut steps) = (start, 0u32);
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        let mut divisor = 1;
        let least = loop {
            divisor += 1;
            if start % divisor == 0 || divisor > start {
                break divisor;
            }
        };
        let mut visited = 0;
        'rows: for row in 0..start {
            for column in 0..20 {
                if column > row {
                    continue 'rows;
                }
                if row * column > 100 {
                    break 'rows;
                }
                visited += 1;
            }
        }
        let size = 'size: {
            if start < 10 {
                break 'size 'S';
            }
            'L'
        };
        (steps, least, visited, size)
    });
}

#[test]
fn variables_that_swap_in_a_loop_keep_their_own_values() {
    same_as_host!(0u32..20, |rounds| {
        let (mut a, mut b, mut earlier) = (0u32, 1u32, None);
        let mut last = None;
        for _ in 0..rounds {
            (a, b) = (b, a + b);
            earlier = last;
            last = Some(a * 2);
        }
        (a, b, earlier, last)
    });
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
enum Trouble {
    Odd(u32),
    TooLarge,
}

struct Overflow;

#[device_fn]
impl From<Overflow> for Trouble {
    fn from(_: Overflow) -> Self {
        Self::TooLarge
    }
}

#[device_fn]
fn halved(n: u32) -> Result<u32, Trouble> {
    if n % 2 == 1 { Err(Trouble::Odd(n)) } else { Ok(n / 2) }
}

#[device_fn]
fn quarter_times_many(n: u32) -> Result<u32, Trouble> {
    Ok(halved(halved(n)?)?.checked_mul(1 << 30).ok_or(Overflow)?)
}

#[test]
fn the_question_mark_returns_early_and_converts() {
    same_as_host!(0..30, |n| quarter_times_many(n));
    same_as_host!(0u8..=255, |n| Some(n.checked_sub(100)?.checked_mul(2)? + 1));
}

#[device_fn]
fn twice(mut step: impl FnMut(i32) -> i32, start: i32) -> i32 {
    let first = step(start);
    step(first)
}

#[device_fn]
fn adder(amount: i32) -> impl Fn(i32) -> i32 {
    move |n| n + amount
}

#[test]
fn closures_nest_capture_and_are_passed_on() {
    same_as_host!(-5..5, |n: i32| {
        let mut calls = 0;
        let squared = twice(
            |x| {
                calls += 1;
                let inner = |y: i32| y * x + n;
                inner(x)
            },
            n,
        );
        let mut count = n;
        let mut next = move || {
            count += 1;
            count
        };
        (squared, calls, next(), next(), count, twice(adder(n), 1), Some(n).map(i32::abs))
    });
}

#[device_fn]
fn tick(clock: &mut u32) -> u32 {
    *clock += 1;
    *clock
}

#[test]
fn the_order_of_evaluation_is_rusts() {
    same_as_host!([0u32, 1], |start| {
        let mut clock = start;
        let difference = tick(&mut clock) * 100 - tick(&mut clock);
        let shape = Shape::Box { height: tick(&mut clock) as u8, width: tick(&mut clock) as u8 };
        let mut slots = [0; 12];
        slots[tick(&mut clock) as usize] = tick(&mut clock);
        slots[tick(&mut clock) as usize] += tick(&mut clock);
        let skipped = start == 0 && tick(&mut clock) > 0 || tick(&mut clock) > 100;
        let sum = clock + {
            clock = 1000;
            clock
        };
        (difference, shape, slots, skipped, sum)
    });
}

macro_rules! with_own_variable {
    ($outer:ident) => {
        #[device_fn]
        fn hygienic($outer: i32) -> i32 {
            let n = 1000;
            n + $outer
        }
    };
}

with_own_variable!(n);

#[test]
fn a_macros_variable_does_not_hide_the_callers() {
    same_as_host!([1, 2], |n| hygienic(n));
}

/// NVRTC ends loops like these after one round, unless the exit's test is hidden from it.
macro_rules! loops_with_exits_that_only_overflow_takes {
    ($($test:ident: $ty:ident),*) => {$(
        #[test]
        fn $test() {
            let starts = [0, 1, 7, 100, $ty::MAX - 3, $ty::MAX, $ty::MIN];
            same_as_host!(crate::support::pairs(&starts, &[0, 1, 2, 6]), |(start, count): ($ty, $ty)| {
                let mut digests = [1u32; 7];
                for round in 0..count {
                    let Some(sum) = start.checked_add(round) else { break };
                    digests[0] = digests[0].wrapping_mul(digests[0]).wrapping_add(sum as u32 | 2);
                }
                for round in 1..count {
                    if start.wrapping_add(round) < start {
                        break;
                    }
                    digests[1] = digests[1] * digests[1] % 1009 + 3;
                }
                for position in start..start.saturating_add(count) {
                    digests[2] = digests[2] * digests[2] % 1009 + 3 + (position - start) as u32;
                }
                for round in 0..count {
                    let is_in_order = start.wrapping_add(1) <= start.wrapping_add(round).wrapping_add(3);
                    let Some(step) = is_in_order.then_some(5) else { break };
                    digests[3] = digests[3] * digests[3] % 1009 + step;
                }
                let mut falling = start;
                while falling > start.saturating_sub(count) && falling <= start {
                    digests[4] = digests[4] * digests[4] % 1009 + 3;
                    falling = falling.wrapping_sub(1);
                }
                let numbers = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3];
                let first = start as usize % 4;
                for len in 0..count as usize {
                    digests[5] = digests[5] * 7 + numbers[first..first + len].len() as u32;
                }
                // A constant is not hidden.
                for round in 0..count {
                    let Some(sum) = ($ty::MAX - 3).checked_add(round) else { break };
                    digests[6] = digests[6].wrapping_mul(digests[6]).wrapping_add(sum as u32 | 2);
                }
                digests
            });
        }
    )*};
}

loops_with_exits_that_only_overflow_takes!(
    a_u8_loop_runs_until_it_overflows: u8,
    a_u32_loop_runs_until_it_overflows: u32,
    a_usize_loop_runs_until_it_overflows: usize,
    a_u128_loop_runs_until_it_overflows: u128,
    an_i32_loop_runs_until_it_overflows: i32,
    an_i64_loop_runs_until_it_overflows: i64
);
