//! What `cat` and `export` share: the flags that choose records, and the reading of those records.

use std::borrow::Cow;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::ensure;
use clap::{Args, ValueEnum};

use super::args::Offsets;
use super::session::Session;
use super::values;
use crate::decode::Decoding;
use crate::error::Result;
use crate::log::Reading;
use crate::log::partition::{LISTINGS_OF_A_LIVE_PARTITION, Partition};
use crate::problem::Kind;
use crate::query::filter::{Filter, HeaderFilter, KeyFilter, Pattern};
use crate::query::layout::{Item, Layout, Printed};
use crate::query::merge::merge;
use crate::query::records::{Consumer, Hidden, Isolation, Query};
use crate::query::undecoded::Undecoded;
use crate::render::words::{counted, partition_name};
use crate::types::{Offset, OffsetRange, ProducerId, Timestamp};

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

/// The flags that choose records.
#[derive(Args)]
pub struct Choice {
    /// Read up to the last stable offset, the high watermark, or the end of the log
    #[arg(long, value_name = "LEVEL", default_value = "read_committed")]
    isolation: IsolationFlag,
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
    /// Only records with exactly this key, as --key-as shows it
    #[arg(long, allow_hyphen_values = true)]
    key: Option<OsString>,
    /// Only records with this header; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]")]
    header: Vec<OsString>,
    /// Only records of this producer
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    producer_id: Option<ProducerId>,
    /// Only records whose value matches; `kdump grep` also searches keys and headers
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    grep: Option<Pattern>,
    /// Stop after this many records in all
    #[arg(long, value_name = "N")]
    max_records: Option<usize>,
    /// Only the last N matching records of each partition
    #[arg(long, value_name = "N")]
    tail: Option<usize>,
}

impl Choice {
    /// Whether `--grep` was given.
    pub fn has_pattern(&self) -> bool {
        self.matching.grep.is_some()
    }

    /// `decodings` tell how keys and values are shown, which is what the filters see.
    pub fn query(&self, decodings: [Decoding; 2]) -> anyhow::Result<Query> {
        let Matching {
            since,
            until,
            producer_id,
            key,
            header: headers,
            grep,
            ..
        } = &self.matching;
        ensure!(
            since
                .zip(*until)
                .is_none_or(|(since, until)| since <= until),
            "--since is after --until, so no record can match."
        );
        let isolation = match self.isolation {
            IsolationFlag::ReadCommitted => Isolation::ReadCommitted,
            IsolationFlag::ReadUncommitted => Isolation::ReadUncommitted,
            IsolationFlag::None => Isolation::None,
        };
        let header = |text: &OsString| {
            let mut parts = text
                .as_encoded_bytes()
                .splitn(2, |byte| *byte == b'=')
                .map(Vec::from);
            HeaderFilter {
                key: parts.next().unwrap_or_default(),
                value: parts.next(),
            }
        };
        let filter = Filter {
            since: *since,
            until: *until,
            producer: *producer_id,
            key: key
                .as_ref()
                .map(|text| KeyFilter::new(text.as_encoded_bytes(), &decodings[0])),
            headers: headers.iter().map(header).collect(),
            value: grep.clone(),
        };
        Ok(Query {
            offsets: self.offsets.range()?,
            isolation,
            filter,
            decodings,
            raw: false,
        })
    }
}

/// One pass over the chosen records of some partitions.
#[derive(Clone)]
pub struct Feed<'a> {
    pub query: &'a Query,
    matching: &'a Matching,
    /// How many were delivered so far.
    pub records: usize,
    misfits: usize,
    /// The first record that is later than its batch's header says, and its partition.
    mistimed: Option<(String, Offset)>,
    pub undecoded: Undecoded,
}

impl<'a> Feed<'a> {
    /// A feed that has delivered no record yet.
    pub fn new(choice: &'a Choice, query: &'a Query) -> Self {
        Self {
            query,
            matching: &choice.matching,
            records: 0,
            misfits: 0,
            mistimed: None,
            undecoded: Undecoded::default(),
        }
    }

    /// Reports what it meets, except the problems in a part. Those are left to `deliver`, which
    /// knows their place in the output. `layout` is asked once for each file. Breaks at
    /// `--max-records`.
    pub fn read<T: Item, L: Layout<T>>(
        &mut self,
        partition: &Partition,
        session: &mut Session,
        layout: impl Fn(&Path) -> L,
        mut deliver: impl FnMut(&mut Printed<T>, &mut Session) -> Result<()>,
    ) -> Result<ControlFlow<()>> {
        tell_unread(partition, session)?;
        let read = self.with_consumer(partition, session, |feed, consumer, session| {
            let flow = consumer.read(&layout, |part| {
                let flow = feed.count(part, partition);
                deliver(part, session).map(|()| flow)
            })?;
            if flow.is_continue() {
                tell_hidden(&partition_name(partition), &consumer.hidden(), session);
            }
            Ok(flow)
        });
        Ok(session.carry_on(read)?.unwrap_or(ControlFlow::Continue(())))
    }

    /// Lends `reader` a consumer of as much of the partition as opens, and reports the rest.
    fn with_consumer<T>(
        &mut self,
        partition: &Partition,
        session: &mut Session,
        reader: impl FnOnce(&mut Self, &Consumer, &mut Session) -> Result<T>,
    ) -> Result<T> {
        let reading = &session.reading.clone();
        let mut readable = Cow::Borrowed(partition);
        let mut listings = 0;
        loop {
            let error = match self.consumer(&readable, reading) {
                Ok(consumer) => return reader(self, &consumer, session),
                Err(error) => error,
            };
            if partition.has_moved_on(&error) && listings < LISTINGS_OF_A_LIVE_PARTITION {
                readable = Cow::Owned(partition.read_again(reading)?);
                listings += 1;
                continue;
            }
            let Some(rest) = readable.without_unreadable(&error) else {
                return Err(error);
            };
            session.fail(error)?;
            readable = Cow::Owned(rest);
        }
    }

    /// Reads all the partitions at once, and delivers their records by time.
    pub fn merge<'p, L: Layout>(
        &mut self,
        partitions: &'p [Partition],
        session: &mut Session,
        layout: impl Fn(&'p Partition, &Path) -> L,
    ) -> Result<()> {
        let reading = &session.reading.clone();
        let mut sources = Vec::new();
        let mut readable = Vec::new();
        let mut views = Vec::new();
        for partition in partitions {
            tell_unread(partition, session)?;
            let opened = self.with_consumer(partition, session, |_, it, _| {
                Ok((it.partition().clone(), it.view()))
            });
            let Some((rest, view)) = session.carry_on(opened)? else {
                continue;
            };
            sources.push(partition);
            readable.push(rest);
            views.push(view);
        }
        let mut consumers: Vec<_> = readable
            .iter()
            .zip(views)
            .map(|(rest, view)| Consumer::with_view(rest, self.query, reading, view))
            .collect();
        let flow = merge(
            &mut consumers,
            |place, file| layout(sources[place], file),
            |place, part| {
                let flow = self.count(part, sources[place]);
                session
                    .printed(part, sources[place].topic_partition())
                    .map(|()| flow)
            },
        )?;
        if flow.is_continue() {
            for (consumer, partition) in consumers.iter().zip(sources) {
                tell_hidden(&partition_name(partition), &consumer.hidden(), session);
            }
        }
        Ok(())
    }

    /// Reads as `read` would, without a word. What fails here is reported when it is read again.
    pub fn preview<T: Item, L: Layout<T>>(
        &mut self,
        partition: &Partition,
        reading: &Reading,
        layout: impl Fn() -> L,
        each: &mut impl FnMut(&[T]),
    ) {
        match self.consumer(partition, reading) {
            Ok(consumer) => {
                let consume = |part: &mut Printed<T>| {
                    let flow = self.count(part, partition);
                    each(&part.bytes);
                    Ok(flow)
                };
                let _ = consumer.read(|_| layout(), consume);
            }
            Err(error) => {
                if let Some(rest) = partition.without_unreadable(&error) {
                    self.preview(&rest, reading, layout, each);
                }
            }
        }
    }

    fn consumer<'p>(&self, partition: &'p Partition, reading: &'p Reading) -> Result<Consumer<'p>>
    where
        'a: 'p,
    {
        let mut consumer = Consumer::new(partition, self.query, reading)?;
        if let Some(count) = self.matching.tail {
            consumer.keep_last(count)?;
        }
        Ok(consumer)
    }

    /// Cuts the part at `--max-records`, and takes from it the records that did not decode.
    fn count<T>(&mut self, part: &mut Printed<T>, partition: &Partition) -> ControlFlow<()> {
        let room = self
            .matching
            .max_records
            .map_or(usize::MAX, |most| most - self.records);
        if part.records.len() >= room {
            part.records.truncate(room);
            let end = part.records.last().map_or(0, |(_, end)| *end);
            part.bytes.truncate(end);
            let last = part.records.last().map(|(offset, _)| *offset);
            part.problems.retain(|(at, met)| {
                *at <= end && !met.as_ref().is_ok_and(|found| found.first_offset > last)
            });
            part.undecoded.retain(|(offset, _)| Some(*offset) <= last);
        }
        self.records += part.records.len();
        if let Some(offset) = part
            .mistimed
            .filter(|offset| part.records.iter().any(|record| record.0 == *offset))
        {
            self.mistimed
                .get_or_insert_with(|| (partition_name(partition), offset));
        }
        // One example of a wrong --value-as is enough.
        part.problems.retain(|(_, met)| {
            let is_misfit = met
                .as_ref()
                .is_ok_and(|found| matches!(found.kind, Kind::RecordOfAnotherType { .. }));
            self.misfits += usize::from(is_misfit);
            !is_misfit || self.misfits == 1
        });
        for (offset, failure) in part.undecoded.drain(..) {
            self.undecoded
                .add(|| partition_name(partition), offset, *failure);
        }
        if part.records.len() == room {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Says what was odd about the records.
    pub fn finish(&self, session: &mut Session) {
        if let Some((name, offset)) = &self.mistimed {
            session.remark(&format!(
                "note: In {name}, the record at offset {offset} is later than its batch's header \
                 says, and others may be too. A broker's search by time can miss such records, \
                 and so can --since."
            ));
        }
        if self.misfits > 1 {
            session.remark(&format!(
                "note: {} in all did not fit --key-as or --value-as.",
                counted(self.misfits, "record")
            ));
        }
        super::decoding::tell_undecoded(&self.undecoded, session);
        super::decoding::tell_unmatched(&self.query.decodings, session);
    }
}

fn tell_unread(partition: &Partition, session: &mut Session) -> Result<()> {
    for file in partition.unloaded_logs() {
        session.remark(&format!(
            "note: {} is not read, because a broker would not load it. To read it, give its path.",
            partition.dir.join(file).display()
        ));
    }
    if let Some(problem) = partition.missing_log() {
        session.met(Ok(problem), partition.topic_partition())?;
    }
    Ok(())
}

fn tell_hidden(name: &str, hidden: &Hidden, session: &mut Session) {
    if let Some(offsets) = hidden.deleted_meanwhile {
        session.remark(&format!(
            "note: In {name}, the running broker deleted records in {offsets} before kdump got \
             to them."
        ));
    }
    let amount = |offsets: OffsetRange| {
        let count = counted(offsets.count(), "offset");
        format!("{count} ({} to {})", offsets.first, offsets.last)
    };
    if let Some(offsets) = hidden.behind_open_transaction {
        session.remark(&format!(
            "note: In {name}, an open transaction hides {}. \
             --isolation read_uncommitted shows them.",
            amount(offsets)
        ));
    }
    if let Some(offsets) = hidden.above_high_watermark {
        session.remark(&format!(
            "note: In {name}, the checkpoint's high watermark hides {}, which not all replicas \
             had confirmed. --isolation none shows them.",
            amount(offsets)
        ));
    }
}
