//! What the generated programs work with.

#![allow(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    clippy::cast_lossless,
    trivial_numeric_casts
)]

use renamed::{DeviceElt, device_fn};

/// A struct with fields of several kinds.
#[derive(DeviceElt, Clone, Copy, Debug, PartialEq, PartialOrd)]
#[device_elt(crate = "renamed")]
#[allow(missing_docs, reason = "the fields mean nothing")]
pub struct Record {
    pub small: u8,
    pub wide: i64,
    pub real: f32,
    pub flags: [bool; 2],
}

/// An enum with variants of each kind.
#[derive(DeviceElt, Clone, Copy, Debug, PartialEq, PartialOrd)]
#[device_elt(crate = "renamed")]
#[allow(missing_docs, reason = "the variants mean nothing")]
pub enum Shape {
    Empty,
    Dot(i16),
    Line { from: u32, to: f64 },
}

/// A hash of the values that a program has noted, which depends on their order.
#[derive(DeviceElt, Clone, Copy, Debug, Default, PartialEq)]
#[device_elt(crate = "renamed")]
pub struct Trace(u64);

#[device_fn(crate = "renamed")]
impl Trace {
    /// Adds a value.
    pub fn note(&mut self, value: impl Digest) {
        self.0 = mixed(self.0, value.digest());
    }
}

/// Adds a value to the trace, and gives it back.
#[device_fn(crate = "renamed")]
pub fn noted<T: Digest>(value: T, trace: &mut Trace) -> T {
    trace.note(value);
    value
}

#[device_fn(crate = "renamed")]
fn mixed(earlier: u64, later: u64) -> u64 {
    (earlier.rotate_left(23) ^ later).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1)
}

/// A value that can be noted.
#[device_fn(crate = "renamed")]
pub trait Digest: Copy {
    /// A hash of its bits. All NaNs have the same, since Rust does not specify their bits.
    fn digest(self) -> u64;
}

macro_rules! digests {
    ($([$($generics:tt)*] $ty:ty: |$value:ident| $digest:expr;)*) => {$(
        #[device_fn(crate = "renamed")]
        impl<$($generics)*> Digest for $ty {
            fn digest(self) -> u64 {
                let $value = self;
                $digest
            }
        }
    )*};
    ($($narrow:ty),*) => { digests!($([] $narrow: |number| number as u64;)*); };
}

digests! {
    [] u128: |number| mixed(number as u64, (number >> 64) as u64);
    [] i128: |number| number.cast_unsigned().digest();
    [] u64: |number| number;
    [] f32: |number| f64::from(number).digest();
    [] f64: |number| if number.is_nan() { 1 } else { number.to_bits() };
    [T: Digest] Option<T>: |option| option.map_or(0, |item| mixed(1, item.digest()));
    [A: Digest, B: Digest] (A, B): |pair| mixed(pair.0.digest(), pair.1.digest());
    [T: Digest, const N: usize] [T; N]: |items| items.into_iter().map(Digest::digest).fold(2, mixed);
    [] Record: |record| ((record.small, record.wide), (record.real, record.flags)).digest();
    [] Shape: |shape| match shape {
        Shape::Empty => 3,
        Shape::Dot(at) => at.digest(),
        Shape::Line { from, to } => (from, to).digest(),
    };
}
digests!(bool, u8, u16, u32, usize, i8, i16, i32, i64, isize);
