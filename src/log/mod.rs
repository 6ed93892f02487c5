//! Segments, partitions and log directories: finding them, and reading their batches.

mod cause;
pub mod copies;
mod describe;
pub mod discover;
pub mod file;
mod followers;
pub mod index_file;
pub mod kraft_snapshot;
pub mod log_dir;
mod missing;
pub mod outcomes;
pub mod parallel;
pub mod partition;
pub mod piped;
mod plain_run;
pub mod remote;
mod resync;
pub mod scan;
pub mod seek;
pub mod skipped;
pub mod survey;

use crate::codec::{Inflater, OWN_BUDGET_BYTES};
use crate::pipeline::Threads;
use crate::store::Store;

/// How a run reads.
#[derive(Clone, Debug)]
pub struct Reading {
    pub store: Store,
    pub threads: Threads,
    pub inflate_limit_bytes: usize,
}

impl Reading {
    /// A decompressor with this run's limit.
    pub fn inflater(&self) -> Inflater {
        Inflater::new(self.inflate_limit_bytes)
    }

    /// For control batches, which are tiny unless they are hostile.
    fn small_inflater(&self) -> Inflater {
        Inflater::new(self.inflate_limit_bytes.min(OWN_BUDGET_BYTES))
    }
}
