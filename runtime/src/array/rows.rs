//! An array's rows without their element type. All code that touches columns is written once, for `Rows`.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::storage::Borrowed;
use super::{ArrayBase, Storage};
use crate::element::{Column, DeviceElt, Layout, Marshal};
use crate::error::{Error, Result};
use crate::memory::{Access, Command, Span, Stream};

/// One column for each leaf of `layout`. Each is on `stream`'s device, is aligned for its leaf,
/// and holds all the rows, whatever a hand-written `DeviceElt` impl has marshalled.
#[derive(Clone)]
pub(crate) struct Rows<'a> {
    pub(crate) layout: &'static Layout,
    pub(crate) stream: &'a Stream,
    columns: SmallVec<[&'a Column; 16]>,
    start: usize,
    len: usize,
}

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    #[inline(always)]
    pub(crate) fn rows(&self) -> Result<Rows<'_>> {
        let window = self.storage.window();
        let mut marshal = Marshal::default();
        T::marshal(window.columns_of::<T>(), &mut marshal);
        Rows::new(Layout::of::<T>(), marshal, window)
    }
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub(super) fn new(
        layout: &'static Layout,
        Marshal(columns): Marshal<'a>,
        window: Borrowed<'a>,
    ) -> Result<Self> {
        let Borrowed { stream, start, len, .. } = window;
        stream.backend().status()?;
        let mut fits = columns.len() == layout.leaves().len();
        let mut checked = std::ptr::null();
        for (column, leaf) in columns.iter().zip(layout.leaves()) {
            if std::mem::replace(&mut checked, Arc::as_ptr(column.allocation())) != checked {
                stream.check_device(column.allocation().device(), || "the stream".into())?;
            }
            let span = column.span();
            fits &= (start + len).checked_mul(leaf.size()).is_some_and(|bytes| bytes <= span.bytes());
            fits &= span.is_aligned_to(leaf.align);
        }
        if !fits {
            return Err(Error::invalid(format!(
                "the DeviceElt impl of {} gives other columns than it describes",
                layout.name
            )));
        }
        Ok(Self { layout, stream, columns, start, len })
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Whether there is nothing to move: no rows, or no columns.
    pub(crate) fn has_no_bytes(&self) -> bool {
        self.len == 0 || self.columns.is_empty()
    }

    /// # Panics
    /// If `rows` reaches past the end of these rows.
    pub(crate) fn narrow(&self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.len);
        Self { start: self.start + rows.start, len: rows.len(), ..self.clone() }
    }

    /// The whole column of a leaf, of which these rows take [`span`](Self::span).
    pub(crate) fn column(&self, leaf: usize) -> &'a Column {
        self.columns[leaf]
    }

    /// A leaf's values in these rows.
    #[inline(always)]
    pub(crate) fn span(&self, leaf: usize) -> Span<'a> {
        let size = self.layout.leaves()[leaf].size();
        self.columns[leaf].span().part(self.start * size, self.len * size)
    }

    /// The span of each leaf, in the order of their declaration.
    #[inline]
    pub(crate) fn spans(&self) -> impl ExactSizeIterator<Item = Span<'a>> {
        let Self { start, len, .. } = *self;
        let columns = self.columns.iter().zip(self.layout.leaves());
        columns.map(move |(&column, leaf)| column.span().part(start * leaf.size(), len * leaf.size()))
    }

    /// Orders the stream as if we used these rows with `access`, so that another library can work on them there.
    pub(crate) fn hand_over(&self, access: Access) -> Result<()> {
        let commands: SmallVec<[_; 4]> = self.spans().map(|span| Command::hand_over(span, access)).collect();
        self.stream.submit(&commands)
    }
}
