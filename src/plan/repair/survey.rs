//! Verifying the brokers as they are now.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::far;
pub(super) use super::target::Target;
use crate::cluster::node::Node;
use crate::cluster::verdict::{NodeProblem, judge_clusters};
use crate::error::{Error, Result};
use crate::facts::Checker;
use crate::log::Reading;
use crate::pipeline::Threads;
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::state::{Broker, Brokers};
use crate::types::TopicPartition;
use crate::verdict::Diagnosis;

/// So many hosts are read at once.
const MOST_HOSTS_AT_ONCE: usize = 64;

/// All that `verify` finds in the brokers.
pub struct Survey {
    pub brokers: Vec<Broker>,
    /// One for each broker.
    pub diagnoses: Vec<Diagnosis>,
    /// What is wrong between the nodes, each with the id of its cluster.
    pub between_nodes: Vec<(String, NodeProblem)>,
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

impl Survey {
    /// Fails if a host cannot be reached: its node must never be taken for an empty one.
    pub fn of(brokers: Brokers, target: &Target, reading: &Reading) -> Result<Self> {
        let checker = Checker {
            deep: target.deep,
            cluster_id: target.cluster_id.as_deref(),
            user: target.user.as_ref(),
            ..Checker::new(reading, target.now, &target.selection)
        };
        let from_hosts = Threads::new(MOST_HOSTS_AT_ONCE).map(brokers.all.iter(), |broker| {
            let host = far::host_of(broker)?;
            Some(far::verify(&host, broker, target, reading))
        });
        let mut diagnoses = Vec::new();
        let mut nodes = Vec::new();
        for (broker, from_host) in brokers.all.iter().zip(from_hosts) {
            if let Some(verified) = from_host {
                let (diagnosis, facts) = verified?;
                diagnoses.push(diagnosis);
                nodes.push(Node::without_files(facts));
            } else if brokers.all.len() == 1 {
                diagnoses.push(checker.broker(broker));
            } else {
                let (diagnosis, node) = Node::check(&checker, broker);
                diagnoses.push(diagnosis);
                nodes.push(node);
            }
        }

        // The guard of this very run must not count as a reason why a node stays down.
        for (node, diagnosis) in nodes.iter_mut().zip(&diagnoses) {
            let mut problems = diagnosis.all().flat_map(|it| it.alarms());
            node.facts.starts = !problems.any(stops_the_start);
        }

        let mut errors = brokers.errors;
        let mut between_nodes = Vec::new();
        for verdict in judge_clusters(&nodes, reading) {
            errors.extend(verdict.errors);
            for problem in verdict.problems {
                between_nodes.push((verdict.cluster_id.clone(), problem));
            }
        }
        let mut unreadable = HashSet::new();
        for (broker, diagnosis) in brokers.all.iter().zip(&mut diagnoses) {
            errors.append(&mut diagnosis.general.errors);
            for (partition, checked) in broker.partitions.iter().zip(&mut diagnosis.partitions) {
                if !checked.errors.is_empty() {
                    unreadable.insert(partition.dir.clone());
                    errors.append(&mut checked.errors);
                }
            }
        }
        Ok(Self {
            is_whole: target.is_whole(&brokers.all),
            brokers: brokers.all,
            diagnoses,
            between_nodes,
            unreadable,
            errors,
        })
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
        let between_nodes = self.between_nodes.iter().map(|(_, it)| &it.problem);
        for problem in on_nodes.chain(between_nodes) {
            if problem.severity == Severity::Note {
                continue;
            }
            next.is_refused |= stops_the_start(problem);
            if problem.consequence == Some(Consequence::LosesData) {
                next.losing.insert(problem.partition.clone());
            }
        }
        next
    }
}

fn stops_the_start(problem: &Problem) -> bool {
    problem.consequence == Some(Consequence::RefusesToStart)
        && problem.kind != Kind::RepairUnfinished
}

impl NextStart {
    /// Whether this start would delete, cut off or set aside intact records.
    pub fn loses_records(&self) -> bool {
        !self.losing.is_empty()
    }

    /// Whether brokers that would have started now do not, or lose records that they would have
    /// kept.
    pub fn is_worse_than(&self, before: &Self) -> bool {
        !before.is_refused && (self.is_refused || !self.losing.is_subset(&before.losing))
    }
}
