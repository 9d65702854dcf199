//! `Wrapping`, `Saturating`, `NonZero` and `Packed`.

use std::num::{NonZero, Saturating, Wrapping};

use device_elt_macros::library_family;

use super::{built_in, family_marker};

built_in!([T] for Wrapping<T>, [T] for Saturating<T>);
family_marker!(IsNonZero: for NonZero<i8>, for NonZero<i16>, for NonZero<i32>, for NonZero<i64>, for NonZero<i128>, for NonZero<isize>,
    for NonZero<u8>, for NonZero<u16>, for NonZero<u32>, for NonZero<u64>, for NonZero<u128>, for NonZero<usize>);

/// The right operand of an assigning operator may be a bare integer.
#[library_family]
impl Wrapping {
    fn add(self, other: Self) -> Self {
        self.with(self.0.wrapping_add(Wrapping::bare(other)))
    }
    fn sub(self, other: Self) -> Self {
        self.with(self.0.wrapping_sub(Wrapping::bare(other)))
    }
    fn mul(self, other: Self) -> Self {
        self.with(self.0.wrapping_mul(Wrapping::bare(other)))
    }
    fn div(self, other: Self) -> Self {
        self.with(self.0.wrapping_div(Wrapping::bare(other)))
    }
    fn rem(self, other: Self) -> Self {
        self.with(self.0.wrapping_rem(Wrapping::bare(other)))
    }
    fn bitand(self, other: Self) -> Self {
        self.with(self.0 & Wrapping::bare(other))
    }
    fn bitor(self, other: Self) -> Self {
        self.with(self.0 | Wrapping::bare(other))
    }
    fn bitxor(self, other: Self) -> Self {
        self.with(self.0 ^ Wrapping::bare(other))
    }
    fn shl(self, count: usize) -> Self {
        self.with(intrinsic::wrapping_shl(self.0, count))
    }
    fn shr(self, count: usize) -> Self {
        self.with(intrinsic::wrapping_shr(self.0, count))
    }
    fn neg(self) -> Self {
        self.with(self.0.wrapping_neg())
    }
    fn not(self) -> Self {
        self.with(!self.0)
    }
    fn empty_product(self) -> Self {
        self.with(self.0 & 0 | 1)
    }
    fn with(self, value: T) -> Self {
        intrinsic::with_scalars(self, value)
    }
    fn bare(value: Self) -> T {
        intrinsic::scalars(value)[0]
    }
}

#[library_family]
impl Saturating {
    fn add(self, other: Self) -> Self {
        Wrapping::with(self, self.0.saturating_add(Wrapping::bare(other)))
    }
    fn sub(self, other: Self) -> Self {
        Wrapping::with(self, self.0.saturating_sub(Wrapping::bare(other)))
    }
    fn mul(self, other: Self) -> Self {
        Wrapping::with(self, self.0.saturating_mul(Wrapping::bare(other)))
    }
    fn div(self, other: Self) -> Self {
        Wrapping::with(self, self.0.saturating_div(Wrapping::bare(other)))
    }
    fn rem(self, other: Self) -> Self {
        Wrapping::with(self, self.0 % Wrapping::bare(other))
    }
    fn bitand(self, other: Self) -> Self {
        Wrapping::with(self, self.0 & Wrapping::bare(other))
    }
    fn bitor(self, other: Self) -> Self {
        Wrapping::with(self, self.0 | Wrapping::bare(other))
    }
    fn bitxor(self, other: Self) -> Self {
        Wrapping::with(self, self.0 ^ Wrapping::bare(other))
    }
    fn neg(self) -> Self {
        Wrapping::with(self, self.0.saturating_neg())
    }
    fn not(self) -> Self {
        Wrapping::with(self, !self.0)
    }
}

#[library_family(IsNonZero)]
impl NonZero {
    pub fn get(self) -> T {
        self.value
    }
    pub fn new(value: T) -> Option<Self> {
        (value != 0).then(|| Self { value })
    }
}

#[library_family]
impl Packed {
    fn from(lanes: [T; N]) -> Self {
        Self(lanes)
    }
}
