//! `kdump cat`.

use std::borrow::Cow;
use std::ffi::OsString;
use std::ops::ControlFlow;

use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use super::args::{Format, Input, Offsets, Output};
use super::session::Session;
use super::{Run, values};
use crate::error::Result;
use crate::format::names::FileKind;
use crate::internal_topics::InternalTopic;
use crate::log::partition::Partition;
use crate::problem::Kind;
use crate::query::filter::{Filter, HeaderFilter, Pattern};
use crate::query::layout::{NoLayout, Printed};
use crate::query::records::{Consumer, Hidden, Isolation, Query};
use crate::render::decoder::{Decoder, Encoding};
use crate::render::entries::Count;
use crate::render::kcat::{Template, TemplateLayout};
use crate::render::record_json::JsonLayout;
use crate::render::record_table::TableLayout;
use crate::render::words::{counted, partition_name};
use crate::types::{ProducerId, Timestamp};

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum IsolationFlag {
    /// Up to the last stable offset, without aborted records
    ReadCommitted,
    /// Up to the high watermark
    ReadUncommitted,
    /// To the end of the log
    None,
}

/// Print the records of partitions as a consumer would get them
#[derive(Args)]
#[command(after_help = "\
Tokens of -f, as in kcat: %s value, %S its size, %R its size as 4 bytes, %k key, %K its size, %T time, %h headers, \
%t topic, %p partition, %o offset, %% a percent sign; and \\n, \\r, \\t, \\xNN.

Examples:
  kdump cat /var/lib/kafka/data/orders-0 --tail 10 -f '%o %k %s\\n'
  kdump cat /var/lib/kafka/data --topic orders --since -2h --grep refund --count
  kdump cat orders-0 --json --value-as json | jq .value_decoded.state")]
pub struct Cat {
    #[command(flatten)]
    input: Input,
    /// How far into the log to read
    #[arg(long, value_name = "LEVEL", default_value = "read_committed")]
    isolation: IsolationFlag,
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
    /// Show keys as this; in JSON, as key_decoded
    #[arg(long, value_name = "TYPE", value_parser = encoding())]
    key_as: Option<Encoding>,
    /// Show values as this; in JSON, as value_decoded
    #[arg(long, value_name = "TYPE", value_parser = encoding())]
    value_as: Option<Encoding>,
    /// In JSON and tables, do not decode the records of internal topics
    #[arg(long)]
    no_decode: bool,
    #[command(flatten)]
    offsets: Offsets,
    #[command(flatten)]
    matching: Matching,
}

#[derive(Args)]
#[command(next_help_heading = "Record filters, which combine")]
struct Matching {
    /// Only records of this time or later
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = values::time)]
    since: Option<Timestamp>,
    /// Only records before this time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = values::time)]
    until: Option<Timestamp>,
    /// Only records with exactly this key
    #[arg(long, allow_hyphen_values = true)]
    key: Option<OsString>,
    /// Only records with this header; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]")]
    header: Vec<OsString>,
    /// Only records of this producer
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    producer_id: Option<ProducerId>,
    /// Only records whose value matches
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    grep: Option<Pattern>,
    /// Stop after this many records in all
    #[arg(long, value_name = "N")]
    max_records: Option<usize>,
    /// Only the last N matching records of each partition
    #[arg(long, value_name = "N")]
    tail: Option<usize>,
}

impl Matching {
    fn filter(&self) -> Filter {
        let header = |text: &OsString| {
            let mut parts = text.as_encoded_bytes().splitn(2, |byte| *byte == b'=').map(Vec::from);
            HeaderFilter { key: parts.next().unwrap_or_default(), value: parts.next() }
        };
        Filter {
            since: self.since,
            until: self.until,
            producer: self.producer_id,
            key: self.key.clone().map(OsString::into_encoded_bytes),
            headers: self.header.iter().map(header).collect(),
            value: self.grep.clone(),
        }
    }
}

fn encoding() -> impl TypedValueParser<Value = Encoding> {
    let named = |name: String| Encoding::ALL.into_iter().find(|encoding| encoding.name() == name).ok_or("unknown type");
    PossibleValuesParser::new(Encoding::ALL.map(Encoding::name)).try_map(named)
}

/// What a run has met so far.
#[derive(Default)]
struct Tally {
    records: usize,
    misfits: usize,
}

impl Run for Cat {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let isolation = match self.isolation {
            IsolationFlag::ReadCommitted => Isolation::ReadCommitted,
            IsolationFlag::ReadUncommitted => Isolation::ReadUncommitted,
            IsolationFlag::None => Isolation::None,
        };
        let query = Query { offsets: self.offsets.range()?, isolation, filter: self.matching.filter(), raw: self.raw };
        let times = self.matching.since.zip(self.matching.until);
        ensure!(times.is_none_or(|(since, until)| since <= until), "--since is after --until");
        let partitions = session.best_copies(&self.input.paths, &self.input.select.selection())?;
        let is_one_log = partitions.windows(2).all(|pair| pair[0].dir == pair[1].dir);
        ensure!(!self.raw || is_one_log, "--raw copies from one partition; choose it with --topic and --partition");
        ensure!(!self.raw || !session.is_terminal, "--raw writes binary data; redirect it to a file or a pipe");
        let mut tally = Tally::default();
        for partition in &partitions {
            let flow = self.partition(partition, &query, &mut tally, session);
            if session.carry_on(flow)?.is_some_and(|flow| flow.is_break()) {
                break;
            }
        }
        if tally.misfits > 1 {
            session.remark(&format!(
                "note: {} in all did not fit --key-as or --value-as",
                counted(tally.misfits, "record")
            ));
        }
        if self.count {
            session.report(&Count(tally.records))?;
        }
        Ok(())
    }
}

impl Cat {
    fn partition(
        &self,
        partition: &Partition,
        query: &Query,
        tally: &mut Tally,
        session: &mut Session,
    ) -> Result<ControlFlow<()>> {
        let reading = &session.reading.clone();
        for file in partition.unloaded_logs() {
            session.remark(&format!(
                "note: {} is not read, as a broker would not; name it to read it",
                partition.dir.join(file).display()
            ));
        }
        partition.missing_log().map_or(Ok(()), |problem| session.met(Ok(problem), partition.topic_partition()))?;
        let mut readable = Cow::Borrowed(partition);
        loop {
            let error = match Consumer::new(&readable, query, reading) {
                Ok(consumer) => return self.consume(consumer, &readable, tally, session),
                Err(error) => error,
            };
            let Some(rest) = readable.without_unreadable(&error) else { return Err(error) };
            session.carry_on::<()>(Err(error))?;
            readable = Cow::Owned(rest);
        }
    }

    fn consume(
        &self,
        mut consumer: Consumer,
        partition: &Partition,
        tally: &mut Tally,
        session: &mut Session,
    ) -> Result<ControlFlow<()>> {
        let name = partition.topic_partition();
        self.matching.tail.map_or(Ok(()), |count| consumer.keep_last(count))?;
        let (key, value) = (self.key_as.unwrap_or_default(), self.value_as.unwrap_or_default());
        let internal = partition
            .topic()
            .and_then(InternalTopic::named)
            .filter(|_| !self.no_decode && self.key_as.or(self.value_as).is_none());
        let decoder = internal.map_or(Decoder::Plain { key, value }, Decoder::Internal);
        let table = |_| TableLayout { partition: partition_name(partition), decoder: Some(decoder) };
        let template = &self.template.clone().unwrap_or_default();
        let (format, for_terminal) = (session.format, session.is_terminal);
        session.columns(table(0).columns())?;
        let deliver = |part: &mut Printed| self.deliver(part, partition, tally, session);
        let flow = match format {
            _ if self.count => consumer.read(|_| NoLayout, deliver),
            Format::Json => {
                consumer.read(|number| JsonLayout::new(name, &partition.path(number, FileKind::Log), decoder), deliver)
            }
            Format::Table => consumer.read(table, deliver),
            _ => consumer.read(|_| TemplateLayout { template, name, key, value, for_terminal }, deliver),
        }?;
        if flow.is_continue() {
            tell_hidden(&partition_name(partition), &consumer.hidden(), session);
        }
        Ok(flow)
    }

    fn deliver(
        &self,
        part: &mut Printed,
        partition: &Partition,
        tally: &mut Tally,
        session: &mut Session,
    ) -> Result<ControlFlow<()>> {
        let room = self.matching.max_records.map_or(usize::MAX, |most| most - tally.records);
        if part.records.len() >= room {
            part.records.truncate(room);
            let end = part.records.last().map_or(0, |(_, end)| *end);
            part.bytes.truncate(end);
            let last = part.records.last().map(|(offset, _)| *offset);
            part.problems.retain(|(at, met)| *at <= end && !met.as_ref().is_ok_and(|found| found.first_offset > last));
        }
        tally.records += part.records.len();
        // One example of a wrong --value-as is enough.
        part.problems.retain(|(_, met)| {
            let is_misfit = met.as_ref().is_ok_and(|found| matches!(found.kind, Kind::RecordOfAnotherType { .. }));
            tally.misfits += usize::from(is_misfit);
            !is_misfit || tally.misfits == 1
        });
        session.printed(part, partition.topic_partition())?;
        Ok(if part.records.len() == room { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}

fn tell_hidden(name: &str, hidden: &Hidden, session: &mut Session) {
    let cases = [
        (hidden.behind_open_transaction, "behind an open transaction", "read_uncommitted"),
        (
            hidden.above_high_watermark,
            "above the high watermark of the checkpoint, not confirmed by all replicas",
            "none",
        ),
    ];
    for (offsets, why, level) in cases {
        let Some(offsets) = offsets else { continue };
        let amount = counted(offsets.count(), "offset");
        session.remark(&format!(
            "note: {name}: {amount} hidden ({} to {}), {why}; --isolation {level} shows them",
            offsets.first, offsets.last
        ));
    }
}
