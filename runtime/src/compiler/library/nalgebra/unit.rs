//! `Unit`, and the rotations of the plane.

use device_elt_macros::library_family;

use super::{IsUnit, IsUnitComplex};

#[library_family(IsUnit)]
impl Unit {
    pub fn new_unchecked(value: V) -> Self {
        Lanes::result(value)
    }
    pub fn new_normalize(value: V) -> Self {
        Lanes::result(value / Unit::square_of(value).sqrt())
    }
    pub fn try_new(value: V, least_norm: T) -> Option<Self> {
        let square = Unit::square_of(value);
        (square > least_norm * least_norm)
            .then(|| Lanes::like(intrinsic::zero_of_self(), value / square.sqrt()))
    }
    pub fn into_inner(self) -> V {
        self.value
    }
    pub fn as_ref(&self) -> &V {
        &self.value
    }
    pub fn cast<U>(self) -> Other {
        Lanes::result(self)
    }
    pub fn renormalize(&mut self) -> T {
        let norm = Unit::square_of(self.value).sqrt();
        self.value = self.value / norm;
        norm
    }

    fn neg(self) -> Self {
        Matrix::neg(self)
    }
    fn index(&self, index: I) -> &T {
        &self.value[index]
    }
    // These are the operators of its value, where a `&Unit` has been coerced to a reference to that.
    fn add(left: V, right: V) -> V {
        Unit::inside(left) + Unit::inside(right)
    }
    fn sub(left: V, right: V) -> V {
        Unit::inside(left) - Unit::inside(right)
    }
    fn mul(left: V, right: V) -> V {
        Unit::inside(left) * Unit::inside(right)
    }
    fn div(left: V, right: V) -> V {
        Unit::inside(left) / Unit::inside(right)
    }

    fn inside(operand: U) -> V {
        if intrinsic::is_a(operand, "Unit") { operand.value } else { operand }
    }
    fn square_of(value: V) -> T {
        if intrinsic::is_a(value, "Complex") { value.norm_sqr() } else { value.norm_squared() }
    }
}

#[library_family(IsUnitComplex)]
impl UnitComplex {
    pub fn identity() -> Self {
        Lanes::result((1, 0))
    }
    pub fn new(angle: T) -> Self {
        Lanes::result(Complex::cis(angle))
    }
    pub fn from_angle(angle: T) -> Self {
        Lanes::result(Complex::cis(angle))
    }
    pub fn complex(&self) -> &Complex {
        &self.value
    }
    pub fn angle(&self) -> T {
        self.value.arg()
    }
    pub fn cos_angle(&self) -> T {
        self.re
    }
    pub fn sin_angle(&self) -> T {
        self.im
    }
    pub fn conjugate(&self) -> Self {
        intrinsic::with_scalars(self, self.value.conj())
    }
    pub fn inverse(&self) -> Self {
        intrinsic::with_scalars(self, self.value.conj())
    }
    pub fn powf(&self, exponent: T) -> Self {
        UnitComplex::new(self.angle() * exponent)
    }
    pub fn transform_vector(&self, turned: &V) -> V {
        self * turned
    }
    pub fn transform_point(&self, turned: &V) -> V {
        self * turned
    }
    pub fn inverse_transform_vector(&self, turned: &V) -> V {
        self.inverse() * turned
    }
    pub fn inverse_transform_point(&self, turned: &V) -> V {
        self.inverse() * turned
    }

    /// `right` is a rotation too, or else a vector, a unit vector or a point.
    fn mul(left: Self, right: R) -> R {
        if intrinsic::is_scalar(left) || intrinsic::is_scalar(right) {
            return Unit::mul(left, right);
        }
        intrinsic::with_scalars(right, left.value * intrinsic::with_scalars(left.value, right))
    }
    fn div(self, other: Self) -> Self {
        if intrinsic::is_a(other, "Unit") { self * other.inverse() } else { Unit::div(self, other) }
    }
    fn rotation_matrix(self) -> Matrix {
        Matrix { columns: [[self.re, self.im], [-self.im, self.re]] }
    }
}
