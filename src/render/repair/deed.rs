//! What a step does, in words.

use crate::plan::rewrite::{LogChange, Rewrite};
use crate::plan::salvage::dropped::Reason;
use crate::plan::step::{Action, Step, UncleanBecause};
use crate::problem::shell_path;
use crate::render::quorum;
use crate::render::salvage;
use crate::render::words::{bytes, counted, joined, or_dash};
use crate::types::OffsetRange;

/// A log that takes more runs than this from other copies gets one line for all of them.
const MOST_FILLS: usize = 3;

/// The step's name in JSON.
pub fn name(step: &Step) -> &'static str {
    match &step.action {
        Action::SetOwners(_) => "set_owner",
        Action::WriteIds(_) => "write_meta_properties",
        Action::WriteTopicId(_) => "write_topic_id",
        Action::MoveAside => "move_aside",
        Action::Rewrite(rewrite) => {
            let mut logs = rewrite.changes.iter().map(|change| &change.log);
            if logs.clone().any(|log| log.cut.is_some()) {
                "cut"
            } else if logs.all(|log| log.changed_segments() == 0) {
                "rebuild"
            } else {
                "rewrite"
            }
        }
        Action::Restore { .. } => "restore",
        Action::RebuildCheckpoint { .. } => "rebuild_checkpoint",
        Action::RemoveCleanMarker(_) => "remove_clean_marker",
        Action::WriteQuorumState(_) => "write_quorum_state",
        Action::SetLogStart(_) => "set_log_start",
        Action::RecoverMetadata(_) => "recover_metadata",
        Action::Erase(_, work) | Action::Files(work) => work.action,
    }
}

/// One or two sentences.
pub fn deed(step: &Step) -> String {
    let path = step.path.display();
    match &step.action {
        Action::SetOwners(files) => {
            let user = or_dash(files.first().map(|(_, owner)| owner.user));
            format!(
                "Give {} in {path} to user {user}.",
                counted(files.len(), "file")
            )
        }
        Action::WriteIds(ids) => {
            let lines = ids.encode();
            let ids = lines.lines().filter(|line| line.contains(".id="));
            format!("Write {path} with {}.", joined(ids, ", "))
        }
        Action::WriteTopicId(id) => format!("Write {path} with the topic id {id}."),
        Action::MoveAside => format!("Move {path} into the undo directory."),
        Action::Rewrite(rewrite) => match (&rewrite.changes[..], &step.partition) {
            ([_, _, ..], Some(name)) => {
                format!("Give each replica of {name} every batch that is intact on any.")
            }
            (changes, _) => joined(changes.iter().map(of_log), " "),
        },
        Action::Restore { change, .. } => {
            let log = &change.log;
            let source = log.own().dir.display();
            format!(
                "Copy offsets {} to {} from {source} into {path}.",
                log.start,
                log.end() - 1
            )
        }
        Action::RebuildCheckpoint { .. } => format!("Derive {path} from the logs."),
        Action::RemoveCleanMarker(because) => {
            let why = match because {
                UncleanBecause::FilesAreUnfinished => "The files show that the stop was not clean.",
                UncleanBecause::LogsWereCut => {
                    "The controller then knows that this broker's logs may be short, and does not \
                     let it lead."
                }
            };
            format!("Move {path} into the undo directory. {why}")
        }
        Action::WriteQuorumState(epoch) => {
            format!("Write {path} with epoch {epoch} and no leader.")
        }
        Action::SetLogStart(offset) => {
            let name = or_dash(step.partition.as_ref());
            format!("Note in {path} that {name} starts at offset {offset}.")
        }
        Action::RecoverMetadata(recovery) => joined(
            recovery
                .nodes
                .iter()
                .map(|node| quorum::action(recovery, node)),
            " ",
        ),
        Action::Erase(_, work) | Action::Files(work) => work.deed.clone(),
    }
}

fn of_log(change: &LogChange) -> String {
    let log = &change.log;
    let dir = change.dir.display();
    let changed = counted(log.changed_segments(), "segment");
    if let Some(cut) = log.cut {
        format!(
            "Cut {dir} at offset {}, so that the broker fetches the rest again.",
            cut.offset
        )
    } else if log.own().segments.is_empty() {
        format!("Make {dir}, with {changed}.")
    } else if log.changed_segments() > 0 {
        format!("Write {changed} of {dir} again, with every batch that is intact.")
    } else if !log.is_unchanged() {
        format!("Move the segments of {dir} that hold nothing of the log into the undo directory.")
    } else if log.differs_from.is_some() {
        format!(
            "Bring the checkpoints of {dir} back to its true end, offset {}.",
            log.end()
        )
    } else if change.options.reindexed.is_empty() {
        format!("Derive the leader epochs of {dir} from its batches.")
    } else {
        let segments = counted(change.options.reindexed.len(), "segment");
        format!("Rebuild the indexes of {segments} in {dir}.")
    }
}

/// A further sentence about a step, or a command to paste.
pub enum Also {
    Sentence(String),
    Command(String),
}

/// What else a tired reader should know of a step.
pub fn also(step: &Step, is_applied: bool) -> Vec<Also> {
    let mut lines = Vec::new();
    match &step.action {
        Action::Rewrite(rewrite) => also_of_rewrite(rewrite, is_applied, &mut lines),
        Action::Restore { change, .. } => also_of_log(change, &mut lines),
        Action::RecoverMetadata(recovery) => {
            lines.extend(
                quorum::explanation(recovery)
                    .into_iter()
                    .map(Also::Sentence),
            );
        }
        Action::Erase(_, work) | Action::Files(work) => {
            lines.extend(work.details.iter().cloned().map(Also::Sentence));
        }
        _ => {}
    }
    // All replicas get the same markers.
    for detail in step.most_harmed().into_iter().flat_map(salvage::endings) {
        lines.push(Also::Sentence(detail.brief()));
    }
    lines
}

fn also_of_rewrite(rewrite: &Rewrite, is_applied: bool, lines: &mut Vec<Also>) {
    for change in &rewrite.changes {
        if rewrite.changes.len() > 1 {
            lines.push(Also::Sentence(of_log(change)));
        }
        also_of_log(change, lines);
        let reasons = [
            (Reason::RuledOut, "A later leader was elected without"),
            (
                Reason::Outvoted,
                "The other replicas hold different records at",
            ),
        ];
        for (reason, words) in reasons {
            if let Some(offsets) = change.log.left_out(reason) {
                offer_to_save(change, words, offsets, is_applied, lines);
            }
        }
    }
}

fn offer_to_save(
    change: &LogChange,
    why: &str,
    offsets: OffsetRange,
    is_applied: bool,
    lines: &mut Vec<Also>,
) {
    let dir = change.dir.display();
    if is_applied {
        let words =
            format!("{why} {offsets} of {dir}. Its old segments are in the undo directory.");
        return lines.push(Also::Sentence(words));
    }
    lines.push(Also::Sentence(format!(
        "{why} {offsets} of {dir}. To save its own records first:"
    )));
    let name = change.dir.file_name().unwrap_or_default().to_string_lossy();
    let file = format!("{name}-node-{}.jsonl", or_dash(change.node));
    lines.push(Also::Command(format!(
        "kdump cat {} --from-offset {} --to-offset {} --isolation none --json > {}",
        shell_path(&change.dir),
        offsets.first,
        offsets.last,
        shell_path(file.as_ref())
    )));
}

fn also_of_log(change: &LogChange, lines: &mut Vec<Also>) {
    let log = &change.log;
    let fills = log.borrowed().count();
    let mut shown = Vec::from_iter(salvage::corrections(log));
    if fills <= MOST_FILLS {
        shown.extend(salvage::fills(log));
    }
    shown.extend(salvage::divergences(log));
    for detail in shown {
        lines.push(Also::Sentence(detail.brief()));
    }
    if fills > MOST_FILLS {
        let size = bytes(log.borrowed().map(|run| run.bytes()).sum());
        lines.push(Also::Sentence(format!(
            "filled {fills} stretches: {size} taken from other copies"
        )));
    }
}
