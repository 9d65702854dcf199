//! Short vectors that stay one column.

use num_complex::Complex;

use crate::element::Scalar;

/// A vector of 2, 3 or 4 lanes in one column, where `[T; N]` would take a column for each.
///
/// In C++ it is CUDA's vector type, such as `float4`, with members `x`, `y`, `z` and `w`. Two and
/// four lanes are aligned to their size (at most 16 bytes), so they load in one instruction.
///
/// ```
/// use device_elt::{Layout, Packed};
///
/// assert_eq!(Layout::of::<Packed<f32, 4>>().leaves().len(), 1);
/// assert_eq!(Packed::from([1u8, 2, 3]).0[2], 3);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Packed<T, const N: usize>(pub [T; N]);

impl<T: Lane, const N: usize> Default for Packed<T, N> {
    fn default() -> Self {
        Self([T::zeroed(); N])
    }
}

impl<T, const N: usize> From<[T; N]> for Packed<T, N> {
    fn from(lanes: [T; N]) -> Self {
        Self(lanes)
    }
}

impl<T, const N: usize> From<Packed<T, N>> for [T; N] {
    fn from(packed: Packed<T, N>) -> Self {
        packed.0
    }
}

/// A lane of a [`Packed`] vector: an integer of 8 to 64 bits, `f32` or `f64`.
pub trait Lane: bytemuck::Pod + Send + Sync + Sealed {}

pub trait Sealed {
    const SCALAR: Scalar;
}

macro_rules! lanes {
    ($($ty:ty: $scalar:ident),*) => {$(
        impl Lane for $ty {}
        impl Sealed for $ty {
            const SCALAR: Scalar = Scalar::$scalar;
        }
    )*};
}

lanes!(i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64, f32: F32, f64: F64);

macro_rules! packed {
    ($($lanes:literal),*) => {$(
        leaf!(
            [T: Lane] Packed<T, $lanes>, LeafType { scalar: T::SCALAR, form: Form::Packed($lanes) },
            [T; $lanes], |value| value.0, |stored| Ok(Self(stored))
        );
    )*};
}

packed!(2, 3, 4);

/// The type of a complex number's real and imaginary parts.
pub trait Float: Lane {}

impl Float for f32 {}
impl Float for f64 {}

leaf!(
    [T: Float] Complex<T>, LeafType { scalar: T::SCALAR, form: Form::Complex },
    Self, |value| value, |stored| Ok(stored)
);
