//! Functions, impls and traits: generic ones, operators, and those of other modules.

use std::cmp::Ordering;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

use device_elt::{DeviceElt, device_fn};

use self::geometry::{Area, Circle, Square, doubled as twice_over};
use crate::support::pairs;

mod geometry {
    use device_elt::{DeviceElt, device_fn};

    #[device_fn]
    pub trait Area {
        const SIDES: u32;
        fn area(&self) -> f32;
        fn unit() -> Self
        where
            Self: Sized;
        fn is_larger_than(&self, other: &impl Area) -> bool {
            self.area() > other.area()
        }
    }

    #[derive(DeviceElt, Clone, Copy, Debug)]
    pub struct Circle(pub f32);

    pub struct Square {
        side: f32,
    }

    #[device_fn]
    impl Area for Circle {
        const SIDES: u32 = 0;
        fn area(&self) -> f32 {
            3.0 * self.0 * self.0
        }
        fn unit() -> Self {
            Self(1.0)
        }
    }

    #[device_fn]
    impl Area for Square {
        const SIDES: u32 = 4;
        fn area(&self) -> f32 {
            private(self.side)
        }
        fn unit() -> Self {
            Square { side: 1.0 }
        }
        fn is_larger_than(&self, _: &impl Area) -> bool {
            true
        }
    }

    #[device_fn]
    fn private(side: f32) -> f32 {
        side * side
    }

    #[device_fn]
    pub fn doubled(n: f32) -> f32 {
        n * 2.0
    }
}

#[device_fn]
fn relative_area<S: Area>(shape: &S) -> (f32, u32) {
    (shape.area() / S::unit().area(), S::SIDES)
}

#[test]
fn traits_and_functions_work_across_modules() {
    same_as_host!([0.5, 2.0].map(Circle), |circle| {
        let square = Square::unit();
        let larger = (circle.is_larger_than(&square), square.is_larger_than(&circle));
        (
            relative_area(&circle),
            relative_area(&square),
            larger,
            Area::area(&circle),
            twice_over(geometry::doubled(circle.0)),
        )
    });
}

#[device_fn]
trait Real: Copy + Add<Output = Self> + Mul<Output = Self> + PartialOrd {
    const ONE: Self;
    fn sqrt(self) -> Self;
}

#[device_fn]
impl Real for f32 {
    const ONE: Self = 1.0;
    fn sqrt(self) -> Self {
        f32::sqrt(self)
    }
}

#[device_fn]
impl Real for f64 {
    const ONE: Self = 1.0;
    fn sqrt(self) -> Self {
        self.sqrt()
    }
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Vector<T, const N: usize>([T; N]);

#[device_fn]
impl<T: Real, const N: usize> Vector<T, N> {
    fn splat(value: T) -> Self {
        Self([value; N])
    }

    fn norm(self) -> T {
        let mut total = T::ONE;
        for index in 0..N {
            total = total + self[index] * self[index];
        }
        total.sqrt()
    }

    fn first<const M: usize>(&self, change: impl Fn(T) -> T) -> [T; M] {
        std::array::from_fn(|index| change(self.0[index]))
    }
}

#[device_fn]
impl<T: Add<Output = T> + Copy, const N: usize> Add for Vector<T, N> {
    type Output = Self;
    fn add(self, other: Self) -> Self::Output {
        Self(std::array::from_fn(|index| self.0[index] + other.0[index]))
    }
}

#[device_fn]
impl<T, const N: usize> Mul<f32> for Vector<T, N>
where
    T: Mul<f32, Output = T>,
{
    type Output = Vector<T, N>;
    fn mul(self, factor: f32) -> Self::Output {
        Vector(self.0.map(|item| item * factor))
    }
}

#[device_fn]
impl Mul<Vector<f32, 2>> for f32 {
    type Output = Vector<f32, 2>;
    fn mul(self, vector: Vector<f32, 2>) -> Self::Output {
        vector * self
    }
}

#[device_fn]
impl Neg for &Vector<f32, 2> {
    type Output = Vector<f32, 2>;
    fn neg(self) -> Self::Output {
        -1.0 * *self
    }
}

#[device_fn]
impl<T: Real, const N: usize> AddAssign<T> for Vector<T, N> {
    fn add_assign(&mut self, term: T) {
        *self = *self + Self::splat(term);
    }
}

#[device_fn]
impl<T, const N: usize> Index<usize> for Vector<T, N> {
    type Output = T;
    fn index(&self, index: usize) -> &T {
        &self.0[index]
    }
}

#[device_fn]
impl<T, const N: usize> IndexMut<usize> for Vector<T, N> {
    fn index_mut(&mut self, index: usize) -> &mut Self::Output {
        &mut self.0[index]
    }
}

#[device_fn]
impl<T: Copy> From<T> for Vector<T, 2> {
    fn from(value: T) -> Self {
        Self([value, value])
    }
}

#[device_fn]
fn lerp<T: Add<Output = T> + Mul<f32, Output = T>>(from: T, to: T, t: f32) -> T {
    from * (1.0 - t) + to * t
}

#[device_fn]
fn total<T: Default + Add<Output = T> + Copy>(items: &[T]) -> T {
    items.iter().fold(T::default(), |total, item| total + *item)
}

#[test]
fn operators_work_on_generic_types_and_under_generic_bounds() {
    same_as_host!([0.25f32, -3.0], |x| {
        let mut a = Vector([x, 2.0]);
        a += 1.0;
        a[x.is_sign_negative() as usize] *= 3.0;
        let b: Vector<f32, 2> = x.into();
        let wide = Vector::<f64, 12>::splat(x.into());
        (
            lerp(a, b, x),
            lerp(x, 7.0, 0.1),
            -&a,
            a.norm(),
            wide.norm(),
            wide.first::<2>(|item| item + 1.0),
            total(&[x, 1.5]),
            x.sqrt(),
        )
    });
}

/// Compares by its key alone, and counts its copies.
#[derive(DeviceElt, Debug)]
struct Keyed {
    key: u8,
    copies: u8,
}

#[device_fn]
impl PartialEq for Keyed {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

#[device_fn]
impl PartialOrd for Keyed {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        other.key.partial_cmp(&self.key)
    }
}

#[device_fn]
impl Clone for Keyed {
    fn clone(&self) -> Self {
        Self { key: self.key, copies: self.copies + 1 }
    }
}

#[device_fn]
fn is_below<T: PartialOrd>(a: &T, b: &T) -> bool {
    a < b
}

#[test]
fn comparisons_and_clones_by_hand_are_used_wherever_the_type_is() {
    same_as_host!(pairs(&[1u8, 2], &[1u8, 2]), |(a, b)| {
        let (a, b) = (Keyed { key: a, copies: 0 }, Keyed { key: b, copies: 5 });
        (a == b, a < b, is_below(&a, &b), Some(a.clone()) == Some(b.clone()), (Some(b), [a]).clone())
    });
}

struct Countdown(u32);

#[device_fn]
impl Iterator for Countdown {
    type Item = u32;
    fn next(&mut self) -> Option<Self::Item> {
        self.0 = self.0.checked_sub(1)?;
        Some(self.0)
    }
}

struct Nearest<'a> {
    item: &'a i32,
    distance: u32,
}

#[device_fn]
fn nearest(items: &[i32], to: i32) -> Option<Nearest<'_>> {
    items.iter().map(|item| Nearest { item, distance: item.abs_diff(to) }).min_by_key(|found| found.distance)
}

#[test]
fn local_types_need_no_derive_and_may_borrow() {
    same_as_host!(0u32..30, |n| {
        let found = nearest(&[3, 20, 9], n as i32).map(|found| (*found.item, found.distance));
        (Countdown(n).filter(|n| n % 3 == 0).sum::<u32>(), Countdown(n).max(), found)
    });
}

#[device_fn]
fn swap<T>(pair: (T, T)) -> (T, T) {
    (pair.1, pair.0)
}

#[test]
fn a_function_may_have_the_name_of_one_of_the_librarys() {
    same_as_host!([(1, 2)], |pair| (swap(pair), std::cmp::max(pair.0, pair.1)));
}
