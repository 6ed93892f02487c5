//! `kdump restore`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::{Args, ValueHint};

use super::applying::{Applier, Consent};
use super::args::{Format, Output, Select};
use super::repair::show_problems;
use super::session::Session;
use super::{Run, values};
use crate::diagnose::Checker;
use crate::log::Reading;
use crate::log::discover::{Selection, discover_log_dirs};
use crate::plan::restore::Restorer;
use crate::problem::{Kind, Problem};
use crate::state::config::ServerConfig;
use crate::state::{Broker, Brokers};

/// Bring partitions back into the topics that the cluster now has under their names
///
/// The records keep their offsets. The sources are never changed, and a partition that has records is
/// never replaced. Without --apply this prints a plan; `kdump repair --undo` takes a restore back.
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump restore /var/lib/kafka/rescued/orders-*-delete --into /var/lib/kafka/data
  kdump restore backup --topic orders --into /var/lib/kafka/data --apply --undo-dir /var/lib/kafka/undo")]
pub struct Restore {
    /// A -delete or -stray directory, any other partition, or a backup of a log directory
    #[arg(required = true, value_name = "SOURCE", value_hint = ValueHint::AnyPath)]
    sources: Vec<PathBuf>,
    /// The stopped broker's log directory
    #[arg(long, value_name = "LOG_DIR", value_hint = ValueHint::DirPath)]
    into: PathBuf,
    /// That broker's server.properties, for its retention and a metadata log on another disk
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    output: Output,
}

impl Restore {
    /// The broker of `--into`, with the other log directories that its configuration names.
    fn target(&self, reading: &Reading) -> anyhow::Result<Broker> {
        let config = self
            .config
            .as_deref()
            .map(|path| ServerConfig::read(path, &reading.store))
            .transpose()?;
        let identity = |dir: &PathBuf| reading.store.stat(dir).ok().map(|stat| stat.identity);
        let others = config
            .iter()
            .flat_map(ServerConfig::data_dirs)
            .filter(|dir| identity(dir).is_some_and(|it| Some(it) != identity(&self.into)));
        let dirs: Vec<_> = [self.into.clone()].into_iter().chain(others).collect();
        let mut found = Brokers::join(
            discover_log_dirs(&dirs, &Selection::default(), reading),
            true,
            config.map(Into::into),
            reading,
        );
        found.errors.pop().map_or(Ok(()), Err)?;
        let broker = found
            .all
            .pop()
            .filter(|broker| broker.node.log_dirs[0].meta.parsed().is_some());
        let broker = broker.with_context(|| {
            format!(
                "{}: this is no log directory with a sound meta.properties",
                self.into.display()
            )
        })?;
        broker.node.log_dirs[0]
            .unusable_checkpoints()
            .next()
            .map_or(Ok(()), Err)?;
        Ok(broker)
    }
}

impl Run for Restore {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let (reading, now) = (&session.reading.clone(), values::now());
        let log_dirs = self
            .target(reading)?
            .node
            .log_dirs
            .iter()
            .map(|log_dir| log_dir.path.clone())
            .collect();
        let mut applier = Applier::begin(&self.consent, &[], log_dirs)?;
        let mut sources = Brokers::find(&self.sources, &self.select.selection(), None, reading);
        sources.errors.pop().map_or(Ok(()), Err)?;
        let partitions = sources
            .all
            .iter()
            .flat_map(|broker| broker.partitions.clone())
            .collect();
        let restorer = Restorer {
            target: &self.target(reading)?,
            log_dir: &self.into,
            now,
            reading,
            is_restored: &|dir| applier.has_filled(dir),
        };
        let mut plan = restorer.plan(&sources, partitions)?;
        ensure!(
            plan.done + plan.steps.len() + plan.advice.len() > 0,
            "the sources hold only Kafka's internal topics, which belong to the old cluster and are never restored"
        );
        let (due, held_back): (Vec<_>, Vec<_>) = std::mem::take(&mut plan.steps)
            .into_iter()
            .partition(|step| applier.takes(step, &[]));
        applier.take(&due.iter().collect::<Vec<_>>(), session)?;
        applier.list(&held_back, session)?;

        let mut target = self.target(reading)?;
        target
            .partitions
            .retain(|partition| due.iter().any(|step| step.path == partition.dir));
        let selection = &Selection::default();
        let checker = Checker {
            reading,
            deep: false,
            now,
            selection,
            config_is_its_own: false,
            cluster_id: None,
            user: None,
        };
        let checked = if due.is_empty() {
            Vec::new()
        } else {
            checker.broker(&target).partitions
        };
        let left: Vec<Problem> = checked
            .iter()
            .flat_map(|it| it.alarms())
            .filter(|it| it.kind != Kind::RepairUnfinished)
            .cloned()
            .collect();
        show_problems(&left, session)?;
        checked
            .into_iter()
            .flat_map(|it| it.errors)
            .try_for_each(|error| session.carry_on::<()>(Err(error)).map(drop))?;
        for advice in &plan.advice {
            if session.format != Format::Json {
                session.text("")?;
            }
            super::terminal::report(session, advice)?;
        }
        applier.summary.unfixed = left.len()
            + plan
                .advice
                .iter()
                .filter(|advice| advice.is_blocking())
                .count();
        Ok(applier.finish(false, session)?)
    }
}
