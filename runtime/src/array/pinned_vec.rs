//! Records in pinned host memory.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range, RangeBounds};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, mem, ptr, slice};

use parking_lot::Mutex;

use super::column_copy::Direction;
use super::transfer::Converter;
use super::view::resolve;
use super::{ArrayBase, Rows, Storage, StorageMut};
use crate::element::DeviceElt;
use crate::error::{Error, Refused, Result, same_len};
use crate::memory::{Access, Device, Event, PinnedBytes, Point, without_holding};

/// Pinned memory is aligned to at least this.
const MAX_ALIGNMENT: usize = 512;

/// A `Vec` of records in pinned host memory. It dereferences to a slice.
///
/// Plain records cross the link whole, at its full speed and without the processor's help, and the device splits or
/// merges them. A struct is plain if it holds only numbers, `bool`s and `char`s, in any nesting of structs, tuples,
/// arrays and vectors. Other types are transferred as from any slice, before the call returns.
///
/// Using the slice waits for the transfers that conflict with that use. The vector may be dropped during a transfer.
/// Pinning is slow, so keep it for reuse. Pinned memory does not count against the device's memory limit.
///
/// ```
/// use device_elt::{Device, DeviceArray, DeviceElt, PinnedVec, device};
///
/// #[derive(DeviceElt, Clone)]
/// struct Reading { level: f32, is_valid: bool }
///
/// let device = Device::auto()?;
/// let mut readings = PinnedVec::new(&device);
/// readings.resize(1000, Reading { level: 2.0, is_valid: true })?;
/// readings[7].level = -1.0;
///
/// let mut array = DeviceArray::zeroed(&device, readings.len())?;
/// array.copy_from_pinned(&readings, ..)?; // returns at once
/// array.iter_mut().for_each(device!(|reading| reading.is_valid = reading.level >= 0.0))?;
/// array.copy_to_pinned(&mut readings, ..)?.wait()?;
/// assert!(readings[6].is_valid && !readings[7].is_valid);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub struct PinnedVec<T> {
    /// The first `len` records are valid whenever no download runs. `None` until there are bytes to pin.
    memory: Option<PinnedBytes>,
    len: usize,
    capacity: usize,
    /// For each download since the slice was last used: the bounds of its rows, and the point at which it ends.
    downloads: Mutex<BTreeMap<(usize, usize), Point>>,
    /// False while `downloads` is empty, so that using the slice need not take its lock.
    may_be_downloading: AtomicBool,
    /// Whether an upload has started since uploads were last waited for.
    may_be_uploading: AtomicBool,
    device: Device,
    records: PhantomData<T>,
}

impl<T> PinnedVec<T> {
    /// An empty vector, for transfers with `device`. It pins no memory yet.
    pub fn new(device: &Device) -> Self {
        const { assert!(align_of::<T>() <= MAX_ALIGNMENT, "a pinned record may be aligned to at most 512 bytes") };
        Self {
            memory: None,
            len: 0,
            capacity: if size_of::<T>() == 0 { usize::MAX } else { 0 },
            downloads: Mutex::default(),
            may_be_downloading: false.into(),
            may_be_uploading: false.into(),
            device: device.clone(),
            records: PhantomData,
        }
    }

    /// An empty vector with room for `capacity` records.
    pub fn with_capacity(device: &Device, capacity: usize) -> Result<Self> {
        let mut records = Self::new(device);
        records.reserve(capacity).map(|()| records)
    }

    /// How many records the vector can hold without reallocating.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Makes room for `additional` more records. If the vector must grow, its capacity doubles where memory allows.
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        let too_large = |rows| Error::TooLarge { rows, row_bytes: size_of::<T>() };
        let needed = self.len.checked_add(additional).ok_or_else(|| too_large(additional))?;
        if needed <= self.capacity {
            return Ok(());
        }
        let pin = |capacity: usize| {
            let layout = std::alloc::Layout::array::<T>(capacity).map_err(|_| too_large(capacity))?;
            PinnedBytes::new(&self.device, layout.size()).map(|memory| (memory, capacity))
        };
        let doubled = self.capacity.saturating_mul(2);
        let (memory, capacity) =
            if doubled > needed { pin(doubled).or_else(|_| pin(needed))? } else { pin(needed)? };
        // SAFETY: the new memory has room, and is aligned. The old records are not used again.
        unsafe { ptr::copy_nonoverlapping(self.as_ptr(), memory.start().cast(), self.len) };
        self.memory = Some(memory);
        self.capacity = capacity;
        Ok(())
    }

    /// Appends `record`. If there is no room for it, the error gives the record back.
    pub fn push(&mut self, record: T) -> Result<(), Refused<T>> {
        if let Err(error) = self.reserve(1) {
            return Err(Refused::new(error, record));
        }
        // SAFETY: `reserve` has made room for the record, and no transfer uses the memory.
        unsafe { self.start_to_write().add(self.len).write(record) };
        self.len += 1;
        Ok(())
    }

    /// Removes and returns the last record, or `None` if the vector is empty.
    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: the record is valid, and lies past the new length, so the vector will not use it again.
        Some(unsafe { self.start_to_read().add(self.len).read() })
    }

    /// Shortens the vector to at most `len` records. The capacity stays the same.
    pub fn truncate(&mut self, len: usize) {
        let Some(surplus) = self.len.checked_sub(len) else { return };
        self.len = len;
        // Only plain records are in use by transfers, and those need no drop.
        if mem::needs_drop::<T>() {
            // SAFETY: the records are valid, and lie past the new length, so the vector will not use them again.
            unsafe { ptr::slice_from_raw_parts_mut(self.start_to_write().add(len), surplus).drop_in_place() };
        }
    }

    /// Drops all records. The capacity stays the same.
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Waits until no download is writing records, and gives the address of the first.
    fn start_to_read(&self) -> *mut T {
        let Some(memory) = &self.memory else { return ptr::dangling_mut() };
        if self.may_be_downloading.load(Ordering::Acquire) {
            self.finish_downloads(memory);
        }
        memory.start().cast()
    }

    /// Waits for the downloads. One that has failed may have half written a value, so its rows are set to zero.
    #[cold]
    fn finish_downloads(&self, memory: &PinnedBytes) {
        let mut downloads = self.downloads.lock();
        // Finished downloads are removed before the wait, because a failed wait drains the streams, and all their work
        // then counts as finished.
        downloads.retain(|_, end| !end.is_known_finished());
        if !downloads.is_empty() && !memory.finish_uses(Access::Read, &self.device) {
            for &(start, end) in downloads.keys() {
                // SAFETY: only plain records are downloaded, for which zeros are valid. No slice has been made since
                // the download. The failed wait has drained all transfers, and the lock keeps new uploads out.
                unsafe { memory.start().cast::<T>().add(start).write_bytes(0, end - start) };
            }
        }
        downloads.clear();
        self.may_be_downloading.store(false, Ordering::Release);
    }

    /// Waits until no transfer is using records, and gives the address of the first.
    fn start_to_write(&mut self) -> *mut T {
        let start = self.start_to_read();
        if mem::take(self.may_be_uploading.get_mut())
            && let Some(memory) = &self.memory
        {
            memory.finish_uses(Access::Write, &self.device);
        }
        start
    }

    /// Checks that `rows` are in bounds and that `array` has their length and this device. Gives them as a range.
    fn rows_for(&self, rows: impl RangeBounds<usize>, array: &Rows<'_>) -> Result<Range<usize>> {
        let rows = resolve(rows, self.len)?;
        array.stream.check_device(&self.device, || "the pinned vector".into())?;
        same_len(array.len(), rows.len()).map(|()| rows)
    }
}

impl<T: Clone> PinnedVec<T> {
    /// A copy of `records`.
    pub fn from_slice(device: &Device, records: &[T]) -> Result<Self> {
        let mut pinned = Self::new(device);
        pinned.extend_from_slice(records).map(|()| pinned)
    }

    /// Appends copies of `records`.
    pub fn extend_from_slice(&mut self, records: &[T]) -> Result<()> {
        self.append(records.len(), |index| records[index].clone())
    }

    /// Changes the length to `len`, by truncating the vector or by appending copies of `record`.
    pub fn resize(&mut self, len: usize, record: T) -> Result<()> {
        self.truncate(len);
        self.append(len - self.len, |_| record.clone())
    }

    fn append(&mut self, count: usize, mut make: impl FnMut(usize) -> T) -> Result<()> {
        self.reserve(count)?;
        let start = self.start_to_write();
        for index in 0..count {
            // SAFETY: `reserve` has made room for the records, and no transfer uses the memory.
            unsafe { start.add(self.len).write(make(index)) };
            self.len += 1;
        }
        Ok(())
    }
}

impl<T> Deref for PinnedVec<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the records are valid. No download is writing them, and a new one needs `&mut`.
        unsafe { slice::from_raw_parts(self.start_to_read(), self.len) }
    }
}

impl<T> DerefMut for PinnedVec<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the records are valid. No transfer uses them, and a new one needs a borrow.
        unsafe { slice::from_raw_parts_mut(self.start_to_write(), self.len) }
    }
}

impl<T> Drop for PinnedVec<T> {
    fn drop(&mut self) {
        self.clear();
    }
}

impl<T: fmt::Debug> fmt::Debug for PinnedVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// Starts a download of the whole array into `rows` of `pinned`. The lengths must match. For plain
    /// records it returns at once, and waiting for the event gives any error. An invalid `bool` or
    /// `char` is such an error, and is stored as zero.
    pub fn copy_to_pinned(&self, pinned: &mut PinnedVec<T>, rows: impl RangeBounds<usize>) -> Result<Event> {
        let array = self.rows()?;
        let rows = pinned.rows_for(rows, &array)?;
        match (Converter::new(&array)?, &mut pinned.memory) {
            (Some(converter), Some(memory)) => {
                let _range = array.profiler_range(Direction::Download);
                let records =
                    memory.span_mut().part(rows.start * size_of::<T>(), rows.len() * size_of::<T>());
                // If a graph held the merge back and then lost it, bytes that are not valid records would be copied.
                let queued = without_holding(|| converter.download_pinned(&array, records));
                // Even after a failure, a part of the work may be running.
                if let Some(end) = memory.last_write() {
                    pinned.downloads.get_mut().insert((rows.start, rows.end), end);
                    *pinned.may_be_downloading.get_mut() = true;
                }
                queued?;
            }
            _ => self.copy_to(&mut pinned[rows])?,
        }
        array.stream.record()
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// Starts an upload from `rows` of `pinned` over the whole array. The lengths must match. For plain
    /// records it returns at once.
    pub fn copy_from_pinned(
        &mut self,
        pinned: &PinnedVec<T>,
        rows: impl RangeBounds<usize>,
    ) -> Result<Event> {
        let array = self.rows()?;
        let rows = pinned.rows_for(rows, &array)?;
        let converter = Converter::new(&array)?;
        if let (Some(converter), Some(memory)) = (converter, &pinned.memory) {
            let _range = array.profiler_range(Direction::Upload);
            pinned.may_be_uploading.store(true, Ordering::Relaxed);
            let _no_zeroing_meanwhile = pinned.downloads.lock();
            let records = memory.span().part(rows.start * size_of::<T>(), rows.len() * size_of::<T>());
            converter.upload_pinned(records, &array)?;
        } else {
            drop(array);
            self.copy_from(&pinned[rows])?;
        }
        self.stream().record()
    }
}
