//! repair, restore, erase, salvage, rebuild-index, write

use serde::Serialize;

use super::common::{Bytes, Header, InDir, InFile, InFileOrDir, PathText};
use crate::plan::rebuild;
use crate::plan::salvage::correction::{Correction, Odds};
use crate::plan::salvage::dropped;
use crate::plan::salvage::markers::Evidence;
use crate::rules::retention::Expiry;
use crate::rules::rolling::RollReason;
use crate::types::{Offset, OffsetRange, Position, ProducerId, Timestamp};

/// One step of a plan. It has a line for each problem that it puts right.
#[derive(Serialize)]
#[serde(tag = "type", rename = "step")]
pub struct Step<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// The step's number, from 1.
    pub number: usize,
    /// The problem's code.
    pub code: Option<&'static str>,
    /// `rewrite`, `cut`, `rebuild`, `rebuild_checkpoint`, `set_log_start`, `write_topic_id`,
    /// `write_meta_properties`, `write_quorum_state`, `recover_metadata`, `remove_clean_marker`,
    /// `move_aside`, `set_owner`, `free`, `restore` or `erase`.
    pub action: &'static str,
    /// Whether it was done.
    pub applied: bool,
    /// Whether it is done only with `--accept-loss`.
    pub needs_accept_loss: bool,
    /// What it does, for people.
    pub message: &'a str,
    /// What the text prints after "also".
    pub details: &'a [String],
    /// What it costs, for people.
    pub cost: &'a str,
}

/// A batch that was [corrected](repair.md#a-damaged-segment).
#[derive(Serialize)]
#[serde(tag = "type", rename = "repaired")]
pub struct Repaired<'a> {
    #[serde(flatten)]
    pub place: InFileOrDir<'a>,
    /// Where the batch starts.
    pub position: Option<Position>,
    #[serde(flatten)]
    pub offsets: OffsetRange,
    /// `fault` says what was wrong. With it come `byte`, which counts from the batch's start, and
    /// `mask`; or else `stated` and `actual`.
    #[serde(flatten)]
    pub correction: Correction,
    /// The correction is false once in so many times. Null if it is no guess.
    pub odds: Option<Odds>,
    /// The same, for people.
    pub message: &'a str,
}

/// Bytes that the new log leaves out.
#[derive(Serialize)]
#[serde(tag = "type", rename = "dropped")]
pub struct Dropped<'a> {
    #[serde(flatten)]
    pub place: InFileOrDir<'a>,
    /// Where they start.
    pub position: Option<Position>,
    /// How many they are.
    pub bytes: u64,
    /// Why they go.
    pub reason: dropped::Reason,
    /// The file that `--keep-unreadable` has made of them.
    pub kept_as: Option<PathText<'a>>,
    #[serde(flatten)]
    pub offsets: Option<OffsetRange>,
    /// The same, for people.
    pub message: &'a str,
}

/// Batches that are taken from another copy.
#[derive(Serialize)]
#[serde(tag = "type", rename = "filled")]
pub struct Filled<'a> {
    #[serde(flatten)]
    pub place: InFileOrDir<'a>,
    /// Where they start in the other copy's file.
    pub position: Option<Position>,
    #[serde(flatten)]
    pub offsets: OffsetRange,
    /// Their size.
    pub bytes: u64,
    /// The same, for people.
    pub message: &'a str,
}

/// A copy that could not be used for a gap, because it may be another log there.
#[derive(Serialize)]
#[serde(tag = "type", rename = "diverged")]
pub struct Diverged<'a> {
    #[serde(flatten)]
    pub place: InFileOrDir<'a>,
    /// Always null.
    pub position: Option<Position>,
    /// The gap's first offset.
    pub first_offset: Offset,
    /// Its last. Null if that is unknown.
    pub last_offset: Option<Offset>,
    /// The copy's directory.
    pub replica: PathText<'a>,
    /// The same, for people.
    pub message: &'a str,
}

/// Offsets that no copy has intact.
#[derive(Serialize)]
#[serde(tag = "type", rename = "lost")]
pub struct Lost<'a> {
    #[serde(flatten)]
    pub place: InFileOrDir<'a>,
    /// Where their damaged bytes start, if any are left.
    pub position: Option<Position>,
    /// The first of them.
    pub first_offset: Offset,
    /// The last. At the log's end it may be unknown.
    pub last_offset: Option<Offset>,
    /// Whether the marker of a transaction may be among them.
    pub may_hold_marker: bool,
    /// The producers whose transaction is open where they start.
    pub open_producer_ids: Vec<ProducerId>,
    /// The same, for people.
    pub message: &'a str,
}

/// Offsets that a step gives up together with their files.
#[derive(Serialize)]
#[serde(tag = "type", rename = "lost")]
pub struct LostWithFiles<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    #[serde(flatten)]
    pub offsets: OffsetRange,
    /// The step's cost, for people.
    pub message: &'a str,
}

/// A transaction that gets a new marker.
#[derive(Serialize)]
#[serde(tag = "type", rename = "ended")]
pub struct Ended<'a> {
    #[serde(flatten)]
    pub place: InFileOrDir<'a>,
    /// Always null.
    pub position: Option<Position>,
    /// The marker's offset.
    pub offset: Offset,
    /// Whose transaction it is.
    pub producer_id: ProducerId,
    /// Where it began.
    pub first_offset: Offset,
    /// `commit` or `abort`.
    pub outcome: &'static str,
    /// What told how it ended.
    pub evidence: Evidence,
    /// The same, for people.
    pub message: &'a str,
}

/// A record from bytes that were given up. It stands in a file in the undo directory.
#[derive(Serialize)]
#[serde(tag = "type", rename = "record")]
pub struct UnverifiedRecord<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// Where its batch lay.
    pub position: Position,
    /// Always false: any of its bytes may be wrong.
    pub verified: bool,
    /// Always false.
    pub crc_valid: bool,
    /// Its offset.
    pub offset: Offset,
    /// Its time.
    pub timestamp: Timestamp,
    /// Its key.
    pub key: Option<Bytes<'a>>,
    /// Its value.
    pub value: Option<Bytes<'a>>,
    /// Its headers.
    pub headers: Vec<Header<'a>>,
}

/// What a person has to do besides the steps.
#[derive(Serialize)]
#[serde(tag = "type", rename = "advice")]
pub struct Advice {
    /// `create_topic`, `not_assigned`, `retention`, `other_replicas`, `replicate`, `group_offsets`,
    /// `save_tail`, `metadata_blocked`, `after_metadata_recovery` or `room`.
    pub advice: &'static str,
    /// Whether something stays undone until it is followed.
    pub blocking: bool,
    /// What to do, for people.
    pub message: String,
    /// What to run. Several commands stand on a line each.
    pub command: Option<String>,
}

/// The last line of `repair`, `restore` and `erase`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct PlanSummary {
    /// The plan's steps.
    pub steps: usize,
    /// Those that were done.
    pub applied: usize,
    /// Those that were not done, and need `--accept-loss`.
    pub needing_accept_loss: usize,
    /// The problems that are left for you. Each has a `finding` line.
    pub unfixed: usize,
    /// How many offsets the steps lose.
    pub lost_offsets: u64,
    /// The records that could still be read from bytes that were given up.
    pub unverified_records: u64,
    /// The least that brokers fetch again for the replicas that are cut.
    pub fetched_bytes: u64,
    /// Whether the broker is kept from starting.
    pub guarded: bool,
    /// What applies the whole plan, or what takes it back.
    pub command: Option<String>,
}

/// The only line of `repair --undo`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct UndoSummary<'a> {
    /// The files that were put back or removed.
    pub undone: Vec<PathText<'a>>,
}

/// A record that `erase` takes out, or would.
#[derive(Serialize)]
#[serde(tag = "type", rename = "erased")]
pub struct Erased<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// Its offset.
    pub offset: Offset,
    /// Whether it was done.
    pub applied: bool,
}

/// An older value that comes back under compaction, once the newest of its key is erased.
#[derive(Serialize)]
#[serde(tag = "type", rename = "revived")]
pub struct Revived<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// The older value's offset.
    pub offset: Offset,
    /// That of the record that is erased.
    pub erased_offset: Offset,
}

/// A place where a copy of what was erased remains, or may.
#[derive(Serialize)]
#[serde(tag = "type", rename = "remains")]
pub struct Remains {
    /// `internal_topic`, `metadata_log`, `tiered_storage`, `damaged_file`, `damaged_bytes`,
    /// `undecoded`, `other_replicas`, `undo_dir` or `elsewhere`.
    pub place: &'static str,
    /// Its path, if it has one.
    pub file: Option<String>,
    /// Where damaged bytes match.
    pub position: Option<Position>,
    /// How many records are known to match there.
    pub records: Option<u64>,
    /// What to do, for people.
    pub message: String,
    /// What to run.
    pub command: Option<String>,
}

/// The search that ends an erasure.
#[derive(Serialize)]
#[serde(tag = "type", rename = "proof")]
pub struct Proof {
    /// The records that were erased, and are no longer found.
    pub erased: u64,
    /// The records and the damaged places that match and stay.
    pub left: u64,
    /// Whether every file could be read.
    pub complete: bool,
}

/// The last line of `salvage`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct SalvageSummary<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// The copy's directory.
    pub out: Option<PathText<'a>>,
    /// Whether the copy was written.
    pub written: bool,
    /// The new log's segments.
    pub segments: usize,
    /// Those that differ from the original's.
    pub changed_segments: usize,
    /// The new log's size.
    pub bytes: u64,
    /// About how much room the copy needs.
    pub needed_bytes: u64,
    /// The offset that the next record gets.
    pub log_end_offset: Offset,
    /// How many offsets are lost. Null if the end of a loss is unknown.
    pub lost_offsets: Option<u64>,
    /// The original's files that must not stay beside the copy's.
    pub superseded: Vec<PathText<'a>>,
    /// The original's files that were not copied.
    pub left_behind: Vec<PathText<'a>>,
    /// What puts the copy in place, if that is safe.
    pub command: Option<String>,
}

/// One index that `rebuild-index` has looked at.
#[derive(Serialize)]
#[serde(tag = "type", rename = "index_file")]
pub struct IndexFile<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// How it compares with the rebuilt one. A sound index differs, and misleads no broker.
    pub state: rebuild::State,
    /// Whether the rebuilt one was written.
    pub written: bool,
    /// Where to.
    pub written_to: Option<PathText<'a>>,
    /// The size of the rebuilt one.
    pub bytes: usize,
    /// What is wrong with it, for people.
    pub reason: Option<&'a str>,
}

/// The last line of `rebuild-index`.
#[derive(Default, Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct RebuildSummary {
    /// The indexes that equal the rebuilt ones.
    pub identical: u64,
    /// Those that differ, and mislead no broker.
    pub sound: u64,
    /// Those that are wrong.
    pub wrong: u64,
    /// Those that are missing.
    pub missing: u64,
    /// Those that were written.
    pub written: u64,
    /// The segments whose indexes could not be rebuilt.
    pub refused_segments: u64,
}

/// A segment that `write` has closed.
#[derive(Serialize)]
#[serde(tag = "type", rename = "segment")]
pub struct WrittenSegment<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// The offset in its name.
    pub base_offset: Offset,
    /// Its size.
    pub bytes: u64,
    /// Why a new one was started. Null for the active segment.
    pub rolled_by: Option<RollReason>,
}

/// A segment that the retention of `write` has deleted.
#[derive(Serialize)]
#[serde(tag = "type", rename = "deleted_segment")]
pub struct DeletedSegment<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// The offset in its name.
    pub base_offset: Offset,
    /// Its size.
    pub bytes: u64,
    /// The limit that it had passed.
    pub deleted_by: Expiry,
}

/// The last line of `write`. It counts only what this run has written.
#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct WriteSummary<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// The records, without markers.
    pub records: u64,
    /// The batches.
    pub batches: u64,
    /// Their size.
    pub bytes: u64,
    /// Their first offset.
    pub first_offset: Option<Offset>,
    /// Their last.
    pub last_offset: Option<Offset>,
    /// The number of the last line of the input that was kept.
    pub last_line: Option<u64>,
    /// The lines of the input whose `type` is not `record`.
    pub ignored_lines: u64,
    /// Whether all of the input was written.
    pub complete: bool,
}
