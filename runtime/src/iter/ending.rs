//! The ends of a chain, as types. With the chain's type, they say which kernel it needs.

use std::marker::PhantomData;

use device_elt_ir::{Arithmetic, name_number};

use super::chain::Chain;
use super::closure::{Captures, Describe, DeviceClosure};
use super::inputs::Inputs;
use crate::compiler::sites::{Operator, Sites};
use crate::compiler::{Captured, Combination, ElementType, End};
use crate::element::DeviceElt;
use crate::error::Result;

pub(super) trait Ending {
    /// The element type of the end's results.
    type Output: DeviceElt;

    /// Adds what the end captures to `inputs`. It may give `None` unless the inputs are being described.
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Option<End>>;
}

/// How two items of type `Item` become one.
pub(super) trait Combine {
    type Item: DeviceElt;

    /// As for [`Ending::add_to`].
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Option<Combination>>;
}

/// Stores the items of the chain `C`. With `COUNTS` it gives their number even if no row can be skipped.
pub(super) struct Collect<C, const COUNTS: bool>(pub(super) PhantomData<C>);

impl<C: Chain<Value: DeviceElt>, const COUNTS: bool> Ending for Collect<C, COUNTS> {
    type Output = C::Value;

    fn add_to(&self, _: &mut Inputs<'_>) -> Result<Option<End>> {
        Ok(Some(if COUNTS || C::MAY_SKIP { End::Compact } else { End::Store }))
    }
}

/// Stores nothing. The chain's items are `()`.
pub(super) struct Discard;

impl Ending for Discard {
    type Output = ();

    fn add_to(&self, _: &mut Inputs<'_>) -> Result<Option<End>> {
        Ok(Some(End::Store))
    }
}

pub(super) struct Running<How>(pub(super) How);

impl<How: Combine> Ending for Running<How> {
    type Output = How::Item;

    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Option<End>> {
        Ok(self.0.add_to(inputs)?.map(End::Scan))
    }
}

pub(super) struct Total<How: Combine> {
    pub(super) identity: How::Item,
    pub(super) combine: How,
}

impl<How: Combine> Ending for Total<How> {
    type Output = How::Item;

    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Option<End>> {
        let identity = Captured::Value(ElementType::of::<How::Item>(), inputs.value(&self.identity));
        Ok(self.combine.add_to(inputs)?.map(|combination| End::Reduce(combination, identity)))
    }
}

/// The [`Total`] of each list.
pub(super) struct ByList<How: Combine>(pub(super) Total<How>);

impl<How: Combine> Ending for ByList<How> {
    type Output = How::Item;

    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Option<End>> {
        Ok(self.0.add_to(inputs)?.map(|end| match end {
            End::Reduce(combination, identity) => End::ReduceLists(combination, identity),
            other => other,
        }))
    }
}

pub(super) struct Histogram {
    pub(super) bins: usize,
}

impl Ending for Histogram {
    type Output = ();

    fn add_to(&self, inputs: &mut Inputs<'_>) -> Result<Option<End>> {
        Ok(Some(End::Histogram(Captured::Value(ElementType::of::<usize>(), inputs.value(&self.bins)))))
    }
}

pub(super) struct Extreme<T, const IS_GREATEST: bool, const HAS_KEY: bool>(pub(super) PhantomData<T>);

impl<T: DeviceElt, const IS_GREATEST: bool, const HAS_KEY: bool> Ending for Extreme<T, IS_GREATEST, HAS_KEY> {
    type Output = Option<T>;

    fn add_to(&self, _: &mut Inputs<'_>) -> Result<Option<End>> {
        Ok(Some(End::Extreme { is_greatest: IS_GREATEST, has_key: HAS_KEY }))
    }
}

const ADD: u64 = name_number("add");

/// A type that a chain can [`sum`](super::DeviceIter::sum): a number, a vector, or an element type of your own
/// with a `Sum` and a `#[device_fn] impl Add`. The `Sum` impl is used only to get the zero.
#[diagnostic::on_unimplemented(
    message = "a chain cannot sum items of type `{Self}`",
    note = "give it a `Sum` and a `#[device_fn] impl Add`, or call `reduce`"
)]
pub trait Summand: DeviceElt + std::iter::Sum + Operator<ADD, Self> {}

#[diagnostic::do_not_recommend]
impl<T: DeviceElt + std::iter::Sum + Operator<ADD, T>> Summand for T {}

pub(super) struct Add<T>(pub(super) PhantomData<T>);

impl<T: Summand> Combine for Add<T> {
    type Item = T;

    fn add_to(&self, inputs: &mut Inputs<'_>) -> Result<Option<Combination>> {
        Ok(inputs.is_describing().then(|| {
            if cfg!(debug_assertions) && ElementType::of::<T>().is_integer() {
                return Combination::CheckedSum;
            }
            let mut sites = Vec::new();
            <T as Operator<ADD, T>>::__Site::add_to(&mut sites);
            Combination::Operator(Arithmetic::Add, sites.pop())
        }))
    }
}

/// A sum of ones, which cannot overflow.
pub(super) struct Count;

impl Combine for Count {
    type Item = usize;

    fn add_to(&self, _: &mut Inputs<'_>) -> Result<Option<Combination>> {
        Ok(Some(Combination::Operator(Arithmetic::Add, None)))
    }
}

/// `&` if `IS_ALL`, and otherwise `|`.
pub(super) struct Logic<const IS_ALL: bool>;

impl<const IS_ALL: bool> Combine for Logic<IS_ALL> {
    type Item = bool;

    fn add_to(&self, _: &mut Inputs<'_>) -> Result<Option<Combination>> {
        Ok(Some(Combination::Operator(if IS_ALL { Arithmetic::BitAnd } else { Arithmetic::BitOr }, None)))
    }
}

impl<T: DeviceElt, V: Captures, F: Describe> Combine for DeviceClosure<(T, T), T, V, F> {
    type Item = T;

    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Option<Combination>> {
        Ok(DeviceClosure::add_to(self, inputs)?.map(Combination::Closure))
    }
}
