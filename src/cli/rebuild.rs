//! `kdump rebuild-index`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};

use super::args::{Format, Input, Output};
use super::session::{Session, Status};
use super::{Run, values};
use crate::disk::{Locks, OutDir};
use crate::error::Result;
use crate::log::partition::Partition;
use crate::plan::rebuild;
use crate::plan::rebuild::{Rebuilder, Rebuilt, State};
use crate::plan::salvage::copy::Options;
use crate::problem::{Severity, shell_path};
use crate::render::rebuild::{IndexLine, Totals};
use crate::state::Brokers;

/// Regenerate .index, .timeindex and .txnindex files from the data
///
/// The result is byte for byte what a broker's recovery writes. Without --out or --in-place nothing
/// is written, and the exit status is 1 if an index is wrong or missing. A .log is never changed.
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump rebuild-index /var/lib/kafka/data
  kdump rebuild-index /var/lib/kafka/data/orders-0 --in-place
  kdump rebuild-index /var/lib/kafka/data/orders-0 --out /tmp/indexes")]
pub struct RebuildIndex {
    #[command(flatten)]
    input: Input,
    /// Write all the indexes to this new or empty directory
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "in_place")]
    out: Option<PathBuf>,
    /// Replace the indexes that are wrong or missing; the broker must be stopped
    #[arg(long)]
    in_place: bool,
    /// With --in-place, replace them all
    #[arg(long, requires = "in_place", conflicts_with = "out")]
    force: bool,
    /// The topic's index.interval.bytes [default: the topic's own, or else 4096]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    index_interval_bytes: Option<u64>,
    #[command(flatten)]
    output: Output,
}

impl Run for RebuildIndex {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        session.problems_are_results = true;
        let found = session.discover(&self.input.paths, &self.input.select.selection())?;
        let brokers = Brokers::group(found, false, &Default::default(), &session.reading).all;
        let partitions: Vec<_> = brokers
            .into_iter()
            .flat_map(|broker| broker.partitions)
            .collect();
        if partitions.is_empty() && session.status == Status::Failed {
            return Ok(());
        }
        crate::store::survive_file_size_limit();
        let mut totals = Totals::default();
        if let Some(out) = &self.out {
            self.elsewhere(out, &partitions, &mut totals, session)?;
        } else if self.in_place {
            self.in_place(&partitions, &mut totals, session)?;
        } else {
            for partition in &partitions {
                self.partition(partition, &mut totals, session, |_| Ok(None))?;
            }
        }
        session.report(&totals)?;
        if totals.need_repair() && self.out.is_none() && !self.in_place {
            session.flush()?;
            session.remark(
                "nothing was changed; with the broker stopped, --in-place replaces the wrong and missing files",
            );
            session.raise(Status::No);
        }
        Ok(())
    }
}

impl RebuildIndex {
    fn elsewhere(
        &self,
        out: &Path,
        partitions: &[Partition],
        totals: &mut Totals,
        session: &mut Session,
    ) -> Result<()> {
        let named = partitions
            .iter()
            .filter(|partition| partition.name.is_some())
            .map(|partition| &partition.dir);
        let mut staged = OutDir::check(
            out,
            self.input.paths.iter().chain(named).map(PathBuf::as_path),
        )?
        .stage()?;
        for (partition, folder) in partitions.iter().zip(rebuild::folders(partitions)?) {
            let write = |file: &Rebuilt| {
                file.write_to(&mut staged, &folder)
                    .map(|name| Some(out.join(name)))
            };
            self.partition(partition, totals, session, write)?;
        }
        staged.commit(None)
    }

    fn in_place(
        &self,
        partitions: &[Partition],
        totals: &mut Totals,
        session: &mut Session,
    ) -> Result<()> {
        let mut locks = Locks::default();
        partitions
            .iter()
            .try_for_each(|partition| locks.take_around(&partition.dir))?;
        let write = |file: &Rebuilt| {
            (self.force || file.state.needs_repair())
                .then(|| file.replace().map(|()| file.path.clone()))
                .transpose()
        };
        for partition in partitions {
            let done = rebuild::hold(partition, &session.reading)
                .and_then(|(_lock, partition)| self.partition(&partition, totals, session, write));
            session.carry_on(done)?;
        }
        Ok(())
    }

    /// `write` says where it wrote a file, if it did.
    fn partition(
        &self,
        partition: &Partition,
        totals: &mut Totals,
        session: &mut Session,
        mut write: impl FnMut(&Rebuilt) -> Result<Option<PathBuf>>,
    ) -> Result<()> {
        for outcome in Rebuilder::new(
            partition,
            Options::for_partition(partition, self.index_interval_bytes).interval_bytes,
            &session.reading.clone(),
        ) {
            let Some(outcome) = session.carry_on(outcome)? else {
                totals.refused_segments += 1;
                continue;
            };
            if let Some(skipped) = outcome.skipped {
                let is_refused = skipped.severity == Severity::Error;
                session.problem(skipped)?;
                if is_refused {
                    let command =
                        format!("kdump salvage {} --out NEW_DIR", shell_path(&partition.dir));
                    session.remark(&format!(
                        "a damaged segment's indexes are not rebuilt; `{command}` makes a sound copy"
                    ));
                    session.raise(if self.in_place || self.out.is_some() {
                        Status::Failed
                    } else {
                        Status::No
                    });
                    totals.refused_segments += 1;
                }
            }
            for file in &outcome.files {
                let written = write(file)?;
                totals.count(file.state);
                totals.written += u64::from(written.is_some());
                if file.state != State::Identical || session.format != Format::Text {
                    session.report(&IndexLine(partition, file, written.as_deref()))?;
                }
            }
        }
        Ok(())
    }
}
