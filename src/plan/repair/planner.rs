//! From what `verify` finds to the steps that put it right, in an order in which they can be taken.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use super::copies::{self, Copy, Replicas};
use super::logs::{LogPlanner, base_offset_of};
use super::metadata;
use super::small_fixes::SmallFixes;
use super::survey::Survey;
use super::target::Target;
use crate::cluster::verdict::NodeProblem;
use crate::format::names::{self, FileKind};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::plan::Plan;
use crate::plan::advice::Advice;
use crate::plan::step::{Action, Step, UncleanBecause};
use crate::problem::cluster::ClusterKind;
use crate::problem::{Code, Fix, Kind, Problem, Severity};
use crate::state::Broker;
use crate::store::parent_of;
use crate::types::TopicPartition;
use crate::verdict::Checked;

/// The plan for all that a survey has found. `sources` are the partitions of `--from`.
pub fn plan(
    survey: &mut Survey,
    target: &Target,
    sources: &[Partition],
    reading: &Reading,
) -> Plan {
    let mut plan = Plan {
        errors: survey.take_errors(),
        ..Plan::default()
    };
    let mut copies = Vec::new();
    let mut missing = Vec::new();
    let mut unclean = BTreeMap::new();
    for (broker, diagnosis) in survey.brokers.iter().zip(&survey.diagnoses) {
        let user = target.user.as_ref();
        let mut small_fixes = SmallFixes::new(broker, user, &target.setup, &reading.store);
        for problem in &diagnosis.general.problems {
            // The guard is this command's own, and goes when it is done.
            if problem.kind == Kind::RepairUnfinished {
                continue;
            }
            if matches!(
                problem.kind,
                Kind::PartitionMissing { .. } | Kind::PartitionNotMade
            ) {
                missing.push((broker, problem.clone()));
            } else {
                small_fixes.add(problem.clone(), &mut plan);
            }
        }
        for (partition, checked) in broker.partitions.iter().zip(&diagnosis.partitions) {
            let is_readable = !survey.unreadable.contains(&partition.dir);
            copies.push(copy_of(broker, partition, checked, is_readable));
            for problem in checked.alarms() {
                if !is_of_log(problem) {
                    small_fixes.add(problem.clone(), &mut plan);
                }
                if belies_clean_stop(problem, partition) {
                    unclean.insert(
                        parent_of(&partition.dir),
                        UncleanBecause::FilesAreUnfinished,
                    );
                }
            }
        }
    }

    let mut all = copies::group(copies, &survey.brokers, sources, reading);
    let numbers = numbers_by_name(&all);
    for (broker, problem) in missing {
        if let Some(replicas) = find(&mut all, &numbers, broker.node.cluster_id(), &problem)
            && is_owed(broker, replicas, &survey.brokers)
            && let Some(copy) = absent_copy(broker, &problem, replicas, reading)
        {
            replicas.members.push(copy);
        } else if problem.severity > Severity::Note {
            plan.by_hand.push(problem);
        }
    }
    for (cluster_id, NodeProblem { node, problem }) in &survey.between_nodes {
        if differs_from_the_others(problem)
            && let Some(replicas) = find(&mut all, &numbers, Some(cluster_id), problem)
        {
            replicas.reasons.push(problem.clone());
            replicas
                .lacking
                .extend(problem.offsets().map(|offsets| (*node, offsets)));
        } else if problem.severity > Severity::Note {
            plan.by_hand.push(problem.clone());
        }
    }
    let logs = LogPlanner::new(&survey.brokers, sources, target, reading);
    for replicas in all {
        logs.add(replicas, &mut plan);
    }

    offer_to_save_tails(survey, &mut plan);

    if survey.is_whole {
        if let Err(error) = metadata::add(&survey.brokers, target, sources, &mut plan, reading) {
            plan.errors.push(error);
        }
        remove_clean_markers(&survey.brokers, unclean, &mut plan);
    }
    plan.steps.sort_by_key(|step| rank(&step.action));
    plan
}

/// Whether the problem is that a replica lacks what the others have, or has something else.
fn differs_from_the_others(problem: &Problem) -> bool {
    let Kind::Cluster(kind) = &problem.kind else {
        return false;
    };
    problem.severity > Severity::Note
        && matches!(
            kind,
            ClusterKind::Short { .. }
                | ClusterKind::LacksRecords { .. }
                | ClusterKind::Differs { .. }
        )
}

/// A broker cuts a tail that an election has ruled out by itself, so that needs no step. A step
/// that rewrites the partition anyway makes the same offer.
fn offer_to_save_tails(survey: &Survey, plan: &mut Plan) {
    let rewritten: HashSet<_> = plan
        .steps
        .iter()
        .filter_map(|it| it.partition.clone())
        .collect();
    for (_, NodeProblem { problem, .. }) in &survey.between_nodes {
        let is_tail = matches!(
            problem.kind,
            Kind::Cluster(ClusterKind::TailRuledOut { .. })
        );
        if is_tail
            && problem
                .partition
                .as_ref()
                .is_some_and(|it| !rewritten.contains(it))
        {
            plan.advice
                .push(Advice::SaveTail(Box::new(problem.clone())));
        }
    }
}

/// Whether a new log puts the problem right.
fn is_of_log(problem: &Problem) -> bool {
    matches!(
        problem.fix(),
        Fix::RewriteSegment | Fix::RebuildIndexes | Fix::RebuildEpochs
    )
}

fn copy_of<'a>(
    broker: &'a Broker,
    partition: &Partition,
    checked: &'a Checked,
    is_readable: bool,
) -> Copy<'a> {
    let mut copy = Copy {
        broker,
        partition: partition.clone(),
        reasons: Vec::new(),
        accepted_losses: Vec::new(),
        sightings: checked.sightings.as_deref(),
        topic_id: match partition.scope {
            Scope::Whole => checked.topic_id,
            Scope::Segment(_) | Scope::Detached => partition.topic_id().parsed().copied(),
        },
        is_readable: is_readable && partition.scope == Scope::Whole,
    };
    for problem in &checked.problems {
        if is_of_log(problem) {
            copy.reasons.push(problem.clone());
        } else if let Fix::WriteTopicId(id) = problem.fix() {
            copy.topic_id = Some(id);
        }
        match problem.code() {
            Code::LogStartBeyondEnd => copy.partition = partition.without_log_start(),
            Code::LossAccepted => copy.accepted_losses.push(problem.clone()),
            _ => {}
        }
    }
    copy
}

/// Whether a node that lacks a partition is to get it from the other replicas.
fn is_owed(broker: &Broker, replicas: &Replicas, brokers: &[Broker]) -> bool {
    let (Some(node), Some(name)) = (broker.node.id(), &replicas.name) else {
        return false;
    };
    let assignment = copies::cluster_of(broker, brokers).and_then(|it| it.assignment(name));
    // A replica that is being added copies the log by itself, and cannot lead before that.
    let is_replica = assignment
        .is_some_and(|it| it.replicas.contains(&node) && !it.adding_replicas.contains(&node));
    let has_it = replicas
        .members
        .iter()
        .any(|copy| copy.node() == Some(node));
    let has_records = |copy: &Copy| {
        let log = &copy.partition;
        log.selected()
            .any(|number| log.store.len_of(&log.path(number, FileKind::Log)) > 0)
    };
    // A broker builds a tiered replica from the bucket.
    let is_tiered = replicas.members[0].partition.settings().is_tiered == Some(true);
    is_replica && !has_it && !is_tiered && replicas.members.iter().any(has_records)
}

/// The copy that a node should have and lacks.
fn absent_copy<'a>(
    broker: &'a Broker,
    problem: &Problem,
    replicas: &Replicas,
    reading: &Reading,
) -> Option<Copy<'a>> {
    let name = problem.partition.as_ref()?;
    let model = &replicas.members[0];
    let mut log_dirs = broker.node.log_dirs.iter();
    let log_dir = log_dirs.find(|log_dir| problem.file.starts_with(&log_dir.path))?;
    let dir = log_dir.path.join(name.to_string());
    let mut partition = Partition::absent(&dir, Some(log_dir.clone()), reading);
    partition.settings_source = Some(broker.node.clone());
    Some(Copy {
        broker,
        partition,
        reasons: vec![problem.clone()],
        accepted_losses: Vec::new(),
        sightings: None,
        topic_id: model.topic_id,
        is_readable: true,
    })
}

type Numbers = HashMap<(Option<String>, TopicPartition), usize>;

/// Where the replicas that a cluster serves are in the list. Those come after the other directories
/// of their name.
fn numbers_by_name(all: &[Replicas]) -> Numbers {
    let mut numbers = Numbers::new();
    for (number, replicas) in all.iter().enumerate() {
        let first = &replicas.members[0];
        if let Some(name) = &replicas.name
            && first.partition.context().is_some()
            && !first.partition.is_metadata_log()
        {
            let cluster_id = first.broker.node.cluster_id().map(str::to_owned);
            numbers.insert((cluster_id, name.clone()), number);
        }
    }
    numbers
}

/// The replicas that a problem is about.
fn find<'r, 'a>(
    all: &'r mut [Replicas<'a>],
    numbers: &Numbers,
    cluster_id: Option<&str>,
    problem: &Problem,
) -> Option<&'r mut Replicas<'a>> {
    let key = (Some(cluster_id?.to_owned()), problem.partition.clone()?);
    Some(&mut all[*numbers.get(&key)?])
}

/// A broker that stops cleanly trims its active segment and its indexes, and leaves no torn batch.
fn belies_clean_stop(problem: &Problem, partition: &Partition) -> bool {
    let is_unfinished = matches!(
        problem.kind,
        Kind::TornTail { .. } | Kind::ZeroTail { .. } | Kind::IndexPadded { .. }
    );
    let active_base = partition.segments.last().map(|active| active.base);
    is_unfinished && partition.stopped_cleanly() && base_offset_of(problem) == active_base
}

/// Without its marker a broker recovers every log, which is safe only if none stays damaged.
fn remove_clean_markers(
    brokers: &[Broker],
    mut unclean: BTreeMap<PathBuf, UncleanBecause>,
    plan: &mut Plan,
) {
    let stays_damaged = plan.by_hand.iter().any(|it| it.severity == Severity::Error);
    if stays_damaged || !plan.errors.is_empty() {
        return;
    }
    for change in plan.steps.iter().flat_map(Step::log_changes) {
        if change.log.cut.is_some() {
            unclean.insert(parent_of(&change.dir), UncleanBecause::LogsWereCut);
        }
    }
    for log_dir in brokers.iter().flat_map(|broker| &broker.node.log_dirs) {
        if let Some(because) = unclean.get(&log_dir.path)
            && log_dir.stopped_cleanly
        {
            let marker = log_dir.path.join(names::CLEAN_SHUTDOWN);
            plan.steps.push(Step::new(
                Action::RemoveCleanMarker(*because),
                &marker,
                None,
            ));
        }
    }
}

/// Files must be open to us before anything else, and checkpoints are derived from the new logs.
fn rank(action: &Action) -> u8 {
    match action {
        Action::SetOwners(_) => 0,
        Action::WriteIds(_) => 1,
        Action::RecoverMetadata(_) => 2,
        Action::WriteTopicId(_) => 4,
        Action::MoveAside => 5,
        Action::RebuildCheckpoint { .. } => 6,
        Action::SetLogStart(_) => 7,
        Action::RemoveCleanMarker(_) => 8,
        _ => 3,
    }
}
