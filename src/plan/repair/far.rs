//! Reading a node that lies on another host. The kdump there reads the logs, and sends what it
//! finds.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::target::Target;
use crate::cluster::node::{MemberFacts, Node};
use crate::error::{Error, Result};
use crate::facts::owners::User;
use crate::facts::{Checker, Sightings};
use crate::format::names::Checkpoint;
use crate::hosts::files::AnyPath;
use crate::hosts::server::{Answer, Asked};
use crate::hosts::{self, Host, HostPath, Service};
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::log::partition::Partition;
use crate::plan::salvage::remains::Remains;
use crate::problem::{Fix, Problem};
use crate::rules::release::Release;
use crate::state::config::ServerConfig;
use crate::state::setup::Setup;
use crate::state::{Broker, Brokers};
use crate::types::Timestamp;
use crate::verdict::Diagnosis;

#[derive(Serialize, Deserialize)]
enum Request {
    /// Verify one node. The reply is a [`Verified`].
    Verify(Box<Verify>),
    /// Read one partition of a node that was verified. The reply is its [`Remains`].
    Remains {
        dir: AnyPath,
        copy: usize,
        /// Whether its checkpointed start counts, and was not found to be false.
        has_log_start: bool,
        seen: Option<serde_json::Value>,
    },
}

#[derive(Serialize, Deserialize)]
struct Verify {
    /// The log directories that were asked for as a whole.
    log_dirs: Vec<AnyPath>,
    /// The partitions to verify, in the order of the reply.
    partitions: Vec<AnyPath>,
    topics: Vec<String>,
    partition_numbers: Vec<i32>,
    /// The node's own configuration, with its name.
    config: Option<(AnyPath, Vec<u8>)>,
    zookeeper_data: Vec<AnyPath>,
    release: Option<Release>,
    deep: bool,
    cluster_id: Option<String>,
    /// The broker's user, and its groups.
    user: Option<(u32, Vec<u32>)>,
    now: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Verified {
    diagnosis: Diagnosis,
    facts: MemberFacts,
}

/// The host that a broker lies on. `None` if it lies on this machine.
pub fn host_of(broker: &Broker) -> Option<Host> {
    let log_dir = broker.node.log_dirs.first().map(|log_dir| &log_dir.path);
    let dir = log_dir.or(broker.partitions.first().map(|it| &it.dir))?;
    Some(HostPath::parse(dir).ok()??.host)
}

/// A path as its host names it.
fn on_host(host: &Host, url: &Path) -> Result<AnyPath> {
    match HostPath::parse(url)? {
        Some(far) if far.host == *host => Ok(AnyPath(far.path)),
        _ => {
            let reason =
                format!("This is of the same node as a directory on {host}. Give each node once.");
            Err(Error::refused(url, reason))
        }
    }
}

/// Has a host verify one of its nodes. The problems name their files by URL.
pub fn verify(
    host: &Host,
    broker: &Broker,
    target: &Target,
    reading: &Reading,
) -> Result<(Diagnosis, MemberFacts)> {
    let mut request = Verify {
        log_dirs: Vec::new(),
        partitions: Vec::new(),
        topics: target.selection.topics.clone(),
        partition_numbers: target.selection.partitions.clone(),
        config: None,
        zookeeper_data: Vec::new(),
        release: target.setup.release,
        deep: target.deep,
        cluster_id: target.cluster_id.clone(),
        user: target.user.clone().map(|user| (user.id, user.groups)),
        now: target.now,
    };
    for whole in &broker.whole {
        request.log_dirs.push(on_host(host, &whole.log_dir.path)?);
    }
    for partition in &broker.partitions {
        request.partitions.push(on_host(host, &partition.dir)?);
    }
    for dir in &target.setup.zookeeper_data {
        request.zookeeper_data.extend(on_host(host, dir));
    }
    if let Some(config) = broker.node.own_config()
        && reading.store.exists(&config.path)
    {
        let bytes = reading.store.read_whole(&config.path)?;
        request.config = Some((AnyPath(config.path.clone()), bytes));
    }

    let request = Request::Verify(Box::new(request));
    let (mut verified, _): (Verified, _) =
        hosts::call(host, Service::Survey, &request, Vec::new())?;
    let diagnosis = &mut verified.diagnosis;
    if diagnosis.partitions.len() != broker.partitions.len() {
        return Err(Error::Worded(format!(
            "{host}: The reply is about other partitions."
        )));
    }
    for checked in diagnosis
        .partitions
        .iter_mut()
        .chain([&mut diagnosis.general])
    {
        for problem in &mut checked.problems {
            name_by_url(problem, host);
        }
        for error in &mut checked.errors {
            *error = Error::Worded(format!("{host}{error}"));
        }
    }
    verified.facts.origin = host.to_string();
    Ok((verified.diagnosis, verified.facts))
}

fn name_by_url(problem: &mut Problem, host: &Host) {
    if problem.file.is_absolute() {
        problem.file = host.url_of(&problem.file);
    }
    match problem.fix() {
        Fix::MoveAside(Some(dir)) => {
            problem.other_fix = Some(Fix::MoveAside(Some(host.url_of(&dir))))
        }
        Fix::GiveTo { user, group, dir } => {
            let dir = host.url_of(&dir);
            problem.other_fix = Some(Fix::GiveTo { user, group, dir });
        }
        _ => {}
    }
}

/// What is left of a partition on another host. `None` if it lies on this machine, or has no files.
pub fn remains(
    partition: &Partition,
    copy: usize,
    seen: Option<&Sightings>,
) -> Result<Option<Remains>> {
    let Some(far) = HostPath::parse(&partition.dir)? else {
        return Ok(None);
    };
    if partition.segments.is_empty() {
        return Ok(None);
    }
    let request = Request::Remains {
        dir: AnyPath(far.path),
        copy,
        has_log_start: partition.checkpoint(Checkpoint::LogStart).is_some(),
        seen: seen.map(|seen| serde_json::json!(seen)),
    };
    let (remains, _): (Remains, _) = hosts::call(&far.host, Service::Survey, &request, Vec::new())?;
    if !remains.can_be_of(partition, copy) {
        let path = partition.dir.clone();
        return Err(Error::Changed { path });
    }
    Ok(Some(remains))
}

/// A host's side of [`Service::Survey`].
#[derive(Default)]
pub struct Surveyor {
    /// The partitions as they were last verified, by their directories.
    verified: HashMap<PathBuf, Partition>,
}

impl Surveyor {
    /// Reads, and changes nothing.
    pub fn answer(&mut self, asked: &Asked, reading: &Reading) -> Result<Answer> {
        match asked.body()? {
            Request::Verify(request) => {
                Ok(Answer::new(&self.verify(*request, reading)?, Vec::new()))
            }
            Request::Remains {
                dir: AnyPath(dir),
                copy,
                has_log_start,
                seen,
            } => {
                let Some(mut partition) = self.verified.get(&dir).cloned() else {
                    return Err(Error::Changed { path: dir });
                };
                if !has_log_start {
                    partition = partition.without_log_start();
                }
                let seen: Option<Sightings> = seen.and_then(|it| serde_json::from_value(it).ok());
                let remains = Remains::of(&partition, copy, seen.as_ref(), reading)?;
                Ok(Answer::new(&remains, Vec::new()))
            }
        }
    }

    fn verify(&mut self, request: Verify, reading: &Reading) -> Result<Verified> {
        let plain =
            |paths: Vec<AnyPath>| -> Vec<PathBuf> { paths.into_iter().map(|it| it.0).collect() };
        let mut setup = Setup {
            release: request.release,
            zookeeper_data: plain(request.zookeeper_data),
            ..Setup::default()
        };
        if let Some((AnyPath(path), bytes)) = &request.config {
            setup
                .configs
                .push(Arc::new(ServerConfig::parse(path, bytes)?));
        }
        let selection = Selection {
            topics: request.topics,
            partitions: request.partition_numbers,
            ..Selection::default()
        };
        let wanted = plain(request.partitions);
        let mut paths = plain(request.log_dirs);
        let whole = paths.clone();
        for dir in &wanted {
            if !whole.iter().any(|log_dir| dir.starts_with(log_dir)) {
                paths.push(dir.clone());
            }
        }

        // The caller has listed the same directories, and reports what cannot be read of them.
        let found = Brokers::load(&paths, &selection, &setup, reading);
        let changed = |path: &Path| Error::Changed { path: path.into() };
        let Ok([mut broker]) = <[Broker; 1]>::try_from(found.all) else {
            return Err(changed(
                paths.first().map_or(Path::new(""), PathBuf::as_path),
            ));
        };
        for partition in broker.partitions.drain(..) {
            self.verified.insert(partition.dir.clone(), partition);
        }
        for dir in &wanted {
            let partition = self.verified.get(dir).ok_or_else(|| changed(dir))?;
            broker.partitions.push(partition.clone());
        }

        let user = request.user.map(|(id, groups)| User { id, groups });
        let checker = Checker {
            deep: request.deep,
            cluster_id: request.cluster_id.as_deref(),
            user: user.as_ref(),
            ..Checker::new(reading, request.now, &selection)
        };
        let (mut diagnosis, mut node) = Node::check(&checker, &broker);
        diagnosis.general.errors.extend(node.read_keys(reading));
        Ok(Verified {
            diagnosis,
            facts: node.facts,
        })
    }
}
