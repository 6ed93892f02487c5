//! What a directory holds, and why so much of it.

pub mod clients;
pub mod holds;
pub mod keys;
pub mod reason;
pub mod topic;
pub mod totals;
pub mod traffic;
pub mod usage;

use holds::{CLOCK_SKEW_MS, Hold};
use keys::Keys;
use totals::Totals;
use traffic::Traffic;

use crate::error::Result;
use crate::format::names::Checkpoint;
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::log::seek::Extent;
use crate::problem::Problem;
use crate::rules::cleaning::Reach;
use crate::rules::retention::{Expiry, segment_time};
use crate::rules::settings::TopicSettings;
use crate::types::{LeaderEpoch, Offset, Timestamp};

pub struct SegmentStats {
    pub number: usize,
    pub base: Offset,
    pub totals: Totals,
    /// What retention takes for its age.
    pub time: Timestamp,
    /// Of its file.
    pub modified: Timestamp,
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
    pub traffic: Traffic,
    /// `None` unless it is compacted.
    pub reach: Option<Reach>,
    /// `None` unless the records were read, and have keys.
    pub keys: Option<Keys>,
    pub problems: Vec<Result<Problem>>,
}

fn segment(
    partition: &Partition,
    number: usize,
    deep: bool,
    reading: &Reading,
    traffic: &mut Traffic,
    problems: &mut Vec<Result<Problem>>,
) -> Result<SegmentStats> {
    let (log, base) = (
        partition.open(number, reading)?,
        partition.segments[number].base,
    );
    let totals = Totals::of(&log, base, deep, traffic, problems)?;
    let largest = totals.newest.map_or(Timestamp::NONE, |newest| newest.time);
    let modified = reading.store.stat(log.path())?.modified_at();
    let time = segment_time(largest, modified);
    Ok(SegmentStats {
        number,
        base,
        totals,
        time,
        modified,
        expired: None,
        deletable_at: None,
    })
}

pub fn of<'a>(
    partition: &'a Partition,
    settings: TopicSettings,
    deep: bool,
    now: Timestamp,
    reading: &Reading,
) -> Stats<'a> {
    let (mut problems, mut segments, mut totals) = (
        Vec::from_iter(partition.missing_log().map(Ok)),
        Vec::new(),
        Totals::default(),
    );
    let mut traffic = Traffic::new(now + CLOCK_SKEW_MS);
    for number in partition.selected() {
        match segment(
            partition,
            number,
            deep,
            reading,
            &mut traffic,
            &mut problems,
        ) {
            Ok(segment) => {
                totals.add(&segment.totals);
                segments.push(segment);
            }
            // Retention or the cleaner of a running broker took it.
            Err(error) if partition.has_moved_on(&error) => {}
            Err(error) => problems.push(Err(error)),
        }
    }
    traffic.end_run();
    // What cannot be read has been reported by now, and leaves the keys unknown.
    let keys = totals
        .contents
        .filter(|contents| contents.has_keys)
        .and_then(|_| keys::of(partition, reading).ok());
    let as_read = || {
        partition.extent_ending(
            totals
                .offsets
                .map_or(partition.log_start(), |offsets| offsets.last + 1),
            LeaderEpoch::NONE,
        )
    };
    let extent = partition.extent(reading).unwrap_or_else(|_| as_read());
    let mut stats = Stats {
        partition,
        extent,
        totals,
        segments,
        settings,
        holds: Vec::new(),
        traffic,
        reach: None,
        keys,
        problems,
    };
    if let Some(retention) = settings
        .retention()
        .filter(|_| partition.scope == Scope::Whole)
    {
        stats.apply_retention(retention, now);
    }
    let compacts = settings.policy.map_or(
        partition.checkpoint(Checkpoint::Cleaner).is_some(),
        |policy| policy.compacts,
    );
    let explained = stats
        .find_odd_times(now, reading)
        .and_then(|()| stats.find_cleaner_holds(compacts, now, reading));
    stats.problems.extend(
        explained
            .err()
            .filter(|error| !partition.has_moved_on(error))
            .map(Err),
    );
    stats
}
