//! Atomics. The flat form's atomics are relaxed, so a stronger ordering adds fences.

use std::sync::atomic::{AtomicI32, AtomicI64, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize};

use device_elt_macros::library_family;

use super::family_marker;
use crate::element::{AtomicF32, AtomicF64, AtomicVector, Vector};

family_marker!(IsAtomic: for AtomicI32, for AtomicI64, for AtomicIsize, for AtomicU32, for AtomicU64, for AtomicUsize, for AtomicF32, for AtomicF64);
family_marker!(IsAtomicVector: [V: Vector] for AtomicVector<V>);

#[library_family(IsAtomic)]
impl Atomic {
    pub fn load(&self, order: Ordering) -> T {
        Atomic::ordered(order, || intrinsic::atomic_load(self))
    }
    pub fn store(&self, value: T, order: Ordering) {
        self.swap(value, order);
    }
    pub fn swap(&self, value: T, order: Ordering) -> T {
        Atomic::ordered(order, || intrinsic::atomic_swap(self, value))
    }
    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        Atomic::ordered(order, || intrinsic::atomic_add(self, value))
    }
    pub fn fetch_sub(&self, value: T, order: Ordering) -> T {
        self.fetch_add(if intrinsic::is_float(value) { -value } else { value.wrapping_neg() }, order)
    }
    pub fn fetch_min(&self, value: T, order: Ordering) -> T {
        Atomic::ordered(order, || intrinsic::atomic_min(self, value))
    }
    pub fn fetch_max(&self, value: T, order: Ordering) -> T {
        Atomic::ordered(order, || intrinsic::atomic_max(self, value))
    }
    pub fn fetch_and(&self, value: T, order: Ordering) -> T {
        Atomic::ordered(order, || intrinsic::atomic_and(self, value))
    }
    pub fn fetch_or(&self, value: T, order: Ordering) -> T {
        Atomic::ordered(order, || intrinsic::atomic_or(self, value))
    }
    pub fn fetch_xor(&self, value: T, order: Ordering) -> T {
        Atomic::ordered(order, || intrinsic::atomic_xor(self, value))
    }
    pub fn compare_exchange(
        &self,
        expected: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let exchange =
            || Atomic::ordered(failure, || intrinsic::atomic_compare_exchange(self, expected, new));
        let old = Atomic::ordered(success, exchange);
        if intrinsic::to_unsigned(old) == intrinsic::to_unsigned(expected) { Ok(old) } else { Err(old) }
    }
    pub fn compare_exchange_weak(
        &self,
        expected: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        self.compare_exchange(expected, new, success, failure)
    }
    pub fn fetch_update(&self, success: Ordering, failure: Ordering, mut change: F) -> Result<T, T> {
        let mut old = self.load(failure);
        while let Some(new) = change(old) {
            match self.compare_exchange(old, new, success, failure) {
                Ok(_) => return Ok(old),
                Err(seen) => old = seen,
            }
        }
        Err(old)
    }

    fn ordered(order: Ordering, access: F) -> T {
        if matches!(order, Relaxed) {
            return access();
        }
        intrinsic::fence();
        let old = access();
        intrinsic::fence();
        old
    }
}

#[library_family(IsAtomicVector)]
impl AtomicVector {
    pub fn load(&self, order: Ordering) -> V {
        let lanes = intrinsic::unrolled_map(self.lanes.len(), |lane| self.lanes[lane].load(order));
        intrinsic::with_scalars(intrinsic::zero_of_result(), lanes)
    }
    pub fn fetch_add(&self, value: V, order: Ordering) -> V {
        self.each_lane(value, |atomic, lane| atomic.fetch_add(lane, order))
    }
    pub fn fetch_sub(&self, value: V, order: Ordering) -> V {
        self.each_lane(value, |atomic, lane| atomic.fetch_sub(lane, order))
    }

    fn each_lane(&self, value: V, change: F) -> V {
        let lanes = intrinsic::scalars(value);
        let old = intrinsic::unrolled_map(lanes.len(), |lane| change(&self.lanes[lane], lanes[lane]));
        intrinsic::with_scalars(value, old)
    }
}
