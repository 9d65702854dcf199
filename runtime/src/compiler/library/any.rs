//! The standard traits that any type may have, and std's free functions.

use device_elt_macros::library_family;

use super::family_marker;

family_marker!(IsClone: [T: Clone] for T);
family_marker!(IsPartialEq: [T: PartialEq + ?Sized] for T);
family_marker!(IsPartialOrd: [T: PartialOrd + ?Sized] for T);
family_marker!(IsOrd: [T: Ord + ?Sized] for T);
family_marker!(IsIntoIterator: [T: IntoIterator + ?Sized] for T);

#[library_family(IsClone)]
impl Clone {
    pub fn clone(&self) -> Self {
        intrinsic::clone(*self)
    }
}

#[library_family(IsPartialEq)]
impl PartialEq {
    pub fn eq(&self, other: &Self) -> bool {
        self == other
    }
    pub fn ne(&self, other: &Self) -> bool {
        self != other
    }
}

#[library_family(IsPartialOrd)]
impl PartialOrd {
    pub fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let outcome = intrinsic::partial_cmp(self, other);
        if outcome == 2 { None } else { Some(Ordering::from_sign(outcome)) }
    }
    pub fn lt(&self, other: &Self) -> bool {
        self < other
    }
    pub fn le(&self, other: &Self) -> bool {
        self <= other
    }
    pub fn gt(&self, other: &Self) -> bool {
        self > other
    }
    pub fn ge(&self, other: &Self) -> bool {
        self >= other
    }
}

#[library_family(IsOrd)]
impl Ord {
    pub fn cmp(&self, other: &Self) -> Ordering {
        Ordering::from_sign(intrinsic::cmp(self, other))
    }
    pub fn max(self, other: Self) -> Self {
        if other < self { self } else { other }
    }
    pub fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }
    pub fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "min > max. min = {min:?}, max = {max:?}");
        if self < min {
            min
        } else if self > max {
            max
        } else {
            self
        }
    }
}

#[library_family(IsIntoIterator)]
impl IntoIterator {
    pub fn into_iter(self) -> IntoIter {
        intrinsic::into_iter(self)
    }
}

/// The free functions of `mem`, `cmp`, `array`, `iter` and `convert`.
#[library_family]
impl Mem {
    fn swap(first: &mut T, second: &mut T) {
        (*first, *second) = (*second, *first);
    }
    fn replace(place: &mut T, value: T) -> T {
        let old = *place;
        *place = value;
        old
    }
    fn drop(_: T) {}
    fn identity(value: T) -> T {
        value
    }
    fn max(first: T, second: T) -> T {
        Ord::max(first, second)
    }
    fn min(first: T, second: T) -> T {
        Ord::min(first, second)
    }
    fn zip(first: A, second: B) -> Zip {
        intrinsic::into_iter(first).zip(second)
    }
    fn empty() -> Iter {
        Once { item: None }
    }
    fn once(item: T) -> Iter {
        Once { item: Some(item) }
    }
    /// `array::repeat`, or else `iter::repeat`.
    fn repeat(item: T) -> Self {
        match intrinsic::result_len() {
            Some(len) => intrinsic::array_from_fn(len, |_| intrinsic::clone(item)),
            None => Mem::repeat_with(move || intrinsic::clone(item)),
        }
    }
    fn repeat_n(item: T, count: usize) -> Iter {
        (0..count).map(move |index| if index + 1 == count { item } else { intrinsic::clone(item) })
    }
    fn repeat_with(mut make: F) -> Iter {
        FromFn { function: move || Some(make()) }
    }
    fn successors(mut next: Option<T>, mut successor: F) -> Iter {
        let function = move || {
            let item = next?;
            next = successor(&item);
            Some(item)
        };
        FromFn { function }
    }
    /// `array::from_fn`, or else `iter::from_fn`.
    fn from_fn(function: F) -> Self {
        match intrinsic::result_len() {
            Some(len) => intrinsic::array_from_fn(len, function),
            None => FromFn { function },
        }
    }
}
