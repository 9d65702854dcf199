//! What a column is when threads share it through atomics.

use std::fmt;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize, Ordering};

use super::DeviceElt;

/// An element that [`as_atomic`](crate::ArrayBase::as_atomic) can share: an integer or float of 32 or
/// 64 bits, glam's or nalgebra's vector of those, or an array of any of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no atomic form",
    note = "integers and floats of 32 and 64 bits have one, and vectors of those; for a struct, take `fields_mut()` first"
)]
pub trait AtomicElt: DeviceElt + Sealed {
    /// The type that device code sees in the element's place, such as `AtomicU32` for `u32`.
    type Atomic: 'static;
}

pub trait Sealed {}

macro_rules! atomic_elements {
    ($($plain:ty => $atomic:ty),*) => {$(
        impl Sealed for $plain {}

        impl AtomicElt for $plain {
            type Atomic = $atomic;
        }
    )*};
}

atomic_elements!(i32 => AtomicI32, i64 => AtomicI64, isize => AtomicIsize, f32 => AtomicF32);
atomic_elements!(u32 => AtomicU32, u64 => AtomicU64, usize => AtomicUsize, f64 => AtomicF64);

impl<T: AtomicElt, const N: usize> Sealed for [T; N] {}

impl<T: AtomicElt, const N: usize> AtomicElt for [T; N] {
    type Atomic = [T::Atomic; N];
}

macro_rules! atomic_floats {
    ($($name:ident: $float:ty, $bits:ty;)*) => {$(
        #[doc = concat!("An `", stringify!($float), "` that threads can share, on the host and in device code.")]
        ///
        /// Its methods are those of std's atomic integers. A sum depends on the order in which threads
        /// arrive, and on a GPU an `f32` sum takes subnormal numbers for zero.
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name($bits);

        impl $name {
            /// Makes an atomic that holds `value`.
            pub const fn new(value: $float) -> Self {
                Self(<$bits>::new(value.to_bits()))
            }

            /// Gives the current value.
            pub fn load(&self, order: Ordering) -> $float {
                <$float>::from_bits(self.0.load(order))
            }

            /// Replaces the value.
            pub fn store(&self, value: $float, order: Ordering) {
                self.0.store(value.to_bits(), order);
            }

            /// Replaces the value, and gives the old one.
            pub fn swap(&self, value: $float, order: Ordering) -> $float {
                <$float>::from_bits(self.0.swap(value.to_bits(), order))
            }

            /// Stores `new` if the current value has exactly the bits of `expected`. Either way it gives the old value.
            pub fn compare_exchange(&self, expected: $float, new: $float, success: Ordering, failure: Ordering) -> Result<$float, $float> {
                let exchanged = self.0.compare_exchange(expected.to_bits(), new.to_bits(), success, failure);
                exchanged.map(<$float>::from_bits).map_err(<$float>::from_bits)
            }

            /// Adds `value`, and gives the old value.
            pub fn fetch_add(&self, value: $float, order: Ordering) -> $float {
                self.change(order, |old| old + value)
            }

            /// Subtracts `value`, and gives the old value.
            pub fn fetch_sub(&self, value: $float, order: Ordering) -> $float {
                self.change(order, |old| old - value)
            }

            /// Keeps the lesser, passing over a NaN, and gives the old value.
            pub fn fetch_min(&self, value: $float, order: Ordering) -> $float {
                self.change(order, |old| old.min(value))
            }

            /// Keeps the greater, passing over a NaN, and gives the old value.
            pub fn fetch_max(&self, value: $float, order: Ordering) -> $float {
                self.change(order, |old| old.max(value))
            }

            fn change(&self, order: Ordering, change: impl Fn($float) -> $float) -> $float {
                let changed = |bits| change(<$float>::from_bits(bits)).to_bits();
                <$float>::from_bits(self.0.update(order, Ordering::Relaxed, changed))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.load(Ordering::Relaxed).fmt(f)
            }
        }
    )*};
}

atomic_floats! {
    AtomicF32: f32, AtomicU32;
    AtomicF64: f64, AtomicU64;
}
