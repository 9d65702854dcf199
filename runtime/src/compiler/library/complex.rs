//! `Complex<f32>` and `Complex<f64>`. Each twin takes the steps of num-complex, so that it rounds and
//! overflows alike, and has the same side of each branch cut.

use device_elt_macros::library_family;
use num_complex::Complex;

use super::{built_in, family_marker};

family_marker!(IsComplex: for Complex<f32>, for Complex<f64>);
built_in!(for Complex<f32>, for Complex<f64>);

#[library_family(IsComplex)]
impl Complex {
    pub fn new(re: T, im: T) -> Self {
        Complex { re, im }
    }
    pub fn i() -> Self {
        intrinsic::zero_of_self().with_parts(0.0, 1.0)
    }
    pub fn cis(phase: T) -> Self {
        Complex::new(phase.cos(), phase.sin())
    }
    pub fn from_polar(norm: T, phase: T) -> Self {
        Complex::cis(phase) * norm
    }
    pub fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }

    pub fn norm(self) -> T {
        self.re.hypot(self.im)
    }
    pub fn norm_sqr(&self) -> T {
        self.re * self.re + self.im * self.im
    }
    pub fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }
    pub fn arg(self) -> T {
        self.im.atan2(self.re)
    }
    pub fn conj(&self) -> Self {
        Complex::new(self.re, -self.im)
    }
    pub fn scale(&self, factor: T) -> Self {
        Complex::new(self.re * factor, self.im * factor)
    }
    pub fn unscale(&self, divisor: T) -> Self {
        Complex::new(self.re / divisor, self.im / divisor)
    }
    pub fn inv(&self) -> Self {
        self.conj() / self.norm_sqr()
    }
    pub fn finv(self) -> Self {
        let norm = self.norm();
        self.conj() / norm / norm
    }
    pub fn fdiv(self, divisor: Self) -> Self {
        self * divisor.finv()
    }

    /// The lowest set bit starts the product, since a factor of one would turn an infinite part into NaN.
    pub fn powu(&self, mut exponent: u32) -> Self {
        let mut square = *self;
        let mut power = self.one();
        let mut has_factor = false;
        let mut step = || {
            if exponent % 2 == 1 {
                power = if has_factor { power * square } else { square };
                has_factor = true;
            }
            exponent /= 2;
            square = square * square;
        };
        if intrinsic::is_constant(exponent) {
            intrinsic::unrolled_map(32, |_| {
                if exponent != 0 {
                    step()
                }
            });
        } else {
            while exponent != 0 {
                step();
            }
        }
        power
    }
    pub fn powi(&self, exponent: i32) -> Self {
        let base = if exponent < 0 { self.inv() } else { *self };
        base.powu(exponent.unsigned_abs())
    }
    pub fn powf(self, exponent: T) -> Self {
        if exponent == 0.0 {
            return self.one();
        }
        Complex::from_polar(self.norm().powf(exponent), self.arg() * exponent)
    }
    pub fn powc(self, exponent: Self) -> Self {
        if exponent.re == 0.0 && exponent.im == 0.0 { self.one() } else { (exponent * self.ln()).exp() }
    }
    pub fn sqrt(self) -> Self {
        let upper = if self.im == 0.0 {
            let root = self.re.abs().sqrt();
            if self.re.is_sign_positive() { self.with_parts(root, 0.0) } else { self.with_parts(0.0, root) }
        } else if self.re == 0.0 {
            let part = (self.im.abs() / 2.0).sqrt();
            Complex::new(part, part)
        } else {
            return Complex::from_polar(self.norm().sqrt(), self.arg() / 2.0);
        };
        upper.on_side_of(self)
    }
    pub fn cbrt(self) -> Self {
        let root_of_three = intrinsic::cast_like(self.re, 3.0).sqrt();
        let upper = if self.im == 0.0 && self.re.is_sign_positive() {
            self.with_parts(self.re.cbrt(), 0.0)
        } else if self.im == 0.0 {
            let short = self.re.abs().cbrt() / 2.0;
            Complex::new(short, root_of_three * short)
        } else if self.re == 0.0 {
            let short = self.im.abs().cbrt() / 2.0;
            Complex::new(root_of_three * short, short)
        } else {
            return Complex::from_polar(self.norm().cbrt(), self.arg() / 3.0);
        };
        upper.on_side_of(self)
    }

    pub fn exp(self) -> Self {
        if self.re == -1e999 && !self.im.is_finite() {
            self.with_parts(0.0, 0.0)
        } else if self.re == 1e999 && !self.im.is_finite() {
            Complex::new(self.re, self.im * 0.0)
        } else if self.im == 0.0 && !(self.re < 1e999) {
            self
        } else {
            Complex::from_polar(self.re.exp(), self.im)
        }
    }
    pub fn exp2(self) -> Self {
        Complex::from_polar(self.re.exp2(), self.im * 0.6931471805599453)
    }
    pub fn expf(self, base: T) -> Self {
        Complex::from_polar(base.powf(self.re), self.im * base.ln())
    }
    pub fn ln(self) -> Self {
        Complex::new(self.norm().ln(), self.arg())
    }
    pub fn log(self, base: T) -> Self {
        self.ln() / base.ln()
    }
    pub fn log2(self) -> Self {
        self.ln() / 0.6931471805599453
    }
    pub fn log10(self) -> Self {
        self.ln() / 2.302585092994046
    }

    pub fn sin(self) -> Self {
        self.swapped().sinh().swapped()
    }
    pub fn cos(self) -> Self {
        self.swapped().cosh().conj()
    }
    pub fn tan(self) -> Self {
        self.swapped().tanh().swapped()
    }
    pub fn sinh(self) -> Self {
        Complex::new(self.re.sinh() * self.im.cos(), self.re.cosh() * self.im.sin())
    }
    pub fn cosh(self) -> Self {
        Complex::new(self.re.cosh() * self.im.cos(), self.re.sinh() * self.im.sin())
    }
    pub fn tanh(self) -> Self {
        let twice = self + self;
        Complex::new(twice.re.sinh(), twice.im.sin()) / (twice.re.cosh() + twice.im.cos())
    }
    pub fn asin(self) -> Self {
        let i = self.with_parts(0.0, 1.0);
        -i * ((self.one() - self * self).sqrt() + i * self).ln()
    }
    pub fn acos(self) -> Self {
        let i = self.with_parts(0.0, 1.0);
        -i * (self + i * (self.one() - self * self).sqrt()).ln()
    }
    pub fn atan(self) -> Self {
        if self.re == 0.0 && self.im.abs() == 1.0 {
            return self.with_parts(0.0, self.im * 1e999);
        }
        (self.with_parts(0.0, 1.0) * self).twice_atanh() / self.with_parts(0.0, 2.0)
    }
    pub fn asinh(self) -> Self {
        ((self.one() + self * self).sqrt() + self).ln()
    }
    pub fn acosh(self) -> Self {
        let two = self.with_parts(2.0, 0.0);
        let root_of_half = |value| (value / two).sqrt();
        two * (root_of_half(self + self.one()) + root_of_half(self - self.one())).ln()
    }
    pub fn atanh(self) -> Self {
        if self.im == 0.0 && self.re.abs() == 1.0 {
            return self.with_parts(self.re * 1e999, 0.0);
        }
        self.twice_atanh() / self.with_parts(2.0, 0.0)
    }

    pub fn is_nan(self) -> bool {
        self.re.is_nan() | self.im.is_nan()
    }
    pub fn is_finite(self) -> bool {
        self.re.is_finite() & self.im.is_finite()
    }
    pub fn is_infinite(self) -> bool {
        !self.is_finite() & !self.is_nan()
    }
    pub fn is_normal(self) -> bool {
        self.re.is_normal() & self.im.is_normal()
    }

    // Either operand may be a real number.
    fn add(left: Self, right: Self) -> Self {
        if intrinsic::is_scalar(left) {
            Complex::new(left + right.re, right.im)
        } else if intrinsic::is_scalar(right) {
            Complex::new(left.re + right, left.im)
        } else {
            Complex::new(left.re + right.re, left.im + right.im)
        }
    }
    fn sub(left: Self, right: Self) -> Self {
        if intrinsic::is_scalar(right) {
            return Complex::new(left.re - right, left.im);
        }
        let left = Complex::from(left);
        Complex::new(left.re - right.re, left.im - right.im)
    }
    fn mul(left: Self, right: Self) -> Self {
        if intrinsic::is_scalar(left) {
            right.scale(left)
        } else if intrinsic::is_scalar(right) {
            left.scale(right)
        } else {
            Complex::new(left.re * right.re - left.im * right.im, left.re * right.im + left.im * right.re)
        }
    }
    fn div(left: Self, right: Self) -> Self {
        if intrinsic::is_scalar(left) {
            let mirrored = (left * right).unscale(right.norm_sqr());
            Complex::new(mirrored.re, 0.0 - mirrored.im)
        } else if intrinsic::is_scalar(right) {
            left.unscale(right)
        } else {
            (left * right.conj()).unscale(right.norm_sqr())
        }
    }
    fn rem(left: Self, right: Self) -> Self {
        if intrinsic::is_scalar(right) {
            return Complex::new(left.re % right, left.im % right);
        }
        let left = Complex::from(left);
        let quotient = left / right;
        let fraction = Complex::new(quotient.re % 1.0, quotient.im % 1.0);
        left - right * (quotient - fraction)
    }
    fn neg(self) -> Self {
        Complex::new(-self.re, -self.im)
    }
    fn from(source: T) -> Self {
        if !intrinsic::is_scalar(source) {
            return source;
        }
        let re = intrinsic::scalars(source)[0];
        Complex::new(re, intrinsic::cast_like(re, 0))
    }
    fn c32(re: T, im: T) -> Self {
        Complex::new(re as f32, im as f32)
    }
    fn c64(re: T, im: T) -> Self {
        Complex::new(re as f64, im as f64)
    }
    fn empty_product(self) -> Self {
        self.one()
    }

    /// As a method, it gives literals the receiver's precision.
    fn with_parts(self, re: T, im: T) -> Self {
        Complex { re, im }
    }
    fn one(self) -> Self {
        self.with_parts(1.0, 0.0)
    }
    fn swapped(self) -> Self {
        Complex::new(self.im, self.re)
    }
    /// Mirrors a root into the half plane of `radicand`.
    fn on_side_of(self, radicand: Self) -> Self {
        if radicand.im.is_sign_negative() { self.conj() } else { self }
    }
    fn twice_atanh(self) -> Self {
        (self.one() + self).ln() - (self.one() - self).ln()
    }
}
