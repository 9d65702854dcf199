//! Kernels whose parameters are bytes that the library lays out itself, for code that it generates.

use std::sync::Arc;

use super::{LaunchConfig, cache};
use crate::backend::{Function, Launch, Library, Symbol, Unit};
use crate::error::{Error, Result};
use crate::memory::{Access, Stream, Tracked, Uses};

/// A loaded kernel with no header and no checked signature. It does not hold its device, so the
/// device's caches may hold it.
pub(crate) struct RawKernel {
    name: &'static str,
    function: Box<dyn Function>,
    library: Arc<Tracked<Box<dyn Library>>>,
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
            header: "",
            source,
            trailer: "",
            symbols: &symbols,
            include_dirs: &[],
            cuda_options,
            host_options: &[],
        };
        let image = cache::compile(&*backend.compiler()?, &unit)?;
        // SAFETY: the image is the backend's own compiler's, and the caller vouches for its initialisers.
        let library = Arc::new(Tracked::new(stream, unsafe { backend.load(&image.bytes)? }));
        let kernel = |(&name, symbol): (&&'static str, &String)| {
            let missing =
                || Error::Signature { kind: "kernel", name: name.into(), reason: "is missing".into() };
            Ok(Self {
                name,
                function: library.function(symbol)?.ok_or_else(missing)?,
                library: library.clone(),
            })
        };
        names.iter().zip(&image.names).map(kernel).collect()
    }

    /// Queues the kernel. `offsets` says at which byte of `words` each parameter starts.
    ///
    /// # Safety
    /// `stream` is on the device that it was compiled for. The parameters are the kernel's, all that
    /// it reaches through them is among `uses`, and it is sound with them and these threads.
    #[inline]
    pub(crate) unsafe fn launch<'a>(
        &'a self,
        stream: &Stream,
        config: LaunchConfig,
        words: &[u64],
        offsets: &[usize],
        uses: &mut Uses<'a>,
    ) -> Result<()> {
        let refused = |reason| Error::Launch { kernel: self.name.into(), reason };
        let (grid, block) = config.resolve(stream.backend().info(), &*self.function).map_err(refused)?;
        if grid.contains(&0) {
            return stream.backend().status();
        }
        uses.add(self.library.tracker(), Access::Read);
        let parameters = bytemuck::cast_slice(words);
        let launch = Launch { grid, block, shared_bytes: config.shared_bytes, parameters, offsets };
        // SAFETY: the limits were checked, the library is among the uses, and the rest is the caller's promise.
        stream.submit(uses, |queue| unsafe { queue.launch(&*self.function, &launch) })
    }
}
