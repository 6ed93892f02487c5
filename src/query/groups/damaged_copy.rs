//! A damaged copy of a partition that groups depend on, and what the other copies can do about it.

use crate::facts::Checker;
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::log::partition::Partition;
use crate::problem::{Consequence, Problem};
use crate::state::coordinators::{Commit, names_in};
use crate::state::copies::{assignment_of, is_leader, node_of};
use crate::state::{Broker, Brokers};
use crate::types::{NodeId, Timestamp};

/// A copy of a coordinator's partition, or of one that a group reads.
pub struct DamagedCopy<'a> {
    pub copy: &'a Partition,
    /// The first damage that was met in it.
    pub problem: Problem,
    /// Another copy that does not have the damage.
    pub intact: Option<&'a Partition>,
    /// Whether clients get this copy: it leads, or nothing shows another that does.
    pub is_served: bool,
    /// The replicas with the intact copy's node first, if this copy leads and an election can help.
    pub better_order: Option<Vec<NodeId>>,
    /// The groups with a readable record in it, if a coordinator cannot load it.
    pub stranded: Option<Vec<String>>,
}

impl<'a> DamagedCopy<'a> {
    pub(super) fn new(
        copy: &'a Partition,
        problem: Problem,
        intact: Option<&'a Partition>,
        brokers: &Brokers,
    ) -> Self {
        let cluster = brokers.cluster();
        let assignment = assignment_of(copy, cluster);
        let leads = is_leader(copy, cluster);
        let has_leader = assignment.is_some_and(|assignment| assignment.leader.is_some());
        let mut better_order = None;
        if leads
            && let Some(assignment) = assignment
            && let Some(node) = intact.and_then(node_of)
            && assignment.isr.contains(&node)
            && cluster.is_some_and(|cluster| cluster.can_reorder(assignment))
        {
            better_order = Some(assignment.leadership().preferring(node));
        }
        Self {
            copy,
            problem,
            intact,
            is_served: leads || (!has_leader && intact.is_none()),
            better_order,
            stranded: None,
        }
    }

    /// The groups that `verify` calls stranded by this copy. That depends on what the next start
    /// does with the damage, so it is asked, and not worked out a second time.
    pub(super) fn strands(
        &self,
        brokers: &Brokers,
        now: Timestamp,
        reading: &Reading,
    ) -> Option<Vec<String>> {
        let log_dir = &self.copy.context()?.path;
        let mut nodes = brokers.all.iter().map(|broker| &broker.node);
        let node = nodes.find(|node| node.log_dirs.iter().any(|dir| dir.path == *log_dir))?;
        let broker = Broker {
            node: node.clone(),
            whole: Vec::new(),
            partitions: vec![self.copy.clone()],
        };
        let selection = Selection::default();
        let checker = Checker::new(reading, now, &selection);
        for checked in checker.broker(&broker).partitions {
            for problem in checked.problems {
                if !problem.stranded.is_empty() {
                    return Some(problem.stranded);
                }
                // A broker that does not start coordinates no group either.
                if problem.consequence == Some(Consequence::RefusesToStart) {
                    return Some(names_in(self.copy, reading));
                }
            }
        }
        None
    }

    /// Whether it leaves the group of this commit without a coordinator.
    pub(super) fn stops_coordinator_of(&self, commit: &Commit) -> bool {
        let is_its_own = commit.source.topic_partition() == self.copy.topic_partition();
        self.is_served && self.stranded.is_some() && is_its_own
    }
}
