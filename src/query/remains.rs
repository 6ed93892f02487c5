//! The directories that deleted topics have left on a disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::format::names::DirName;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::state::cluster::DeletedTopic;
use crate::types::Uuid;

/// One directory of a deleted topic.
#[derive(Clone, Debug)]
pub struct Remains {
    pub dir: PathBuf,
    pub bytes: u64,
}

/// By topic id, in the order of `log_dirs`. A directory goes by the id in its `partition.metadata`,
/// since a topic of the same name may have been created again.
pub fn of(
    deleted: &BTreeMap<Uuid, DeletedTopic>,
    log_dirs: &BTreeSet<&Path>,
    reading: &Reading,
) -> BTreeMap<Uuid, Vec<Remains>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    if deleted.is_empty() {
        return found;
    }
    let names: BTreeSet<_> = deleted
        .values()
        .map(|deleted| &deleted.topic.name)
        .collect();
    // Kafka shortens a long name to make room for `-delete`, so any directory that is not current
    // is looked at.
    let may_remain = |name: DirName| !name.is_current() || names.contains(&name.partition.topic);
    for log_dir in log_dirs {
        for dir in reading.store.list(log_dir).unwrap_or_default().dirs {
            if !dir
                .to_str()
                .and_then(DirName::parse)
                .is_some_and(may_remain)
            {
                continue;
            }
            let dir = log_dir.join(dir);
            if let Ok(partition) = Partition::read(&dir, None, reading)
                && let Some(id) = partition.topic_id().parsed()
                && deleted.contains_key(id)
            {
                let bytes = reading.store.disk_bytes(&dir);
                found.entry(*id).or_default().push(Remains { dir, bytes });
            }
        }
    }
    found
}
