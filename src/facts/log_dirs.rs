//! A log directory's own files, and the directories in it that hold no served partition.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Checker;
use super::files::{self, DamagedSnapshot};
use super::owners::User;
use super::partition::PartitionFacts;
use super::small_file::SmallFile;
use crate::error::Error;
use crate::format::meta::MetaProperties;
use crate::format::names::{self, Checkpoint, DirName, DirState};
use crate::log::discover::WholeLogDir;
use crate::log::log_dir::{Found, LogDir};
use crate::log::partition::Partition;
use crate::problem::{Kind, Problem};
use crate::rules::release::Release;
use crate::state::Broker;
use crate::state::config::ServerConfig;
use crate::store::Store;
use crate::store::space::Space;
use crate::types::{NodeId, TopicPartition, Uuid, any_path};

/// A log directory that was asked for as a whole.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LogDirFacts {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub meta: SmallFile<MetaProperties>,
    /// The ids that can still be read in a `meta.properties` that does not parse.
    pub remnants: Option<MetaProperties>,
    /// Whether `meta.properties` is there and has no bytes.
    pub has_empty_meta: bool,
    /// Whether a running broker holds its lock.
    pub is_live: bool,
    /// Whether it has any directory but `lost+found`.
    pub has_directories: bool,
    pub holds_metadata_log: bool,
    pub holds_index_cache: bool,
    /// Whether it is one of a broker's `log.dirs`. Nothing looks at the other names in a directory
    /// that is only for the metadata log.
    pub loads_partitions: bool,
    /// For each broker, the id of the log directory in which the controller has its replica of a
    /// partition that lies here.
    pub ids_by_partitions: BTreeMap<NodeId, Uuid>,
    /// `None` if it is on no local disk.
    pub room: Option<Room>,
    pub bootstrap: Option<DamagedSnapshot>,
    /// What is wrong with its checkpoints, its owners and the names in it.
    pub problems: Vec<Problem>,
    pub duplicates: Vec<Duplicate>,
    /// The `-delete`, `-stray` and `-future` directories, which a broker loads like any other.
    pub unserved: Vec<PartitionFacts>,
}

/// What the broker can still write to a disk.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Room {
    pub free_bytes: u64,
    /// `None` if the file system has no limit.
    pub free_files: Option<u64>,
}

/// A partition that an earlier log directory of the broker has too.
#[derive(Debug, Serialize, Deserialize)]
pub struct Duplicate {
    pub name: TopicPartition,
    #[serde(with = "any_path")]
    pub this: PathBuf,
    #[serde(with = "any_path")]
    pub other: PathBuf,
    /// Whether one of the two has a stale topic id, or none.
    pub has_stale_copy: bool,
}

/// Reads a broker's log directories, one after another.
pub(super) struct LogDirReader<'a> {
    checker: &'a Checker<'a>,
    broker: &'a Broker,
    release: Release,
    /// The directory of each partition so far. A future copy is counted apart.
    homes: HashMap<(TopicPartition, bool), PathBuf>,
    pub errors: Vec<Error>,
    pub bytes: u64,
}

impl<'a> LogDirReader<'a> {
    /// For the log directories of a broker that will start with this release.
    pub fn new(checker: &'a Checker<'a>, broker: &'a Broker, release: Release) -> Self {
        Self {
            checker,
            broker,
            release,
            homes: HashMap::new(),
            errors: Vec::new(),
            bytes: 0,
        }
    }

    fn store(&self) -> &'a Store {
        &self.checker.reading.store
    }

    /// `number` is its place among the broker's log directories.
    pub fn read(&mut self, number: usize) -> LogDirFacts {
        let broker = self.broker;
        let whole = &broker.whole[number];
        let log_dir = &whole.log_dir;
        let user = User::of(&log_dir.path, self.checker.user, self.store());
        let mut facts = LogDirFacts {
            path: log_dir.path.clone(),
            is_live: log_dir.is_live,
            has_directories: whole.dirs.iter().any(|dir| dir != "lost+found"),
            holds_metadata_log: holds(whole, names::METADATA_LOG_DIR),
            holds_index_cache: holds(whole, names::REMOTE_INDEX_CACHE),
            loads_partitions: loads_partitions(whole, broker.node.own_config()),
            ids_by_partitions: self.ids_by_partitions(whole),
            room: room(&log_dir.path, user.is_none()),
            ..LogDirFacts::default()
        };
        self.read_meta(log_dir, &mut facts);
        self.read_bootstrap(&mut facts);
        if let Some(user) = user {
            facts
                .problems
                .extend(user.check_log_dir(whole, self.store()));
        }
        if facts.loads_partitions {
            self.read_checkpoints(log_dir, &mut facts);
            for dir in &whole.dirs {
                self.read_directory(dir, whole, &mut facts);
            }
            let mut earlier = broker.whole[..number].iter();
            let conflict = earlier.find_map(|earlier| cleaner_conflict(log_dir, &earlier.log_dir));
            facts.problems.extend(conflict);
        }
        facts
    }

    fn read_meta(&mut self, log_dir: &LogDir, facts: &mut LogDirFacts) {
        match &log_dir.meta {
            Found::Absent => {}
            Found::Parsed(meta) => facts.meta = SmallFile::Parsed(meta.clone()),
            Found::Unreadable(error) => {
                facts.meta = SmallFile::Unreadable;
                self.errors.push(Error::Worded(error.to_string()));
            }
            Found::Malformed(malformed) => {
                facts.meta = SmallFile::Malformed(malformed.clone());
                match self
                    .store()
                    .read_whole(&log_dir.path.join(names::META_PROPERTIES))
                {
                    Ok(bytes) => {
                        facts.has_empty_meta = bytes.is_empty();
                        facts.remnants = Some(MetaProperties::remnants(&bytes));
                    }
                    Err(error) => self.errors.push(error),
                }
            }
        }
    }

    /// A node reads this file at every start, long after it has been of any use.
    fn read_bootstrap(&mut self, facts: &mut LogDirFacts) {
        let path = facts.path.join(names::BOOTSTRAP_SNAPSHOT);
        match files::check_snapshot(&path, self.checker.reading, &mut self.bytes) {
            Ok(None) => {}
            Ok(Some(problem)) => {
                facts.bootstrap = Some(DamagedSnapshot {
                    problem,
                    is_needed: facts.holds_metadata_log,
                    is_spare: false,
                });
            }
            Err(error) if error.is_not_found() => {}
            Err(error) => self.errors.push(error),
        }
    }

    fn read_checkpoints(&mut self, log_dir: &LogDir, facts: &mut LogDirFacts) {
        for kind in Checkpoint::ALL {
            match log_dir.checkpoint(kind) {
                Found::Malformed(malformed) => {
                    let cause = malformed.cause.clone();
                    let file = log_dir.path.join(kind.file_name());
                    let problem = Problem::new(Kind::CheckpointMalformed { cause }, &file);
                    facts.problems.push(problem.at(malformed.position));
                }
                Found::Unreadable(error) => self.errors.push(Error::Worded(error.to_string())),
                Found::Absent | Found::Parsed(_) => {}
            }
        }
    }

    fn ids_by_partitions(&self, whole: &WholeLogDir) -> BTreeMap<NodeId, Uuid> {
        let mut ids = BTreeMap::new();
        let Some(cluster) = self.broker.node.cluster() else {
            return ids;
        };
        for dir in &whole.dirs {
            if let Some(name) = dir.to_str().and_then(DirName::parse)
                && name.is_current()
                && let Some(assignment) = cluster.assignment(&name.partition)
            {
                for node in &assignment.replicas {
                    if let Some(id) = assignment.directory_on(*node) {
                        ids.entry(*node).or_insert(id);
                    }
                }
            }
        }
        ids
    }

    fn read_directory(&mut self, dir: &OsStr, whole: &WholeLogDir, facts: &mut LogDirFacts) {
        if dir == names::REMOTE_INDEX_CACHE || dir == names::METADATA_LOG_DIR {
            return;
        }
        let path = whole.log_dir.path.join(dir);
        let Some(name) = DirName::parse(&dir.to_string_lossy()) else {
            if let Some(kind) = self.foreign_directory(dir, whole) {
                facts.problems.push(Problem::new(kind, &path));
            }
            return;
        };
        if matches!(name.state, DirState::Current | DirState::Future) {
            let key = (name.partition.clone(), name.is_current());
            if let Some(other) = self.homes.insert(key, path.clone()) {
                facts.duplicates.push(Duplicate {
                    name: name.partition.clone(),
                    has_stale_copy: self.has_stale_copy(&name.partition, [&other, &path]),
                    this: path.clone(),
                    other,
                });
            }
        }
        let bytes = || self.store().disk_bytes(&path);
        let kind = match name.state {
            DirState::Current => return,
            DirState::Stray => Kind::SetAside { bytes: bytes() },
            DirState::Future => Kind::MovingIn { bytes: bytes() },
            DirState::Delete => Kind::AwaitsDeletion {
                topic: name.partition.topic.clone(),
                bytes: bytes(),
                dir: path.clone(),
            },
        };
        facts
            .problems
            .push(Problem::new(kind, &path).within(Some(&name.partition)));
        if !self.broker.node.is_live() && self.checker.selection.takes(Some(&name.partition)) {
            self.read_unserved(&path, whole, facts);
        }
    }

    /// What a directory is that is not named like a partition. `None` for a part of a repair's
    /// guard.
    fn foreign_directory(&self, dir: &OsStr, whole: &WholeLogDir) -> Option<Kind> {
        let is_block = names::REPAIR_GUARD_BLOCKS.iter().any(|block| dir == *block);
        if is_block && holds(whole, names::REPAIR_GUARD) {
            None
        } else if is_block || dir == names::REPAIR_GUARD {
            Some(Kind::RepairUnfinished)
        } else if LogDir::exists_at(&whole.log_dir.path.join(dir), self.store()) {
            Some(Kind::NestedLogDir)
        } else {
            Some(Kind::NotAPartitionName)
        }
    }

    fn has_stale_copy(&self, name: &TopicPartition, dirs: [&Path; 2]) -> bool {
        let node = &self.broker.node;
        let ids = dirs.map(|dir| {
            let partition = Partition::read(dir, None, self.checker.reading).ok()?;
            partition.topic_id().parsed().copied()
        });
        let [Some(one), Some(other)] = ids else {
            return true;
        };
        match node.cluster() {
            Some(cluster) => {
                let is_own = |id| cluster.assigns(id, name.partition, node.id());
                !is_own(one) || !is_own(other)
            }
            None => one != other,
        }
    }

    fn read_unserved(&mut self, path: &Path, whole: &WholeLogDir, facts: &mut LogDirFacts) {
        match Partition::read(path, Some(whole.log_dir.clone()), self.checker.reading) {
            Ok(mut partition) => {
                partition.settings_source = Some(self.broker.node.clone());
                let (found, ()) =
                    PartitionFacts::read(self.checker, &partition, self.release, |_| ());
                facts.unserved.push(found);
            }
            Err(error) => self.errors.push(error),
        }
    }
}

fn holds(whole: &WholeLogDir, name: &str) -> bool {
    whole.dirs.iter().any(|dir| dir == name)
}

fn loads_partitions(whole: &WholeLogDir, config: Option<&ServerConfig>) -> bool {
    let path = &whole.log_dir.path;
    if let Some(config) = config
        && let Some(is_broker) = config.has_role("broker")
    {
        let is_only_for_metadata = config.metadata_dir().as_ref() == Some(path)
            && config.data_dirs().all(|dir| dir != *path);
        return is_broker && !is_only_for_metadata;
    }
    let has_topics = whole.dirs.iter().any(|dir| {
        dir != names::METADATA_LOG_DIR && DirName::parse(&dir.to_string_lossy()).is_some()
    });
    let has_checkpoint = |kind| !matches!(whole.log_dir.checkpoint(kind), Found::Absent);
    !holds(whole, names::METADATA_LOG_DIR)
        || has_topics
        || Checkpoint::ALL.into_iter().any(has_checkpoint)
}

/// Root may also use what the file system holds back from other users.
fn room(log_dir: &Path, runs_as_root: bool) -> Option<Room> {
    let space = Space::of(log_dir)?;
    let unused_bytes = space.total_bytes.saturating_sub(space.used_bytes);
    // An image such as squashfs is always full, and no broker runs on it.
    if space.is_read_only && unused_bytes == 0 {
        return None;
    }
    Some(Room {
        free_bytes: if runs_as_root {
            unused_bytes
        } else {
            space.free_bytes
        },
        free_files: space.free_files,
    })
}

/// The first partition for which two log directories have different cleaner checkpoints.
fn cleaner_conflict(log_dir: &LogDir, other: &LogDir) -> Option<Problem> {
    let mut names = Vec::new();
    for (name, offset) in log_dir.checkpoint(Checkpoint::Cleaner).parsed()? {
        let theirs = other.offset(Checkpoint::Cleaner, name);
        if theirs.is_some_and(|theirs| theirs != *offset) {
            names.push(name);
        }
    }
    let name = names.into_iter().min()?;
    let kind = Kind::CleanerCheckpointsDiffer {
        other: other.path.clone(),
    };
    let file = log_dir.path.join(Checkpoint::Cleaner.file_name());
    Some(Problem::new(kind, &file).within(Some(name)))
}
