//! The files of a partition that belong to no segment.

use super::files::{Content, Files, copy_bytes};
use super::options::Options;
use crate::error::Result;
use crate::format::checkpoint::{self, EpochEntry};
use crate::format::{meta, names};
use crate::log::log_dir::Found;
use crate::plan::salvage::new_log::NewLog;
use crate::rules::epochs::Epochs;
use crate::types::{Position, Uuid};

/// Writes the list of epochs and the topic id, and copies the files of a metadata log.
pub fn write(log: &NewLog, options: &Options, files: &mut Files) -> Result<()> {
    let own = log.own();
    let end = log.end();

    let text = checkpoint::encode_epochs(epochs(log, options).entries());
    let content = files.content(names::EPOCH_CHECKPOINT, text.as_bytes());
    files.write(names::EPOCH_CHECKPOINT, text.as_bytes(), end, content)?;

    if let Some(id) = topic_id(log, options)? {
        files.copied.has_topic_id = true;
        let content = if own.topic_id().parsed() == Some(&id) {
            Content::AsFound
        } else {
            Content::New
        };
        let text = meta::encode_partition_metadata(id);
        files.write(names::PARTITION_METADATA, text.as_bytes(), end, content)?;
    }

    let mut of_kraft: Vec<&str> = Vec::new();
    for (_, name) in own.kraft_snapshots() {
        of_kraft.extend(name.to_str());
    }
    if own.others.iter().any(|name| name == names::QUORUM_STATE) {
        of_kraft.push(names::QUORUM_STATE);
    }
    for name in of_kraft {
        if let Some(file) = files.create(name, end, Content::AsFound)? {
            let source = own.store.open_unmapped(&own.dir.join(name))?;
            copy_bytes(&source, Position::START, Position::MAX, file)?;
        }
    }
    Ok(())
}

/// In another cluster, no epoch may lie above the new partition's.
fn epochs(log: &NewLog, options: &Options) -> Epochs {
    let Some(adoption) = options.adoption else {
        return log.epochs.clone();
    };
    let mut epochs = Epochs::default();
    for entry in log.epochs.entries() {
        let epoch = entry.epoch.min(adoption.leader_epoch);
        if epochs.latest() != Some(epoch) {
            epochs.assign(EpochEntry { epoch, ..*entry });
        }
    }
    epochs
}

fn topic_id(log: &NewLog, options: &Options) -> Result<Option<Uuid>> {
    if let Some(adoption) = options.adoption {
        return Ok(Some(adoption.topic_id));
    }
    match log.own().topic_id() {
        Found::Parsed(id) => Ok(Some(id)),
        Found::Unreadable(error) => Err(error),
        Found::Absent | Found::Malformed(_) => {
            let mut of_copies = log
                .copies
                .iter()
                .filter_map(|it| it.topic_id().parsed().copied());
            Ok(options.topic_id.or_else(|| of_copies.next()))
        }
    }
}
