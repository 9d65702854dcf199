//! Owning a managed tensor.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use dlpark::ffi::{DLManagedTensorVersioned, DLPACK_MAJOR_VERSION};

/// Owns a `DLManagedTensorVersioned`, ours or another library's. Dropping it calls the deleter.
#[derive(Debug)]
pub struct Tensor(NonNull<DLManagedTensorVersioned>);

// SAFETY: nothing changes the struct, and any thread may call its deleter.
unsafe impl Send for Tensor {}
// SAFETY: as for `Send`.
unsafe impl Sync for Tensor {}

impl Tensor {
    /// Takes over a `DLManagedTensorVersioned *`, such as that of a `"dltensor_versioned"` capsule.
    ///
    /// # Safety
    /// `raw` points to such a struct, of any version, which stays valid and unchanged until its deleter is called. Any
    /// thread may call the deleter, and only this `Tensor` does.
    pub unsafe fn from_raw(raw: NonNull<c_void>) -> Self {
        Self(raw.cast())
    }

    /// Gives up the `DLManagedTensorVersioned *`. Its new owner calls the deleter once, on any thread,
    /// and does not write if the tensor is flagged as read-only.
    #[must_use = "the tensor leaks unless its deleter is called"]
    pub fn into_raw(self) -> NonNull<c_void> {
        ManuallyDrop::new(self).0.cast()
    }

    /// The struct, unless its version lays it out in another way.
    pub(super) fn managed(&self) -> Result<&DLManagedTensorVersioned, String> {
        // SAFETY: the struct is valid, and in every version of DLPack it starts with the version number.
        let version = unsafe { (*self.0.as_ptr()).version };
        if version.major != DLPACK_MAJOR_VERSION {
            return Err(format!(
                "its DLPack version is {}.{}, but only {DLPACK_MAJOR_VERSION}.x can be read",
                version.major, version.minor
            ));
        }
        // SAFETY: the version shows that the struct has this layout, and it stays unchanged until we call the deleter.
        Ok(unsafe { self.0.as_ref() })
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        // SAFETY: every version has its deleter at this offset, and the one call is ours to make.
        unsafe {
            if let Some(deleter) = (*self.0.as_ptr()).deleter {
                deleter(self.0.as_ptr());
            }
        }
    }
}
