//! Integers.

use device_elt_macros::library_family;

use super::{built_in, family_marker};

family_marker!(IsInteger: for i8, for i16, for i32, for i64, for i128, for isize, for u8, for u16, for u32, for u64, for u128, for usize);
built_in!(for i8, for i16, for i32, for i64, for i128, for isize, for u8, for u16, for u32, for u64, for u128, for usize);

#[library_family(IsInteger)]
impl Integer {
    pub fn overflowing_add(self, other: Self) -> (Self, bool) {
        (intrinsic::wrapping_add(self, other), intrinsic::add_overflows(self, other))
    }
    pub fn overflowing_sub(self, other: Self) -> (Self, bool) {
        (intrinsic::wrapping_sub(self, other), intrinsic::sub_overflows(self, other))
    }
    pub fn overflowing_mul(self, other: Self) -> (Self, bool) {
        (intrinsic::wrapping_mul(self, other), intrinsic::mul_overflows(self, other))
    }
    pub fn overflowing_div(self, divisor: Self) -> (Self, bool) {
        if self.division_overflows(divisor) { (self, true) } else { (self / divisor, false) }
    }
    pub fn overflowing_rem(self, divisor: Self) -> (Self, bool) {
        if self.division_overflows(divisor) { (self & 0, true) } else { (self % divisor, false) }
    }
    pub fn overflowing_neg(self) -> (Self, bool) {
        (self & 0).overflowing_sub(self)
    }
    pub fn overflowing_abs(self) -> (Self, bool) {
        if self < 0 { self.overflowing_neg() } else { (self, false) }
    }
    pub fn overflowing_shl(self, count: u32) -> (Self, bool) {
        (intrinsic::wrapping_shl(self, count), count >= intrinsic::bit_count(self))
    }
    pub fn overflowing_shr(self, count: u32) -> (Self, bool) {
        (intrinsic::wrapping_shr(self, count), count >= intrinsic::bit_count(self))
    }
    pub fn overflowing_pow(self, exponent: u32) -> (Self, bool) {
        let mut has_overflowed = false;
        let power = Integer::power_by(self, exponent, |left, right| {
            has_overflowed |= intrinsic::mul_overflows(left, right);
            intrinsic::wrapping_mul(left, right)
        });
        (power, has_overflowed)
    }
    pub fn overflowing_add_signed(self, other: Signed) -> (Self, bool) {
        let (sum, carries) = self.overflowing_add(intrinsic::cast_like(self, other));
        (sum, carries != (other < 0))
    }
    pub fn overflowing_sub_signed(self, other: Signed) -> (Self, bool) {
        let (difference, borrows) = self.overflowing_sub(intrinsic::cast_like(self, other));
        (difference, borrows != (other < 0))
    }
    pub fn overflowing_add_unsigned(self, other: Unsigned) -> (Self, bool) {
        let sum = self.wrapping_add(intrinsic::cast_like(self, other));
        (sum, sum < self)
    }
    pub fn overflowing_sub_unsigned(self, other: Unsigned) -> (Self, bool) {
        let difference = self.wrapping_sub(intrinsic::cast_like(self, other));
        (difference, difference > self)
    }
    pub fn overflowing_div_euclid(self, divisor: Self) -> (Self, bool) {
        if self.division_overflows(divisor) { (self, true) } else { (self.div_euclid(divisor), false) }
    }
    pub fn overflowing_rem_euclid(self, divisor: Self) -> (Self, bool) {
        if self.division_overflows(divisor) { (self & 0, true) } else { (self.rem_euclid(divisor), false) }
    }

    pub fn wrapping_add(self, other: Self) -> Self {
        intrinsic::wrapping_add(self, other)
    }
    pub fn wrapping_sub(self, other: Self) -> Self {
        intrinsic::wrapping_sub(self, other)
    }
    pub fn wrapping_mul(self, other: Self) -> Self {
        intrinsic::wrapping_mul(self, other)
    }
    pub fn wrapping_div(self, divisor: Self) -> Self {
        self.overflowing_div(divisor).0
    }
    pub fn wrapping_rem(self, divisor: Self) -> Self {
        self.overflowing_rem(divisor).0
    }
    pub fn wrapping_neg(self) -> Self {
        self.overflowing_neg().0
    }
    pub fn wrapping_abs(self) -> Self {
        self.overflowing_abs().0
    }
    pub fn wrapping_shl(self, count: u32) -> Self {
        intrinsic::wrapping_shl(self, count)
    }
    pub fn wrapping_shr(self, count: u32) -> Self {
        intrinsic::wrapping_shr(self, count)
    }
    pub fn wrapping_pow(self, exponent: u32) -> Self {
        self.overflowing_pow(exponent).0
    }
    pub fn wrapping_add_signed(self, other: Signed) -> Self {
        self.overflowing_add_signed(other).0
    }
    pub fn wrapping_sub_signed(self, other: Signed) -> Self {
        self.overflowing_sub_signed(other).0
    }
    pub fn wrapping_add_unsigned(self, other: Unsigned) -> Self {
        self.overflowing_add_unsigned(other).0
    }
    pub fn wrapping_sub_unsigned(self, other: Unsigned) -> Self {
        self.overflowing_sub_unsigned(other).0
    }
    pub fn wrapping_div_euclid(self, divisor: Self) -> Self {
        self.overflowing_div_euclid(divisor).0
    }
    pub fn wrapping_rem_euclid(self, divisor: Self) -> Self {
        self.overflowing_rem_euclid(divisor).0
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_add(other))
    }
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_sub(other))
    }
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_mul(other))
    }
    pub fn checked_div(self, divisor: Self) -> Option<Self> {
        self.can_divide(divisor).then(|| self / divisor)
    }
    pub fn checked_rem(self, divisor: Self) -> Option<Self> {
        self.can_divide(divisor).then(|| self % divisor)
    }
    pub fn checked_div_euclid(self, divisor: Self) -> Option<Self> {
        self.can_divide(divisor).then(|| self.div_euclid(divisor))
    }
    pub fn checked_rem_euclid(self, divisor: Self) -> Option<Self> {
        self.can_divide(divisor).then(|| self.rem_euclid(divisor))
    }
    pub fn checked_neg(self) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_neg())
    }
    pub fn checked_abs(self) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_abs())
    }
    pub fn checked_shl(self, count: u32) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_shl(count))
    }
    pub fn checked_shr(self, count: u32) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_shr(count))
    }
    pub fn checked_pow(self, exponent: u32) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_pow(exponent))
    }
    pub fn checked_add_signed(self, other: Signed) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_add_signed(other))
    }
    pub fn checked_sub_signed(self, other: Signed) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_sub_signed(other))
    }
    pub fn checked_add_unsigned(self, other: Unsigned) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_add_unsigned(other))
    }
    pub fn checked_sub_unsigned(self, other: Unsigned) -> Option<Self> {
        Integer::unless_overflowed(self.overflowing_sub_unsigned(other))
    }

    pub fn saturating_add(self, other: Self) -> Self {
        Integer::saturated(self.overflowing_add(other), other < 0)
    }
    pub fn saturating_sub(self, other: Self) -> Self {
        Integer::saturated(self.overflowing_sub(other), other > 0)
    }
    pub fn saturating_mul(self, other: Self) -> Self {
        Integer::saturated(self.overflowing_mul(other), (self < 0) != (other < 0))
    }
    pub fn saturating_div(self, divisor: Self) -> Self {
        Integer::saturated(self.overflowing_div(divisor), false)
    }
    pub fn saturating_neg(self) -> Self {
        Integer::saturated(self.overflowing_neg(), false)
    }
    pub fn saturating_abs(self) -> Self {
        Integer::saturated(self.overflowing_abs(), false)
    }
    pub fn saturating_pow(self, exponent: u32) -> Self {
        Integer::saturated(self.overflowing_pow(exponent), self < 0 && exponent % 2 == 1)
    }
    pub fn saturating_add_signed(self, other: Signed) -> Self {
        Integer::saturated(self.overflowing_add_signed(other), other < 0)
    }
    pub fn saturating_sub_signed(self, other: Signed) -> Self {
        Integer::saturated(self.overflowing_sub_signed(other), other > 0)
    }
    pub fn saturating_add_unsigned(self, other: Unsigned) -> Self {
        Integer::saturated(self.overflowing_add_unsigned(other), false)
    }
    pub fn saturating_sub_unsigned(self, other: Unsigned) -> Self {
        Integer::saturated(self.overflowing_sub_unsigned(other), true)
    }

    pub fn pow(self, exponent: u32) -> Self {
        Integer::power_by(self, exponent, |left, right| left * right)
    }
    pub fn abs(self) -> Self {
        if self < 0 { -self } else { self }
    }
    pub fn unsigned_abs(self) -> Unsigned {
        intrinsic::to_unsigned(self.wrapping_abs())
    }
    pub fn abs_diff(self, other: Self) -> Unsigned {
        intrinsic::to_unsigned(if self < other { other.wrapping_sub(self) } else { self.wrapping_sub(other) })
    }
    pub fn signum(self) -> Self {
        intrinsic::cast_like(self, (self > 0) as i32 - (self < 0) as i32)
    }
    pub fn is_positive(self) -> bool {
        self > 0
    }
    pub fn is_negative(self) -> bool {
        self < 0
    }
    pub fn cast_signed(self) -> Signed {
        intrinsic::cast_like(intrinsic::zero_of_result(), self)
    }
    pub fn cast_unsigned(self) -> Unsigned {
        intrinsic::to_unsigned(self)
    }
    pub fn div_euclid(self, divisor: Self) -> Self {
        let quotient = self / divisor;
        if self % divisor >= 0 {
            quotient
        } else if divisor > 0 {
            quotient - 1
        } else {
            quotient + 1
        }
    }
    pub fn rem_euclid(self, divisor: Self) -> Self {
        let remainder = self % divisor;
        if remainder < 0 { remainder.wrapping_add(divisor.wrapping_abs()) } else { remainder }
    }
    pub fn div_ceil(self, divisor: Self) -> Self {
        self / divisor + intrinsic::cast_like(self, self % divisor != 0)
    }
    pub fn next_multiple_of(self, step: Self) -> Self {
        if self % step == 0 { self } else { self + (step - self % step) }
    }
    pub fn checked_next_multiple_of(self, step: Self) -> Option<Self> {
        let remainder = self.checked_rem(step)?;
        if remainder == 0 { Some(self) } else { self.checked_add(step - remainder) }
    }
    pub fn is_multiple_of(self, step: Self) -> bool {
        if step == 0 { self == 0 } else { self % step == 0 }
    }
    /// A signed one rounds towards zero.
    pub fn midpoint(self, other: Self) -> Self {
        let floor = ((self ^ other) >> 1).wrapping_add(self & other);
        if floor < 0 { floor + ((self ^ other) & 1) } else { floor }
    }
    pub fn isqrt(self) -> Self {
        assert!(self >= 0, "argument of integer square root cannot be negative");
        let mut root = self & 0;
        for bit in (0u32..intrinsic::bit_count(self) / 2).rev() {
            let larger = root | intrinsic::cast_like(self, 1) << bit;
            if larger.checked_mul(larger).is_some_and(|square| square <= self) {
                root = larger;
            }
        }
        root
    }
    pub fn checked_isqrt(self) -> Option<Self> {
        (self >= 0).then(|| self.isqrt())
    }
    pub fn checked_ilog2(self) -> Option<u32> {
        (self > 0).then(|| intrinsic::bit_count(self) - 1 - self.leading_zeros())
    }
    pub fn checked_ilog10(self) -> Option<u32> {
        self.checked_ilog(10)
    }
    pub fn checked_ilog(self, base: Self) -> Option<u32> {
        (self > 0 && base >= 2).then(|| self.ilog(base))
    }
    pub fn ilog2(self) -> u32 {
        self.checked_ilog2().expect("argument of integer logarithm must be positive")
    }
    pub fn ilog10(self) -> u32 {
        self.ilog(10)
    }
    pub fn ilog(mut self, base: Self) -> u32 {
        assert!(base >= 2, "base of integer logarithm must be at least 2");
        assert!(self > 0, "argument of integer logarithm must be positive");
        let mut logarithm = 0u32;
        while self >= base {
            self /= base;
            logarithm += 1;
        }
        logarithm
    }

    pub fn count_ones(self) -> u32 {
        intrinsic::count_ones(self) as u32
    }
    pub fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }
    pub fn leading_zeros(self) -> u32 {
        intrinsic::leading_zeros(intrinsic::to_unsigned(self)) as u32
    }
    pub fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }
    pub fn trailing_zeros(self) -> u32 {
        self.reverse_bits().leading_zeros()
    }
    pub fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }
    pub fn reverse_bits(self) -> Self {
        intrinsic::reverse_bits(self)
    }
    pub fn rotate_left(self, count: u32) -> Self {
        let bits = intrinsic::to_unsigned(self);
        intrinsic::bits_like(self, bits.wrapping_shl(count) | bits.wrapping_shr(count.wrapping_neg()))
    }
    pub fn rotate_right(self, count: u32) -> Self {
        self.rotate_left(count.wrapping_neg())
    }
    pub fn unbounded_shl(self, count: u32) -> Self {
        self.checked_shl(count).unwrap_or(self & 0)
    }
    pub fn unbounded_shr(self, count: u32) -> Self {
        self.checked_shr(count).unwrap_or(if self < 0 { !(self & 0) } else { self & 0 })
    }
    pub fn is_power_of_two(self) -> bool {
        self.count_ones() == 1
    }
    pub fn next_power_of_two(self) -> Self {
        self.below_next_power_of_two() + 1
    }
    pub fn checked_next_power_of_two(self) -> Option<Self> {
        self.below_next_power_of_two().checked_add(1)
    }
    pub fn swap_bytes(self) -> Self {
        self.with_bytes(self.to_le_bytes().into_values())
    }
    pub fn to_le(self) -> Self {
        self
    }
    pub fn to_be(self) -> Self {
        self.swap_bytes()
    }
    pub fn from_le(value: Self) -> Self {
        value
    }
    pub fn from_be(value: Self) -> Self {
        value.swap_bytes()
    }
    pub fn to_le_bytes(self) -> [u8; N] {
        intrinsic::array_from_fn(intrinsic::bit_count(self) / 8, |byte| (self >> (8 * byte)) as u8)
    }
    pub fn to_be_bytes(self) -> [u8; N] {
        self.swap_bytes().to_le_bytes()
    }
    pub fn from_le_bytes(bytes: [u8; N]) -> Self {
        intrinsic::zero_of_self().with_bytes(bytes.into_values().rev())
    }
    pub fn from_be_bytes(bytes: [u8; N]) -> Self {
        intrinsic::zero_of_self().with_bytes(bytes.into_values())
    }

    pub fn to_ne_bytes(self) -> [u8; N] {
        self.to_le_bytes()
    }
    pub fn from_ne_bytes(bytes: [u8; N]) -> Self {
        Integer::from_le_bytes(bytes)
    }

    fn try_from(value: Other) -> Result<Self, TryFromIntError> {
        let converted = intrinsic::cast_like(intrinsic::zero_of_self(), value);
        let fits = intrinsic::cast_like(value, converted) == value
            && (converted < 0) == ((value as i128) < 0 && intrinsic::is_signed(value));
        if fits { Ok(converted) } else { Err(TryFromIntError(())) }
    }
    /// An integer of this type from its bytes, the highest first.
    fn with_bytes(self, bytes: Iter) -> Self {
        intrinsic::cast_like(self, bytes.fold(0u128, |higher, byte| higher << 8 | byte as u128))
    }
    fn below_next_power_of_two(self) -> Self {
        if self <= 1 { self & 0 } else { intrinsic::max_of(self) >> (self - 1).leading_zeros() }
    }
    fn division_overflows(self, divisor: Self) -> bool {
        intrinsic::is_signed(self) && self == intrinsic::min_of(self) && !divisor == 0
    }
    fn can_divide(self, divisor: Self) -> bool {
        divisor != 0 && !self.division_overflows(divisor)
    }
    fn unless_overflowed((value, has_overflowed): (Self, bool)) -> Option<Self> {
        if has_overflowed { None } else { Some(value) }
    }
    fn saturated((value, has_overflowed): (Self, bool), is_below: bool) -> Self {
        let limit = intrinsic::select(is_below, intrinsic::min_of(value), intrinsic::max_of(value));
        intrinsic::select(has_overflowed, limit, value)
    }
    /// By squaring, for floats too. A constant exponent is written out, so that `powi(2)` is one product.
    fn power_by(mut base: T, mut exponent: u32, mut multiply: F) -> T {
        let mut power = intrinsic::cast_like(base, 1);
        let mut step = || {
            if exponent % 2 == 1 {
                power = multiply(power, base);
            }
            exponent /= 2;
            if exponent != 0 {
                base = multiply(base, base);
            }
        };
        if intrinsic::is_constant(exponent) {
            for _ in 0..8 {
                step();
            }
        }
        while exponent != 0 {
            step();
        }
        power
    }
}
