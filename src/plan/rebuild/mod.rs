//! `rebuild-index`: the same indexes as a repair's, for logs that stay as they are.
//!
//! An index can be derived again at any time. So in place each is replaced by one rename, and needs
//! no journal.

mod segments;

use std::path::{Path, PathBuf};

use segments::Rebuilder;
pub use segments::{Rebuilt, State};

use super::salvage::copy::Options;
use crate::disk::{self, Locks, OutDir, Ownership, PartitionLock, Staged, resolve};
use crate::error::{Error, Result};
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::Problem;

/// Where the rebuilt indexes go.
pub enum Destination<'a> {
    /// They are only compared with those on the disk.
    Nowhere,
    /// All of them go into a new directory, which must lie outside the `inputs`.
    Directory {
        out: &'a Path,
        inputs: &'a [PathBuf],
    },
    /// They replace those that are wrong or missing, or with `all` every one.
    InPlace { all: bool },
}

/// What happens while the indexes are rebuilt.
pub enum Event<'a> {
    /// An index was rebuilt, and maybe written to this path.
    File(&'a Rebuilt, Option<&'a Path>),
    /// A segment's `.log` is damaged. Unless this is only a note, it gets no indexes.
    Damage(Box<Problem>),
    /// A segment or a partition could not be read. The others are still done.
    Failure(Error),
}

/// Is told of each event, with its partition. If it fails, the run ends.
pub type Watcher<'a> = &'a mut dyn FnMut(&Partition, Event) -> Result<()>;

struct Run<'a> {
    /// The operator's `index.interval.bytes`, which overrules each topic's.
    interval_bytes: Option<u64>,
    watcher: Watcher<'a>,
    reading: &'a Reading,
}

/// Rebuilds the indexes of the selected segments.
pub fn run(
    partitions: &[Partition],
    destination: &Destination,
    interval_bytes: Option<u64>,
    watcher: Watcher,
    reading: &Reading,
) -> Result<()> {
    crate::store::survive_file_size_limit();
    let mut run = Run {
        interval_bytes,
        watcher,
        reading,
    };
    match destination {
        Destination::Nowhere => {
            for partition in partitions {
                run.partition(partition, |_| Ok(None))?;
            }
            Ok(())
        }
        Destination::Directory { out, inputs } => run.elsewhere(partitions, out, inputs),
        Destination::InPlace { all } => run.in_place(partitions, *all),
    }
}

impl Run<'_> {
    /// `write` says where it wrote a file, if it did.
    fn partition(
        &mut self,
        partition: &Partition,
        mut write: impl FnMut(&Rebuilt) -> Result<Option<PathBuf>>,
    ) -> Result<()> {
        let interval_bytes = Options::for_partition(partition, self.interval_bytes).interval_bytes;
        for outcome in Rebuilder::new(partition, interval_bytes, self.reading) {
            let outcome = match outcome {
                Ok(outcome) => outcome,
                Err(error) => {
                    (self.watcher)(partition, Event::Failure(error))?;
                    continue;
                }
            };
            if let Some(problem) = outcome.damage {
                (self.watcher)(partition, Event::Damage(Box::new(problem)))?;
            }
            for file in &outcome.files {
                let written = write(file)?;
                (self.watcher)(partition, Event::File(file, written.as_deref()))?;
            }
        }
        Ok(())
    }

    fn elsewhere(
        &mut self,
        partitions: &[Partition],
        out: &Path,
        inputs: &[PathBuf],
    ) -> Result<()> {
        let named = partitions
            .iter()
            .filter(|it| it.name.is_some())
            .map(|it| &it.dir);
        let inputs = inputs.iter().chain(named).map(PathBuf::as_path);
        let mut staged = OutDir::check(out, inputs)?.stage()?;
        for (partition, folder) in partitions.iter().zip(folders(partitions)?) {
            self.partition(partition, |file| {
                let name = write_into(&mut staged, &folder, file)?;
                Ok(Some(out.join(name)))
            })?;
        }
        staged.commit(None)
    }

    fn in_place(&mut self, partitions: &[Partition], all: bool) -> Result<()> {
        let mut locks = Locks::default();
        for partition in partitions {
            locks.take_around(&partition.dir)?;
        }
        for partition in partitions {
            if let Err(error) = self.replace_in(partition, all) {
                (self.watcher)(partition, Event::Failure(error))?;
            }
        }
        Ok(())
    }

    fn replace_in(&mut self, partition: &Partition, all: bool) -> Result<()> {
        // It is listed again once no other run can change it.
        let _lock = PartitionLock::take(&partition.dir)?;
        let partition = partition.read_again(self.reading)?;
        self.partition(&partition, |file| {
            if !all && !file.state.needs_repair() {
                return Ok(None);
            }
            disk::replace(&file.path, &file.bytes, owner_for(file)?)?;
            Ok(Some(file.path.clone()))
        })
    }
}

/// That of the old index, or else of its `.log`.
fn owner_for(file: &Rebuilt) -> Result<Ownership> {
    match Ownership::of(&file.path) {
        Err(error) if error.is_not_found() => Ownership::of(&file.log),
        found => found,
    }
}

/// Gives the file's path from the top of the new directory.
fn write_into(out: &mut Staged, folder: &Path, file: &Rebuilt) -> Result<PathBuf> {
    let name = folder.join(file.path.file_name().unwrap_or_default());
    disk::write_new(&out.place(&name)?, &file.bytes, owner_for(file)?)?;
    Ok(name)
}

/// Where each partition's files go in a new directory: its path from the one that holds them all.
fn folders(partitions: &[Partition]) -> Result<Vec<PathBuf>> {
    let mut dirs = Vec::new();
    for partition in partitions {
        // The last part keeps its name, even if it is a link.
        dirs.push(match (partition.dir.parent(), partition.dir.file_name()) {
            (Some(parent), Some(name)) => resolve(parent)?.join(name),
            _ => resolve(&partition.dir)?,
        });
    }
    let mut top = dirs.first().cloned().unwrap_or_default();
    while !dirs.iter().all(|dir| dir.starts_with(&top)) && top.pop() {}
    let below_top = |dir: &PathBuf| dir.strip_prefix(&top).unwrap_or(dir).to_owned();
    Ok(dirs.iter().map(below_top).collect())
}
