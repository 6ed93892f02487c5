//! Advice with this case's paths in it. A command stands last, after `Run: `, ready to paste.

use std::path::{Path, PathBuf};

use crate::finding::{Code, Consequence, Finding, Severity, shell_path};
use crate::format::names;
use crate::log::log_dir::{or_current, parent_of};
use crate::log::partition::{Partition, Scope};

/// A new directory for a copy: beside the log directory, since one inside would stop the broker.
fn rescue_dir(partition: &Partition) -> PathBuf {
    let absolute = |path: &Path| or_current(path).canonicalize().unwrap_or(path.into());
    let home = absolute(partition.log_dir.as_ref().map_or(&partition.dir, |log_dir| &log_dir.path));
    let mut name = home.file_name().unwrap_or_default().to_os_string();
    name.push(".salvaged");
    parent_of(&home).join(name).join(absolute(&partition.dir).file_name().unwrap_or_default())
}

fn salvage_command(partition: &Partition) -> String {
    if partition.scope == Scope::Detached {
        return format!("kdump cat {} --isolation none --json", shell_path(&partition.label()));
    }
    format!("kdump salvage {} --out {}", shell_path(or_current(&partition.dir)), shell_path(&rescue_dir(partition)))
}

pub(super) fn salvage(partition: &Partition) -> String {
    let advice =
        "Do not delete the index. Re-replicate from a healthy in-sync replica if there is one, or write a sound copy.";
    format!("{advice} Run: {}", salvage_command(partition))
}

pub(super) fn for_log(partition: &Partition, finding: &Finding) -> Option<String> {
    Some(match (finding.severity, finding.consequence) {
        (Severity::Note, _) => "Nothing to do: a running broker writes on, and recovery cuts it off.".into(),
        (Severity::Warning, Some(Consequence::SelfHeals)) => "Nothing to do: recovery repairs it, and no sound record goes.".into(),
        (Severity::Warning, _) => return None,
        _ if matches!(finding.code, Code::RecordUndecodable | Code::BatchBadHeader) => return None,
        _ if partition.is_metadata_log() => {
            "If another controller is healthy, stop this node and move __cluster_metadata-0 away: it fetches the log again. On the only \
             controller do not start: topics recorded after the damage would be set aside as -stray. Write a sound copy first. Run: "
                .to_string()
                + &salvage_command(partition)
        }
        (_, Some(Consequence::LosesData)) => format!("Do not start the broker yet. {}", salvage(partition)),
        _ => salvage(partition),
    })
}

pub(super) fn rebuild(partition: &Partition, log_is_damaged: bool) -> String {
    if log_is_damaged {
        return salvage(partition);
    }
    format!(
        "Stop the broker and rebuild the index; no .log is changed. Run: kdump rebuild-index {} --in-place",
        shell_path(&partition.label())
    )
}

pub(super) fn withdraw_marker(partition: &Partition) -> Option<String> {
    let log_dir = or_current(&partition.context()?.path);
    Some(format!(
        "The clean-shutdown marker is wrong. Delete {}: recovery then cuts off just this tail. Before you start the broker, see what \
         else recovery would cut. Run: kdump verify {}",
        shell_path(&log_dir.join(names::CLEAN_SHUTDOWN)),
        shell_path(log_dir)
    ))
}
