//! Damages a copy of a sound partition, and works out from the damage alone what the commands must say.

use std::fs;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::story::{Offsets, Story, cat, printed, ranges};
use crate::support::{Frame, copy_tree, files, fixture, frames};

pub const PLAIN: &str = "orders-0";
pub const COMPACTED: &str = "accounts-0";
pub const TRANSACTIONAL: &str = "payments-0";

/// How much of the broker is copied with the partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Around {
    /// The log directory's own files are there, and the metadata log with the topic's settings.
    Settings,
    /// The log directory's own files are there, but the metadata log is not.
    LogDir,
    Nothing,
}

#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub partition: &'static str,
    pub around: Around,
    pub crashed: bool,
}

/// What is done to one segment. Batches are counted from the start of the sound segment.
#[derive(Clone, Debug)]
pub enum Harm {
    Zero {
        batch: usize,
    },
    /// Every one of these bytes of the batch is changed.
    Noise {
        batch: usize,
        bytes: Range<usize>,
    },
    /// The file ends after `keep` bytes of the batch, so it is cut between batches if that is zero.
    Cut {
        batch: usize,
        keep: usize,
    },
    CutOut {
        batches: Range<usize>,
    },
    RemoveLog,
    RemoveSegment,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Intact,
    /// Some bytes are left in the batch's place, but they cannot be read.
    Unreadable,
    Gone,
}

struct Batch {
    segment: usize,
    frame: Frame,
    bytes: Vec<u8>,
    fate: Fate,
}

impl Batch {
    fn offsets(&self) -> RangeInclusive<i64> {
        self.frame.first..=self.frame.last
    }

    fn remove(&mut self) {
        self.bytes.clear();
        self.fate = Fate::Gone;
    }

    fn spoil(&mut self, edit: impl FnOnce(&mut Vec<u8>)) {
        if self.fate != Fate::Gone {
            edit(&mut self.bytes);
            self.fate = Fate::Unreadable;
        }
    }
}

/// The offsets that the entries of a segment's index of one kind name, read without the product.
fn entries(log: &Path, extension: &str) -> Vec<i64> {
    let base: i64 = log.file_stem().unwrap().to_str().unwrap().parse().unwrap();
    let bytes = fs::read(log.with_extension(extension)).unwrap_or_default();
    let relative = |field: &[u8]| base + i64::from(u32::from_be_bytes(field.try_into().unwrap()));
    let absolute = |field: &[u8]| i64::from_be_bytes(field.try_into().unwrap());
    match extension {
        "index" => bytes.chunks(8).map(|entry| relative(&entry[..4])).collect(),
        "timeindex" => bytes
            .chunks(12)
            .map(|entry| relative(&entry[8..]))
            .collect(),
        _ => bytes
            .chunks(34)
            .flat_map(|entry| [absolute(&entry[10..18]), absolute(&entry[18..26])])
            .collect(),
    }
}

const INDEXES: [&str; 3] = ["index", "timeindex", "txnindex"];

/// A copy of a partition of `fixtures/kraft`, which remembers what became of each batch.
pub struct Victim {
    _scratch: TempDir,
    pub dir: PathBuf,
    setting: Setting,
    sound: PathBuf,
    logs: Vec<PathBuf>,
    batches: Vec<Batch>,
}

impl Victim {
    pub fn new(setting: Setting) -> Self {
        let (scratch, kraft) = (TempDir::new().unwrap(), fixture("kraft"));
        for entry in fs::read_dir(&kraft).unwrap().map(Result::unwrap) {
            let is_needed = match entry.file_name().to_str().unwrap() {
                "__cluster_metadata-0" => setting.around == Around::Settings,
                ".kafka_cleanshutdown" if setting.crashed => false,
                name if entry.path().is_dir() => name == setting.partition,
                _ => setting.around != Around::Nothing,
            };
            if is_needed {
                copy_tree(&entry.path(), &scratch.path().join(entry.file_name()));
            }
        }
        let dir = scratch.path().join(setting.partition);
        let (logs, mut batches) = (files(&dir, "log"), Vec::new());
        for (segment, log) in logs.iter().enumerate() {
            let bytes = fs::read(log).unwrap();
            batches.extend(frames(log).into_iter().map(|frame| {
                let bytes = bytes[frame.position as usize..][..frame.size as usize].to_vec();
                Batch {
                    segment,
                    frame,
                    bytes,
                    fate: Fate::Intact,
                }
            }));
        }
        Self {
            _scratch: scratch,
            dir,
            setting,
            sound: kraft.join(setting.partition),
            logs,
            batches,
        }
    }

    pub fn segments(&self) -> usize {
        self.logs.len()
    }

    /// Where the batches of a segment lay while it was sound.
    pub fn frames(&self, segment: usize) -> Vec<Frame> {
        self.batches
            .iter()
            .filter(|batch| batch.segment == segment)
            .map(|batch| batch.frame)
            .collect()
    }

    pub fn harm(&mut self, segment: usize, harm: &Harm) {
        let log = &self.logs[segment];
        let mut batches: Vec<_> = self
            .batches
            .iter_mut()
            .filter(|batch| batch.segment == segment)
            .collect();
        match harm.clone() {
            Harm::Zero { batch } => batches[batch].spoil(|bytes| bytes.fill(0)),
            Harm::Noise {
                batch,
                bytes: range,
            } => batches[batch].spoil(|bytes| {
                let mut noise = fastrand::Rng::with_seed(range.start as u64);
                bytes
                    .iter_mut()
                    .take(range.end)
                    .skip(range.start)
                    .for_each(|byte| *byte ^= noise.u8(1..));
            }),
            Harm::Cut { batch, keep: 0 } => {
                batches[batch..].iter_mut().for_each(|batch| batch.remove())
            }
            Harm::Cut { batch, keep } => {
                batches[batch].spoil(|bytes| bytes.truncate(keep));
                batches[batch + 1..]
                    .iter_mut()
                    .for_each(|batch| batch.remove());
            }
            Harm::CutOut { batches: range } => {
                batches[range].iter_mut().for_each(|batch| batch.remove())
            }
            Harm::RemoveLog | Harm::RemoveSegment => {
                batches.iter_mut().for_each(|batch| batch.remove());
                let indexes = if matches!(harm, Harm::RemoveSegment) {
                    &INDEXES[..]
                } else {
                    &[]
                };
                let files = indexes
                    .iter()
                    .chain(&["log"])
                    .map(|extension| log.with_extension(extension));
                files
                    .filter(|file| file.exists())
                    .for_each(|file| fs::remove_file(file).unwrap());
            }
        }
        if log.exists() {
            fs::write(
                log,
                batches
                    .iter()
                    .map(|batch| &batch.bytes[..])
                    .collect::<Vec<_>>()
                    .concat(),
            )
            .unwrap();
        }
    }

    pub fn has_intact_batch(&self) -> bool {
        self.batches.iter().any(|batch| batch.fate == Fate::Intact)
    }

    pub fn story(&self) -> Story {
        Story::of(&self.dir, &self.sound)
    }

    /// Lists every way in which the story contradicts itself or the truth.
    pub fn objections(&self, story: &Story) -> Vec<String> {
        let destroyed = self
            .batches
            .iter()
            .filter(|batch| batch.fate != Fate::Intact);
        let destroyed: Offsets = destroyed.flat_map(Batch::offsets).collect();
        let mut readable = printed(&cat(&self.sound).exits(0));
        readable.retain(|offset| !destroyed.contains(offset));

        let (mut found, missing) = (story.contradictions(&readable), story.missing());
        let (must, may) = self.missing();
        if !must.is_subset(&missing) {
            found.push(format!(
                "verify does not miss {}, which is lost",
                ranges(must.difference(&missing))
            ));
        }
        if !missing.is_subset(&may) {
            found.push(format!(
                "verify misses {} without grounds",
                ranges(missing.difference(&may))
            ));
        }
        let (last, end) = (self.batches.last().unwrap(), story.stat("log_end_offset"));
        if last.fate == Fate::Intact && end != last.frame.last + 1 {
            found.push(format!(
                "the log ends at {end} in stats, though its last batch is intact"
            ));
        }
        found
    }

    /// Gives the offsets that must be called missing, and those that may be. The two differ where the cleaner had
    /// left a gap beside the damage, and where an index bears witness to only a part of a gap.
    fn missing(&self) -> (Offsets, Offsets) {
        let Setting {
            partition,
            around,
            crashed,
        } = self.setting;
        let has_no_gaps_of_its_own = partition != COMPACTED && around != Around::Nothing;
        let first_log = self.logs.iter().position(|log| log.exists()).unwrap();
        let last_log = self.logs.iter().rposition(|log| log.exists()).unwrap();
        let (mut must, mut may, mut next) = (Offsets::new(), Offsets::new(), 0);

        for gap in self
            .batches
            .chunk_by(|a, b| (a.fate == Fate::Intact) == (b.fate == Fate::Intact))
        {
            let before = self.batches[..next].last();
            next += gap.len();
            let after = self.batches.get(next);
            if gap[0].fate == Fate::Intact {
                continue;
            }
            let end = after.map_or(gap[gap.len() - 1].frame.last + 1, |batch| batch.frame.first);
            let between = before.map_or(0, |batch| batch.frame.last + 1)..end;

            let mut is_witnessed = false;
            for batch in gap {
                let log = &self.logs[batch.segment];
                let is_at_start = batch.segment < first_log;
                // Each fixture has a producer snapshot at its end, so even a lone partition knows of a lost tail.
                let is_at_end = after.is_none() && batch.segment >= last_log;
                let is_unreadable = gap
                    .iter()
                    .any(|it| it.segment == batch.segment && it.fate == Fate::Unreadable);
                let is_indexed = entries(log, "index")
                    .iter()
                    .any(|offset| batch.offsets().contains(offset));
                // Retention removes the first segments, and a crash may keep the checkpoints from saying so.
                let is_hole = has_no_gaps_of_its_own && !(is_at_start && crashed);
                if is_at_end || is_unreadable || is_indexed || is_hole {
                    must.extend(batch.offsets());
                    is_witnessed = true;
                }
                // An entry for a later batch of the segment is a witness too, since that batch has moved.
                is_witnessed |= INDEXES
                    .iter()
                    .flat_map(|kind| entries(log, kind))
                    .any(|entry| entry >= between.start);
                is_witnessed |= is_at_start && !crashed && around != Around::Nothing;
            }
            if is_witnessed {
                may.extend(between);
            }
        }
        (must, may)
    }
}
