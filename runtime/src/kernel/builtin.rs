//! The library's own kernels that have a signature.

use super::launch::Entry;
use super::param::Signature;
use super::{Kernel, Program};
use crate::error::Result;
use crate::memory::Stream;

impl<S: Signature + 'static> Kernel<S> {
    /// The kernel `name` of `prefix` followed by `source`, launching on `stream`. The loaded kernel is cached
    /// by its name, signature and prefix, so no two sources may use one name.
    pub(crate) fn builtin(
        stream: &Stream,
        name: &'static str,
        prefix: &str,
        source: &'static str,
    ) -> Result<Self> {
        let entry = stream.loaded::<S, _>(&[name, prefix].join("\n"), || {
            let code = Program::new(format!("{prefix}\n#line 1 \"{name}.cu\"\n{source}"))
                .kernel::<S>(name)
                .build(stream)?;
            Entry::new(&code, stream, name, S::describe())
        })?;
        Ok(Self::new(entry, stream.clone()))
    }
}
