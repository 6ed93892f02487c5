//! Keeping the bytes that a new log leaves out, each stretch in a file of its own.

use super::files::{copy_bytes, owner_for};
use crate::disk::Destination;
use crate::error::Result;
use crate::plan::salvage::dropped::{Dropped, Reason};
use crate::plan::salvage::new_log::NewLog;
use crate::types::Offset;

/// The name under which these bytes are kept, if they may hold something that the log lacks.
pub fn name_for(log: &NewLog, dropped: &Dropped) -> Option<String> {
    if dropped.is_zeros || matches!(dropped.reason, Reason::Duplicate | Reason::Replaced) {
        return None;
    }
    let base = log.own().segments[dropped.origin.segment].base;
    Some(format!("{:020}-{}.unreadable", base.0, dropped.from))
}

/// Writes all those files.
pub fn keep(log: &NewLog, out: &mut dyn Destination) -> Result<()> {
    for dropped in &log.dropped {
        let Some(name) = name_for(log, dropped) else {
            continue;
        };
        let source = log.own().store.open_unmapped(&log.file(dropped.origin))?;
        let file = out.create(&name, owner_for(log.own(), &name, Offset::MAX)?)?;
        copy_bytes(&source, dropped.from, dropped.to, file)?;
    }
    Ok(())
}
