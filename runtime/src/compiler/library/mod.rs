//! The twins of std's and other crates' functions.
//!
//! They are written in the language of device code, in *families*: `#[library_family] impl Name { .. }`.
//! rustc does not type them, since the user's real call has been checked already. So one body serves every
//! type of its family, and the tests hold each against the real function. In a family:
//!
//! - a method is found by its receiver's value, in the families that [`families`] lists for it;
//! - `Name::function` calls another family, and `intrinsic::name` the compiler (`evaluate/intrinsic.rs`);
//! - a literal without a suffix has the type of the other operand or of the receiver, and else is a `usize`,
//!   or an `f64` if it is a float;
//! - a struct needs no declaration, and its methods are the family of its name;
//! - the declared types are only for the reader, except that a constructor must give `Self`, or a
//!   type around it such as `Option<Self>`;
//! - a `#[variadic]` function takes all its arguments as one tuple;
//! - an operator calls the function with its method's name, such as `add`, in the families of the first
//!   operand that is not a primitive. `is_equal_to` stands for an `==` that is not the derived one.
//!
//! The attribute's argument is a marker type. Users can call a family's `pub` functions on the types with its marker.

mod adapters;
mod any;
mod atomic;
mod choice;
mod complex;
mod float;
#[cfg(feature = "glam")]
mod glam;
#[cfg(feature = "half")]
mod half;
mod integer;
mod iterator;
#[cfg(any(feature = "glam", feature = "nalgebra"))]
mod lanes;
mod letter;
#[cfg(feature = "nalgebra")]
mod nalgebra;
mod range;
mod slice;
mod standard;
mod total;
mod wrapper;

use std::sync::LazyLock;

use device_elt_ir as ir;
use rustc_hash::FxHashMap;

use super::twin::{StandardImpl, decoded};
use super::type_name::TypeName;
use super::value::{Name, Step, Value};
use crate::element::Scalar;

/// The traits with the signature twins, for generated code to have in scope. Those for std's traits are
/// exported by name, for a call such as `Ord::max(a, b)`.
pub(crate) mod twins {
    pub use super::adapters::PeekableTwins as _;
    pub use super::any::{
        CloneTwins as __CloneTwins, IntoIteratorTwins as __IntoIteratorTwins, OrdTwins as __OrdTwins,
        PartialEqTwins as __PartialEqTwins, PartialOrdTwins as __PartialOrdTwins,
    };
    pub use super::atomic::{AtomicTwins as _, AtomicVectorTwins as _};
    pub use super::choice::{BoolTwins as _, OptionTwins as _, OrderingTwins as _, ResultTwins as _};
    pub use super::complex::ComplexTwins as _;
    pub use super::float::FloatTwins as _;
    #[cfg(feature = "glam")]
    pub use super::glam::twins::*;
    #[cfg(feature = "half")]
    pub use super::half::HalfTwins as _;
    pub use super::integer::IntegerTwins as _;
    pub use super::iterator::{DoubleEndedTwins as _, ExactSizeTwins as _, IteratorTwins as __IteratorTwins};
    pub use super::letter::{AsciiTwins as _, CharTwins as _};
    #[cfg(feature = "nalgebra")]
    pub use super::nalgebra::twins::*;
    pub use super::range::BoundsTwins as _;
    pub use super::slice::{ArrayTwins as _, SliceTwins as _};
    pub use super::standard::{DurationTwins as _, Ipv4AddrTwins as _, Ipv6AddrTwins as _};
    pub use super::wrapper::NonZeroTwins as _;
    pub use crate::compiler::sites::HeapTwins as _;
}

pub(crate) struct Family {
    name: &'static str,
    /// Each function's name and IR.
    functions: &'static [(&'static str, &'static [u8])],
}

inventory::collect!(Family);

/// Declares a family's marker, and gives it to some types.
macro_rules! family_marker {
    ($name:ident: $($([$($generics:tt)*])? for $ty:ty),* $(,)?) => {
        #[allow(missing_docs)]
        pub struct $name;
        $(
            #[diagnostic::do_not_recommend]
            impl<$($($generics)*)?> $crate::compiler::sites::InFamily<$name> for $ty {}
        )*
    };
}
pub(super) use family_marker;

/// Says that the library has the operators of these types.
macro_rules! built_in {
    ($($([$($generics:tt)*])? for $ty:ty),* $(,)?) => {
        $(impl<$($($generics)*)?> $crate::compiler::sites::BuiltIn for $ty {})*
    };
}
use built_in;

/// The families that serve a type, the most particular first.
fn families(ty: TypeName) -> Vec<&'static str> {
    const ITERATOR: [&str; 3] = ["Iterator", "DoubleEnded", "ExactSize"];
    const ANY: [&str; 5] = ["Clone", "PartialEq", "PartialOrd", "Ord", "IntoIterator"];
    let own = match ty.scalar() {
        Some(Scalar::Bool) => vec!["Bool"],
        Some(Scalar::Char) => vec!["Char", "Ascii"],
        Some(Scalar::U8) => vec!["Integer", "Ascii"],
        #[cfg(feature = "half")]
        Some(scalar) if scalar.is_half() => half::families(scalar),
        Some(scalar) if scalar.is_float() => vec!["Float"],
        Some(_) => vec!["Integer"],
        None if ty.0.starts_with('[') => vec!["Array", "Slice"],
        None if ty.0.starts_with('(') => vec!["Tuple"],
        #[cfg(feature = "glam")]
        None if ty.crate_name() == "glam" => glam::families(ty),
        #[cfg(feature = "nalgebra")]
        None if ty.crate_name() == "nalgebra" => nalgebra::families(ty),
        None if ty.is_users() && StandardImpl::find("next", ty, ty).is_none() => Vec::new(),
        None if ty.is_users() => ITERATOR.into(),
        None if ty.ident().starts_with("Range") => {
            [ty.ident(), "Bounds"].into_iter().chain(ITERATOR).collect()
        }
        None if function(ty.ident(), "next").is_some() => [ty.ident()].into_iter().chain(ITERATOR).collect(),
        None => vec![ty.ident()],
    };
    own.into_iter().chain(ANY).collect()
}

pub(super) fn find(ty: TypeName, name: &str) -> Option<&'static ir::Function> {
    families(ty).into_iter().find_map(|family| function(family, name))
}

pub(super) fn function(family: &str, name: &str) -> Option<&'static ir::Function> {
    decoded(functions_called(name).iter().find(|(known, _)| *known == family)?.1)
}

/// A family's name, and the IR of one of its functions.
type Member = (&'static str, &'static [u8]);

fn functions_called(name: &str) -> &'static [Member] {
    static BY_NAME: LazyLock<FxHashMap<&str, Vec<Member>>> = LazyLock::new(|| {
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for family in inventory::iter::<Family>() {
            for &(name, code) in family.functions {
                by_name.entry(name).or_default().push((family.name, code));
            }
        }
        by_name
    });
    BY_NAME.get(name).map_or(&[], Vec::as_slice)
}

/// The twin of the free function whose own type is `item`.
pub(super) fn free_function(item: TypeName) -> Option<&'static ir::Function> {
    match item.crate_name() {
        "core" | "std" => function("Mem", item.ident()),
        "num_complex" => function("Complex", item.ident()),
        "glam" => function("Vector", "new"),
        "nalgebra" => function("NalgebraFunctions", item.ident()),
        _ => None,
    }
}

/// Whether a method of this name takes `&mut self` in any family.
pub(super) fn may_change_receiver(name: &str) -> bool {
    let mut namesakes = functions_called(name).iter().filter_map(|(_, code)| decoded(code));
    namesakes.any(|function| function.receiver == Some(ir::Receiver::Mutable))
}

/// The type that a struct expression in a family builds.
pub(super) fn type_called(name: Name) -> TypeName {
    match name {
        "Complex" => TypeName(TypeName::of::<num_complex::Complex<f32>>().path()),
        "Range" => TypeName(TypeName::of::<std::ops::Range<()>>().path()),
        "RangeInclusive" => TypeName(TypeName::of::<std::ops::RangeInclusive<()>>().path()),
        "Duration" => TypeName::of::<std::time::Duration>(),
        "Ipv4Addr" => TypeName::of::<std::net::Ipv4Addr>(),
        "Ipv6Addr" => TypeName::of::<std::net::Ipv6Addr>(),
        #[cfg(feature = "nalgebra")]
        "Matrix" => TypeName(TypeName::of::<::nalgebra::Vector1<f32>>().path()),
        _ => TypeName(name),
    }
}

/// The field that a type's `Deref` leads to.
pub(super) fn dereferences_to(ty: TypeName) -> Option<Name> {
    match (ty.crate_name(), ty.ident()) {
        ("nalgebra", "Unit") => Some("value"),
        ("nalgebra", "Translation") => Some("vector"),
        _ => None,
    }
}

/// The way to a field that a value has through its `Deref`.
#[cfg_attr(not(any(feature = "glam", feature = "nalgebra")), expect(unused_variables))]
pub(super) fn field_path(value: &Value, name: Name) -> Option<Vec<Step>> {
    match value.type_name().crate_name() {
        #[cfg(feature = "glam")]
        "glam" => glam::field_path(value, name),
        #[cfg(feature = "nalgebra")]
        "nalgebra" => nalgebra::field_path(value, name),
        _ => None,
    }
}

/// The fields of a built-in struct, where they are not those of its stored form.
#[cfg_attr(not(any(feature = "glam", feature = "nalgebra")), expect(unused_variables))]
pub(super) fn real_fields(ty: TypeName, stored: &Value) -> Option<Vec<(Name, Value)>> {
    match ty.crate_name() {
        #[cfg(feature = "glam")]
        "glam" => glam::real_fields(ty, stored),
        #[cfg(feature = "nalgebra")]
        "nalgebra" => nalgebra::real_fields(ty, stored),
        _ => None,
    }
}

/// The names and types of a built-in struct's fields, as `template` makes them.
pub(super) fn field_types(ty: TypeName) -> Option<Vec<(Name, TypeName)>> {
    let item = ty.arguments().first().copied();
    match (ty.crate_name(), ty.ident()) {
        ("core", "Wrapping" | "Saturating") => Some(vec![("0", item?)]),
        ("core", "Duration") => Some(vec![("secs", TypeName("u64")), ("nanos", TypeName("u32"))]),
        ("core", "NonZero") => Some(vec![("value", item?)]),
        ("num_complex", "Complex") => Some(vec![("re", item?), ("im", item?)]),
        #[cfg(feature = "glam")]
        ("glam", _) => glam::field_types(ty),
        #[cfg(feature = "nalgebra")]
        ("nalgebra", _) => nalgebra::field_types(ty),
        _ => None,
    }
}
