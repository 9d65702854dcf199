//! Fills uninitialised slots with values that may fail to be made.

use std::mem::{self, MaybeUninit};

/// Owns the values that it has been given, so that an error or a panic drops each of them once.
pub(crate) struct InitGuard<'a, T> {
    slots: &'a mut [MaybeUninit<T>],
    filled: usize,
}

impl<'a, T> InitGuard<'a, T> {
    #[inline(always)]
    pub(crate) fn new(slots: &'a mut [MaybeUninit<T>]) -> Self {
        Self { slots, filled: 0 }
    }

    /// Where the next value goes.
    #[inline(always)]
    pub(crate) fn next_slot(&self) -> *const T {
        self.slots.as_ptr().wrapping_add(self.filled).cast()
    }

    /// Adds the values that `make` gives for `0..count`, up to the first error.
    #[inline(always)]
    pub(crate) fn extend<E>(
        &mut self,
        count: usize,
        mut make: impl FnMut(usize) -> Result<T, E>,
    ) -> Result<(), E> {
        for (index, slot) in self.slots[self.filled..][..count].iter_mut().enumerate() {
            slot.write(make(index)?);
            self.filled += 1;
        }
        Ok(())
    }

    /// Leaves the values to the owner of the slots.
    ///
    /// # Panics
    /// Unless every slot has a value.
    #[inline(always)]
    pub(crate) fn finish(self) {
        assert!(self.filled == self.slots.len());
        mem::forget(self);
    }
}

impl<T> Drop for InitGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: these slots were written, and nobody else counts them as values.
        unsafe { self.slots[..self.filled].assume_init_drop() };
    }
}
