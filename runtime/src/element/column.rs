//! Columns, and the visitors that the derived `malloc`, `free`, `marshal` and `copy` call for each column.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::Result;
use crate::memory::{Allocation, Span};

/// One leaf's values: a part of a reference-counted allocation.
pub struct Column {
    allocation: Arc<Allocation>,
    offset: usize,
    bytes: usize,
}

impl Column {
    /// # Panics
    /// If the bytes are not all inside the allocation. Every access relies on that.
    pub(crate) fn new(allocation: Arc<Allocation>, offset: usize, bytes: usize) -> Self {
        assert!(offset.checked_add(bytes).is_some_and(|end| end <= allocation.span().bytes()));
        Self { allocation, offset, bytes }
    }

    #[inline]
    pub(crate) fn allocation(&self) -> &Arc<Allocation> {
        &self.allocation
    }

    #[inline]
    pub(crate) fn span(&self) -> Span<'_> {
        self.allocation.span().part(self.offset, self.bytes)
    }
}

/// Hands out the columns of a new array, in leaf order.
pub struct Malloc<'a>(pub(crate) &'a mut dyn Iterator<Item = Column>);

impl Malloc<'_> {
    pub(crate) fn column(&mut self) -> Column {
        self.0.next().expect("a DeviceElt impl takes more columns than it describes")
    }
}

/// Releases columns, and keeps the first error.
pub struct Free(pub(crate) Result<()>);

impl Free {
    pub(crate) fn column(&mut self, column: Column) {
        let freed = Arc::into_inner(column.allocation).map_or(Ok(()), Allocation::free);
        if self.0.is_ok() {
            self.0 = freed;
        }
    }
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
