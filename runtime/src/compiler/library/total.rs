//! The functions with which the end of a chain combines items, for a sum that checks for overflow.

use device_elt_macros::library_family;

/// A sum of integers, as its wrapped value and the net number of times that it has wrapped upwards. So
/// whether it overflows does not depend on how the items are grouped.
#[library_family]
impl CheckedSum {
    fn combine(earlier: (T, i64), later: (T, i64)) -> (T, i64) {
        let (sum, has_wrapped) = earlier.0.overflowing_add(later.0);
        let direction = if later.0 < 0 { -1i64 } else { 1i64 };
        (sum, earlier.1 + later.1 + direction * has_wrapped as i64)
    }
    fn finish((sum, wraps): (T, i64)) -> T {
        assert!(wraps == 0, "attempt to add with overflow");
        sum
    }
}
