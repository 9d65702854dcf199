//! Where chains start.

use super::DeviceIter;
use super::chain::{Chain, Indexed, Sealed};
use super::inputs::Inputs;
use super::lists::{Interleaved, OwnLists, Ragged};
use crate::array::{ArrayBase, Reborrow, Storage, StorageMut, View, ViewMut, volume};
use crate::compiler::{Access, Step};
use crate::element::DeviceElt;
use crate::error::Result;
use crate::memory::Stream;

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// A chain of `&T`, over all its elements.
    pub fn iter<'s, 'a>(&'s self) -> DeviceIter<Iter<'a, T>>
    where
        S: Reborrow<'s, 'a>,
    {
        DeviceIter::new(Iter(self.reborrow()))
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// A chain of `&mut T`. Only the fields that its closures assign are stored.
    pub fn iter_mut(&mut self) -> DeviceIter<IterMut<'_, T>> {
        DeviceIter::new(IterMut(self.as_view_mut()))
    }
}

impl Stream {
    /// A chain of the numbers `0..len`, which works on this stream.
    pub fn indices(&self, len: usize) -> DeviceIter<Indices<'_, 1>> {
        DeviceIter::new(Indices { stream: self, shape: [len] })
    }
}

pub struct Iter<'a, T>(View<'a, T>);

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Iter<'_, T> {}

impl<T: DeviceElt> Chain for Iter<'_, T> {
    type Item = &'static T;
    type Value = T;
}

impl<T: DeviceElt> Sealed for Iter<'_, T> {
    const MAY_SKIP: bool = false;

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
        inputs.rows(&self.0, Access::ReadOwn).map(|array| inputs.step(|| Step::Rows(array)))
    }
}

pub struct IterMut<'a, T>(ViewMut<'a, T>);

impl<T: DeviceElt> Chain for IterMut<'_, T> {
    type Item = &'static mut T;
    type Value = T;
}

impl<T: DeviceElt> Sealed for IterMut<'_, T> {
    const MAY_SKIP: bool = false;

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
        inputs.rows(&self.0, Access::WriteOwn).map(|array| inputs.step(|| Step::Rows(array)))
    }
}

/// The flat indices of a shape.
#[derive(Clone, Copy)]
pub struct Indices<'a, const RANK: usize> {
    pub(super) stream: &'a Stream,
    pub(super) shape: [usize; RANK],
}

impl<const RANK: usize> Chain for Indices<'_, RANK> {
    type Item = usize;
    type Value = usize;
}

impl<const RANK: usize> Sealed for Indices<'_, RANK> {
    const MAY_SKIP: bool = false;

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<()> {
        inputs.source(self.stream, &self.shape, volume(&self.shape)?).map(|()| inputs.step(|| Step::Indices))
    }
}

impl<T: DeviceElt> Indexed for Iter<'_, T> {}
impl<T: DeviceElt> Indexed for IterMut<'_, T> {}
impl<const RANK: usize> Indexed for Indices<'_, RANK> {}

/// What [`zip`](DeviceIter::zip) takes: a chain, a view, or a reference to an array or to lists.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a chain, a view or a reference to a device array")]
pub trait IntoDeviceIter {
    /// The steps of the resulting chain.
    type Chain: Chain;

    /// Turns this into a chain.
    fn into_device_iter(self) -> DeviceIter<Self::Chain>;
}

macro_rules! into_device_iter {
    ($([$($generics:tt)*] $ty:ty => $chain:ty, |$this:ident| $convert:expr;)*) => {$(
        impl<$($generics)*> IntoDeviceIter for $ty {
            type Chain = $chain;

            fn into_device_iter(self) -> DeviceIter<$chain> {
                let $this = self;
                $convert
            }
        }
    )*};
}

into_device_iter! {
    [C: Chain] DeviceIter<C> => C, |chain| chain;
    ['a, T: DeviceElt] &'a Ragged<T> => OwnLists<'a, T, false>, |lists| lists.iter();
    ['a, T: DeviceElt] &'a mut Ragged<T> => OwnLists<'a, T, true>, |lists| lists.iter_mut();
    ['a, T: DeviceElt] &'a Interleaved<T> => OwnLists<'a, T, false>, |lists| lists.iter();
    ['a, T: DeviceElt] &'a mut Interleaved<T> => OwnLists<'a, T, true>, |lists| lists.iter_mut();
    ['a, T: DeviceElt] View<'a, T> => Iter<'a, T>, |view| DeviceIter::new(Iter(view));
    ['a, T: DeviceElt] ViewMut<'a, T> => IterMut<'a, T>, |view| DeviceIter::new(IterMut(view));
    ['a, T: DeviceElt, S: Storage] &'a ArrayBase<T, S> => Iter<'a, T>, |array| array.as_view().iter();
    ['a, T: DeviceElt, S: StorageMut] &'a mut ArrayBase<T, S> => IterMut<'a, T>, |array| array.iter_mut();
}
