//! Compiled code, kept in memory and on disk under a hash of all that shapes it.

mod disk;
mod includes;

use std::sync::{Arc, LazyLock};

use blake3::Hash;

use self::disk::Folder;
use crate::backend::{Compiler, Dialect, Image, Unit, standard};
use crate::error::{Error, Result};
use crate::memory::Cache;

const MAX_MEMORY_BYTES: u64 = 64 << 20;

static MEMORY: LazyLock<Cache<Hash, Arc<Image>, MAX_MEMORY_BYTES>> =
    LazyLock::new(|| Cache::weighing(|image: &Arc<Image>| image.bytes.len() as u64));

/// Why there is nothing to keep under a hash.
enum NotKept {
    Failed(Error),
    /// An included file was saved while the compiler ran, so the image may be of either version.
    SourceChanged(Arc<Image>),
}

pub(crate) fn compile(compiler: &dyn Compiler, unit: &Unit<'_>) -> Result<Arc<Image>> {
    let identity = compiler.identity();
    let Some(known_as) = key(&identity, unit) else { return in_any_dialect(compiler, unit).map(Arc::new) };
    let read_or_compile = || {
        let folder = Folder::open_default();
        if let Some(image) = folder.as_ref().and_then(|folder| folder.read(&known_as)) {
            return Ok(Arc::new(image));
        }
        let image = Arc::new(in_any_dialect(compiler, unit).map_err(NotKept::Failed)?);
        if key(&identity, unit) != Some(known_as) {
            return Err(NotKept::SourceChanged(image));
        }
        // A cache that cannot be written only costs time.
        _ = folder.map(|folder| folder.write(&known_as, &image));
        Ok(image)
    };
    match MEMORY.get_or_make(&known_as, read_or_compile) {
        Ok(image) | Err(NotKept::SourceChanged(image)) => Ok(image),
        Err(NotKept::Failed(error)) => Err(error),
    }
}

/// Tries each dialect in turn. If the unit compiles in none, the error has the log with the fewest errors.
fn in_any_dialect(compiler: &dyn Compiler, unit: &Unit<'_>) -> Result<Image> {
    let mut logs = Vec::new();
    for dialect in Dialect::ALL {
        match compiler.compile(&Unit { dialect, ..*unit }) {
            Err(Error::Compile { log }) => logs.push(log),
            outcome => return outcome,
        }
    }
    let log = logs.into_iter().min_by_key(|log| log.matches("error:").count());
    Err(Error::Compile { log: log.unwrap_or_default() })
}

/// `None` if we cannot tell which files the unit includes.
fn key(compiler: &str, unit: &Unit<'_>) -> Option<Hash> {
    let Unit { dialect: _, header, source, trailer, symbols, include_dirs, cuda_options, host_options } =
        unit;
    let settings = format!(
        "{} {} {symbols:?} {include_dirs:?} {cuda_options:?} {host_options:?}",
        env!("CARGO_PKG_VERSION"),
        standard::identity()
    );
    let included = includes::contents(unit)?;
    let texts = [compiler, header, source, trailer, &settings].map(str::as_bytes);

    let mut hasher = blake3::Hasher::new();
    for part in texts.into_iter().chain(included.iter().map(Vec::as_slice)) {
        hasher.update(&part.len().to_le_bytes()).update(part);
    }
    Some(hasher.finalize())
}
