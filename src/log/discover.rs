//! From the paths that a user gives to the partitions and log directories in them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Reading;
use super::file::LogFile;
use super::log_dir::LogDir;
use super::partition::{Partition, Scope, dir_name};
use super::remote::folder::{Folder, Layout, split_id};
use crate::error::{Error, Result, did_you_mean};
use crate::format::names::{self, DirName, DirState, FileKind, FileName};
use crate::problem::shell_path;
use crate::store::{Identity, Listing, file_in, is_tar_header, parent_of};
use crate::types::{TopicPartition, Uuid};

/// One of several disjoint shares of the partitions. A partition's name alone decides its share, so
/// that every run on every machine agrees.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub number: u32,
    pub count: u32,
}

impl Shard {
    /// A topic's partitions go round the shares in turn, from a place that its name picks.
    fn takes(self, name: Option<&TopicPartition>) -> bool {
        let place = |name: &TopicPartition| {
            u64::from(crc32c::crc32c(name.topic.as_bytes())) + u64::from(name.partition as u32)
        };
        name.map_or(0, place) % u64::from(self.count) == u64::from(self.number)
    }
}

/// `--topic`, `--partition` and `--shard`. An empty list takes all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub topics: Vec<String>,
    pub partitions: Vec<i32>,
    pub shard: Option<Shard>,
    /// Only the segments that were changed at this time or later. It narrows a diagnosis, and
    /// nothing else.
    pub since: Option<crate::types::Timestamp>,
}

impl Selection {
    /// Whether nothing is left out.
    pub fn is_all(&self) -> bool {
        !self.names_some() && self.shard.is_none()
    }

    /// Whether it names topics or partitions. Unlike an empty shard, a name that matches nothing is
    /// a mistake.
    pub fn names_some(&self) -> bool {
        !self.topics.is_empty() || !self.partitions.is_empty()
    }

    /// Whether a partition of this name is wanted.
    pub fn takes(&self, name: Option<&TopicPartition>) -> bool {
        self.matches(name) && self.shard.is_none_or(|shard| shard.takes(name))
    }

    fn matches(&self, name: Option<&TopicPartition>) -> bool {
        !self.names_some()
            || name.is_some_and(|name| {
                (self.topics.is_empty() || self.topics.contains(&name.topic))
                    && (self.partitions.is_empty() || self.partitions.contains(&name.partition))
            })
    }
}

/// A log directory that was asked for as a whole.
pub struct WholeLogDir {
    pub log_dir: Arc<LogDir>,
    /// Every directory in it, whatever its name.
    pub dirs: Vec<OsString>,
}

/// What was found of tiered storage.
#[derive(Default)]
pub struct Tiers {
    pub folders: Vec<Folder>,
    /// The directory that holds the topics' folders, and their layout.
    pub model: Option<(PathBuf, Layout)>,
    /// Whether that directory was searched, so that a partition with no folder has no objects.
    pub is_whole: bool,
    /// The topics whose folders were searched.
    pub whole_topics: HashSet<Uuid>,
}

/// What lies under the paths that were given.
#[derive(Default)]
pub struct Discovery {
    pub tiers: Tiers,
    /// Those of one directory are ordered by topic and partition.
    pub partitions: Vec<Partition>,
    pub log_dirs: Vec<WholeLogDir>,
    /// What could not be read, and paths with nothing of Kafka's. The rest is still good.
    pub errors: Vec<Error>,
    /// Whether the selection left something out.
    pub is_filtered: bool,
    /// Whether any partition has one of the names that were asked for, in whichever shard.
    has_match: bool,
}

struct Walk<'a> {
    selection: &'a Selection,
    reading: &'a Reading,
    found: Discovery,
    /// What was entered, against loops and paths that are given twice.
    entered: HashSet<Identity>,
    /// How much of Kafka's was met, selected or not.
    met: usize,
    /// The log directories around partitions that were named by themselves.
    contexts: HashMap<PathBuf, Arc<LogDir>>,
}

impl<'a> Walk<'a> {
    fn new(selection: &'a Selection, reading: &'a Reading) -> Self {
        let (found, entered, contexts) = Default::default();
        Self {
            selection,
            reading,
            found,
            entered,
            met: 0,
            contexts,
        }
    }
}

/// Finds the partitions and the log directories under these paths.
pub fn discover(paths: &[PathBuf], selection: &Selection, reading: &Reading) -> Discovery {
    let mut walk = Walk::new(selection, reading);
    walk.found
        .errors
        .extend(reading.store.keys().check(&reading.store).err());
    for path in paths {
        walk.found.errors.extend(reading.store.flaw_around(path));
        let before = (walk.met, walk.found.errors.len());
        match walk.argument(path) {
            Err(error) => walk.found.errors.push(error),
            Ok(()) if before == (walk.met, walk.found.errors.len()) => {
                walk.found.errors.push(Error::refused(
                    path,
                    "No Kafka segment, partition or log directory is here.",
                ));
            }
            Ok(()) => {}
        }
    }
    walk.found.tiers.is_whole &= walk.found.errors.is_empty();
    if !walk.found.errors.is_empty() {
        // A folder that could not be listed is not an empty one.
        walk.found.tiers.whole_topics.clear();
    }
    if paths.len() > 1 {
        let mut seen = HashSet::new();
        let is_first = |folder: &Folder| {
            reading
                .store
                .stat(&folder.dir)
                .map_or(true, |stat| seen.insert(stat.identity))
        };
        walk.found.tiers.folders.retain(is_first);
        walk.found.drop_repeats();
    }
    walk.found
}

/// Takes each path for a log directory, whatever it holds, as a broker takes its `log.dirs`.
pub fn discover_log_dirs(paths: &[PathBuf], selection: &Selection, reading: &Reading) -> Discovery {
    let mut walk = Walk::new(selection, reading);
    for path in paths {
        match reading.store.list(path) {
            Ok(listing) => walk.log_dir(path, listing.dirs),
            // A broker takes a directory that is not there for one that was never formatted.
            Err(error)
                if error.is_not_found() && paths.iter().any(|path| reading.store.is_dir(path)) =>
            {
                walk.log_dir(path, Vec::new())
            }
            Err(error) => walk.found.errors.push(error),
        }
    }
    walk.found
}

/// Fails for a file that has neither a broker's name nor its content.
pub fn require_kafka(log: &LogFile) -> Result<()> {
    let name = log.path().file_name().unwrap_or_default().to_string_lossy();
    let name = FileName::parse(&name);
    let is_named = name.leading_offset().is_some()
        && matches!(name.kind, Some(FileKind::Log | FileKind::KraftSnapshot));
    let is_blank =
        log.end().0 == 0 && name.kind != Some(FileKind::Log) && log.path() != Path::new("-");
    if !is_named && is_tar_header(log.source.peek(Default::default(), &mut [0; 512])?) {
        return Err(Error::refused(
            log.path(),
            "It is a tar file. kdump reads one from a path that ends in .tar.",
        ));
    }
    if is_named || (!is_blank && log.looks_like_kafka()?) {
        return Ok(());
    }
    let mut head = [0; 4];
    let hint = match log.source.peek(Default::default(), &mut head)? {
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd] => {
            ". It is compressed, so unpack it first, or name it .tar.gz or .tar.zst if it is a \
             tar file"
        }
        _ if name.stem.ends_with("-v1") => {
            ". It is named like one of Redpanda's, which have a format of their own"
        }
        _ => "",
    };
    Err(Error::refused(
        log.path(),
        format!("This is not a Kafka log segment{hint}."),
    ))
}

impl Walk<'_> {
    fn is_new(&mut self, path: &Path) -> Result<bool> {
        Ok(self.entered.insert(self.reading.store.stat(path)?.identity))
    }

    fn keep(&mut self, partition: Partition) {
        self.met += 1;
        if self
            .found
            .admits(partition.topic_partition(), self.selection)
        {
            self.found.partitions.push(partition);
        }
    }

    fn argument(&mut self, path: &Path) -> Result<()> {
        if !self.is_new(path)? {
            self.met += 1;
            return Ok(());
        }
        let store = &self.reading.store;
        if !store.is_dir(path) {
            return self.file(path);
        }
        let listing = store.list(path)?;
        let above = parent_of(path);
        if !LogDir::is_listed_in(&listing)
            && dir_name(path, store).is_some()
            && LogDir::exists_at(&above, store)
        {
            let log_dir = self
                .contexts
                .entry(above)
                .or_insert_with_key(|path| LogDir::read(path, store).into())
                .clone();
            self.keep(Partition::from_listing(
                path,
                listing,
                Some(log_dir),
                self.reading,
            ));
            return Ok(());
        }
        self.directory(path, listing)
    }

    /// An index stands for its segment.
    fn file(&mut self, path: &Path) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = FileName::parse(&name);
        let path = match name.kind {
            Some(kind) if FileKind::INDEXES.contains(&kind) => {
                path.with_file_name(name.sibling(FileKind::Log))
            }
            Some(FileKind::ProducerSnapshot) => {
                return Err(Error::refused(
                    path,
                    "A producer snapshot is read by `kdump dump` alone.",
                ));
            }
            _ => path.into(),
        };
        require_kafka(&LogFile::new(self.reading.store.open(&path)?, self.reading))?;
        self.keep(Partition::around_file(&path, self.reading)?);
        Ok(())
    }

    fn directory(&mut self, path: &Path, mut listing: Listing) -> Result<()> {
        if LogDir::is_listed_in(&listing) {
            self.log_dir(path, listing.dirs);
            return Ok(());
        }
        let mut dirs = std::mem::take(&mut listing.dirs);
        if self.tiered(path, &listing.files, &mut dirs) == Some(Layout::Aiven) {
            return Ok(());
        }
        let partition = Partition::from_listing(path, listing, None, self.reading);
        let marks = [names::PARTITION_METADATA, names::EPOCH_CHECKPOINT];
        let is_marked = partition
            .others
            .iter()
            .any(|file| marks.iter().any(|mark| file == mark));
        if !partition.segments.is_empty() || is_marked || !partition.kraft_snapshots().is_empty() {
            self.keep(partition);
        } else {
            self.odd_logs(&partition);
        }
        dirs.retain(|dir| {
            dir.to_str()
                .and_then(DirName::parse)
                .is_none_or(|name| name.state == DirState::Current)
        });
        // The file system's own, and readable by root alone.
        dirs.retain(|dir| dir != "lost+found");
        dirs.sort_by_cached_key(|dir| {
            dir.to_str()
                .and_then(DirName::parse)
                .map(|name| name.partition)
        });
        let reading = self.reading;
        let list = |dir: &OsString| {
            let child = file_in(path, dir);
            (reading.store.list(&child), child)
        };
        reading.threads.each(dirs.iter(), list, |(listing, child)| {
            let entered = listing.and_then(|listing| {
                // Only a directory with others in it can lead back to itself.
                let may_loop = !listing.dirs.is_empty();
                if may_loop && !self.is_new(&child)? {
                    Ok(())
                } else {
                    self.directory(&child, listing)
                }
            });
            self.found.errors.extend(entered.err());
        });
        Ok(())
    }

    /// Notes what a directory is to tiered storage, and gives its layout if it is a partition's
    /// folder. Listing costs requests, so the folders that were not asked for are taken out of
    /// `dirs`.
    fn tiered(
        &mut self,
        path: &Path,
        files: &[OsString],
        dirs: &mut Vec<OsString>,
    ) -> Option<Layout> {
        let Discovery {
            tiers, is_filtered, ..
        } = &mut self.found;
        let topic = path.file_name().and_then(|name| split_id(name.to_str()?));
        let number = |dir: &OsString| dir.to_str()?.parse::<i32>().ok();
        if let Some((label, id)) = topic
            && !dirs.is_empty()
            && dirs.iter().all(|dir| number(dir).is_some())
        {
            let (
                Selection {
                    topics, partitions, ..
                },
                count,
            ) = (self.selection, dirs.len());
            let is_named = topics.is_empty() || topics.iter().any(|topic| label.ends_with(topic));
            dirs.retain(|dir| {
                is_named
                    && number(dir)
                        .is_some_and(|it| partitions.is_empty() || partitions.contains(&it))
            });
            *is_filtered |= dirs.len() < count;
            self.met += count - dirs.len();
            tiers.whole_topics.insert(id);
            let above = parent_of(path);
            tiers.is_whole |= self
                .reading
                .store
                .stat(&above)
                .is_ok_and(|stat| self.entered.contains(&stat.identity));
            tiers.model.get_or_insert((above, Layout::Aiven));
        }
        let folder = Folder::recognise(path, files, &self.reading.store)?;
        let layout = folder.layout;
        self.met += 1;
        tiers.model.get_or_insert((parent_of(path), layout));
        tiers.folders.push(folder);
        Some(layout)
    }

    /// Segments that were copied to a folder under other names.
    fn odd_logs(&mut self, folder: &Partition) {
        for file in folder.unloaded_logs() {
            let log = self
                .reading
                .store
                .open(&folder.dir.join(file))
                .map(|source| LogFile::new(source, self.reading));
            let mut partition = folder.clone();
            if log.is_ok_and(|log| log.end().0 > 0 && require_kafka(&log).is_ok())
                && partition.narrow_to(file, self.reading).is_ok()
            {
                self.keep(partition);
            }
        }
    }

    fn log_dir(&mut self, path: &Path, dirs: Vec<OsString>) {
        self.met += 1;
        let log_dir = Arc::new(LogDir::read(path, &self.reading.store));
        let mut names: Vec<_> = dirs
            .iter()
            .filter_map(|dir| Some((DirName::parse(dir.to_str()?)?, dir)))
            .collect();
        names.retain(|(name, _)| name.state == DirState::Current);
        self.found.is_filtered |= !self.selection.is_all();
        self.found.has_match |= names
            .iter()
            .any(|(name, _)| self.selection.matches(Some(&name.partition)));
        names.retain(|(name, _)| self.selection.takes(Some(&name.partition)));
        names.sort_by(|a, b| a.0.partition.cmp(&b.0.partition));
        let read = |(_, dir): &(_, &OsString)| {
            Partition::read(&file_in(path, dir), Some(log_dir.clone()), self.reading)
        };
        let keep = |partition: Result<Partition>| match partition {
            Ok(partition) => self.found.partitions.push(partition),
            // A running broker deleted it just now.
            Err(error) if error.is_change() => {}
            Err(error) => self.found.errors.push(error),
        };
        self.reading.threads.each(names.iter(), read, keep);
        self.found.log_dirs.push(WholeLogDir { log_dir, dirs });
    }
}

impl Discovery {
    /// As if only this partition had been found.
    pub fn of(partition: Partition) -> Self {
        Self {
            partitions: vec![partition],
            ..Self::default()
        }
    }

    /// As if the search had ended with this failure.
    pub fn failed(error: Error) -> Self {
        Self {
            errors: vec![error],
            ..Self::default()
        }
    }

    /// Whether the selection takes a partition that was met.
    pub fn admits(&mut self, name: Option<&TopicPartition>, selection: &Selection) -> bool {
        self.has_match |= selection.matches(name);
        self.is_filtered |= !selection.takes(name);
        selection.takes(name)
    }

    /// Fails if `--topic` and `--partition` left nothing.
    pub fn check_match(&self, selection: &Selection) -> Result<()> {
        if !self.is_filtered || !selection.names_some() || self.has_match {
            return Ok(());
        }
        let mut topics = BTreeSet::new();
        let mut left = Vec::new();
        for whole in &self.log_dirs {
            for dir in &whole.dirs {
                let Some(name) = dir.to_str().and_then(DirName::parse) else {
                    continue;
                };
                if selection.takes(Some(&name.partition)) {
                    left.push(shell_path(&whole.log_dir.path.join(dir)));
                }
                topics.insert(name.partition.topic);
            }
        }
        let mut message = String::from("No partition matches --topic and --partition.");
        if left.is_empty() {
            for typed in selection
                .topics
                .iter()
                .filter(|typed| !topics.contains(*typed))
            {
                message += &did_you_mean(typed, topics.iter().map(String::as_str));
            }
            message += " `kdump ls` lists what is here.";
        } else {
            message += " The topic was deleted or set aside. To read what is left of it, give \
                these paths: ";
            message += &left.join(" ");
        }
        Err(Error::Worded(message))
    }

    /// Drops a partition that was named by itself and also lies in a log directory that was named.
    fn drop_repeats(&mut self) {
        let mut seen = HashSet::new();
        self.partitions.retain(|partition| {
            let id = partition
                .store
                .stat(&partition.dir)
                .map(|stat| stat.identity);
            partition.scope != Scope::Whole || id.map_or(true, |id| seen.insert(id))
        });
    }
}
