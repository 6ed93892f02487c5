//! `kdump export`.

mod folder;
#[cfg(feature = "parquet")]
mod preview;

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, ValueEnum, ValueHint};
use folder::OutFolder;

use super::Run;
use super::args::{Format, Input};
use super::decoding::DecodingFlags;
use super::feed::{Choice, Feed};
use super::meter::Meter;
use super::session::{Session, Status};
use crate::decode::{Decoding, Lens};
use crate::disk::OutDir;
use crate::error::{Error, Result};
use crate::log::partition::Partition;
use crate::query::export::{Extras, Table, Writer, Written};
use crate::query::layout::Printed;
use crate::query::records::{Isolation, Query};
use crate::query::rows::RowLayout;
use crate::render::export::Summary;
use crate::render::export::csv::Csv;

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
    /// Give each topic the columns of its own schemas, and not those of all the topics
    #[arg(long)]
    type_per_topic: bool,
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
            "this kdump was built without Parquet; use --format csv, or build it with the Cargo \
             feature `parquet`"
        );
        crate::store::survive_file_size_limit();
        let inputs = self.input.paths.iter().chain(&self.decoding.schemas);
        let out = OutDir::check(&self.out, inputs.map(PathBuf::as_path))?;
        let decodings = self.decoding.load(&self.input.paths, session)?;
        let query = self.choice.query(decodings)?;
        let mut partitions =
            session.best_copies(&self.input.paths, &self.input.select.selection())?;
        ensure!(
            !partitions.is_empty() || session.status < Status::Failed,
            "Nothing was exported."
        );
        self.check_whole(session)?;
        partitions.sort_by(|a, b| a.topic().cmp(&b.topic()));

        // The columns of a registry's schemas need a first pass over the records.
        let has_preview = self.format == FileFormat::Parquet && self.decoding.uses_registry();
        let passes = std::iter::repeat_n(&partitions, 1 + usize::from(has_preview));
        let meter = Meter::over(passes.flatten(), &session.reading.store);
        let mut progress = Progress {
            feed: Feed::new(&self.choice, &query),
            folder: OutFolder::new(out.stage()?, &self.out),
            written: Written::default(),
        };
        let topics: Vec<_> = partitions.chunk_by(|a, b| a.topic() == b.topic()).collect();
        self.write_topics(&topics, &mut progress, session)?;
        drop(meter);

        let Progress {
            mut feed,
            folder,
            written,
        } = progress;
        feed.undecoded = written.undecoded;
        feed.finish(session);
        self.check_whole(session)?;
        folder.commit()?;
        if self.json {
            for file in &written.files {
                session.report(file)?;
            }
        }
        session.report(&Summary {
            dir: &self.out,
            files: &written.files,
            undecoded: feed.undecoded.records,
            is_complete: session.status == Status::Done,
        })?;
        Ok(())
    }
}

impl Export {
    /// Damage is part of the input, but a file that cannot be read now may well be read later.
    fn check_whole(&self, session: &Session) -> anyhow::Result<()> {
        ensure!(
            self.keep_partial || session.status < Status::Failed,
            "Nothing was exported, since some of the input could not be read. --keep-partial \
             exports the rest."
        );
        Ok(())
    }

    /// Every topic has the same fields, so that engines can read them as one table.
    fn extras<'a>(&self, query: &'a Query, topic: Option<&'a str>) -> Extras<'a> {
        let mut decoded = Vec::new();
        for lens in Lens::both(&query.decodings, topic) {
            if self.decoding.is_registry(lens.side) && lens.is_clear() {
                // This is one of Kafka's own topics.
                decoded.push(Lens::plain(&Decoding::Skipped, lens.side));
            } else if self.decoding.is_chosen(lens.side) {
                decoded.push(lens);
            }
        }
        Extras {
            decoded,
            has_transactions: query.isolation != Isolation::ReadCommitted,
        }
    }

    /// Each of `topics` is the partitions of one.
    fn write_topics(
        &self,
        topics: &[&[Partition]],
        progress: &mut Progress,
        session: &mut Session,
    ) -> Result<()> {
        let query = progress.feed.query;
        let extras: Vec<_> = topics
            .iter()
            .map(|partitions| self.extras(query, partitions[0].topic()))
            .collect();
        #[cfg(feature = "parquet")]
        if self.format == FileFormat::Parquet {
            use crate::query::export::columns::Sharing;
            use crate::render::export::parquet::Parquet;

            let sharing = if self.type_per_topic {
                Sharing::TypePerTopic
            } else {
                Sharing::OneType
            };
            let feed = &progress.feed;
            let columns = preview::choose_columns(topics, &extras, sharing, feed, session);
            for (topic, partitions) in topics.iter().enumerate() {
                let table = Parquet::new(extras[topic].clone(), columns.shapes[topic].clone())
                    .map_err(Error::Output)?
                    .with_own_shapes(columns.own_shapes[topic].clone());
                if progress.write(&table, partitions, session)?.is_break() {
                    break;
                }
            }
            return Ok(());
        }
        for (partitions, extras) in topics.iter().zip(extras) {
            if progress
                .write(&Csv(extras), partitions, session)?
                .is_break()
            {
                break;
            }
        }
        Ok(())
    }
}

/// How far the reading and the writing have come.
struct Progress<'a> {
    feed: Feed<'a>,
    folder: OutFolder<'a>,
    written: Written,
}

impl Progress<'_> {
    /// Writes one topic. Breaks at `--max-records`.
    fn write(
        &mut self,
        table: &impl Table,
        partitions: &[Partition],
        session: &mut Session,
    ) -> Result<ControlFlow<()>> {
        let threads = &session.reading.threads;
        let mut writer = Writer::new(table, &mut self.folder, &mut self.written, threads);
        let mut flow = ControlFlow::Continue(());
        for partition in partitions {
            let deliver = |part: &mut Printed, session: &mut Session| {
                for (_, met) in part.problems.drain(..) {
                    session.met(met, partition.topic_partition())?;
                }
                writer.add(partition, part).map_err(Error::Output)
            };
            flow = self.feed.read(partition, session, |_| RowLayout, deliver)?;
            if flow.is_break() {
                break;
            }
        }
        writer.finish().map_err(Error::Output)?;
        Ok(flow)
    }
}
