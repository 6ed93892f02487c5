//! One step that makes room.

use std::path::PathBuf;

use crate::types::{NodeId, OffsetRange, TopicPartition};

/// Who else has the records of a segment, from the cheapest case to the dearest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    /// Tiered storage, from where the broker goes on serving them.
    Bucket,
    /// These nodes, which are in sync.
    Replicas(Vec<NodeId>),
    /// Nobody, as far as the disks tell.
    Nobody,
}

/// Why files may go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The broker deletes them at its next start, and serves nothing from them.
    Leftover,
    /// Retention deletes these segments soon after the next start.
    Expired { offsets: Option<OffsetRange> },
    /// They are the oldest segments. That needs the operator's consent.
    Oldest {
        offsets: Option<OffsetRange>,
        holder: Holder,
        /// The groups that have not read them all.
        groups_behind: Vec<String>,
        /// Whether the offsets of every group were there to be read.
        knows_all_groups: bool,
    },
}

/// Some files of one directory that go together.
#[derive(Clone, Debug)]
pub struct Freeing {
    pub dir: PathBuf,
    pub partition: Option<TopicPartition>,
    pub reason: Reason,
    /// In an order after each part of which a broker can start.
    pub paths: Vec<PathBuf>,
    pub segments: usize,
    /// The room that comes free.
    pub bytes: u64,
    /// The small files that say where the log starts, with their new text.
    pub rewritten: Vec<(PathBuf, String)>,
}
