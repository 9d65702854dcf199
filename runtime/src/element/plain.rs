//! Plain types, whose bytes on the host are their leaves and padding. The device can take those apart itself.
//!
//! A wrong claim that a type is plain would let a download write anything over a pointer. So a claim takes
//! `unsafe`, or [`plain_struct!`](crate::__plain_struct), which has rustc check it.

use std::marker::PhantomData;
use std::mem;

use super::{DeviceElt, LeafType};

/// The offset and type of each leaf, in the order of their declaration.
pub(super) type Places = Vec<(usize, LeafType)>;

/// Says whether `T` is plain. If it is, any bytes with valid leaves and zeros between them are a `T`, which
/// needs no drop and has no interior mutability.
pub struct Plain<T> {
    pub(super) places: Option<Places>,
    /// Invariant, so that the claim is for just this type.
    of: PhantomData<fn(T) -> T>,
}

/// One field of a `T`. It needs no drop, so that a long list of them compiles quickly.
pub struct PlainField<T> {
    offset: usize,
    /// Gives the places within the field, if it is plain.
    places: fn() -> Option<Places>,
    of: PhantomData<fn(T) -> T>,
}

impl<T> Plain<T> {
    /// `T` is not plain.
    pub const NO: Self = Self { places: None, of: PhantomData };

    /// # Safety
    /// `T` is one scalar or vector of this type.
    pub(super) unsafe fn leaf(ty: LeafType) -> Self {
        Self { places: Some(vec![(0, ty)]), of: PhantomData }
    }

    /// Plain if all its fields are.
    ///
    /// # Safety
    /// A `T` holds these fields at their offsets, and nothing else. Any values of them make a valid `T`.
    pub unsafe fn of_fields(fields: impl IntoIterator<Item = PlainField<T>>) -> Self {
        let places: Option<Vec<_>> = fields.into_iter().map(PlainField::places).collect();
        Self {
            places: places.filter(|_| !mem::needs_drop::<T>()).map(|places| places.concat()),
            of: PhantomData,
        }
    }

    /// # Safety
    /// A `T` holds an `Inner` and nothing else, and any `Inner` makes a valid `T`.
    #[cfg(feature = "nalgebra")]
    pub(super) unsafe fn wrapping<Inner: DeviceElt>() -> Self {
        if size_of::<T>() != size_of::<Inner>() {
            return Self::NO;
        }
        // SAFETY: the caller's promise, and the sizes leave no room before the field.
        unsafe { Self::of_fields([PlainField::at::<Inner>(0)]) }
    }
}

impl<T> PlainField<T> {
    pub(super) fn at<F: DeviceElt>(offset: usize) -> Self {
        Self { offset, places: || F::plain().places, of: PhantomData }
    }

    /// The places of the field's leaves within a `T`.
    fn places(self) -> Option<Places> {
        Some((self.places)()?.into_iter().map(|(inner, ty)| (self.offset + inner, ty)).collect())
    }

    /// `_address` is never called. It makes rustc check that the field is an `F`.
    pub fn new<F: DeviceElt>(offset: usize, _address: fn(&T) -> *const F) -> Self {
        Self::at::<F>(offset)
    }
}

/// The [`Plain`] of `Self`, a struct with these fields. It is sound whatever it is given: the pattern compiles only
/// where these are all the fields and all are visible, so that safe code there could build any value from them.
#[doc(hidden)]
#[macro_export]
macro_rules! __plain_struct {
    ($($member:tt: $ty:ty),*) => {{
        let _: fn(&Self) = |&Self { $($member: _),* }| ();
        // A union would match that pattern, but not one with `..`.
        #[allow(clippy::rest_pat_in_fully_bound_structs)]
        let _: fn(&Self) = |&Self { .. }| ();
        let __fields = [$($crate::__private::PlainField::<Self>::new::<$ty>(
            $crate::__private::offset_of!(Self, $member),
            |__value| &raw const __value.$member,
        )),*];
        // SAFETY: rustc has checked the list of fields and their types, and has given their offsets.
        unsafe { $crate::__private::Plain::of_fields(__fields) }
    }};
}
