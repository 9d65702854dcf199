//! Odd but legal definitions, which must derive without a warning, and then work.

#![deny(warnings, clippy::pedantic, missing_debug_implementations, unnameable_types, unused_qualifications)]
#![forbid(unsafe_code, missing_docs, dead_code)]

use std::fmt::Debug;
use std::marker::PhantomData;

use device_elt::{Device, DeviceArray, DeviceElt, Layout};

extern crate device_elt as renamed;

/// Checks the leaves, and that the value comes back.
fn check<T: DeviceElt + Debug + PartialEq>(value: T, paths: &[&str]) {
    assert!(Layout::of::<T>().leaves().iter().map(device_elt::Leaf::path).eq(paths.iter().copied()));
    let values = [value];
    assert_eq!(DeviceArray::from_slice(&Device::host().unwrap(), &values).unwrap().to_vec().unwrap(), values);
}

/// Has an associated type.
pub trait Precision {
    /// The type that is stored.
    type Scalar;
}

/// Is never stored itself.
#[derive(Debug, PartialEq)]
pub struct Single;

impl Precision for Single {
    type Scalar = f32;
}

#[derive(DeviceElt, Debug, PartialEq)]
struct Private<T>(T);

/// Has generics of every kind, and private field types.
#[derive(DeviceElt, Debug, PartialEq)]
pub struct Generic<P = Single, const N: usize = 2, M: ?Sized = str>
where
    P: Precision,
    Self: Sized,
{
    /// Is public.
    pub values: [P::Scalar; N],
    hidden: Private<<P as Precision>::Scalar>,
    plain: Private<u8>,
    marker: PhantomData<M>,
    own: PhantomData<fn() -> Self>,
}

#[test]
fn generics_of_every_kind() {
    let value: Generic = Generic {
        values: [1.0, 2.0],
        hidden: Private(3.0),
        plain: Private(4),
        marker: PhantomData,
        own: PhantomData,
    };
    check(value, &["values.0", "values.1", "hidden.0", "plain.0"]);
}

#[test]
fn self_in_field_types_and_a_written_bound() {
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Own([u8; Self::LEN], <Self as Precision>::Scalar);
    impl Own {
        const LEN: usize = 1;
    }
    impl Precision for Own {
        type Scalar = i16;
    }
    #[derive(DeviceElt, Debug, PartialEq)]
    #[device_elt(bound = "T: DeviceElt, S: Default")]
    enum Bound<T, S> {
        Kept(Option<T>),
        Skipped(#[device_elt(skip)] S),
    }

    check(Own([1], 2), &["0.0", "1"]);
    check(Bound::<u8, String>::Kept(Some(1)), &["tag", "Kept.0.tag", "Kept.0.Some.0"]);
    check(Bound::<(), String>::Skipped(String::new()), &["tag", "Kept.0.tag"]);
}

#[test]
fn representations_destructors_and_other_attributes() {
    #[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed(2))]
    struct Tight<T: Copy>(u8, T, #[device_elt(stored_as = u64)] u32);
    #[derive(DeviceElt, Debug, PartialEq)]
    #[repr(align(128))]
    #[non_exhaustive]
    enum Loose {
        #[rustfmt::skip]
        Only {
            /// Has a doc comment.
            r#type: u8,
            #[cfg(any())]
            absent: String,
        },
    }
    impl Drop for Loose {
        fn drop(&mut self) {}
    }
    #[derive(DeviceElt, Debug, PartialEq, thiserror::Error)]
    #[error("level {level}")]
    struct Flags {
        level: u8,
    }
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Unit;

    check(Tight(1, 2.0, 3), &["0", "1", "2"]);
    check(Loose::Only { r#type: 1 }, &["tag", "Only.type"]);
    check(Flags { level: 1 }, &["level"]);
    check(Unit, &[]);
}

#[test]
fn methods_of_the_users_own_are_not_hidden() {
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Register(u8);
    impl Register {
        fn write(&mut self, value: u8) {
            self.0 = value;
        }
    }
    let mut register = Register(0);
    register.write(3);
    check(register, &["0"]);
}

#[test]
fn types_that_name_each_other() {
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Id<T: DeviceElt>(u32, #[device_elt(skip)] PhantomData<T>);
    type EdgeId = Id<Edge>;
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Vertex(EdgeId);
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Edge(Id<Vertex>, EdgeId);
    #[derive(DeviceElt)]
    struct Watched(u8, #[device_elt(skip)] PhantomData<fn(renamed::Fields<'_, Watched>)>);

    assert_eq!(Layout::of::<Watched>().row_bytes(), 1);
    check(Vertex(Id(1, PhantomData)), &["0.0"]);
    check(Edge(Id(2, PhantomData), Id(3, PhantomData)), &["0.0", "1.0"]);
}

#[test]
fn types_made_by_macros() {
    macro_rules! declare {
        ($name:ident, $field:ident: $ty:ty) => {
            #[derive(DeviceElt, Debug, PartialEq)]
            struct $name<T> {
                $field: $ty,
                twice: (T, T),
            }
        };
    }
    macro_rules! pair {
        ($ty:ty) => {
            ($ty, $ty)
        };
    }
    // The standard derives refuse a macro as a generic field's type, so it cannot go through `check`.
    #[derive(DeviceElt)]
    struct Paired<T>(pair!(T));

    declare!(Made, given: [u8; 1]);
    assert_eq!(Layout::of::<Paired<u16>>().row_bytes(), 4);
    check(Made { given: [1], twice: (2, 3) }, &["given.0", "twice.0", "twice.1"]);
}

#[no_implicit_prelude]
mod hostile {
    #![expect(non_camel_case_types, non_upper_case_globals)]

    macro_rules! shadow {
        ($($name:ident)*) => {
            $(pub(super) struct $name;)*
            pub(super) const SHADOWS: ($($name,)*) = ($($name,)*);
        };
    }
    shadow!(Option Some None Result Ok Err Default From TryFrom Clone Send Sync PhantomData usize u8 u64 str core device_elt DeviceElt row P);
    pub(super) const columns: () = ();

    #[derive(crate::renamed::DeviceElt, ::core::fmt::Debug, ::core::cmp::PartialEq)]
    #[device_elt(crate = "crate::renamed")]
    pub(super) enum Hostile<T> {
        Columns(T, #[device_elt(skip)] i8),
        Fields {
            #[device_elt(stored_as = i64)]
            narrow: i32,
        },
    }
}

#[test]
fn a_module_without_the_prelude_and_with_shadowed_names() {
    let _ = (hostile::SHADOWS, hostile::columns);
    let paths = ["tag", "Columns.0", "Fields.narrow"];
    check(hostile::Hostile::Columns(1.5, 0), &paths);
    check(hostile::Hostile::<f32>::Fields { narrow: -1 }, &paths);
}
