//! What a broker needs of its machine: room on each disk, and a memory map for each index.

use crate::facts::NodeFacts;
use crate::facts::log_dirs::LogDirFacts;
use crate::problem::{Consequence, Kind, Problem};

/// A start writes checkpoints, and the first page of each active index. Small brokers started with
/// between 104 KiB and 4 MiB free, and none with less.
const NEVER_STARTS_BELOW_BYTES: u64 = 100 << 10;
const MAY_NOT_START_BELOW_BYTES: u64 = 4 << 20;
/// A segment's offset index and time index each take one map.
const MAPS_PER_SEGMENT: u64 = 2;
/// The rest is needed by Java's own threads and libraries.
const MOST_PERCENT_OF_MAPS: u64 = 80;

/// The problems of the node's disks and of its kernel's limits.
pub(super) fn judge(node: &NodeFacts) -> Vec<Problem> {
    let mut problems: Vec<_> = node.log_dirs.iter().filter_map(full_disk).collect();
    problems.extend(too_many_maps(node));
    problems
}

fn full_disk(log_dir: &LogDirFacts) -> Option<Problem> {
    let room = log_dir.room?;
    let dir = log_dir.path.clone();
    let free_bytes = room.free_bytes;
    let problem = |kind| Problem::new(kind, &log_dir.path);
    if free_bytes < NEVER_STARTS_BELOW_BYTES {
        Some(problem(Kind::DiskFull { free_bytes, dir }).stopping())
    } else if room.free_files == Some(0) {
        Some(problem(Kind::NoFreeInode { dir }).stopping())
    } else if free_bytes < MAY_NOT_START_BELOW_BYTES {
        Some(problem(Kind::DiskNearlyFull { free_bytes, dir }).causing(Consequence::None))
    } else {
        None
    }
}

/// A broker maps an index when it first uses it, and keeps the map. As it starts, it uses those of
/// each active segment and of each one that it recovers.
fn too_many_maps(node: &NodeFacts) -> Option<Problem> {
    let limit = node.max_map_count?;
    let mut indexes = 0;
    let mut used_at_start = 0;
    for partition in &node.partitions {
        let totals = partition.look.totals;
        indexes += MAPS_PER_SEGMENT * (totals.segments + totals.skipped_segments) as u64;
        used_at_start += MAPS_PER_SEGMENT * totals.recovered_segments.max(1) as u64;
    }
    if indexes < limit.saturating_mul(MOST_PERCENT_OF_MAPS) / 100 {
        return None;
    }
    let problem = Problem::new(
        Kind::TooManyIndexes { indexes, limit },
        &node.log_dirs.first()?.path,
    );
    // Without its configuration, this may be a copy on a machine with other limits.
    if used_at_start > limit && node.config.is_some() && !node.is_live {
        return Some(problem.stopping());
    }
    Some(problem.causing(Consequence::None))
}
