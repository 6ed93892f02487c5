//! Where the nodes of one run are: on this machine, in digests, or on other hosts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::check::Check;
use crate::cli::args::SetupArgs;
use crate::cli::values;
use crate::cluster::digest::{self, BadDigest, Digest};
use crate::cluster::node::MemberFacts;
use crate::error::{Error, Result};
use crate::hosts::files::{AnyPath, reaching_hosts};
use crate::hosts::server::{Answer, Asked};
use crate::hosts::{self, Host, HostPath, Service};
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::pipeline::Threads;
use crate::render::replicas::Audience;
use crate::rules::release::Release;
use crate::state::Brokers;
use crate::state::config::ServerConfig;
use crate::state::setup::Setup;
use crate::store::Store;
use crate::types::{NodeId, Position};

/// So many hosts are read at once. Each takes three pipes, and a process may have only 1,024.
const MOST_HOSTS_AT_ONCE: usize = 64;

/// The paths that lie on one other host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct OnHost {
    paths: Vec<AnyPath>,
    configs: Vec<AnyPath>,
    zookeeper_data: Vec<AnyPath>,
}

/// The request of [`Service::Check`].
#[derive(Serialize, Deserialize)]
struct CheckRequest {
    on_host: OnHost,
    /// The configurations of its nodes that lie elsewhere, each with its name and its content.
    sent_configs: Vec<(AnyPath, Vec<u8>)>,
    release: Option<Release>,
    reads_environment: bool,
    check: Check,
    max_bytes_per_second: Option<u64>,
    spares_cache: bool,
}

/// The arguments of a run, sorted by where they lie.
#[derive(Default)]
pub struct Sources {
    /// The paths on this machine that are not digests.
    pub local: Vec<PathBuf>,
    digests: Vec<PathBuf>,
    hosts: BTreeMap<Host, OnHost>,
    /// The configurations that no host reads for itself.
    pub configs: Vec<PathBuf>,
    /// ZooKeeper's directories that no host reads for itself.
    pub zookeeper_data: Vec<PathBuf>,
    /// Whether each host takes its node's settings from its own environment, as a container has
    /// them.
    pub hosts_read_environment: bool,
}

/// A digest from a file or a host. Its paths and messages start with its source.
pub struct Fetched {
    pub digest: Digest,
    pub is_file: bool,
}

impl Sources {
    /// Without paths, each configuration stands for the directories that it names.
    pub fn sort(
        paths: &[PathBuf],
        configs: &[PathBuf],
        zookeeper_data: &[PathBuf],
        store: &Store,
    ) -> Result<Self> {
        let mut sources = Self::default();
        for path in paths {
            if let Some(far) = HostPath::parse(path)? {
                let on_host = sources.hosts.entry(far.host).or_default();
                on_host.paths.push(AnyPath(far.path));
            } else if path.extension().is_some_and(|it| it == "kdump") && !store.is_dir(path) {
                sources.digests.push(path.clone());
            } else {
                sources.local.push(path.clone());
            }
        }
        for path in configs {
            match HostPath::parse(path)? {
                Some(far) if paths.is_empty() || sources.hosts.contains_key(&far.host) => {
                    let on_host = sources.hosts.entry(far.host).or_default();
                    on_host.configs.push(AnyPath(far.path));
                }
                _ => sources.configs.push(path.clone()),
            }
        }
        for path in zookeeper_data {
            if let Some(far) = HostPath::parse(path)?
                && let Some(on_host) = sources.hosts.get_mut(&far.host)
            {
                on_host.zookeeper_data.push(AnyPath(far.path));
            } else {
                sources.zookeeper_data.push(path.clone());
            }
        }
        Ok(sources)
    }

    /// Whether some node is in a digest or on another host.
    pub fn has_others(&self) -> bool {
        self.has_digests() || self.has_hosts()
    }

    /// Whether some node is on another host.
    pub fn has_hosts(&self) -> bool {
        !self.hosts.is_empty()
    }

    /// Whether some node is in a digest.
    pub fn has_digests(&self) -> bool {
        !self.digests.is_empty()
    }

    /// Reads the digests, and has the hosts check their nodes side by side. A host that fails
    /// gives an error in its place. Each of `configs` goes to the host that has its node.
    pub fn fetch(
        &self,
        check: &Check,
        configs: &[Arc<ServerConfig>],
        release: Option<Release>,
        reading: &Reading,
    ) -> Vec<Result<Fetched>> {
        let selection = &check.selection();
        let mut fetched = reading.threads.map(self.digests.iter(), |file| {
            let mut digest = read_digest(file, &reading.store)?;
            narrow(&mut digest, selection);
            set_origin(&mut digest, &format!("{}:", file.display()));
            let is_file = true;
            Ok(Fetched { digest, is_file })
        });
        let side_by_side = Threads::new(MOST_HOSTS_AT_ONCE);
        fetched.extend(side_by_side.map(self.hosts.iter(), |(host, on_host)| {
            let pace = reading.store.pace();
            let request = CheckRequest {
                on_host: on_host.clone(),
                sent_configs: configs_for(host, on_host, configs, &reading.store)?,
                release,
                reads_environment: self.hosts_read_environment,
                check: check.clone(),
                max_bytes_per_second: pace.limit(),
                spares_cache: pace.is_sparing_cache(),
            };
            let ((), bytes) = hosts::call(host, Service::Check, &request, Vec::new())?;
            let mut digest =
                Digest::decode(&bytes).map_err(|bad| Error::Worded(format!("{host}: {bad}")))?;
            set_origin(&mut digest, &host.to_string());
            let is_file = false;
            Ok(Fetched { digest, is_file })
        }));
        fetched
    }
}

/// Reads a digest's file.
fn read_digest(file: &Path, store: &Store) -> Result<Digest> {
    let source = store.open_unmapped(file)?;
    let length = source.end().0;
    let digest = match length > digest::MOST_BYTES {
        true => Err(BadDigest::TooLarge),
        false => Digest::decode(&source.copy(Position::START, length as usize)?),
    };
    digest.map_err(|bad| Error::refused(file, bad.to_string()))
}

fn set_origin(digest: &mut Digest, origin: &str) {
    for error in &mut digest.errors {
        error.insert_str(0, origin);
    }
    for node in &mut digest.nodes {
        node.facts.origin = origin.into();
    }
}

/// A digest was taken before the selection was known, so the selection applies afterwards.
fn narrow(digest: &mut Digest, selection: &Selection) {
    if selection.is_all() {
        return;
    }
    for node in &mut digest.nodes {
        let count = |facts: &MemberFacts| (facts.replicas.len() + facts.unread.len()) as u64;
        let before = count(&node.facts);
        node.facts.narrow_to(selection);
        let totals = &mut node.totals;
        totals.partitions = count(&node.facts);
        totals.skipped_partitions =
            (before - totals.partitions).saturating_add(totals.skipped_partitions);
        node.findings
            .retain(|it| it.partition.is_none() || selection.takes(it.partition.as_ref()));
    }
}

/// A configuration has passwords, so it is sent only to the host that has its node.
fn configs_for(
    host: &Host,
    on_host: &OnHost,
    configs: &[Arc<ServerConfig>],
    store: &Store,
) -> Result<Vec<(AnyPath, Vec<u8>)>> {
    if configs.is_empty() || on_host.paths.is_empty() {
        return Ok(Vec::new());
    }
    let (ids, _): (Vec<NodeId>, _) =
        hosts::call(host, Service::NodeIds, &on_host.paths, Vec::new())?;
    let mut sent = Vec::new();
    for config in configs {
        if config.node_id().is_some_and(|id| ids.contains(&id)) {
            let bytes = reaching_hosts(store).read_whole(&config.path)?;
            sent.push((AnyPath(config.path.clone()), bytes));
        }
    }
    Ok(sent)
}

/// The ids of the nodes in some paths of this machine.
pub fn node_ids(paths: &[PathBuf], reading: &Reading) -> BTreeSet<NodeId> {
    let found = Brokers::load(paths, &Selection::default(), &Setup::default(), reading);
    found.all.iter().filter_map(|it| it.node.id()).collect()
}

/// Finds the brokers of one of several sources. That none has the selected topic is no failure.
pub fn load_part(
    paths: &[PathBuf],
    selection: &Selection,
    setup: &Setup,
    reading: &Reading,
) -> Brokers {
    let mut found = Brokers::load(paths, selection, setup, reading);
    let has_no_match = selection.names_some()
        && selection.shard.is_none()
        && found.is_filtered
        && found.all.iter().all(|broker| broker.partitions.is_empty());
    if has_no_match && matches!(found.errors.last(), Some(Error::Worded(_))) {
        found.errors.pop();
    }
    found
}

/// Why nodes that came from digests or hosts cannot be judged together. Those at fault are left
/// out of `nodes`.
pub fn keep_one_cluster<T>(nodes: &mut Vec<T>, facts: impl Fn(&T) -> &MemberFacts) -> Vec<Error> {
    let mut sizes = BTreeMap::<&str, usize>::new();
    for cluster_id in nodes
        .iter()
        .filter_map(|it| facts(it).cluster_id.as_deref())
    {
        *sizes.entry(cluster_id).or_default() += 1;
    }
    let largest = sizes.values().max();
    let mut ids = nodes.iter().filter_map(|it| facts(it).cluster_id.clone());
    let cluster_id = ids.find(|id| sizes.get(id.as_str()) == largest);

    let mut errors = Vec::new();
    let mut places = BTreeMap::<NodeId, PathBuf>::new();
    nodes.retain(|node| {
        let node = facts(node);
        let place = node.named(&node.dir);
        let (Some(id), Some(own), Some(expected)) = (node.id, &node.cluster_id, &cluster_id) else {
            return true;
        };
        let reason = if own != expected {
            format!(
                "Node {id} is from another cluster: {own}, where the others have {expected}. It \
                 was not compared with them. Give the nodes of one cluster at a time."
            )
        } else if let Some(first) = places.get(&id) {
            format!(
                "Node {id} was given twice, and only {} was compared with the others. Give each \
                 node once, with all of its log directories together.",
                first.display()
            )
        } else {
            places.insert(id, place);
            return true;
        };
        errors.push(Error::refused(&place, reason));
        false
    });
    errors
}

fn plain(paths: Vec<AnyPath>) -> Vec<PathBuf> {
    paths.into_iter().map(|AnyPath(path)| path).collect()
}

/// A host's side of [`Service::NodeIds`].
pub fn answer_node_ids(asked: &Asked, reading: &Reading) -> Result<Answer> {
    let ids = node_ids(&plain(asked.body()?), reading);
    Ok(Answer::new(&ids, Vec::new()))
}

/// A host's side of [`Service::Check`].
pub fn answer_check(asked: &Asked, reading: &Reading) -> Result<Answer> {
    let request: CheckRequest = asked.body()?;
    let pace = reading.store.pace();
    if let Some(rate @ 1..) = request.max_bytes_per_second {
        pace.limit_to(rate);
    }
    if request.spares_cache {
        pace.spare_cache();
    }
    let flags = SetupArgs {
        files: plain(request.on_host.configs),
        env: request.reads_environment,
        kafka_version: request.release,
        zookeeper_data: plain(request.on_host.zookeeper_data),
    };
    let mut setup = flags.read(reading)?;
    for (AnyPath(path), bytes) in request.sent_configs {
        let config = ServerConfig::parse(&path, &bytes)?;
        setup.configs.push(Arc::new(config));
    }
    let check = request.check;
    let paths = plain(request.on_host.paths);
    let found = load_part(&paths, &check.selection(), &setup, reading);
    let digest = check.digest(&found, Audience::Operator, values::now(), reading)?;
    let bytes = digest
        .encode()
        .map_err(|bad| Error::Worded(bad.to_string()))?;
    Ok(Answer::new(&(), bytes))
}
