//! `kdump rebuild-index`.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::args::{Format, Input, Output};
use super::session::{Session, Status};
use super::{Run, values};
use crate::error::Result;
use crate::lines::changing::RebuildSummary;
use crate::log::partition::Partition;
use crate::plan::rebuild::{self, Destination, Event, State};
use crate::problem::{Severity, shell_path};
use crate::render::rebuild::IndexLine;
use crate::state::Brokers;
use crate::state::setup::Setup;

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
        let reading = &session.reading.clone();
        let found = session.discover(&self.input.paths, &self.input.select.selection())?;
        let brokers = Brokers::group(found, false, &Setup::default(), reading).all;
        let partitions: Vec<_> = brokers.into_iter().flat_map(|it| it.partitions).collect();
        if partitions.is_empty() && session.status == Status::Failed {
            return Ok(());
        }
        let destination = match &self.out {
            Some(out) => Destination::Directory {
                out,
                inputs: &self.input.paths,
            },
            None if self.in_place => Destination::InPlace { all: self.force },
            None => Destination::Nowhere,
        };
        let mut totals = RebuildSummary::default();
        let mut show =
            |partition: &Partition, event: Event| self.show(partition, event, &mut totals, session);
        rebuild::run(
            &partitions,
            &destination,
            self.index_interval_bytes,
            &mut show,
            reading,
        )?;
        session.report(&totals)?;
        if totals.need_repair() && !self.writes() {
            session.flush()?;
            session.remark(
                "Nothing was changed. With the broker stopped, --in-place replaces the wrong and \
                 missing files.",
            );
            session.raise(Status::No);
        }
        Ok(())
    }
}

impl RebuildIndex {
    fn writes(&self) -> bool {
        self.in_place || self.out.is_some()
    }

    fn show(
        &self,
        partition: &Partition,
        event: Event,
        totals: &mut RebuildSummary,
        session: &mut Session,
    ) -> Result<()> {
        match event {
            Event::File(file, written_to) => {
                totals.count(file.state);
                totals.written += u64::from(written_to.is_some());
                if file.state != State::Identical || session.format != Format::Text {
                    session.report(&IndexLine {
                        partition,
                        file,
                        written_to,
                    })?;
                }
            }
            Event::Damage(problem) => {
                let is_refused = problem.severity == Severity::Error;
                session.problem(*problem)?;
                if is_refused {
                    totals.refused_segments += 1;
                    session.remark(&format!(
                        "The indexes of a damaged segment are not rebuilt. `kdump repair {0}` puts \
                         it right, and `kdump salvage {0} --out NEW_DIR` makes an intact copy.",
                        shell_path(&partition.dir)
                    ));
                    session.raise(if self.writes() {
                        Status::Failed
                    } else {
                        Status::No
                    });
                }
            }
            Event::Failure(error) => {
                totals.refused_segments += 1;
                session.carry_on::<()>(Err(error))?;
            }
        }
        Ok(())
    }
}
