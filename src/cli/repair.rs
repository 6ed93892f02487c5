//! `kdump repair`.

mod freeing;

use std::path::PathBuf;

use clap::{Args, ValueHint};
use freeing::Free;

use super::applying::{Applier, Consent, Printer};
use super::args::{BrokerInput, Format, Output};
use super::meter::Meter;
use super::session::{Session, Status};
use super::verify::Expected;
use super::{Run, values};
use crate::log::Reading;
use crate::plan::repair::{self, Target};
use crate::render::repair::Undone;
use crate::state::Broker;
use crate::types::NodeId;

/// Put right what verify finds, in a way that can be taken back
///
/// Give all nodes of a cluster, and each replica gets every record that survives on any of them.
/// Without --apply this prints a numbered plan and changes nothing. What is replaced moves into the
/// undo directory.
#[derive(Args)]
#[command(
    mut_arg("paths", |paths| paths.required_unless_present("undo")),
    after_help = "\
Examples:
  kdump repair --config /etc/kafka/server.properties
  kdump repair /mnt/node-1 /mnt/node-2 /mnt/node-3 --apply --undo-dir /mnt/undo
  kdump repair /var/lib/kafka/data --from /mnt/backup --apply --undo-dir /var/lib/kafka/undo
  kdump repair ssh://kafka-1/data ssh://kafka-2/data ssh://kafka-3/data
  kdump repair --undo /var/lib/kafka/undo"
)]
pub struct Repair {
    #[command(flatten)]
    input: BrokerInput,
    /// Take lost batches from this copy of a partition or a log directory; may be repeated
    #[arg(long, value_name = "REPLICA", value_hint = ValueHint::AnyPath)]
    from: Vec<PathBuf>,
    /// Also decompress and parse every record, and take out the batches that cannot be read
    #[arg(long)]
    deep: bool,
    /// The replicas that were not given are gone for good, so nothing can be fetched from them
    #[arg(long)]
    replicas_gone: bool,
    /// These nodes are gone for good: take them out of the quorum and of every partition
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    gone: Vec<NodeId>,
    /// The controllers that vote from now on; each of them must be given
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    voters: Vec<NodeId>,
    #[command(flatten)]
    free: Free,
    #[command(flatten)]
    expected: Expected,
    #[command(flatten)]
    consent: Consent,
    /// Take back the repair, restore or erasure whose journal is in this directory
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    #[arg(conflicts_with_all = ["paths", "config", "from", "apply"])]
    undo: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Repair {
    fn target(&self, reading: &Reading) -> anyhow::Result<Target> {
        Ok(Target {
            paths: self.input.paths.clone(),
            selection: self.input.select.selection(),
            setup: self.input.config.read(reading)?,
            from: self.from.clone(),
            deep: self.deep,
            cluster_id: self.expected.cluster_id.clone(),
            user: self.expected.user(reading)?,
            replicas_gone: self.replicas_gone,
            gone: self.gone.clone(),
            voters: self.voters.clone(),
            now: values::now(),
        })
    }
}

impl Run for Repair {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        if let Some(undo_dir) = &self.undo {
            return Ok(session.report(&Undone(&crate::plan::site::undo(undo_dir)?))?);
        }
        session.reading.store = crate::hosts::files::reaching_hosts(&session.reading.store);
        let reading = &session.reading.clone();
        let target = self.target(reading)?;
        let mut applier = Applier::of(repair::begin(&target, self.consent.given(), reading)?);
        let room = (self.free).make_room(&self.input, &self.consent, &mut applier, session)?;
        let meter = |brokers: &[Broker]| {
            Meter::over(brokers.iter().flat_map(|it| &it.partitions), &reading.store)
        };
        let execution = &mut applier.execution;
        let outcome = repair::run(&target, execution, &mut Printer(session), &meter, reading)?;
        if outcome.is_worse {
            session.raise(Status::Failed);
        }
        applier.summary.is_worse = outcome.is_worse;
        applier.summary.is_cluster = outcome.nodes > 1;
        applier.summary.is_verified = true;
        applier.summary.may_take_copies = true;
        applier.show_rest(outcome.left, session)?;
        applier.show_rest(room, session)?;
        Ok(applier.finish(outcome.outlook, session)?)
    }
}
