//! Chooses the way to recover, checks that it is safe, and makes the plan. Nothing here reads a
//! file.

use std::collections::BTreeMap;

use super::changes::{LogFiles, replace_state, rewrite_ids};
use super::disks::Disks;
use super::facts::{Condition, NodeFacts, Voters};
use super::image::Image;
use super::merge::{MergedLog, merge};
use super::outcome::{Method, NodeChanges, Note, Obstacle, Outcome, Plan, Work};
use super::snapshot;
use super::survey::{Options, Survey};
use crate::format::raft::QuorumState;
use crate::internal_topics::view::quorum::{Endpoint, Member};
use crate::rules::quorum::LogEnd;
use crate::types::{LeaderEpoch, NodeId};

/// A new snapshot must come after every copy of the old log, also those that we have not seen.
/// Their nodes then throw them away, and fetch it.
const UNSEEN_EPOCHS: i32 = 1000;
const UNSEEN_OFFSETS: i64 = 1_000_000;

/// Whether [`plan`] may have something to say. Outlines of the nodes are enough for this.
pub fn is_needed(nodes: &[NodeFacts], options: &Options) -> bool {
    let survey = Survey::of(nodes, options);
    if nodes.is_empty() {
        return false;
    }
    if options.names_nodes() {
        return true;
    }
    if !survey.has_any_log() {
        return may_have_lost_all(&survey);
    }
    !survey.in_need().is_empty()
        || nodes.iter().any(|node| survey.needs_state(node))
        || survey.members_misfit()
        || survey.replaced_voter().is_some()
}

/// Plans the recovery of one cluster, from the full facts of the nodes that were given.
pub fn plan(nodes: &[NodeFacts], options: &Options) -> Outcome {
    if !is_needed(nodes, options) {
        return Outcome::Nothing;
    }
    let renamed = with_configured_id(nodes, options);
    let survey = match &renamed {
        Some(node) => Survey::of(std::slice::from_ref(node), options),
        None => Survey::of(nodes, options),
    };
    match decide(&survey) {
        Err(obstacle) => Outcome::Blocked(obstacle),
        Ok(None) => Outcome::Nothing,
        Ok(Some(mut plan)) => {
            if let Some(node) = &renamed
                && let [only] = &mut plan.nodes[..]
            {
                only.changes.extend(rewrite_ids(node));
            }
            Outcome::Plan(plan)
        }
    }
}

/// A node that is given alone takes the id of its configuration, if `--voters` names that id.
fn with_configured_id(nodes: &[NodeFacts], options: &Options) -> Option<NodeFacts> {
    let [node] = nodes else {
        return None;
    };
    let id = node.config.as_ref()?.node_id?;
    let was_alone = Survey::of(nodes, options).stored?.ids() == [node.id];
    if id == node.id || options.voters != [id] || !was_alone {
        return None;
    }
    Some(NodeFacts { id, ..node.clone() })
}

/// Whether nodes without any log may be a cluster that has lost it, and not a part of a larger one.
fn may_have_lost_all(survey: &Survey) -> bool {
    let nodes = survey.nodes;
    if !nodes.iter().any(|node| node.has_partitions) || survey.majority_is_elsewhere() {
        return false;
    }
    let [node] = nodes else {
        return true;
    };
    match node.own_config() {
        Some(config) => config.is_only_controller(),
        // Many a healthy broker keeps its metadata log on a disk that was not given.
        None => node.is_home_known,
    }
}

fn decide(survey: &Survey) -> Result<Option<Plan>, Obstacle> {
    check_options(survey)?;
    let copies = survey.copies();
    let log = merge(&copies).map_err(|conflict| {
        let mut dirs: Vec<_> = survey.nodes.iter().map(NodeFacts::metadata_dir).collect();
        dirs.extend(survey.sources.iter().map(|source| source.path.clone()));
        Obstacle::TwoHistories {
            dirs: conflict.copies.map(|number| dirs[number].clone()),
            offset: conflict.offset,
        }
    })?;
    if is_for_correction(survey, &log) {
        return Ok(None);
    }

    let mut image = Image::of(&log, &copies);
    let mut notes = Vec::new();
    if let Some((from, to)) = survey.replaced_voter() {
        renumber(&mut image, from, to);
        notes.push(Note::Renumbered { from, to });
    }
    let disks = Disks::of(survey.nodes, &survey.options.gone);
    let method = choose_method(survey, &log, &image, &disks, &mut notes);
    let is_reassigned = method != Method::Mend || disks.need_reassigning(&image);
    let is_asked_for = survey.is_reshaped() || survey.replaced_voter().is_some();
    if !is_reassigned && !is_asked_for && !survey.members_misfit() {
        return mend(survey, &log, notes);
    }

    if let Err(obstacle) = check_all_are_here(survey, &image, is_reassigned) {
        // Beside a healthy majority, a new node catches up by itself, and the log only helps it.
        let is_optional = method == Method::Mend
            && !is_asked_for
            && !survey.options.names_nodes()
            && !survey.is_end_in_doubt()
            && !survey.in_need().is_empty();
        if is_optional {
            return mend(survey, &log, notes);
        }
        return Err(obstacle);
    }
    let voters = new_voters(survey, &image, &mut notes)?;
    if method != Method::Mend {
        fill_in(survey, &disks, &mut image, &mut notes)?;
    }
    disks.reassign(&mut image, method != Method::Mend, &mut notes);
    for node in &survey.options.gone {
        image.unregister(*node);
    }
    Ok(Some(install_snapshot(
        survey, method, &image, voters, notes,
    )))
}

fn check_options(survey: &Survey) -> Result<(), Obstacle> {
    let mut given = survey.options.gone.clone();
    given.retain(|id| survey.node(*id).is_some());
    if !given.is_empty() {
        return Err(Obstacle::GoneButGiven(given));
    }
    let mut not_given = survey.options.voters.clone();
    not_given.retain(|id| survey.node(*id).is_none());
    if !not_given.is_empty() {
        return Err(Obstacle::NewVotersNotGiven(not_given));
    }
    if !survey.voters.is_empty() && survey.future_voters().is_empty() {
        return Err(Obstacle::NoVoterLeft);
    }
    Ok(())
}

/// Whether to leave the log to the repair of one log, which corrects a flipped bit in place.
/// Another copy's batch is better than a correction, so this is only for what those cannot give.
fn is_for_correction(survey: &Survey, log: &MergedLog) -> bool {
    let mut copies = survey.copies();
    copies.retain(|copy| copy.condition != Condition::Empty);
    let is_short = copies.iter().any(|copy| copy.reached > log.end.offset);
    let lacks_batches = copies.len() == 1 || !log.holes.is_empty() || is_short;
    let mut nodes = survey.nodes.iter();
    lacks_batches && nodes.any(|node| node.log.content.corrects_itself)
}

/// The first method that works. The notes get what it costs.
fn choose_method(
    survey: &Survey,
    log: &MergedLog,
    image: &Image,
    disks: &Disks,
    notes: &mut Vec<Note>,
) -> Method {
    let has_records = !image.cluster.topics.is_empty() || !log.end.is_empty();
    if !has_records {
        return Method::Rebuild;
    }
    let mut method = Method::Mend;
    if !log.holes.is_empty() {
        notes.push(Note::Holes(log.holes.clone()));
        method = Method::Replay;
    }
    // What a snapshot covered was committed, however many voters have their last batch.
    let mut went_further = false;
    for copy in survey.copies() {
        let snapshot = copy.content.damaged_snapshot.as_ref();
        went_further |= snapshot.is_some_and(|(end, _)| *end > log.end.offset);
        went_further |= survey.is_end_in_doubt() && copy.reached > log.end.offset;
    }
    if method == Method::Mend && survey.is_end_in_doubt() && !image.has_unknown_records {
        went_further |= disks.are_ahead_of(image);
    }
    if went_further {
        notes.push(Note::EndLost(log.end.offset));
        method = Method::Replay;
    } else if method == Method::Mend && survey.is_end_in_doubt() {
        notes.push(Note::EndUnconfirmed(log.end.offset));
    }
    method
}

/// Gives the log, unchanged, to the nodes that need it. Raft stays right whatever the other nodes
/// do, as long as no voter ends with less than it once confirmed.
fn mend(survey: &Survey, log: &MergedLog, mut notes: Vec<Note>) -> Result<Option<Plan>, Obstacle> {
    let in_need = survey.in_need();
    let missing = survey.missing_voters();
    if survey.is_end_in_doubt() && !missing.is_empty() && survey.sources.is_empty() {
        if survey.majority_is_elsewhere() && !in_need.iter().any(|node| node.log.is_damaged()) {
            return Ok(None);
        }
        return Err(Obstacle::VotersNotGiven(missing));
    }
    // No node has led this epoch or voted in it, so none can be surprised by what it hears.
    let epoch = LeaderEpoch(survey.latest_epoch().0.saturating_add(1));
    let state = new_state(epoch, survey.stored.as_ref());
    let files = LogFiles::of_log(log);
    let mut nodes = Vec::new();
    for node in survey.nodes {
        let mut work = Work::QuorumState;
        let mut changes = Vec::new();
        if in_need.iter().any(|it| it.id == node.id) {
            let end = log.end.offset;
            work = Work::Log { end };
            changes = files.install_on(node);
        }
        if survey.needs_state(node) {
            changes.extend(replace_state(node, Some(&state)));
        }
        if !changes.is_empty() {
            nodes.push(NodeChanges {
                node: node.id,
                dir: node.metadata_dir(),
                work,
                changes,
            });
        }
    }
    if nodes.is_empty() {
        return Ok(None);
    }
    note_assumed_homes(survey, &nodes, &mut notes);
    Ok(Some(Plan {
        method: Method::Mend,
        nodes,
        notes,
    }))
}

fn new_state(epoch: LeaderEpoch, voters: Option<&Voters>) -> QuorumState {
    QuorumState {
        leader: None,
        epoch,
        voters: match voters {
            Some(Voters::Static(ids)) => ids.clone(),
            _ => Vec::new(),
        },
    }
}

fn note_assumed_homes(survey: &Survey, changed: &[NodeChanges], notes: &mut Vec<Note>) {
    let mut assumed: Vec<_> = changed.iter().map(|it| it.node).collect();
    assumed.retain(|id| survey.node(*id).is_some_and(|node| !node.is_home_known));
    if !assumed.is_empty() {
        notes.push(Note::HomeAssumed(assumed));
    }
}

/// A new snapshot overrules every other copy. So no voter may be left that goes on with the old
/// log, and no broker whose replicas the snapshot would misjudge.
fn check_all_are_here(survey: &Survey, image: &Image, is_reassigned: bool) -> Result<(), Obstacle> {
    let mut missing = survey.missing_voters();
    if let Some((replaced, _)) = survey.replaced_voter() {
        missing.retain(|id| *id != replaced);
    }
    if !missing.is_empty() {
        return Err(Obstacle::VotersNotGiven(missing));
    }
    if let [node] = survey.nodes
        && survey.future_voters().is_empty()
    {
        return Err(Obstacle::VotersUnknown(node.id));
    }
    let mut brokers = image.brokers();
    brokers.retain(|id| survey.node(*id).is_none() && !survey.options.gone.contains(id));
    if is_reassigned && !brokers.is_empty() {
        return Err(Obstacle::BrokersNotGiven(brokers.into_iter().collect()));
    }
    let running = survey.nodes.iter().filter(|node| node.is_running);
    let running: Vec<_> = running.map(|node| node.id).collect();
    if !running.is_empty() {
        return Err(Obstacle::Running(running));
    }
    if image.has_unknown_records || image.cluster.is_foreign() {
        return Err(Obstacle::UnknownRecords);
    }
    Ok(())
}

/// Makes up for lost records from the disks.
fn fill_in(
    survey: &Survey,
    disks: &Disks,
    image: &mut Image,
    notes: &mut Vec<Note>,
) -> Result<(), Obstacle> {
    if image.brokers().is_empty() {
        let given = survey.nodes.iter().map(|node| node.id);
        notes.push(Note::NodesAssumed(given.collect()));
    }
    disks.add_topics(image, survey.options.names_nodes(), notes)?;
    disks.doubt_retention(image, notes);
    // A node's last registration may be lost. Each registers again at its start.
    let cluster = &image.cluster;
    let registered = cluster.brokers.keys().chain(cluster.controllers.keys());
    for node in registered.copied().collect::<Vec<_>>() {
        image.unregister(node);
    }
    disks.raise_features(image, survey.is_dynamic, notes);
    disks.raise_producer_ids(image);
    let strays = survey.nodes.iter().map(|node| node.data.strays).sum();
    if strays > 0 {
        notes.push(Note::Strays(strays));
    }
    Ok(())
}

/// Hands the replicas of node `from` to node `to`, which is the same disk under a new id.
fn renumber(image: &mut Image, from: NodeId, to: NodeId) {
    if image.brokers().contains(&to) {
        return;
    }
    image.unregister(from);
    image.cluster.brokers.remove(&from);
    for topic in image.cluster.topics.values_mut() {
        for assignment in topic.partitions.values_mut() {
            let lists = [
                &mut assignment.replicas,
                &mut assignment.isr,
                &mut assignment.elr,
                &mut assignment.last_known_elr,
                &mut assignment.adding_replicas,
                &mut assignment.removing_replicas,
            ];
            for node in lists.into_iter().flatten().chain(&mut assignment.leader) {
                if *node == from {
                    *node = to;
                }
            }
        }
    }
}

/// The voters that the new log gets. `None` if nothing tells, and the configurations will.
fn new_voters(
    survey: &Survey,
    image: &Image,
    notes: &mut Vec<Note>,
) -> Result<Option<Voters>, Obstacle> {
    let replaced = survey.replaced_voter();
    let ids = match replaced {
        Some((_, new)) => vec![new],
        None => survey.future_voters(),
    };
    let mut retired = survey.voters.clone();
    retired.extend(&survey.options.gone);
    retired.retain(|id| survey.node(*id).is_none() && replaced.is_none_or(|(old, _)| old != *id));
    if !retired.is_empty() {
        notes.push(Note::Retired(retired.into_iter().collect()));
    }
    if ids.is_empty() {
        notes.push(Note::StaticAssumed);
        return Ok(None);
    }

    if survey.is_dynamic {
        let mut members = Vec::new();
        for id in &ids {
            members.push(member(survey, image, *id).ok_or(Obstacle::AddressUnknown(*id))?);
        }
        if members != survey.members() {
            notes.push(Note::DynamicVoters(ids));
        }
        return Ok(Some(Voters::Dynamic(members)));
    }
    if survey.voters.is_empty() {
        notes.push(Note::StaticAssumed);
    }
    if !survey.voters.iter().eq(&ids) {
        let mut addresses = BTreeMap::new();
        for id in &ids {
            addresses.insert(*id, static_address(survey, image, *id));
        }
        notes.push(Note::StaticVoters(addresses));
    }
    Ok(Some(Voters::Static(ids)))
}

fn member(survey: &Survey, image: &Image, id: NodeId) -> Option<Member> {
    let endpoints = endpoints(survey, image, id);
    if endpoints.is_empty() {
        return None;
    }
    Some(Member {
        node: id,
        directory: survey.node(id)?.home_id()?,
        endpoints,
    })
}

/// Where a controller listens: by its configuration, or else by the log.
fn endpoints(survey: &Survey, image: &Image, id: NodeId) -> Vec<Endpoint> {
    if let Some(config) = survey.node(id).and_then(NodeFacts::own_config)
        && !config.endpoints.is_empty()
    {
        return config.endpoints.clone();
    }
    let old_id = survey.replaced_voter().map_or(id, |(old, _)| old);
    if let Some(member) = survey.members().iter().find(|it| it.node == old_id) {
        return member.endpoints.clone();
    }
    let Some(registration) = image.cluster.controllers.get(&old_id) else {
        return Vec::new();
    };
    let listed = registration.endpoints.iter();
    listed.filter_map(|text| Endpoint::parse(text)).collect()
}

fn static_address(survey: &Survey, image: &Image, id: NodeId) -> Option<String> {
    for config in survey.nodes.iter().filter_map(NodeFacts::own_config) {
        if let Some(address) = config.static_voters.get(&id) {
            return Some(address.clone());
        }
    }
    let Endpoint { host, port, .. } = endpoints(survey, image, id).into_iter().next()?;
    if host.contains(':') {
        return Some(format!("[{host}]:{port}"));
    }
    Some(format!("{host}:{port}"))
}

/// Gives every node the same snapshot, in the place of its log.
fn install_snapshot(
    survey: &Survey,
    method: Method,
    image: &Image,
    voters: Option<Voters>,
    mut notes: Vec<Note>,
) -> Plan {
    let reached = survey.copies().iter().map(|copy| copy.reached).max();
    let end = LogEnd {
        epoch: LeaderEpoch(survey.latest_epoch().0.saturating_add(UNSEEN_EPOCHS)),
        offset: reached.unwrap_or_default() + UNSEEN_OFFSETS,
    };
    let bytes = snapshot::encode(image, voters.as_ref(), end.epoch);
    snapshot::assert_reads_back(&bytes, image);
    let files = LogFiles::of_snapshot(end, bytes);
    let mut state = None;
    if voters.is_some() {
        state = Some(new_state(end.epoch, voters.as_ref()));
    }
    let topics = &image.cluster.topics;
    let work = Work::Snapshot {
        topics: topics.len(),
        partitions: topics.values().map(|topic| topic.partitions.len()).sum(),
    };
    let mut nodes = Vec::new();
    for node in survey.nodes {
        // A broker whose log may be on another disk fetches the snapshot by itself.
        if !node.is_home_known && !survey.may_vote(node) {
            continue;
        }
        let mut changes = files.install_on(node);
        changes.extend(replace_state(node, state.as_ref()));
        nodes.push(NodeChanges {
            node: node.id,
            dir: node.metadata_dir(),
            work,
            changes,
        });
    }
    note_assumed_homes(survey, &nodes, &mut notes);
    Plan {
        method,
        nodes,
        notes,
    }
}
