//! The steps of a chain, as types. So a chain's type says which kernel it needs.

use super::closure::{Captures, Describe, DeviceClosure};
use super::inputs::Inputs;
use crate::compiler::Step;
use crate::error::Result;

/// The steps of a [`DeviceIter`](super::DeviceIter). Write `DeviceIter<impl Chain<Item = f32, Value = f32>>` to
/// take or return one.
pub trait Chain: Sealed {
    /// The type of the items that the next step's closure is given.
    type Item: 'static;
    /// The type of an item as an end such as `collect` returns it, with a copy in place of each reference to a row:
    /// `(usize, T)` for `iter().enumerate()`. After `map`, it is the same as `Item`.
    type Value;
}

pub trait Sealed {
    /// Whether a row may yield no item.
    const MAY_SKIP: bool;

    /// Adds the chain's arrays, captured values and steps to `inputs`, in order.
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()>;
}

/// A [`Chain`] that has an item for every row, since it has no filter.
#[diagnostic::on_unimplemented(
    message = "this chain may skip rows, so its items have no rows of their own",
    label = "call this before the `filter`, or `collect()` first"
)]
pub trait Indexed: Chain {}

/// Declares a step that follows one chain `C`, and has no closure.
macro_rules! plain_step {
    ($name:ident[$($generics:tt)*] where C: $bound:path => $item:ty, $value:ty) => {
        #[derive(Clone, Copy)]
        #[allow(unreachable_pub, reason = "only some steps are in public signatures")]
        pub struct $name<C>(pub(super) C);

        impl<C: $bound, $($generics)*> Chain for $name<C> {
            type Item = $item;
            type Value = $value;
        }

        impl<C: Indexed> Indexed for $name<C> where Self: Chain {}

        impl<C: Chain> Sealed for $name<C> {
            const MAY_SKIP: bool = C::MAY_SKIP;

            #[inline]
            fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
                self.0.add_to(inputs).map(|()| inputs.step(|| Step::$name))
            }
        }
    };
}

plain_step!(Enumerate[] where C: Chain => (usize, C::Item), (usize, C::Value));
plain_step!(Copied[T: 'static] where C: Chain<Item = &'static T> => T, T);
plain_step!(One[] where C: Chain => usize, usize);

/// Declares a step that follows one chain `C`, and calls a closure.
macro_rules! closure_step {
    ($name:ident($parameter:ty) -> $output:ty => $item:ty, $value:ty, skips: $skips:literal) => {
        #[allow(unreachable_pub, reason = "only some steps are in public signatures")]
        pub struct $name<C: Chain, R, V, F>(
            pub(super) C,
            pub(super) DeviceClosure<($parameter,), $output, V, F>,
            pub(super) std::marker::PhantomData<fn() -> R>,
        );

        impl<C: Chain + Clone, R, V: Clone, F: Clone> Clone for $name<C, R, V, F> {
            fn clone(&self) -> Self {
                Self(self.0.clone(), self.1.clone(), self.2)
            }
        }

        impl<C: Chain + Copy, R, V: Copy, F: Copy> Copy for $name<C, R, V, F> {}

        impl<C: Chain, R: 'static, V: Captures, F: Describe> Chain for $name<C, R, V, F> {
            type Item = $item;
            type Value = $value;
        }

        impl<C: Chain, R, V: Captures, F: Describe> Sealed for $name<C, R, V, F> {
            const MAY_SKIP: bool = C::MAY_SKIP || $skips;

            #[inline]
            fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
                self.0.add_to(inputs)?;
                if let Some(call) = self.1.add_to(inputs)? {
                    inputs.step(|| Step::$name(call));
                }
                Ok(())
            }
        }
    };
}

closure_step!(Map(C::Item) -> R => R, R, skips: false);
closure_step!(Filter(&'static C::Item) -> bool => C::Item, C::Value, skips: true);
closure_step!(FilterMap(C::Item) -> Option<R> => R, R, skips: true);
closure_step!(WithKey(&'static C::Item) -> R => (C::Item, R), (C::Value, R), skips: false);

impl<C: Indexed, R: 'static, V: Captures, F: Describe> Indexed for Map<C, R, V, F> {}

#[derive(Clone, Copy)]
pub struct Zip<A, B>(pub(super) A, pub(super) B);

impl<A: Chain, B: Chain> Chain for Zip<A, B> {
    type Item = (A::Item, B::Item);
    type Value = (A::Value, B::Value);
}

impl<A: Indexed, B: Indexed> Indexed for Zip<A, B> {}

impl<A: Chain, B: Chain> Sealed for Zip<A, B> {
    const MAY_SKIP: bool = A::MAY_SKIP || B::MAY_SKIP;

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
        self.0.add_to(inputs)?;
        self.1.add_to(inputs).map(|()| inputs.step(|| Step::Zip))
    }
}
