//! Safe exports: the borrow rules, checked at run time.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::export::export;
use super::{Consumer, Tensor};
use crate::array::DeviceArray;
use crate::element::DeviceElt;
use crate::error::{Error, Refused, Result};
use crate::memory::Access;

/// The column and the access of each live tensor.
type Claims = Arc<Mutex<Vec<(String, Access)>>>;

/// An array whose columns other libraries borrow as tensors. As with a `RefCell`, Rust can read it
/// while no writable tensor lives, and write it while no tensor does.
///
/// A tensor lives until its deleter returns. The deleter waits for all work on the GPU, as `cudaFree` does, so what the
/// consumer has queued comes before our next use and our free. Tensors may outlive the `Shared`.
///
/// A consumer may count on a read-only tensor staying as it is only if the `DeviceElt` impls of `T`
/// and its fields are derived or built in.
pub struct Shared<T> {
    array: DeviceArray<T>,
    claims: Claims,
}

impl<T: DeviceElt> Shared<T> {
    /// Takes the array. It copies nothing.
    pub fn new(array: DeviceArray<T>) -> Self {
        Self { array, claims: Claims::default() }
    }

    /// The array's shape, which can be read even while tensors live.
    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    /// The column at `path` as a read-only tensor. PyTorch and CuPy do not enforce that flag, so give
    /// them [`export_mut`](Self::export_mut)'s unless their code is known only to read.
    pub fn export(&self, path: &str, consumer: Consumer) -> Result<Tensor> {
        self.claim(path, Access::Read, consumer)
    }

    /// The column at `path` as a tensor that may be written. Bytes that make no valid `T` give an error
    /// when they are downloaded.
    pub fn export_mut(&mut self, path: &str, consumer: Consumer) -> Result<Tensor> {
        self.claim(path, Access::Write, consumer)
    }

    /// The array, to read. It is an error while a writable tensor lives.
    pub fn array(&self) -> Result<&DeviceArray<T>> {
        self.check(Access::Read).map(|()| &self.array)
    }

    /// The array, to write. It is an error while any tensor lives.
    pub fn array_mut(&mut self) -> Result<&mut DeviceArray<T>> {
        self.check(Access::Write).map(|()| &mut self.array)
    }

    /// Gives the array back. While any tensor lives it fails, and the error holds the `Shared`.
    pub fn into_array(self) -> Result<DeviceArray<T>, Refused<Self>> {
        match self.check(Access::Write) {
            Ok(()) => Ok(self.array),
            Err(error) => Err(Refused::new(error, self)),
        }
    }

    fn claim(&self, path: &str, access: Access, consumer: Consumer) -> Result<Tensor> {
        let claim = Box::new(Claim { entry: (path.into(), access), claims: self.claims.clone() });
        self.claims.lock().push(claim.entry.clone());
        export(&self.array.rows()?, self.shape(), path, access, consumer, claim)
    }

    fn check(&self, ours: Access) -> Result<()> {
        let claims = self.claims.lock();
        let Some((path, theirs)) = claims.iter().find(|(_, theirs)| ours.max(*theirs) == Access::Write)
        else {
            return Ok(());
        };
        let kind = if *theirs == Access::Write { "writable" } else { "read-only" };
        Err(Error::column(path, format!("it is exported as a {kind} tensor, which must be deleted first")))
    }
}

impl<T: DeviceElt> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tensors = self.claims.lock().clone();
        f.debug_struct("Shared").field("array", &self.array).field("tensors", &tensors).finish()
    }
}

/// One tensor's entry among the claims.
struct Claim {
    entry: (String, Access),
    claims: Claims,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = self.claims.lock();
        if let Some(index) = claims.iter().position(|entry| *entry == self.entry) {
            claims.swap_remove(index);
        }
    }
}
