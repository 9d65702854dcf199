//! Columns in pinned host memory, which the device copies without the processor's help.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::{fmt, slice};

use bytemuck::Pod;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::column_copy::Direction;
use super::transfer::{self, Chunks, ColumnSource, Drain};
use super::view::resolve;
use super::{ArrayBase, Rows, Storage, StorageMut};
use crate::element::{DeviceElt, Layout, Placement, read_value};
use crate::error::{Error, Result, in_bounds, same_len};
use crate::memory::{Device, Event, PinnedBytes, Span};

/// An array's columns in pinned host memory, for transfers that return at once.
///
/// Its methods wait for the transfers that conflict with them, and the array may be dropped during a transfer. Pinning
/// is slow, so keep the array for reuse. Pinned memory does not count against the device's memory limit.
///
/// ```
/// use device_elt::{Device, DeviceArray, HostArray};
///
/// let device = Device::new()?;
/// let mut host = HostArray::<(u32, bool)>::zeroed(&device, 3)?;
/// host.column_mut::<u32>("0")?.copy_from_slice(&[4, 5, 6]);
///
/// let mut array = DeviceArray::zeroed(&device.new_stream()?, 2)?;
/// let upload = array.copy_from_host(&host, 1..)?; // returns at once
/// upload.wait()?; // or poll it, await it, or drop it
/// assert_eq!(array.to_vec()?, [(5, false), (6, false)]);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub struct HostArray<T> {
    columns: Columns,
    element: PhantomData<fn() -> T>,
}

struct Columns {
    memory: PinnedBytes,
    layout: &'static Layout,
    placement: Placement,
    len: usize,
    device: Device,
}

impl<T: DeviceElt> HostArray<T> {
    /// `len` elements whose columns are all zero, for transfers with `device`.
    pub fn zeroed(device: &Device, len: usize) -> Result<Self> {
        device.backend().status()?;
        let layout = Layout::of::<T>();
        // The columns are laid out as on the device, so that one copy uploads a whole array.
        let placement = layout.place(len, device.backend().info().alignment)?;
        let memory = PinnedBytes::new(device, placement.bytes)?;
        Ok(Self {
            columns: Columns { memory, layout, placement, len, device: device.clone() },
            element: PhantomData,
        })
    }

    /// Splits `records` into columns.
    pub fn from_slice(device: &Device, records: &[T]) -> Result<Self> {
        let mut array = Self::zeroed(device, records.len())?;
        array.copy_from(records).map(|()| array)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.columns.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `index`.
    pub fn get(&self, index: usize) -> Result<T> {
        in_bounds(index, self.len())?;
        read_value(&self.columns.slices(index..index + 1)?.concat(), index)
    }

    /// Overwrites one element.
    pub fn set(&mut self, index: usize, value: &T) -> Result<()> {
        in_bounds(index, self.len())?;
        transfer::split(slice::from_ref(value), &mut self.columns.slices_mut(index..index + 1)?);
        Ok(())
    }

    /// All elements, as records.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        transfer::read_to_vec(&self.columns)
    }

    /// Copies all elements into `records`, which has the same length.
    pub fn copy_to(&self, records: &mut [T]) -> Result<()> {
        transfer::read_into(&self.columns, records)
    }

    /// Overwrites all elements with `records`, which has the same length.
    pub fn copy_from(&mut self, records: &[T]) -> Result<()> {
        same_len(self.len(), records.len())?;
        let chunks = self.columns.chunks();
        let layout = self.columns.layout;
        let mut parts: Vec<Mutex<Vec<&mut [u8]>>> = (0..chunks.count()).map(|_| Mutex::default()).collect();
        for (column, leaf) in self.columns.slices_mut(0..records.len())?.into_iter().zip(layout.leaves()) {
            let pieces = column.chunks_mut(chunks.rows * leaf.size());
            parts.iter_mut().zip(pieces).for_each(|(part, piece)| part.get_mut().push(piece));
        }
        chunks.for_each(&|rows| {
            transfer::split(&records[rows.clone()], &mut parts[chunks.index_of(&rows)].lock());
            Ok(())
        })
    }

    /// The column of the leaf at `path`, as its storage type `P`: the scalar itself, but `u8` for a
    /// `bool`, `u32` for a `char`, `u16` for a 16-bit float and `[T; N]` for a `Packed<T, N>`.
    pub fn column<P: Pod>(&self, path: &str) -> Result<&[P]> {
        let leaf = self.leaf_stored_as::<P>(path)?;
        Ok(bytemuck::cast_slice(self.columns.slices(0..self.len())?[leaf]))
    }

    /// Like [`column`](Self::column), but mutable. Writing an invalid value gives an error when its row is read.
    pub fn column_mut<P: Pod>(&mut self, path: &str) -> Result<&mut [P]> {
        let leaf = self.leaf_stored_as::<P>(path)?;
        Ok(bytemuck::cast_slice_mut(self.columns.slices_mut(0..self.len())?.swap_remove(leaf)))
    }

    fn leaf_stored_as<P: Pod>(&self, path: &str) -> Result<usize> {
        let index = self.columns.layout.find(path)?;
        match self.columns.layout.leaves()[index].ty.storage() {
            (id, _) if id == TypeId::of::<P>() => Ok(index),
            (_, stored) => {
                Err(Error::column(path, format!("it is stored as {stored}, not {}", type_name::<P>())))
            }
        }
    }
}

impl<T: DeviceElt> fmt::Debug for HostArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] of {} in pinned memory", self.len(), self.columns.layout.name)
    }
}

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// Starts a download of the whole array into `rows` of `host`, and returns at once. The lengths must match.
    pub fn copy_to_host(&self, host: &mut HostArray<T>, rows: impl RangeBounds<usize>) -> Result<Event> {
        let array = self.rows()?;
        let host = &mut host.columns;
        let first = host.first_row(rows, &array)?;
        let offset = |leaf| host.placement.offset(host.layout, leaf, first);
        start_transfer(&array, Direction::Download, host.memory.span_mut(), offset)
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// Starts an upload from `rows` of `host` over the whole array, and returns at once. The lengths must match.
    pub fn copy_from_host(&mut self, host: &HostArray<T>, rows: impl RangeBounds<usize>) -> Result<Event> {
        let array = self.rows()?;
        let host = &host.columns;
        let first = host.first_row(rows, &array)?;
        let offset = |leaf| host.placement.offset(host.layout, leaf, first);
        start_transfer(&array, Direction::Upload, host.memory.span(), offset)
    }
}

fn start_transfer(
    array: &Rows<'_>,
    direction: Direction,
    host: Span<'_>,
    offset: impl Fn(usize) -> usize,
) -> Result<Event> {
    if !array.has_no_bytes() {
        let _range = array.profiler_range(direction);
        array.copy_pinned(direction, host, offset)?;
    }
    array.stream.record()
}

impl Columns {
    /// Checks that `rows` are in bounds and that `array` has their length and this device. Gives the first row.
    fn first_row(&self, rows: impl RangeBounds<usize>, array: &Rows<'_>) -> Result<usize> {
        let rows = resolve(rows, self.len)?;
        array.stream.check_device(&self.device, || "the host array".into())?;
        same_len(array.len(), rows.len()).map(|()| rows.start)
    }

    /// Waits for downloads, and gives each leaf's bytes of `rows`.
    fn slices(&self, rows: Range<usize>) -> Result<Vec<&[u8]>> {
        let bytes = self.memory.read()?;
        self.device.report_panic()?;
        let offset = |leaf, row| self.placement.offset(self.layout, leaf, row);
        Ok((0..self.layout.leaves().len())
            .map(|leaf| &bytes[offset(leaf, rows.start)..offset(leaf, rows.end)])
            .collect())
    }

    /// Waits for all transfers, and gives each leaf's bytes of `rows`.
    fn slices_mut(&mut self, rows: Range<usize>) -> Result<SmallVec<[&mut [u8]; 16]>> {
        let bytes = self.memory.write()?;
        self.device.report_panic()?;
        Ok(self.placement.split(self.layout, bytes, rows))
    }
}

impl ColumnSource for Columns {
    fn chunks(&self) -> Chunks {
        Chunks::new(self.layout, self.len, &self.device)
    }

    fn read(&self, chunks: &Chunks, drain: Drain<'_>) -> Result<()> {
        // A kernel's panic must come out on the caller's thread, and not on a worker's.
        self.slices(0..0)?;
        chunks.for_each(&|rows| drain(rows.clone(), &self.slices(rows)?))
    }
}
