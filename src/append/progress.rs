//! What the appender tells of its work.

use std::path::PathBuf;

use super::input::Place;
use crate::error::Error;
use crate::problem::Problem;
use crate::rules::retention::Expiry;
use crate::rules::rolling::RollReason;
use crate::types::{Offset, OffsetRange};

/// What the writer tells while it works.
pub enum Event {
    /// The unfinished tail that was cut off.
    Cut(Box<Problem>),
    Segment(Change),
}

/// A segment that the run is done with.
pub struct Change {
    pub file: PathBuf,
    pub base: Offset,
    pub bytes: u64,
    pub fate: Fate,
}

/// What has become of a segment.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    Rolled(RollReason),
    /// At the end of the run. It stays the active one.
    Closed,
    Deleted(Expiry),
}

/// What a run has appended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub offsets: Option<OffsetRange>,
    pub records: u64,
    pub batches: u64,
    pub bytes: u64,
    pub place: Option<Place>,
}

/// How a run of the writer has ended.
pub struct Closed {
    pub written: Progress,
    pub failure: Option<Error>,
    /// Whether the files are trimmed and synced, and the clean-shutdown marker is back.
    pub is_clean: bool,
}
