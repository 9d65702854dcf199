//! The library's own code, compiled at first use and kept with the device.

use std::any::{Any, TypeId};
use std::sync::Arc;

use quick_cache::Equivalent;

use crate::error::Result;
use crate::memory::{Cache, Stream};

/// A program that keeps generating new C++ must not fill the device with modules.
const MAX_LOADED: u64 = 256;

type OwnedKey = (TypeId, Arc<str>);
type Loaded = Cache<OwnedKey, Arc<dyn Any + Send + Sync>, MAX_LOADED>;

/// A key for lookups that allocate nothing. It hashes as an [`OwnedKey`] does.
#[derive(Hash)]
struct BorrowedKey<'a>(TypeId, &'a str);

impl Equivalent<OwnedKey> for BorrowedKey<'_> {
    fn equivalent(&self, (types, text): &OwnedKey) -> bool {
        self.0 == *types && self.1 == &**text
    }
}

impl Stream {
    /// What `compile` gave when the device first saw `Key` and `text`, which between them must determine that
    /// code. The code must not keep the device alive. Finding it again formats and allocates nothing.
    pub(crate) fn loaded<Key: 'static, Code: Any + Send + Sync>(
        &self,
        text: &str,
        compile: impl FnOnce() -> Result<Code>,
    ) -> Result<Arc<Code>> {
        let loaded = self.device_state::<Loaded>();
        let types = TypeId::of::<(Key, Code)>();
        let code = match loaded.get(&BorrowedKey(types, text)) {
            Some(code) => code,
            None => {
                loaded.get_or_make(&(types, text.into()), || compile().map(|code| Arc::new(code) as _))?
            }
        };
        Ok(code.downcast().expect("its type is part of its key"))
    }
}
