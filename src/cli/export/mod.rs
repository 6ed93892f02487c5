//! `kdump export`.

mod file;
mod writer;

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, ValueEnum, ValueHint};
use writer::{Destination, Writer};

use super::Run;
use super::args::{Format, Input};
use super::decoding::DecodingFlags;
use super::feed::{Choice, Feed};
use super::meter::Meter;
use super::session::{Session, Status};
use crate::decode::Lens;
use crate::disk::OutDir;
use crate::error::{Error, Result};
use crate::log::partition::Partition;
use crate::query::layout::Printed;
use crate::query::records::Isolation;
use crate::query::rows::RowLayout;
use crate::render::export::csv::Csv;
use crate::render::export::{Extras, Summary, Table};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FileFormat {
    Parquet,
    Csv,
}

/// Write the records that `cat` would print as Parquet or CSV, for DuckDB, Spark and the like
#[derive(Args)]
#[command(after_help = "\
The files are DIR/topic=T/partition=P/OFFSET.parquet. They appear all at once, at the end.

Examples:
  kdump export /var/lib/kafka/data --topic orders --value-as registry --out orders
  kdump export /var/lib/kafka/data --topic orders --since -2h --format csv --out recent
  kdump export /mnt/backup --shard 0/8 --out table/shard=0")]
pub struct Export {
    #[command(flatten)]
    input: Input,
    /// A new or empty directory, outside every log directory
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out: PathBuf,
    /// The format of the files
    #[arg(long, default_value = "parquet")]
    format: FileFormat,
    /// Print a line of JSON for each file, and a summary
    #[arg(long)]
    json: bool,
    /// Keep the export even if some of the input could not be read
    #[arg(long)]
    keep_partial: bool,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    decoding: DecodingFlags,
}

impl Run for Export {
    fn format(&self) -> Format {
        if self.json {
            Format::Json
        } else {
            Format::Text
        }
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        ensure!(
            cfg!(feature = "parquet") || self.format == FileFormat::Csv,
            "this kdump was built without Parquet; use --format csv, or build it with the Cargo feature `parquet`"
        );
        crate::store::survive_file_size_limit();
        let out = OutDir::check(
            &self.out,
            self.input
                .paths
                .iter()
                .chain(&self.decoding.schemas)
                .map(PathBuf::as_path),
        )?;
        let query = self
            .choice
            .query(self.decoding.load(&self.input.paths, session)?)?;
        let mut partitions =
            session.best_copies(&self.input.paths, &self.input.select.selection())?;
        ensure!(
            !partitions.is_empty() || session.status < Status::Failed,
            "nothing was exported"
        );
        self.check_whole(session)?;
        partitions.sort_by(|a, b| a.topic().cmp(&b.topic()));

        let passes = if self.needs_preview() { 2 } else { 1 };
        let meter = Meter::over(
            std::iter::repeat_n(&partitions, passes).flatten(),
            &session.reading.store,
        );
        let (files, names, undecoded) = Default::default();
        let mut destination = Destination {
            staged: out.stage()?,
            dir: &self.out,
            files,
            names,
            undecoded,
        };
        let mut feed = Feed::new(&self.choice, &query);
        for topic in partitions.chunk_by(|a, b| a.topic() == b.topic()) {
            if self
                .topic(topic, &mut feed, &mut destination, session)?
                .is_break()
            {
                break;
            }
        }
        drop(meter);
        self.check_whole(session)?;
        let Destination {
            staged,
            files,
            undecoded,
            ..
        } = destination;
        staged.commit(None)?;

        feed.undecoded = undecoded;
        feed.finish(session);
        files
            .iter()
            .filter(|_| self.json)
            .try_for_each(|file| session.report(file))?;
        let is_complete = session.status == Status::Done;
        Ok(session.report(&Summary {
            dir: &self.out,
            files: &files,
            undecoded: feed.undecoded.records,
            is_complete,
        })?)
    }
}

impl Export {
    /// Damage is part of the input, but a file that cannot be read now may well be read later.
    fn check_whole(&self, session: &Session) -> anyhow::Result<()> {
        ensure!(
            self.keep_partial || session.status < Status::Failed,
            "nothing was exported, since some of the input could not be read; --keep-partial exports the rest"
        );
        Ok(())
    }

    /// Typed columns have to be known before the first row, and only the records tell their schemas.
    fn needs_preview(&self) -> bool {
        self.format == FileFormat::Parquet && self.decoding.uses_registry()
    }

    fn topic(
        &self,
        partitions: &[Partition],
        feed: &mut Feed,
        destination: &mut Destination,
        session: &mut Session,
    ) -> Result<ControlFlow<()>> {
        let lenses = Lens::both(&feed.query.decodings, partitions[0].topic());
        let is_decoded = |lens: &Lens| {
            self.decoding.is_chosen(lens.side)
                && !(lens.is_clear() && self.decoding.is_registry(lens.side))
        };
        let extras = Extras {
            decoded: lenses.into_iter().filter(is_decoded).collect(),
            has_transactions: feed.query.isolation != Isolation::ReadCommitted,
        };
        #[cfg(feature = "parquet")]
        if self.format == FileFormat::Parquet {
            use crate::query::schemas::UseLayout;

            let (mut used, mut preview) = (Default::default(), feed.clone());
            for partition in partitions.iter().filter(|_| self.needs_preview()) {
                let mut collect = |laid_out: &[u8]| UseLayout::collect(laid_out, &mut used);
                preview.preview(
                    partition,
                    &session.reading,
                    || UseLayout(lenses),
                    &mut collect,
                );
            }
            let shapes = extras
                .decoded
                .iter()
                .map(|lens| lens.shape(&used[lens.side as usize]))
                .collect();
            let table = crate::render::export::parquet::Parquet::new(extras, shapes)
                .map_err(Error::Output)?;
            return write(&table, partitions, feed, destination, session);
        }
        write(&Csv(extras), partitions, feed, destination, session)
    }
}

fn write(
    table: &impl Table,
    partitions: &[Partition],
    feed: &mut Feed,
    destination: &mut Destination,
    session: &mut Session,
) -> Result<ControlFlow<()>> {
    let (mut writer, mut flow) = (
        Writer::new(table, destination, &session.reading.threads),
        ControlFlow::Continue(()),
    );
    for partition in partitions {
        let deliver = |part: &mut Printed, session: &mut Session| {
            part.problems
                .drain(..)
                .try_for_each(|(_, met)| session.met(met, partition.topic_partition()))?;
            writer.add(partition, part).map_err(Error::Output)
        };
        flow = feed.read(partition, session, |_| RowLayout, deliver)?;
        if flow.is_break() {
            break;
        }
    }
    writer.finish().map(|()| flow).map_err(Error::Output)
}
