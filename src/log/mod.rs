//! Segments, partitions and log directories: finding them, and reading their batches.

pub mod copies;
pub mod damage;
pub mod discover;
pub mod file;
pub mod index_file;
pub mod log_dir;
pub mod outcomes;
pub mod parallel;
pub mod partition;
mod resync;
pub mod scan;
pub mod seek;
pub mod survey;

use crate::codec::{Inflater, OWN_BUDGET_BYTES};
use crate::pipeline::Threads;
use crate::source::Access;

/// How a run reads.
#[derive(Clone, Debug)]
pub struct Reading {
    pub access: Access,
    pub threads: Threads,
    pub inflate_limit_bytes: usize,
}

impl Reading {
    pub fn inflater(&self) -> Inflater {
        Inflater::new(self.inflate_limit_bytes)
    }

    /// For control batches, which are tiny unless they are hostile.
    fn small_inflater(&self) -> Inflater {
        Inflater::new(self.inflate_limit_bytes.min(OWN_BUDGET_BYTES))
    }
}
