//! The printed form of a fix. `verify` prints what `repair` would do, in the same words as its plan.

use super::words::joined;
use crate::problem::{Consequence, Fix, Problem, shell_path};

/// What a fix does, as the rest of a sentence that starts with "kdump repair".
fn deed(fix: &Fix) -> String {
    match fix {
        Fix::RewriteSegment => {
            "writes the segment again, and keeps every batch that is whole".into()
        }
        Fix::RebuildIndexes => "rebuilds the index from the log".into(),
        Fix::RebuildCheckpoint => "derives the checkpoint from the logs".into(),
        Fix::RebuildEpochs => "derives the leader epochs from the batches".into(),
        Fix::WriteTopicId(id) => format!("gives the partition its topic's id, {id}"),
        Fix::WriteIds(ids) => format!(
            "writes its old ids: node.id={}, cluster.id={}, directory.id={}",
            ids.node, ids.cluster, ids.directory
        ),
        Fix::GiveTo { user, .. } => format!("gives the files to user {user}"),
        Fix::MoveAside(None) => "moves it out of the log directory".into(),
        Fix::MoveAside(Some(dir)) => format!("moves {} out of the log directory", dir.display()),
        Fix::Nothing | Fix::ByHand(_) => unreachable!("repair does nothing for these"),
    }
}

/// A command to paste stands last, after `Run: `.
pub fn remedy(problem: &Problem) -> String {
    let fix = match problem.fix() {
        Fix::Nothing => return "Nothing to do.".into(),
        Fix::ByHand(advice) => return advice,
        fix => fix,
    };
    let before = match problem.consequence {
        Some(Consequence::LosesData) => "Do not start the broker yet. ",
        Some(Consequence::SelfHeals) => "Nothing has to be done. ",
        _ => "",
    };
    let after = match (&fix, problem.other_replicas.as_deref()) {
        (Fix::GiveTo { user, group, dir }, _) => {
            format!(
                " To do that by hand, as root: Run: chown -R {user}:{group} {dir} && chmod -R u+rwX {dir}",
                dir = shell_path(dir)
            )
        }
        (Fix::RewriteSegment, _) if problem.offsets().is_none() => String::new(),
        (Fix::RewriteSegment, Some([])) => {
            " No other broker has an in-sync copy. If you have a backup, give it with --from."
                .into()
        }
        (Fix::RewriteSegment, Some(others)) => {
            format!(
                " Broker {} has an in-sync copy: give it with --from, and nothing is lost.",
                joined(others, " or ")
            )
        }
        (Fix::RewriteSegment, None) => {
            " If there is another copy of the partition, give it with --from.".into()
        }
        _ => String::new(),
    };
    format!(
        "{before}With the broker stopped, `kdump repair` {}.{after}",
        deed(&fix)
    )
}
