//! `f16` and `bf16`, which compute in `f32` and round the result.

use device_elt_macros::library_family;
use half::{bf16, f16};

use super::{built_in, family_marker};
use crate::element::Scalar;

family_marker!(IsHalf: for f16, for bf16);
built_in!(for f16, for bf16);

pub(super) fn families(scalar: Scalar) -> Vec<&'static str> {
    // Only its last bit lifts this above a tie. half's own conversion drops that bit, and the CPU's does not.
    let just_above_tie = 1.0 + 1.0 / f64::from(1 << 11) + 1.0 / f64::from(1 << 22);
    if scalar == Scalar::F16 && f16::from_f64(just_above_tie) != f16::ONE {
        vec!["HardwareHalf", "Half"]
    } else {
        vec!["Half"]
    }
}

/// Where the host converts with an instruction, which takes an `f32`.
#[library_family]
impl HardwareHalf {
    fn from_f64(value: f64) -> Self {
        Half::from_f32(value as f32)
    }
}

#[library_family(IsHalf)]
impl Half {
    pub fn from_f32(value: f32) -> Self {
        intrinsic::cast_like(intrinsic::zero_of_self(), value)
    }
    /// half rounds the upper 32 bits of the `f64`, once. On the way through `f32`, an inexact value is
    /// rounded to odd, which never makes a tie.
    pub fn from_f64(value: f64) -> Self {
        let upper = intrinsic::bits_like(value, value.to_bits() >> 32 << 32);
        let upper = if value.is_nan() { value } else { upper };
        let nearest = upper as f32;
        let toward_zero = nearest.to_bits() - ((nearest as f64).abs() > upper.abs()) as u32;
        let odd = toward_zero | (nearest as f64 != upper) as u32;
        Half::from_f32(intrinsic::bits_like(nearest, odd))
    }
    pub fn to_f32(self) -> f32 {
        self as f32
    }
    pub fn to_f64(self) -> f64 {
        self as f32 as f64
    }
    pub fn from_bits(bits: u16) -> Self {
        intrinsic::bits_like(intrinsic::zero_of_self(), bits)
    }
    pub fn to_bits(self) -> u16 {
        intrinsic::to_unsigned(self)
    }

    pub fn is_nan(self) -> bool {
        self != self
    }
    pub fn is_infinite(self) -> bool {
        self.to_f32().is_infinite()
    }
    pub fn is_finite(self) -> bool {
        self.to_f32().is_finite()
    }
    pub fn is_normal(self) -> bool {
        let exponent_bits = self.rounded(1e999f32).to_bits();
        self.is_finite() & (self.to_bits() & exponent_bits != 0)
    }
    pub fn is_sign_negative(self) -> bool {
        self.to_bits() >= 0x8000
    }
    pub fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }
    pub fn total_cmp(&self, other: &Self) -> Ordering {
        Float::sortable_bits(*self).cmp(&Float::sortable_bits(*other))
    }

    pub fn copysign(self, sign: Self) -> Self {
        intrinsic::bits_like(self, self.to_bits() & 0x7fff | sign.to_bits() & 0x8000)
    }
    pub fn signum(self) -> Self {
        if self.is_nan() { self } else { self.rounded(1f32).copysign(self) }
    }
    pub fn min(self, other: Self) -> Self {
        intrinsic::select(self.is_nan() | (other < self), other, self)
    }
    pub fn max(self, other: Self) -> Self {
        intrinsic::select(self.is_nan() | (other > self), other, self)
    }
    pub fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "min > max, or either was NaN. min = {:?}, max = {:?}", min as f32, max as f32);
        let raised = intrinsic::select(self < min, min, self);
        intrinsic::select(raised > max, max, raised)
    }

    fn add(self, other: Self) -> Self {
        self.rounded(self.to_f32() + other.to_f32())
    }
    fn sub(self, other: Self) -> Self {
        self.rounded(self.to_f32() - other.to_f32())
    }
    fn mul(self, other: Self) -> Self {
        self.rounded(self.to_f32() * other.to_f32())
    }
    fn div(self, other: Self) -> Self {
        self.rounded(self.to_f32() / other.to_f32())
    }
    fn rem(self, other: Self) -> Self {
        self.rounded(self.to_f32() % other.to_f32())
    }
    fn neg(self) -> Self {
        intrinsic::bits_like(self, self.to_bits() ^ 0x8000)
    }

    /// `value`, in the receiver's type.
    fn rounded(self, value: f32) -> Self {
        intrinsic::cast_like(self, value)
    }
}
