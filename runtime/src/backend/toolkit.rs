//! Opens the CUDA toolkit's libraries at run time.

use std::env;
use std::iter::Rev;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;

use crate::Error;

const OLDEST: u32 = 12;

/// A library that is opened once for all GPUs that can use the same versions of it.
pub(super) struct Opened<A>([OnceLock<Result<A, String>>; 2]);

impl<A> Opened<A> {
    pub(super) const fn new() -> Self {
        Self([const { OnceLock::new() }; 2])
    }

    /// `open` gets CUDA's major versions up to `newest`, latest first.
    pub(super) fn get(
        &self,
        name: &str,
        newest: u32,
        open: impl FnOnce(Rev<RangeInclusive<u32>>) -> Result<A, String>,
    ) -> crate::Result<&A> {
        let opened = self.0[usize::from(newest > OLDEST)].get_or_init(|| open((OLDEST..=newest).rev()));
        opened.as_ref().map_err(|reason| Error::Unavailable { what: name.into(), reason: reason.clone() })
    }
}

/// Opens the file that `variable` names, or else the first of `files` that the loader's path or a
/// toolkit has. The error says what was tried.
pub(super) fn open(variable: &str, files: &[String]) -> Result<(&'static Library, PathBuf), String> {
    let candidates: Vec<PathBuf> = if let Some(path) = env::var_os(variable) {
        vec![path.into()]
    } else {
        let roots = ["CUDA_LIBRARY_PATH", "CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(env::var_os);
        // An empty one would mean the working folder.
        let roots = roots.filter(|root| !root.is_empty());
        let roots = roots.map(PathBuf::from).chain(["/usr/local/cuda".into()]);
        let folders: Vec<_> =
            [PathBuf::new()].into_iter().chain(roots.map(|root| root.join("lib64"))).collect();
        files.iter().flat_map(|file| folders.iter().map(move |folder| folder.join(file))).collect()
    };
    let found = candidates.iter().find_map(|path| Some((open_file(path)?, path.clone())));
    found.ok_or_else(|| {
        format!("none of {candidates:?} could be opened; install it, or set {variable} to its path")
    })
}

/// The library stays loaded.
pub(super) fn open_file(path: &Path) -> Option<&'static Library> {
    // SAFETY: this is one of NVIDIA's libraries, whose initialisers ask nothing of us.
    Some(Box::leak(Box::new(unsafe { Library::new(path) }.ok()?)))
}

/// Declares a struct of C functions that return a status, and `load`, which looks them up.
macro_rules! functions {
    ($table:ident { $($name:ident($($parameter:ty),*);)* }) => {
        #[allow(non_snake_case)]
        struct $table { $($name: unsafe extern "C" fn($($parameter),*) -> std::ffi::c_int,)* }

        impl $table {
            fn load(library: &'static libloading::Library) -> std::result::Result<Self, String> {
                Ok(Self {$(
                    // SAFETY: the signature is the one in the library's header, and it stays loaded.
                    $name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| concat!("it lacks ", stringify!($name)))?,
                )*})
            }
        }
    };
}

pub(super) use functions;
