//! Chains over arrays, whose closures are Rust: how they are built, what they capture, and their launch.

mod capture;
mod chain;
mod closure;
mod ending;
mod ends;
mod grid;
mod inputs;
mod kernel;
mod launch;
mod lists;
mod reorder;
mod sources;
mod totals;

use std::marker::PhantomData;

pub use self::capture::{Atomics, Capture, borrowed, moved};
pub use self::chain::{Chain, Indexed};
use self::chain::{Copied, Enumerate, Filter, FilterMap, Map, Zip};
use self::closure::{Captures, Describe};
pub use self::closure::{ClosureTypes, DeviceClosure};
pub use self::ending::Summand;
pub use self::grid::{Grid, GridOnDevice};
pub use self::inputs::Inputs;
pub use self::lists::{BinKey, Interleaved, ListWriter, Lists, Ragged};
pub(crate) use self::lists::{in_list, not_utf8};
pub use self::sources::IntoDeviceIter;

/// An iterator whose steps run on a device, as one kernel.
///
/// It starts at [`iter`](crate::ArrayBase::iter), [`iter_mut`](crate::ArrayBase::iter_mut) or
/// [`indices`](crate::Stream::indices). Its methods are those of std's `Iterator`, with each closure wrapped in
/// [`device!`](crate::device!). Nothing runs until the chain is ended, by a method such as `for_each` or `collect`. The
/// kernel then runs on the stream of the chain's first array.
///
/// ```
/// use device_elt::{Device, DeviceArray, device};
///
/// let device = Device::new()?;
/// let x = DeviceArray::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
/// let mut y = DeviceArray::filled(&device, 3, &10.0f32)?;
/// let a = 2.0;
/// y.iter_mut().zip(&x).for_each(device!(|(y, x)| *y += a * x))?;
/// assert_eq!(y.to_vec()?, [12.0, 14.0, 16.0]);
/// # Ok::<(), device_elt::Error>(())
/// ```
///
/// Items are never made on the host, so references among them are `'static` here.
#[derive(Clone, Copy)]
#[must_use = "a chain does nothing before its end, such as `for_each` or `collect`"]
pub struct DeviceIter<C> {
    chain: C,
    has_fast_math: bool,
}

impl<C: Chain> DeviceIter<C> {
    fn new(chain: C) -> Self {
        Self { chain, has_fast_math: false }
    }

    fn then<D>(self, step: impl FnOnce(C) -> D) -> DeviceIter<D> {
        DeviceIter { chain: step(self.chain), has_fast_math: self.has_fast_math }
    }

    /// Replaces each item with what `function` gives for it.
    pub fn map<R: 'static, V: Captures, F: Describe>(
        self,
        function: DeviceClosure<(C::Item,), R, V, F>,
    ) -> DeviceIter<Map<C, R, V, F>> {
        self.then(|chain| Map(chain, function, PhantomData))
    }

    /// Keeps the items that pass `test`.
    pub fn filter<V: Captures, F: Describe>(
        self,
        test: DeviceClosure<(&'static C::Item,), bool, V, F>,
    ) -> DeviceIter<Filter<C, (), V, F>> {
        self.then(|chain| Filter(chain, test, PhantomData))
    }

    /// Replaces each item with what `function` gives for it, and drops it if that is `None`.
    pub fn filter_map<R: 'static, V: Captures, F: Describe>(
        self,
        function: DeviceClosure<(C::Item,), Option<R>, V, F>,
    ) -> DeviceIter<FilterMap<C, R, V, F>> {
        self.then(|chain| FilterMap(chain, function, PhantomData))
    }

    /// Pairs each item with its row.
    pub fn enumerate(self) -> DeviceIter<Enumerate<C>>
    where
        C: Indexed,
    {
        self.then(Enumerate)
    }

    /// Pairs each item with that of another chain, or of an array. Unlike std's, it does not stop at the
    /// shorter one: lengths that differ are an error at the chain's end.
    pub fn zip<I: IntoDeviceIter>(self, other: I) -> DeviceIter<Zip<C, I::Chain>>
    where
        C: Indexed,
        I::Chain: Indexed,
    {
        let other = other.into_device_iter();
        DeviceIter {
            chain: Zip(self.chain, other.chain),
            has_fast_math: self.has_fast_math || other.has_fast_math,
        }
    }

    /// Turns references into values. Only the fields that later steps use are loaded.
    pub fn copied<T: Copy + 'static>(self) -> DeviceIter<Copied<C>>
    where
        C: Chain<Item = &'static T>,
    {
        self.then(Copied)
    }

    /// Lets the whole chain use a GPU's fused and approximate `f32` maths, as nvcc's `--use_fast_math` does,
    /// and fuse `f64` products and sums. Its floats may then differ from those that the host would compute.
    pub fn fast_math(self) -> Self {
        Self { has_fast_math: true, ..self }
    }
}

impl<C> std::fmt::Debug for DeviceIter<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DeviceIter").finish_non_exhaustive()
    }
}
