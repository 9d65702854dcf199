//! The methods of the iterator traits. `adapters` has the iterators that they make.

use device_elt_macros::library_family;

use super::family_marker;

family_marker!(IsIterator: [T: Iterator + ?Sized] for T);
family_marker!(IsDoubleEnded: [T: DoubleEndedIterator + ?Sized] for T);
family_marker!(IsExactSize: [T: ExactSizeIterator + ?Sized] for T);

#[library_family(IsIterator)]
impl Iterator {
    pub fn next(&mut self) -> Option<Item> {
        intrinsic::missing_next(self)
    }
    pub fn by_ref(&mut self) -> &mut Self {
        self
    }
    pub fn map(self, function: F) -> Map {
        Map { inner: self, function }
    }
    pub fn copied(self) -> Map {
        self.map(|item| *item)
    }
    pub fn cloned(self) -> Map {
        self.map(|item| intrinsic::clone(*item))
    }
    pub fn filter(self, mut test: F) -> FilterMap {
        self.filter_map(move |item| test(&item).then_some(item))
    }
    pub fn filter_map(self, function: F) -> FilterMap {
        FilterMap { inner: self, function }
    }
    pub fn flat_map(self, function: F) -> Flatten {
        self.map(function).flatten()
    }
    pub fn flatten(self) -> Flatten {
        Flatten { outer: self, front: None }
    }
    pub fn enumerate(self) -> Enumerate {
        Enumerate { inner: self, count: 0 }
    }
    pub fn zip(self, other: I) -> Zip {
        Zip { first: self, second: intrinsic::into_iter(other) }
    }
    pub fn chain(self, other: I) -> Chain {
        Chain { first: self, second: intrinsic::into_iter(other), is_past_first: false }
    }
    pub fn rev(self) -> Rev {
        Rev { inner: self }
    }
    pub fn take(self, count: usize) -> Take {
        Take { inner: self, count }
    }
    pub fn skip(self, count: usize) -> Skip {
        Skip { inner: self, count }
    }
    pub fn step_by(self, step: usize) -> StepBy {
        assert!(step != 0, "assertion failed: step != 0");
        StepBy { inner: self, step, skipped: 0 }
    }
    pub fn take_while(self, mut test: F) -> MapWhile {
        self.map_while(move |item| test(&item).then_some(item))
    }
    pub fn map_while(self, function: F) -> MapWhile {
        MapWhile { inner: self, function, has_ended: false }
    }
    pub fn skip_while(self, mut test: F) -> FilterMap {
        let mut is_skipping = true;
        self.filter(move |item| {
            is_skipping = is_skipping && test(item);
            !is_skipping
        })
    }
    pub fn inspect(self, mut function: F) -> Map {
        self.map(move |item| {
            function(&item);
            item
        })
    }

    pub fn peekable(self) -> Peekable {
        Peekable { inner: self, peeked: None }
    }
    pub fn cycle(self) -> Cycle {
        Cycle { inner: intrinsic::clone(self), original: self }
    }
    pub fn scan(self, mut state: S, mut function: F) -> MapWhile {
        self.map_while(move |item| function(&mut state, item))
    }

    pub fn for_each(self, mut function: F) {
        for item in self {
            function(item);
        }
    }
    pub fn fold(self, mut total: T, mut combine: F) -> T {
        for item in self {
            total = combine(total, item);
        }
        total
    }
    pub fn reduce(mut self, combine: F) -> Option<Item> {
        let first = self.next()?;
        Some(self.fold(first, combine))
    }
    pub fn try_fold(&mut self, mut total: T, mut combine: F) -> R {
        for item in self {
            total = combine(total, item)?;
        }
        intrinsic::success(total)
    }
    pub fn try_for_each(&mut self, mut function: F) -> R {
        Iterator::try_fold(self, (), |_, item| function(item))
    }
    /// std starts a sum of floats at negative zero.
    pub fn sum<S>(self) -> S {
        let zero = intrinsic::zero_of_success();
        let has_sign = intrinsic::is_scalar(zero) && (intrinsic::is_float(zero) || intrinsic::is_half(zero));
        Iterator::total(self, if has_sign { -zero } else { zero }, |total, item| total + item)
    }
    pub fn product<P>(self) -> P {
        let zero = intrinsic::zero_of_success();
        let one =
            if intrinsic::is_scalar(zero) { intrinsic::cast_like(zero, 1) } else { zero.empty_product() };
        Iterator::total(self, one, |total, item| total * item)
    }
    /// 16-bit floats are rounded only once, at the end. Options and results stop at the first failure.
    fn total(items: I, start: T, mut combine: F) -> R {
        let is_half = intrinsic::is_scalar(start) && intrinsic::is_half(start);
        let widened = |number| if is_half { number.to_f32() } else { number };
        let mut total = widened(start);
        for item in items {
            total = combine(total, widened(if intrinsic::result_can_fail() { item? } else { item }));
        }
        intrinsic::success(if is_half { intrinsic::cast_like(start, total) } else { total })
    }
    pub fn count(self) -> usize {
        self.fold(0usize, |count, _| count.wrapping_add(1))
    }
    pub fn last(self) -> Option<Item> {
        self.fold(None, |_, item| Some(item))
    }
    pub fn nth(&mut self, skipped: usize) -> Option<Item> {
        for _ in 0..skipped {
            self.next()?;
        }
        self.next()
    }

    pub fn find_map(&mut self, mut function: F) -> Option<T> {
        for item in self {
            if let Some(found) = function(item) {
                return Some(found);
            }
        }
        None
    }
    pub fn find(&mut self, mut test: F) -> Option<Item> {
        self.find_map(|item| test(&item).then_some(item))
    }
    pub fn position(&mut self, mut test: F) -> Option<usize> {
        Iterator::enumerate(self).find_map(|(index, item)| test(item).then_some(index))
    }
    pub fn rposition(&mut self, mut test: F) -> Option<usize> {
        Iterator::enumerate(self).rev().find_map(|(index, item)| test(item).then_some(index))
    }
    pub fn is_sorted(mut self) -> bool {
        let Some(mut last) = self.next() else { return true };
        self.all(|item| Mem::replace(&mut last, item) <= item)
    }
    pub fn any(&mut self, mut test: F) -> bool {
        self.find_map(|item| test(item).then_some(())).is_some()
    }
    pub fn all(&mut self, mut test: F) -> bool {
        !self.any(|item| !test(item))
    }

    // Of equal items, `min` gives the first and `max` the last.
    pub fn min_by(self, mut compare: F) -> Option<Item> {
        self.reduce(|best, item| if compare(&best, &item).is_gt() { item } else { best })
    }
    pub fn max_by(self, mut compare: F) -> Option<Item> {
        self.reduce(|best, item| if compare(&best, &item).is_gt() { best } else { item })
    }
    pub fn min(self) -> Option<Item> {
        self.min_by(|left, right| Ord::cmp(left, right))
    }
    pub fn max(self) -> Option<Item> {
        self.max_by(|left, right| Ord::cmp(left, right))
    }
    pub fn min_by_key(self, mut key: F) -> Option<Item> {
        Some(self.map(|item| (key(&item), item)).min_by(|left, right| Ord::cmp(&left.0, &right.0))?.1)
    }
    pub fn max_by_key(self, mut key: F) -> Option<Item> {
        Some(self.map(|item| (key(&item), item)).max_by(|left, right| Ord::cmp(&left.0, &right.0))?.1)
    }
}

#[library_family(IsDoubleEnded)]
impl DoubleEnded {
    pub fn next_back(&mut self) -> Option<Item> {
        intrinsic::missing_next(self)
    }
    pub fn rfold(self, total: T, combine: F) -> T {
        Iterator::rev(self).fold(total, combine)
    }
    pub fn rfind(&mut self, test: F) -> Option<Item> {
        Iterator::rev(self).find(test)
    }
    pub fn nth_back(&mut self, skipped: usize) -> Option<Item> {
        Iterator::rev(self).nth(skipped)
    }
}

#[library_family(IsExactSize)]
impl ExactSize {
    /// For an iterator that has no `len` of its own here. It counts a copy.
    pub fn len(&self) -> usize {
        Iterator::count(*self)
    }
}
