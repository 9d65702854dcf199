//! The bytes of a raw kernel's parameters, laid out as C++ lays out a struct of them.

use smallvec::SmallVec;

use super::Pass;
use crate::array::Rows;
use crate::element::{DeviceElt, Layout, read_value, write_value};
use crate::error::Result;
use crate::loader::{LaunchConfig, RawKernel};
use crate::memory::{Access, Parameters, Stream};

/// The members of the struct each start on a word.
impl<'a> Parameters<'a> {
    /// An address for each leaf, in the order of their declaration. C++ has no empty arrays, so a type
    /// without leaves takes a word as well.
    #[inline]
    pub(super) fn columns<'b: 'a>(&mut self, rows: &Rows<'b>, access: Access) {
        let start = self.words.len();
        self.words.extend(std::iter::repeat_n(0, rows.layout.leaves().len().max(1)));
        for (word, span) in self.words[start..].iter_mut().zip(rows.spans()) {
            *word = self.reach.address(span, access);
        }
    }

    /// Like [`columns`](Self::columns) for an array to read, or one null address.
    #[inline]
    pub(super) fn optional_columns<'b: 'a>(&mut self, rows: Option<&Rows<'b>>) {
        match rows {
            Some(rows) => self.columns(rows, Access::Read),
            None => self.word(0),
        }
    }

    /// Adds a value, laid out as its struct in the C++ header.
    pub(super) fn value<T: DeviceElt>(&mut self, value: &T) {
        let layout = Layout::of::<T>();
        let (size, align) = layout.root.value_layout();
        let start = self.words.len().next_multiple_of(align.div_ceil(8));
        self.words.resize(start + size.div_ceil(8), 0);
        let mut row: SmallVec<[u8; 128]> = smallvec::smallvec![0; layout.row_bytes()];
        write_value(value, &mut row);
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words[start..]);
        for leaf in layout.leaves() {
            bytes[leaf.value_offset..][..leaf.size()].copy_from_slice(&row[leaf.row_offset..][..leaf.size()]);
        }
    }

    /// Queues `kernel`, whose one parameter is a struct of these members.
    ///
    /// # Safety
    /// As for [`RawKernel::launch`].
    #[inline(always)]
    pub(super) unsafe fn launch(
        mut self,
        kernel: &RawKernel,
        stream: &Stream,
        config: LaunchConfig,
    ) -> Result<()> {
        self.pad();
        // SAFETY: the caller's promise.
        unsafe { kernel.launch(stream, config, &mut self, &[0]) }
    }

    /// Queues `pass`, whose `Parameters` has these members.
    ///
    /// # Safety
    /// As for [`Pass::run`].
    pub(super) unsafe fn run(mut self, pass: &Pass, stream: &Stream, len: usize) -> Result<()> {
        self.pad();
        // SAFETY: the caller's promise.
        unsafe { pass.run(stream, self, len) }
    }

    /// A struct's size is a multiple of its alignment, which is at most two words.
    fn pad(&mut self) {
        self.words.resize(self.words.len().next_multiple_of(2), 0);
    }
}

/// Reads a value from the start of `bytes`, where it is laid out as its struct in the C++ header.
pub(crate) fn decode<T: DeviceElt>(bytes: &[u8]) -> Result<T> {
    let leaves = Layout::of::<T>().leaves().iter();
    let row: SmallVec<[u8; 128]> =
        leaves.flat_map(|leaf| &bytes[leaf.value_offset..][..leaf.size()]).copied().collect();
    read_value(&row, 0)
}
