//! What the coordinators know of a topic's clients. It is read only when an answer needs it.

use std::cell::OnceCell;
use std::path::PathBuf;

use crate::format::names::{OFFSETS_TOPIC, TRANSACTION_TOPIC};
use crate::log::Reading;
use crate::log::copies::best_copies;
use crate::log::discover::{Selection, discover};
use crate::log::partition::Partition;
use crate::query::groups::{Coverage, Ledger};
use crate::query::transactions::Judge;
use crate::state::Brokers;
use crate::types::Timestamp;

/// One copy of each partition of the coordinators' topics in the brokers' log directories, whatever
/// was asked for.
pub fn coordinators(brokers: &Brokers, reading: &Reading) -> Vec<Partition> {
    let log_dirs = brokers.all.iter().flat_map(|broker| &broker.node.log_dirs);
    let dirs: Vec<PathBuf> = log_dirs.map(|log_dir| log_dir.path.clone()).collect();
    let selection = Selection {
        topics: [OFFSETS_TOPIC, TRANSACTION_TOPIC].map(String::from).into(),
        ..Default::default()
    };
    best_copies(discover(&dirs, &selection, reading).partitions, reading)
}

pub struct Clients<'a> {
    coordinators: &'a [Partition],
    brokers: &'a Brokers,
    now: Timestamp,
    pub reading: &'a Reading,
    ledger: OnceCell<Ledger<'a>>,
    judge: OnceCell<Judge<'a>>,
}

impl<'a> Clients<'a> {
    pub fn new(
        coordinators: &'a [Partition],
        brokers: &'a Brokers,
        now: Timestamp,
        reading: &'a Reading,
    ) -> Self {
        Self {
            coordinators,
            brokers,
            now,
            reading,
            ledger: OnceCell::new(),
            judge: OnceCell::new(),
        }
    }

    pub fn ledger(&self) -> &Ledger<'a> {
        self.ledger
            .get_or_init(|| Ledger::read(self.coordinators, &[], self.reading))
    }

    /// Whether the ledger has every group of the cluster.
    pub fn has_all_groups(&self) -> bool {
        let cluster = self.brokers.cluster();
        let has_none = cluster.is_some_and(|cluster| cluster.topic(OFFSETS_TOPIC).is_none());
        has_none
            || Coverage::of(OFFSETS_TOPIC, self.coordinators, cluster).is_whole()
                && self.ledger().problems.is_empty()
    }

    pub fn judge(&self) -> &Judge<'a> {
        self.judge.get_or_init(|| {
            Judge::new(
                self.coordinators,
                self.brokers.cluster(),
                self.now,
                self.reading,
            )
            .0
        })
    }
}
