//! The bytes of a copy that do not go into its new log, and why. Every byte is kept or is here.

use serde::{Deserialize, Serialize};

use super::run::{Origin, Run};
use crate::types::{Offset, OffsetRange, Position};

/// A stretch of one file that is left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dropped {
    pub origin: Origin,
    pub from: Position,
    pub to: Position,
    pub reason: Reason,
    /// What is wrong with corrupt bytes, in words.
    pub cause: String,
    pub is_zeros: bool,
    /// The last offset that corrupt bytes held, if they tell.
    pub last: Option<Offset>,
    /// The offsets of intact batches.
    pub offsets: Option<OffsetRange>,
}

/// Why bytes are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// They are corrupt, or belong to another log.
    Unreadable,
    /// The log has these batches in another place.
    Duplicate,
    /// They are zeros at a file's end, or the batch that a crash cut short.
    Tail,
    /// They are a guess or a stand-in, and another copy has the real batches.
    Replaced,
    /// They lie behind the first damage, and the broker fetches them again from its leader.
    Refetched,
    /// A later leader was elected without them.
    RuledOut,
    /// Other copies hold different records at these offsets, from the same leader.
    Outvoted,
}

impl Dropped {
    /// Intact batches that are left out.
    pub fn batches(run: &Run, reason: Reason) -> Self {
        Self {
            origin: run.origin,
            from: run.from,
            to: run.to,
            reason,
            cause: String::new(),
            is_zeros: false,
            last: None,
            offsets: Some(run.offsets),
        }
    }

    /// Batches whose CRC holds, but which are of no use.
    pub fn useless(run: &Run, reason: Reason, cause: String) -> Self {
        Self {
            cause,
            offsets: None,
            ..Self::batches(run, reason)
        }
    }

    /// How many bytes are left out.
    pub fn bytes(&self) -> u64 {
        self.to - self.from
    }

    /// Whether these are corrupt bytes in which there may have been records.
    pub fn may_hold_records(&self) -> bool {
        self.reason == Reason::Unreadable && !self.is_zeros
    }
}

/// Adds a run to the list, as part of the last entry if it goes on from that.
pub fn set_aside(dropped: &mut Vec<Dropped>, run: &Run, reason: Reason) {
    if let Some(last) = dropped.last_mut()
        && (last.origin, last.to, last.reason) == (run.origin, run.from, reason)
    {
        last.to = run.to;
        last.offsets = OffsetRange::hull(last.offsets, Some(run.offsets));
        return;
    }
    dropped.push(Dropped::batches(run, reason));
}
