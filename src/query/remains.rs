//! The directories that deleted topics have left on a disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::format::names::DirName;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::state::cluster::DeletedTopic;
use crate::types::Uuid;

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
    // Kafka shortens a long name to make room for `-delete`, so any directory that is not current is looked at.
    let names: BTreeSet<_> = deleted
        .values()
        .map(|deleted| &deleted.topic.name)
        .collect();
    let may_remain = |name: DirName| !name.is_current() || names.contains(&name.partition.topic);
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for log_dir in log_dirs.iter().filter(|_| !deleted.is_empty()) {
        let dirs = reading
            .store
            .list(log_dir)
            .unwrap_or_default()
            .dirs
            .into_iter();
        for dir in dirs.filter(|dir| {
            dir.to_str()
                .and_then(DirName::parse)
                .is_some_and(may_remain)
        }) {
            let dir = log_dir.join(dir);
            let id = Partition::read(&dir, None, reading)
                .ok()
                .and_then(|it| it.topic_id().parsed().copied());
            if let Some(id) = id.filter(|id| deleted.contains_key(id)) {
                found.entry(id).or_default().push(Remains {
                    bytes: reading.store.disk_bytes(&dir),
                    dir,
                });
            }
        }
    }
    found
}
