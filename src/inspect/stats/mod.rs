//! What a directory holds, and why so much of it.

pub mod holds;
pub mod totals;

use std::path::PathBuf;

use holds::Hold;
use totals::Totals;

use super::brokers::{Broker, size_of_files};
use super::layout::Trouble;
use super::settings::TopicSettings;
use crate::error::{At, Result};
use crate::format::names::{Checkpoint, DirName, DirState, FileName, Stage};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::log::seek::Extent;
use crate::rules::retention::{Expiry, segment_time};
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
    /// `None` where nothing tells the topic's settings.
    pub settings: Option<TopicSettings>,
    pub holds: Vec<Hold>,
    pub troubles: Vec<Trouble>,
}

fn segment(
    partition: &Partition,
    number: usize,
    deep: bool,
    reading: &Reading,
    troubles: &mut Vec<Trouble>,
) -> Result<SegmentStats> {
    let (log, base) = (partition.open(number, reading)?, partition.segments[number].base);
    let totals = Totals::of(&log, base, deep, troubles)?;
    let largest = totals.newest.map_or(Timestamp::NONE, |newest| newest.time);
    let modified = log.path().metadata().and_then(|metadata| metadata.modified()).at(log.path())?;
    let modified = jiff::Timestamp::try_from(modified).map_or(Timestamp::NONE, |time| Timestamp(time.as_millisecond()));
    Ok(SegmentStats { number, base, totals, time: segment_time(largest, modified), expired: None, deletable_at: None })
}

pub fn of<'a>(
    partition: &'a Partition,
    settings: Option<TopicSettings>,
    deep: bool,
    now: Timestamp,
    reading: &Reading,
) -> Stats<'a> {
    let (mut troubles, mut segments, mut totals) = (Vec::new(), Vec::new(), Totals::default());
    for number in partition.selected() {
        match segment(partition, number, deep, reading, &mut troubles) {
            Ok(segment) => {
                totals.add(&segment.totals);
                segments.push(segment);
            }
            // Retention or the cleaner of a running broker took it.
            Err(error) if error.is_change() && !partition.stopped_cleanly() && partition.context().is_some() => {}
            Err(error) => troubles.push(Err(error)),
        }
    }
    let as_read = || {
        partition
            .extent_ending(totals.offsets.map_or(partition.log_start(), |offsets| offsets.last + 1), LeaderEpoch::NONE)
    };
    let extent = partition.extent(reading).unwrap_or_else(|_| as_read());
    let mut stats = Stats { partition, extent, totals, segments, settings, holds: Vec::new(), troubles };
    if let Some(settings) = settings.filter(|_| partition.scope == Scope::Whole) {
        stats.apply_retention(&settings, now);
    }
    let compacts =
        settings.is_some_and(|settings| settings.compacts) || partition.checkpoint(Checkpoint::Cleaner).is_some();
    let explained = stats.find_odd_times(now, reading).and_then(|()| stats.find_cleaner_holds(compacts, reading));
    stats.troubles.extend(explained.err().map(Err));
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
pub fn leftovers(broker: &Broker) -> Vec<Leftover> {
    let dirs = broker.whole.iter().flat_map(|whole| whole.dirs.iter().map(|dir| (whole.log_dir.path.join(dir), dir)));
    let dirs = dirs.filter_map(|(path, dir)| {
        let name = DirName::parse(dir.to_str()?)?;
        let kind = match name.state {
            DirState::Current => return None,
            DirState::Future => "future",
            DirState::Stray => "stray",
            DirState::Delete => "delete",
        };
        Some(Leftover { bytes: size_of_files(&path), path, partition: Some(name.partition), kind })
    });
    let whole = broker.partitions.iter().filter(|partition| partition.scope == Scope::Whole);
    let files = whole.flat_map(|partition| partition.others.iter().map(move |file| (partition, file))).filter_map(
        |(partition, file)| {
            let stage = Some(FileName::parse(file.to_str()?).stage).filter(|stage| *stage != Stage::Live)?;
            let path = partition.dir.join(file);
            Some(Leftover {
                bytes: path.metadata().ok()?.len(),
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
