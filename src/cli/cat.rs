//! `kdump cat`.

use std::path::Path;

use anyhow::ensure;
use clap::Args;

use super::Run;
use super::args::{Format, Input, Output};
use super::decoding::{DecodingFlags, tell_framed};
use super::feed::{Choice, Feed};
use super::session::Session;
use crate::decode::Lens;
use crate::internal_topics::InternalTopic;
use crate::log::partition::Partition;
use crate::query::layout::{Layout, Printed};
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
Tokens of -f, as in kcat: %s value, %S its size, %R its size as 4 bytes, %k key, %K its size, %T time, %h headers, \
%t topic, %p partition, %o offset, %% a percent sign; and \\n, \\r, \\t, \\xNN, \\NNN in octal.

Examples:
  kdump cat /var/lib/kafka/data/orders-0 --tail 10 -f '%o %k %s\\n'
  kdump cat /var/lib/kafka/data --topic orders --since -2h --grep refund --count
  kdump cat /var/lib/kafka/data --topic orders --value-as registry
  kdump cat orders-0 --json --value-as json | jq .value_decoded.state")]
pub struct Cat {
    #[command(flatten)]
    input: Input,
    /// Print each record through this format [default: %s\n]
    #[arg(short = 'f', long = "template", value_name = "FORMAT", allow_hyphen_values = true, conflicts_with_all = ["format", "json", "count"])]
    template: Option<Template>,
    #[command(flatten)]
    output: Output,
    /// Print only how many records match
    #[arg(long)]
    count: bool,
    /// Copy whole batches as they are stored, markers and aborted ones too
    #[arg(long, conflicts_with_all = ["Matching", "template", "format", "json", "count", "key_as", "value_as"])]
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
        let query = Query {
            raw: self.raw,
            ..self
                .choice
                .query(self.decoding.load(&self.input.paths, session)?)?
        };
        let partitions = session.best_copies(&self.input.paths, &self.input.select.selection())?;
        let is_one_log = partitions.windows(2).all(|pair| pair[0].dir == pair[1].dir);
        ensure!(
            !self.raw || is_one_log,
            "--raw copies from one partition; choose it with --topic and --partition"
        );
        ensure!(
            !self.raw || !session.is_terminal,
            "--raw writes binary data; redirect it to a file or a pipe"
        );
        let (mut feed, framed) = (Feed::new(&self.choice, &query), Framed::default());
        let template = &self.template.clone().unwrap_or_default();
        let printing = Printing {
            flags: self,
            query: &query,
            template,
            framed: &framed,
            for_terminal: session.is_terminal,
        };
        session.columns(RECORD_COLUMNS)?;
        if self.merge {
            feed.merge(&partitions, session, |partition, file| {
                printing.layout(partition, file)
            })?;
        }
        for partition in partitions.iter().filter(|_| !self.merge) {
            let deliver = |part: &mut Printed, session: &mut Session| {
                session.printed(part, partition.topic_partition())
            };
            if feed
                .read(
                    partition,
                    session,
                    |file| printing.layout(partition, file),
                    deliver,
                )?
                .is_break()
            {
                break;
            }
        }
        if !feed.undecoded.groups.is_empty() {
            session.flush()?;
        }
        feed.finish(session);
        tell_framed(&framed, &self.decoding, "", session);
        if self.count {
            session.report(&Count(feed.records))?;
        }
        Ok(())
    }
}

struct Printing<'a> {
    flags: &'a Cat,
    query: &'a Query,
    template: &'a Template,
    framed: &'a Framed,
    for_terminal: bool,
}

impl<'a> Printing<'a> {
    fn layout(&self, partition: &'a Partition, file: &Path) -> Box<dyn Layout + 'a> {
        let Self {
            flags,
            template,
            for_terminal,
            ..
        } = *self;
        let (name, topic) = (partition.topic_partition(), partition.topic());
        let lenses = Lens::both(&self.query.decodings, topic);
        let internal = flags.decoding.internal(topic).filter(|_| !flags.no_decode);
        let decoder = internal.map_or(Decoder::Plain(lenses), Decoder::Internal);
        let framed = Some(self.framed)
            .filter(|_| for_terminal && topic.and_then(InternalTopic::named).is_none());
        match flags.format() {
            _ if flags.count => Box::new(CheckLayout(lenses)),
            Format::Json => Box::new(Watched(JsonLayout::new(name, file, decoder), framed)),
            Format::Table => Box::new(Watched(
                TableLayout {
                    partition: partition_name(partition),
                    decoder: Some(decoder),
                },
                framed,
            )),
            _ => Box::new(Watched(
                TemplateLayout {
                    template,
                    name,
                    lenses,
                    for_terminal,
                },
                framed,
            )),
        }
    }
}
