//! Asks the repair of one log whether it can correct a metadata log, such as by one flipped bit.

use crate::error::Result;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::plan::salvage::{Given, Plan};

/// Whether that repair gives back every record, and needs no `--accept-loss`.
pub fn is_lossless(log: &Partition, reading: &Reading) -> Result<bool> {
    let plan = Plan::make(vec![log.clone()], Given::default(), reading)?;
    let changes_something = plan.segments.iter().any(|segment| !segment.is_unchanged);
    Ok(changes_something && !plan.gives_up_bytes())
}
