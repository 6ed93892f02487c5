//! `kdump groups`.

use std::collections::{BTreeMap, HashSet};

use anyhow::ensure;
use clap::Args;

use super::args::{BrokerInput, Format, Output, WITH_CSV};
use super::session::{Session, Status};
use super::{Run, terminal, values};
use crate::error::Result;
use crate::format::names::OFFSETS_TOPIC;
use crate::log::discover::Selection;
use crate::log::partition::{Partition, Scope};
use crate::query::groups::standing::{Obstacle, standings};
use crate::query::groups::{Commit, Coverage, GroupPartition, Ledger, may_hold_commits};
use crate::query::transactions::Judge;
use crate::render::coordinators::shortfall;
use crate::render::groups::answer::Answer;
use crate::render::groups::{Group, GroupOffset, RemovedOffset};
use crate::state::Brokers;
use crate::state::settings::offsets_retention_ms;
use crate::types::Timestamp;

/// Say where each consumer group stands, and why one is stuck
#[derive(Args)]
#[command(after_help = "\
Give the directories of all brokers if you can: each holds only some of the groups and some of the partitions.
The CSV is what `kafka-consumer-groups --reset-offsets --from-file` reads: group,topic,partition,offset.

Examples:
  kdump groups /var/lib/kafka/data --group billing
  kdump groups broker-1 broker-2 broker-3 --group billing --format csv > offsets.csv")]
pub struct Groups {
    #[command(flatten)]
    input: BrokerInput,
    /// Only this group; may be repeated
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    group: Vec<String>,
    /// Also print the offsets that expired or were deleted, as far as the log still has them
    #[arg(long)]
    removed: bool,
    /// Look for damage in all that a group has yet to read, and not only in the next 16 MiB
    #[arg(long)]
    deep: bool,
    /// Judge timeouts and expiry from this time [default: the clock]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = values::time)]
    now: Option<Timestamp>,
    #[command(flatten)]
    output: Output<WITH_CSV>,
}

impl Run for Groups {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let (reading, selection) = (&session.reading.clone(), self.input.select.selection());
        let setup = self.input.config.read(reading)?;
        let retention_ms = offsets_retention_ms(&setup.configs);
        // --topic and --partition choose among the commits, not among the logs that hold them.
        let mut brokers = Brokers::load(&self.input.paths, &Selection::default(), &setup, reading);
        session.report_errors(&mut brokers)?;
        let partitions = brokers.take_best_copies(reading);
        ensure!(
            partitions.iter().any(may_hold_commits),
            "the paths hold no partition of {OFFSETS_TOPIC}"
        );
        let mut ledger = Ledger::read(&partitions, &self.group, reading);
        for met in std::mem::take(&mut ledger.problems) {
            session
                .carry_on(met)?
                .map_or(Ok(()), |problem| session.problem(problem))?;
        }
        ledger
            .commits
            .retain(|key, _| selection.takes(Some(&key.partition)));
        let is_narrow = !self.group.is_empty() || selection.names_some();
        let shows_removed = self.removed
            || session.format == Format::Json
            || is_narrow && session.format != Format::Csv;
        ledger
            .removed
            .retain(|key, _| selection.takes(Some(&key.partition)));

        if session.format == Format::Csv {
            let removed = ledger
                .removed
                .iter()
                .filter(|_| shows_removed)
                .map(|(key, removed)| (key, &removed.commit));
            for (GroupPartition { group, partition }, commit) in
                ledger.commits.iter().chain(removed)
            {
                session.csv(&[
                    group,
                    &partition.topic,
                    &partition.partition.to_string(),
                    &commit.offset.to_string(),
                ])?;
            }
        } else {
            let now = self.now.unwrap_or_else(values::now);
            // Damage among the coordinators only makes the judge less sure. It is for `transactions` to report.
            let (judge, _) = Judge::new(&partitions, brokers.cluster(), now, reading);
            let offsets = self.offsets(&ledger, &partitions, &judge, retention_ms, session)?;
            let removed = ledger.removed.iter().map(|(key, removed)| RemovedOffset {
                key,
                removed,
                cause: removed.cause(&key.partition.topic, judge.cluster, retention_ms),
            });
            let groups = ledger
                .busiest()
                .into_iter()
                .map(|(name, activity)| Group(name, activity));
            let groups = groups.filter(|_| selection.is_all());
            let (removed, groups) = (&Vec::from_iter(removed), &Vec::from_iter(groups));
            show(
                &Answer {
                    offsets: &offsets,
                    removed,
                    lists_removed: shows_removed,
                    groups,
                    now,
                },
                session,
            )?;
        }
        session.flush()?;
        if let Some(shortfall) = shortfall(
            OFFSETS_TOPIC,
            Coverage::of(OFFSETS_TOPIC, &partitions, brokers.cluster()),
        ) {
            session.remark(&format!(
                "note: {shortfall}; add the other brokers' directories to see every group"
            ));
        }
        if ledger.commits.is_empty() && (ledger.removed.is_empty() || !shows_removed) {
            ensure!(
                !is_narrow || selection.shard.is_some(),
                "no committed offset matches --group, --topic and --partition"
            );
            session.remark("no group has a committed offset here");
        }
        Ok(())
    }
}

impl Groups {
    /// Each commit with its standing. A partition is read once, for all of its groups.
    fn offsets<'a>(
        &self,
        ledger: &'a Ledger,
        partitions: &'a [Partition],
        judge: &Judge,
        retention_ms: Option<i64>,
        session: &mut Session,
    ) -> Result<Vec<GroupOffset<'a>>> {
        let mut readers = BTreeMap::<_, (Vec<&GroupPartition>, Vec<&Commit>)>::new();
        ledger.commits.iter().for_each(|entry| {
            readers
                .entry(&entry.0.partition)
                .or_default()
                .extend([entry])
        });
        let whole = partitions
            .iter()
            .filter(|partition| partition.scope == Scope::Whole);
        let read: Vec<_> = whole
            .filter_map(|it| Some((it, readers.get(it.topic_partition()?)?)))
            .collect();
        let reading = &session.reading.clone();
        let found = reading
            .threads
            .map(read.iter(), |(partition, (_, commits))| {
                standings(partition, commits, judge, self.deep, reading)
            });
        let mut known = BTreeMap::new();
        for ((_, (keys, _)), standings) in read.iter().zip(found) {
            known.extend(
                keys.iter()
                    .copied()
                    .zip(session.carry_on(standings)?.unwrap_or_default()),
            );
        }
        let offset = |(key, commit): (&'a GroupPartition, &'a Commit)| {
            let age = ledger.age_of(key, commit);
            let is_for_deleted_topic = judge
                .cluster
                .map(|it| commit.is_for_deleted_topic(&key.partition.topic, it));
            let (standing, expires_at) =
                (known.remove(key).flatten(), age.expires_at(retention_ms));
            GroupOffset {
                key,
                commit,
                standing,
                pending: ledger.pending.get(key).copied(),
                age,
                expires_at,
                is_for_deleted_topic,
            }
        };
        Ok(ledger.commits.iter().map(offset).collect())
    }
}

fn show(answer: &Answer, session: &mut Session) -> Result<()> {
    let mut damaged = HashSet::new();
    for offset in answer.offsets {
        let Some(Obstacle::Damage(damage)) = offset.obstacle() else {
            continue;
        };
        session.raise(Status::No);
        let is_new = damaged.insert((&offset.key.partition, damage.offsets.first));
        if is_new && session.format != Format::Text {
            session.met(Ok(damage.problem.clone()), Some(&offset.key.partition))?;
        }
    }
    if session.format == Format::Text {
        return terminal::show(session, |screen| answer.show(screen));
    }
    answer
        .offsets
        .iter()
        .try_for_each(|offset| session.report(offset))?;
    answer
        .removed
        .iter()
        .filter(|_| answer.lists_removed)
        .try_for_each(|offset| session.report(offset))?;
    answer
        .groups
        .iter()
        .try_for_each(|group| session.report(group))
}
