//! What a broker checks of its log directories before it loads any partition.

use std::collections::HashMap;
use std::path::Path;

use super::files;
use super::partition::Checked;
use crate::error::Error;
use crate::finding::{Code, Consequence, Finding, shell_path};
use crate::format::meta::Mode;
use crate::format::names::{self, Checkpoint, DirName, DirState};
use crate::inspect::brokers::{Broker, size_of_files};
use crate::inspect::settings::ServerConfig;
use crate::log::Reading;
use crate::log::discover::WholeLogDir;
use crate::log::log_dir::{Found, LogDir};
use crate::types::{Offset, TopicPartition, Uuid};

/// Kafka keeps the first hundred directory ids for itself.
const RESERVED_DIRECTORY_IDS: Uuid = Uuid(100u128.to_be_bytes());

fn fatal(code: Code, path: &Path, message: String) -> Finding {
    Finding::new(code, path, message).causing(Consequence::RefusesToStart)
}

/// `config` is given only if it is this broker's own.
pub(super) fn check(broker: &Broker, config: Option<&ServerConfig>, reading: &Reading) -> Checked {
    let mut checked = Checked::default();
    let mut homes = HashMap::new();
    for whole in &broker.whole {
        identity(broker, &whole.log_dir, config, &mut checked);
        checkpoints(&whole.log_dir, &mut checked);
        directories(whole, &mut homes, &mut checked);
        let bootstrap = whole.log_dir.path.join(names::BOOTSTRAP_SNAPSHOT);
        if bootstrap.exists() {
            files::snapshot(&bootstrap, false, reading, &mut checked);
        }
    }
    let metadata_log = TopicPartition { topic: names::METADATA_TOPIC.into(), partition: 0 };
    let is_configured = |dir: &Path| config.is_some_and(|config| config.log_dirs().iter().any(|listed| listed == dir));
    if let Some((found, wanted)) = homes.get(&metadata_log).zip(config.and_then(ServerConfig::metadata_dir))
        && is_configured(found)
        && *found != wanted
    {
        let message = format!("the configuration has the metadata log in {}", wanted.display());
        checked.findings.push(fatal(Code::MetadataLogMisplaced, &found.join(metadata_log.to_string()), message));
    }
    for (number, whole) in broker.whole.iter().enumerate() {
        absentees(&whole.log_dir, &homes, &mut checked);
        checked.findings.extend(
            broker.whole[..number].iter().find_map(|earlier| cleaner_conflict(&whole.log_dir, &earlier.log_dir)),
        );
    }
    checked
}

fn identity(broker: &Broker, log_dir: &LogDir, config: Option<&ServerConfig>, checked: &mut Checked) {
    let path = log_dir.path.join(names::META_PROPERTIES);
    let meta = match &log_dir.meta {
        Found::Parsed(meta) => meta,
        // A ZooKeeper broker writes the file anew.
        Found::Absent if !broker.is_kraft() && !config.is_some_and(ServerConfig::is_kraft) => return,
        Found::Absent => {
            return checked.findings.push(fatal(
                Code::MetaPropertiesMissing,
                &path,
                "the log directory has no meta.properties".into(),
            ));
        }
        Found::Malformed(bad) => {
            return checked.findings.push(fatal(Code::MetaPropertiesMalformed, &path, bad.cause.clone()));
        }
        Found::Unreadable(error) => return checked.errors.push(Error::Worded(error.to_string())),
    };
    let earlier = || broker.whole.iter().map(|whole| &whole.log_dir).take_while(|other| other.path != log_dir.path);
    let clash = earlier().filter_map(|other| Some((other, other.meta.parsed()?))).find_map(|(other, theirs)| {
        let what = if meta.cluster_id.is_some() && theirs.cluster_id.is_some() && meta.cluster_id != theirs.cluster_id {
            "its cluster.id differs from"
        } else if meta.node_id.zip(theirs.node_id).is_some_and(|(ours, theirs)| ours != theirs) {
            "its node id differs from"
        } else if meta.directory_id.is_some() && meta.directory_id == theirs.directory_id {
            "its directory.id is the same as"
        } else {
            return None;
        };
        Some(format!("{what} that of {}", other.path.display()))
    });
    let misconfigured =
        meta.node_id.zip(config.and_then(ServerConfig::node_id)).filter(|(stored, wanted)| stored != wanted);
    let misconfigured =
        misconfigured.map(|(stored, wanted)| format!("its node id is {stored}, and the configuration has {wanted}"));
    checked.findings.extend(misconfigured.or(clash).map(|message| fatal(Code::MetaPropertiesMismatch, &path, message)));
    if let Some(id) = meta.directory_id.filter(|id| *id < RESERVED_DIRECTORY_IDS && meta.mode == Mode::Kraft) {
        checked.findings.push(fatal(
            Code::MetaPropertiesMalformed,
            &path,
            format!("the directory.id {id} is a reserved one"),
        ));
    }
}

fn checkpoints(log_dir: &LogDir, checked: &mut Checked) {
    for kind in Checkpoint::ALL {
        let cost = match kind {
            Checkpoint::RecoveryPoint => {
                "After an unclean stop the broker then recovers every segment, and cuts each log at its first bad batch."
            }
            Checkpoint::LogStart => "Records that DeleteRecords removed can then be read again.",
            Checkpoint::HighWatermark => "Consumers then see nothing until the replicas have caught up.",
            Checkpoint::Cleaner => "The cleaner then goes through each compacted log again.",
        };
        match log_dir.checkpoint(kind) {
            Found::Malformed(bad) => {
                let finding = fatal(Code::CheckpointMalformed, &log_dir.path.join(kind.file_name()), bad.cause.clone())
                    .at(bad.position);
                let remedy = format!("{} {cost} Verify again before you start it.", Code::CheckpointMalformed.remedy());
                checked.findings.push(finding.advise(remedy));
            }
            Found::Unreadable(error) => checked.errors.push(Error::Worded(error.to_string())),
            Found::Absent | Found::Parsed(_) => {}
        }
    }
}

type Homes<'a> = HashMap<TopicPartition, &'a Path>;

fn directories<'a>(WholeLogDir { log_dir, dirs }: &'a WholeLogDir, homes: &mut Homes<'a>, checked: &mut Checked) {
    for dir in dirs.iter().filter(|dir| *dir != names::REMOTE_INDEX_CACHE) {
        let path = log_dir.path.join(dir);
        let finding = match DirName::parse(&dir.to_string_lossy()) {
            None if LogDir::exists_at(&path) => {
                let remedy = format!(
                    "It looks like the real log directory: point log.dirs at {}, or move it out.",
                    shell_path(&path)
                );
                fatal(Code::BadDirectoryName, &path, "another log directory lies inside this one".into()).advise(remedy)
            }
            None => fatal(
                Code::BadDirectoryName,
                &path,
                "a broker cannot read a topic and a partition from this name".into(),
            ),
            Some(DirName { partition, state: DirState::Current }) => {
                let Some(other) = homes.insert(partition.clone(), &log_dir.path) else { continue };
                let message = format!("{partition} is in {} too", other.display());
                let finding = if partition.topic == names::METADATA_TOPIC {
                    fatal(Code::MetadataLogMisplaced, &path, message)
                } else {
                    let copies = [other.join(partition.to_string()), path.clone()].map(|copy| shell_path(&copy));
                    let remedy = format!(
                        "Move the stale copy out of the log directories. To see which that is, compare them. Run: kdump diff {}",
                        copies.join(" ")
                    );
                    fatal(Code::DuplicatePartition, &path, message).advise(remedy)
                };
                finding.within(Some(&partition))
            }
            Some(DirName { partition, state }) => {
                let (what, consequence) = match state {
                    DirState::Stray => {
                        ("were set aside by the broker, and stay until you delete them", Consequence::None)
                    }
                    DirState::Future => ("are a copy on its way in from another log directory", Consequence::None),
                    _ => ("await deletion", Consequence::SelfHeals),
                };
                Finding::new(Code::Leftover, &path, format!("{} bytes {what}", size_of_files(&path)))
                    .causing(consequence)
                    .within(Some(&partition))
            }
        };
        checked.findings.push(finding);
    }
}

fn absentees(log_dir: &LogDir, homes: &Homes, checked: &mut Checked) {
    let listed = log_dir
        .checkpoint(Checkpoint::RecoveryPoint)
        .parsed()
        .filter(|_| log_dir.stopped_cleanly)
        .into_iter()
        .flatten();
    let mut absent: Vec<_> =
        listed.filter(|(name, offset)| **offset > Offset(0) && !homes.contains_key(name)).collect();
    absent.sort();
    checked.findings.extend(absent.into_iter().map(|(name, offset)| {
        let message = format!("the checkpoints have it up to offset {offset}, and the directory is not there");
        Finding::new(Code::PartitionMissing, &log_dir.path.join(name.to_string()), message)
            .causing(Consequence::None)
            .within(Some(name))
    }));
}

fn cleaner_conflict(log_dir: &LogDir, other: &LogDir) -> Option<Finding> {
    let entries = log_dir.checkpoint(Checkpoint::Cleaner).parsed()?.iter();
    let (name, offset) = entries
        .filter(|(name, offset)| other.offset(Checkpoint::Cleaner, name).is_some_and(|theirs| theirs != **offset))
        .min()?;
    let message = format!("it has {name} at offset {offset}, and the one in {} has another", other.path.display());
    let finding =
        Finding::new(Code::CleanerCheckpointConflict, &log_dir.path.join(Checkpoint::Cleaner.file_name()), message);
    Some(finding.causing(Consequence::None).within(Some(name)))
}
