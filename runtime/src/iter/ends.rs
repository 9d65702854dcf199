//! The ends of a chain.

use super::DeviceIter;
use super::chain::Chain;
use super::closure::{Captures, Describe, DeviceClosure};
use super::inputs::Inputs;
use super::launch::{Job, run, translate};
use crate::array::{DeviceArray, ViewMut};
use crate::compiler::{Access, End};
use crate::element::DeviceElt;
use crate::error::Result;

struct ForEach<C>(DeviceIter<C>);

impl<C: Chain> Job for ForEach<C> {
    fn has_fast_math(&self) -> bool {
        self.0.has_fast_math
    }

    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<End> {
        self.0.chain.add_to(inputs).map(|()| End::ForEach)
    }
}

struct Store<'o, C: Chain>(&'o DeviceIter<C>, ViewMut<'o, C::Item>);

impl<C: Chain<Item: DeviceElt>> Job for Store<'_, C> {
    fn has_fast_math(&self) -> bool {
        self.0.has_fast_math
    }

    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<End> {
        self.0.chain.add_to(inputs)?;
        inputs.rows(&self.1, Access::WriteOwn).map(End::Store)
    }
}

/// They queue a kernel and return. A panic in it comes out of the next wait.
impl<C: Chain> DeviceIter<C> {
    /// Calls `function` on each item, in no order.
    pub fn for_each<V: Captures, F: Describe>(
        self,
        function: DeviceClosure<(C::Item,), (), V, F>,
    ) -> Result<()> {
        run(&ForEach(self.map(function)))
    }

    /// A new array of the items, with the shape of the first array.
    pub fn collect(self) -> Result<DeviceArray<C::Item>>
    where
        C::Item: DeviceElt,
    {
        let mut output = self.new_output()?;
        run(&Store(&self, output.as_view_mut()))?;
        Ok(output)
    }

    /// The CUDA C++ that [`collect`](Self::collect) would run. For that of a `for_each`, give its closure to
    /// `map`.
    pub fn source(&self) -> Result<String>
    where
        C::Item: DeviceElt,
    {
        let mut output = self.new_output()?;
        Ok(translate(&Store(self, output.as_view_mut()))?.0.source)
    }

    fn new_output<T: DeviceElt>(&self) -> Result<DeviceArray<T>> {
        let mut inputs = Inputs::default();
        self.chain.add_to(&mut inputs)?;
        DeviceArray::unwritten(inputs.extent().stream, inputs.extent().shape)
    }
}
