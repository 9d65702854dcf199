//! Loads what the system's compiler has built.

use std::io::Write;

use super::block::RunThreads;
use crate::backend::{Function, Library};
use crate::error::{Error, Result};

pub(super) struct SharedObject {
    library: libloading::Library,
}

impl SharedObject {
    /// # Safety
    /// `image` was built by this backend's compiler, and its initialisers are sound to run.
    pub(super) unsafe fn load(image: &[u8]) -> Result<Self> {
        // Each module gets a file of its own, since modules loaded from one file would share their globals.
        // The file is deleted once it is loaded.
        let written = tempfile::Builder::new()
            .prefix("device-elt-")
            .rand_bytes(24)
            .tempfile()
            .and_then(|mut file| file.write_all(image).map(|()| file));
        let file = written.map_err(Error::io("writing a kernel library"))?;
        // SAFETY: the caller's promise.
        match unsafe { libloading::Library::new(file.path()) } {
            Ok(library) => Ok(Self { library }),
            Err(error) => Err(Error::Load { code: 0, message: error.to_string(), log: format!("{error:?}") }),
        }
    }
}

impl Library for SharedObject {
    fn function(&self, name: &str) -> Result<Option<Box<dyn Function>>> {
        // SAFETY: `DEVICE_ELT_EXPORT_KERNEL` gave the symbol this type.
        let symbol = unsafe { self.library.get::<RunThreads>(name) };
        Ok(symbol.ok().map(|run_threads| Box::new(Entry { run_threads: *run_threads }) as _))
    }

    fn variable(&self, name: &str) -> Result<Option<(u64, usize)>> {
        // SAFETY: `DEVICE_ELT_EXPORT_VARIABLE` made the symbol an address followed by a size.
        let place = unsafe { self.library.get::<*const [usize; 2]>(name).map(|place| **place) };
        Ok(place.ok().map(|[address, bytes]| (address as u64, bytes)))
    }
}

pub(super) struct Entry {
    pub(super) run_threads: RunThreads,
}

impl Function for Entry {
    fn max_threads(&self) -> u32 {
        1024
    }

    fn static_shared_bytes(&self) -> usize {
        0
    }

    fn parameter_sizes(&self) -> Result<Option<Vec<usize>>> {
        Ok(None)
    }
}
