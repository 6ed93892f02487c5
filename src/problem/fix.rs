//! What can be done about a problem. A remedy is the printed form of a [`Fix`].

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::format::meta::Ids;
use crate::types::{LeaderEpoch, NodeId, Offset, Uuid};

/// What puts one problem right.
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

/// Something that `repair` does: a [`Fix`] without its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    RewriteSegment,
    RebuildIndexes,
    RebuildCheckpoint,
    RebuildEpochs,
    WriteTopicId,
    WriteIds,
    WriteQuorumState,
    SetLogStart,
    GiveTo,
    MoveAside,
}

impl Deed {
    /// The rest of a sentence that starts with "kdump repair".
    pub fn words(self) -> &'static str {
        match self {
            Self::RewriteSegment => "writes the segment again, and keeps every batch that is whole",
            Self::RebuildIndexes => "rebuilds the index from the log",
            Self::RebuildCheckpoint => "derives the checkpoint from the logs",
            Self::RebuildEpochs => "derives the leader epochs from the batches",
            Self::WriteTopicId => "gives the partition its topic's id",
            Self::WriteIds => "writes the directory's old ids",
            Self::WriteQuorumState => "writes quorum-state anew, at the next epoch",
            Self::SetLogStart => "carries the partition's log start over",
            Self::GiveTo => "gives the files to the broker's user",
            Self::MoveAside => "moves it out of the log directory",
        }
    }
}

impl Fix {
    /// `None` if `repair` does nothing for it.
    pub fn deed(&self) -> Option<Deed> {
        Some(match self {
            Self::Nothing | Self::ByHand(_) => return None,
            Self::RewriteSegment => Deed::RewriteSegment,
            Self::RebuildIndexes => Deed::RebuildIndexes,
            Self::RebuildCheckpoint => Deed::RebuildCheckpoint,
            Self::RebuildEpochs => Deed::RebuildEpochs,
            Self::WriteTopicId(_) => Deed::WriteTopicId,
            Self::WriteIds(_) => Deed::WriteIds,
            Self::WriteQuorumState(_) => Deed::WriteQuorumState,
            Self::SetLogStart(_) => Deed::SetLogStart,
            Self::GiveTo { .. } => Deed::GiveTo,
            Self::MoveAside(_) => Deed::MoveAside,
        })
    }
}

/// The ids that a log directory had, as far as anything still tells.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OldIds {
    pub node: Option<NodeId>,
    pub cluster: Option<String>,
    pub directory: Option<Uuid>,
}

impl OldIds {
    /// `None` unless all three are known.
    pub fn complete(&self) -> Option<Ids> {
        Some(Ids {
            node: self.node?,
            cluster: self.cluster.clone()?,
            directory: self.directory?,
        })
    }

    /// An id that is made up, or left out, makes the node a stranger to its own quorum.
    pub(super) fn fix(&self) -> Fix {
        if let Some(ids) = self.complete() {
            return Fix::WriteIds(ids);
        }
        let mut advice = String::from("Do not format the directory.");
        if let Some(id) = self.node {
            advice += &format!(" It had node.id={id}.");
        }
        if let Some(id) = self.directory
            && id != Ids::NO_DIRECTORY
        {
            advice += &format!(" It had directory.id={id}.");
        }
        if self.cluster.is_none() && self.directory.is_some() {
            advice += " Find the cluster id in the broker's log or on another node, and give it \
                to kdump with --cluster-id.";
        } else {
            advice += " Check that the right volume is mounted. Otherwise restore the file from \
                a backup.";
        }
        Fix::ByHand(advice)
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
