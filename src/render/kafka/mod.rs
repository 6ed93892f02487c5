//! The wording of kafka-dump-log 4.4.0, byte for byte. Every quirk of it lives in this folder.

mod internal;
pub mod java;

use std::cell::Cell;
use std::path::{Component, Path, PathBuf};

use java::{JavaString, OptionalLong};

use super::buffer::{Harmless, Hex, Out, Room, put, put_short, size_of_field};
use super::decoder::{put_encoded, put_text};
use crate::decode::Encoding;
use crate::format::batch::{Header, TimestampType};
use crate::format::control::{ControlType, Marker};
use crate::format::index::{AbortedTransaction, OffsetEntry, TimeEntry};
use crate::format::names::{self, FileName};
use crate::format::producer_snapshot::ProducerState;
use crate::format::record::Record;
use crate::internal_topics::{InternalTopic, Value};
use crate::query::layout::{Layout, Misread, Shown};
use crate::query::outlet::Outlet;
use crate::types::{Offset, Timestamp};
use crate::wire::{Malformed, Reader};

/// The classes that Kafka ships for `--key-decoder-class` and `--value-decoder-class`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DecoderClass {
    #[default]
    String,
    Bytes,
    Integer,
    Long,
}

impl std::str::FromStr for DecoderClass {
    type Err = &'static str;

    fn from_str(class: &str) -> Result<Self, Self::Err> {
        match ["org.apache.kafka.tools.api.", "kafka.serializer."]
            .into_iter()
            .find_map(|package| class.strip_prefix(package))
        {
            Some("StringDecoder") => Ok(Self::String),
            Some("DefaultDecoder") => Ok(Self::Bytes),
            Some("IntegerDecoder") => Ok(Self::Integer),
            Some("LongDecoder") => Ok(Self::Long),
            _ => Err(
                "kdump cannot load Java classes. It has StringDecoder, DefaultDecoder, \
                 IntegerDecoder and LongDecoder, of org.apache.kafka.tools.api or \
                 kafka.serializer. For another format, decode the exact bytes of --json",
            ),
        }
    }
}

#[inline(always)]
fn put_string(out: &mut Vec<u8>, outlet: Outlet, bytes: &[u8]) {
    outlet.text(
        out,
        bytes,
        #[inline(always)]
        |out, piece| put!(out, JavaString(piece)),
    );
}

impl DecoderClass {
    #[inline(never)]
    fn decode(self, bytes: &[u8], out: &mut Vec<u8>, outlet: Outlet) -> Result<(), Malformed> {
        let short = |_| Malformed("it is too short for the decoder's number");
        match self {
            Self::String => put_string(out, outlet, bytes),
            // Java prints the array's address, which differs from run to run. The bytes are of more
            // use.
            Self::Bytes => {
                put!(out, "[B@");
                put_encoded(out, outlet, Encoding::Hex, bytes)?;
            }
            Self::Integer => put!(out, Reader(bytes).i32().map_err(short)?),
            Self::Long => put!(out, Reader(bytes).i64().map_err(short)?),
        }
        Ok(())
    }
}

/// What is printed of keys and values.
#[derive(Clone, Copy, Debug)]
pub enum Contents {
    Hidden,
    Classes {
        key: DecoderClass,
        value: DecoderClass,
    },
    Internal(InternalTopic),
}

/// The lines of batches and records.
pub struct KafkaLayout {
    pub file_name: String,
    pub contents: Contents,
    pub record_metadata: bool,
    pub for_terminal: bool,
}

impl Layout for KafkaLayout {
    #[inline]
    fn batch(
        &self,
        out: &mut Vec<u8>,
        Shown {
            batch, crc_valid, ..
        }: Shown,
    ) {
        let header = &batch.header;
        if header.is_legacy() {
            put!(out, "offset: ", header.last_offset());
        } else {
            batch_offsets(out, header);
            batch_producer(out, header);
        }
        // With the longest numbers, the last piece starts at byte 108.
        put_short(out, |room| {
            room.text(b" position: ");
            room.number(batch.position.0 as i64);
            timestamp(room, header.timestamp_type(), header.max_timestamp);
            room.text(b" size: ");
            room.number(header.size() as i64);
            room.text(b" magic: ");
            room.number(header.magic.into());
            room.text(b" compresscodec: ");
        });
        put!(out, header.codec().unwrap_or_default().name());
        put!(out, " crc: ", header.crc, " isvalid: ", crc_valid, "\n");
    }

    #[inline(always)]
    fn record(&self, out: &mut Vec<u8>, shown: Shown, record: &Record) -> Result<(), Misread> {
        let header = &shown.batch.header;
        let result = put_text(
            out,
            shown.outlet,
            self.for_terminal,
            #[inline(always)]
            |out, outlet| {
                if self.record_metadata {
                    metadata(out, outlet, header.timestamp_type(), record);
                }
                if !header.is_control() {
                    self.contents(out, outlet, record)
                } else if self.record_metadata && record.crc.is_none() {
                    control(out, record)
                } else {
                    Ok(())
                }
            },
        );
        out.push(b'\n');
        Ok(result?)
    }

    fn trailing_bytes(&self, out: &mut Vec<u8>, bytes: u64) {
        put!(
            out,
            "Found ",
            bytes,
            " invalid bytes at the end of ",
            Harmless(self.file_name.as_bytes()),
            "\n"
        );
    }
}

impl KafkaLayout {
    #[inline(always)]
    fn contents(
        &self,
        out: &mut Vec<u8>,
        outlet: Outlet,
        record: &Record,
    ) -> Result<(), Malformed> {
        match self.contents {
            Contents::Hidden => Ok(()),
            Contents::Internal(topic) => self.internal_contents(out, topic, record),
            Contents::Classes { key, value } => {
                // Without the metadata, the bar that starts the line comes with the first field.
                if !self.record_metadata && (record.key.is_some() || record.value.is_some()) {
                    out.push(b'|');
                }
                let of_key = field(out, outlet, " key: ", key, record.key);
                let of_value = field(out, outlet, " payload: ", value, record.value);
                of_key.and(of_value)
            }
        }
    }

    #[inline(never)]
    fn internal_contents(
        &self,
        out: &mut Vec<u8>,
        topic: InternalTopic,
        record: &Record,
    ) -> Result<(), Malformed> {
        let needs_bar = Cell::new(!self.record_metadata);
        let label = |out: &mut Vec<u8>, label: &str| {
            if needs_bar.replace(false) {
                out.push(b'|');
            }
            put!(out, label);
        };
        internal::contents(out, topic, record, label)
    }
}

#[inline(always)]
fn timestamp(room: &mut Room, kind: TimestampType, time: Timestamp) {
    match kind {
        TimestampType::CreateTime => room.text(b" CreateTime: "),
        TimestampType::LogAppendTime => room.text(b" LogAppendTime: "),
        TimestampType::None => room.text(b" NoTimestampType: "),
    }
    room.number(time.0);
}

#[inline]
fn batch_offsets(out: &mut Vec<u8>, header: &Header) {
    // With the longest numbers, the last piece starts at byte 110.
    put_short(out, |room| {
        room.text(b"baseOffset: ");
        room.number(header.base_offset.0);
        room.text(b" lastOffset: ");
        room.number(header.last_offset().0);
        room.text(b" count: ");
        room.number(header.count.into());
        room.text(b" baseSequence: ");
        room.number(header.base_sequence.into());
        room.text(b" lastSequence: ");
    });
    put!(out, header.sequence(header.last_offset_delta));
}

#[inline]
fn batch_producer(out: &mut Vec<u8>, header: &Header) {
    // With the longest numbers, the last piece starts at byte 124.
    put_short(out, |room| {
        room.text(b" producerId: ");
        room.number(header.producer_id.0);
        room.text(b" producerEpoch: ");
        room.number(header.producer_epoch.into());
        room.text(b" partitionLeaderEpoch: ");
        room.number(header.leader_epoch.0.into());
        room.text(b" isTransactional: ");
        room.flag(header.is_transactional());
        room.text(b" isControl: ");
        room.flag(header.is_control());
    });
    put!(
        out,
        " deleteHorizonMs: ",
        OptionalLong(header.delete_horizon())
    );
}

/// Appends a key or a value, unless it is null.
#[inline(always)]
fn field(
    out: &mut Vec<u8>,
    outlet: Outlet,
    label: &str,
    class: DecoderClass,
    bytes: Option<&[u8]>,
) -> Result<(), Malformed> {
    let Some(bytes) = bytes else {
        return Ok(());
    };
    put!(out, label);
    if class == DecoderClass::String {
        put_string(out, outlet, bytes);
        return Ok(());
    }
    let decoded = class.decode(bytes, out, outlet);
    if decoded.is_err() {
        put!(out, "0x", Hex(bytes));
    }
    decoded
}

#[inline(always)]
fn metadata(out: &mut Vec<u8>, outlet: Outlet, timestamp_type: TimestampType, record: &Record) {
    // With the longest numbers, the last piece starts at byte 121.
    put_short(
        out,
        #[inline(always)]
        |room| {
            room.text(b"| offset: ");
            room.number(record.offset.0);
            timestamp(room, timestamp_type, record.timestamp);
            room.text(b" keySize: ");
            room.number(size_of_field(record.key).into());
            room.text(b" valueSize: ");
            room.number(size_of_field(record.value).into());
            if record.crc.is_none() {
                room.text(b" sequence: ");
                room.number(record.sequence.into());
            }
        },
    );
    if let Some(crc) = record.crc {
        put!(out, " isValid: ", crc.matches, " crc: ", crc.value);
    } else if record.headers.clone().next().is_none() {
        put!(out, " headerKeys: []");
    } else {
        put!(out, " headerKeys: [");
        outlet.list(out, record.headers.clone(), |out, header| {
            put_string(out, outlet, header.key)
        });
        out.push(b']');
    }
}

fn control(out: &mut Vec<u8>, record: &Record) -> Result<(), Malformed> {
    const KRAFT_LABELS: [&str; 5] = [
        " LeaderChange: ",
        " SnapshotHeader ",
        " SnapshotFooter ",
        " KRaftVersion ",
        " KRaftVoters ",
    ];
    let kind = ControlType::of(record)?;
    if let Some(marker) = Marker::of(record)? {
        put!(
            out,
            " endTxnMarker: ",
            kind.name(),
            " coordinatorEpoch: ",
            marker.coordinator_epoch
        );
    } else if let Some(data) =
        crate::internal_topics::decode_control(kind, record.value).transpose()?
    {
        put!(out, KRAFT_LABELS[kind.0 as usize - 2]);
        java::json(&Value::Struct(data), out);
    } else {
        put!(out, " controlType: UNKNOWN(", kind.0, ")");
    }
    Ok(())
}

/// A path as `java.io.File` prints it: no doubled and no final slash, and dots left alone.
pub fn java_path(path: &Path) -> String {
    let text = path.to_string_lossy();
    let root = if path.components().next() == Some(Component::RootDir) {
        "/"
    } else {
        ""
    };
    PathBuf::from(root)
        .join(
            text.split('/')
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join("/"),
        )
        .display()
        .to_string()
}

/// The second line for a file of batches.
pub fn log_heading(file_name: &str, base: Offset) -> String {
    let name = FileName::parse(file_name);
    match name.snapshot_id() {
        Some((offset, epoch)) if name.kind == Some(names::FileKind::KraftSnapshot) => {
            format!("Snapshot end offset: {offset}, epoch: {epoch}")
        }
        _ if file_name == names::BOOTSTRAP_SNAPSHOT => "KRaft bootstrap snapshot".into(),
        _ => format!(
            "Log starting offset: {}",
            name.offset_to_kafka().unwrap_or(base)
        ),
    }
}

/// A line of an offset index.
pub fn offset_entry(out: &mut Vec<u8>, entry: &OffsetEntry) {
    put!(
        out,
        "offset: ",
        entry.offset,
        " position: ",
        entry.position.0 as i32,
        "\n"
    );
}

/// A line of a time index.
pub fn time_entry(out: &mut Vec<u8>, entry: &TimeEntry) {
    put!(
        out,
        "timestamp: ",
        entry.timestamp,
        " offset: ",
        entry.offset,
        "\n"
    );
}

/// A line of a transaction index.
pub fn aborted_transaction(out: &mut Vec<u8>, entry: &AbortedTransaction) {
    put!(
        out,
        "version: ",
        entry.version,
        " producerId: ",
        entry.producer_id,
        " firstOffset: ",
        entry.first_offset
    );
    put!(
        out,
        " lastOffset: ",
        entry.last_offset,
        " lastStableOffset: ",
        entry.last_stable_offset,
        "\n"
    );
}

/// A line of a producer snapshot.
pub fn producer(state: &ProducerState) -> String {
    let mut line = Vec::new();
    let out = &mut line;
    put!(
        out,
        "producerId: ",
        state.producer_id,
        " producerEpoch: ",
        state.producer_epoch,
        " coordinatorEpoch: ",
        state.coordinator_epoch
    );
    put!(
        out,
        " currentTxnFirstOffset: ",
        OptionalLong(state.transaction_first_offset),
        " lastTimestamp: ",
        state.timestamp
    );
    if let Some(last_offset) = state.last_offset {
        put!(
            out,
            " firstSequence: ",
            state.first_sequence(),
            " lastSequence: ",
            state.last_sequence,
            " lastOffset: ",
            last_offset
        );
        put!(
            out,
            " offsetDelta: ",
            state.offset_delta,
            " timestamp: ",
            state.timestamp
        );
    }
    String::from_utf8_lossy(&line).into_owned()
}
