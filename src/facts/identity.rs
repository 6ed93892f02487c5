//! The node, cluster and directory ids: against the configuration, each other, and the metadata log.

use super::{Checked, Whole};
use crate::error::Error;
use crate::format::meta::{Ids, MetaProperties, Mode};
use crate::format::names::{self, DirName};
use crate::log::discover::WholeLogDir;
use crate::log::log_dir::Found;
use crate::problem::{Consequence, Kind, OldIds, Problem, Severity};
use crate::state::cluster::Voter;
use crate::types::{NodeId, Uuid};

impl Whole<'_> {
    fn others(&self, whole: &WholeLogDir) -> impl Iterator<Item = &MetaProperties> {
        let others = self
            .broker
            .whole
            .iter()
            .filter(|other| other.log_dir.path != whole.log_dir.path);
        others.filter_map(|other| other.log_dir.meta.parsed())
    }

    fn voters(&self) -> &[Voter] {
        self.broker
            .node
            .metadata()
            .map_or(&[], |metadata| &metadata.cluster.voters)
    }

    /// The id that the metadata log has for a log directory of this node: as a voter, as the home of
    /// a partition that lies in it, or as the one registered directory that no other claims.
    fn old_directory_id(&self, whole: &WholeLogDir, node: NodeId) -> Option<Uuid> {
        let as_voter = self
            .voters()
            .iter()
            .find(|voter| voter.node_id == node && whole.holds_metadata_log());
        let cluster = self.broker.node.cluster();
        let by_partition = || {
            let names = whole
                .dirs
                .iter()
                .filter_map(|dir| DirName::parse(dir.to_str()?).filter(DirName::is_current));
            names
                .into_iter()
                .find_map(|name| cluster?.assignment(&name.partition)?.directory_on(node))
        };
        let unclaimed = || {
            let registered = cluster?.brokers.get(&node)?.directories.iter();
            let mut left = registered.filter(|id| {
                self.others(whole)
                    .all(|meta| meta.directory_id != Some(**id))
            });
            left.next().filter(|_| left.next().is_none()).copied()
        };
        as_voter
            .map(|voter| voter.directory_id)
            .or_else(by_partition)
            .or_else(unclaimed)
    }

    /// The ids that a log directory had, as far as anything still tells. None is ever invented.
    fn old_ids(&self, whole: &WholeLogDir) -> OldIds {
        let bytes = self
            .store()
            .read_whole(&whole.log_dir.path.join(names::META_PROPERTIES))
            .unwrap_or_default();
        let remnants = MetaProperties::remnants(&bytes);
        let only_voter = if let [only] = self.voters() {
            Some(only.node_id)
        } else {
            None
        };
        let is_only_node = self
            .broker
            .node
            .cluster()
            .is_some_and(|it| it.brokers.keys().all(|id| Some(*id) == only_voter));
        let node = (only_voter.filter(|_| is_only_node))
            .or(self.others(whole).find_map(|meta| meta.node_id))
            .or(self.config.and_then(|config| config.node_id()))
            .or(remnants.node_id);
        let sibling = self.others(whole).find_map(|meta| meta.cluster_id.clone());
        OldIds {
            node,
            cluster: self
                .checker
                .cluster_id
                .map(String::from)
                .or(sibling)
                .or(remnants.cluster_id),
            directory: node
                .and_then(|node| self.old_directory_id(whole, node))
                .or(remnants.directory_id.filter(|id| !id.is_reserved())),
        }
    }

    /// `MetaPropertiesEnsemble.verify`, and then what the quorum and the controller make of the ids.
    pub(super) fn identity(&self, whole: &WholeLogDir, checked: &mut Checked) {
        let (log_dir, node) = (&whole.log_dir, &self.broker.node);
        let problem = |kind| Problem::new(kind, &log_dir.path.join(names::META_PROPERTIES));
        let meta = match &log_dir.meta {
            Found::Parsed(meta) => meta,
            // A ZooKeeper broker writes the file anew.
            Found::Absent
                if !node.is_kraft() && !self.config.is_some_and(|config| config.is_kraft()) =>
            {
                return;
            }
            Found::Absent if whole.dirs.iter().all(|dir| dir == "lost+found") => {
                return checked.stops_broker(Problem::new(Kind::LogDirEmpty, &log_dir.path));
            }
            Found::Absent => {
                return checked.stops_broker(problem(Kind::MetaMissing {
                    old: self.old_ids(whole),
                }));
            }
            Found::Malformed(it) => {
                return checked.stops_broker(problem(Kind::MetaMalformed {
                    cause: it.cause.clone(),
                    old: self.old_ids(whole),
                }));
            }
            Found::Unreadable(error) => {
                return checked.errors.push(Error::Worded(error.to_string()));
            }
        };
        if let Some(kind) = self.refused_ids(whole, meta) {
            return checked.stops_broker(problem(kind));
        }
        let Some((stored, cluster)) = meta
            .node_id
            .zip(meta.cluster_id.clone())
            .filter(|_| !node.is_live())
        else {
            return;
        };
        // Without the configuration, the metadata log may only be a copy from another node.
        let ids = |node, directory| Ids {
            node,
            cluster: cluster.clone(),
            directory,
        };
        let registered = node
            .cluster()
            .into_iter()
            .flat_map(|cluster| &cluster.brokers);
        let registered = registered.flat_map(|(node, it)| {
            it.directories.iter().map(|id| Voter {
                node_id: *node,
                directory_id: *id,
            })
        });
        let mut owners = self
            .voters()
            .iter()
            .copied()
            .chain(registered)
            .filter(|it| Some(it.directory_id) == meta.directory_id);
        let is_only_voter = |node| {
            matches!(self.voters(), [only] if only.node_id == node) && whole.holds_metadata_log()
        };
        if let Some(old) = owners
            .clone()
            .next()
            .filter(|_| owners.all(|owner| owner.node_id != stored))
        {
            let consequence = if is_only_voter(old.node_id) {
                Consequence::RefusesToStart
            } else {
                Consequence::LosesData
            };
            let kind = Kind::NodeIdChanged {
                stored,
                old: ids(old.node_id, old.directory_id),
                is_configured: self.config.is_some(),
            };
            return checked.problems.push(problem(kind).causing(consequence));
        }
        let mut as_voter = self
            .voters()
            .iter()
            .filter(|voter| voter.node_id == stored && whole.holds_metadata_log());
        if let Some(voter) = as_voter
            .clone()
            .next()
            .filter(|_| as_voter.all(|voter| Some(voter.directory_id) != meta.directory_id))
        {
            let problem = problem(Kind::NoLongerVoter {
                old: ids(stored, voter.directory_id),
                is_alone: is_only_voter(stored),
            });
            match is_only_voter(stored) {
                true => checked.stops_broker(problem),
                false => checked
                    .problems
                    .push(problem.rated(Severity::Warning).causing(Consequence::None)),
            }
        }
    }

    fn refused_ids(&self, whole: &WholeLogDir, meta: &MetaProperties) -> Option<Kind> {
        let differ = |ours: Option<&str>, theirs: Option<&str>| {
            ours.zip(theirs)
                .is_some_and(|(ours, theirs)| ours != theirs)
        };
        if let Some((stored, configured)) = meta
            .node_id
            .zip(self.config.and_then(|it| it.node_id()))
            .filter(|(a, b)| a != b)
        {
            let old = self
                .old_ids(whole)
                .complete()
                .filter(|old| old.node == configured && meta.directory_id == Some(old.directory));
            let was_edited = self.broker.node.metadata().is_some()
                && self.old_directory_id(whole, configured) == meta.directory_id;
            return Some(Kind::NodeIdNotConfigured {
                stored,
                configured,
                old: old.filter(|_| was_edited),
            });
        }
        if differ(meta.cluster_id.as_deref(), self.checker.cluster_id) {
            return Some(Kind::ClusterIdUnexpected {
                stored: meta.cluster_id.clone()?,
                expected: self.checker.cluster_id?.into(),
            });
        }
        if let Some(id) = meta
            .directory_id
            .filter(|id| id.is_reserved() && meta.mode == Mode::Kraft)
        {
            return Some(Kind::DirectoryIdReserved {
                id,
                old: self.old_ids(whole),
            });
        }
        let earlier = self
            .broker
            .whole
            .iter()
            .map(|other| &other.log_dir)
            .take_while(|other| other.path != whole.log_dir.path);
        earlier
            .filter_map(|other| Some((other.path.clone(), other.meta.parsed()?)))
            .find_map(|(other, theirs)| {
                if differ(meta.cluster_id.as_deref(), theirs.cluster_id.as_deref()) {
                    Some(Kind::ClusterIdsDiffer { other })
                } else if meta
                    .node_id
                    .zip(theirs.node_id)
                    .is_some_and(|(ours, theirs)| ours != theirs)
                {
                    Some(Kind::NodeIdsDiffer { other })
                } else {
                    meta.directory_id
                        .filter(|id| Some(*id) == theirs.directory_id)
                        .map(|_| Kind::DirectoryIdRepeated { other })
                }
            })
    }
}
