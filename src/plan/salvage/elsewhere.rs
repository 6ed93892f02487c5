//! `salvage`: the same new log as a repair's, written into a directory of its own.

use super::copy::{self, Copied, Options, unreadable};
use super::markers::OpenAtEnd;
use super::new_log::NewLog;
use crate::disk::OutDir;
use crate::error::Result;
use crate::log::Reading;
use crate::log::partition::Partition;

/// The new log of a partition, with what the `sources` have of its gaps.
pub fn plan(partition: Partition, sources: Vec<Partition>, reading: &Reading) -> Result<NewLog> {
    // A marker that only one replica has would make the replicas differ.
    let open_at_end = if partition.settings().replicas == Some(1) {
        OpenAtEnd::EndIfItHangs
    } else {
        OpenAtEnd::Leave
    };
    // A failing disk must not stop the copy, and the original keeps its snapshots.
    let partition = partition.without_unreadable_snapshots();
    super::new_log(partition, sources, open_at_end, reading)
}

/// Writes the log into `out`, and the bytes that it leaves out into `aside`. Each appears whole or
/// not at all.
pub fn write(
    log: &NewLog,
    options: &Options,
    out: &OutDir,
    aside: Option<&OutDir>,
    reading: &Reading,
) -> Result<Copied> {
    crate::store::survive_file_size_limit();
    let mut staged = out.stage()?;
    let copied = copy::write(log, options, Some(&mut staged), reading)?;
    if let Some(aside) = aside {
        let mut staged = aside.stage()?;
        unreadable::keep(log, &mut staged)?;
        staged.commit(None)?;
    }
    staged.commit(Some(&log.own().dir))?;
    Ok(copied)
}
