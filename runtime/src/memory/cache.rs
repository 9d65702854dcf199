//! The one kind of cache for what is slow to make: compiled code, loaded kernels and FFT plans.

use std::hash::Hash;

use quick_cache::sync::DefaultLifecycle;
use quick_cache::{Equivalent, OptionsBuilder, Weighter};
use rustc_hash::FxBuildHasher;

/// Keeps values up to a total weight of `CAPACITY`, and then lets go of those that are least used.
pub(crate) struct Cache<K, V, const CAPACITY: u64>(
    quick_cache::sync::Cache<K, V, ByWeight<V>, FxBuildHasher>,
);

struct ByWeight<V>(fn(&V) -> u64);

impl<V> Clone for ByWeight<V> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<K, V> Weighter<K, V> for ByWeight<V> {
    fn weight(&self, _: &K, value: &V) -> u64 {
        (self.0)(value)
    }
}

/// Each value weighs 1.
impl<K: Eq + Hash, V: Clone, const CAPACITY: u64> Default for Cache<K, V, CAPACITY> {
    fn default() -> Self {
        Self::weighing(|_| 1)
    }
}

impl<K: Eq + Hash, V: Clone, const CAPACITY: u64> Cache<K, V, CAPACITY> {
    pub(crate) fn weighing(weight: fn(&V) -> u64) -> Self {
        // Shards would divide the capacity among them, and so turn heavy values away.
        let options = OptionsBuilder::new()
            .shards(1)
            .weight_capacity(CAPACITY)
            .estimated_items_capacity(CAPACITY.min(1024) as usize)
            .build()
            .expect("the required options are set");
        let lifecycle = DefaultLifecycle::default();
        Self(quick_cache::sync::Cache::with_options(options, ByWeight(weight), FxBuildHasher, lifecycle))
    }

    #[inline]
    pub(crate) fn get(&self, key: &(impl Hash + Equivalent<K>)) -> Option<V> {
        self.0.get(key)
    }

    /// One thread makes a missing value, while the others that ask for it wait. If that thread
    /// fails, the next one tries.
    pub(crate) fn get_or_make<E>(&self, key: &K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E>
    where
        K: Clone,
    {
        self.0.get_or_insert_with(key, make)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::sync::{Arc, Barrier};
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn threads_that_ask_at_once_share_one_making_unless_it_fails() {
        let cache = Cache::<u8, usize, 4>::default();
        let attempts = AtomicUsize::new(0);
        let start = Barrier::new(8);
        let make = || {
            thread::sleep(Duration::from_millis(10));
            let attempt = attempts.fetch_add(1, Relaxed);
            if attempt == 0 { Err(()) } else { Ok(attempt) }
        };
        let ask = || {
            start.wait();
            cache.get_or_make(&7, make)
        };
        let mut results =
            thread::scope(|scope| [(); 8].map(|()| scope.spawn(ask)).map(|t| t.join().unwrap()));
        results.sort();
        assert_eq!(results, [Ok(1), Ok(1), Ok(1), Ok(1), Ok(1), Ok(1), Ok(1), Err(())]);
    }

    #[test]
    fn the_weight_stays_bounded_and_what_is_in_use_stays() {
        let cache = Cache::<u32, Arc<u64>, 100>::weighing(|weight| **weight);
        let make = |key| Arc::downgrade(&cache.get_or_make(&key, || Ok::<_, ()>(Arc::new(10))).unwrap());
        let in_use = make(0);
        let others: Vec<_> = (1..1000)
            .map(|key| {
                assert!(make(0).ptr_eq(&in_use));
                make(key)
            })
            .collect();
        assert_eq!(others.iter().filter(|value| value.strong_count() > 0).count(), 9);
    }
}
