//! `kdump restore`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::applying::{Applier, Consent};
use super::args::{Format, Output, Select, SetupArgs};
use super::session::Session;
use super::{Run, values};
use crate::plan::execution::Outlook;
use crate::plan::restore::{self, Restorer};
use crate::state::Brokers;
use crate::state::setup::Setup;

/// Bring partitions back into the topics that the cluster now has under their names
///
/// The records keep their offsets. The sources are never changed, and a partition that has records
/// is never replaced. Without --apply this prints a plan; `kdump repair --undo` takes a restore
/// back.
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump restore /var/lib/kafka/rescued/orders-*-delete --into /var/lib/kafka/data
  kdump restore backup --topic orders --into /var/lib/kafka/data --apply --undo-dir /var/lib/kafka/undo")]
pub struct Restore {
    /// A -delete or -stray directory, any other partition, or a backup of a log directory
    #[arg(required = true, value_name = "SOURCE", value_hint = ValueHint::AnyPath)]
    sources: Vec<PathBuf>,
    /// The stopped broker's log directory. Repeat it for each of the broker's disks
    #[arg(long, required = true, value_name = "LOG_DIR", value_hint = ValueHint::DirPath)]
    into: Vec<PathBuf>,
    #[command(flatten)]
    setup: SetupArgs,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    output: Output,
}

impl Run for Restore {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let reading = &session.reading.clone();
        let now = values::now();
        let setup = self.setup.read(reading)?;
        let read_target = || restore::target(&self.into, &setup, reading);

        let node = read_target()?.node;
        let log_dirs = node.log_dirs.iter().map(|it| it.path.clone()).collect();
        let mut applier = Applier::begin(&self.consent, &[], log_dirs, session)?;

        let selection = self.select.selection();
        let mut sources = Brokers::load(&self.sources, &selection, &Setup::default(), reading);
        if let Some(error) = sources.errors.pop() {
            return Err(error.into());
        }
        // The target is read again now that it is locked, and a run that was cut off is taken back.
        let target = read_target()?;
        let restorer = Restorer::new(&target, &self.into[0], &applier.execution, now, reading)?;
        let mut plan = restorer.plan(&sources)?;
        applier.take_steps(&plan, session)?;

        let taken = plan
            .steps
            .iter()
            .filter(|step| applier.execution.allows(step));
        let restored: BTreeSet<_> = taken.map(|step| step.path.clone()).collect();
        if !restored.is_empty() {
            restore::verify(read_target()?, &restored, now, &mut plan, reading);
        }
        applier.summary.is_verified = true;
        applier.show_rest(plan, session)?;
        Ok(applier.finish(Outlook::PartIsSafe, session)?)
    }
}
