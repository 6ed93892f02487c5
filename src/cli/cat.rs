//! `kdump cat`.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::ensure;
use clap::Args;

use super::Run;
use super::args::{BrokerInput, Format, Output};
use super::decoding::{DecodingFlags, tell_framed};
use super::feed::{Choice, Feed};
use super::session::Session;
use crate::decode::{Lens, Side};
use crate::error::Result;
use crate::format::record::Record;
use crate::internal_topics::InternalTopic;
use crate::log::partition::Partition;
use crate::query::layout::{Layout, Misread, Printed, RawLayout, Shown};
use crate::query::records::Query;
use crate::query::schemas::{Framed, Watched};
use crate::render::decoder::{CheckLayout, Decoder};
use crate::render::entries::Count;
use crate::render::kcat::{Template, TemplateLayout};
use crate::render::record_json::JsonLayout;
use crate::render::record_table::{RECORD_COLUMNS, TableLayout};
use crate::render::words::partition_name;

/// Print the records of partitions as a consumer would get them
#[derive(Args)]
#[command(after_help = "\
Tokens of -f, as in kcat: %s value, %k key, %h headers, %o offset, %T time, %t topic, \
%p partition, %S and %K the sizes of value and key; and \\n, \\t, \\xNN.

Examples:
  kdump cat /var/lib/kafka/data/orders-0 --tail 10 -f '%o %k %s\\n'
  kdump cat data --topic orders --since -2h --grep refund --count
  kdump cat data --topic orders --value-as registry --json | jq .value_decoded")]
pub struct Cat {
    #[command(flatten)]
    input: BrokerInput,
    /// Print each record through this format [default: %s\n]
    #[arg(
        short = 'f',
        long = "template",
        value_name = "FORMAT",
        allow_hyphen_values = true
    )]
    #[arg(conflicts_with_all = ["format", "json", "count"])]
    template: Option<Template>,
    #[command(flatten)]
    output: Output,
    /// Print only how many records match
    #[arg(long)]
    count: bool,
    /// Copy whole batches as they are stored, markers and aborted ones too
    #[arg(long, conflicts_with_all = ["Matching", "template", "format", "json", "count"])]
    #[arg(conflicts_with_all = ["key_as", "value_as"])]
    raw: bool,
    /// Interleave the partitions by time; each keeps its own order
    #[arg(long, conflicts_with = "raw")]
    merge: bool,
    /// In JSON and tables, do not decode the records of internal topics
    #[arg(long)]
    no_decode: bool,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    decoding: DecodingFlags,
}

impl Run for Cat {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let mut brokers = self.input.brokers(&session.reading)?;
        let mut paths = self.input.paths.clone();
        if paths.is_empty() {
            let log_dirs = brokers.all.iter().flat_map(|broker| &broker.node.log_dirs);
            paths = log_dirs.map(|dir| dir.path.clone()).collect();
        }
        let mut query = self.choice.query(self.decoding.load(&paths, session)?)?;
        query.raw = self.raw;
        session.report_errors(&mut brokers)?;
        let partitions = session.take_best_copies(&mut brokers);
        if self.raw {
            ensure!(
                partitions.windows(2).all(|pair| pair[0].dir == pair[1].dir),
                "--raw copies from one partition. Choose it with --topic and --partition."
            );
            ensure!(
                !session.is_terminal,
                "--raw writes binary data. Redirect it to a file or a pipe."
            );
        }
        self.tell_of_internal_topics(&partitions, session);
        let mut feed = Feed::new(&self.choice, &query);
        let printing = Printing {
            flags: self,
            query: &query,
            template: &self.template.clone().unwrap_or_default(),
            framed: Framed::default(),
            is_watching: AtomicBool::new(true),
            for_terminal: session.is_terminal,
        };
        session.columns(RECORD_COLUMNS)?;
        if self.merge {
            feed.merge(&partitions, session, |partition, file| {
                printing.layout(partition, file)
            })?;
            tell_framed(&printing.framed, &self.decoding, "", session);
        } else {
            printing.each_in_turn(&partitions, &mut feed, session)?;
        }
        if self.count {
            session.report(&Count(feed.records))?;
        }
        // A table that is still held belongs above the notes.
        session.flush()?;
        feed.finish(session);
        if self.choice.has_pattern() && (feed.records == 0 || session.is_terminal) {
            session.remark(
                "note: --grep searched only the values of the records that a consumer gets. \
                 `kdump grep` also searches keys, headers, and aborted and deleted records.",
            );
        }
        Ok(())
    }
}

impl Cat {
    /// Comes before the records, because text shows those of Kafka's own topics as binary noise.
    fn tell_of_internal_topics(&self, partitions: &[Partition], session: &mut Session) {
        let prints_bytes = self.format() == Format::Text && !self.count && !self.raw;
        if !prints_bytes || self.template.is_some() {
            return;
        }
        let mut topics = partitions.iter().filter_map(Partition::topic);
        if let Some(topic) = topics.find(|topic| self.decoding.internal(Some(topic)).is_some()) {
            session.remark(&format!(
                "note: The records of {topic} are binary. To decode them, add --json or \
                 --format table."
            ));
        }
    }
}

struct Printing<'a> {
    flags: &'a Cat,
    query: &'a Query,
    template: &'a Template,
    framed: Framed,
    /// Whether records are still looked at for the frame of a Schema Registry.
    is_watching: AtomicBool,
    for_terminal: bool,
}

impl Printing<'_> {
    /// Prints one partition after another.
    fn each_in_turn(
        &self,
        partitions: &[Partition],
        feed: &mut Feed,
        session: &mut Session,
    ) -> Result<()> {
        let decoding = &self.flags.decoding;
        let mut has_told = false;
        for partition in partitions {
            self.is_watching.store(!has_told, Relaxed);
            let deliver = |part: &mut Printed, session: &mut Session| {
                // The hint comes before the records, since `| head` may end the run among them.
                let needs_flag = |side: &Side| self.framed.has(*side) && !decoding.is_chosen(*side);
                if !has_told && Side::BOTH.iter().any(needs_flag) {
                    tell_framed(&self.framed, decoding, "", session);
                    has_told = true;
                }
                // Only a terminal is slow enough for a look at every record.
                if !part.records.is_empty() && !self.for_terminal {
                    self.is_watching.store(false, Relaxed);
                }
                session.printed(part, partition.topic_partition())
            };
            let flow = feed.read(
                partition,
                session,
                |file| self.layout(partition, file),
                deliver,
            )?;
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn layout<'a>(&'a self, partition: &'a Partition, file: &Path) -> Box<dyn Layout + 'a> {
        let name = partition.topic_partition();
        let lenses = Lens::both(&self.query.decodings, partition.topic());
        if self.flags.raw {
            return Box::new(RawLayout);
        }
        if self.flags.count {
            return Box::new(CheckLayout(lenses));
        }
        let decoder = match self.flags.decoding.internal(partition.topic()) {
            Some(topic) if !self.flags.no_decode => Decoder::Internal(topic),
            _ => Decoder::Plain(lenses),
        };
        match self.flags.format() {
            Format::Json => self.watched(partition, JsonLayout::new(name, file, decoder)),
            Format::Table => {
                let layout = TableLayout {
                    partition: partition_name(partition),
                    decoder: Some(decoder),
                };
                self.watched(partition, layout)
            }
            _ => {
                let layout = TemplateLayout {
                    template: self.template,
                    name,
                    lenses,
                    for_terminal: self.for_terminal,
                };
                self.watched(partition, layout)
            }
        }
    }

    /// Looks for frames where a person is likely to read the output.
    fn watched<'a>(
        &'a self,
        partition: &Partition,
        layout: impl Layout + 'a,
    ) -> Box<dyn Layout + 'a> {
        let is_internal = partition.topic().and_then(InternalTopic::named).is_some();
        // JSON or a template in a pipe is for a program, which may well want the exact bytes.
        let is_for_program = self.flags.format() == Format::Json || self.flags.template.is_some();
        if is_internal || (is_for_program && !self.for_terminal) {
            return Box::new(layout);
        }
        Box::new(Glance {
            watched: Watched(layout, Some(&self.framed)),
            is_watching: &self.is_watching,
        })
    }
}

/// A layout that looks for frames only for as long as that is wanted.
struct Glance<'a, L> {
    watched: Watched<'a, L>,
    is_watching: &'a AtomicBool,
}

impl<L: Layout> Layout for Glance<'_, L> {
    #[inline]
    fn record(&self, out: &mut Vec<u8>, shown: Shown, record: &Record) -> Result<(), Misread> {
        if self.is_watching.load(Relaxed) {
            self.watched.record(out, shown, record)
        } else {
            self.watched.0.record(out, shown, record)
        }
    }
}
