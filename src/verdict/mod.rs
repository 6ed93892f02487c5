//! From a node's facts and a release of Kafka to its problems, and what its next start does about
//! each.
//!
//! [`judge`] is a pure function: nothing here reads a file or a clock. Its tests build facts by
//! hand.

mod assignments;
mod blame;
mod config;
mod consequences;
mod diagnosis;
mod host;
mod identity;
mod log_dirs;
mod metadata;
mod node;
mod partition;
mod replicas;
#[cfg(test)]
mod tests;
mod topic_ids;

pub use diagnosis::{Checked, Diagnosis, Verdict};
pub use node::judge;

use crate::facts::{Checker, Observer};
use crate::log::partition::Partition;
use crate::state::Broker;

impl Checker<'_> {
    /// Gathers a broker's facts, and judges them by the release that will start next.
    pub fn broker(&self, broker: &Broker) -> Diagnosis {
        self.broker_observed(broker, |_| ()).0
    }

    /// The same, and shows each partition's batches to an observer on the way.
    pub fn broker_observed<O: Observer>(
        &self,
        broker: &Broker,
        observe: impl Fn(&Partition) -> O + Sync,
    ) -> (Diagnosis, Vec<O>) {
        let release = self.release(broker);
        let (facts, observers) = self.gather(broker, release, observe);
        (judge(facts, release), observers)
    }
}
