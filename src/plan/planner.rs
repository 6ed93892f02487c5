//! From a broker's diagnosis to the steps that put it right, in an order in which they can be taken.

use std::collections::BTreeSet;

use super::salvage::copy::Options;
use super::salvage::{Given, Plan};
use super::step::{Action, Step};
use crate::diagnose::owners::User;
use crate::diagnose::{Checked, Checker, Diagnosis};
use crate::error::{Error, Result};
use crate::format::names::{self, Checkpoint, FileName};
use crate::log::partition::{Partition, Scope};
use crate::problem::{Code, Fix, Kind, Problem, Severity};
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::state::Broker;
use crate::store::parent_of;

#[derive(Default)]
pub struct Repairs {
    pub steps: Vec<Step>,
    /// What only a person can put right.
    pub by_hand: Vec<Problem>,
    pub errors: Vec<Error>,
}

pub struct Planner<'a> {
    pub checker: &'a Checker<'a>,
    /// Other copies, from which lost batches can be taken.
    pub replicas: &'a [Partition],
}

impl Planner<'_> {
    pub fn plan(&self, broker: &Broker, diagnosis: Diagnosis) -> Repairs {
        let (mut repairs, mut general) = (Repairs::default(), diagnosis.general);
        repairs.errors.append(&mut general.errors);
        // The guard is this command's own, and goes when it is done.
        general
            .problems
            .retain(|problem| problem.kind != Kind::RepairUnfinished);
        general
            .problems
            .into_iter()
            .for_each(|problem| self.add(problem, broker, &mut repairs));
        let mut has_false_marker = BTreeSet::new();
        for (partition, mut checked) in broker.partitions.iter().zip(diagnosis.partitions) {
            if checked
                .alarms()
                .any(|problem| belies_clean_stop(problem, partition))
            {
                has_false_marker.extend(
                    partition
                        .context()
                        .map(|log_dir| log_dir.path.join(names::CLEAN_SHUTDOWN)),
                );
            }
            let is_of_log = |problem: &Problem| {
                matches!(
                    problem.fix(),
                    Fix::RewriteSegment | Fix::RebuildIndexes | Fix::RebuildEpochs
                )
            };
            let has_false_start = checked
                .problems
                .iter()
                .any(|problem| problem.code() == Code::LogStartBeyondEnd);
            let (of_log, others): (Vec<_>, _) = std::mem::take(&mut checked.problems)
                .into_iter()
                .partition(is_of_log);
            // A log is rewritten only if all of it could be read.
            if partition.scope != Scope::Whole || !checked.errors.is_empty() {
                repairs.by_hand.extend(of_log);
            } else if !of_log.is_empty() {
                let partition = if has_false_start {
                    partition.without_log_start()
                } else {
                    partition.clone()
                };
                let planned = self.rewrite(partition, of_log, &checked, &mut repairs);
                repairs.errors.extend(planned.err());
            }
            others
                .into_iter()
                .for_each(|problem| self.add(problem, broker, &mut repairs));
            repairs.errors.append(&mut checked.errors);
        }
        // Without the marker the broker recovers every log, which is safe only if none stays damaged.
        let is_whole =
            broker.whole.len() == broker.node.log_dirs.len() && self.checker.selection.is_all();
        let is_safe = is_whole
            && repairs.errors.is_empty()
            && repairs
                .by_hand
                .iter()
                .all(|problem| problem.severity < Severity::Error);
        let markers = has_false_marker
            .iter()
            .filter(|_| is_safe)
            .map(|marker| Step::new(Action::RemoveCleanMarker, marker, None));
        repairs.steps.extend(markers);
        repairs.steps.sort_by_key(|step| rank(&step.action));
        repairs
    }

    /// A problem whose fix needs nothing but the problem itself.
    fn add(&self, problem: Problem, broker: &Broker, repairs: &mut Repairs) {
        let (file, store) = (problem.file.clone(), &self.checker.reading.store);
        let (action, path) = match problem.fix() {
            _ if problem.severity == Severity::Note => return,
            Fix::WriteIds(ids) => (Action::WriteIds(ids), file),
            Fix::WriteTopicId(id) => (Action::WriteTopicId(id), file),
            Fix::MoveAside(dir) => (Action::MoveAside, dir.unwrap_or(file)),
            Fix::GiveTo { dir, .. } => {
                let is_log_dir = broker
                    .node
                    .log_dirs
                    .iter()
                    .any(|log_dir| log_dir.path == dir);
                let user = User::of(
                    &if is_log_dir {
                        dir.clone()
                    } else {
                        parent_of(&dir)
                    },
                    self.checker.user,
                    store,
                );
                (
                    Action::SetOwners(
                        user.map(|user| user.denied_in(&dir, is_log_dir, store))
                            .unwrap_or_default(),
                    ),
                    dir,
                )
            }
            Fix::RebuildCheckpoint => {
                let kind = Checkpoint::ALL
                    .into_iter()
                    .find(|kind| file.ends_with(kind.file_name()));
                (
                    Action::RebuildCheckpoint(
                        kind.expect("the problem is in a checkpoint"),
                        Vec::new(),
                    ),
                    file,
                )
            }
            _ => return repairs.by_hand.push(problem),
        };
        let is_same = |step: &Step| step.path == path && rank(&step.action) == rank(&action);
        let is_shared = matches!(action, Action::RebuildCheckpoint(..) | Action::MoveAside);
        let at = is_shared
            .then(|| repairs.steps.iter().rposition(is_same))
            .flatten()
            .unwrap_or_else(|| {
                let partition = problem
                    .partition
                    .clone()
                    .filter(|_| !matches!(action, Action::RebuildCheckpoint(..)));
                repairs.steps.push(Step {
                    partition,
                    ..Step::new(action, &path, None)
                });
                repairs.steps.len() - 1
            });
        let step = &mut repairs.steps[at];
        if let Action::RebuildCheckpoint(_, wrong) = &mut step.action {
            wrong.extend(problem.partition.clone());
        }
        step.reasons.push(problem);
    }

    fn rewrite(
        &self,
        partition: Partition,
        reasons: Vec<Problem>,
        checked: &Checked,
        repairs: &mut Repairs,
    ) -> Result<()> {
        let base_of =
            |problem: &Problem| FileName::parse(problem.file.file_name()?.to_str()?).exact_offset();
        let options = Options {
            interval_bytes: partition
                .settings()
                .index_interval_bytes
                .unwrap_or(DEFAULT_INTERVAL_BYTES),
            damaged_only: true,
            reindexed: reasons
                .iter()
                .filter(|problem| problem.fix() == Fix::RebuildIndexes)
                .filter_map(base_of)
                .collect(),
            adoption: None,
        };
        let name = partition.topic_partition().cloned();
        let replicas = self.replicas.iter().filter(|it| {
            it.topic_partition()
                .is_none_or(|theirs| name.is_none() || Some(theirs) == name.as_ref())
        });
        let may_hang = reasons
            .iter()
            .any(|problem| problem.code() == Code::TransactionHangs);
        let given = Given {
            seen: checked.sightings.as_deref(),
            may_hang,
            ends_all: false,
        };
        let plan = Plan::make(
            [partition].into_iter().chain(replicas.cloned()).collect(),
            given,
            self.checker.reading,
        )?;

        let is_of_bytes = |problem: &Problem| {
            problem.fix() == Fix::RewriteSegment && problem.code() != Code::LeaderEpochMismatch
        };
        let is_idle = plan.segments.len() == plan.own().segments.len()
            && plan.segments.iter().all(|segment| segment.is_unchanged);
        let advice = if plan.own().is_metadata_log() && plan.loses_records() {
            "kdump never leaves out or invents a metadata record. If another controller is healthy, move __cluster_metadata-0 out \
             of the log directory, and the node fetches it again. Otherwise give a copy with --from, or restore a backup."
        } else if is_idle && reasons.iter().all(is_of_bytes) {
            "kdump has no repair for this. Replicate the partition again from a healthy broker, or restore a backup."
        } else {
            let path = plan.own().dir.clone();
            repairs.steps.push(Step {
                partition: name,
                reasons,
                ..Step::new(Action::Rewrite(plan.into(), options), &path, None)
            });
            return Ok(());
        };
        let other_fix = Some(Fix::ByHand(advice.into()));
        repairs
            .by_hand
            .extend(reasons.into_iter().map(|problem| Problem {
                other_fix: other_fix.clone(),
                ..problem
            }));
        Ok(())
    }
}

/// A broker that stops cleanly trims its active segment and its indexes, and leaves no torn batch.
fn belies_clean_stop(problem: &Problem, partition: &Partition) -> bool {
    let is_unfinished = matches!(
        problem.kind,
        Kind::TornTail { .. } | Kind::ZeroTail { .. } | Kind::IndexPadded { .. }
    );
    let base = problem
        .file
        .file_name()
        .and_then(|name| FileName::parse(name.to_str()?).exact_offset());
    is_unfinished
        && partition.stopped_cleanly()
        && base == partition.segments.last().map(|active| active.base)
}

/// Files must be open to us before anything else, and checkpoints are derived from logs that have been mended.
fn rank(action: &Action) -> u8 {
    match action {
        Action::SetOwners(_) => 0,
        Action::WriteIds(_) => 1,
        Action::Rewrite(..) | Action::Restore(..) => 2,
        Action::WriteTopicId(_) => 3,
        Action::MoveAside => 4,
        Action::RebuildCheckpoint(..) => 5,
        Action::RemoveCleanMarker => 6,
    }
}
