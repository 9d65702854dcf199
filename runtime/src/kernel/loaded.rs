//! The library's own code, compiled at first use and kept with the device.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Result, Stream};

/// A program that makes up its C++ as it goes must not fill the device with modules.
const MAX_LOADED: usize = 256;

/// By type and then by text, so that a lookup can borrow the text.
type ByKey = HashMap<TypeId, HashMap<Box<str>, Arc<dyn Any + Send + Sync>>>;

#[derive(Default)]
struct Loaded(Mutex<ByKey>);

impl Stream {
    /// What `compile` gave when the device first saw `Key` and `text`, which between them must
    /// determine it. It must not hold the device. Finding it again formats and allocates nothing.
    pub(crate) fn loaded<Key: 'static, Code: Any + Send + Sync>(
        &self,
        text: &str,
        compile: impl FnOnce() -> Result<Code>,
    ) -> Result<Arc<Code>> {
        let loaded = self.device().cache::<Loaded>();
        let key = TypeId::of::<(Key, Code)>();
        let known = loaded.0.lock().get(&key).and_then(|by_text| by_text.get(text)).cloned();
        if let Some(code) = known {
            return Ok(code.downcast().expect("its type is part of its key"));
        }
        let code = Arc::new(compile()?);

        let mut entries = loaded.0.lock();
        let is_full = entries.values().map(HashMap::len).sum::<usize>() >= MAX_LOADED;
        // Both are dropped outside the lock, since unloading may wait for the device.
        let _evicted = is_full.then(|| std::mem::take(&mut *entries));
        let _replaced = entries.entry(key).or_default().insert(text.into(), code.clone());
        drop(entries);
        Ok(code)
    }
}
