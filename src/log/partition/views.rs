//! The same log, seen without something that cannot be trusted, or in another place.

use std::sync::Arc;

use super::segment::Segment;
use super::{Partition, Scope};
use crate::error::Error;
use crate::format::names::FileKind;
use crate::log::log_dir::LogDir;

impl Partition {
    /// The same log, as if no index lay beside it.
    pub fn without_indexes(&self) -> Self {
        let segments = self
            .segments
            .iter()
            .map(|segment| Segment {
                indexes: 0,
                ..segment.clone()
            })
            .collect();
        Self {
            segments,
            ..self.clone()
        }
    }

    /// The rest of a whole log, without the segment that `error` is about.
    pub fn without_unreadable(&self, error: &Error) -> Option<Self> {
        let number = self
            .selected()
            .find(|number| error.path() == Some(&self.path(*number, FileKind::Log)))?;
        if self.scope != Scope::Whole {
            return None;
        }
        let mut rest = self.clone();
        rest.left_out.push(rest.segments.remove(number).base);
        Some(rest)
    }

    /// The same log, without the producer snapshots that cannot be read.
    pub fn without_unreadable_snapshots(&self) -> Self {
        let mut rest = self.clone();
        rest.snapshots
            .retain(|offset| self.producers_at(*offset).is_ok());
        rest
    }

    /// The same log, as if it lay in another log directory.
    pub fn in_log_dir(&self, log_dir: Option<Arc<LogDir>>) -> Self {
        Self {
            log_dir,
            ..self.clone()
        }
    }

    /// The same log, for one who has found that its checkpointed start is false.
    pub fn without_log_start(&self) -> Self {
        Self {
            has_false_start: true,
            ..self.clone()
        }
    }
}
