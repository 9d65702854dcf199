//! The standard library's wrappers, which the device sees as what they wrap.

use std::cmp::Reverse;
use std::marker::PhantomData;
use std::num::{NonZero, Saturating, Wrapping};

stored_as!(
    [T: ?Sized + Send + Sync + 'static] PhantomData<T> => (), <()>::describe(), |_| &(), |()| Ok(Self),
    plain: __plain_struct!()
);
stored_as!([T: DeviceElt] Box<T> => T, T::describe(), |value| &**value, |inner| Ok(Self::new(inner)));

macro_rules! newtypes {
    ($($name:ident),*) => {$(
        stored_as!(
            [T: DeviceElt] $name<T> => T, T::describe(), |value| &value.0, |inner| Ok(Self(inner)),
            plain: __plain_struct!(0: T)
        );
    )*};
}

newtypes!(Wrapping, Saturating, Reverse);

macro_rules! non_zero {
    ($($ty:ty),*) => {$(
        stored_as!([] NonZero<$ty> => $ty, <$ty>::describe(), |value| &value.get(), |number, row| {
            Self::new(number).ok_or_else(|| row.invalid(concat!("0 is not a NonZero<", stringify!($ty), ">").into()))
        });
    )*};
}

non_zero!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
