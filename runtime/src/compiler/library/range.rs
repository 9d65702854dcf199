//! Ranges, as bounds and as iterators.

use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

use device_elt_macros::library_family;

use super::family_marker;

family_marker!(IsRange: [T] for Range<T>, [T] for RangeInclusive<T>, [T] for RangeFrom<T>, [T] for RangeTo<T>, [T] for RangeToInclusive<T>);

#[library_family(IsRange)]
impl Bounds {
    pub fn contains(&self, item: &T) -> bool {
        let is_past_start = !intrinsic::has_field(self, "start") || self.start <= *item;
        is_past_start && (!intrinsic::has_field(self, "end") || self.reaches(*item))
    }
    pub fn is_empty(&self) -> bool {
        !self.reaches(self.start)
    }
    pub fn start(&self) -> &T {
        &self.start
    }
    pub fn end(&self) -> &T {
        &self.end
    }

    fn is_inclusive(&self) -> bool {
        intrinsic::is_a(self, "RangeInclusive") || intrinsic::is_a(self, "RangeToInclusive")
    }
    fn reaches(&self, item: T) -> bool {
        let is_exhausted = intrinsic::has_field(self, "is_exhausted") && self.is_exhausted;
        if self.is_inclusive() && !is_exhausted { item <= self.end } else { item < self.end }
    }
    /// Where it starts and ends in a slice of `len`, unless the end is past every `usize`.
    fn offsets(&self, len: usize) -> Option<(usize, usize)> {
        let start = if intrinsic::has_field(self, "start") { self.start } else { 0 };
        let end = if intrinsic::has_field(self, "end") {
            self.end.checked_add(self.is_inclusive() as usize)?
        } else {
            len
        };
        Some((start, end))
    }
}

#[library_family]
impl Range {
    fn next(&mut self) -> Option<T> {
        (self.start < self.end).then(|| Mem::replace(&mut self.start, self.start.wrapping_add(1)))
    }
    fn next_back(&mut self) -> Option<T> {
        (self.start < self.end).then(|| {
            self.end = self.end.wrapping_sub(1);
            self.end
        })
    }
    fn nth(&mut self, skipped: usize) -> Option<T> {
        let is_inside = self.start < self.end && (skipped as u128) < self.end.abs_diff(self.start) as u128;
        self.start = if is_inside {
            self.start.wrapping_add(intrinsic::cast_like(self.start, skipped))
        } else {
            self.end.max(self.start)
        };
        self.next()
    }
    fn len(&self) -> usize {
        if self.start < self.end { self.end.abs_diff(self.start) as usize } else { 0 }
    }
}

#[library_family]
impl RangeInclusive {
    fn next(&mut self) -> Option<T> {
        (!self.is_empty()).then(|| {
            self.is_exhausted = self.start == self.end;
            Mem::replace(
                &mut self.start,
                if self.is_exhausted { self.start } else { self.start.wrapping_add(1) },
            )
        })
    }
    fn next_back(&mut self) -> Option<T> {
        (!self.is_empty()).then(|| {
            self.is_exhausted = self.start == self.end;
            Mem::replace(&mut self.end, if self.is_exhausted { self.end } else { self.end.wrapping_sub(1) })
        })
    }
    fn nth(&mut self, skipped: usize) -> Option<T> {
        if self.is_empty() || skipped as u128 > self.end.abs_diff(self.start) as u128 {
            self.is_exhausted = true;
            self.start = self.end.max(self.start);
            return None;
        }
        self.start = self.start.wrapping_add(intrinsic::cast_like(self.start, skipped));
        self.next()
    }
    fn len(&self) -> usize {
        if self.is_empty() { 0 } else { (self.end.abs_diff(self.start) as usize).wrapping_add(1) }
    }
}

#[library_family]
impl RangeFrom {
    fn next(&mut self) -> Option<T> {
        Some(Mem::replace(&mut self.start, self.start + 1))
    }
}
