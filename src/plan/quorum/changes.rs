//! Turns a new metadata log into the changes of files that put it on a node.

use std::path::Path;

use super::facts::{Bytes, NodeFacts};
use super::merge::MergedLog;
use super::outcome::FileChange;
use crate::format::checkpoint::encode_epochs;
use crate::format::meta::encode_partition_metadata;
use crate::format::names::{self, FileKind};
use crate::format::raft::{METADATA_TOPIC_ID, QuorumState, snapshot_name};
use crate::rules::epochs::Epochs;
use crate::rules::quorum::LogEnd;

/// The files of a whole `__cluster_metadata-0`, by name, without its `quorum-state`.
pub struct LogFiles(Vec<(String, Vec<u8>)>);

impl LogFiles {
    /// The log as its leaders wrote it, in one segment. Kafka makes its indexes at every start.
    pub fn of_log(log: &MergedLog) -> Self {
        assert!(log.holes.is_empty(), "Raft never fetches a hole again");
        let mut files = Self::new();
        if let Some((end, bytes)) = log.snapshot {
            files.add(&snapshot_name(end.offset, end.epoch), bytes.to_vec());
        }
        let mut segment = Vec::new();
        let mut epochs = Epochs::default();
        for batch in log.batches.values() {
            segment.extend_from_slice(batch.bytes);
            epochs.append(&batch.header);
        }
        files.add(&FileKind::Log.file_name(log.start()), segment);
        let checkpoint = encode_epochs(epochs.entries());
        files.add(names::EPOCH_CHECKPOINT, checkpoint.into_bytes());
        files
    }

    /// A snapshot and an empty log after it, as on a node that has just fetched that snapshot.
    pub fn of_snapshot(end: LogEnd, bytes: Vec<u8>) -> Self {
        let mut files = Self::new();
        files.add(&snapshot_name(end.offset, end.epoch), bytes);
        files.add(&FileKind::Log.file_name(end.offset), Vec::new());
        files
    }

    fn new() -> Self {
        let id = encode_partition_metadata(METADATA_TOPIC_ID);
        Self(vec![(names::PARTITION_METADATA.into(), id.into_bytes())])
    }

    fn add(&mut self, name: &str, bytes: Vec<u8>) {
        self.0.push((name.into(), bytes));
    }

    /// Puts these files in the place of all that a node has, but for its `quorum-state`.
    pub fn install_on(&self, node: &NodeFacts) -> Vec<FileChange> {
        let dir = node.metadata_dir();
        let mut changes = Vec::new();
        for name in &node.files {
            if name != Path::new(names::QUORUM_STATE) {
                changes.push(FileChange::MoveAside(dir.join(name)));
            }
        }
        for (name, bytes) in &self.0 {
            changes.push(write(&dir.join(name), bytes.clone()));
        }
        changes
    }
}

fn write(path: &Path, bytes: Vec<u8>) -> FileChange {
    FileChange::Write {
        path: path.into(),
        bytes: Bytes(bytes),
    }
}

/// Takes a node's `quorum-state` away, and writes this one if there is one.
pub fn replace_state(node: &NodeFacts, state: Option<&QuorumState>) -> Vec<FileChange> {
    let path = node.metadata_dir().join(names::QUORUM_STATE);
    let mut changes = Vec::new();
    if node.files.contains(&names::QUORUM_STATE.into()) {
        changes.push(FileChange::MoveAside(path.clone()));
    }
    if let Some(state) = state {
        changes.push(write(&path, state.encode().into_bytes()));
    }
    changes
}

/// Writes a node's present id into the `meta.properties` of each of its log directories.
pub fn rewrite_ids(node: &NodeFacts) -> Vec<FileChange> {
    let mut changes = Vec::new();
    for (dir, directory_id) in &node.log_dirs {
        let mut text = format!("version=1\nnode.id={}\n", node.id);
        text += &format!("cluster.id={}\n", node.cluster_id);
        if let Some(id) = directory_id {
            text += &format!("directory.id={id}\n");
        }
        let path = dir.join(names::META_PROPERTIES);
        changes.push(FileChange::MoveAside(path.clone()));
        changes.push(write(&path, text.into_bytes()));
    }
    changes
}
