//! The producer's part: gathering records into batches, with their offsets, sequences and
//! transactions.

use super::appender::{Appender, Incoming};
use super::input::Place;
use crate::codec::Codec;
use crate::error::Result;
use crate::format::batch::{CURRENT_MAGIC, Header, NO_SEQUENCE, add_sequence, attribute};
use crate::format::builder::BatchBuilder;
use crate::format::control::Marker;
use crate::format::record::Content;
use crate::types::{LeaderEpoch, Offset, ProducerId, Timestamp};

/// How a transaction ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Commit,
    Abort,
    /// No marker is written, and the next transaction is the next producer id's.
    Open,
}

/// What the batches are to be like.
#[derive(Clone, Debug)]
pub struct Style {
    pub magic: i8,
    pub codec: Codec,
    /// Before compression.
    pub batch_bytes: u64,
    pub batch_records: i32,
    pub log_append_time: bool,
    /// By default the log's latest, or 0.
    pub leader_epoch: Option<LeaderEpoch>,
    pub producer_id: Option<ProducerId>,
    /// How each transaction ends, over and over. Empty if there are none.
    pub endings: Vec<Ending>,
    pub transaction_records: u64,
}

/// A record to append.
pub struct NewRecord<'a> {
    /// By default the next.
    pub offset: Option<Offset>,
    /// By default the clock's.
    pub timestamp: Option<Timestamp>,
    pub content: Content<'a>,
    pub place: Place,
}

/// Gathers records, and hands each full batch to the appender.
pub struct Batcher<'a, 'b> {
    pub(super) appender: &'a mut Appender<'b>,
    style: &'a Style,
    limit_bytes: usize,
    template: Header,
    builder: BatchBuilder,
    bytes: Vec<u8>,
    /// Of the batch being gathered.
    first_offset: Offset,
    next_offset: Offset,
    /// Of the last record.
    last_time: Timestamp,
    last_place: Place,
    transactions: usize,
    records_in_transaction: u64,
}

impl<'a, 'b> Batcher<'a, 'b> {
    /// One that goes on where the log ends.
    pub fn new(appender: &'a mut Appender<'b>, style: &'a Style) -> Self {
        let flag = |is_set: bool, bit: i16| if is_set { bit } else { 0 };
        let template = Header {
            magic: style.magic,
            attributes: style.codec as i16
                | flag(style.log_append_time, attribute::LOG_APPEND_TIME)
                | flag(!style.endings.is_empty(), attribute::TRANSACTIONAL),
            leader_epoch: style
                .leader_epoch
                .or(appender.log.epochs.latest())
                .unwrap_or_default(),
            producer_id: style.producer_id.unwrap_or(ProducerId::NONE),
            ..Header::BLANK
        };
        let next_offset = appender.settings.base_offset.unwrap_or(appender.log.end);
        // Half a segment leaves room for a codec that makes the records larger.
        let limit_bytes = style
            .batch_bytes
            .min(appender.settings.roll.segment_bytes / 2) as usize;
        Self {
            appender,
            style,
            limit_bytes,
            template,
            builder: BatchBuilder::default(),
            bytes: Vec::new(),
            first_offset: next_offset,
            next_offset,
            last_time: Timestamp::NONE,
            last_place: Place::Line(0),
            transactions: 0,
            records_in_transaction: 0,
        }
    }

    /// Adds a record, or refuses one that does not belong in this log.
    pub fn push(&mut self, record: &NewRecord) -> Result<()> {
        let offset = record.offset.unwrap_or(self.next_offset);
        let place = record.place;
        place.check_offsets(offset, offset, self.next_offset)?;
        if self.style.magic < CURRENT_MAGIC && !record.content.headers.is_empty() {
            return Err(place.refuses(format!(
                "the record has headers, which magic {} cannot hold",
                self.style.magic
            )));
        }
        if record.content.key.is_none()
            && self
                .appender
                .log
                .topic
                .policy
                .is_some_and(|policy| policy.compacts)
        {
            return Err(place.refuses(
                "the record has no key, and the cleaner of this compacted topic would drop it",
            ));
        }
        if !self
            .builder
            .has_room(offset, &record.content, self.limit_bytes)
        {
            self.end_batch()?;
        }
        if self.builder.is_empty() {
            self.begin_batch(offset, place)?;
        }
        let timestamp = match record.timestamp {
            Some(own) if !self.style.log_append_time => own,
            _ => self.appender.settings.clock.now(),
        };
        self.builder
            .push(&self.template, offset, timestamp, &record.content);
        self.next_offset = offset + 1;
        self.last_time = timestamp;
        self.last_place = place;
        self.records_in_transaction += 1;
        if self.template.is_transactional()
            && self.records_in_transaction >= self.style.transaction_records
        {
            self.finish()
        } else if self.builder.count() >= self.style.batch_records
            || self.appender.is_flush_due(self.next_offset)
        {
            self.end_batch()
        } else {
            Ok(())
        }
    }

    /// A producer goes on from its epoch and sequence in the log.
    fn begin_batch(&mut self, offset: Offset, place: Place) -> Result<()> {
        self.first_offset = offset;
        let log = &self.appender.log;
        let id = self.template.producer_id;
        if let Some(latest) = log.epochs.latest()
            && latest > self.template.leader_epoch
        {
            return Err(place.refuses(format!(
                "--leader-epoch is below the log's latest, {latest}"
            )));
        }
        if id == ProducerId::NONE {
            return Ok(());
        }
        if !self.template.is_transactional() && log.producers.transactions().get(id).is_some() {
            return Err(place.refuses(format!(
                "producer {id} has a transaction open, so it needs --transactions"
            )));
        }
        let state = log.producers.get(id);
        self.template.producer_epoch = state.map_or(0, |state| state.producer_epoch);
        self.template.base_sequence =
            add_sequence(state.map_or(NO_SEQUENCE, |state| state.last_sequence), 1);
        Ok(())
    }

    fn append(&mut self, records: u64, marker: Option<Marker>) -> Result<()> {
        let Some(header) = self.builder.finish(&mut self.bytes) else {
            return Ok(());
        };
        let result = self.appender.append(&Incoming {
            bytes: &self.bytes,
            header,
            first_offset: self.first_offset,
            records,
            marker,
            place: self.last_place,
        });
        if result.is_err() {
            self.next_offset = self.first_offset;
        }
        result
    }

    fn end_batch(&mut self) -> Result<()> {
        self.append(self.builder.count() as u64, None)
    }

    /// Appends the records that wait, and ends their transaction.
    pub fn finish(&mut self) -> Result<()> {
        if self.appender.is_broken() {
            return Ok(());
        }
        self.end_batch()?;
        if std::mem::take(&mut self.records_in_transaction) == 0 || self.style.endings.is_empty() {
            return Ok(());
        }
        let ending = self.style.endings[self.transactions % self.style.endings.len()];
        self.transactions += 1;
        if ending == Ending::Open {
            self.template.producer_id.0 = self.template.producer_id.0.wrapping_add(1) & i64::MAX;
            return Ok(());
        }
        let known = self.appender.log.producers.get(self.template.producer_id);
        let coordinator_epoch = known.map_or(0, |state| state.coordinator_epoch.max(0));
        let marker = Marker {
            aborts: ending == Ending::Abort,
            coordinator_epoch,
        };
        let (key, value) = marker.encode();
        let attributes = self.template.attributes & !attribute::CODEC | attribute::CONTROL;
        let template = Header {
            attributes,
            base_sequence: NO_SEQUENCE,
            ..self.template
        };
        let content = Content {
            key: Some(&key),
            value: Some(&value),
            headers: &[],
        };
        self.builder
            .push(&template, self.next_offset, self.last_time, &content);
        self.first_offset = self.next_offset;
        self.next_offset = self.next_offset + 1;
        self.append(0, Some(marker))
    }
}
