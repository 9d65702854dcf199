//! Inputs for functions of many floats, and a comparison for those that a GPU may round otherwise.

use std::array;
use std::fmt::Debug;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

/// Numbers between -2 and 2.
pub fn ordinary<const N: usize>() -> Vec<[f64; N]> {
    let mut random = SmallRng::seed_from_u64(N as u64);
    (0..60).map(|_| array::from_fn(|_| random.random_range(-2.0..2.0))).collect()
}

pub fn drawn_from<T: Copy, const N: usize>(values: &[T]) -> Vec<[T; N]> {
    let mut random = SmallRng::seed_from_u64(N as u64);
    (0..200).map(|_| array::from_fn(|_| *values.choose(&mut random).unwrap())).collect()
}

/// Ordinary numbers show the order of roundings. Small whole ones give ties, signed zeros and singular
/// matrices. The rest overflow, underflow or are no numbers.
pub fn varied<const N: usize>() -> Vec<[f64; N]> {
    const WHOLE: [f64; 6] = [0.0, -0.0, 1.0, -1.0, 1.0, 2.0];
    const EXTREME: [f64; 8] =
        [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e30, -1e-30, 1e-42, 1e300, 8388609.0];
    let edges = [&WHOLE[..], &EXTREME, &[-0.5, 2.5, -0.3]].concat();
    [ordinary(), drawn_from(&WHOLE), drawn_from(&edges), vec![[0.0; N], [-0.0; N]]].concat()
}

/// Each of `rows`, cast to a type.
macro_rules! cast {
    ($rows:expr, $ty:ty) => {
        $rows.into_iter().map(|row| row.map(|number| number as $ty))
    };
}

/// Like `same_as_host!`, but each number may be off by a share of its size, or of one if that is greater.
macro_rules! close_to_host {
    ($tolerance:expr, $inputs:expr, $($closure:tt)*) => {{
        let inputs: Vec<_> = $inputs.into_iter().collect();
        let array = $crate::support::upload(&$crate::support::device(), &inputs);
        let got = array.iter().copied().map(device_elt::device!($($closure)*)).collect().unwrap().to_vec().unwrap();
        let expected: Vec<_> = inputs.iter().copied().map($($closure)*).collect();
        $crate::samples::assert_close($tolerance, &inputs, &got, &expected);
    }};
}

#[track_caller]
pub fn assert_close<I: Debug, T: Debug>(tolerance: f64, inputs: &[I], got: &[T], expected: &[T]) {
    let words = |value: &T| -> Vec<String> {
        format!("{value:?}").split([' ', ',', '(', ')', '[', ']']).map(String::from).collect()
    };
    let is_close = |(got, expected): (&String, &String)| match (got.parse::<f64>(), expected.parse::<f64>()) {
        (Ok(got), Ok(expected)) if expected.is_finite() => {
            (got - expected).abs() <= tolerance * expected.abs().max(1.0)
        }
        _ => got == expected,
    };
    assert!(!inputs.is_empty() && got.len() == expected.len());
    for ((input, got), expected) in inputs.iter().zip(got).zip(expected) {
        let all_close = words(got).iter().zip(&words(expected)).all(is_close);
        assert!(
            all_close,
            "for {input:?}\n  left: {got:?}\n right: {expected:?}\nthe host's is on the right"
        );
    }
}
