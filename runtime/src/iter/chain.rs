//! The steps of a chain, as types. So a chain's type says which kernel it needs.

use super::closure::{Captures, Describe, DeviceClosure};
use super::inputs::Inputs;
use crate::compiler::Step;
use crate::error::Result;

/// The steps of a [`DeviceIter`](super::DeviceIter). Write `DeviceIter<impl Chain<Item = f32>>` to take or
/// return one.
pub trait Chain: Sealed {
    /// What its closures are given.
    type Item;
}

pub trait Sealed {
    /// Adds its arrays, its captured values and its steps, in order.
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()>;
}

/// A chain that has an item for every row.
#[diagnostic::on_unimplemented(
    message = "this chain may have skipped rows, so it cannot be numbered or zipped",
    label = "call this before the `filter`, or `collect()` first"
)]
pub trait Indexed {}

#[derive(Clone, Copy)]
pub struct Enumerate<C>(pub(super) C);

impl<C: Chain> Chain for Enumerate<C> {
    type Item = (usize, C::Item);
}

impl<C: Chain> Sealed for Enumerate<C> {
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
        self.0.add_to(inputs).map(|()| inputs.step(|| Step::Enumerate))
    }
}

#[derive(Clone, Copy)]
pub struct Copied<C>(pub(super) C);

impl<C: Chain<Item = &'static T>, T: 'static> Chain for Copied<C> {
    type Item = T;
}

impl<C: Chain> Sealed for Copied<C> {
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
        self.0.add_to(inputs).map(|()| inputs.step(|| Step::Copied))
    }
}

#[derive(Clone, Copy)]
pub struct Zip<A, B>(pub(super) A, pub(super) B);

impl<A: Chain, B: Chain> Chain for Zip<A, B> {
    type Item = (A::Item, B::Item);
}

impl<A: Chain, B: Chain> Sealed for Zip<A, B> {
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
        self.0.add_to(inputs)?;
        self.1.add_to(inputs).map(|()| inputs.step(|| Step::Zip))
    }
}

pub struct Map<C: Chain, R, V, F>(pub(super) C, pub(super) DeviceClosure<(C::Item,), R, V, F>);

impl<C: Chain, R, V: Captures, F: Describe> Chain for Map<C, R, V, F> {
    type Item = R;
}

impl<C: Chain, R, V: Captures, F: Describe> Sealed for Map<C, R, V, F> {
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
        self.0.add_to(inputs)?;
        let call = self.1.add_to(inputs)?;
        call.into_iter().for_each(|call| inputs.step(|| Step::Map(call)));
        Ok(())
    }
}

impl<C> Indexed for Enumerate<C> {}
impl<A, B> Indexed for Zip<A, B> {}
impl<C: Indexed> Indexed for Copied<C> {}
impl<C: Chain + Indexed, R, V, F> Indexed for Map<C, R, V, F> {}
