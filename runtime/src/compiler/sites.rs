//! The helpers that a twin's unreachable copy of a body calls; the macros' `lower/sites.rs` explains that
//! copy. The functions here are only typed, and never run. Each site's *type* then implements [`Sites`].

#![allow(missing_docs, reason = "only generated code names these items")]

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::mem::needs_drop;

use device_elt_ir::name_number;

use super::library::family_marker;
use super::twin::{Constant, Data, ElementType, Finding, HostComparison, Site, Twin};
use super::type_name::TypeName;
use crate::element::{DeviceElt, read_value};

const EQ: u64 = name_number("eq");
const PARTIAL_CMP: u64 = name_number("partial_cmp");
const INDEX: u64 = name_number("index");
const INDEX_MUT: u64 = name_number("index_mut");

pub type Slot<T> = fn(T) -> (T,);

pub fn stop() -> ! {
    unreachable!("a twin's copy of a body is never run")
}

pub fn value<T>(_: Slot<T>) -> T {
    stop()
}

pub fn at<'a, T: ?Sized>(_: Slot<T>) -> &'a mut T {
    stop()
}

pub fn expectant<T>(_: Slot<T>, _: T) -> T {
    stop()
}

pub fn place<T: ?Sized>(_: Slot<T>, _: &T) -> &mut T {
    stop()
}

pub fn slot_of<T>() -> Slot<T> {
    stop()
}

pub fn read<T>(_: &T) -> (T,) {
    stop()
}

/// The type of one site, or of a tuple of sites. It hands the runtime what rustc has found there.
pub trait Sites {
    fn add_to(sites: &mut Vec<Site>);
}

/// Carries the type of the sites out of the unreachable code.
pub struct SiteList<S>(PhantomData<fn() -> S>);

impl<S: Sites> SiteList<S> {
    #[expect(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn are(&self, _: S) -> ! {
        stop()
    }

    pub fn complete(&self, mut twin: Twin) -> Twin {
        S::add_to(&mut twin.sites);
        twin
    }
}

macro_rules! tuples {
    ($($item:ident)*) => {
        impl<$($item: Sites),*> Sites for ($($item,)*) {
            fn add_to(_sites: &mut Vec<Site>) {
                $($item::add_to(_sites);)*
            }
        }
    };
}

tuples!();
tuples!(A);
tuples!(A B);
tuples!(A B C);
tuples!(A B C D);
tuples!(A B C D E);
tuples!(A B C D E F);
tuples!(A B C D E F G);
tuples!(A B C D E F G H);

/// Declares a type that is one site.
macro_rules! site {
    ($name:ident[$($parameters:tt)*][$($arguments:tt)*] holds $held:ty where [$($bounds:tt)*] => $finding:expr) => {
        pub struct $name<$($parameters)*>(PhantomData<$held>);

        impl<$($parameters)*> Sites for $name<$($arguments)*> where $($bounds)* {
            fn add_to(sites: &mut Vec<Site>) {
                sites.push(Site($finding));
            }
        }
    };
}

impl<T: ?Sized> Sites for Slot<T> {
    fn add_to(sites: &mut Vec<Site>) {
        sites.push(Site(Finding::Type { name: TypeName::of::<T>(), needs_drop: needs_drop::<T>() }));
    }
}

// Calls.

/// Holds the body twin of the function whose name hashes to `NAME`. `Arguments` tells the function's instances apart.
#[diagnostic::on_unimplemented(
    message = "device code needs to know here that this is a `{Self}`",
    label = "name the type, as in `T::from(..)`"
)]
pub trait HasTwin<const NAME: u64, Arguments: ?Sized> {
    fn __twin() -> Twin;
}

site!(Key[T: ?Sized, const NAME: u64, A: ?Sized][T, NAME, A] holds (*const T, *const A)
    where [T: HasTwin<NAME, A>] => Finding::Twin(T::__twin));
site!(InLibrary[T: ?Sized][T] holds *const T where [] => Finding::Library(TypeName::of::<T>()));

/// A wrapper for each type of const parameter, so that a const argument can be passed as a type.
#[allow(non_camel_case_types)]
pub mod constants {
    macro_rules! constants {
        ($($ty:ident)*) => { $(pub struct $ty<const VALUE: core::primitive::$ty>;)* };
    }
    constants!(bool char i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
}

/// A type that has the twins of the library's family with this marker. Each twin also declares its callees' names for
/// the family `()`, which no type is in, so that a missing twin gets the message below. rustc gives that message only
/// if all candidates have failed on the same trait, which is why all families share this trait.
#[diagnostic::on_unimplemented(
    message = "device code cannot call this function, which has no twin",
    label = "no twin",
    note = "if it is yours, put `#[device_fn]` on its `impl`, and on its `trait` if it has one",
    note = "if it is another crate's, the manual's `rust-library.md` lists those that have twins; \
            write what it does in a `#[device_fn]` of your own"
)]
pub trait InFamily<Marker> {}

/// Stands in for the type that `#[device_fn]` puts beside a free function, where the function has none.
pub struct NoFunctionTwin;
/// Like `NoFunctionTwin`, for a function whose twin may be in the library.
pub struct LibraryFunction;

impl NoFunctionTwin {
    pub fn __path_twin_of_call(_: impl Sized, _: impl Sized) -> Self {
        stop()
    }
}

impl LibraryFunction {
    pub fn __path_twin_of_call(_: impl Sized, _: impl Sized) -> InLibrary<()> {
        stop()
    }
}

#[diagnostic::on_unimplemented(
    message = "device code cannot call this function, which has no twin",
    label = "no twin",
    note = "put `#[device_fn]` on the function"
)]
pub trait FunctionTwin: Sites {}

#[diagnostic::do_not_recommend]
impl<T: HasTwin<NAME, A> + ?Sized, const NAME: u64, A: ?Sized> FunctionTwin for Key<T, NAME, A> {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized> FunctionTwin for InLibrary<T> {}

/// `NoFunctionTwin` counts as a site, so that rustc reports nothing but the missing twin.
impl Sites for NoFunctionTwin {
    fn add_to(_: &mut Vec<Site>) {}
}

pub fn twin_found<S: FunctionTwin>(_: S) -> S {
    stop()
}

/// The parameters and result of a function that is passed as a value.
#[diagnostic::on_unimplemented(
    message = "in device code, a function that takes a closure or is passed as a value has at most 16 parameters",
    label = "put some of them in a struct"
)]
pub trait Signature<Arguments, R> {}

pub trait First<T> {}

impl<Function: FnOnce() -> R, R> Signature<(), R> for Function {}
impl First<()> for () {}

/// Implements `Signature` and `First` for this many parameters, and for each smaller number.
macro_rules! signatures {
    () => {};
    ($first:ident $($other:ident)*) => {
        impl<Function, R, $first, $($other),*> Signature<($first, $($other),*), R> for Function
        where
            Function: FnOnce($first, $($other),*) -> R,
        {
        }

        impl<$first, $($other),*> First<$first> for ($first, $($other),*) {}

        signatures!($($other)*);
    };
}

signatures!(A B C D E F G H I J K L M N O P);

pub fn signature<F: Signature<A, R>, A: First<T>, T, R>(_: Slot<F>, _: Slot<T>, _: Slot<R>) -> Slot<F> {
    stop()
}

pub fn arguments<F: Signature<A, R>, A, R>(_: Slot<F>) -> A {
    stop()
}

// Operators.

#[diagnostic::on_unimplemented(
    message = "device code cannot use this operator on `{Self}`, since it has no twin",
    label = "no twin",
    note = "put `#[device_fn]` on the operator's `impl`; for a generic parameter, put it on the trait that \
            has the operator as a supertrait"
)]
pub trait Operator<const METHOD: u64, Right> {
    type __Site: Sites;
}

/// A type whose operators the library has.
pub trait BuiltIn {}

impl<T: BuiltIn + ?Sized> BuiltIn for &T {}

#[diagnostic::do_not_recommend]
impl<const METHOD: u64, Left: BuiltIn, Right: BuiltIn> Operator<METHOD, Right> for Left {
    type __Site = InLibrary<Left>;
}

pub fn binary<const METHOD: u64, L: Operator<METHOD, R>, R>(_: Slot<L>, _: Slot<R>) -> L::__Site {
    stop()
}

pub fn unary<const METHOD: u64, T: Operator<METHOD, ()>>(_: Slot<T>) -> T::__Site {
    stop()
}

// Probes, which ask whether a type has an impl without requiring one. Method lookup on `&&&probe` tries the
// impl for `&&Probe` first, then `&Probe`, then `Probe`, and takes the first whose bounds hold.

pub fn probe<const METHOD: u64, A: ?Sized, B: ?Sized>(_: Slot<A>, _: Slot<B>) -> Probe<METHOD, A, B> {
    stop()
}

fn probed<A: ?Sized, B: ?Sized>(twin: Option<fn() -> Twin>, on_host: Option<HostComparison>) -> Finding {
    Finding::Probe { this: TypeName::of::<A>(), other: TypeName::of::<B>(), twin, on_host }
}

fn on_host<T: DeviceElt>(compare: fn([&[u8]; 2]) -> Option<Option<Ordering>>) -> Finding {
    probed::<T, T>(None, Some(HostComparison { ty: ElementType::of::<T>(), compare }))
}

fn read_both<T: DeviceElt>([left, right]: [&[u8]; 2]) -> Option<(T, T)> {
    Some((read_value(left, 0).ok()?, read_value(right, 0).ok()?))
}

site!(Probe[const METHOD: u64, A: ?Sized, B: ?Sized][METHOD, A, B] holds (*const A, *const B)
    where [] => probed::<A, B>(None, None));
site!(WithTwin[const METHOD: u64, A: ?Sized, B: ?Sized][METHOD, A, B] holds (*const A, *const B)
    where [A: HasTwin<METHOD, B>] => probed::<A, B>(Some(A::__twin), None));
site!(HostEq[T][T] holds T where [T: DeviceElt + PartialEq]
    => on_host::<T>(|rows| read_both::<T>(rows).map(|(left, right)| (left == right).then_some(Ordering::Equal))));
site!(HostOrder[T][T] holds T where [T: DeviceElt + PartialOrd]
    => on_host::<T>(|rows| read_both::<T>(rows).map(|(left, right)| left.partial_cmp(&right))));

/// Declares a trait with one method, which gives `$site` for the types that `$ty` matches.
macro_rules! probes {
    ($($name:ident::$method:ident[$($generics:tt)*] for $ty:ty => $site:ty;)*) => {
        $(
            pub trait $name {
                type Site;
                fn $method(&self) -> Self::Site {
                    stop()
                }
            }

            impl<$($generics)*> $name for $ty {
                type Site = $site;
            }
        )*

        /// The probes' traits, to be in scope.
        pub(crate) mod probes {
            pub use super::{$($name as _),*};
        }
    };
}

probes! {
    FindsTwin::__found[const M: u64, A: HasTwin<M, B> + ?Sized, B: ?Sized] for &&Probe<M, A, B> => WithTwin<M, A, B>;
    FindsEq::__found[T: DeviceElt + PartialEq] for &Probe<EQ, T, T> => HostEq<T>;
    FindsEqBehind::__found[T: DeviceElt + PartialEq] for &Probe<EQ, &T, &T> => HostEq<T>;
    FindsOrder::__found[T: DeviceElt + PartialOrd] for &Probe<PARTIAL_CMP, T, T> => HostOrder<T>;
    FindsOrderBehind::__found[T: DeviceElt + PartialOrd] for &Probe<PARTIAL_CMP, &T, &T> => HostOrder<T>;
    FindsNothing::__found[const M: u64, A: ?Sized, B: ?Sized] for Probe<M, A, B> => Probe<M, A, B>;
    DescribesElement::__described[T: DeviceElt] for &TypeOf<T> => Element<T>;
    DescribesOther::__described[T: ?Sized] for TypeOf<T> => Slot<T>;
    FindsDefault::__default[T: DeviceElt + Default] for &TypeOf<T> => DefaultOf<T>;
    FindsNoDefault::__default[T] for TypeOf<T> => Slot<T>;
    FindsHeap::__storage[T: InFamily<OnHeap> + ?Sized] for &TypeOf<T> => TypeOf<T>;
    FindsInline::__storage[T: ?Sized] for TypeOf<T> => ();
}

/// Indexing and comparing see through references.
macro_rules! through_references {
    ($($method:ident: $this:ty, $other:ty;)*) => {$(
        impl<A: HasTwin<$method, B> + ?Sized, B> HasTwin<$method, $other> for $this {
            fn __twin() -> Twin {
                A::__twin()
            }
        }
    )*};
}

through_references! {
    INDEX: &A, B;
    INDEX: &mut A, B;
    INDEX_MUT: &mut A, B;
    EQ: &A, &B;
    PARTIAL_CMP: &A, &B;
}

// Types and values.

pub struct TypeOf<T: ?Sized>(PhantomData<T>);

pub fn type_of<T: ?Sized>(_: Slot<T>) -> TypeOf<T> {
    stop()
}

pub fn named_type<T: ?Sized>() -> TypeOf<T> {
    stop()
}

site!(Element[T][T] holds T where [T: DeviceElt]
    => Finding::Element { ty: ElementType::of::<T>(), needs_drop: needs_drop::<T>() });
site!(DefaultOf[T][T] holds T where [T: DeviceElt + Default]
    => Finding::Default(|| Constant(Data::element(&T::default()))));

#[diagnostic::on_unimplemented(
    message = "device code has default values only of element types",
    label = "derive `DeviceElt` for this type, or write the value out"
)]
pub trait HasDefault {}

#[diagnostic::do_not_recommend]
impl<T> HasDefault for DefaultOf<T> {}

pub fn has_default<S: HasDefault>(_: S) -> S {
    stop()
}

family_marker!(OnHeap:
    for String, [T] for Vec<T>, [T] for VecDeque<T>, [T] for BTreeSet<T>, [K, V] for BTreeMap<K, V>,
    [T, S] for HashSet<T, S>, [K, V, S] for HashMap<K, V, S>,
    [T: ?Sized] for Box<T>, [T: ?Sized] for std::rc::Rc<T>, [T: ?Sized] for std::sync::Arc<T>,
);

/// Lets `Box::new` be refused for the heap, and not for its missing twin.
pub trait HeapTwins: Sized {
    fn __path_twin_of_new(_: impl Sized, _: Self) -> Slot<()>
    where
        Self: NotOnHeap,
    {
        stop()
    }
}

impl<T: InFamily<OnHeap>> HeapTwins for T {}

#[diagnostic::on_unimplemented(message = "device code has no heap", label = "use an array or a slice")]
pub trait NotOnHeap {}

#[diagnostic::do_not_recommend]
impl NotOnHeap for () {}

pub fn not_on_heap(_: impl NotOnHeap) -> Slot<()> {
    stop()
}

/// A type whose constants can go to a device. `How` only keeps the impls apart, and is inferred.
#[diagnostic::on_unimplemented(
    message = "a constant of type `{Self}` cannot go to a device",
    label = "not a `DeviceElt`, nor a reference to some"
)]
pub trait Encode<How> {
    fn encode(&self) -> Constant;
}

#[diagnostic::do_not_recommend]
impl<T: DeviceElt> Encode<()> for T {
    fn encode(&self) -> Constant {
        Constant(Data::element(self))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Encode<How>, How> Encode<[How; 0]> for [T] {
    fn encode(&self) -> Constant {
        Constant(Data::Items(self.iter().map(|item| item.encode().0).collect()))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Encode<How> + ?Sized, How> Encode<(How,)> for &T {
    fn encode(&self) -> Constant {
        Constant(Data::Reference(Box::new(T::encode(self).0)))
    }
}

#[diagnostic::do_not_recommend]
impl Encode<char> for &'static str {
    fn encode(&self) -> Constant {
        Constant(Data::Text(self))
    }
}

pub fn encode<T: Encode<How>, How>(value: &T) -> Constant {
    value.encode()
}
