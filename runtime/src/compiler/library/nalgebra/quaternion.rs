//! Quaternions, and the unit quaternions that are rotations.

use device_elt_macros::library_family;

use super::{IsQuaternion, IsUnitQuaternion};

/// A `UnitQuaternion` reaches these through its `Deref`. So where that type has a method of the same name,
/// its own family must have it too.
#[library_family(IsQuaternion)]
impl Quaternion {
    pub fn new(w: T, i: T, j: T, k: T) -> Self {
        Lanes::result((i, j, k, w))
    }
    pub fn identity() -> Self {
        Lanes::result((0, 0, 0, 1))
    }
    pub fn from_parts(real: T, imaginary: V) -> Self {
        Lanes::result((imaginary, real))
    }
    pub fn from_real(real: T) -> Self {
        Lanes::result((0, 0, 0, real))
    }
    pub fn from_imag(imaginary: V) -> Self {
        Lanes::result((imaginary, 0))
    }
    pub fn from_vector(coords: V) -> Self {
        Lanes::result(coords)
    }
    pub fn cast<U>(self) -> Other {
        Lanes::result(self)
    }
    pub fn scalar(&self) -> T {
        self.w
    }
    pub fn imag(&self) -> V {
        Matrix { columns: [[self.i, self.j, self.k]] }
    }
    pub fn vector(&self) -> V {
        self.imag()
    }
    pub fn as_vector(&self) -> &V {
        &self.coords
    }

    pub fn conjugate(&self) -> Self {
        Lanes::conjugate(self)
    }
    pub fn dot(&self, other: &Self) -> T {
        Lanes::folded_dot(self, other)
    }
    pub fn norm(&self) -> T {
        self.coords.norm()
    }
    pub fn norm_squared(&self) -> T {
        self.coords.norm_squared()
    }
    pub fn magnitude(&self) -> T {
        self.coords.magnitude()
    }
    pub fn magnitude_squared(&self) -> T {
        self.coords.magnitude_squared()
    }
    pub fn normalize(&self) -> Self {
        self / self.norm()
    }
    pub fn try_inverse(&self) -> Option<Self> {
        let square = self.norm_squared();
        (square >= Lanes::epsilon(self)).then(|| self.conjugate() / square)
    }
    pub fn lerp(&self, end: &Self, share: T) -> Self {
        self * (1.0 - share) + end * share
    }

    fn add(left: Self, right: Self) -> Self {
        Matrix::add(left, right)
    }
    fn sub(left: Self, right: Self) -> Self {
        Matrix::sub(left, right)
    }
    fn div(left: Self, right: Self) -> Self {
        Matrix::div(left, right)
    }
    fn neg(self) -> Self {
        Matrix::neg(self)
    }
    fn mul(left: Self, right: Self) -> Self {
        if intrinsic::is_scalar(left) || intrinsic::is_scalar(right) {
            Matrix::mul(left, right)
        } else {
            Lanes::sum(Lanes::quaternion_terms(left, right))
        }
    }
    fn index(&self, index: usize) -> &T {
        Point::index(self, index)
    }
    fn from(coords: S) -> Self {
        Lanes::result(coords)
    }
}

#[library_family(IsUnitQuaternion)]
impl UnitQuaternion {
    pub fn identity() -> Self {
        Quaternion::identity()
    }
    pub fn from_quaternion(quaternion: Q) -> Self {
        Unit::new_normalize(quaternion)
    }
    pub fn from_axis_angle(axis: &Unit, angle: T) -> Self {
        let (sin, cos) = (angle * 0.5).sin_cos();
        Lanes::result((axis.value * sin, cos))
    }
    pub fn new(turn: V) -> Self {
        let half = turn * 0.5;
        let epsilon = Lanes::epsilon(turn);
        if half.norm_squared() <= epsilon * epsilon {
            return Quaternion::identity();
        }
        let angle = half.norm();
        Lanes::result((half * (angle.sin() / angle), angle.cos()))
    }
    pub fn from_scaled_axis(turn: V) -> Self {
        UnitQuaternion::new(turn)
    }
    pub fn from_euler_angles(roll: T, pitch: T, yaw: T) -> Self {
        let [x, y, z] = [roll, pitch, yaw].map(|angle| Complex::cis(angle * 0.5));
        let i = x.im * y.re * z.re - x.re * y.im * z.im;
        let j = x.re * y.im * z.re + x.im * y.re * z.im;
        let k = x.re * y.re * z.im - x.im * y.im * z.re;
        Lanes::result((i, j, k, x.re * y.re * z.re + x.im * y.im * z.im))
    }
    pub fn quaternion(&self) -> &Q {
        &self.value
    }
    pub fn to_homogeneous(self) -> Matrix {
        self.rotation_matrix().padded()
    }

    pub fn conjugate(&self) -> Self {
        Lanes::conjugate(self)
    }
    pub fn inverse(&self) -> Self {
        Lanes::conjugate(self)
    }
    pub fn dot(&self, other: &Self) -> T {
        Lanes::folded_dot(self, other)
    }
    pub fn angle(&self) -> T {
        self.value.imag().norm().atan2(self.w.abs()) * 2.0
    }
    pub fn rotation_to(&self, other: &Self) -> Self {
        other / self
    }
    pub fn angle_to(&self, other: &Self) -> T {
        self.rotation_to(other).angle()
    }
    pub fn lerp(&self, end: &Self, share: T) -> Q {
        self.value.lerp(end.value, share)
    }
    pub fn nlerp(&self, end: &Self, share: T) -> Self {
        Unit::new_normalize(self.lerp(end, share))
    }
    pub fn slerp(&self, end: &Self, share: T) -> Self {
        let cosine = self.dot(end);
        let end = if cosine < 0.0 { -end.value } else { end.value };
        if cosine.abs() >= 1.0 {
            return *self;
        }
        let angle = cosine.abs().acos();
        let sine = (1.0 - cosine * cosine).sqrt();
        assert!(!(sine <= Lanes::epsilon(self)), "Quaternion slerp: ambiguous configuration.");
        let weight = |share| (share * angle).sin() / sine;
        Lanes::result(self.value * weight(1.0 - share) + end * weight(share))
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
        if Lanes::count(right) == 4 {
            return intrinsic::with_scalars(right, Quaternion::mul(left.value, right));
        }
        let imaginary = left.value.imag();
        let twice_across = imaginary.cross(right) * 2.0;
        intrinsic::with_scalars(right, twice_across * left.w + imaginary.cross(twice_across) + right)
    }
    fn div(self, other: Self) -> Self {
        if intrinsic::is_scalar(other) { Unit::div(self, other) } else { self * other.inverse() }
    }
    /// A quaternion and its negative are the same rotation.
    fn is_equal_to(&self, other: &Self) -> bool {
        self.value == other.value || self.value == -other.value
    }
    fn rotation_matrix(self) -> Matrix {
        let [i, j, k, w] = intrinsic::scalars(self);
        let [ii, jj, kk, ww] = Lanes::products(self, self);
        let twice = |left, right| left * right * 2.0;
        let columns = [
            [ww + ii - jj - kk, twice(i, j) + twice(w, k), twice(i, k) - twice(w, j)],
            [twice(i, j) - twice(w, k), ww - ii + jj - kk, twice(j, k) + twice(w, i)],
            [twice(i, k) + twice(w, j), twice(j, k) - twice(w, i), ww - ii - jj + kk],
        ];
        Matrix { columns }
    }
}
