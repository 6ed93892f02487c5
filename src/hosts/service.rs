//! The kinds of work that a host does.

use serde::{Deserialize, Serialize};

/// Each has its own type of request, and its own arm in `kdump serve`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Service {
    /// Lists directories, and reads parts of files.
    Files,
    /// Tells which nodes some paths hold.
    NodeIds,
    /// Checks nodes, and replies with their digest.
    Check,
    /// Verifies a node for `repair`, and tells what is left of its partitions.
    Survey,
    /// Reads the headers of batches.
    Headers,
    /// Changes disks under a journal, and takes that back.
    Apply,
}
