//! What a directory holds, and why so much of it.

pub mod holds;
pub mod totals;

use std::path::PathBuf;

use holds::Hold;
use totals::Totals;

use crate::broker::Broker;
use crate::error::Result;
use crate::format::names::{Checkpoint, DirName, DirState, FileName, Stage};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::log::seek::Extent;
use crate::problem::Problem;
use crate::rules::retention::{Expiry, segment_time};
use crate::rules::settings::TopicSettings;
use crate::store::Store;
use crate::types::{LeaderEpoch, Offset, Timestamp, TopicPartition};

pub struct SegmentStats {
    pub number: usize,
    pub base: Offset,
    pub totals: Totals,
    /// What retention takes for its age.
    pub time: Timestamp,
    /// Why a broker would delete it now.
    pub expired: Option<Expiry>,
    /// When its age lets it go.
    pub deletable_at: Option<Timestamp>,
}

pub struct Stats<'a> {
    pub partition: &'a Partition,
    pub extent: Extent,
    pub totals: Totals,
    pub segments: Vec<SegmentStats>,
    pub settings: TopicSettings,
    pub holds: Vec<Hold>,
    pub problems: Vec<Result<Problem>>,
}

fn segment(
    partition: &Partition,
    number: usize,
    deep: bool,
    reading: &Reading,
    problems: &mut Vec<Result<Problem>>,
) -> Result<SegmentStats> {
    let (log, base) = (partition.open(number, reading)?, partition.segments[number].base);
    let totals = Totals::of(&log, base, deep, problems)?;
    let largest = totals.newest.map_or(Timestamp::NONE, |newest| newest.time);
    let modified = reading.store.stat(log.path())?.modified_at();
    Ok(SegmentStats { number, base, totals, time: segment_time(largest, modified), expired: None, deletable_at: None })
}

pub fn of<'a>(
    partition: &'a Partition,
    settings: TopicSettings,
    deep: bool,
    now: Timestamp,
    reading: &Reading,
) -> Stats<'a> {
    let (mut problems, mut segments, mut totals) =
        (Vec::from_iter(partition.missing_log().map(Ok)), Vec::new(), Totals::default());
    for number in partition.selected() {
        match segment(partition, number, deep, reading, &mut problems) {
            Ok(segment) => {
                totals.add(&segment.totals);
                segments.push(segment);
            }
            // Retention or the cleaner of a running broker took it.
            Err(error) if error.is_change() && partition.is_live() => {}
            Err(error) => problems.push(Err(error)),
        }
    }
    let as_read = || {
        partition
            .extent_ending(totals.offsets.map_or(partition.log_start(), |offsets| offsets.last + 1), LeaderEpoch::NONE)
    };
    let extent = partition.extent(reading).unwrap_or_else(|_| as_read());
    let mut stats = Stats { partition, extent, totals, segments, settings, holds: Vec::new(), problems };
    if let Some(retention) = settings.retention().filter(|_| partition.scope == Scope::Whole) {
        stats.apply_retention(retention, now);
    }
    let compacts =
        settings.policy.map_or(partition.checkpoint(Checkpoint::Cleaner).is_some(), |policy| policy.compacts);
    let explained = stats.find_odd_times(now, reading).and_then(|()| stats.find_cleaner_holds(compacts, reading));
    stats.problems.extend(explained.err().map(Err));
    stats
}

/// Something that takes room and is not served.
pub struct Leftover {
    pub path: PathBuf,
    pub partition: Option<TopicPartition>,
    /// The suffix that makes it one, without its dot or hyphen.
    pub kind: &'static str,
    pub bytes: u64,
}

/// Largest first.
pub fn leftovers(broker: &Broker, store: &Store) -> Vec<Leftover> {
    let dirs = broker.whole.iter().flat_map(|whole| whole.dirs.iter().map(|dir| (whole.log_dir.path.join(dir), dir)));
    let dirs = dirs.filter_map(|(path, dir)| {
        let name = DirName::parse(dir.to_str()?)?;
        let kind = match name.state {
            DirState::Current => return None,
            DirState::Future => "future",
            DirState::Stray => "stray",
            DirState::Delete => "delete",
        };
        Some(Leftover { bytes: store.disk_bytes(&path), path, partition: Some(name.partition), kind })
    });
    let whole = broker.partitions.iter().filter(|partition| partition.scope == Scope::Whole);
    let files = whole.flat_map(|partition| partition.others.iter().map(move |file| (partition, file))).filter_map(
        |(partition, file)| {
            let stage = Some(FileName::parse(file.to_str()?).stage).filter(|stage| *stage != Stage::Live)?;
            let path = partition.dir.join(file);
            Some(Leftover {
                bytes: store.disk_bytes(&path),
                path,
                partition: partition.topic_partition().cloned(),
                kind: &stage.suffix()[1..],
            })
        },
    );
    let mut all: Vec<_> = dirs.chain(files).collect();
    all.sort_by_key(|leftover| std::cmp::Reverse(leftover.bytes));
    all
}
