//! `kdump groups`.

use std::collections::HashSet;

use anyhow::{bail, ensure};
use clap::Args;

use super::args::{BrokerInput, Format, Output, WITH_CSV};
use super::session::{Session, Status};
use super::{Run, terminal, values};
use crate::error::{Result, did_you_mean};
use crate::format::names::OFFSETS_TOPIC;
use crate::log::discover::Selection;
use crate::query::groups::Question;
use crate::query::groups::standing::Obstacle;
use crate::render::coordinators::shortfall;
use crate::render::groups::Group;
use crate::render::groups::answer::Answer;
use crate::state::Brokers;
use crate::state::coordinators::{Coverage, GroupPartition, Ledger, may_hold_commits};
use crate::state::copies::Copies;
use crate::state::settings::offsets_retention_ms;
use crate::types::Timestamp;

/// Say where each consumer group stands, and why one is stuck
#[derive(Args)]
#[command(after_help = "\
Give the directories of all brokers if you can: each holds only some of the groups and some of the \
partitions. The CSV is what `kafka-consumer-groups --reset-offsets --from-file` reads: \
group,topic,partition,offset.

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
        let reading = &session.reading.clone();
        let selection = self.input.select.selection();
        let setup = self.input.config.read(reading)?;
        // --topic and --partition choose among the commits, not among the logs that hold them.
        let mut brokers = Brokers::load(&self.input.paths, &Selection::default(), &setup, reading);
        session.report_errors(&mut brokers)?;
        let copies = Copies::take(&mut brokers, reading);
        ensure!(
            copies.best.iter().any(may_hold_commits),
            "The paths hold no partition of {OFFSETS_TOPIC}."
        );
        let mut paths = self.input.paths.clone();
        if paths.is_empty() {
            paths.extend(setup.configs.iter().flat_map(|config| config.data_dirs()));
        }
        let question = Question {
            brokers: &brokers,
            copies: &copies,
            paths: &paths,
            groups: &self.group,
            deep: self.deep,
            now: self.now.unwrap_or_else(values::now),
            retention_ms: offsets_retention_ms(&setup.configs),
            reading,
        };
        let (mut ledger, damaged_coordinators) = question.ledger();
        for met in std::mem::take(&mut ledger.problems) {
            if let Some(problem) = session.carry_on(met)? {
                session.problem(problem)?;
            }
        }
        let is_selected = |key: &GroupPartition| selection.takes(Some(&key.partition));
        ledger.commits.retain(|key, _| is_selected(key));
        ledger.removed.retain(|key, _| is_selected(key));

        let is_narrow = !self.group.is_empty() || selection.names_some();
        let lists_removed = match session.format {
            Format::Json => true,
            Format::Csv => self.removed,
            _ => self.removed || is_narrow,
        };
        if session.format == Format::Csv {
            write_csv(&ledger, lists_removed, session)?;
        } else {
            let mut findings = question.answer(&ledger, damaged_coordinators);
            for error in std::mem::take(&mut findings.errors) {
                session.carry_on::<()>(Err(error))?;
            }
            let mut groups = Vec::new();
            if selection.is_all() {
                for (name, activity) in ledger.busiest() {
                    groups.push(Group(name, activity));
                }
            }
            let answer = Answer {
                offsets: &findings.offsets,
                removed: &findings.removed,
                damaged_copies: &findings.damaged_copies,
                lists_removed,
                groups: &groups,
                paths: &paths,
                now: question.now,
            };
            show(&answer, session)?;
        }
        session.flush()?;

        let coverage = Coverage::of(OFFSETS_TOPIC, &copies.best, brokers.cluster());
        if let Some(shortfall) = shortfall(OFFSETS_TOPIC, coverage) {
            session.remark(&format!(
                "note: {shortfall}. Add the other brokers' directories to see every group."
            ));
        }
        let is_empty = ledger.commits.is_empty() && (ledger.removed.is_empty() || !lists_removed);
        let mut unknown = self.group.iter();
        if let Some(name) = unknown.find(|name| !ledger.groups.contains_key(*name)) {
            let all = Ledger::read(&copies.best, &[], reading);
            let near = did_you_mean(name, all.groups.keys().map(String::as_str));
            let message = format!("No committed offset matches --group {name}.{near}");
            if is_empty && selection.shard.is_none() {
                bail!(message);
            }
            session.remark(&format!("note: {message}"));
        } else if is_empty {
            ensure!(
                !is_narrow || selection.shard.is_some(),
                "No committed offset matches --group, --topic and --partition."
            );
            session.remark("No group has a committed offset here.");
        }
        Ok(())
    }
}

fn write_csv(ledger: &Ledger, lists_removed: bool, session: &mut Session) -> Result<()> {
    let mut commits: Vec<_> = ledger.commits.iter().collect();
    if lists_removed {
        for (key, removed) in &ledger.removed {
            commits.push((key, &removed.commit));
        }
    }
    for (GroupPartition { group, partition }, commit) in commits {
        let number = partition.partition.to_string();
        session.csv(&[group, &partition.topic, &number, &commit.offset.to_string()])?;
    }
    Ok(())
}

fn show(answer: &Answer, session: &mut Session) -> Result<()> {
    if !answer.damaged_copies.is_empty() {
        session.raise(Status::No);
    }
    let mut reported = HashSet::new();
    for offset in answer.offsets {
        let Some(Obstacle::Damage(damage)) = offset.obstacle() else {
            continue;
        };
        session.raise(Status::No);
        let is_new = reported.insert((&offset.key.partition, damage.offsets.first));
        // The text tells of the damage in words of its own.
        if is_new && session.format != Format::Text {
            session.met(Ok(damage.problem.clone()), Some(&offset.key.partition))?;
        }
    }
    if session.format == Format::Text {
        return terminal::show(session, |screen| answer.show(screen));
    }
    for offset in answer.offsets {
        session.report(offset)?;
    }
    for damaged in answer.damaged_copies {
        session.report(damaged)?;
    }
    if answer.lists_removed {
        for offset in answer.removed {
            session.report(offset)?;
        }
    }
    for group in answer.groups {
        session.report(group)?;
    }
    Ok(())
}
