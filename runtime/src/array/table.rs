//! Device copies of host arrays, uploaded once.

use std::any::TypeId;
use std::fmt;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use hashlink::LinkedHashMap;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxBuildHasher;

use super::storage::{Borrowed, Owned, Reborrow, Sealed, Storage};
use super::{DeviceArray, Lease};
use crate::element::{DeviceElt, Layout};
use crate::error::Result;
use crate::memory::{Evictable, SWEEP_STEP, Stream};

/// Maps host arrays, by identity, to read-only copies on a device.
///
/// An entry without a lease stays cached until any allocation on the device needs its room; the least recently used
/// goes first. An entry whose host array has been dropped is removed by later calls on the table, each of which looks
/// at 16 entries, or when memory runs short. Until then the entry holds the device copy and the host array's emptied
/// allocation, so no other array can take that address.
///
/// Clones are the same table.
///
/// ```
/// use std::sync::Arc;
/// use device_elt::{Device, MemoryTable};
///
/// let device = Device::new()?;
/// let table = MemoryTable::new(&device);
/// let weights: Arc<[f32]> = Arc::from([0.25, 0.75]);
/// assert_eq!(table.acquire(&weights)?.get(1)?, 0.75); // uploads
/// assert!(table.contains(&weights)); // so the next `acquire` does not
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Clone)]
pub struct MemoryTable {
    entries: Arc<Mutex<Entries>>,
    stream: Stream,
}

type Key = (usize, TypeId);

#[derive(Default)]
struct Entries {
    /// Every entry. The one that a sweep has looked at least recently comes first.
    all: LinkedHashMap<Key, Entry, FxBuildHasher>,
    /// The entries that may be evicted, with their last use and their size. The least recently used comes first.
    idle: LinkedHashMap<Key, (Instant, usize), FxBuildHasher>,
    idle_bytes: usize,
}

struct Entry {
    host_is_alive: Box<dyn Fn() -> bool + Send + Sync>,
    upload: Arc<Upload>,
    bytes: usize,
    /// The number of live `Hold`s. The entry is not removed while it has any.
    holds: usize,
    is_bound: bool,
}

#[derive(Default)]
struct Upload {
    copy: OnceLock<Owned>,
    uploading: Mutex<()>,
}

/// Keeps an entry from eviction, during its upload and for a lease and its clones.
struct Hold {
    /// `None` only while the hold is being dropped.
    upload: Option<Arc<Upload>>,
    key: Key,
    entries: Weak<Mutex<Entries>>,
}

impl MemoryTable {
    /// An empty table, which uploads on `stream`. `stream` may be a [`Device`](crate::Device), for its default stream.
    pub fn new(stream: &Stream) -> Self {
        let entries = Arc::<Mutex<Entries>>::default();
        stream.device().add_evictable(Arc::<Mutex<Entries>>::downgrade(&entries));
        Self { entries, stream: stream.clone() }
    }

    /// Leases the device copy of `host`. If there is none, one of the threads that ask uploads it.
    pub fn acquire<T: DeviceElt>(&self, host: &Arc<[T]>) -> Result<Lease<T>> {
        let backend = self.stream.backend();
        backend.status()?;
        let bytes = Layout::of::<T>().place(host.len(), backend.info().alignment)?.bytes;
        let upload = Some(self.swept().hold(host, bytes));
        let hold = Hold { upload, key: key(host), entries: Arc::downgrade(&self.entries) };
        let uploading = hold.upload().uploading.lock();
        if hold.upload().copy.get().is_none() {
            _ = hold.upload().copy.set(DeviceArray::from_slice(&self.stream, host)?.storage);
        }
        drop(uploading);
        Ok(Lease::from_storage(Leased(Arc::new(hold))))
    }

    /// Whether `host` has a device copy now.
    pub fn contains<T: DeviceElt>(&self, host: &Arc<[T]>) -> bool {
        self.swept().all.get(&key(host)).is_some_and(|entry| entry.upload.copy.get().is_some())
    }

    /// Uploads `host` if need be, and keeps its copy from eviction until `host` is unbound or dropped.
    pub fn bind<T: DeviceElt>(&self, host: &Arc<[T]>) -> Result<()> {
        let _lease = self.acquire(host)?;
        self.entries.lock().update(key(host), |entry| entry.is_bound = true);
        Ok(())
    }

    /// Lets `host`'s copy be evicted again, however often it was bound.
    pub fn unbind<T: DeviceElt>(&self, host: &Arc<[T]>) {
        self.swept().update(key(host), |entry| entry.is_bound = false);
    }

    fn swept(&self) -> MutexGuard<'_, Entries> {
        let mut entries = self.entries.lock();
        entries.sweep(SWEEP_STEP);
        entries
    }
}

impl fmt::Debug for MemoryTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.entries.lock().all.len();
        f.debug_struct("MemoryTable").field("entries", &entries).finish_non_exhaustive()
    }
}

fn key<T: 'static>(host: &Arc<[T]>) -> Key {
    (host.as_ptr().addr(), TypeId::of::<T>())
}

/// Entries are dropped under the lock, so a thread that finds none left to evict also finds their memory freed.
impl Entries {
    fn hold<T: DeviceElt>(&mut self, host: &Arc<[T]>, bytes: usize) -> Arc<Upload> {
        let entry = self.all.entry(key(host)).or_insert_with(|| {
            // The weak reference also keeps `Arc::get_mut` from changing the host array while it has a device copy.
            let host = Arc::downgrade(host);
            let host_is_alive = Box::new(move || host.strong_count() > 0);
            Entry { host_is_alive, upload: Arc::default(), bytes, holds: 0, is_bound: false }
        });
        let upload = entry.upload.clone();
        self.update(key(host), |entry| entry.holds += 1);
        upload
    }

    /// Changes an entry, and then files it as in use, idle or gone.
    fn update(&mut self, key: Key, change: impl FnOnce(&mut Entry)) {
        let Some(entry) = self.all.get_mut(&key) else { return };
        change(entry);
        let is_useless = entry.upload.copy.get().is_none() || !(entry.host_is_alive)();
        if entry.holds == 0 && is_useless {
            self.remove(key);
        } else if entry.holds > 0 || entry.is_bound {
            self.end_idleness(key);
        } else if !self.idle.contains_key(&key) {
            self.idle_bytes += entry.bytes;
            self.idle.insert(key, (Instant::now(), entry.bytes));
        }
    }

    fn end_idleness(&mut self, key: Key) {
        self.idle_bytes -= self.idle.remove(&key).map_or(0, |(_, bytes)| bytes);
    }

    fn remove(&mut self, key: Key) {
        self.all.remove(&key);
        self.end_idleness(key);
    }

    fn sweep(&mut self, entries: usize) -> bool {
        let len_before = self.all.len();
        for _ in 0..entries.min(len_before) {
            let Some((&key, entry)) = self.all.front() else { break };
            if entry.holds == 0 && !(entry.host_is_alive)() {
                self.remove(key);
            } else {
                self.all.to_back(&key);
            }
        }
        self.all.len() < len_before
    }
}

impl Evictable for Mutex<Entries> {
    fn sweep(&self, entries: usize) -> bool {
        self.lock().sweep(entries)
    }

    fn idle_bytes(&self) -> usize {
        self.lock().idle_bytes
    }

    fn oldest_idle(&self) -> Option<Instant> {
        self.lock().idle.front().map(|(_, &(last_use, _))| last_use)
    }

    fn evict_oldest(&self) {
        let mut entries = self.lock();
        if let Some((&key, _)) = entries.idle.front() {
            entries.remove(key);
        }
    }
}

impl Hold {
    fn upload(&self) -> &Upload {
        self.upload.as_ref().expect("it is only taken by drop")
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // The upload is released first, so that evicting the entry frees its copy at once.
        self.upload = None;
        if let Some(entries) = self.entries.upgrade() {
            entries.lock().update(self.key, |entry| entry.holds -= 1);
        }
    }
}

/// The storage of a [`Lease`].
#[derive(Clone)]
pub struct Leased(Arc<Hold>);

impl Leased {
    fn copy(&self) -> &Owned {
        self.0.upload().copy.get().expect("a lease is made after the upload")
    }
}

impl Sealed for Leased {
    fn window(&self) -> Borrowed<'_> {
        self.copy().window()
    }

    fn shape(&self) -> &[usize] {
        self.copy().shape()
    }
}

impl Storage for Leased {}

impl<'s> Reborrow<'s, 's> for Leased {
    fn reborrow(&'s self) -> Borrowed<'s> {
        self.window()
    }
}
