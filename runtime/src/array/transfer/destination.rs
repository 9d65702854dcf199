//! Where merged records go.

use std::mem::MaybeUninit;

use super::memory_hints::{PAGE, group_rows, prefetch_records};
use crate::element::{DeviceElt, InitGuard};

/// Takes records in order, a group at a time.
pub(super) trait Destination<T> {
    /// Calls `read` once for each of `0..count`, up to the first error.
    fn append(&mut self, count: usize, read: impl FnMut(usize) -> Result<T, usize>) -> Result<(), usize>;

    /// # Safety
    /// Each of `records` is initialised, and the caller does not use it again.
    #[inline(always)]
    unsafe fn append_moved(&mut self, records: &[MaybeUninit<T>]) {
        // SAFETY: the caller's promise.
        _ = self.append(records.len(), |index| Ok(unsafe { records[index].assume_init_read() }));
    }
}

impl<T: DeviceElt> Destination<T> for &mut [T] {
    #[inline(always)]
    fn append(&mut self, count: usize, mut read: impl FnMut(usize) -> Result<T, usize>) -> Result<(), usize> {
        prefetch_records(self.as_ptr(), group_rows::<T>(), PAGE);
        let group = self.split_off_mut(..count).expect("there is a record for each row");
        for (index, record) in group.iter_mut().enumerate() {
            *record = read(index)?;
        }
        Ok(())
    }
}

impl<T: DeviceElt> Destination<T> for InitGuard<'_, T> {
    #[inline(always)]
    fn append(&mut self, count: usize, read: impl FnMut(usize) -> Result<T, usize>) -> Result<(), usize> {
        prefetch_records(self.next_slot(), group_rows::<T>(), PAGE);
        self.extend(count, read)
    }
}
