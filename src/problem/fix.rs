//! What can be done about a problem. A remedy is the printed form of a [`Fix`].

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::format::meta::Ids;
use crate::types::{LeaderEpoch, NodeId, Offset, Uuid};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fix {
    Nothing,
    /// Write the segment again from the batches that are whole.
    RewriteSegment,
    /// Derive the segment's three indexes from its batches.
    RebuildIndexes,
    /// Derive an offset checkpoint from the logs.
    RebuildCheckpoint,
    /// Derive `leader-epoch-checkpoint` from the batches.
    RebuildEpochs,
    WriteTopicId(Uuid),
    /// Write `meta.properties` with the ids that the directory had.
    WriteIds(Ids),
    /// Write `quorum-state` anew, at this epoch and with no leader and no vote.
    WriteQuorumState(LeaderEpoch),
    /// Add the partition's line, with this offset, to `log-start-offset-checkpoint`.
    SetLogStart(Offset),
    /// Give what the broker cannot open in this directory to its user.
    GiveTo {
        user: u32,
        group: u32,
        #[serde(with = "crate::types::any_path")]
        dir: PathBuf,
    },
    /// Take the file, or the directory named here, out of the log directory, and keep it.
    MoveAside(Option<PathBuf>),
    /// The disks do not tell what is right, so a person has to act. A command to paste stands
    /// last, after `Run: `.
    ByHand(String),
}

/// The ids that a log directory had, as far as anything still tells.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OldIds {
    pub node: Option<NodeId>,
    pub cluster: Option<String>,
    pub directory: Option<Uuid>,
}

impl OldIds {
    pub fn complete(&self) -> Option<Ids> {
        Some(Ids {
            node: self.node?,
            cluster: self.cluster.clone()?,
            directory: self.directory?,
        })
    }

    /// An id that is made up, or left out, makes the node a stranger to its own quorum.
    pub(super) fn fix(&self) -> Fix {
        let known = [
            self.node.map(|id| format!("node.id={id}")),
            self.directory
                .filter(|id| *id != Ids::NO_DIRECTORY)
                .map(|id| format!("directory.id={id}")),
        ];
        let known = known
            .into_iter()
            .flatten()
            .reduce(|node, directory| format!("{node} and {directory}"));
        let known = known
            .map(|ids| format!(" It had {ids}."))
            .unwrap_or_default();
        let advice = match self.cluster {
            None if self.directory.is_some() => {
                "Find the cluster id in the broker's log or on another node, and give it to kdump with --cluster-id."
            }
            _ => {
                "Check that the right volume is mounted. Otherwise restore the file from a backup."
            }
        };
        self.complete().map_or_else(
            || Fix::ByHand(format!("Do not format the directory.{known} {advice}")),
            Fix::WriteIds,
        )
    }
}

/// A word of a command that we suggest, safe to paste into a shell.
pub fn shell_word(word: impl AsRef<std::ffi::OsStr>) -> String {
    let bytes = word.as_ref().as_encoded_bytes();
    match std::str::from_utf8(bytes) {
        Ok(text)
            if !text.is_empty()
                && bytes
                    .iter()
                    .all(|b| b.is_ascii_alphanumeric() || b"_-./+:,@".contains(b)) =>
        {
            text.into()
        }
        Ok(text) if !text.contains(char::is_control) => {
            format!("'{}'", text.replace('\'', r"'\''"))
        }
        _ => format!("$'{}'", bytes.escape_ascii()),
    }
}

/// A path in a command that we suggest. One that starts with `-` must not pass for a flag.
pub fn shell_path(path: &Path) -> String {
    match path.as_os_str().as_encoded_bytes() {
        [] => ".".into(),
        [b'-', ..] => shell_word(Path::new(".").join(path)),
        _ => shell_word(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggested_words_are_inert() {
        assert_eq!(shell_word("a/b-0"), "a/b-0");
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
        assert_eq!(shell_word("a\n\x1b'"), r"$'a\n\x1b\''");
        assert_eq!(shell_path(Path::new("--t-0")), "./--t-0");
    }
}
