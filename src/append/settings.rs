//! A topic's settings as the appender needs them, and its clock.

use crate::rules::retention::Retention;
use crate::rules::rolling::RollSettings;
use crate::types::{Offset, Timestamp, Uuid};

/// The time for retention, and for records that have none.
#[derive(Clone, Copy, Debug)]
pub enum Clock {
    Running(fn() -> Timestamp),
    Fixed(Timestamp),
}

impl Clock {
    /// Reads it.
    pub fn now(self) -> Timestamp {
        match self {
            Self::Running(now) => now(),
            Self::Fixed(now) => now,
        }
    }
}

/// How the log is written.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub roll: RollSettings,
    pub interval_bytes: u64,
    pub retention: Retention,
    pub flush_messages: Option<i64>,
    pub preallocate: bool,
    pub topic_id: Option<Uuid>,
    /// Where the next record goes, if not where the log ends.
    pub base_offset: Option<Offset>,
    pub clock: Clock,
}
