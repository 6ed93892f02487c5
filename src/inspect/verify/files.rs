//! The files of a partition's directory that are not its segments.

use std::path::Path;

use super::partition::Checked;
use crate::finding::{Code, Consequence, Finding, Severity, shell_path};
use crate::format::meta;
use crate::format::names::{self, FileKind, FileName, Stage};
use crate::inspect::index_dump::read_producers;
use crate::inspect::kraft_snapshot;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::log_dir::Found;
use crate::log::partition::{Partition, Scope};
use crate::rules::epochs::Epochs;
use crate::source::Source;
use crate::types::Uuid;

const METADATA_TOPIC_ID: Uuid = Uuid(1u128.to_be_bytes());

impl Checked {
    /// What the file holds. If it does not parse, that stops the broker.
    pub(super) fn parsed<T>(&mut self, found: Found<T>, code: Code, path: &Path, remedy: Option<String>) -> Option<T> {
        match found {
            Found::Parsed(value) => return Some(value),
            Found::Absent => {}
            Found::Unreadable(error) => self.errors.push(error),
            Found::Malformed(bad) => {
                self.findings.push(Finding {
                    remedy,
                    ..Finding::new(code, path, bad.cause).at(bad.position).causing(Consequence::RefusesToStart)
                });
            }
        }
        None
    }
}

/// Gives the leader epochs that the checkpoint lists.
pub(super) fn check(partition: &Partition, is_live: bool, reading: &Reading, checked: &mut Checked) -> Epochs {
    if partition.scope != Scope::Whole {
        return partition.epochs().parsed().cloned().unwrap_or_default();
    }
    names_of_files(partition, checked);
    producer_snapshots(partition, is_live, checked);
    let metadata_path = partition.dir.join(names::PARTITION_METADATA);
    checked.topic_id = checked.parsed(partition.topic_id(), Code::PartitionMetadataMalformed, &metadata_path, None);
    if partition.is_metadata_log() {
        metadata_log(partition, reading, checked);
    }
    let path = partition.dir.join(names::EPOCH_CHECKPOINT);
    let remedy = "Correct the line, or empty the file, which Kafka accepts. Without its epochs this replica may truncate wrongly \
        when the leader changes; `kdump salvage` writes a copy with the epochs of the batches.";
    let entries = checked
        .parsed(partition.epoch_entries(), Code::CheckpointMalformed, &path, Some(remedy.into()))
        .unwrap_or_default();
    // Brokers up to 2.0 could list two epochs at one offset.
    if let Some(pair) =
        entries.windows(2).find(|pair| pair[0].epoch >= pair[1].epoch || pair[0].start_offset > pair[1].start_offset)
    {
        let message =
            format!("the entry for epoch {} does not rise above the one before, which the broker drops", pair[1].epoch);
        checked.findings.push(Finding::new(Code::LeaderEpochMismatch, &path, message).causing(Consequence::None));
        return Epochs::default();
    }
    Epochs::load(entries)
}

fn names_of_files(partition: &Partition, checked: &mut Checked) {
    let mut pending = Vec::new();
    for file in &partition.others {
        let text = file.to_string_lossy();
        let (name, path) = (FileName::parse(&text), || partition.dir.join(file));
        let is_index = name.kind.is_some_and(|kind| FileKind::INDEXES.contains(&kind));
        let finding = match name.stage {
            // A folder that is not named like a partition is no broker's yet.
            _ if name.stops_broker() && partition.name.is_none() => continue,
            _ if name.stops_broker() => {
                let remedy = format!("Move {} out of the log directory, or add .tmp to its name.", shell_path(&path()));
                Finding::new(Code::BadFileName, &path(), "a broker cannot read an offset from this name")
                    .causing(Consequence::RefusesToStart)
                    .advise(remedy)
            }
            // A finished .swap replaces it.
            Stage::Live if name.kind == Some(FileKind::Log) && name.exact_offset().is_some() => {
                pending.push(path());
                continue;
            }
            Stage::Live if name.kind == Some(FileKind::Log) && partition.name.is_some() => {
                let finding = Finding::new(Code::BadFileName, &path(), "a broker does not load a segment of this name");
                finding.rated(Severity::Warning).causing(Consequence::None)
            }
            Stage::Live if is_index => Finding::new(Code::IndexOrphaned, &path(), "no .log lies beside this index")
                .causing(Consequence::SelfHeals),
            Stage::Live => continue,
            _ => {
                pending.push(path());
                continue;
            }
        };
        checked.findings.push(finding);
    }
    if let Some(first) = pending.first() {
        let bytes: u64 = pending.iter().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum();
        let message =
            format!("this and {} more files, {bytes} bytes in all, are a broker's work in progress", pending.len() - 1);
        checked.findings.push(Finding::new(Code::Leftover, first, message).causing(Consequence::SelfHeals));
    }
}

fn producer_snapshots(partition: &Partition, is_live: bool, checked: &mut Checked) {
    for offset in &partition.snapshots {
        match read_producers(&partition.snapshot_path(*offset)) {
            Ok(Ok(_)) => {}
            Ok(Err(finding)) => {
                // A snapshot is written in place, so a crash or a glance can find the newest half done.
                let is_routine =
                    is_live || (partition.snapshots.last() == Some(offset) && !partition.stopped_cleanly());
                let severity = if is_routine { Severity::Note } else { Severity::Warning };
                checked.findings.push(finding.rated(severity).causing(Consequence::SelfHeals));
            }
            Err(error) => checked.errors.push(error),
        }
    }
}

/// `is_needed` if the node cannot start without it.
pub(super) fn snapshot(path: &Path, is_needed: bool, reading: &Reading, checked: &mut Checked) {
    let result = Source::open(path, reading.access).and_then(|source| {
        checked.bytes += source.end().0;
        kraft_snapshot::check(&LogFile::new(source, reading))
    });
    match result {
        Ok(Some(finding)) if is_needed => checked.findings.push(finding.causing(Consequence::RefusesToStart)),
        Ok(Some(finding)) => checked.findings.push(finding.rated(Severity::Warning).causing(Consequence::None)),
        Ok(None) => {}
        Err(error) => checked.errors.push(error),
    }
}

fn metadata_log(partition: &Partition, reading: &Reading, checked: &mut Checked) {
    let snapshots = partition.kraft_snapshots();
    for (number, (offset, file)) in snapshots.iter().enumerate() {
        snapshot(
            &partition.dir.join(file),
            number + 1 == snapshots.len() && *offset >= partition.log_start(),
            reading,
            checked,
        );
    }
    let (start, covered) = (partition.log_start(), snapshots.last().map(|(offset, _)| *offset).unwrap_or_default());
    // A segment copied off by itself comes without the rest.
    if start > covered && (partition.context().is_some() || !snapshots.is_empty()) {
        let message = format!("the metadata log starts at offset {start}, and no snapshot reaches that far");
        checked.findings.push(
            Finding::new(Code::KraftSnapshotMissing, &partition.dir, message).causing(Consequence::RefusesToStart),
        );
    }
    let path = partition.dir.join(names::QUORUM_STATE);
    checked.parsed(Found::read(&path, meta::check_quorum_state), Code::QuorumStateMalformed, &path, None);
    if let Some(id) = checked.topic_id.take().filter(|id| *id != METADATA_TOPIC_ID) {
        let message = format!("the topic id is {id}, and the metadata log's is always {METADATA_TOPIC_ID}");
        let finding = Finding::new(Code::TopicIdMismatch, &partition.dir.join(names::PARTITION_METADATA), message);
        checked.findings.push(finding.causing(Consequence::RefusesToStart));
    }
}
