//! The files that a broker deletes at its next start without reading them.

use std::path::PathBuf;

use super::freeing::{Freeing, Reason};
use crate::disk::bytes_freed_by;
use crate::error::Result;
use crate::format::names::{DirName, DirState, FileName, Stage};
use crate::log::discover::{Selection, WholeLogDir};
use crate::log::partition::Partition;
use crate::types::TopicPartition;

/// The `.deleted` and `.cleaned` files of a partition, if it has any that take room.
pub(super) fn files_of(partition: &Partition) -> Result<Option<Freeing>> {
    let is_swapping = is_swapping(partition);
    let mut paths = Vec::new();
    for file in &partition.others {
        let goes = match FileName::parse(&file.to_string_lossy()).stage {
            Stage::Deleted => true,
            // It tells the broker that the `.swap` files beside it are incomplete.
            Stage::Cleaned => !is_swapping,
            _ => false,
        };
        if goes {
            paths.push(partition.dir.join(file));
        }
    }
    leftover(partition.dir.clone(), partition.topic_partition(), paths)
}

/// Whether the cleaner was stopped while it put new segments in the place of old ones.
pub(super) fn is_swapping(partition: &Partition) -> bool {
    let suffix = Stage::Swap.suffix().as_bytes();
    let mut others = partition.others.iter();
    others.any(|file| file.as_encoded_bytes().ends_with(suffix))
        || partition.segments.iter().any(|it| !it.has_usual_name())
}

/// The directories of deleted topics. A `-stray` or `-future` one may be the only copy, and stays.
pub(super) fn dirs_of(whole: &WholeLogDir, selection: &Selection) -> Result<Vec<Freeing>> {
    let mut all = Vec::new();
    for dir in &whole.dirs {
        if let Some(name) = dir.to_str().and_then(DirName::parse)
            && name.state == DirState::Delete
            && selection.takes(Some(&name.partition))
        {
            let path = whole.log_dir.path.join(dir);
            all.extend(leftover(path.clone(), Some(&name.partition), vec![path])?);
        }
    }
    Ok(all)
}

fn leftover(
    dir: PathBuf,
    partition: Option<&TopicPartition>,
    paths: Vec<PathBuf>,
) -> Result<Option<Freeing>> {
    let mut bytes = 0;
    for path in &paths {
        bytes += bytes_freed_by(path)?;
    }
    if bytes == 0 {
        return Ok(None);
    }
    Ok(Some(Freeing {
        dir,
        partition: partition.cloned(),
        reason: Reason::Leftover,
        paths,
        segments: 0,
        bytes,
        rewritten: Vec::new(),
    }))
}
