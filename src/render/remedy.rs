//! The printed form of a fix. A command stands last, after `Run: `, ready to paste.

use std::path::Path;

use crate::format::names;
use crate::problem::{Consequence, Fix, Problem, Severity, shell_path, shell_word};
use crate::store::parent_of;

pub fn remedy(problem: &Problem) -> String {
    let is_file = problem
        .file
        .extension()
        .is_some_and(|extension| extension == "log" || extension.as_encoded_bytes().ends_with(b"index"));
    let dir = &if is_file { parent_of(&problem.file) } else { problem.file.clone() };
    match problem.fix() {
        Fix::Nothing => "Nothing to do.".into(),
        Fix::ByHand(advice) => advice,
        Fix::RewriteSegment
            if (problem.severity, problem.consequence) == (Severity::Warning, Some(Consequence::SelfHeals)) =>
        {
            "Nothing to do: recovery cuts it off, and no intact record goes.".into()
        }
        Fix::RewriteSegment | Fix::RebuildEpochs => salvage(problem, dir),
        Fix::RebuildIndexes => format!(
            "Stop the broker and rebuild the index. No .log is changed. Run: kdump rebuild-index {} --in-place",
            shell_path(dir)
        ),
        Fix::RebuildCheckpoint => {
            "Stop the broker and correct the file. Verify again before you start the broker.".into()
        }
        Fix::WriteTopicId(id) => format!(
            "If these are the topic's records, give them its id. Run: printf 'version: 0\\ntopic_id: {id}' > {}",
            shell_path(&problem.file)
        ),
        Fix::WriteIds(ids) => format!(
            "Give the directory its old ids back. Run: printf %s {} > {}",
            shell_word(ids.encode()),
            shell_path(&problem.file)
        ),
        Fix::GiveTo { user, group, dir } => {
            format!(
                "Give the files to the broker's user. Run: chown -R {user}:{group} {dir} && chmod -R u+rwX {dir}",
                dir = shell_path(&dir)
            )
        }
        Fix::MovePartitionAside => format!("Move {} out of the log directory.", shell_path(&parent_of(&problem.file))),
        Fix::MoveAside => format!("Stop the broker and move {} out of the log directory.", shell_path(&problem.file)),
    }
}

/// The copy goes beside the log directory, because a directory inside it would stop the broker.
fn salvage(problem: &Problem, dir: &Path) -> String {
    let dir = if dir.ends_with(names::EPOCH_CHECKPOINT) { &parent_of(dir) } else { dir };
    let absolute = std::path::absolute(dir).unwrap_or(dir.into());
    let mut out = parent_of(&absolute);
    out.as_mut_os_string().push(".salvaged");
    let wait = if problem.lost.is_some() { "Do not start the broker yet. " } else { "" };
    format!(
        "{wait}Do not delete the index. Replicate from a healthy in-sync replica if there is one, or write a sound copy. \
         Run: kdump salvage {} --out {}",
        shell_path(dir),
        shell_path(&out.join(absolute.file_name().unwrap_or_default()))
    )
}
