//! The words of `kdump repair --free`.

use super::words::{bytes, counted, joined, listed};
use crate::plan::advice::Advice;
use crate::plan::files::{Cost, FileChange, FileWork};
use crate::plan::free::{Freeing, Holder, LeftAlone, Reason, Shortage};
use crate::types::OffsetRange;

const MOST_GROUPS_LISTED: usize = 10;

/// The step that takes these files off their disk. `is_for_good` says that it keeps no copy.
pub fn describe(freeing: &Freeing, is_for_good: bool) -> FileWork {
    let dir = freeing.dir.display();
    let what = match (&freeing.reason, freeing.segments) {
        (Reason::Leftover, _) if freeing.paths == [freeing.dir.clone()] => dir.to_string(),
        (Reason::Leftover, _) => {
            format!("{} of {dir}", counted(freeing.paths.len(), "leftover file"))
        }
        (_, 1) => format!("the oldest segment of {dir}"),
        (_, segments) => format!("the {segments} oldest segments of {dir}"),
    };
    let freed = bytes(freeing.bytes);
    let deed = if is_for_good {
        format!("Delete {what} for good, to free {freed}.")
    } else {
        format!("Move {what} into the undo directory, to free {freed}.")
    };
    let mut work = FileWork {
        action: "free",
        deed,
        details: Vec::new(),
        cost: Cost::Harmless("The broker would delete this at its next start.".into()),
        lost: Vec::new(),
        changes: Vec::new(),
    };
    match &freeing.reason {
        Reason::Leftover => {}
        Reason::Expired { offsets } => {
            let held = held(*offsets);
            work.cost = Cost::Harmless(format!(
                "Retention would delete {held} after the next start."
            ));
        }
        Reason::Oldest {
            offsets,
            holder,
            groups_behind,
            knows_all_groups,
        } => {
            work.cost = Cost::Loss(cost(*offsets, holder));
            if *holder != Holder::Bucket {
                work.lost.extend(*offsets);
                work.details = readers(groups_behind, *knows_all_groups);
            }
        }
    }
    for path in &freeing.paths {
        work.changes.push(FileChange::Free { path: path.clone() });
    }
    for (path, text) in &freeing.rewritten {
        work.changes.push(FileChange::Write {
            path: path.clone(),
            bytes: text.clone().into_bytes(),
        });
    }
    work
}

fn held(offsets: Option<OffsetRange>) -> String {
    match offsets {
        Some(OffsetRange { first, last }) => format!("offsets {first} to {last}"),
        None => "these deleted records".into(),
    }
}

fn cost(offsets: Option<OffsetRange>, holder: &Holder) -> String {
    let held = held(offsets);
    match holder {
        Holder::Bucket => format!("The broker then serves {held} from tiered storage."),
        Holder::Replicas(nodes) => format!(
            "This node loses {held}. They are still on {} {}, until this node becomes the leader.",
            if nodes.len() == 1 { "node" } else { "nodes" },
            joined(nodes, ", "),
        ),
        Holder::Nobody => format!("The log loses {held}. No other copy is known."),
    }
}

fn readers(groups_behind: &[String], knows_all_groups: bool) -> Vec<String> {
    let mut lines = Vec::new();
    if !groups_behind.is_empty() {
        let groups = listed(groups_behind, MOST_GROUPS_LISTED);
        lines.push(format!(
            "These groups lose records that they have not read: {groups}."
        ));
    }
    if !knows_all_groups {
        lines.push("Groups whose offsets are not on these disks were not checked.".into());
    }
    lines
}

/// What is said of a disk beside its steps: that it has the room already, or cannot get it.
pub fn advice(shortage: &Shortage) -> Option<Advice> {
    let log_dir = shortage.log_dir.display();
    if shortage.missing_bytes == 0 {
        if !shortage.freeings.is_empty() {
            return None;
        }
        let free = bytes(shortage.free_bytes);
        let message =
            format!("The disk of {log_dir} has {free} free already, so --free takes nothing.");
        return Some(told(message, false));
    }
    let mut message = format!(
        "The disk of {log_dir} will still lack {} of the room that you asked for. Active segments \
         never go, nor files that have a hard link.",
        bytes(shortage.missing_bytes)
    );
    for (why, count) in &shortage.left_alone {
        let partitions = counted(*count, "partition");
        message += &match why {
            LeftAlone::CompactedOrInternal => {
                format!(" It leaves {partitions} of compacted or internal topics alone.")
            }
            LeftAlone::PolicyUnknown => format!(
                " It does not know the cleanup policy of {partitions}: give --config or \
                 --zookeeper-data, or name the topics that may lose records with --topic."
            ),
            LeftAlone::BucketNotGiven => {
                format!(" For {partitions} of tiered topics, give the bucket as another PATH.")
            }
        };
    }
    Some(told(message, true))
}

/// What is said when a disk has less room after the steps than they should have made.
pub fn still_short(shortage: &Shortage, free_bytes: u64) -> Advice {
    let message = format!(
        "The disk of {} has only {} free after these steps. A snapshot, a process that holds the \
         files open, or the room that is reserved for root may have taken the rest. Look for that \
         before you run this again, which would take more segments.",
        shortage.log_dir.display(),
        bytes(free_bytes)
    );
    told(message, true)
}

fn told(message: String, is_blocking: bool) -> Advice {
    Advice::Told {
        name: "room",
        message,
        commands: Vec::new(),
        is_blocking,
    }
}
