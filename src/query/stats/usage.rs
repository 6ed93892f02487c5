//! What takes the room in a log directory besides its segments.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::format::names::{self, DirName, DirState, FileKind, FileName, Stage};
use crate::log::Reading;
use crate::log::log_dir::LogDir;
use crate::log::partition::{Partition, Scope};
use crate::state::Broker;
use crate::store::Store;
use crate::store::space::Space;
use crate::types::TopicPartition;

/// What is not served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Dir(DirState),
    /// A file that a broker was about to put in place, or to delete.
    Staged(Stage),
    /// Nothing that a broker writes.
    Foreign,
}

/// Something that takes room and is not served.
pub struct Leftover {
    pub path: PathBuf,
    pub partition: Option<TopicPartition>,
    pub kind: Kind,
    pub bytes: u64,
}

/// The room that each kind of file really takes: the holes of a preallocated file do not count.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Usage {
    /// The size of the `.log` files.
    pub segment_bytes: u64,
    /// That of the indexes.
    pub index_bytes: u64,
    /// That of the snapshots, of producers and of the metadata log.
    pub snapshot_bytes: u64,
    /// That of what the broker has set aside or is about to delete.
    pub leftover_bytes: u64,
    /// That of what is not Kafka's.
    pub foreign_bytes: u64,
    /// That of checkpoints and the like.
    pub other_bytes: u64,
}

/// One log directory, and the file system that holds it.
pub struct Disk<'a> {
    pub log_dir: &'a LogDir,
    pub space: Option<Space>,
    /// `None` unless the whole directory was asked for.
    pub usage: Option<Usage>,
}

impl Usage {
    /// Of all kinds together.
    pub fn total_bytes(&self) -> u64 {
        let unserved = self.leftover_bytes + self.foreign_bytes;
        self.segment_bytes + self.index_bytes + self.snapshot_bytes + self.other_bytes + unserved
    }
}

/// A file, or all below a directory. What a link inside it leads to is not its own.
fn tree_bytes(path: &Path, store: &Store) -> u64 {
    let mut bytes = 0;
    let mut todo = vec![store.real_path(path).unwrap_or(path.into())];
    while let Some(path) = todo.pop() {
        bytes += store.disk_bytes(&path);
        for name in store.list(&path).unwrap_or_default().dirs {
            let dir = path.join(name);
            if store.real_path(&dir).is_ok_and(|real| real == dir) {
                todo.push(dir);
            }
        }
    }
    bytes
}

struct Count<'a> {
    store: &'a Store,
    usage: Usage,
    leftovers: Vec<Leftover>,
}

impl<'a> Count<'a> {
    fn new(store: &'a Store) -> Self {
        Self {
            store,
            usage: Usage::default(),
            leftovers: Vec::new(),
        }
    }

    fn leftover(&mut self, path: PathBuf, partition: Option<TopicPartition>, kind: Kind) {
        let bytes = tree_bytes(&path, self.store);
        if kind == Kind::Foreign {
            self.usage.foreign_bytes += bytes;
        } else {
            self.usage.leftover_bytes += bytes;
        }
        self.leftovers.push(Leftover {
            path,
            partition,
            kind,
            bytes,
        });
    }

    fn file(&mut self, dir: &Path, file: &OsStr, partition: Option<&TopicPartition>) {
        let path = dir.join(file);
        let text = file.to_string_lossy();
        let name = FileName::parse(&text);
        let sum = match (name.stage, name.kind) {
            (Stage::Live, _) if names::is_text_file(&text) => &mut self.usage.other_bytes,
            (Stage::Live, Some(FileKind::KraftSnapshot)) => &mut self.usage.snapshot_bytes,
            (Stage::Live, Some(kind)) if name.exact_offset().or(name.tiered_offset()).is_some() => {
                match kind {
                    FileKind::Log => &mut self.usage.segment_bytes,
                    FileKind::ProducerSnapshot => &mut self.usage.snapshot_bytes,
                    _ => &mut self.usage.index_bytes,
                }
            }
            (Stage::Live, _) => return self.leftover(path, partition.cloned(), Kind::Foreign),
            (stage, _) => return self.leftover(path, partition.cloned(), Kind::Staged(stage)),
        };
        *sum += self.store.disk_bytes(&path);
    }

    fn partition(mut self, partition: &Partition) -> Self {
        let listing = self.store.list(&partition.dir).unwrap_or_default();
        let name = partition.topic_partition();
        for file in &listing.files {
            self.file(&partition.dir, file, name);
        }
        for dir in &listing.dirs {
            self.leftover(partition.dir.join(dir), name.cloned(), Kind::Foreign);
        }
        self
    }

    /// All but the partitions that are served.
    fn log_dir(mut self, dir: &Path) -> Self {
        let listing = self.store.list(dir).unwrap_or_default();
        for file in &listing.files {
            self.file(dir, file, None);
        }
        for name in &listing.dirs {
            let path = dir.join(name);
            match name.to_str().and_then(DirName::parse) {
                Some(name) if name.state == DirState::Current => {}
                Some(name) => self.leftover(path, Some(name.partition), Kind::Dir(name.state)),
                None if name == names::REMOTE_INDEX_CACHE => {
                    self.usage.index_bytes += tree_bytes(&path, self.store)
                }
                None => self.leftover(path, None, Kind::Foreign),
            }
        }
        self
    }

    fn add(&mut self, other: &Usage) {
        self.usage.segment_bytes += other.segment_bytes;
        self.usage.index_bytes += other.index_bytes;
        self.usage.snapshot_bytes += other.snapshot_bytes;
        self.usage.leftover_bytes += other.leftover_bytes;
        self.usage.foreign_bytes += other.foreign_bytes;
        self.usage.other_bytes += other.other_bytes;
    }
}

/// The broker's log directories, and the leftovers with the largest first. `is_all` says that no
/// partition was left out, so that the sums are those of whole directories.
pub fn of<'a>(
    broker: &'a Broker,
    is_all: bool,
    reading: &Reading,
) -> (Vec<Disk<'a>>, Vec<Leftover>) {
    let whole: Vec<_> = broker
        .partitions
        .iter()
        .filter(|partition| partition.scope == Scope::Whole)
        .collect();
    let counts = reading.threads.map(whole.iter(), |partition| {
        Count::new(&reading.store).partition(partition)
    });
    let mut disks = Vec::new();
    let mut leftovers = Vec::new();
    for log_dir in &broker.node.log_dirs {
        let mut usage = None;
        if broker
            .whole
            .iter()
            .any(|it| it.log_dir.path == log_dir.path)
        {
            let mut count = Count::new(&reading.store).log_dir(&log_dir.path);
            for (partition, part) in whole.iter().zip(&counts) {
                if partition
                    .context()
                    .is_some_and(|it| it.path == log_dir.path)
                {
                    count.add(&part.usage);
                }
            }
            leftovers.append(&mut count.leftovers);
            if is_all {
                usage = Some(count.usage);
            }
        }
        disks.push(Disk {
            log_dir,
            space: Space::of(&log_dir.path),
            usage,
        });
    }
    leftovers.extend(counts.into_iter().flat_map(|count| count.leftovers));
    // A file system's own `lost+found` is empty, and no news.
    leftovers.retain(|leftover| leftover.kind != Kind::Foreign || leftover.bytes > 0);
    leftovers.sort_by_key(|leftover| Reverse(leftover.bytes));
    (disks, leftovers)
}
