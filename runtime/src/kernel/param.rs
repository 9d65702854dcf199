//! The types that make up a kernel's signature.
//!
//! | In the signature | The argument | In C++ |
//! |---|---|---|
//! | any [`DeviceElt`] `T` | a `T` or a `&T` | `T` |
//! | [`Array<T>`] | `&` an array, view or lease; or a view | `Array<T>` |
//! | [`ArrayMut<T>`] | `&mut` an array or mutable view; or a mutable view | `ArrayMut<T>` |
//! | [`Texture<T>`] | as for `Array<T>` | `Texture<T>` |
//! | [`Flat<T>`] | as for `Array<T>` | a `const` pointer for each leaf |
//! | [`FlatMut<T>`] | as for `ArrayMut<T>` | a pointer for each leaf |
//! | `Option` of a `Flat` or `FlatMut` | an `Option` of its argument, or [`Null`] | the same pointers, which may be null |
//! | [`Pod<T>`] | a `Pod(value)` | the source's own struct |
//! | `Flat<Pod<T>>`, `FlatMut<Pod<T>>` | `&` or `&mut` a [`PodArray<T>`] | a pointer to the source's own struct |
//! | [`Lists<T>`] | `&` a [`Ragged`](crate::Ragged) | `Array<size_t> offsets, Array<T> values` |
//! | [`ListsMut<T>`] | `&mut` a `Ragged` | `Array<size_t> offsets, ArrayMut<T> values` |

use std::marker::PhantomData;

use super::arguments::Arguments;
use super::signature::{Parameter, Passing};
use crate::array::{ArrayBase, PodArray, Storage, StorageMut, View, ViewMut};
use crate::element::{DeviceElt, Layout};
use crate::error::Result;

/// An array that the kernel reads.
#[derive(Debug)]
pub struct Array<T>(PhantomData<T>);
/// An array that the kernel reads and writes.
#[derive(Debug)]
pub struct ArrayMut<T>(PhantomData<T>);
/// An array that the kernel reads through one texture object for each leaf.
#[derive(Debug)]
pub struct Texture<T>(PhantomData<T>);
/// An array that the kernel reads through one pointer parameter for each leaf, in declaration
/// order. The length is not passed.
#[derive(Debug)]
pub struct Flat<T>(PhantomData<T>);
/// Like [`Flat`], for a kernel that writes.
#[derive(Debug)]
pub struct FlatMut<T>(PhantomData<T>);
/// Lists that the kernel reads, through two parameters. List `i` is the values from `offsets[i]` up to
/// `offsets[i + 1]`.
#[derive(Debug)]
pub struct Lists<T>(PhantomData<T>);
/// Like [`Lists`], for a kernel that writes the values.
#[derive(Debug)]
pub struct ListsMut<T>(PhantomData<T>);
/// A struct that the source declares itself. Its size and alignment are checked against those of `T`, but its
/// fields are not.
#[derive(Clone, Copy, Debug)]
pub struct Pod<T>(pub T);
/// The argument that leaves an optional array out. Unlike a bare `None`, it needs no type.
#[derive(Clone, Copy, Debug)]
pub struct Null;

/// A parameter: an element type, or one of this module's array types.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a kernel parameter")]
pub trait Param: sealed::Param {}

/// An argument for the parameter `P`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as the kernel parameter `{P}`",
    note = "`Array`, `Texture` and `Flat` take `&array` or a view; `ArrayMut` and `FlatMut` take \
            `&mut array` or a mutable view; an element type is passed by value"
)]
pub trait Arg<P>: sealed::Arg<P> {}

/// A tuple of up to 64 [`Param`]s. More values fit in a tuple or a struct.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of kernel parameters",
    note = "write one parameter as `(P,)`"
)]
pub trait Signature: sealed::Signature {}

/// A tuple with an [`Arg`] for each parameter of `S`.
#[diagnostic::on_unimplemented(message = "`{Self}` are not arguments for a kernel of `{S}`")]
pub trait Args<S>: sealed::Args<S> {}

pub(crate) mod sealed {
    use super::{Arguments, Parameter, Result};

    pub trait Param {
        fn describe() -> Vec<Parameter>;
    }

    pub trait Arg<P> {
        fn add_to<'a>(&'a self, arguments: &mut Arguments<'a>) -> Result<()>;
    }

    pub trait Signature {
        fn describe() -> Vec<Parameter>;
    }

    pub trait Args<S> {
        fn add_to<'a>(&'a self, arguments: &mut Arguments<'a>) -> Result<()>;
    }
}

macro_rules! params {
    ($($param:ty => $($passing:ident<$element:ty>),+;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: DeviceElt> Param for $param {}

        impl<T: DeviceElt> sealed::Param for $param {
            fn describe() -> Vec<Parameter> {
                vec![$(Parameter::new(Passing::$passing, Layout::of::<$element>())),+]
            }
        }
    )*};
}

params! {
    T => Value<T>;
    Array<T> => Array<T>;
    ArrayMut<T> => ArrayMut<T>;
    Texture<T> => Texture<T>;
    Flat<T> => Flat<T>;
    FlatMut<T> => FlatMut<T>;
    Lists<T> => Array<usize>, Array<T>;
    ListsMut<T> => Array<usize>, ArrayMut<T>;
}

macro_rules! value_args {
    ($($argument:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: DeviceElt> Arg<T> for $argument {}

        impl<T: DeviceElt> sealed::Arg<T> for $argument {
            #[inline]
            fn add_to<'a>(&'a self, arguments: &mut Arguments<'a>) -> Result<()> {
                arguments.value::<T>(self);
                Ok(())
            }
        }
    )*};
}

value_args!(T, &T);

macro_rules! array_args {
    ($([$($generics:tt)*] $argument:ty => $params:tt;)*) => {$(
        array_args!(@each [$($generics)*] $argument => $params);
    )*};
    (@each $generics:tt $argument:ty => [$($param:ident),*]) => {
        $(array_args!(@one $generics $argument => $param);)*
    };
    (@one [$($generics:tt)*] $argument:ty => $param:ident) => {
        #[diagnostic::do_not_recommend]
        impl<T: DeviceElt, $($generics)*> Arg<$param<T>> for $argument {}

        impl<T: DeviceElt, $($generics)*> sealed::Arg<$param<T>> for $argument {
            #[inline]
            fn add_to<'a>(&'a self, arguments: &mut Arguments<'a>) -> Result<()> {
                arguments.array(&self.rows()?)
            }
        }
    };
}

array_args! {
    [S: Storage] &ArrayBase<T, S> => [Array, Texture, Flat];
    [] View<'_, T> => [Array, Texture, Flat];
    [S: StorageMut] &mut ArrayBase<T, S> => [ArrayMut, FlatMut];
    [] ViewMut<'_, T> => [ArrayMut, FlatMut];
}

macro_rules! pod_params {
    ($($argument:ty => $param:ty, $passing:ident, |$this:ident, $arguments:ident| $add:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: bytemuck::Pod> Param for $param {}

        impl<T: bytemuck::Pod> sealed::Param for $param {
            fn describe() -> Vec<Parameter> {
                vec![Parameter::pod::<T>(Passing::$passing)]
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: bytemuck::Pod> Arg<$param> for $argument {}

        impl<T: bytemuck::Pod> sealed::Arg<$param> for $argument {
            fn add_to<'a>(&'a self, $arguments: &mut Arguments<'a>) -> Result<()> {
                let $this = self;
                $add
            }
        }
    )*};
}

pod_params! {
    Pod<T> => Pod<T>, Value, |value, arguments| {
        arguments.bytes(bytemuck::bytes_of(&value.0));
        Ok(())
    };
    &PodArray<T> => Flat<Pod<T>>, Flat, |array, arguments| arguments.array(&array.rows()?);
    &mut PodArray<T> => FlatMut<Pod<T>>, FlatMut, |array, arguments| arguments.array(&array.rows()?);
}

macro_rules! optional_params {
    ($($param:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T> Param for Option<$param<T>> where $param<T>: Param {}

        impl<T> sealed::Param for Option<$param<T>> where $param<T>: Param {
            fn describe() -> Vec<Parameter> {
                <$param<T> as sealed::Param>::describe()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T, A: Arg<$param<T>>> Arg<Option<$param<T>>> for Option<A> {}

        impl<T, A: Arg<$param<T>>> sealed::Arg<Option<$param<T>>> for Option<A> {
            fn add_to<'a>(&'a self, arguments: &mut Arguments<'a>) -> Result<()> {
                match self {
                    Some(array) => array.add_to(arguments),
                    None => sealed::Arg::<Option<$param<T>>>::add_to(&Null, arguments),
                }
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T> Arg<Option<$param<T>>> for Null {}

        impl<T> sealed::Arg<Option<$param<T>>> for Null {
            fn add_to<'a>(&'a self, arguments: &mut Arguments<'a>) -> Result<()> {
                arguments.null_pointers();
                Ok(())
            }
        }
    )*};
}

optional_params!(Flat, FlatMut);

macro_rules! signatures {
    (@one $($param:ident $argument:ident $index:tt)*) => {
        impl<$($param: Param),*> Signature for ($($param,)*) {}

        impl<$($param: Param),*> sealed::Signature for ($($param,)*) {
            fn describe() -> Vec<Parameter> {
                <[Vec<Parameter>]>::concat(&[$(<$param as sealed::Param>::describe()),*])
            }
        }

        impl<$($param, $argument: Arg<$param>),*> Args<($($param,)*)> for ($($argument,)*) {}

        impl<$($param, $argument: Arg<$param>),*> sealed::Args<($($param,)*)> for ($($argument,)*) {
            #[inline]
            fn add_to<'a>(&'a self, _arguments: &mut Arguments<'a>) -> Result<()> {
                $(sealed::Arg::<$param>::add_to(&self.$index, _arguments)?;)*
                Ok(())
            }
        }
    };
    ([$($done:tt)*]) => {
        signatures!(@one $($done)*);
    };
    ([$($done:tt)*] $param:tt $argument:tt $index:tt $($rest:tt)*) => {
        signatures!(@one $($done)*);
        signatures!([$($done)* $param $argument $index] $($rest)*);
    };
}

signatures!([]
    P0 A0 0 P1 A1 1 P2 A2 2 P3 A3 3 P4 A4 4 P5 A5 5 P6 A6 6 P7 A7 7
    P8 A8 8 P9 A9 9 P10 A10 10 P11 A11 11 P12 A12 12 P13 A13 13 P14 A14 14 P15 A15 15
    P16 A16 16 P17 A17 17 P18 A18 18 P19 A19 19 P20 A20 20 P21 A21 21 P22 A22 22 P23 A23 23
    P24 A24 24 P25 A25 25 P26 A26 26 P27 A27 27 P28 A28 28 P29 A29 29 P30 A30 30 P31 A31 31
    P32 A32 32 P33 A33 33 P34 A34 34 P35 A35 35 P36 A36 36 P37 A37 37 P38 A38 38 P39 A39 39
    P40 A40 40 P41 A41 41 P42 A42 42 P43 A43 43 P44 A44 44 P45 A45 45 P46 A46 46 P47 A47 47
    P48 A48 48 P49 A49 49 P50 A50 50 P51 A51 51 P52 A52 52 P53 A53 53 P54 A54 54 P55 A55 55
    P56 A56 56 P57 A57 57 P58 A58 58 P59 A59 59 P60 A60 60 P61 A61 61 P62 A62 62 P63 A63 63
);
