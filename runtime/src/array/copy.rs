//! Copies that stay on the device, or go from one to another.

use smallvec::SmallVec;

use super::transfer::{Chunks, ColumnSource};
use super::{ArrayBase, DeviceArray, Rows, Storage, StorageMut};
use crate::backend::Pattern;
use crate::element::{Copier, DeviceElt, Layout, Leaf, write_value};
use crate::error::{Result, same_len};
use crate::memory::{Command, Span, Stream};

/// Up to this many of the driver's fills take less time than an upload.
const MAX_DRIVER_FILLS: usize = 3;
/// From this many rows on, the driver's fills are faster however many there are, since they write each
/// byte once and read none.
const MIN_ROWS_FOR_MANY_FILLS: usize = 1 << 20;
/// A fill that does not use the driver's fills uploads this much, and then keeps doubling it on the device.
const FILL_SEED_BYTES: usize = 64 << 10;

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// A new array with the same elements and shape.
    pub fn try_clone(&self) -> Result<DeviceArray<T>> {
        self.to_device(self.stream())
    }

    /// Like [`try_clone`](Self::try_clone), onto any device or stream.
    pub fn to_device(&self, stream: &Stream) -> Result<DeviceArray<T>> {
        let mut copy = DeviceArray::unwritten(stream, self.shape())?;
        copy.copy_from_array(self).map(|()| copy)
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// Overwrites the elements with those of `source`, which has the same length. If `source` is on another device, the
    /// copy goes through the host.
    pub fn copy_from_array(&mut self, source: &ArrayBase<T, impl Storage>) -> Result<()> {
        same_len(self.len(), source.len())?;
        let from = source.storage.window();
        let to = self.storage.window();
        let mut copier = Copier::default();
        T::copy(from.columns_of::<T>(), to.columns_of::<T>(), &mut copier);
        let layout = Layout::of::<T>();
        Rows::new(layout, copier.to, to)?.copy_from(&Rows::new(layout, copier.from, from)?)
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: &T) -> Result<()> {
        let rows = self.rows()?;
        let mut row = vec![0; rows.layout.row_bytes()];
        write_value(value, &mut row);
        rows.fill(&row)
    }
}

impl<'a> Rows<'a> {
    /// `source` must have the same layout and length as these rows.
    pub(crate) fn copy_from(&self, source: &Rows<'_>) -> Result<()> {
        assert!(std::ptr::eq(self.layout, source.layout) && self.len() == source.len());
        if self.has_no_bytes() {
            return Ok(());
        }
        if !self.stream.shares_device_with(source.stream) {
            return self.copy_through_host(source);
        }
        let pairs = self.layout.memory_order.iter().map(|&leaf| (source.span(leaf), self.span(leaf)));
        self.stream.submit(&Command::copies(pairs)?)
    }

    /// Each chunk rests in ordinary memory between the two devices' staging buffers. Waiting for one device's buffer
    /// while holding the other's could deadlock with a copy in the opposite direction.
    fn copy_through_host(&self, source: &Rows<'_>) -> Result<()> {
        Chunks::new(self.layout, self.len(), self.stream).for_each(&|rows| {
            let held = parking_lot::Mutex::new(Vec::new());
            let part = source.narrow(rows.clone());
            part.read(&Chunks::single(rows.len()), &|_, columns| {
                *held.lock() = columns.iter().map(|column| column.to_vec()).collect();
                Ok(())
            })?;
            self.upload_chunk(rows, &|_, columns| {
                columns.iter_mut().zip(held.lock().iter()).for_each(|(to, from)| to.copy_from_slice(from));
                Ok(())
            })
        })
    }

    pub(crate) fn zero(&self) -> Result<()> {
        if self.has_no_bytes() {
            return Ok(());
        }
        self.stream.submit(&self.stretches().into_iter().map(Command::zero).collect::<SmallVec<[_; 4]>>())
    }

    /// Sets every row to `row`, which holds the leaves end to end.
    fn fill(&self, row: &[u8]) -> Result<()> {
        if self.has_no_bytes() {
            return Ok(());
        }
        if row.iter().all(|&byte| byte == 0) {
            return self.zero();
        }
        if let Some(commands) = self.fill_commands(row) {
            return self.stream.submit(&commands);
        }
        let mut filled = self.len().min(FILL_SEED_BYTES.div_ceil(row.len()));
        self.upload_chunk(0..filled, &|_, columns| {
            for (column, leaf) in columns.iter_mut().zip(self.layout.leaves()) {
                column.copy_from_slice(&row[leaf.row_offset..][..leaf.size()].repeat(filled));
            }
            Ok(())
        })?;
        while filled < self.len() {
            let more = filled.min(self.len() - filled);
            self.narrow(filled..filled + more).copy_from(&self.narrow(0..more))?;
            filled += more;
        }
        Ok(())
    }

    /// A fill command for each leaf, or `None` if uploading and doubling is the faster way to fill.
    fn fill_commands(&self, row: &[u8]) -> Option<SmallVec<[Command<'a>; 4]>> {
        let leaves = self.layout.leaves();
        if leaves.len() > MAX_DRIVER_FILLS && self.len() < MIN_ROWS_FOR_MANY_FILLS {
            return None;
        }
        let command = |(leaf, span): (&Leaf, Span<'a>)| {
            let pattern = Pattern::new(&row[leaf.row_offset..][..leaf.size()])?;
            let suits = pattern.period() <= 4 && span.is_aligned_to(pattern.alignment());
            suits.then(|| Command::fill(span, pattern))
        };
        leaves.iter().zip(self.spans()).map(command).collect()
    }
}
