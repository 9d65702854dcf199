//! Points, and nalgebra's free functions on them.

use device_elt_macros::library_family;

use super::IsPoint;

#[library_family(IsPoint)]
impl Point {
    #[variadic]
    pub fn new(coordinates: (T,)) -> Self {
        Lanes::result(coordinates)
    }
    pub fn origin() -> Self {
        MatrixConstructors::zeros()
    }
    pub fn from_homogeneous(vector: V) -> Option<Self> {
        let weight = vector[vector.len() - 1];
        (weight != 0).then(|| Lanes::like(intrinsic::zero_of_self(), vector) / weight)
    }
    pub fn to_homogeneous(&self) -> V {
        Lanes::result((self, 1))
    }
    pub fn cast<U>(self) -> Other {
        Lanes::result(self)
    }
    pub fn len(&self) -> usize {
        self.coords.len()
    }
    pub fn iter(&self) -> Iter {
        Matrix::iter(intrinsic::element(self, 0))
    }
    pub fn iter_mut(&mut self) -> Iter {
        Point::iter(self)
    }
    pub fn xy(&self) -> Other {
        self.coords.xy()
    }
    pub fn xz(&self) -> Other {
        self.coords.xz()
    }
    pub fn yz(&self) -> Other {
        self.coords.yz()
    }
    pub fn xyz(&self) -> Other {
        self.coords.xyz()
    }
    pub fn map(&self, function: F) -> Other {
        self.with_coords(self.coords.map(function))
    }
    pub fn lerp(&self, end: &Self, share: T) -> Self {
        self.with_coords(self.coords.lerp(end.coords, share))
    }
    pub fn inf(&self, other: &Self) -> Self {
        self.with_coords(self.coords.inf(other.coords))
    }
    pub fn sup(&self, other: &Self) -> Self {
        self.with_coords(self.coords.sup(other.coords))
    }

    fn add(self, shift: V) -> Self {
        Matrix::add(self, shift)
    }
    fn sub(self, other: R) -> Difference {
        Matrix::sub(if intrinsic::is_a(other, "OPoint") { self.coords } else { self }, other)
    }
    fn mul(left: Self, right: T) -> Self {
        Matrix::mul(left, right)
    }
    fn div(self, divisor: T) -> Self {
        Matrix::div(self, divisor)
    }
    fn neg(self) -> Self {
        Matrix::neg(self)
    }
    fn index(&self, index: usize) -> &T {
        Matrix::index(intrinsic::element(self, 0), index)
    }
    fn from(coordinates: S) -> Self {
        intrinsic::with_scalars(intrinsic::zero_of_result(), coordinates)
    }

    /// They may differ from its own in number and type.
    fn with_coords(mut self, coords: V) -> Other {
        self.coords = coords;
        self
    }
}

#[library_family]
impl NalgebraFunctions {
    fn center(first: &Point, second: &Point) -> Point {
        (first + second.coords) * 0.5
    }
    fn distance(first: &Point, second: &Point) -> T {
        (second - first).norm()
    }
    fn distance_squared(first: &Point, second: &Point) -> T {
        (second - first).norm_squared()
    }
}
