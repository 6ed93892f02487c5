//! `kdump salvage`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};

use super::args::{Format, Output};
use super::session::{Session, Status};
use super::{Run, values};
use crate::disk::OutDir;
use crate::error::{Error, Result};
use crate::format::meta::Mode;
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::log::partition::{Partition, Scope};
use crate::plan::salvage::copy::{Copied, Options};
use crate::plan::salvage::{Given, Plan};
use crate::render::salvage::{Step, Summary};
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::state::Brokers;

/// Write a sound copy of a damaged partition
///
/// Keeps every sound batch, repairs what the checksums prove, and reports what is lost; the exit
/// status is then 1. The original is never changed.
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump salvage /var/lib/kafka/data/orders-0 --dry-run
  kdump salvage /var/lib/kafka/data/orders-0 --out /var/lib/kafka/salvaged/orders-0
  kdump salvage data/orders-0 --from backup/orders-0 --damaged-only --out replacements")]
pub struct Salvage {
    /// The damaged partition's directory
    #[arg(value_name = "PARTITION_DIR", value_hint = ValueHint::DirPath)]
    dir: PathBuf,
    /// The new or empty directory that becomes the copy, outside every log directory
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, required_unless_present = "dry_run")]
    out: Option<PathBuf>,
    /// Fill what is lost from this copy of the partition; may be repeated
    #[arg(long, value_name = "REPLICA_DIR", value_hint = ValueHint::DirPath)]
    from: Vec<PathBuf>,
    /// Write only the files that replace damaged ones
    #[arg(long)]
    damaged_only: bool,
    /// Save the bytes that are left out in this new or empty directory
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    keep_unreadable: Option<PathBuf>,
    /// Print the plan, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The topic's index.interval.bytes
    #[arg(long, value_name = "SIZE", default_value_t = DEFAULT_INTERVAL_BYTES, value_parser = values::size)]
    index_interval_bytes: u64,
    #[command(flatten)]
    output: Output,
}

fn one_partition(dir: &Path, session: &mut Session) -> Result<Partition> {
    let mut brokers = Brokers::find(&[dir.into()], &Selection::default(), None, &session.reading);
    brokers.errors.pop().map_or(Ok(()), Err)?;
    session.report_errors(&mut brokers)?;
    let first = brokers
        .all
        .into_iter()
        .flat_map(|broker| broker.partitions)
        .next();
    first
        .filter(|partition| partition.scope == Scope::Whole && partition.dir == dir)
        .ok_or_else(|| {
            Error::refused(
                dir,
                "not a partition's directory; salvage takes one, such as orders-0",
            )
        })
}

impl Run for Salvage {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let (reading, inputs) = (&session.reading.clone(), || {
            [&self.dir]
                .into_iter()
                .chain(&self.from)
                .map(PathBuf::as_path)
        });
        let copies = inputs()
            .map(|dir| one_partition(dir, session))
            .collect::<Result<Vec<_>>>()?;
        let check = |dir: &Option<PathBuf>, other: &Option<PathBuf>| {
            dir.as_ref()
                .map(|dir| OutDir::check(dir, inputs().chain(other.as_deref())))
                .transpose()
        };
        let (aside, out) = (
            check(&self.keep_unreadable, &self.out)?,
            check(&self.out, &self.keep_unreadable)?,
        );
        if copies[0].is_live() {
            session.remark(
                "warning: a broker is running on this partition; what it appends from now on is not in the copy",
            );
        }
        let plan = Plan::make(
            copies,
            Given {
                may_hang: true,
                ..Given::default()
            },
            reading,
        )?;
        let options = &Options {
            interval_bytes: self.index_interval_bytes,
            damaged_only: self.damaged_only,
            ..Options::default()
        };
        let needed_bytes = plan.needed_bytes(options);
        let hint = if self.damaged_only {
            ""
        } else {
            "; --damaged-only writes less"
        };
        let room = out
            .as_ref()
            .map_or(Ok(()), |out| out.check_room(needed_bytes, hint));
        let copied = match out.filter(|_| !self.dry_run) {
            None => session
                .carry_on(room)
                .and_then(|_| plan.copy(options, None, reading))?,
            Some(out) => {
                room.and_then(|()| write(&plan, options, &out, aside.as_ref(), reading))?
            }
        };
        self.show(&plan, &copied, session)?;
        let (out, is_written, damaged_only) =
            (self.out.as_deref(), !self.dry_run, self.damaged_only);
        let dir = &if self.dir.file_name().is_some() {
            self.dir.clone()
        } else {
            reading.store.real_path(&self.dir)?
        };
        Ok(session.report(&Summary {
            plan: &plan,
            dir,
            copied: &copied,
            out,
            needed_bytes,
            is_written,
            damaged_only,
        })?)
    }
}

fn write(
    plan: &Plan,
    options: &Options,
    out: &OutDir,
    aside: Option<&OutDir>,
    reading: &Reading,
) -> Result<Copied> {
    crate::store::survive_file_size_limit();
    let mut staged = out.stage()?;
    let copied = plan.copy(options, Some(&mut staged), reading)?;
    if let Some(aside) = aside {
        let mut staged = aside.stage()?;
        plan.keep_unreadable(&mut staged)?;
        staged.commit(None)?;
    }
    staged.commit(Some(&plan.own().dir)).map(|()| copied)
}

impl Salvage {
    fn show(&self, plan: &Plan, copied: &Copied, session: &mut Session) -> Result<()> {
        plan.unexplained
            .iter()
            .try_for_each(|gap| session.met(Ok(gap.clone()), plan.own().topic_partition()))?;
        let aside = self.keep_unreadable.as_deref().filter(|_| !self.dry_run);
        Step::all(plan, aside)
            .iter()
            .try_for_each(|step| session.report(step))?;
        if plan.loses_records() {
            session.raise(Status::No);
        }
        if plan.own().is_metadata_log() && !plan.lost.is_empty() {
            session
                .remark("warning: a metadata log with a gap is another cluster's state; restore it from another node");
        }
        if !copied.has_topic_id
            && plan.own().context().and_then(|dir| dir.mode()) == Some(Mode::Kraft)
        {
            session.remark("warning: the copy has no partition.metadata, so the broker would set it aside; `kdump verify` says more");
        }
        Ok(())
    }
}
