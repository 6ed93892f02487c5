//! What a step costs, in words.

use crate::plan::execution::Fate;
use crate::plan::files::Cost;
use crate::plan::rewrite::OtherReplicas;
use crate::plan::salvage::dropped::Reason;
use crate::plan::salvage::new_log::NewLog;
use crate::plan::step::{Action, Step};
use crate::render::salvage::gap_words;
use crate::render::words::{bytes, joined, listed};

/// A step with more losses than this names only the first.
const MOST_LOSSES: usize = 8;

/// The cost, and whether it has kept the step from being taken.
pub fn cost(step: &Step, fate: Fate) -> String {
    let mut costs = match &step.action {
        Action::Erase(_, work) | Action::Files(work) => match &work.cost {
            Cost::Harmless(words) | Cost::Loss(words) => vec![words.trim_end_matches('.').into()],
        },
        Action::RecoverMetadata(_) if step.needs_consent() => {
            vec!["the metadata that no disk holds any more stays lost".into()]
        }
        _ => of_logs(step),
    };
    if costs.is_empty() {
        costs.push("nothing".into());
    }
    let mut words = format!("{}.", joined(costs, "; "));
    if let Action::Rewrite(rewrite) = &step.action
        && rewrite.others == OtherReplicas::Unknown
        && step.loses_records()
    {
        words += " Nothing here tells whether the partition has other replicas. If it has, give \
            them too: a broker never fetches a loss that was accepted.";
    }
    if step.needs_consent() {
        match fate {
            Fate::Planned => words += " This needs --accept-loss.",
            Fate::HeldBack => words += " NOT DONE: this needs --accept-loss.",
            Fate::Applied => {}
        }
    }
    words
}

fn of_logs(step: &Step) -> Vec<String> {
    let logs = || step.log_changes().iter().map(|change| &change.log);
    let mut costs = Vec::new();
    if matches!(step.action, Action::Restore { expires: true, .. }) {
        costs.push("retention deletes records as soon as the broker starts".into());
    }
    if let Some(log) = step.most_harmed()
        && !log.lost.is_empty()
    {
        let gaps = log.lost.iter().map(gap_words);
        costs.push(format!("{} stay lost", listed(gaps, MOST_LOSSES)));
    }
    if logs().any(NewLog::aborts_on_a_guess) {
        costs.push("a transaction is aborted".into());
    }
    if costs.is_empty() && logs().any(NewLog::drops_unknown_bytes) {
        costs.push("no offset, but bytes that hold no batch are left out".into());
    }
    if logs().any(|log| log.left_out(Reason::Outvoted).is_some()) {
        costs.push(
            "where the replicas differ, the records of the outvoted one leave the log".into(),
        );
    }
    if let Some(odds) = logs().filter_map(NewLog::worst_odds).min()
        && odds.need_consent()
    {
        costs.push(format!(
            "a guess that may be false, at odds of 1 in {}",
            odds.0
        ));
    }
    for cut in logs().filter_map(|log| log.cut) {
        costs.push(match cut.bytes {
            0 => "no record, as long as another replica leads".into(),
            size => format!(
                "no record, as long as another replica leads; at least {} are fetched again",
                bytes(size)
            ),
        });
    }
    costs
}
