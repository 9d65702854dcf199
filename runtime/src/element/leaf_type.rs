//! What one column holds, and the table of scalars.

use std::any::{TypeId, type_name};
use std::fmt;

use num_complex::Complex;

use crate::backend::{Channel, TextureFormat};

macro_rules! scalars {
    ($($variant:ident: $rust:literal, $cpp:literal, $storage:ty, $channel:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Scalar { $($variant),* }

        impl Scalar {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(crate) fn rust_name(self) -> &'static str {
                match self { $(Self::$variant => $rust),* }
            }

            pub(crate) fn cpp_name(self) -> &'static str {
                match self { $(Self::$variant => $cpp),* }
            }

            pub(crate) fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$storage>()),* }
            }

            /// The `Pod` type that holds one value of a column of this form.
            fn storage(self, form: Form) -> (TypeId, &'static str) {
                match self { $(Self::$variant => storage_of::<$storage>(form)),* }
            }

            /// The type of a texture's channels. A 64-bit scalar takes two channels.
            fn channel(self) -> Option<Channel> {
                use Channel::*;
                match self { $(Self::$variant => $channel),* }
            }
        }
    };
}

scalars! {
    I8: "i8", "signed char", i8, Some(I8);
    I16: "i16", "short", i16, Some(I16);
    I32: "i32", "int", i32, Some(I32);
    I64: "i64", "long long", i64, Some(I32);
    I128: "i128", "__int128", i128, None;
    Isize: "isize", "ptrdiff_t", isize, Some(I32);
    U8: "u8", "unsigned char", u8, Some(U8);
    U16: "u16", "unsigned short", u16, Some(U16);
    U32: "u32", "unsigned int", u32, Some(U32);
    U64: "u64", "unsigned long long", u64, Some(U32);
    U128: "u128", "unsigned __int128", u128, None;
    Usize: "usize", "size_t", usize, Some(U32);
    F16: "f16", "f16", u16, Some(U16);
    Bf16: "bf16", "bf16", u16, Some(U16);
    F32: "f32", "float", f32, Some(F32);
    F64: "f64", "double", f64, Some(I32);
    Bool: "bool", "bool", u8, Some(U8);
    Char: "char", "char32_t", u32, Some(U32);
}

fn storage_of<S: 'static>(form: Form) -> (TypeId, &'static str) {
    fn identify<P: 'static>() -> (TypeId, &'static str) {
        (TypeId::of::<P>(), type_name::<P>())
    }
    match form {
        Form::Single => identify::<S>(),
        Form::Packed(2) => identify::<[S; 2]>(),
        Form::Packed(3) => identify::<[S; 3]>(),
        Form::Packed(_) => identify::<[S; 4]>(),
        Form::Complex => identify::<Complex<S>>(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Single,
    Packed(usize),
    Complex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LeafType {
    pub(crate) scalar: Scalar,
    pub(crate) form: Form,
}

impl LeafType {
    pub(crate) fn lanes(self) -> usize {
        match self.form {
            Form::Single => 1,
            Form::Packed(lanes) => lanes,
            Form::Complex => 2,
        }
    }

    pub(crate) fn size(self) -> usize {
        self.scalar.size() * self.lanes()
    }

    pub(crate) fn storage(self) -> (TypeId, &'static str) {
        self.scalar.storage(self.form)
    }

    /// The alignment in C++, by CUDA's rules for its vector types.
    pub(crate) fn align(self) -> usize {
        if self.lanes() == 3 { self.scalar.size() } else { self.size().min(16) }
    }

    fn texture_format(self) -> Option<TextureFormat> {
        let channel = self.scalar.channel()?;
        let channels = self.size() / channel.size();
        matches!(channels, 1 | 2 | 4).then_some(TextureFormat { channel, channels })
    }
}

impl fmt::Display for LeafType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scalar = self.scalar.rust_name();
        match self.form {
            Form::Single => f.write_str(scalar),
            Form::Packed(lanes) => write!(f, "Packed<{scalar}, {lanes}>"),
            Form::Complex => write!(f, "Complex<{scalar}>"),
        }
    }
}

/// Collects each leaf's texture format, in leaf order.
#[derive(Default)]
pub struct TextureFormats(pub(crate) Vec<Option<TextureFormat>>);

impl TextureFormats {
    pub(crate) fn leaf(&mut self, ty: LeafType) {
        self.0.push(ty.texture_format());
    }
}
