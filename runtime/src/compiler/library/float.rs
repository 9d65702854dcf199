//! `f32` and `f64`. Where std's function is plain arithmetic, the twin does the same, and so matches it bit for bit.

use device_elt_macros::library_family;

use super::{built_in, family_marker};

family_marker!(IsFloat: for f32, for f64);
built_in!(for f32, for f64);

#[library_family(IsFloat)]
impl Float {
    pub fn abs(self) -> Self {
        intrinsic::fabs(self)
    }
    pub fn acos(self) -> Self {
        intrinsic::acos(self)
    }
    pub fn acosh(self) -> Self {
        intrinsic::acosh(self)
    }
    pub fn asin(self) -> Self {
        intrinsic::asin(self)
    }
    pub fn asinh(self) -> Self {
        intrinsic::asinh(self)
    }
    pub fn atan(self) -> Self {
        intrinsic::atan(self)
    }
    pub fn atan2(self, other: Self) -> Self {
        intrinsic::atan2(self, other)
    }
    pub fn atanh(self) -> Self {
        intrinsic::atanh(self)
    }
    pub fn cbrt(self) -> Self {
        intrinsic::cbrt(self)
    }
    pub fn ceil(self) -> Self {
        intrinsic::ceil(self)
    }
    pub fn copysign(self, sign: Self) -> Self {
        intrinsic::copysign(self, sign)
    }
    pub fn cos(self) -> Self {
        intrinsic::cos(self)
    }
    pub fn cosh(self) -> Self {
        intrinsic::cosh(self)
    }
    pub fn exp(self) -> Self {
        intrinsic::exp(self)
    }
    pub fn exp2(self) -> Self {
        intrinsic::exp2(self)
    }
    pub fn exp_m1(self) -> Self {
        intrinsic::expm1(self)
    }
    pub fn floor(self) -> Self {
        intrinsic::floor(self)
    }
    pub fn hypot(self, other: Self) -> Self {
        intrinsic::hypot(self, other)
    }
    pub fn ln(self) -> Self {
        intrinsic::log(self)
    }
    pub fn ln_1p(self) -> Self {
        intrinsic::log1p(self)
    }
    pub fn log10(self) -> Self {
        intrinsic::log10(self)
    }
    pub fn log2(self) -> Self {
        intrinsic::log2(self)
    }
    pub fn max(self, other: Self) -> Self {
        intrinsic::fmax(self, other)
    }
    pub fn min(self, other: Self) -> Self {
        intrinsic::fmin(self, other)
    }
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        intrinsic::fma(self, factor, term)
    }
    pub fn powf(self, exponent: Self) -> Self {
        intrinsic::pow(self, exponent)
    }
    pub fn round(self) -> Self {
        intrinsic::round(self)
    }
    pub fn round_ties_even(self) -> Self {
        intrinsic::rint(self)
    }
    pub fn sin(self) -> Self {
        intrinsic::sin(self)
    }
    pub fn sinh(self) -> Self {
        intrinsic::sinh(self)
    }
    pub fn sqrt(self) -> Self {
        intrinsic::sqrt(self)
    }
    pub fn tan(self) -> Self {
        intrinsic::tan(self)
    }
    pub fn tanh(self) -> Self {
        intrinsic::tanh(self)
    }
    pub fn trunc(self) -> Self {
        intrinsic::trunc(self)
    }

    pub fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }
    pub fn log(self, base: Self) -> Self {
        self.ln() / base.ln()
    }
    pub fn fract(self) -> Self {
        self - self.trunc()
    }
    pub fn recip(self) -> Self {
        1.0 / self
    }
    pub fn to_degrees(self) -> Self {
        self * 57.29577951308232
    }
    pub fn to_radians(self) -> Self {
        self * (intrinsic::cast_like(self, 3.141592653589793) / 180.0)
    }
    pub fn signum(self) -> Self {
        if self.is_nan() { self } else { intrinsic::cast_like(self, 1.0).copysign(self) }
    }
    pub fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "min > max, or either was NaN. min = {min:?}, max = {max:?}");
        let raised = if self < min { min } else { self };
        if raised > max { max } else { raised }
    }
    pub fn div_euclid(self, divisor: Self) -> Self {
        let quotient = (self / divisor).trunc();
        if !(self % divisor < 0.0) {
            quotient
        } else if divisor > 0.0 {
            quotient - 1.0
        } else {
            quotient + 1.0
        }
    }
    pub fn rem_euclid(self, divisor: Self) -> Self {
        let remainder = self % divisor;
        if remainder < 0.0 { remainder + divisor.abs() } else { remainder }
    }
    pub fn powi(self, exponent: i32) -> Self {
        let power = Integer::power_by(self, exponent.unsigned_abs(), |left, right| left * right);
        if exponent < 0 { 1.0 / power } else { power }
    }

    pub fn midpoint(self, other: Self) -> Self {
        let sum = self + other;
        if sum.is_finite() { sum / 2.0 } else { self / 2.0 + other / 2.0 }
    }
    pub fn next_up(self) -> Self {
        if !(self < 1e999) {
            return self;
        }
        // Adding zero takes the sign off a negative zero.
        let bits = (self + 0.0).to_bits();
        intrinsic::bits_like(self, if self < 0.0 { bits.wrapping_sub(1) } else { bits.wrapping_add(1) })
    }
    pub fn next_down(self) -> Self {
        -(-self).next_up()
    }

    pub fn to_le_bytes(self) -> [u8; N] {
        self.to_bits().to_le_bytes()
    }
    pub fn from_le_bytes(bytes: [u8; N]) -> Self {
        Float::from_bits(intrinsic::zero_of_self().to_bits().with_bytes(bytes.into_values().rev()))
    }
    pub fn to_be_bytes(self) -> [u8; N] {
        self.to_bits().to_be_bytes()
    }
    pub fn from_be_bytes(bytes: [u8; N]) -> Self {
        Float::from_bits(intrinsic::zero_of_self().to_bits().with_bytes(bytes.into_values()))
    }
    pub fn to_ne_bytes(self) -> [u8; N] {
        self.to_le_bytes()
    }
    pub fn from_ne_bytes(bytes: [u8; N]) -> Self {
        Float::from_le_bytes(bytes)
    }
    pub fn to_bits(self) -> Bits {
        intrinsic::to_unsigned(self)
    }
    pub fn from_bits(bits: Bits) -> Self {
        intrinsic::bits_like(intrinsic::zero_of_self(), bits)
    }
    pub fn is_nan(self) -> bool {
        self != self
    }
    pub fn is_infinite(self) -> bool {
        self.abs() == 1e999
    }
    pub fn is_finite(self) -> bool {
        self.abs() < 1e999
    }
    pub fn is_normal(self) -> bool {
        self.is_finite() && self.abs() >= self.least_normal()
    }
    pub fn is_subnormal(self) -> bool {
        self != 0.0 && self.abs() < self.least_normal()
    }
    pub fn is_sign_negative(self) -> bool {
        self.to_bits() >> (intrinsic::bit_count(self) - 1) == 1
    }
    pub fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }
    pub fn total_cmp(&self, other: &Self) -> Ordering {
        self.sortable_bits().cmp(&other.sortable_bits())
    }

    fn least_normal(self) -> Self {
        if intrinsic::bit_count(self) == 32 { 1.17549435e-38f32 } else { 2.2250738585072014e-308f64 }
    }
    /// Unsigned bits in the order of `total_cmp`.
    fn sortable_bits(self) -> Bits {
        let bits = self.to_bits();
        if self.is_sign_negative() { !bits } else { bits | !(intrinsic::max_of(bits) >> 1) }
    }
}
