//! `repair`: verify, plan, take the steps, and verify again, until nothing more can be done.

mod copies;
pub mod far;
mod logs;
mod metadata;
mod planner;
mod small_fixes;
mod survey;
mod target;

use std::collections::HashSet;
use std::path::PathBuf;

use survey::{NextStart, Survey};
pub use target::Target;

use super::Plan;
use super::advice::Advice;
use super::execution::{Consent, Execution, Outlook, Watcher};
use super::step::{Action, Step};
use crate::error::{Error, Result};
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::log::partition::{Partition, Scope};
use crate::problem::Problem;
use crate::state::setup::Setup;
use crate::state::{Broker, Brokers};
use crate::types::TopicPartition;

/// A repair can bring more to light, as when the metadata log can be read again. So the result is
/// verified and repaired in turn, this many times at most.
const MOST_ROUNDS: usize = 6;

/// What is left when no more steps can be taken.
pub struct Outcome {
    /// It has no steps any more. Those that were not taken have been shown.
    pub left: Plan,
    pub outlook: Outlook,
    /// Whether the steps have made the next start worse than it was.
    pub is_worse: bool,
    /// How many nodes the run has covered.
    pub nodes: usize,
}

/// Is told of the brokers before they are verified. What it returns is dropped when that is done.
pub type OnReading<'a, T> = &'a dyn Fn(&[Broker]) -> T;

/// Locks the target's directories, if it is to be changed.
pub fn begin(target: &Target, consent: Consent, reading: &Reading) -> Result<Execution> {
    let mut found = target.brokers(reading);
    if found.all.is_empty()
        && let Some(error) = found.errors.pop()
    {
        return Err(error);
    }
    let mut log_dirs = Vec::new();
    let mut loose = Vec::new();
    for broker in &found.all {
        for log_dir in &broker.node.log_dirs {
            // An empty directory may be the mount point of a missing disk, and gets no lock file.
            let listing = reading.store.list(&log_dir.path);
            if listing.is_ok_and(|listing| !listing.files.is_empty()) {
                log_dirs.push(log_dir.path.clone());
            }
        }
        for partition in &broker.partitions {
            if partition.scope != Scope::Whole {
                let reason =
                    "repair takes whole partitions. Name the directory that the file lies in.";
                return Err(Error::refused(&partition.label(), reason));
            }
            if partition.log_dir.is_none() {
                loose.push(partition.dir.clone());
            }
        }
    }
    let mut execution = Execution::begin(consent, &loose, log_dirs)?;
    execution.check_earlier_runs(reading)?;
    if target.is_whole(&found.all) {
        execution.covers_whole_brokers();
    }
    Ok(execution)
}

/// Takes every step that the operator has agreed to, and shows the others.
pub fn run<T>(
    target: &Target,
    execution: &mut Execution,
    watcher: &mut dyn Watcher,
    on_reading: OnReading<T>,
    reading: &Reading,
) -> Result<Outcome> {
    let first = Round::plan(target, None, on_reading, reading)?;
    let mut plan = first.plan;
    let mut after = None;
    let mut advice = Vec::new();
    let mut tried = HashSet::new();
    for _ in 0..MOST_ROUNDS {
        let (mut due, _) = execution.divide(&plan);
        // The other steps are planned again once the metadata can be read.
        if let Some(last) = due.iter().rposition(|step| recovers_metadata(step)) {
            due.truncate(last + 1);
        }
        // A step that comes up again has not helped, and is not taken twice.
        due.retain(|step| tried.insert(fingerprint(step)));
        if due.is_empty() {
            break;
        }
        execution.take(&due, watcher, reading)?;
        let touched = touched_partitions(&due, &plan);
        let round = Round::plan(target, touched.as_ref(), on_reading, reading)?;
        let has_recovered = due.iter().any(|step| recovers_metadata(step));
        let taken = std::mem::replace(&mut plan, round.plan);
        if has_recovered {
            advice.extend(taken.advice);
        }
        after = Some(round.next_start);
    }

    let lacks_metadata = plan.steps.iter().any(recovers_metadata)
        || plan
            .advice
            .iter()
            .any(|it| matches!(it, Advice::MetadataIsBlocked(_)));
    plan.advice.extend(advice);
    let mut held_back = Vec::new();
    for step in std::mem::take(&mut plan.steps) {
        if execution.allows(&step) && !step.reasons.is_empty() {
            plan.by_hand.extend(step.reasons);
        } else {
            held_back.push(step);
        }
    }
    execution.list(&held_back.iter().collect::<Vec<_>>(), watcher, reading)?;

    let is_worse = after
        .as_ref()
        .is_some_and(|it| it.is_worse_than(&first.next_start));
    let would_lose = after.unwrap_or(first.next_start).loses_records() || lacks_metadata;
    let outlook = if is_worse || (would_lose && !execution.accepts_loss()) {
        Outlook::Unsafe
    } else if first.is_whole && plan.errors.is_empty() {
        Outlook::AllIsSafe
    } else {
        Outlook::PartIsSafe
    };
    Ok(Outcome {
        left: plan,
        outlook,
        is_worse,
        nodes: first.nodes,
    })
}

/// One reading of the target, and the plan that comes of it.
struct Round {
    plan: Plan,
    next_start: NextStart,
    is_whole: bool,
    nodes: usize,
}

impl Round {
    /// Verifies the directories as they are now, or `only` these partitions of them.
    fn plan<T>(
        target: &Target,
        only: Option<&HashSet<TopicPartition>>,
        on_reading: OnReading<T>,
        reading: &Reading,
    ) -> Result<Self> {
        let sources = sources(target, reading)?;
        let mut brokers = target.brokers(reading);
        if let Some(only) = only {
            for broker in &mut brokers.all {
                let is_wanted =
                    |it: &Partition| it.topic_partition().is_some_and(|it| only.contains(it));
                broker.partitions.retain(is_wanted);
            }
        }
        let has_dirs = |broker: &&Broker| !broker.node.log_dirs.is_empty();
        let nodes = brokers.all.iter().filter(has_dirs).count();
        let _shown = on_reading(&brokers.all);
        let mut survey = Survey::of(brokers, target, reading)?;
        let plan = planner::plan(&mut survey, target, &sources, reading);
        // A file of a host that has gone away would have seemed absent.
        if let Some(failure) = crate::hosts::first_failure() {
            return Err(failure);
        }
        Ok(Self {
            plan,
            next_start: survey.next_start(),
            is_whole: survey.is_whole,
            nodes,
        })
    }
}

/// The partitions of `--from`. They are listed anew in each round, since some may be repaired too.
fn sources(target: &Target, reading: &Reading) -> Result<Vec<Partition>> {
    if target.from.is_empty() {
        return Ok(Vec::new());
    }
    let mut found = Brokers::load(
        &target.from,
        &Selection::default(),
        &Setup::default(),
        reading,
    );
    if let Some(error) = found.errors.pop() {
        return Err(error);
    }
    Ok(found.all.into_iter().flat_map(|it| it.partitions).collect())
}

fn recovers_metadata(step: &Step) -> bool {
    matches!(step.action, Action::RecoverMetadata(_))
}

/// What tells a step from another.
fn fingerprint(step: &Step) -> (PathBuf, Vec<String>) {
    (
        step.path.clone(),
        step.reasons.iter().map(Problem::message).collect(),
    )
}

/// The partitions that have to be verified again, if the verdict on all others stays as it was.
fn touched_partitions(taken: &[&Step], plan: &Plan) -> Option<HashSet<TopicPartition>> {
    let is_all =
        taken.len() == plan.steps.len() && plan.by_hand.is_empty() && plan.errors.is_empty();
    if !is_all {
        return None;
    }
    let mut touched = HashSet::new();
    for step in taken {
        let Action::Rewrite(rewrite) = &step.action else {
            return None;
        };
        if rewrite
            .changes
            .iter()
            .any(|it| it.log.own().is_metadata_log())
        {
            return None;
        }
        touched.insert(step.partition.clone()?);
    }
    Some(touched)
}
