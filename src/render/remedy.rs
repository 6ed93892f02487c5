//! The printed form of a fix. `verify` prints what `repair` would do, in the same words as its
//! plan.

use super::words::joined;
use crate::format::meta::Ids;
use crate::format::names::METADATA_TOPIC;
use crate::problem::{Consequence, Fix, Problem, shell_path};
use crate::rules::replication::Standing;

/// What a fix does, as the rest of a sentence that starts with "kdump repair".
fn deed(fix: &Fix) -> String {
    let words = fix.deed().expect("repair does something for it").words();
    match fix {
        Fix::WriteTopicId(id) => format!("{words}, {id}"),
        Fix::WriteIds(ids) => {
            let mut values = format!("node.id={}, cluster.id={}", ids.node, ids.cluster);
            if ids.directory != Ids::NO_DIRECTORY {
                values += &format!(", directory.id={}", ids.directory);
            }
            format!("{words}: {values}")
        }
        Fix::WriteQuorumState(epoch) => format!("{words}, {epoch}"),
        Fix::GiveTo { user, .. } => format!("{words}, {user}"),
        Fix::MoveAside(Some(dir)) => format!("moves {} out of the log directory", dir.display()),
        _ => words.into(),
    }
}

/// What to do about a problem. A command to paste stands last, after `Run: `.
pub fn remedy(problem: &Problem) -> String {
    let fix = problem.fix();
    if let Standing::Replaceable { by } = &problem.standing
        && problem.is_fetched_again()
    {
        return format!(
            "Start this node only while broker {} runs and leads the partition. It then fetches \
             the records again. If all nodes are down, run `kdump verify` with the directories \
             of all of them first.",
            joined(by, " or ")
        );
    }
    let before = match problem.consequence {
        Some(Consequence::LosesData) => "Do not start the broker yet. ",
        Some(Consequence::SelfHeals) => "Nothing has to be done. ",
        _ => "",
    };
    let repair = |fix| {
        format!(
            "{before}With the broker stopped, `kdump repair` {}.",
            deed(fix)
        )
    };
    match &fix {
        Fix::Nothing => "Nothing to do.".into(),
        Fix::ByHand(advice) => advice.clone(),
        Fix::GiveTo { user, group, dir } => format!(
            "{} Root can also do that by hand. Run: chown -R {user}:{group} {dir} && chmod -R \
             u+rwX {dir}",
            repair(&fix),
            dir = shell_path(dir)
        ),
        Fix::RewriteSegment if problem.offsets().is_some() => match with_other_copies(problem) {
            Advice::Instead(advice) => format!("{before}{advice}"),
            Advice::Besides(advice) => format!("{} {advice}", repair(&fix)),
        },
        _ => repair(&fix),
    }
}

/// What other copies change about the repair of records that this one lacks.
enum Advice {
    Instead(String),
    Besides(&'static str),
}

fn with_other_copies(problem: &Problem) -> Advice {
    if problem
        .partition
        .as_ref()
        .is_some_and(|name| name.topic == METADATA_TOPIC)
    {
        return Advice::Instead(
            "Stop the nodes, and run `kdump repair` with the directories of all of them. It \
             mends the metadata log from the other copies, or from the partitions."
                .into(),
        );
    }
    match &problem.standing {
        Standing::Replaceable { by } => Advice::Instead(format!(
            "Broker {} has an in-sync copy, so nothing has to be lost. With this broker stopped, \
             `kdump repair` takes the records from that copy if you give it with --from. \
             Otherwise it cuts the log at the damage, and the broker fetches the rest again.",
            joined(by, " or ")
        )),
        Standing::LastInSync { behind } => Advice::Instead(format!(
            "This is the last copy in sync. If it starts short, the other replicas cut their \
             logs to match. Stop the nodes, and run `kdump repair` with the directories of this \
             one and of broker {}. If those are gone, add --replicas-gone.",
            joined(behind, " and ")
        )),
        Standing::OnlyCopy => Advice::Besides(
            "No other broker has a copy. If you have a backup, give it with --from.",
        ),
        Standing::Unknown => {
            Advice::Besides("If there is another copy of the partition, give it with --from.")
        }
    }
}
