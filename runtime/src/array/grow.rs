//! Growing and shrinking, as a `Vec` does.

use super::{ArrayBase, DeviceArray, Storage, ViewMut};
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result};

/// The methods that change the length or the capacity need an array of rank 1, and leave it as it was if they fail.
impl<T: DeviceElt> DeviceArray<T> {
    /// How many elements the array can hold without reallocating.
    pub fn capacity(&self) -> usize {
        self.storage.capacity
    }

    /// Makes room for `additional` more elements. The capacity doubles, or grows by less if memory is short. While the
    /// elements move, the old and the new columns both count against the device's memory limit.
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        let [len] = self.dims()?;
        let too_large = Error::TooLarge { rows: additional, row_bytes: Layout::of::<T>().row_bytes() };
        let needed = len.checked_add(additional).ok_or(too_large)?;
        if needed <= self.capacity() {
            return Ok(());
        }
        let mut spare = self.capacity().saturating_mul(2).saturating_sub(needed);
        let mut grown = loop {
            match Self::unwritten(self.stream(), &[needed + spare]) {
                Err(Error::OutOfMemory { .. }) if spare > 0 => spare /= 2,
                allocated => break allocated?,
            }
        };
        grown.set_len(len);
        grown.copy_from_array(self)?;
        *self = grown;
        Ok(())
    }

    /// Uploads `records` onto the end of the array.
    ///
    /// ```
    /// # let device = device_elt::Device::new()?;
    /// let mut log = device_elt::DeviceArray::with_capacity(&device, 2)?;
    /// log.extend(&[1u32, 2, 3])?;
    /// log.resize(5, &9)?;
    /// assert_eq!(log.to_vec()?, [1, 2, 3, 9, 9]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn extend(&mut self, records: &[T]) -> Result<()> {
        self.append(records.len(), |mut tail| tail.copy_from(records))
    }

    /// Copies the elements of `source`, of any shape, onto the end of the array. A copy from another
    /// device goes through the host.
    pub fn extend_from_array(&mut self, source: &ArrayBase<T, impl Storage>) -> Result<()> {
        self.append(source.len(), |mut tail| tail.copy_from_array(source))
    }

    /// Shortens the array to at most `len` elements. The capacity stays the same.
    pub fn truncate(&mut self, len: usize) -> Result<()> {
        let [present] = self.dims()?;
        self.set_len(len.min(present));
        Ok(())
    }

    /// Changes the length to `len`, by truncating the array or by appending copies of `value`.
    pub fn resize(&mut self, len: usize, value: &T) -> Result<()> {
        match len.checked_sub(self.len()) {
            Some(more) => self.append(more, |mut tail| tail.fill(value)),
            None => self.truncate(len),
        }
    }

    /// The length changes only once the new rows are written, even if `write` panics.
    fn append(&mut self, more: usize, write: impl FnOnce(ViewMut<'_, T>) -> Result<()>) -> Result<()> {
        self.reserve(more)?;
        let mut tail = self.as_view_mut();
        let window = &mut tail.storage.0;
        (window.start, window.len, window.shape) = (window.len, more, None);
        write(tail)?;
        self.set_len(self.len() + more);
        Ok(())
    }
}
