//! The arrays and values of one launch.

use smallvec::SmallVec;

use crate::array::{ArrayBase, Rows, Storage};
use crate::compiler::{Access, Captured, Step};
use crate::element::{DeviceElt, write_value};
use crate::error::{Result, same_len};
use crate::memory::Stream;

/// The rows that a chain goes over.
#[derive(Clone, Copy)]
pub(super) struct Extent<'a> {
    pub(super) stream: &'a Stream,
    pub(super) shape: &'a [usize],
    pub(super) len: usize,
}

/// The arrays and values that a walk over a chain collects at each launch. If the chain's kernel is not compiled yet, a
/// second walk describes the chain: it also collects the steps.
#[derive(Default)]
pub struct Inputs<'a> {
    /// The extent of the chain's first source.
    extent: Option<Extent<'a>>,
    pub(super) arrays: SmallVec<[(Rows<'a>, Access); 4]>,
    /// The captured values, end to end, each as one row of its leaves.
    pub(super) values: SmallVec<[u8; 128]>,
    pub(super) steps: Option<Vec<Step>>,
}

impl<'a> Inputs<'a> {
    pub(super) fn describing() -> Self {
        Self { steps: Some(Vec::new()), ..Self::default() }
    }

    #[inline]
    pub(super) fn is_describing(&self) -> bool {
        self.steps.is_some()
    }

    #[inline]
    pub(super) fn step(&mut self, step: impl FnOnce() -> Step) {
        if let Some(steps) = &mut self.steps {
            steps.push(step());
        }
    }

    #[inline]
    pub(super) fn extent(&self) -> Extent<'a> {
        self.extent.expect("every chain starts with a source")
    }

    #[inline]
    pub(super) fn source(&mut self, stream: &'a Stream, shape: &'a [usize], len: usize) -> Result<()> {
        let first = self.extent.get_or_insert(Extent { stream, shape, len });
        first.stream.check_device(stream, || "a zipped array".into())?;
        same_len(first.len, len)
    }

    /// Adds an array that has a row for each thread, and gives its index.
    #[inline]
    pub(super) fn rows<T: DeviceElt>(
        &mut self,
        array: &'a ArrayBase<T, impl Storage>,
        access: Access,
    ) -> Result<usize> {
        self.source(array.stream(), array.shape(), array.len())?;
        self.array(array, access)
    }

    #[inline]
    pub(super) fn array<T: DeviceElt>(
        &mut self,
        array: &'a ArrayBase<T, impl Storage>,
        access: Access,
    ) -> Result<usize> {
        self.extent().stream.check_device(array.stream(), || "a captured array".into())?;
        self.arrays.push((array.rows()?, access));
        Ok(self.arrays.len() - 1)
    }

    /// Describes a struct of type `T`, whose fields have been added.
    #[inline]
    pub fn bundle<T>(&self, fields: impl IntoIterator<Item = (&'static str, Captured)>) -> Captured {
        let fields = if self.is_describing() { fields.into_iter().collect() } else { Vec::new() };
        Captured::Bundle(std::any::type_name::<T>(), fields)
    }

    /// Adds a captured value, and gives its offset in `values`.
    #[inline]
    pub(super) fn value<T: DeviceElt>(&mut self, value: &T) -> usize {
        let start = self.values.len();
        self.values.resize(start + T::ROW_BYTES, 0);
        write_value(value, &mut self.values[start..]);
        start
    }
}
