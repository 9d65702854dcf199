//! Where `Vec3A`, `Vec4` and `Quat`, which glam keeps in SSE2 registers, differ from its other types.

use device_elt_macros::library_family;
use glam::Vec4;

/// glam's features and the target decide it. Only in registers does its remainder take the divisor's sign.
pub(super) fn is_in_use() -> bool {
    (Vec4::NEG_ONE % 2.0).x > 0.0
}

#[library_family]
impl Simd {
    fn dot(self, other: Self) -> T {
        if Lanes::count(self) == 4 { Lanes::folded_dot(self, other) } else { Vector::dot(self, other) }
    }
    fn normalize(self) -> Self {
        self / self.length()
    }
    fn element_sum(self) -> T {
        let last = if Lanes::count(self) == 4 { self.w } else { 0f32 };
        (self.x + self.y) + (self.z + last)
    }
    fn rem(left: Self, right: Self) -> Self {
        left - (left / right).floor() * right
    }
    // These never give a negative zero.
    fn ceil(self) -> Self {
        FloatVector::ceil(self) + 0.0
    }
    fn floor(self) -> Self {
        FloatVector::floor(self) + 0.0
    }
    fn round(self) -> Self {
        FloatVector::round(self) + 0.0
    }
    fn trunc(self) -> Self {
        FloatVector::trunc(self) + 0.0
    }

    fn combine(self, items: [U], function: F) -> U {
        Vector::in_pairs(items, function)
    }
    fn is_opposed_to(self, other: Self) -> bool {
        self.dot(other).is_sign_negative()
    }
}
