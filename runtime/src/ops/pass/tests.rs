//! The contract of a pass over rows that may yield nothing.

use super::{Algorithm, Pass, Recipe};
use crate::array::DeviceArray;
use crate::memory::{Access, Device, Parameters};

/// `expected` turns the kept numbers into the results.
fn check(algorithm: Algorithm, expected: impl Fn(Vec<u64>) -> Vec<u64>) {
    let device = Device::new().unwrap();
    for padding_words in [0, 20] {
        let source = format!("constexpr int PADDING_WORDS = {padding_words};\n{}", include_str!("tests.cuh"));
        let item_bytes = 8 * (padding_words + 2);
        let recipe = Recipe {
            algorithm,
            source: &source,
            item_bytes,
            filters: true,
            rows_at_once: usize::MAX,
            cuda_options: &[],
        };
        // SAFETY: the source has no initialisers.
        let pass = unsafe { Pass::compile(&device, &recipe) }.unwrap();
        // The larger divisors leave whole tiles without an item.
        for (len, divisor) in
            [(0, 1), (1, 1), (70, 71), (5000, 3), (300_007, 2), (300_007, 40_000), (30_000, 40_000)]
        {
            let arrays = [len, len + 1, 1].map(|len| DeviceArray::<u64>::zeroed(&device, len).unwrap());
            let mut parameters = Parameters::default();
            parameters.word(divisor);
            arrays.iter().for_each(|array| parameters.columns(&array.rows().unwrap(), Access::Write));
            // SAFETY: these are the members in `tests.cuh`, and the arrays have room for every index.
            unsafe { parameters.run(&pass, &device, len) }.unwrap();

            let [produced, consumed, count] = arrays.map(|array| array.to_vec().unwrap());
            let mut results = expected((1..=len as u64).filter(|number| number % divisor == 0).collect());
            let is_counted = results.is_empty() || !matches!(algorithm, Algorithm::Reduce { .. });
            assert_eq!(count, [if is_counted { results.len() as u64 + 1 } else { 0 }]);
            results.resize(len + 1, 0);
            assert!(produced == vec![1; len] && consumed == results, "{len} rows by {divisor}");
        }
    }
}

#[test]
fn a_reduction_consumes_one_total_or_nothing() {
    for commutes in [false, true] {
        check(Algorithm::Reduce { commutes }, |kept| {
            kept.into_iter().reduce(|a, b| a + b).into_iter().collect()
        });
    }
}

#[test]
fn a_scan_consumes_the_running_totals_of_the_kept_items() {
    check(Algorithm::Scan, |mut kept| {
        (1..kept.len()).for_each(|index| kept[index] += kept[index - 1]);
        kept
    });
}

#[test]
fn compaction_consumes_the_kept_items() {
    check(Algorithm::Compact, |kept| kept);
}
