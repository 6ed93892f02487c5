//! The schemas on the disks: where their topic lies, what it holds, and which of them records use.

pub mod files;

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::filter::Filter;
use super::kept::KeepRecords;
use super::layout::{Layout, Misread, Shown};
use super::records::{Consumer, Isolation, Query};
use crate::decode::registry::Replay;
use crate::decode::{Carrier, Side, looks_framed};
use crate::error::{Error, Result};
use crate::format::record::Record;
use crate::log::Reading;
use crate::log::copies::best_copies;
use crate::log::discover::{Selection, discover};
use crate::log::partition::{Partition, Scope, dir_name};
use crate::problem::Problem;
use crate::store::parent_of;
use crate::types::{Offset, OffsetRange};

/// The topic in which a schema registry keeps its schemas.
pub const TOPIC: &str = "_schemas";

/// The best copy of the topic among the paths, or else beside one of them. A path that cannot be
/// read is reported by the command that reads it.
pub fn find(paths: &[PathBuf], reading: &Reading) -> Result<Option<Partition>> {
    let store = &reading.store;
    let beside = |path: &PathBuf| {
        let dir = if store.is_dir(path) {
            path.clone()
        } else {
            parent_of(path)
        };
        let sibling = parent_of(&dir).join(format!("{TOPIC}-0"));
        if dir_name(&dir, store).is_none() || !store.is_dir(&sibling) {
            return None;
        }
        Some(sibling)
    };
    let selection = Selection {
        topics: vec![TOPIC.into()],
        partitions: vec![0],
        ..Selection::default()
    };
    let dirs: Vec<_> = paths
        .iter()
        .filter(|path| store.is_dir(path))
        .cloned()
        .collect();
    let mut copies = discover(&dirs, &selection, reading).partitions;
    if copies.is_empty() {
        let siblings: BTreeSet<_> = paths.iter().filter_map(beside).collect();
        copies = discover(&Vec::from_iter(siblings), &selection, reading).partitions;
    }
    let cluster = |copy: &'_ Partition| copy.log_dir.as_ref()?.meta.parsed()?.cluster_id.clone();
    let mut known = copies
        .iter()
        .filter_map(|copy| Some((cluster(copy)?, copy)));
    if let Some((first, copy)) = known.next()
        && let Some((_, other)) = known.find(|(cluster, _)| *cluster != first)
    {
        let why = format!(
            "it is of another cluster than {}, and their ids differ; choose one with --schemas",
            copy.dir.display()
        );
        return Err(Error::refused(&other.dir, why));
    }
    Ok(best_copies(copies, reading).pop())
}

/// The topic that the user pointed at. A partition or a segment is taken whatever its name, since a
/// registry's topic can have any.
pub fn at(path: &Path, reading: &Reading) -> Result<Partition> {
    let mut found = discover(&[path.into()], &Selection::default(), reading);
    if found.log_dirs.is_empty() && found.partitions.len() == 1 {
        return Ok(found.partitions.remove(0));
    }
    let missing = || {
        Error::refused(
            path,
            format!("{TOPIC}-0 is not here. If the topic has another name, give its directory."),
        )
    };
    let is_whole = |partition: &Partition| partition.scope == Scope::Whole;
    find(&[path.into()], reading)?
        .filter(is_whole)
        .ok_or_else(|| found.errors.pop().unwrap_or_else(missing))
}

/// What the topic holds.
#[derive(Default)]
pub struct Loaded {
    pub replay: Replay,
    pub problems: Vec<Result<Problem>>,
    /// The offsets of the records that no registry wrote.
    pub foreign: Vec<Offset>,
}

/// Reads to the log's end: after a crash the checkpoint lags, and records may name a schema beyond
/// it.
pub fn load(partition: &Partition, reading: &Reading) -> Result<Loaded> {
    let filter = Filter::default();
    let decodings = Default::default();
    let query = Query {
        offsets: OffsetRange::ALL,
        isolation: Isolation::None,
        filter,
        decodings,
        raw: false,
    };
    let mut loaded = Loaded::default();
    loaded.problems.extend(partition.missing_log().map(Ok));
    let _ = Consumer::new(partition, &query, reading)?.read(
        |_| KeepRecords,
        |part| {
            loaded
                .problems
                .extend(part.problems.drain(..).map(|(_, met)| met));
            for record in &part.bytes {
                let played = loaded
                    .replay
                    .play(record.payload(Side::Key), record.payload(Side::Value));
                if played.is_err() {
                    loaded.foreign.push(record.offset);
                }
            }
            Ok(ControlFlow::Continue(()))
        },
    )?;
    Ok(loaded)
}

/// Whether a key or a value was seen that seems to name a schema.
#[derive(Default)]
pub struct Framed([AtomicBool; 2]);

impl Framed {
    /// Whether such a payload was seen on this side.
    pub fn has(&self, side: Side) -> bool {
        self.0[side as usize].load(Relaxed)
    }
}

/// A layout that also looks for frames, if it is given a place to note them.
pub struct Watched<'a, L>(pub L, pub Option<&'a Framed>);

impl<L: Layout> Layout for Watched<'_, L> {
    #[inline]
    fn batch(&self, out: &mut Vec<u8>, batch: Shown) {
        self.0.batch(out, batch);
    }

    #[inline(always)]
    fn record(&self, out: &mut Vec<u8>, shown: Shown, record: &Record) -> Result<(), Misread> {
        if let Some(framed) = self.1
            && !shown.batch.header.is_control()
        {
            for side in Side::BOTH {
                if looks_framed(record, side) {
                    framed.0[side as usize].store(true, Relaxed);
                }
            }
        }
        self.0.record(out, shown, record)
    }

    fn trailing_bytes(&self, out: &mut Vec<u8>, bytes: u64) {
        self.0.trailing_bytes(out, bytes);
    }
}
