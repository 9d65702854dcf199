//! Opens the CUDA toolkit's libraries at run time.

mod places;

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use libloading::Library;
use parking_lot::Mutex;

pub(super) use self::places::header_folders;
use crate::error::Error;

const OLDEST_MAJOR: u32 = 12;

/// A major and a minor version of CUDA.
pub(super) type Version = (u32, u32);

/// What the toolkit's libraries must suit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Target {
    /// The GPU's compute capability, such as 90 for `sm_90`.
    pub(super) capability: u32,
    pub(super) driver: Version,
}

impl Target {
    /// A driver cannot load what a later major version has compiled, and CUDA 13 has dropped the GPUs before Turing.
    fn newest_major(self) -> u32 {
        if self.capability < 75 { OLDEST_MAJOR } else { self.driver.0.max(OLDEST_MAJOR) }
    }

    /// The major versions of CUDA that suit this target, latest first.
    pub(super) fn majors(self) -> impl Iterator<Item = u32> {
        (OLDEST_MAJOR..=self.newest_major()).rev()
    }

    pub(super) fn install_advice(self, conda_packages: &str, pip_extras: &str) -> String {
        install_advice(self.newest_major(), conda_packages, pip_extras)
    }
}

pub(super) fn install_advice(major: u32, conda_packages: &str, pip_extras: &str) -> String {
    format!(
        "install it with `pip install 'cuda-toolkit[{pip_extras}]=={major}.*'` or \
         `conda install -c conda-forge {conda_packages} cuda-version={major}`"
    )
}

/// A library that is looked for once for each target.
pub(super) struct LibraryCache<A: 'static>(Mutex<BTreeMap<Target, Result<&'static A, String>>>);

impl<A> LibraryCache<A> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub(super) fn get(
        &self,
        name: &str,
        target: Target,
        find: impl FnOnce() -> Result<A, String>,
    ) -> crate::error::Result<&'static A> {
        let mut known = self.0.lock();
        let found = known.entry(target).or_insert_with(|| find().map(|found| &*Box::leak(Box::new(found))));
        found.clone().map_err(|reason| Error::Unavailable { what: name.into(), reason })
    }
}

/// Opens the copies of a library one after another, and gives each with its path.
pub(super) struct Search {
    variable: &'static str,
    /// What is looked for, and where.
    scope: String,
    candidates: std::vec::IntoIter<PathBuf>,
    /// Why each file that exists was of no use.
    rejections: Vec<String>,
}

impl Search {
    /// Searches for the file that `variable` names, or else for each of `files` in each place that may have it.
    pub(super) fn new(variable: &'static str, files: &[String]) -> Self {
        let (scope, candidates) = match env::var_os(variable) {
            Some(path) => (format!("{path:?}"), vec![path.into()]),
            None => {
                let folders = places::library_folders();
                let paths = files.iter().flat_map(|file| folders.iter().map(move |folder| folder.join(file)));
                let named: Vec<_> = folders.iter().filter(|folder| folder.is_absolute()).collect();
                (format!("{} on the loader's path or in {named:?}", files.join(" or ")), paths.collect())
            }
        };
        Self { variable, scope, candidates: candidates.into_iter(), rejections: Vec::new() }
    }

    pub(super) fn reject(&mut self, reason: String) {
        self.rejections.push(reason);
    }

    pub(super) fn failure(&self, advice: &str) -> String {
        let Self { variable, scope, .. } = self;
        let rejections: String = self.rejections.iter().map(|reason| format!("; {reason}")).collect();
        format!("found no usable {scope}{rejections}; {advice}, or set {variable} to its path")
    }
}

impl Iterator for Search {
    type Item = (&'static Library, PathBuf);

    fn next(&mut self) -> Option<Self::Item> {
        self.candidates.find_map(|path| match open_file(&path) {
            Ok(library) => Some((library, path)),
            Err(reason) => {
                self.rejections.extend(path.is_file().then_some(reason));
                None
            }
        })
    }
}

/// The library stays loaded.
pub(super) fn open_file(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: this is one of NVIDIA's libraries, whose initialisers ask nothing of us.
    match unsafe { Library::new(path) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        // The dynamic loader's own message is in the error's `source`.
        Err(error) => Err(std::error::Error::source(&error).unwrap_or(&error).to_string()),
    }
}

/// Declares a struct of C functions that return a status, and `load`, which looks them up.
macro_rules! functions {
    ($visibility:vis $table:ident { $($name:ident($($parameter:ty),*);)* }) => {
        #[allow(non_snake_case)]
        $visibility struct $table { $($name: unsafe extern "C" fn($($parameter),*) -> std::ffi::c_int,)* }

        impl $table {
            $visibility fn load(library: &'static libloading::Library) -> std::result::Result<Self, String> {
                Ok(Self {$(
                    // SAFETY: the signature is the one in the library's header, and the library stays loaded.
                    $name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| concat!("it lacks ", stringify!($name)))?,
                )*})
            }
        }
    };
}

pub(super) use functions;
