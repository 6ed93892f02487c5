//! `kdump salvage`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};

use super::args::{Format, Output};
use super::session::{Session, Status};
use super::{Run, values};
use crate::disk::OutDir;
use crate::error::{Error, Result};
use crate::format::meta::Mode;
use crate::log::discover::Selection;
use crate::log::partition::{Partition, Scope};
use crate::plan::salvage::copy::{self, Copied, Options};
use crate::plan::salvage::elsewhere;
use crate::plan::salvage::new_log::NewLog;
use crate::render::salvage::{Summary, details};
use crate::state::Brokers;
use crate::state::setup::Setup;

/// Write an intact copy of a damaged partition
///
/// Keeps every intact batch, corrects what the checksums point at, and reports what is lost; the
/// exit status is then 1. The original is never changed.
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
    /// The topic's index.interval.bytes [default: the topic's own, or else 4096]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    index_interval_bytes: Option<u64>,
    #[command(flatten)]
    output: Output,
}

fn one_partition(dir: &Path, session: &mut Session) -> Result<Partition> {
    let paths = [dir.to_owned()];
    let mut brokers = Brokers::load(
        &paths,
        &Selection::default(),
        &Setup::default(),
        &session.reading,
    );
    if let Some(error) = brokers.errors.pop() {
        return Err(error);
    }
    session.report_errors(&mut brokers)?;
    match brokers.all.into_iter().flat_map(|it| it.partitions).next() {
        Some(partition) if partition.scope == Scope::Whole && partition.dir == dir => Ok(partition),
        _ => {
            let reason = "This is not a partition's directory. salvage takes one, such as \
                orders-0.";
            Err(Error::refused(dir, reason))
        }
    }
}

impl Run for Salvage {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let reading = &session.reading.clone();
        let partition = one_partition(&self.dir, session)?;
        let mut sources = Vec::new();
        for dir in &self.from {
            sources.push(one_partition(dir, session)?);
        }
        let aside = self.check_place(self.keep_unreadable.as_deref(), self.out.as_deref())?;
        let out = self.check_place(self.out.as_deref(), self.keep_unreadable.as_deref())?;
        if partition.is_live() {
            session.remark(
                "warning: A broker is running on this partition. What it appends from now on is \
                 not in the copy.",
            );
        }
        let options = Options {
            damaged_only: self.damaged_only,
            ..Options::for_partition(&partition, self.index_interval_bytes)
        };
        let log = elsewhere::plan(partition, sources, reading)?;

        let needed_bytes = options.needed_bytes(&log);
        let hint = if self.damaged_only {
            ""
        } else {
            "; --damaged-only writes less"
        };
        let room = out
            .as_ref()
            .map_or(Ok(()), |out| out.check_room(needed_bytes, hint));
        let copied = match out {
            Some(out) if !self.dry_run => {
                room?;
                elsewhere::write(&log, &options, &out, aside.as_ref(), reading)?
            }
            _ => {
                session.carry_on(room)?;
                copy::write(&log, &options, None, reading)?
            }
        };
        self.show(&log, &copied, session)?;
        let dir = match self.dir.file_name() {
            Some(_) => self.dir.clone(),
            None => reading.store.real_path(&self.dir)?,
        };
        Ok(session.report(&Summary {
            log: &log,
            dir: &dir,
            copied: &copied,
            out: self.out.as_deref(),
            needed_bytes,
            is_written: !self.dry_run,
            damaged_only: self.damaged_only,
        })?)
    }
}

impl Salvage {
    /// Fails unless `dir` is fit to write to, and lies outside the inputs and the `other` output.
    fn check_place(&self, dir: Option<&Path>, other: Option<&Path>) -> Result<Option<OutDir>> {
        let Some(dir) = dir else {
            return Ok(None);
        };
        let inputs = self.from.iter().chain([&self.dir]).map(PathBuf::as_path);
        OutDir::check(dir, inputs.chain(other)).map(Some)
    }

    fn show(&self, log: &NewLog, copied: &Copied, session: &mut Session) -> Result<()> {
        for gap in &log.unexplained {
            session.met(Ok(gap.clone()), log.own().topic_partition())?;
        }
        let aside = if self.dry_run {
            None
        } else {
            self.keep_unreadable.as_deref()
        };
        for detail in details(log, aside) {
            session.report(&detail)?;
        }
        if log.loses_records() {
            session.raise(Status::No);
        }
        let mode = log.own().context().and_then(|log_dir| log_dir.mode());
        if !copied.has_topic_id && mode == Some(Mode::Kraft) {
            session.remark(
                "warning: The copy has no partition.metadata, so the broker would set it aside. \
                 `kdump verify` says more.",
            );
        }
        Ok(())
    }
}
