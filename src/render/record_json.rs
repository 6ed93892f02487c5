//! Batches and records as JSON lines.

use std::path::Path;

use super::buffer::put;
use super::decoder::{Decoder, put_decoded};
use super::json::{line_start, put_exact, put_headers};
use crate::format::batch::TimestampType;
use crate::format::control::{ControlType, Marker};
use crate::format::record::Record;
use crate::log::outcomes::Outcome;
use crate::query::layout::{Layout, Misread, Shown};
use crate::query::outlet::Outlet;
use crate::types::TopicPartition;

/// Batches and records as JSON lines.
pub struct JsonLayout<'a> {
    batch_start: String,
    record_start: String,
    control_start: String,
    decoder: Decoder<'a>,
}

impl<'a> JsonLayout<'a> {
    /// For the lines about one file.
    pub fn new(name: Option<&TopicPartition>, file: &Path, decoder: Decoder<'a>) -> Self {
        let start = |kind| line_start(kind, name, file);
        Self {
            batch_start: start("batch"),
            record_start: start("record"),
            control_start: start("control"),
            decoder,
        }
    }

    #[inline]
    fn decoded(&self, out: &mut Vec<u8>, outlet: Outlet, record: &Record) -> Result<(), Misread> {
        match self.decoder {
            Decoder::Plain([key, value]) => {
                put_decoded(out, outlet, key, record).and(put_decoded(out, outlet, value, record))
            }
            Decoder::Internal(topic) => {
                let decoded = topic.decode(record.key, record.value);
                put!(
                    out,
                    ",\"key_decoded\":",
                    decoded.key.as_ref(),
                    ",\"value_decoded\":",
                    decoded.value.as_ref()
                );
                decoded
                    .malformed()
                    .map_or(Ok(()), |cause| Err(cause.into()))
            }
        }
    }
}

fn control(out: &mut Vec<u8>, record: &Record) -> Result<(), Misread> {
    let kind = ControlType::of(record)?;
    put!(
        out,
        ",\"control_type\":\"",
        kind.name().to_lowercase().as_str(),
        "\",\"control_type_id\":",
        kind.0
    );
    if let Some(marker) = Marker::of(record)? {
        put!(out, ",\"coordinator_epoch\":", marker.coordinator_epoch);
    } else if let Some(data) =
        crate::internal_topics::decode_control(kind, record.value).transpose()?
    {
        put!(out, ",\"value_decoded\":", &data);
    }
    Ok(())
}

impl Layout for JsonLayout<'_> {
    fn batch(
        &self,
        out: &mut Vec<u8>,
        Shown {
            log,
            batch,
            crc_valid,
            ..
        }: Shown,
    ) {
        let header = &batch.header;
        let (base_offset, count) = log.first_offset_and_count(batch).unzip();
        put!(
            out,
            self.batch_start.as_str(),
            ",\"position\":",
            batch.position,
            ",\"size\":",
            header.size()
        );
        put!(
            out,
            ",\"base_offset\":",
            base_offset,
            ",\"last_offset\":",
            header.last_offset(),
            ",\"count\":",
            count
        );
        put!(
            out,
            ",\"magic\":",
            header.magic,
            ",\"codec\":\"",
            header.codec().unwrap_or_default().name()
        );
        put!(
            out,
            "\",\"crc\":",
            header.crc,
            ",\"crc_valid\":",
            crc_valid,
            ",\"attributes\":",
            header.attributes
        );
        let timestamp_type = match header.timestamp_type() {
            TimestampType::None => "null",
            TimestampType::CreateTime => "\"create_time\"",
            TimestampType::LogAppendTime => "\"log_append_time\"",
        };
        put!(
            out,
            ",\"timestamp_type\":",
            timestamp_type,
            ",\"base_timestamp\":",
            header.base_timestamp
        );
        put!(
            out,
            ",\"max_timestamp\":",
            header.max_timestamp,
            ",\"partition_leader_epoch\":",
            header.leader_epoch
        );
        put!(
            out,
            ",\"producer_id\":",
            header.producer_id,
            ",\"producer_epoch\":",
            header.producer_epoch
        );
        put!(
            out,
            ",\"base_sequence\":",
            header.base_sequence,
            ",\"last_sequence\":",
            header.sequence(header.last_offset_delta)
        );
        put!(
            out,
            ",\"is_transactional\":",
            header.is_transactional(),
            ",\"is_control\":",
            header.is_control()
        );
        put!(
            out,
            ",\"delete_horizon_ms\":",
            header.delete_horizon(),
            "}\n"
        );
    }

    #[inline]
    fn record(&self, out: &mut Vec<u8>, shown: Shown, record: &Record) -> Result<(), Misread> {
        let header = &shown.batch.header;
        let start = if header.is_control() {
            &self.control_start
        } else {
            &self.record_start
        };
        put!(
            out,
            start.as_str(),
            ",\"offset\":",
            record.offset,
            ",\"timestamp\":",
            record.timestamp
        );
        put!(out, ",\"key\":");
        put_exact(out, shown.outlet, record.key);
        put!(out, ",\"value\":");
        put_exact(out, shown.outlet, record.value);
        put!(out, ",\"headers\":");
        put_headers(out, shown.outlet, record.headers.clone());
        if header.producer_id.0 >= 0 {
            put!(
                out,
                ",\"producer_id\":",
                header.producer_id,
                ",\"sequence\":",
                record.sequence
            );
        }
        match shown.outcome {
            Outcome::Committed => {}
            Outcome::Aborted => put!(out, ",\"transaction\":\"aborted\""),
            Outcome::Open => put!(out, ",\"transaction\":\"open\""),
        }
        if !shown.crc_valid || record.fails_crc() {
            put!(out, ",\"crc_valid\":false");
        }
        let result = if header.is_control() {
            control(out, record)
        } else {
            self.decoded(out, shown.outlet, record)
        };
        put!(out, "}\n");
        result
    }
}
