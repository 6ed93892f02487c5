//! What a broker checks of its log directories before and while it loads the partitions in them.

use std::collections::HashMap;
use std::path::PathBuf;

use super::owners::User;
use super::{Checked, Whole};
use crate::error::Error;
use crate::format::names::{self, Checkpoint, DirName, DirState};
use crate::log::discover::WholeLogDir;
use crate::log::log_dir::{Found, LogDir};
use crate::log::partition::Partition;
use crate::problem::{Consequence, Fix, Kind, Problem};
use crate::types::{Offset, TopicPartition};

/// The directory of each partition so far, and whether that is its future copy.
type Homes = HashMap<(TopicPartition, bool), PathBuf>;

impl WholeLogDir {
    pub(super) fn holds_metadata_log(&self) -> bool {
        self.dirs.iter().any(|dir| dir == names::METADATA_LOG_DIR)
    }
}

impl Whole<'_> {
    /// Whether it is one of `log.dirs` on a broker. Nothing looks at the other names in a directory
    /// that is only for the metadata log.
    pub(super) fn loads_partitions_of(&self, whole: &WholeLogDir) -> bool {
        let is_metadata_dir = |config: &crate::state::config::ServerConfig| {
            config.metadata_dir().as_ref() == Some(&whole.log_dir.path)
                && config.data_dirs().all(|dir| dir != whole.log_dir.path)
        };
        match self
            .config
            .and_then(|config| Some((config, config.has_role("broker")?)))
        {
            Some((config, is_broker)) => is_broker && !is_metadata_dir(config),
            None => {
                let is_of_topic = |dir: &std::ffi::OsString| {
                    dir != names::METADATA_LOG_DIR
                        && DirName::parse(&dir.to_string_lossy()).is_some()
                };
                let has_checkpoint =
                    |kind| !matches!(whole.log_dir.checkpoint(kind), Found::Absent);
                !whole.holds_metadata_log()
                    || whole.dirs.iter().any(is_of_topic)
                    || Checkpoint::ALL.into_iter().any(has_checkpoint)
            }
        }
    }

    pub(super) fn log_dirs(&self, checked: &mut Checked) {
        let (broker, mut homes) = (self.broker, Homes::new());
        for (number, whole) in broker.whole.iter().enumerate() {
            self.identity(whole, checked);
            let user = User::of(&whole.log_dir.path, self.checker.user, self.store());
            checked.problems.extend(
                user.iter()
                    .flat_map(|user| user.check_log_dir(whole, self.store())),
            );
            if whole.holds_metadata_log() {
                let earlier = broker.whole[..number]
                    .iter()
                    .find(|it| it.holds_metadata_log())
                    .map(|it| it.log_dir.path.clone());
                let is_listed = |config: &&crate::state::config::ServerConfig| {
                    config.data_dirs().any(|dir| dir == whole.log_dir.path)
                };
                let wanted = self
                    .config
                    .filter(is_listed)
                    .and_then(|config| config.metadata_dir());
                let other = wanted
                    .filter(|wanted| *wanted != whole.log_dir.path)
                    .or(earlier);
                let path = whole.log_dir.path.join(names::METADATA_LOG_DIR);
                other.into_iter().for_each(|other| {
                    checked.stops_broker(Problem::new(Kind::MetadataLogMisplaced { other }, &path))
                });
            }
            if self.loads_partitions_of(whole) {
                checkpoints(&whole.log_dir, checked);
                self.directories(whole, &mut homes, checked);
                let mut earlier = broker.whole[..number].iter();
                checked.problems.extend(
                    earlier.find_map(|earlier| cleaner_conflict(&whole.log_dir, &earlier.log_dir)),
                );
            }
        }
        // The checkpoints around a partition are not judged, but its start cannot be foretold without them.
        let around = broker.node.log_dirs.iter().filter(|dir| {
            broker
                .whole
                .iter()
                .all(|whole| whole.log_dir.path != dir.path)
        });
        checked
            .errors
            .extend(around.flat_map(|log_dir| log_dir.unusable_checkpoints()));
    }

    fn directories(&self, whole: &WholeLogDir, homes: &mut Homes, checked: &mut Checked) {
        let store = self.store();
        for dir in whole
            .dirs
            .iter()
            .filter(|dir| *dir != names::REMOTE_INDEX_CACHE && *dir != names::METADATA_LOG_DIR)
        {
            let path = whole.log_dir.path.join(dir);
            let Some(name) = DirName::parse(&dir.to_string_lossy()) else {
                let is_block = names::REPAIR_GUARD_BLOCKS.iter().any(|block| dir == block);
                if is_block && whole.dirs.iter().any(|dir| dir == names::REPAIR_GUARD) {
                    continue;
                }
                let kind = match () {
                    _ if is_block || dir == names::REPAIR_GUARD => Kind::RepairUnfinished,
                    _ if LogDir::exists_at(&path, store) => Kind::NestedLogDir,
                    _ => Kind::NotAPartitionName,
                };
                checked.stops_broker(Problem::new(kind, &path));
                continue;
            };
            let problem = |kind| Problem::new(kind, &path).within(Some(&name.partition));
            if matches!(name.state, DirState::Current | DirState::Future)
                && let Some(other) =
                    homes.insert((name.partition.clone(), !name.is_current()), path.clone())
                && self.are_both_kept(&name.partition, [&other, &path])
            {
                checked.stops_broker(problem(Kind::DuplicatePartition {
                    this: path.clone(),
                    other,
                }));
            }
            let bytes = || store.disk_bytes(&path);
            checked.problems.push(match name.state {
                DirState::Current => continue,
                DirState::Stray => {
                    problem(Kind::SetAside { bytes: bytes() }).causing(Consequence::None)
                }
                DirState::Future => {
                    problem(Kind::MovingIn { bytes: bytes() }).causing(Consequence::None)
                }
                DirState::Delete => {
                    let kind = Kind::AwaitsDeletion {
                        topic: name.partition.topic.clone(),
                        bytes: bytes(),
                        dir: path.clone(),
                    };
                    problem(kind).causing(Consequence::SelfHeals)
                }
            });
            if !self.broker.node.is_live() && self.checker.selection.takes(Some(&name.partition)) {
                self.unserved(&path, whole, checked);
            }
        }
    }

    /// A copy with a stale topic id, or with none, is renamed to `-stray` before it can clash with the other.
    fn are_both_kept(&self, name: &TopicPartition, dirs: [&PathBuf; 2]) -> bool {
        let node = &self.broker.node;
        let [a, b] = dirs.map(|dir| {
            Partition::read(dir, None, self.checker.reading)
                .ok()?
                .topic_id()
                .parsed()
                .copied()
        });
        let is_kept = |id: Option<_>| {
            id.is_some_and(|id| {
                node.cluster()
                    .map_or(a == b, |it| it.assigns(id, name.partition, node.id()))
            })
        };
        !node.is_kraft() || (is_kept(a) && is_kept(b))
    }

    /// A broker loads a `-delete`, `-stray` or `-future` directory like any other. Nobody reads it, so
    /// it matters only if it stops the start, or if the load destroys what may be the only copy.
    fn unserved(&self, path: &std::path::Path, whole: &WholeLogDir, checked: &mut Checked) {
        let mut partition =
            match Partition::read(path, Some(whole.log_dir.clone()), self.checker.reading) {
                Ok(partition) => partition,
                Err(error) => return checked.errors.push(error),
            };
        partition.settings_source = Some(self.broker.node.clone());
        let is_stray = partition
            .name
            .as_ref()
            .is_some_and(|name| name.state == DirState::Stray);
        let least = if is_stray {
            Consequence::LosesData
        } else {
            Consequence::RefusesToStart
        };
        let mut found = self.checker.partition(&partition);
        let matters = found
            .problems
            .into_iter()
            .filter(|problem| problem.consequence >= Some(least));
        // Nobody reads such a directory, and it may be the only copy, so it is moved and not mended.
        let other_fix = Some(Fix::MoveAside(Some(path.into())));
        checked.problems.extend(matters.map(|it| Problem {
            other_fix: other_fix.clone(),
            ..it.within(partition.topic_partition())
        }));
        checked.errors.append(&mut found.errors);
    }
}

fn checkpoints(log_dir: &LogDir, checked: &mut Checked) {
    for kind in Checkpoint::ALL {
        match log_dir.checkpoint(kind) {
            Found::Malformed(malformed) => {
                let (cause, file) = (malformed.cause.clone(), log_dir.path.join(kind.file_name()));
                checked.stops_broker(
                    Problem::new(Kind::CheckpointMalformed { cause }, &file).at(malformed.position),
                );
            }
            Found::Unreadable(error) => checked.errors.push(Error::Worded(error.to_string())),
            Found::Absent | Found::Parsed(_) => {}
        }
    }
}

fn cleaner_conflict(log_dir: &LogDir, other: &LogDir) -> Option<Problem> {
    let entries = log_dir.checkpoint(Checkpoint::Cleaner).parsed()?.iter();
    let differs = |(name, offset): &(&TopicPartition, &Offset)| {
        other
            .offset(Checkpoint::Cleaner, name)
            .is_some_and(|theirs| theirs != **offset)
    };
    let (name, _) = entries.filter(differs).min()?;
    let (kind, file) = (
        Kind::CleanerCheckpointsDiffer {
            other: other.path.clone(),
        },
        Checkpoint::Cleaner.file_name(),
    );
    Some(
        Problem::new(kind, &log_dir.path.join(file))
            .causing(Consequence::None)
            .within(Some(name)),
    )
}
