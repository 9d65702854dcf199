//! Kernels whose parameters are bytes that the library lays out itself, for code that it generates.

use std::sync::Arc;

use super::{LaunchConfig, cache};
use crate::backend::{Dialect, Symbol, Unit};
use crate::error::{Error, Result};
use crate::memory::{Command, LoadedCode, LoadedKernel, Parameters, Stream};

/// A loaded kernel with no header and no checked signature. It does not keep its device alive, so the
/// device's caches may hold it.
pub(crate) struct RawKernel {
    name: &'static str,
    pub(crate) loaded: Arc<LoadedKernel>,
}

impl RawKernel {
    /// Compiles `source`, or takes it from the cache, and gives its kernel of each name.
    ///
    /// # Safety
    /// The source's static initialisers are sound to run, and the options change no layout.
    pub(crate) unsafe fn compile(
        stream: &Stream,
        source: &str,
        names: &[&'static str],
        cuda_options: &[String],
    ) -> Result<Vec<Self>> {
        let backend = stream.backend();
        backend.status()?;
        let symbols: Vec<_> = names.iter().map(|&name| Symbol::Kernel(name.into())).collect();
        let unit = Unit {
            dialect: Dialect::Usual,
            header: "",
            source,
            trailer: "",
            symbols: &symbols,
            include_dirs: &[],
            cuda_options,
            host_options: &[],
        };
        let image = cache::compile(&*backend.compiler()?, &unit)?;
        // SAFETY: the backend's own compiler built the image, and the caller vouches for its initialisers.
        let library = unsafe { LoadedCode::load(stream, &image.bytes)? };
        let kernel = |(&name, symbol): (&&'static str, &String)| {
            let missing =
                || Error::Signature { kind: "kernel", name: name.into(), reason: "is missing".into() };
            Ok(Self { name, loaded: library.kernel(symbol)?.ok_or_else(missing)? })
        };
        names.iter().zip(&image.names).map(kernel).collect()
    }

    /// Queues the kernel. `offsets` says at which byte of the words each parameter starts.
    ///
    /// # Safety
    /// `parameters` match the kernel's. The kernel reaches only the spans that were added to `parameters`,
    /// and is sound with these arguments and threads.
    #[inline]
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        parameters: &mut Parameters<'_>,
        offsets: &[usize],
    ) -> Result<()> {
        let refused = |reason| Error::Launch { kernel: self.name.into(), reason };
        let geometry = config.resolve(stream.backend().info(), &*self.loaded.function).map_err(refused)?;
        if geometry.grid.contains(&0) {
            return stream.backend().status();
        }
        // SAFETY: the limits were checked, and the rest is the caller's promise.
        stream.submit(&[unsafe { Command::launch(&self.loaded, geometry, parameters, offsets)? }])
    }
}
