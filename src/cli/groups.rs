//! `kdump groups`.

use std::collections::HashMap;

use anyhow::ensure;
use clap::Args;

use super::Run;
use super::args::{Format, Input, Output, WITH_CSV};
use super::session::Session;
use crate::format::names::OFFSETS_TOPIC;
use crate::log::discover::Selection;
use crate::log::partition::Scope;
use crate::query::groups::{Commits, Coverage, committed};
use crate::render::coordinators::{GroupOffset, shortfall};

/// Print the offsets that consumer groups have committed, and their lag
#[derive(Args)]
#[command(after_help = "\
The CSV is what `kafka-consumer-groups --reset-offsets --from-file` reads: group,topic,partition,offset.

Examples:
  kdump groups /var/lib/kafka/data --format table
  kdump groups broker-1 broker-2 broker-3 --group billing --format csv > offsets.csv")]
pub struct Groups {
    #[command(flatten)]
    input: Input,
    /// Only this group; may be repeated
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    group: Vec<String>,
    #[command(flatten)]
    output: Output<WITH_CSV>,
}

impl Run for Groups {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let reading = &session.reading.clone();
        // --topic and --partition choose among the commits, not among the logs that hold them.
        let mut brokers = session.brokers(&self.input.paths, &Selection::default())?;
        let partitions = brokers.take_best_copies(reading);
        let sources: Vec<_> = partitions
            .iter()
            .filter(|partition| partition.topic().is_none_or(|topic| topic == OFFSETS_TOPIC))
            .collect();
        ensure!(!sources.is_empty(), "the paths hold no partition of {OFFSETS_TOPIC}");
        let mut commits = Commits::new();
        for source in sources {
            let (mut found, problems) = committed(source, &self.group, reading);
            problems.into_iter().try_for_each(|met| session.met(met, source.topic_partition()))?;
            commits.append(&mut found);
        }
        let selection = self.input.select.selection();
        commits.retain(|key, _| selection.takes(Some(&key.partition)));

        let whole = partitions.iter().filter(|partition| partition.scope == Scope::Whole);
        let by_name: HashMap<_, _> =
            whole.filter_map(|partition| Some((partition.topic_partition()?, partition))).collect();
        let mut extents = HashMap::new();
        for (key, commit) in &commits {
            if session.format == Format::Csv {
                session.csv(&[
                    &key.group,
                    &key.partition.topic,
                    &key.partition.partition.to_string(),
                    &commit.offset.to_string(),
                ])?;
                continue;
            }
            if let Some(partition) = by_name.get(&key.partition).filter(|_| !extents.contains_key(&key.partition)) {
                extents.insert(
                    &key.partition,
                    (session.carry_on(partition.extent(reading))?, partition.topic_id().parsed().copied()),
                );
            }
            // A commit for an earlier topic of the same name says nothing of this one.
            let extent = extents
                .get(&key.partition)
                .filter(|(_, id)| id.zip(commit.topic_id).is_none_or(|(ours, its)| ours == its));
            session.report(&GroupOffset { key, commit, extent: extent.and_then(|(extent, _)| *extent) })?;
        }
        session.flush()?;
        let coverage = Coverage::of(OFFSETS_TOPIC, &partitions, brokers.cluster());
        if let Some(shortfall) = shortfall(OFFSETS_TOPIC, coverage) {
            session.remark(&format!("note: {shortfall}; add the other brokers' directories to see every group"));
        }
        ensure!(
            !commits.is_empty() || (self.group.is_empty() && !selection.names_some()) || selection.shard.is_some(),
            "no committed offset matches --group, --topic and --partition"
        );
        if commits.is_empty() {
            session.remark("no group has a committed offset here");
        }
        Ok(())
    }
}
