//! Columns, and the visitors that the derived `malloc`, `free`, `marshal` and `copy` call for each column.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::Result;
use crate::memory::{Allocation, SharedSpan, Span};

/// One leaf's values: a part of a reference-counted allocation.
pub struct Column(SharedSpan);

impl Column {
    /// # Panics
    /// If the bytes are not all inside the allocation.
    #[inline]
    pub(crate) fn new(allocation: Arc<Allocation>, offset: usize, bytes: usize) -> Self {
        Self(SharedSpan::new(allocation, offset, bytes))
    }

    #[inline]
    pub(crate) fn allocation(&self) -> &Arc<Allocation> {
        self.0.allocation()
    }

    #[inline]
    pub(crate) fn span(&self) -> Span<'_> {
        self.0.span()
    }
}

/// Hands out the columns of a new array, in leaf order.
pub struct Malloc<'a>(pub(crate) &'a mut dyn Iterator<Item = Column>);

impl Malloc<'_> {
    #[inline]
    pub(crate) fn column(&mut self) -> Column {
        self.0.next().expect("a DeviceElt impl takes more columns than it describes")
    }
}

/// Releases columns, and keeps the first error.
pub struct Free(pub(crate) Result<()>);

impl Free {
    pub(crate) fn column(&mut self, column: Column) {
        let freed = column.0.free();
        if self.0.is_ok() {
            self.0 = freed;
        }
    }
}

/// Does `work` in a function of its own. The derive uses it to split a walk over very many fields.
#[inline(never)]
pub fn out_of_line(work: impl FnOnce()) {
    work();
}

/// Collects an array's columns, in leaf order.
#[derive(Default)]
pub struct Marshal<'a>(pub(crate) SmallVec<[&'a Column; 16]>);

impl<'a> Marshal<'a> {
    #[inline]
    pub(crate) fn column(&mut self, column: &'a Column) {
        self.0.push(column);
    }
}

/// Collects the source columns and the destination columns of a copy.
#[derive(Default)]
pub struct Copier<'a> {
    pub(crate) from: Marshal<'a>,
    pub(crate) to: Marshal<'a>,
}

impl<'a> Copier<'a> {
    pub(crate) fn column(&mut self, from: &'a Column, to: &'a Column) {
        self.from.column(from);
        self.to.column(to);
    }
}
