//! How fast and how gently a run may read, and how far it has come.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

type Watcher = Box<dyn Fn(u64) + Send + Sync>;

/// Counts the bytes that are read, and holds the readers to a rate.
#[derive(Default)]
pub struct Pace {
    /// The limit in bytes a second, and the moment from which it counts.
    limit: OnceLock<(u64, Instant)>,
    watcher: OnceLock<Watcher>,
    bytes: AtomicU64,
    spares_cache: AtomicBool,
}

impl std::fmt::Debug for Pace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pace")
            .field("limit", &self.limit)
            .finish_non_exhaustive()
    }
}

impl Pace {
    /// Sets the rate, once for the whole run.
    pub fn limit_to(&self, bytes_per_second: u64) {
        assert!(bytes_per_second > 0, "the command line refuses a rate of 0");
        self.limit
            .get_or_init(|| (bytes_per_second, Instant::now()));
    }

    /// From now on, the pages that a file brings into the cache leave it again.
    pub fn spare_cache(&self) {
        self.spares_cache.store(true, Relaxed);
    }

    /// The limit in bytes a second, if there is one.
    pub fn limit(&self) -> Option<u64> {
        Some(self.limit.get()?.0)
    }

    /// Whether [`Self::spare_cache`] was called.
    pub fn is_sparing_cache(&self) -> bool {
        self.spares_cache.load(Relaxed)
    }

    /// From now on `watcher` is told of the bytes as they are read, on any thread.
    pub fn watch(&self, watcher: impl Fn(u64) + Send + Sync + 'static) {
        self.watcher.get_or_init(|| Box::new(watcher));
    }

    /// Counts bytes that a scan has passed, and sleeps for as long as the run is ahead of its
    /// limit.
    pub fn passed(&self, bytes: u64) {
        if let Some(watcher) = self.watcher.get() {
            watcher(bytes);
        }
        if let Some((rate, started)) = self.limit.get() {
            let total = self.bytes.fetch_add(bytes, Relaxed) + bytes;
            std::thread::sleep(
                Duration::from_secs_f64(total as f64 / *rate as f64)
                    .saturating_sub(started.elapsed()),
            );
        }
    }
}
