//! The step that brings back the metadata log. It comes before those for the partitions, since the
//! metadata tells which partitions there are and where their replicas belong.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::survey::Target;
use crate::error::Result;
use crate::format::names::METADATA_LOG_DIR;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::plan::Plan;
use crate::plan::advice::Advice;
use crate::plan::quorum::{self, Detail, NodeFacts, Outcome};
use crate::plan::step::{Action, Step};
use crate::problem::Problem;
use crate::state::Broker;

/// Adds a step for each cluster that needs one, in the place of the plan's own steps for its
/// metadata logs. `sources` are the partitions of `--from`.
pub fn add(
    brokers: &[Broker],
    target: &Target,
    sources: &[Partition],
    plan: &mut Plan,
    reading: &Reading,
) -> Result<()> {
    let mut clusters = BTreeMap::<&str, Vec<&Broker>>::new();
    for broker in brokers {
        if let Some(id) = broker.node.cluster_id() {
            clusters.entry(id).or_default().push(broker);
        }
    }
    let mut options = quorum::Options {
        gone: target.gone.clone(),
        voters: target.voters.clone(),
        sources: Vec::new(),
    };
    for source in sources.iter().filter(|it| it.is_metadata_log()) {
        options
            .sources
            .push(quorum::gather_source(source, reading)?);
    }
    for brokers in clusters.values() {
        let outlines = gather(brokers, Detail::Outline, reading)?;
        if outlines.is_empty() || !quorum::is_needed(&outlines, &options) {
            continue;
        }
        match quorum::plan(&gather(brokers, Detail::Full, reading)?, &options) {
            Outcome::Nothing => {}
            Outcome::Blocked(obstacle) => plan.advice.push(Advice::MetadataIsBlocked(obstacle)),
            Outcome::Plan(recovery) => add_step(Arc::new(recovery), brokers, plan),
        }
    }
    Ok(())
}

fn gather(brokers: &[&Broker], detail: Detail, reading: &Reading) -> Result<Vec<NodeFacts>> {
    let mut nodes = Vec::new();
    for broker in brokers {
        nodes.extend(quorum::gather(broker, detail, reading)?);
    }
    Ok(nodes)
}

fn add_step(recovery: Arc<quorum::Plan>, brokers: &[&Broker], plan: &mut Plan) {
    let mut dirs = Vec::new();
    for log_dir in brokers.iter().flat_map(|broker| &broker.node.log_dirs) {
        dirs.push(log_dir.path.join(METADATA_LOG_DIR));
    }
    let is_of_metadata = |path: &std::path::Path| dirs.iter().any(|dir| path.starts_with(dir));
    let mut reasons: Vec<Problem> = Vec::new();
    let is_superseded = |step: &mut Step| {
        is_of_metadata(&step.path) && !matches!(step.action, Action::SetOwners(_))
    };
    for step in plan.steps.extract_if(.., is_superseded) {
        reasons.extend(step.reasons);
    }
    reasons.extend(
        plan.by_hand
            .extract_if(.., |problem| is_of_metadata(&problem.file)),
    );
    plan.advice.push(Advice::AfterRecovery(recovery.clone()));
    plan.steps.push(Step {
        path: recovery.nodes[0].dir.clone(),
        action: Action::RecoverMetadata(recovery),
        partition: None,
        reasons,
    });
}
