//! What a pass over a node's disks is asked to do.

use super::owners::User;
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::log::file::LogFile;
use crate::log::scan::Entry;
use crate::types::Timestamp;

/// How a node is checked, and what it is held against.
pub struct Checker<'a> {
    pub reading: &'a Reading,
    /// Whether every record is decompressed and parsed.
    pub deep: bool,
    pub now: Timestamp,
    pub selection: &'a Selection,
    /// The cluster that the directories are expected to belong to.
    pub cluster_id: Option<&'a str>,
    /// The user that the broker runs as, if not the owner of its log directories.
    pub user: Option<&'a User>,
}

impl<'a> Checker<'a> {
    /// Checks every checksum, and expects no cluster and no user in particular.
    pub fn new(reading: &'a Reading, now: Timestamp, selection: &'a Selection) -> Self {
        Self {
            reading,
            deep: false,
            now,
            selection,
            cluster_id: None,
            user: None,
        }
    }
}

/// Someone who wants to see the batches of a partition too, so that they are read only once.
pub trait Observer: Send {
    /// Gets each entry of each segment, in the order of the log.
    fn see(&mut self, log: &LogFile, entry: &Entry);
}

/// Nobody.
impl Observer for () {
    #[inline(always)]
    fn see(&mut self, _: &LogFile, _: &Entry) {}
}
