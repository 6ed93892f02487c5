//! Asks the repair of one log whether it can correct a metadata log, such as by one flipped bit.

use crate::error::Result;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::plan::salvage::markers::OpenAtEnd;
use crate::plan::salvage::new_log;

/// Whether that repair gives back every record, and needs no `--accept-loss`.
pub fn is_lossless(log: &Partition, reading: &Reading) -> Result<bool> {
    let new = new_log(log.clone(), Vec::new(), OpenAtEnd::Leave, reading)?;
    Ok(new.changed_segments() > 0 && !new.needs_consent())
}
