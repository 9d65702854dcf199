//! Vectors of floats.

use device_elt_macros::library_family;

use super::{IsFloatVector, IsFloatVector2, IsFloatVector3};

#[library_family(IsFloatVector)]
impl FloatVector {
    pub fn ceil(self) -> Self {
        Lanes::map(self, Float::ceil)
    }
    pub fn cos(self) -> Self {
        Lanes::map(self, Float::cos)
    }
    pub fn exp(self) -> Self {
        Lanes::map(self, Float::exp)
    }
    pub fn exp2(self) -> Self {
        Lanes::map(self, Float::exp2)
    }
    pub fn floor(self) -> Self {
        Lanes::map(self, Float::floor)
    }
    pub fn ln(self) -> Self {
        Lanes::map(self, Float::ln)
    }
    pub fn log2(self) -> Self {
        Lanes::map(self, Float::log2)
    }
    pub fn recip(self) -> Self {
        Lanes::map(self, Float::recip)
    }
    pub fn round(self) -> Self {
        Lanes::map(self, Float::round)
    }
    pub fn sin(self) -> Self {
        Lanes::map(self, Float::sin)
    }
    pub fn sqrt(self) -> Self {
        Lanes::map(self, Float::sqrt)
    }
    pub fn trunc(self) -> Self {
        Lanes::map(self, Float::trunc)
    }
    pub fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }
    pub fn powf(self, exponent: T) -> Self {
        Lanes::zip(self, exponent, Float::powf)
    }
    pub fn copysign(self, signs: Self) -> Self {
        Lanes::zip(self, signs, Float::copysign)
    }
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Lanes::result_from_fn(|lane| self[lane].mul_add(factor[lane], term[lane]))
    }
    pub fn fract(self) -> Self {
        self - self.trunc()
    }
    pub fn fract_gl(self) -> Self {
        self - self.floor()
    }
    pub fn saturate(self) -> Self {
        self.clamp(0.0, 1.0)
    }
    pub fn step(self, value: Self) -> Self {
        Lanes::like(self, Lanes::pairs(self, value, |edge, value| !(value < edge)))
    }
    pub fn smoothstep(self, start: Self, end: Self) -> Self {
        let share = ((self - start) / (end - start)).saturate();
        share * share * (3.0 - 2.0 * share)
    }

    pub fn is_nan(self) -> bool {
        Lanes::any(Lanes::each(self, Float::is_nan))
    }
    pub fn is_finite(self) -> bool {
        Lanes::all(Lanes::each(self, Float::is_finite))
    }
    pub fn is_nan_mask(self) -> Mask {
        Lanes::result(Lanes::each(self, Float::is_nan))
    }
    pub fn is_finite_mask(self) -> Mask {
        Lanes::result(Lanes::each(self, Float::is_finite))
    }
    pub fn abs_diff_eq(self, other: Self, tolerance: T) -> bool {
        Lanes::all(Lanes::pairs(self, other, |left, right| (left - right).abs() <= tolerance))
    }

    pub fn length(self) -> T {
        self.length_squared().sqrt()
    }
    pub fn length_recip(self) -> T {
        1.0 / self.length()
    }
    pub fn distance(self, other: Self) -> T {
        (self - other).length()
    }
    pub fn normalize(self) -> Self {
        self * self.length_recip()
    }
    pub fn try_normalize(self) -> Option<Self> {
        let factor = self.length_recip();
        ((factor > 0.0) & factor.is_finite()).then(|| self * factor)
    }
    pub fn normalize_or(self, fallback: Self) -> Self {
        self.try_normalize().unwrap_or(fallback)
    }
    pub fn normalize_or_zero(self) -> Self {
        self.normalize_or(Lanes::splat(self, 0))
    }
    pub fn normalize_and_length(self) -> (Self, T) {
        match self.try_normalize() {
            Some(direction) => (direction, self.length()),
            None => (Lanes::like(self, (1, 0, 0, 0)), Lanes::number(self, 0)),
        }
    }
    pub fn is_normalized(self) -> bool {
        (self.length_squared() - 1.0).abs() <= 2e-4
    }
    pub fn clamp_length(self, min: T, max: T) -> Self {
        if self.length_squared() < min * min { self.with_length(min) } else { self.clamp_length_max(max) }
    }
    pub fn clamp_length_min(self, min: T) -> Self {
        if self.length_squared() < min * min { self.with_length(min) } else { self }
    }
    pub fn clamp_length_max(self, max: T) -> Self {
        if self.length_squared() > max * max { self.with_length(max) } else { self }
    }

    pub fn lerp(self, end: Self, share: T) -> Self {
        self * (1.0 - share) + end * share
    }
    pub fn lerp_monotonic(self, end: Self, share: T) -> Self {
        self + (end - self) * share
    }
    pub fn midpoint(self, other: Self) -> Self {
        (self + other) * 0.5
    }
    pub fn move_towards(self, goal: Self, stride: T) -> Self {
        let way = goal - self;
        let distance = way.length();
        if distance <= stride || distance <= 1e-4 { goal } else { self + way.with_length(stride) }
    }
    pub fn project_onto(self, line: Self) -> Self {
        line * (self.dot(line) / line.length_squared())
    }
    pub fn project_onto_normalized(self, direction: Self) -> Self {
        direction * self.dot(direction)
    }
    pub fn reject_from(self, line: Self) -> Self {
        self - self.project_onto(line)
    }
    pub fn reject_from_normalized(self, direction: Self) -> Self {
        self - self.project_onto_normalized(direction)
    }
    pub fn reflect(self, normal: Self) -> Self {
        self - normal * (2.0 * self.dot(normal))
    }
    pub fn refract(self, normal: Self, ratio: T) -> Self {
        let cosine = self.dot(normal);
        let radicand = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
        if radicand >= 0.0 {
            self * ratio - normal * (ratio * cosine + radicand.sqrt())
        } else {
            Lanes::splat(self, 0)
        }
    }
    /// Of four lanes.
    pub fn project(self) -> Shorter {
        Lanes::result(self / self.w)
    }

    fn with_length(self, length: T) -> Self {
        self / self.length() * length
    }
    fn unsigned_angle(self, other: Self) -> T {
        FloatVector::arc_cosine(self.dot(other) / (self.length() * other.length()))
    }
    /// For `f32`, glam has formula 4.4.46 of Abramowitz and Stegun.
    fn arc_cosine(cosine: T) -> T {
        let cosine = cosine.clamp(-1.0, 1.0);
        if intrinsic::bit_count(cosine) == 64 {
            return cosine.acos();
        }
        let coefficients = [
            -0.0012624911f32,
            0.0066700901f32,
            -0.0170881256f32,
            0.0308918810f32,
            -0.0501743046f32,
            0.0889789874f32,
            -0.2145988016f32,
            1.5707963050f32,
        ];
        let size = cosine.abs();
        let acute = Lanes::reduce(coefficients, |total, next| total * size + next) * (1.0 - size).sqrt();
        intrinsic::select(cosine >= 0.0, acute, 3.141592653589793 - acute)
    }
    /// Keeps a turn towards something that is `angle` away from passing it, or its opposite.
    fn limited_turn(turn: T, angle: T) -> T {
        turn.clamp(angle - 3.141592653589793, angle)
    }
}

#[library_family(IsFloatVector2)]
impl FloatVector2 {
    pub fn from_angle(angle: T) -> Self {
        Lanes::result(Complex::cis(angle))
    }
    pub fn to_angle(self) -> T {
        self.y.atan2(self.x)
    }
    pub fn angle_to(self, other: Self) -> T {
        self.unsigned_angle(other) * self.perp_dot(other).signum()
    }
    pub fn rotate_angle(self, angle: T) -> Self {
        self.rotate(intrinsic::with_scalars(self, Complex::cis(angle)))
    }
    pub fn rotate_towards(self, goal: Self, turn: T) -> Self {
        let angle = self.angle_to(goal);
        self.rotate_angle(FloatVector::limited_turn(turn, angle.abs()) * angle.signum())
    }
}

#[library_family(IsFloatVector3)]
impl FloatVector3 {
    pub fn from_vec4(vector: Longer) -> Self {
        Lanes::result(vector)
    }
    pub fn from_homogeneous(vector: Longer) -> Self {
        Lanes::result(vector / vector.w)
    }
    pub fn to_homogeneous(self) -> Longer {
        Lanes::result((self, 1))
    }

    pub fn angle_between(self, other: Self) -> T {
        self.unsigned_angle(other)
    }
    pub fn angle_to(self, other: Self, axis: Self) -> T {
        self.cross(other).dot(axis).atan2(self.dot(other))
    }
    pub fn rotate_x(self, angle: T) -> Self {
        let turned = Complex::new(self.y, self.z) * Complex::cis(angle);
        Lanes::like(self, (self.x, turned))
    }
    pub fn rotate_y(self, angle: T) -> Self {
        let turned = Complex::new(self.z, self.x) * Complex::cis(angle);
        Lanes::like(self, (turned.im, self.y, turned.re))
    }
    pub fn rotate_z(self, angle: T) -> Self {
        let turned = Complex::new(self.x, self.y) * Complex::cis(angle);
        Lanes::like(self, (turned, self.z))
    }
    pub fn rotate_axis(self, axis: Self, angle: T) -> Self {
        Quat::mul_vec3(Quat::lanes_of_turn(axis, angle), self)
    }
    pub fn rotate_towards(self, goal: Self, turn: T) -> Self {
        let axis = self.cross(goal).try_normalize().unwrap_or_else(|| self.any_axis());
        self.rotate_axis(axis, FloatVector::limited_turn(turn, self.angle_between(goal)))
    }
    pub fn slerp(self, end: Self, share: T) -> Self {
        let [first, last] = [self.length(), end.length()];
        let length = first + (last - first) * share;
        let cosine = self.dot(end) / (first * last);
        if cosine.abs() < Lanes::number(self, 1) - 3e-7 {
            let angle = FloatVector::arc_cosine(cosine);
            let from_start = self * (length / first) * (angle * (1.0 - share)).sin();
            let from_end = end * (length / last) * (angle * share).sin();
            (from_start + from_end) * angle.sin().recip()
        } else if cosine < 0.0 {
            self.rotate_axis(self.any_axis(), 3.141592653589793 * share) * (length / first)
        } else {
            self.lerp(end, share)
        }
    }

    pub fn any_orthogonal_vector(self) -> Self {
        if self.x.abs() > self.y.abs() {
            Lanes::like(self, (-self.z, 0, self.x))
        } else {
            Lanes::like(self, (0, self.z, -self.y))
        }
    }
    pub fn any_orthonormal_vector(self) -> Self {
        self.any_orthonormal_pair().1
    }
    /// The basis of Duff and others, which needs no branch.
    pub fn any_orthonormal_pair(self) -> (Self, Self) {
        let [x, y, z] = self.to_array();
        let sign = z.signum();
        let scale = -1.0 / (sign + z);
        let mixed = x * y * scale;
        let first = (1.0 + sign * x * x * scale, sign * mixed, -sign * x);
        (Lanes::like(self, first), Lanes::like(self, (mixed, sign + y * y * scale, -y)))
    }

    fn any_axis(self) -> Self {
        self.any_orthogonal_vector().normalize()
    }
}
