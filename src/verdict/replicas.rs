//! What other replicas change about a problem's consequence.
//!
//! A follower fetches whatever lies beyond its end. So a loss heals if it leaves no later record
//! behind, and another replica is there to lead. A hole inside the log is never fetched again.

use crate::facts::load::Removal;
use crate::facts::partition::PartitionFacts;
use crate::problem::{Code, Consequence, Fate, Fix, Problem};
use crate::rules::replication::Standing;
use crate::types::Offset;

/// The problem of a partition, with the standing of this copy. Its severity stays: until the fetch
/// is done there is one copy less, and it takes another replica to lead.
pub(super) fn judged(problem: Problem, facts: &PartitionFacts) -> Problem {
    let is_replaceable = matches!(facts.standing, Standing::Replaceable { .. });
    let heals = is_replaceable && (is_made_anew(&problem) || is_in_cut_tail(&problem, facts));
    let problem = Problem {
        standing: facts.standing.clone(),
        ..problem
    };
    if heals {
        problem.causing(Consequence::SelfHeals)
    } else {
        problem
    }
}

/// Whether the broker puts an empty directory in the place of this one, for the same topic.
fn is_made_anew(problem: &Problem) -> bool {
    problem.consequence == Some(Consequence::LosesData)
        && matches!(
            problem.fate,
            Some(Fate::SetAside | Fate::Erased | Fate::MayBeErased)
        )
        && matches!(problem.fix(), Fix::WriteTopicId(_))
}

/// After a clean stop a short replica is marked as failed, and fetches nothing.
fn is_in_cut_tail(problem: &Problem, facts: &PartitionFacts) -> bool {
    let does_harm = matches!(
        problem.consequence,
        Some(Consequence::LosesData | Consequence::FailsReads)
    );
    let is_damage =
        problem.fix() == Fix::RewriteSegment && problem.code() != Code::TransactionHangs;
    if !does_harm || !is_damage || facts.stopped_cleanly || facts.is_live {
        return false;
    }
    let first = problem.first_offset.or(problem.lost.map(|lost| lost.first));
    match (end_after_start(facts), first) {
        (Some(end), Some(first)) => first >= end,
        _ => false,
    }
}

/// Where the log ends once the broker has loaded it, if the load leaves a log.
fn end_after_start(facts: &PartitionFacts) -> Option<Offset> {
    let rehearsal = facts.look.rehearsal.as_ref()?;
    let Some(load) = &rehearsal.load else {
        return Some(
            facts
                .look
                .readable
                .map_or(rehearsal.log_start, |readable| readable.last + 1),
        );
    };
    let deletes_all = load
        .removals
        .iter()
        .any(|removal| matches!(removal, Removal::All { .. }));
    if load.failure.is_some() || deletes_all {
        return None;
    }
    load.end.map(|(end, _)| end)
}
