//! What a broker checks of its log directories before it loads any partition.

use std::collections::HashMap;
use std::path::Path;

use super::{Checked, files};
use crate::broker::Broker;
use crate::broker::config::ServerConfig;
use crate::error::Error;
use crate::format::meta::Mode;
use crate::format::names::{
    Checkpoint, DirName, DirState, {self},
};
use crate::log::Reading;
use crate::log::discover::WholeLogDir;
use crate::log::log_dir::{Found, LogDir};
use crate::problem::{Consequence, Kind, Problem};
use crate::store::Store;
use crate::types::{Offset, TopicPartition, Uuid};

/// Kafka keeps the first hundred directory ids for itself.
const RESERVED_DIRECTORY_IDS: Uuid = Uuid(100u128.to_be_bytes());

/// The log directory in which each partition lies.
type Homes<'a> = HashMap<TopicPartition, &'a Path>;

/// `config` is given only if it is this broker's own.
pub(super) fn check(broker: &Broker, config: Option<&ServerConfig>, reading: &Reading) -> Checked {
    let (mut checked, mut homes) = (Checked::default(), Homes::new());
    for whole in &broker.whole {
        identity(broker, &whole.log_dir, config, &mut checked);
        checkpoints(&whole.log_dir, &mut checked);
        directories(whole, &mut homes, &reading.store, &mut checked);
        let bootstrap = whole.log_dir.path.join(names::BOOTSTRAP_SNAPSHOT);
        if reading.store.exists(&bootstrap) {
            files::snapshot(&bootstrap, false, reading, &mut checked);
        }
    }
    // The checkpoints around a partition are not judged, but its start cannot be foretold without them.
    let around =
        broker.node.log_dirs.iter().filter(|dir| broker.whole.iter().all(|whole| whole.log_dir.path != dir.path));
    checked.errors.extend(around.flat_map(|log_dir| log_dir.unusable_checkpoints()));
    let metadata_log = TopicPartition { topic: names::METADATA_TOPIC.into(), partition: 0 };
    if let Some((found, config)) = homes.get(&metadata_log).zip(config)
        && let Some(other) = config.metadata_dir().filter(|wanted| wanted != found)
        && config.data_dirs().any(|listed| listed == *found)
    {
        checked.stops_broker(Problem::new(Kind::MetadataLogMisplaced { other }, &found.join(names::METADATA_LOG_DIR)));
    }
    for (number, whole) in broker.whole.iter().enumerate() {
        absentees(&whole.log_dir, &homes, &mut checked);
        let mut earlier = broker.whole[..number].iter();
        checked.problems.extend(earlier.find_map(|earlier| cleaner_conflict(&whole.log_dir, &earlier.log_dir)));
    }
    checked
}

/// `MetaPropertiesEnsemble.verify`.
fn identity(broker: &Broker, log_dir: &LogDir, config: Option<&ServerConfig>, checked: &mut Checked) {
    let problem = |kind| Problem::new(kind, &log_dir.path.join(names::META_PROPERTIES));
    let meta = match &log_dir.meta {
        Found::Parsed(meta) => meta,
        // A ZooKeeper broker writes the file anew.
        Found::Absent if !broker.node.is_kraft() && !config.is_some_and(ServerConfig::is_kraft) => return,
        Found::Absent => return checked.stops_broker(problem(Kind::MetaMissing)),
        Found::Malformed(it) => return checked.stops_broker(problem(Kind::MetaMalformed { cause: it.cause.clone() })),
        Found::Unreadable(error) => return checked.errors.push(Error::Worded(error.to_string())),
    };
    let earlier = broker.whole.iter().map(|whole| &whole.log_dir).take_while(|other| other.path != log_dir.path);
    let clash =
        earlier.filter_map(|other| Some((other.path.clone(), other.meta.parsed()?))).find_map(|(other, theirs)| {
            if meta.cluster_id.is_some() && theirs.cluster_id.is_some() && meta.cluster_id != theirs.cluster_id {
                Some(Kind::ClusterIdsDiffer { other })
            } else if meta.node_id.zip(theirs.node_id).is_some_and(|(ours, theirs)| ours != theirs) {
                Some(Kind::NodeIdsDiffer { other })
            } else {
                meta.directory_id
                    .filter(|id| Some(*id) == theirs.directory_id)
                    .map(|_| Kind::DirectoryIdRepeated { other })
            }
        });
    let ids =
        meta.node_id.zip(config.and_then(ServerConfig::node_id)).filter(|(stored, configured)| stored != configured);
    let misconfigured = ids.map(|(stored, configured)| Kind::NodeIdNotConfigured { stored, configured });
    let reserved = meta.directory_id.filter(|id| *id < RESERVED_DIRECTORY_IDS && meta.mode == Mode::Kraft);
    let kinds = misconfigured.or(clash).into_iter().chain(reserved.map(|id| Kind::DirectoryIdReserved { id }));
    kinds.for_each(|kind| checked.stops_broker(problem(kind)));
}

fn checkpoints(log_dir: &LogDir, checked: &mut Checked) {
    for kind in Checkpoint::ALL {
        match log_dir.checkpoint(kind) {
            Found::Malformed(malformed) => {
                let (cause, file) = (malformed.cause.clone(), log_dir.path.join(kind.file_name()));
                checked.stops_broker(Problem::new(Kind::CheckpointMalformed { cause }, &file).at(malformed.position));
            }
            Found::Unreadable(error) => checked.errors.push(Error::Worded(error.to_string())),
            Found::Absent | Found::Parsed(_) => {}
        }
    }
}

fn directories<'a>(whole: &'a WholeLogDir, homes: &mut Homes<'a>, store: &Store, checked: &mut Checked) {
    for dir in whole.dirs.iter().filter(|dir| *dir != names::REMOTE_INDEX_CACHE) {
        let (path, name) = (whole.log_dir.path.join(dir), DirName::parse(&dir.to_string_lossy()));
        let bytes = || store.disk_bytes(&path);
        let (kind, consequence) = match name.as_ref().map(|name| (name.state, &name.partition)) {
            None if LogDir::exists_at(&path, store) => (Kind::NestedLogDir, Consequence::RefusesToStart),
            None => (Kind::NotAPartitionName, Consequence::RefusesToStart),
            Some((DirState::Stray, _)) => (Kind::SetAside { bytes: bytes() }, Consequence::None),
            Some((DirState::Future, _)) => (Kind::MovingIn { bytes: bytes() }, Consequence::None),
            Some((DirState::Delete, _)) => (Kind::AwaitsDeletion { bytes: bytes() }, Consequence::SelfHeals),
            Some((DirState::Current, partition)) => match homes.insert(partition.clone(), &whole.log_dir.path) {
                None => continue,
                Some(other) if partition.topic == names::METADATA_TOPIC => {
                    (Kind::MetadataLogMisplaced { other: other.into() }, Consequence::RefusesToStart)
                }
                Some(other) => (
                    Kind::DuplicatePartition { this: path.clone(), other: other.join(dir) },
                    Consequence::RefusesToStart,
                ),
            },
        };
        checked
            .problems
            .push(Problem::new(kind, &path).causing(consequence).within(name.as_ref().map(|name| &name.partition)));
    }
}

fn absentees(log_dir: &LogDir, homes: &Homes, checked: &mut Checked) {
    let listed = log_dir.checkpoint(Checkpoint::RecoveryPoint).parsed().filter(|_| log_dir.stopped_cleanly);
    let mut absent: Vec<_> = listed
        .into_iter()
        .flatten()
        .filter(|(name, offset)| **offset > Offset(0) && !homes.contains_key(name))
        .collect();
    absent.sort();
    checked.problems.extend(absent.into_iter().map(|(name, offset)| {
        let problem = Problem::new(Kind::PartitionMissing { reached: *offset }, &log_dir.path.join(name.to_string()));
        problem.causing(Consequence::None).within(Some(name))
    }));
}

fn cleaner_conflict(log_dir: &LogDir, other: &LogDir) -> Option<Problem> {
    let entries = log_dir.checkpoint(Checkpoint::Cleaner).parsed()?.iter();
    let differs = |(name, offset): &(_, &Offset)| {
        other.offset(Checkpoint::Cleaner, *name).is_some_and(|theirs| theirs != **offset)
    };
    let (name, _) = entries.filter(differs).min()?;
    let (kind, file) = (Kind::CleanerCheckpointsDiffer { other: other.path.clone() }, Checkpoint::Cleaner.file_name());
    Some(Problem::new(kind, &log_dir.path.join(file)).causing(Consequence::None).within(Some(name)))
}
