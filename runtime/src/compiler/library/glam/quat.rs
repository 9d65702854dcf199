//! Quaternions.

use device_elt_macros::library_family;

use super::IsQuat;

#[library_family(IsQuat)]
impl Quat {
    pub fn from_xyzw(x: T, y: T, z: T, w: T) -> Self {
        Lanes::result((x, y, z, w))
    }
    pub fn from_array(lanes: V) -> Self {
        Lanes::result(lanes)
    }
    pub fn from_vec4(lanes: V) -> Self {
        Lanes::result(lanes)
    }
    pub fn from_slice(slice: &[T]) -> Self {
        Vector::from_slice(slice)
    }
    pub fn write_to_slice(self, slice: &mut [T]) {
        Vector::write_to_slice(self, slice)
    }
    pub fn to_array(&self) -> [T; 4] {
        intrinsic::scalars(self)
    }
    pub fn xyz(self) -> V {
        Lanes::result(self)
    }

    pub fn from_axis_angle(axis: V, angle: T) -> Self {
        Lanes::result(Quat::lanes_of_turn(axis, angle))
    }
    pub fn from_scaled_axis(turn: V) -> Self {
        let angle = turn.length();
        if angle == 0.0 { Lanes::result((0, 0, 0, 1)) } else { Quat::from_axis_angle(turn / angle, angle) }
    }
    pub fn from_rotation_x(angle: T) -> Self {
        let (sin, cos) = (angle * 0.5).sin_cos();
        Lanes::result((sin, 0, 0, cos))
    }
    pub fn from_rotation_y(angle: T) -> Self {
        let (sin, cos) = (angle * 0.5).sin_cos();
        Lanes::result((0, sin, 0, cos))
    }
    pub fn from_rotation_z(angle: T) -> Self {
        let (sin, cos) = (angle * 0.5).sin_cos();
        Lanes::result((0, 0, sin, cos))
    }
    pub fn from_rotation_arc(start: V, end: V) -> Self {
        let cosine = start.dot(end);
        let nearly_one = 1.0 - 2.0 * Lanes::epsilon(start);
        if cosine > nearly_one {
            Lanes::result((0, 0, 0, 1))
        } else if cosine < -nearly_one {
            Quat::from_axis_angle(start.any_orthonormal_vector(), Lanes::number(start, 3.141592653589793))
        } else {
            Lanes::result((start.cross(end), 1.0 + cosine)).normalize()
        }
    }
    pub fn from_rotation_arc_colinear(start: V, end: V) -> Self {
        Quat::from_rotation_arc(start, if start.dot(end) < 0.0 { -end } else { end })
    }
    /// It divides by a part of the quaternion that is known not to be small.
    pub fn from_rotation_axes(x: V, y: V, z: V) -> Self {
        let with_pivot = |square, lanes| Lanes::result(lanes) * (0.5 / square.sqrt());
        let [difference, sum] = [y.y - x.x, y.y + x.x];
        if z.z <= 0.0 && difference <= 0.0 {
            let square = 1.0 - z.z - difference;
            with_pivot(square, (square, x.y + y.x, x.z + z.x, y.z - z.y))
        } else if z.z <= 0.0 {
            let square = 1.0 - z.z + difference;
            with_pivot(square, (x.y + y.x, square, y.z + z.y, z.x - x.z))
        } else if sum <= 0.0 {
            let square = 1.0 + z.z - sum;
            with_pivot(square, (x.z + z.x, y.z + z.y, square, x.y - y.x))
        } else {
            let square = 1.0 + z.z + sum;
            with_pivot(square, (y.z - z.y, z.x - x.z, x.y - y.x, square))
        }
    }
    pub fn from_mat3(matrix: &M) -> Self {
        Quat::from_rotation_axes(matrix.x_axis, matrix.y_axis, matrix.z_axis)
    }
    pub fn from_mat3a(matrix: &M) -> Self {
        Quat::from_rotation_axes(matrix.x_axis, matrix.y_axis, matrix.z_axis)
    }
    pub fn from_mat4(matrix: &M) -> Self {
        Quat::from_rotation_axes(matrix.x_axis, matrix.y_axis, matrix.z_axis)
    }
    pub fn to_axis_angle(self) -> (V, T) {
        let imaginary = Lanes::like(intrinsic::zero_of_result().0, self);
        let (axis, angle) = self.axis_and_angle(imaginary);
        (axis, angle)
    }
    pub fn to_scaled_axis(self) -> V {
        let (axis, angle) = self.axis_and_angle(self.xyz());
        axis * angle
    }

    pub fn conjugate(self) -> Self {
        Lanes::conjugate(self)
    }
    pub fn inverse(self) -> Self {
        Lanes::conjugate(self)
    }
    pub fn dot(self, other: Self) -> T {
        Vector::dot(self, other)
    }
    pub fn length_squared(self) -> T {
        self.dot(self)
    }
    pub fn length(self) -> T {
        FloatVector::length(self)
    }
    pub fn length_recip(self) -> T {
        FloatVector::length_recip(self)
    }
    pub fn normalize(self) -> Self {
        FloatVector::normalize(self)
    }
    pub fn is_normalized(self) -> bool {
        FloatVector::is_normalized(self)
    }
    pub fn is_finite(self) -> bool {
        FloatVector::is_finite(self)
    }
    pub fn is_nan(self) -> bool {
        FloatVector::is_nan(self)
    }
    pub fn is_near_identity(self) -> bool {
        let margin = if intrinsic::bit_count(self.w) == 32 { 1e-6f32 } else { 1e-14f64 };
        self.w.abs() > 1.0 - margin
    }
    pub fn abs_diff_eq(self, other: Self, tolerance: T) -> bool {
        FloatVector::abs_diff_eq(self, other, tolerance)
    }
    pub fn angle_between(self, other: Self) -> T {
        FloatVector::arc_cosine(self.dot(other).abs()) * 2.0
    }

    pub fn lerp(self, end: Self, share: T) -> Self {
        self.blend(if self.is_opposed_to(end) { -end } else { end }, share)
    }
    pub fn slerp(self, end: Self, share: T) -> Self {
        self.slerp_long(if self.dot(end) < 0.0 { -end } else { end }, share)
    }
    pub fn slerp_long(self, end: Self, share: T) -> Self {
        let cosine = self.dot(end);
        if cosine.abs() > 1.0 - Lanes::epsilon(self) {
            return self.blend(end, share);
        }
        let angle = FloatVector::arc_cosine(cosine);
        (self * (angle * (1.0 - share)).sin() + end * (angle * share).sin()) * angle.sin().recip()
    }

    pub fn mul_quat(self, other: Self) -> Self {
        self.combine(Lanes::quaternion_terms(self, other), |left, right| left + right)
    }
    pub fn mul_vec3(self, vector: V) -> V {
        let real = intrinsic::scalars(self)[3];
        let imaginary = intrinsic::with_scalars(vector, self);
        let along_vector = vector * (real * real - imaginary.length_squared());
        let along_axis = imaginary * (vector.dot(imaginary) * 2.0);
        along_vector + along_axis + imaginary.cross(vector) * (real * 2.0)
    }
    pub fn mul_vec3a(self, vector: V) -> V {
        self.mul_vec3(vector)
    }

    fn mul(left: Self, right: R) -> R {
        if intrinsic::is_scalar(left) || intrinsic::is_scalar(right) {
            Vector::mul(left, right)
        } else if intrinsic::has_field(right, "w") {
            left.mul_quat(right)
        } else {
            left.mul_vec3(right)
        }
    }
    fn empty_product(self) -> Self {
        Lanes::like(self, (0, 0, 0, 1))
    }

    fn lanes_of_turn(axis: V, angle: T) -> (V, T) {
        let (sin, cos) = (angle * 0.5).sin_cos();
        (axis * sin, cos)
    }
    fn axis_and_angle(self, imaginary: V) -> (V, T) {
        let sine = imaginary.length();
        if sine >= 1e-8 {
            (imaginary / sine, 2.0 * sine.atan2(self.w))
        } else {
            (Lanes::like(imaginary, (1, 0, 0)), Lanes::number(self, 0))
        }
    }
    fn is_opposed_to(self, other: Self) -> bool {
        !(self.dot(other) >= 0.0)
    }
    fn blend(self, end: Self, share: T) -> Self {
        FloatVector::lerp(self, end, share).normalize()
    }
    /// The columns of its rotation matrix.
    fn grid(self) -> Grid {
        let [x, y, z, w] = self.to_array();
        let twice = |left, right| left * (right + right);
        [
            [1.0 - (twice(y, y) + twice(z, z)), twice(x, y) + twice(w, z), twice(x, z) - twice(w, y)],
            [twice(x, y) - twice(w, z), 1.0 - (twice(x, x) + twice(z, z)), twice(y, z) + twice(w, x)],
            [twice(x, z) + twice(w, y), twice(y, z) - twice(w, x), 1.0 - (twice(x, x) + twice(y, y))],
        ]
    }
}
