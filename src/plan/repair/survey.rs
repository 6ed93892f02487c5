//! Verifying the brokers as they are now.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use crate::error::Error;
use crate::facts::Checker;
use crate::facts::owners::User;
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::problem::{Consequence, Kind, Problem};
use crate::state::setup::Setup;
use crate::state::{Broker, Brokers};
use crate::types::{NodeId, Timestamp, TopicPartition};
use crate::verdict::Diagnosis;

/// What is to be repaired, as the operator has named it.
pub struct Target {
    pub paths: Vec<PathBuf>,
    pub selection: Selection,
    pub setup: Setup,
    /// The copies that are only read.
    pub from: Vec<PathBuf>,
    /// Whether every record is parsed.
    pub deep: bool,
    /// The cluster that the directories should belong to.
    pub cluster_id: Option<String>,
    /// The user that the broker runs as.
    pub user: Option<User>,
    /// Whether the replicas that were not given are gone for good.
    pub replicas_gone: bool,
    /// The nodes that are gone for good.
    pub gone: Vec<NodeId>,
    /// The voters from now on. Empty to keep those that are not gone.
    pub voters: Vec<NodeId>,
    pub now: Timestamp,
}

/// All that `verify` finds in the brokers.
pub struct Survey {
    pub brokers: Vec<Broker>,
    /// One for each broker.
    pub diagnoses: Vec<Diagnosis>,
    /// What is wrong between the nodes, each with the id of its cluster.
    pub between_nodes: Vec<(String, Problem)>,
    /// The partition directories of which something could not be read.
    pub unreadable: HashSet<PathBuf>,
    /// Whether all of each broker was asked for.
    pub is_whole: bool,
    errors: Vec<Error>,
}

/// What the next start comes to, in as much detail as is needed to tell whether it got worse.
pub struct NextStart {
    is_refused: bool,
    /// The partitions that lose records.
    losing: BTreeSet<Option<TopicPartition>>,
}

impl Target {
    /// Finds the brokers, without reading their logs.
    pub fn brokers(&self, reading: &Reading) -> Brokers {
        Brokers::load(&self.paths, &self.selection, &self.setup, reading)
    }

    /// Whether these brokers, which are the target's, were asked for with all their partitions.
    pub fn is_whole(&self, brokers: &[Broker]) -> bool {
        let is_whole = |broker: &Broker| broker.whole.len() == broker.node.log_dirs.len();
        self.selection.is_all() && brokers.iter().all(is_whole)
    }
}

impl Survey {
    pub fn of(brokers: Brokers, target: &Target, reading: &Reading) -> Self {
        let checker = Checker {
            deep: target.deep,
            cluster_id: target.cluster_id.as_deref(),
            user: target.user.as_ref(),
            ..Checker::new(reading, target.now, &target.selection)
        };
        let mut errors = brokers.errors;
        let mut diagnoses = Vec::new();
        let mut unreadable = HashSet::new();
        for broker in &brokers.all {
            let mut diagnosis = checker.broker(broker);
            errors.append(&mut diagnosis.general.errors);
            for (partition, checked) in broker.partitions.iter().zip(&mut diagnosis.partitions) {
                if !checked.errors.is_empty() {
                    unreadable.insert(partition.dir.clone());
                    errors.append(&mut checked.errors);
                }
            }
            diagnoses.push(diagnosis);
        }
        Self {
            is_whole: target.is_whole(&brokers.all),
            brokers: brokers.all,
            diagnoses,
            between_nodes: Vec::new(),
            unreadable,
            errors,
        }
    }

    /// What could not be read.
    pub fn take_errors(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.errors)
    }

    /// The next start, once the guard is gone.
    pub fn next_start(&self) -> NextStart {
        let mut next = NextStart {
            is_refused: false,
            losing: BTreeSet::new(),
        };
        let on_nodes = self
            .diagnoses
            .iter()
            .flat_map(Diagnosis::all)
            .flat_map(|it| it.alarms());
        let between_nodes = self.between_nodes.iter().map(|(_, problem)| problem);
        for problem in on_nodes.chain(between_nodes) {
            match problem.consequence {
                _ if problem.kind == Kind::RepairUnfinished => {}
                Some(Consequence::RefusesToStart) => next.is_refused = true,
                Some(Consequence::LosesData) => {
                    next.losing.insert(problem.partition.clone());
                }
                _ => {}
            }
        }
        next
    }
}

impl NextStart {
    pub fn loses_records(&self) -> bool {
        !self.losing.is_empty()
    }

    /// Whether brokers that would have started now do not, or lose records that they would have kept.
    pub fn is_worse_than(&self, before: &Self) -> bool {
        !before.is_refused && (self.is_refused || !self.losing.is_subset(&before.losing))
    }
}
