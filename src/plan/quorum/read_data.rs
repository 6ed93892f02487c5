//! Reads what a node's partitions tell about the cluster that they belonged to.

use std::ops::ControlFlow;

use super::facts::{DataFacts, Replica};
use crate::error::Result;
use crate::format::names::{self, DirState};
use crate::internal_topics::view::quorum::TransactionTraces;
use crate::internal_topics::{DecodedRecord, InternalTopic};
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::rules::quorum::LogEnd;
use crate::state::replay::{Event, replay};
use crate::types::{Offset, ProducerId, Timestamp};

/// Reads the end of each partition, and all of the coordinators' topics.
pub fn read(partitions: &[Partition], reading: &Reading) -> Result<DataFacts> {
    let mut data = DataFacts::default();
    for partition in partitions {
        let Some(name) = &partition.name else {
            continue;
        };
        if name.state == DirState::Stray {
            data.strays += 1;
        }
        if !name.is_current() || partition.is_metadata_log() {
            continue;
        }
        let extent = partition.extent(reading)?;
        let log_dir = partition.log_dir.as_deref();
        let meta = log_dir.and_then(|dir| dir.meta.parsed());
        let has_cleaned = log_dir.and_then(|dir| dir.has_cleaned(&name.partition.topic));
        data.replicas.push(Replica {
            name: name.partition.clone(),
            topic_id: partition.topic_id().parsed().copied(),
            directory: meta.and_then(|meta| meta.directory_id),
            end: LogEnd {
                epoch: extent.leader_epoch,
                offset: extent.end,
            },
            latest_epoch: partition.last_epoch(extent.leader_epoch),
            is_compacted: has_cleaned == Some(true),
            oldest: time_of_oldest_segment(partition, extent.end, reading)?,
        });
        note_producers(partition, reading, &mut data)?;
        note_coordinator(partition, reading, &mut data)?;
    }
    Ok(data)
}

fn time_of_oldest_segment(
    partition: &Partition,
    end: Offset,
    reading: &Reading,
) -> Result<Option<Timestamp>> {
    let its_end = partition.segments.get(1).map_or(end, |next| next.base);
    let mut time = None;
    partition.survey_from(its_end - 1, reading, |_, seen| {
        let Some(batch) = seen.entry.batch() else {
            return ControlFlow::Continue(());
        };
        if batch.header.max_timestamp != Timestamp::NONE {
            time = Some(batch.header.max_timestamp);
        }
        ControlFlow::Break(())
    })?;
    Ok(time)
}

fn note_producer(data: &mut DataFacts, id: ProducerId) {
    if id != ProducerId::NONE {
        data.highest_producer_id = data.highest_producer_id.max(Some(id));
    }
}

fn note_feature(data: &mut DataFacts, name: &str, level: i16) {
    if level > data.features.get(name).copied().unwrap_or(0) {
        data.features.insert(name.into(), level);
    }
}

/// The producers that a broker would remember: those of a snapshot, and of the batches after it.
fn note_producers(partition: &Partition, reading: &Reading, data: &mut DataFacts) -> Result<()> {
    let mut from = partition.log_start();
    for offset in partition.snapshots.iter().rev() {
        if let Some(producers) = partition.producers_at(*offset)? {
            for producer in producers {
                note_producer(data, producer.producer_id);
            }
            from = *offset;
            break;
        }
    }
    partition.survey_from(from, reading, |_, seen| {
        if let Some(batch) = seen.entry.batch() {
            note_producer(data, batch.header.producer_id);
        }
        ControlFlow::Continue(())
    })
}

/// A coordinator's records show which features were on, and producer ids that wrote nothing yet.
fn note_coordinator(partition: &Partition, reading: &Reading, data: &mut DataFacts) -> Result<()> {
    let topic = match partition.topic() {
        Some(names::OFFSETS_TOPIC) => InternalTopic::ConsumerOffsets,
        Some(names::TRANSACTION_TOPIC) => InternalTopic::TransactionState,
        _ => return Ok(()),
    };
    let problems = replay(partition, partition.log_start(), topic, reading, |event| {
        let Event::Record { record, .. } = event else {
            return;
        };
        let DecodedRecord {
            value: Some(Ok(message)),
            ..
        } = record
        else {
            return;
        };
        if topic == InternalTopic::TransactionState {
            let traces = TransactionTraces::of(&message);
            note_producer(data, ProducerId(traces.producer_id));
            note_feature(data, "transaction.version", traces.level);
        } else if message.kind.name.starts_with("ConsumerGroup") {
            note_feature(data, "group.version", 1);
        } else if message.kind.name.starts_with("ShareGroup") {
            note_feature(data, "share.version", 1);
        } else if message.kind.name.starts_with("StreamsGroup") {
            note_feature(data, "streams.version", 1);
        }
    });
    // Damage is for the repair of the partitions. A read that fails must stop us.
    for problem in problems {
        problem?;
    }
    Ok(())
}
