//! Lends raw pointers to foreign code.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;

use crate::array::{ArrayBase, Rows, Storage, StorageMut};
use crate::element::{DeviceElt, Layout};
use crate::error::Result;
use crate::memory::{Access, Span, without_holding};

/// An array's raw columns and stream, for the duration of [`lend`](ArrayBase::lend) or
/// [`lend_mut`](ArrayBase::lend_mut).
///
/// Work that is put on [`stream`](Self::stream) during the call may use the pointers until that work ends.
/// On the host backend there is no raw stream: the pointers are host memory, ready for use during
/// the call itself.
#[derive(Debug)]
pub struct Loan {
    layout: &'static Layout,
    columns: Vec<*mut c_void>,
    stream: *mut c_void,
}

impl Loan {
    /// A pointer to the first row of each leaf, in the order of [`Layout::leaves`].
    pub fn columns(&self) -> &[*mut c_void] {
        &self.columns
    }

    /// The pointer of the leaf at `path`.
    pub fn column(&self, path: &str) -> Result<*mut c_void> {
        Ok(self.columns[self.layout.find(path)?])
    }

    /// The array's `CUstream`, in the GPU's primary context. It is null on the host backend.
    pub fn stream(&self) -> *mut c_void {
        self.stream
    }
}

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// Lends the array's columns to be read. The stream first waits for earlier writes. Later writes, and the array's
    /// free, wait for the work that `borrower` puts on the stream, even if `borrower` panics. To lend several arrays,
    /// put them on one stream and nest the calls.
    ///
    /// ```
    /// # let device = device_elt::Device::host()?;
    /// let array = device_elt::DeviceArray::from_slice(&device, &[(1u8, 2.5f32)])?;
    /// // SAFETY: on the host backend, this is the address of one `f32`.
    /// let value = array.lend(|loan| unsafe { *loan.columns()[1].cast::<f32>() })?;
    /// assert_eq!(value, 2.5);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn lend<R>(&self, borrower: impl FnOnce(&Loan) -> R) -> Result<R> {
        lend(&self.rows()?, Access::Read, borrower)
    }
}

impl<T: DeviceElt, S: StorageMut> ArrayBase<T, S> {
    /// Like [`lend`](Self::lend), to be read and written.
    pub fn lend_mut<R>(&mut self, borrower: impl FnOnce(&Loan) -> R) -> Result<R> {
        lend(&self.rows()?, Access::Write, borrower)
    }
}

/// The hand-over is submitted before the call and again after it. Nothing is held meanwhile, so the
/// borrower may call this library.
fn lend<R>(rows: &Rows<'_>, access: Access, borrower: impl FnOnce(&Loan) -> R) -> Result<R> {
    let stream = rows.stream;
    stream.rule_out_panics()?;
    rows.hand_over(access)?;
    if stream.backend().info().is_host() {
        stream.synchronize()?;
    }
    let loan = Loan {
        layout: rows.layout,
        columns: rows.spans().map(Span::expose).collect(),
        stream: ptr::with_exposed_provenance_mut(stream.raw()),
    };

    // The borrower may mix our calls with its own on the raw stream, so no graph may delay ours.
    let outcome = without_holding(|| catch_unwind(AssertUnwindSafe(|| borrower(&loan))));
    // If the borrower's work cannot be recorded, it must end here, or the array's free would not wait for it.
    let recorded = rows.hand_over(access).inspect_err(|_| _ = stream.synchronize());
    let result = outcome.unwrap_or_else(|panic| resume_unwind(panic));
    recorded.map(|()| result)
}
