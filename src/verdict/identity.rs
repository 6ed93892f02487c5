//! The node, cluster and directory ids: against the configuration, each other, and the metadata
//! log.

use crate::facts::NodeFacts;
use crate::facts::log_dirs::LogDirFacts;
use crate::facts::small_file::SmallFile;
use crate::format::meta::{Ids, MetaProperties, Mode};
use crate::format::names;
use crate::problem::{Consequence, Kind, OldIds, Problem, Severity};
use crate::rules::release::{Change, Release};
use crate::state::cluster::Voter;
use crate::types::{NodeId, Uuid};

/// `MetaPropertiesEnsemble.verify` for the log directory with this number, and then what the quorum
/// and the controller make of its ids.
pub(super) fn judge(node: &NodeFacts, number: usize, release: Release) -> Option<Problem> {
    let identity = Identity {
        node,
        log_dir: &node.log_dirs[number],
        earlier: &node.log_dirs[..number],
        release,
    };
    identity.judge()
}

struct Identity<'a> {
    node: &'a NodeFacts,
    log_dir: &'a LogDirFacts,
    earlier: &'a [LogDirFacts],
    release: Release,
}

impl Identity<'_> {
    fn problem(&self, kind: Kind) -> Problem {
        Problem::new(kind, &self.log_dir.path.join(names::META_PROPERTIES))
    }

    fn judge(&self) -> Option<Problem> {
        let log_dir = self.log_dir;
        let kind = match &log_dir.meta {
            SmallFile::Unreadable => return None,
            // A ZooKeeper broker writes the file anew.
            SmallFile::Absent if !self.node.is_kraft() => return None,
            SmallFile::Malformed(_) if log_dir.has_empty_meta && !self.node.is_kraft() => {
                return None;
            }
            SmallFile::Absent if !log_dir.has_directories => {
                return Some(Problem::new(Kind::LogDirEmpty, &log_dir.path).stopping());
            }
            SmallFile::Absent => Kind::MetaMissing {
                old: self.old_ids(),
            },
            SmallFile::Malformed(malformed) => Kind::MetaMalformed {
                cause: malformed.cause.clone(),
                old: self.old_ids(),
            },
            SmallFile::Parsed(meta) => match self.refused_ids(meta) {
                Some(kind) => kind,
                None => return self.against_metadata(meta),
            },
        };
        Some(self.problem(kind).stopping())
    }

    /// The `meta.properties` of the node's other log directories.
    fn others(&self) -> impl Iterator<Item = &MetaProperties> {
        let others = self
            .node
            .log_dirs
            .iter()
            .filter(|other| other.path != self.log_dir.path);
        others.filter_map(|other| other.meta.parsed())
    }

    fn voters(&self) -> &[Voter] {
        match &self.node.metadata {
            Some(metadata) => &metadata.voters,
            None => &[],
        }
    }

    fn configured_node(&self) -> Option<NodeId> {
        self.node.config.as_ref()?.node_id
    }

    /// The id that the metadata log has for this log directory: as a voter, as the home of a
    /// partition that lies in it, or as the one registered directory that no other claims.
    fn old_directory_id(&self, node: NodeId) -> Option<Uuid> {
        if self.log_dir.holds_metadata_log
            && let Some(voter) = self.voters().iter().find(|voter| voter.node_id == node)
        {
            return Some(voter.directory_id);
        }
        if let Some(id) = self.log_dir.ids_by_partitions.get(&node) {
            return Some(*id);
        }
        let mut unclaimed = self.node.metadata.as_ref()?.brokers.get(&node)?.clone();
        unclaimed.retain(|id| self.others().all(|meta| meta.directory_id != Some(*id)));
        match unclaimed[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// The node of a cluster that has only one.
    fn only_node(&self) -> Option<NodeId> {
        let metadata = self.node.metadata.as_ref()?;
        match metadata.voters[..] {
            [only] if metadata.brokers.keys().eq([&only.node_id]) => Some(only.node_id),
            _ => None,
        }
    }

    /// The ids that the log directory had, as far as anything still tells. None is ever invented.
    fn old_ids(&self) -> OldIds {
        let remnants = self
            .log_dir
            .remnants
            .as_ref()
            .or(self.log_dir.meta.parsed());
        let node = self
            .only_node()
            .or(self.others().find_map(|meta| meta.node_id))
            .or(self.configured_node())
            .or(remnants.and_then(|meta| meta.node_id));
        let expected = self.node.expected_cluster_id.as_ref();
        let cluster = expected
            .map(|expected| expected.id.clone())
            .or(self.others().find_map(|meta| meta.cluster_id.clone()))
            .or(remnants.and_then(|meta| meta.cluster_id.clone()));
        let mut directory = node.and_then(|node| self.old_directory_id(node));
        if directory.is_none() {
            directory = remnants
                .and_then(|meta| meta.directory_id)
                .filter(|id| !id.is_reserved());
        }
        if directory.is_none()
            && self.node.is_kraft()
            && !self.release.may_have(Change::DirectoryIds)
        {
            directory = Some(Ids::NO_DIRECTORY);
        }
        OldIds {
            node,
            cluster,
            directory,
        }
    }

    /// Why the node exits on a file that parses.
    fn refused_ids(&self, meta: &MetaProperties) -> Option<Kind> {
        let config = self.node.config.as_ref();
        if meta.mode == Mode::Kraft && config.is_some_and(|config| config.is_zookeeper) {
            return Some(Kind::KraftDirectory);
        }
        if let (Some(stored), Some(configured)) = (meta.node_id, self.configured_node())
            && stored != configured
        {
            return Some(Kind::NodeIdNotConfigured {
                stored,
                configured,
                name: config?.node_id_name.clone(),
                old: self.ids_before_edit(meta, configured),
            });
        }
        if let (Some(stored), Some(expected)) = (&meta.cluster_id, &self.node.expected_cluster_id)
            && *stored != expected.id
        {
            let stored = stored.clone();
            let variable = expected.variable.clone();
            let expected = expected.id.clone();
            let dir = self.log_dir.path.clone();
            return Some(match self.node.mode {
                Some(Mode::Zookeeper) => Kind::ZookeeperOfOtherCluster {
                    stored,
                    expected,
                    dir,
                },
                _ => Kind::ClusterIdUnexpected {
                    variable,
                    stored,
                    expected,
                    dir,
                },
            });
        }
        if let Some(id) = meta.directory_id
            && id.is_reserved()
            && meta.mode == Mode::Kraft
        {
            return Some(Kind::DirectoryIdReserved {
                id,
                old: self.old_ids(),
            });
        }
        self.earlier
            .iter()
            .find_map(|other| disagreement(meta, other))
    }

    /// The right ids, if the metadata log shows that it is the file's node id that was changed.
    fn ids_before_edit(&self, meta: &MetaProperties, configured: NodeId) -> Option<Ids> {
        let directory = meta.directory_id?;
        let old = self.old_ids().complete()?;
        let was_edited = old.node == configured
            && old.directory == directory
            && self.old_directory_id(configured) == Some(directory);
        if was_edited { Some(old) } else { None }
    }

    /// The node starts with these ids, and may then be a stranger to its own cluster.
    fn against_metadata(&self, meta: &MetaProperties) -> Option<Problem> {
        let metadata = self.node.metadata.as_ref()?;
        let stored = meta.node_id?;
        let cluster = meta.cluster_id.clone()?;
        if self.node.is_live {
            return None;
        }
        let ids = |voter: &Voter| Ids {
            node: voter.node_id,
            cluster,
            directory: voter.directory_id,
        };
        let is_only_voter = |node| {
            self.log_dir.holds_metadata_log
                && matches!(self.voters(), [only] if only.node_id == node)
        };

        let mut owners = metadata.voters.clone();
        for (node, directories) in &metadata.brokers {
            owners.extend(directories.iter().map(|id| Voter {
                node_id: *node,
                directory_id: *id,
            }));
        }
        owners.retain(|owner| Some(owner.directory_id) == meta.directory_id);
        if let Some(owner) = owners.first()
            && owners.iter().all(|owner| owner.node_id != stored)
        {
            let problem = self.problem(Kind::NodeIdChanged {
                stored,
                old: ids(owner),
                is_configured: self.node.config.is_some(),
            });
            if is_only_voter(owner.node_id) {
                return Some(problem.stopping());
            }
            return Some(problem.causing(Consequence::LosesData));
        }

        let mut seats = metadata.voters.clone();
        seats.retain(|voter| voter.node_id == stored);
        let has_seat = seats
            .iter()
            .any(|voter| Some(voter.directory_id) == meta.directory_id);
        if has_seat || !self.log_dir.holds_metadata_log {
            return None;
        }
        let is_alone = is_only_voter(stored);
        let problem = self.problem(Kind::NoLongerVoter {
            old: ids(seats.first()?),
            is_alone,
        });
        if is_alone {
            return Some(problem.stopping());
        }
        Some(problem.rated(Severity::Warning).causing(Consequence::None))
    }
}

/// Why two log directories cannot be those of one node.
fn disagreement(ours: &MetaProperties, other: &LogDirFacts) -> Option<Kind> {
    fn differ<T: PartialEq>(ours: &Option<T>, theirs: &Option<T>) -> bool {
        ours.is_some() && theirs.is_some() && ours != theirs
    }
    let theirs = other.meta.parsed()?;
    let other = other.path.clone();
    if differ(&ours.cluster_id, &theirs.cluster_id) {
        Some(Kind::ClusterIdsDiffer { other })
    } else if differ(&ours.node_id, &theirs.node_id) {
        Some(Kind::NodeIdsDiffer { other })
    } else if ours.directory_id.is_some() && ours.directory_id == theirs.directory_id {
        Some(Kind::DirectoryIdRepeated { other })
    } else {
        None
    }
}
