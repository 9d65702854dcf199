//! The methods of all vectors, and the further methods of integer vectors.

use device_elt_macros::library_family;

use super::{IsIntegerVector, IsVector};

/// Masks and quaternions take their operators from here too.
#[library_family(IsVector)]
impl Vector {
    /// It is also each of glam's free functions.
    #[variadic]
    pub fn new(lanes: (T,)) -> Self {
        Lanes::result(lanes)
    }
    pub fn splat(lane: T) -> Self {
        Lanes::splat(intrinsic::zero_of_result(), lane)
    }
    pub fn from_array(lanes: [T; N]) -> Self {
        Lanes::result(lanes)
    }
    pub fn to_array(&self) -> [T; N] {
        intrinsic::scalars(self)
    }
    pub fn from_slice(slice: &[T]) -> Self {
        Lanes::result_from_fn(|lane| slice[lane])
    }
    pub fn write_to_slice(self, slice: &mut [T]) {
        let lanes = intrinsic::scalars(self);
        let room = &mut slice[..lanes.len()];
        intrinsic::unrolled_map(lanes.len(), |lane| room[lane] = lanes[lane]);
    }
    pub fn extend(self, last: T) -> Longer {
        Lanes::result((self, last))
    }
    pub fn truncate(self) -> Shorter {
        Lanes::result(self)
    }
    pub fn with_x(mut self, lane: T) -> Self {
        self.x = lane;
        self
    }
    pub fn with_y(mut self, lane: T) -> Self {
        self.y = lane;
        self
    }
    pub fn with_z(mut self, lane: T) -> Self {
        self.z = lane;
        self
    }
    pub fn with_w(mut self, lane: T) -> Self {
        self.w = lane;
        self
    }
    pub fn map(self, function: F) -> Self {
        Lanes::map(self, function)
    }
    pub fn select(mask: Mask, if_true: Self, if_false: Self) -> Self {
        let [flags, yes, no] = [intrinsic::scalars(mask), if_true.to_array(), if_false.to_array()];
        Lanes::result_from_fn(|lane| intrinsic::select(flags[lane], yes[lane], no[lane]))
    }

    pub fn dot(self, other: Self) -> T {
        Lanes::sum(Lanes::products(self, other))
    }
    pub fn dot_into_vec(self, other: Self) -> Self {
        Lanes::splat(self, self.dot(other))
    }
    pub fn length_squared(self) -> T {
        self.dot(self)
    }
    pub fn distance_squared(self, other: Self) -> T {
        (self - other).length_squared()
    }
    pub fn cross(self, other: Self) -> Self {
        Lanes::cross(self, other)
    }
    pub fn perp(self) -> Self {
        intrinsic::with_scalars(self, (-self.y, self.x))
    }
    pub fn perp_dot(self, other: Self) -> T {
        Lanes::perp_dot(self, other)
    }
    pub fn rotate(self, other: Self) -> Self {
        let turned = Complex::new(self.x, self.y) * Complex::new(other.x, other.y);
        intrinsic::with_scalars(self, turned)
    }

    pub fn min(self, other: Self) -> Self {
        Lanes::zip(self, other, Vector::lesser)
    }
    pub fn max(self, other: Self) -> Self {
        Lanes::zip(self, other, Vector::greater)
    }
    pub fn clamp(self, min: Self, max: Self) -> Self {
        self.max(min).min(max)
    }
    pub fn min_element(self) -> T {
        Vector::in_pairs(self.to_array(), Vector::lesser)
    }
    pub fn max_element(self) -> T {
        Vector::in_pairs(self.to_array(), Vector::greater)
    }
    pub fn min_position(self) -> usize {
        if Lanes::count(self) == 2 {
            !(self.x <= self.y) as usize
        } else {
            Lanes::best(self, |lane, best| lane < best).0
        }
    }
    pub fn max_position(self) -> usize {
        if Lanes::count(self) == 2 {
            !(self.x >= self.y) as usize
        } else {
            Lanes::best(self, |lane, best| lane > best).0
        }
    }
    pub fn element_sum(self) -> T {
        Lanes::sum(self.to_array())
    }
    pub fn element_product(self) -> T {
        self.combine(self.to_array(), |left, right| left * right)
    }
    pub fn abs(self) -> Self {
        Lanes::map(self, |lane| lane.abs())
    }
    pub fn signum(self) -> Self {
        Lanes::map(self, |lane| lane.signum())
    }
    pub fn div_euclid(self, divisor: Self) -> Self {
        Lanes::zip(self, divisor, |lane, divisor| lane.div_euclid(divisor))
    }
    pub fn rem_euclid(self, divisor: Self) -> Self {
        Lanes::zip(self, divisor, |lane, divisor| lane.rem_euclid(divisor))
    }

    pub fn cmpeq(self, other: Self) -> Mask {
        Lanes::result(Lanes::pairs(self, other, |left, right| left == right))
    }
    pub fn cmpne(self, other: Self) -> Mask {
        Lanes::result(Lanes::pairs(self, other, |left, right| left != right))
    }
    pub fn cmplt(self, other: Self) -> Mask {
        Lanes::result(Lanes::pairs(self, other, |left, right| left < right))
    }
    pub fn cmple(self, other: Self) -> Mask {
        Lanes::result(Lanes::pairs(self, other, |left, right| left <= right))
    }
    pub fn cmpgt(self, other: Self) -> Mask {
        Lanes::result(Lanes::pairs(self, other, |left, right| left > right))
    }
    pub fn cmpge(self, other: Self) -> Mask {
        Lanes::result(Lanes::pairs(self, other, |left, right| left >= right))
    }
    pub fn is_negative_mask(self) -> Mask {
        Lanes::result(self.signs())
    }
    pub fn is_negative_bitmask(self) -> u32 {
        Mask::bitmask(self.signs())
    }

    fn add(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left + right)
    }
    fn sub(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left - right)
    }
    fn mul(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left * right)
    }
    fn div(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left / right)
    }
    fn rem(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left % right)
    }
    fn bitand(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left & right)
    }
    fn bitor(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left | right)
    }
    fn bitxor(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left ^ right)
    }
    fn shl(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left << right)
    }
    fn shr(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left >> right)
    }
    fn neg(self) -> Self {
        Lanes::map(self, |lane| -lane)
    }
    fn not(self) -> Self {
        Lanes::map(self, |lane| !lane)
    }
    fn index(&self, index: usize) -> &T {
        let len = Lanes::count(self);
        assert!(index < len, "index out of bounds: the len is {len} but the index is {index}");
        intrinsic::element(self, index)
    }
    fn from(source: S) -> Self {
        Lanes::result(source)
    }
    fn empty_product(self) -> Self {
        Lanes::splat(self, 1)
    }

    /// Combines as many items as the receiver has lanes, in the order that glam has for its type.
    fn combine(self, items: [U], function: F) -> U {
        Lanes::reduce(items, function)
    }
    /// Of four items, it combines the first two and the last two before it combines those.
    fn in_pairs(items: [U], function: F) -> U {
        if items.len() == 4 {
            function(function(items[0], items[1]), function(items[2], items[3]))
        } else {
            Lanes::reduce(items, function)
        }
    }
    // Unlike std's `min` and `max`, these give the right operand if either is NaN.
    fn lesser(left: T, right: T) -> T {
        intrinsic::select(left < right, left, right)
    }
    fn greater(left: T, right: T) -> T {
        intrinsic::select(left > right, left, right)
    }
    fn signs(self) -> [bool] {
        Lanes::each(self, |lane| if intrinsic::is_float(lane) { lane.is_sign_negative() } else { lane < 0 })
    }
}

#[library_family(IsIntegerVector)]
impl IntegerVector {
    pub fn manhattan_distance(self, other: Self) -> Unsigned {
        Lanes::sum(Lanes::pairs(self, other, Integer::abs_diff))
    }
    pub fn chebyshev_distance(self, other: Self) -> Unsigned {
        Lanes::reduce(Lanes::pairs(self, other, Integer::abs_diff), Vector::greater)
    }
    pub fn wrapping_add(self, other: Self) -> Self {
        Lanes::zip(self, other, Integer::wrapping_add)
    }
    pub fn wrapping_sub(self, other: Self) -> Self {
        Lanes::zip(self, other, Integer::wrapping_sub)
    }
    pub fn wrapping_mul(self, other: Self) -> Self {
        Lanes::zip(self, other, Integer::wrapping_mul)
    }
    pub fn wrapping_div(self, other: Self) -> Self {
        Lanes::zip(self, other, Integer::wrapping_div)
    }
    pub fn saturating_add(self, other: Self) -> Self {
        Lanes::zip(self, other, Integer::saturating_add)
    }
    pub fn saturating_sub(self, other: Self) -> Self {
        Lanes::zip(self, other, Integer::saturating_sub)
    }
    pub fn saturating_mul(self, other: Self) -> Self {
        Lanes::zip(self, other, Integer::saturating_mul)
    }
    pub fn saturating_div(self, other: Self) -> Self {
        Lanes::zip(self, other, Integer::saturating_div)
    }
    pub fn wrapping_add_signed(self, other: Self) -> Self {
        Lanes::zip(self, other, Integer::wrapping_add_signed)
    }
    pub fn saturating_add_signed(self, other: Self) -> Self {
        Lanes::zip(self, other, Integer::saturating_add_signed)
    }
    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.checked(other, Integer::checked_add)
    }
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.checked(other, Integer::checked_sub)
    }
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        self.checked(other, Integer::checked_mul)
    }
    pub fn checked_div(self, other: Self) -> Option<Self> {
        self.checked(other, Integer::checked_div)
    }

    fn checked(self, other: Self, operation: F) -> Option<Self> {
        let outcomes = Lanes::pairs(self, other, operation);
        let mut result = self;
        for lane in 0..outcomes.len() {
            result[lane] = outcomes[lane]?;
        }
        Some(result)
    }
}
