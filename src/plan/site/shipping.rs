//! A new log on its way to the host that writes it.
//!
//! That host reads its own batches from its own disk. Only those of other copies cross the network.
//! They wait in the host's undo folder, where those of each source file form a log of one segment.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::disk::{self, Ownership, WriteFile};
use crate::error::{Error, Result};
use crate::format::checkpoint::EpochEntry;
use crate::format::names::{Checkpoint, FileKind};
use crate::log::Reading;
use crate::log::log_dir::LogDir;
use crate::log::partition::Partition;
use crate::plan::rewrite::LogChange;
use crate::plan::salvage::copy::Options;
use crate::plan::salvage::cut::Cut;
use crate::plan::salvage::gaps::Gap;
use crate::plan::salvage::layout::NewSegment;
use crate::plan::salvage::markers::NewMarker;
use crate::plan::salvage::new_log::NewLog;
use crate::plan::salvage::run::{Origin, Run};
use crate::rules::epochs::Epochs;
use crate::store::parent_of;
use crate::types::{Offset, Position, Uuid, any_path};

/// A request carries about this many bytes of batches at most.
const PARCEL_BYTES: u64 = 4 << 20;
/// The folder in which borrowed batches wait.
const BORROWED: &str = "borrowed";

/// Some bytes for a file of borrowed batches, or for its transaction index.
#[derive(Serialize, Deserialize)]
pub struct Parcel {
    /// Stands for the file that they come from.
    source: usize,
    is_index: bool,
    at: Position,
    /// That of the source, which is the age of records that have no time.
    modified: SystemTime,
}

impl Parcel {
    /// Adds the bytes to their file in the undo folder.
    pub fn keep(&self, bytes: &[u8], undo_dir: &Path) -> Result<()> {
        let kind = if self.is_index {
            FileKind::TransactionIndex
        } else {
            FileKind::Log
        };
        let folder = folder_of(self.source, undo_dir);
        let path = folder.join(kind.file_name(Offset(0)));
        let mut file = if self.at == Position::START {
            disk::make_dirs(&folder)?;
            disk::create(&path, Ownership::private())?
        } else {
            WriteFile::resume(&path, self.at)?
        };
        file.write(bytes)?;
        file.set_modified(self.modified)
    }
}

fn folder_of(source: usize, undo_dir: &Path) -> PathBuf {
    undo_dir.join(BORROWED).join(source.to_string())
}

/// Removes the borrowed batches. The files that they were read from have them still.
pub fn clear_parcels(undo_dir: &Path) -> Result<()> {
    disk::delete_for_good(&undo_dir.join(BORROWED))
}

/// What a host needs to write a new log. Its own copy is number 0, and the sources follow.
#[derive(Serialize, Deserialize)]
pub struct ShippedLog {
    #[serde(with = "any_path")]
    pub dir: PathBuf,
    sources: Vec<usize>,
    /// Whether its checkpointed start counts, and was not found to be false.
    has_log_start: bool,
    start: Offset,
    segments: Vec<NewSegment>,
    epochs: Vec<EpochEntry>,
    lengths: Vec<Position>,
    lost: Vec<Gap>,
    markers: Vec<NewMarker>,
    cut: Option<Cut>,
    differs_from: Option<Offset>,
    has_transactions: bool,
    interval_bytes: u64,
    damaged_only: bool,
    reindexed: BTreeSet<Offset>,
    topic_id: Option<Uuid>,
}

/// Takes a parcel to the host.
pub type Post<'a> = &'a mut dyn FnMut(Parcel, Vec<u8>) -> Result<()>;

impl ShippedLog {
    /// Sends the batches that the log borrows. `dir` is its directory as its host names it, and
    /// `next_source` is a number that no parcel of this commit has had.
    pub fn send(
        change: &LogChange,
        dir: PathBuf,
        next_source: &mut usize,
        post: Post,
        reading: &Reading,
    ) -> Result<Self> {
        let LogChange { log, options, .. } = change;
        assert!(
            options.adoption.is_none(),
            "a restore stays on this machine"
        );
        let mut segments = log.segments.clone();
        let mut borrowed = BTreeMap::<Origin, Vec<&mut Run>>::new();
        for run in segments.iter_mut().flat_map(|segment| &mut segment.runs) {
            if run.lies_in(log.copy) {
                run.origin.copy = 0;
            } else if run.made.is_none() {
                borrowed.entry(run.origin).or_default().push(run);
            }
        }
        let mut sources = Vec::new();
        for (origin, mut runs) in borrowed {
            send_runs(log, origin, &mut runs, *next_source, post, reading)?;
            sources.push(*next_source);
            *next_source += 1;
            for run in runs {
                run.origin.copy = sources.len();
                run.origin.segment = 0;
            }
        }
        let mut topic_id = options.topic_id;
        for copy in &log.copies {
            topic_id = topic_id.or_else(|| copy.topic_id().parsed().copied());
        }
        Ok(Self {
            dir,
            sources,
            has_log_start: log.own().checkpoint(Checkpoint::LogStart).is_some(),
            start: log.start,
            segments,
            epochs: log.epochs.entries().to_vec(),
            lengths: log.lengths.clone(),
            lost: log.lost.clone(),
            markers: log.markers.clone(),
            cut: log.cut,
            differs_from: log.differs_from,
            has_transactions: log.has_transactions,
            interval_bytes: options.interval_bytes,
            damaged_only: options.damaged_only,
            reindexed: options.reindexed.clone(),
            topic_id,
        })
    }

    /// The change as the host makes it. `found` is the partition as it is there now, unless its
    /// directory is gone. It fails if that is not what the plan was made from.
    pub fn receive(
        self,
        found: Option<Partition>,
        undo_dir: &Path,
        reading: &Reading,
    ) -> Result<LogChange> {
        let mut own = found.unwrap_or_else(|| {
            let log_dir = LogDir::read(&parent_of(&self.dir), &reading.store);
            Partition::absent(&self.dir, Some(Arc::new(log_dir)), reading)
        });
        if !self.has_log_start {
            own = own.without_log_start();
        }
        let mut lengths = Vec::new();
        for number in 0..own.segments.len() {
            let stat = reading.store.stat(&own.path(number, FileKind::Log))?;
            lengths.push(Position(stat.len));
        }
        let mut copies = vec![own];
        for source in &self.sources {
            copies.push(Partition::read(
                &folder_of(*source, undo_dir),
                None,
                reading,
            )?);
        }
        let has_file = |run: &Run| {
            let copy = copies.get(run.origin.copy);
            run.made.is_some() || copy.is_some_and(|it| run.origin.segment < it.segments.len())
        };
        let mut runs = self.segments.iter().flat_map(|segment| &segment.runs);
        if lengths != self.lengths || !runs.all(has_file) {
            return Err(Error::Changed { path: self.dir });
        }
        // What only explains a plan to the operator has stayed with the kdump that made it.
        let log = NewLog {
            copies,
            copy: 0,
            start: self.start,
            segments: self.segments,
            epochs: Epochs::load(self.epochs),
            lengths,
            dropped: Vec::new(),
            lost: self.lost,
            open_at_losses: Default::default(),
            markers: self.markers,
            cut: self.cut,
            diverged: Vec::new(),
            unexplained: Vec::new(),
            differs_from: self.differs_from,
            is_compared: false,
            has_transactions: self.has_transactions,
        };
        let options = Options {
            interval_bytes: self.interval_bytes,
            damaged_only: self.damaged_only,
            reindexed: self.reindexed,
            topic_id: self.topic_id,
            adoption: None,
        };
        Ok(LogChange {
            dir: self.dir,
            node: None,
            log,
            options,
        })
    }
}

/// Sends the runs of one file, one after the other, and gives each its place among them.
fn send_runs(
    log: &NewLog,
    origin: Origin,
    runs: &mut [&mut Run],
    source: usize,
    post: Post,
    reading: &Reading,
) -> Result<()> {
    let copy = &log.copies[origin.copy];
    let modified = reading.store.stat(&log.file(origin))?.modified;
    let parcel = |is_index, at| Parcel {
        source,
        is_index,
        at,
        modified,
    };
    if copy.segments[origin.segment].has(FileKind::TransactionIndex) {
        let index = copy.path(origin.segment, FileKind::TransactionIndex);
        post(
            parcel(true, Position::START),
            copy.store.read_whole(&index)?,
        )?;
    }
    let file = copy.open_bare(origin.segment, reading)?;
    let mut sent = Position::START;
    let mut waiting = Vec::new();
    for run in runs {
        let start = sent + waiting.len() as u64;
        let mut at = run.from;
        while at < run.to {
            let len = (run.to - at).min(PARCEL_BYTES);
            waiting.extend(file.source.copy(at, len as usize)?);
            at = at + len;
            if waiting.len() as u64 >= PARCEL_BYTES {
                let end = sent + waiting.len() as u64;
                post(parcel(false, sent), std::mem::take(&mut waiting))?;
                sent = end;
            }
        }
        run.to = start + run.bytes();
        run.from = start;
    }
    post(parcel(false, sent), waiting)
}
