//! The `.rsm-manifest` that Aiven's plugin stores beside each segment. Every size in it is checked
//! against the others before anything is made of that size.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

use super::description::Description;
use crate::format::checkpoint::EpochEntry;
use crate::store::{Chunking, Stored, WrappedKey};
use crate::types::{LeaderEpoch, Offset, OffsetRange, Timestamp};
use crate::wire::Reader;

/// A larger manifest is refused.
pub const MOST_BYTES: u64 = 16 << 20;
const MOST_CHUNKS: u64 = 1 << 21;
const MOST_CHUNK_BYTES: u64 = 256 << 20;
/// A nonce and a tag.
const ENCRYPTION_BYTES: u64 = 28;

/// A stretch of `.indexes`.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Part {
    pub position: u32,
    pub size: u32,
}

/// Where each index lies in the object that holds them all.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parts {
    pub offset: Part,
    pub timestamp: Part,
    pub producer_snapshot: Part,
    pub leader_epoch: Part,
    pub transaction: Option<Part>,
}

/// What Aiven's plugin stores about one segment.
#[derive(Debug)]
pub struct Manifest {
    pub chunking: Chunking,
    pub parts: Parts,
    pub key: Option<WrappedKey>,
    pub topic: String,
    pub segment_id: String,
    pub description: Description,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Text {
    version: String,
    compression: bool,
    chunk_index: ChunkIndex,
    segment_indexes: Parts,
    encryption: Option<Encryption>,
    remote_log_segment_metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChunkIndex {
    original_file_size: u32,
    original_chunk_size: u32,
    transformed_chunk_size: Option<u32>,
    final_transformed_chunk_size: Option<u32>,
    transformed_chunks: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Encryption {
    data_key: String,
    aad: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    remote_log_segment_id: serde_json::Value,
    start_offset: Offset,
    end_offset: Offset,
    max_timestamp_ms: Timestamp,
    segment_leader_epochs: BTreeMap<i32, Offset>,
}

/// The end of each of `count` stored chunks.
fn ends_of_chunks(listed: &str, count: u64, most_bytes: u64) -> Option<Vec<u64>> {
    let list =
        zstd::bulk::decompress(&STANDARD.decode(listed).ok()?, 16 + 4 * count as usize).ok()?;
    let mut input = Reader(&list);
    let mut sizes = Vec::new();
    if u64::try_from(input.i32().ok()?) != Ok(count) {
        return None;
    }
    if count > 1 {
        let base = i64::from(input.i32().ok()?);
        let width = input.u8().ok().filter(|width| (1..=4).contains(width))?;
        for _ in 1..count {
            sizes.push(
                base + input
                    .take(width.into())
                    .ok()?
                    .iter()
                    .fold(0, |sum, byte| sum << 8 | i64::from(*byte)),
            );
        }
    }
    if count > 0 {
        sizes.push(input.i32().ok()?.into());
    }
    let mut end = 0;
    let add = |size: i64| {
        end += u64::try_from(size)
            .ok()
            .filter(|size| (1..=most_bytes).contains(size))?;
        Some(end)
    };
    sizes.into_iter().map(add).collect()
}

impl ChunkIndex {
    fn check(&self, is_compressed: bool, extra_bytes: u64) -> Result<Chunking, &'static str> {
        let original_bytes = u64::from(self.original_file_size);
        let stated = u64::from(self.original_chunk_size);
        let chunk_bytes = stated.min(original_bytes.max(1));
        if original_bytes > i32::MAX as u64 || chunk_bytes == 0 {
            return Err("no segment or chunk can have the size that it states");
        }
        let count = original_bytes.div_ceil(chunk_bytes);
        if (is_compressed || extra_bytes > 0)
            && (count > MOST_CHUNKS || chunk_bytes > MOST_CHUNK_BYTES)
        {
            return Err("it states chunks of over 256 MiB, or over two million of them");
        }
        let stored = match (
            &self.transformed_chunks,
            self.transformed_chunk_size
                .zip(self.final_transformed_chunk_size),
        ) {
            (Some(listed), _) if count <= MOST_CHUNKS => {
                let ends = ends_of_chunks(listed, count, chunk_bytes + chunk_bytes / 64 + 1024);
                Stored::Ends(
                    ends.ok_or("its list of chunks does not fit the segment's size")?
                        .into(),
                )
            }
            (None, Some((each, last))) if !is_compressed => {
                let total_bytes = original_bytes + count * extra_bytes;
                if count > 0 && (count - 1) * u64::from(each) + u64::from(last) != total_bytes {
                    return Err("the sizes of its chunks do not add up to the segment's size");
                }
                Stored::Even {
                    each_bytes: chunk_bytes + extra_bytes,
                    total_bytes,
                }
            }
            _ => return Err("it does not give the sizes of its chunks"),
        };
        Ok(Chunking {
            original_bytes,
            chunk_bytes,
            stored,
            is_compressed,
        })
    }
}

impl Manifest {
    /// Reads a manifest. The error says what is wrong with it.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text: Text =
            serde_json::from_slice(bytes).map_err(|cause| format!("it does not parse: {cause}"))?;
        if text.version != "1" {
            return Err("its version is not 1".into());
        }
        let key = text.encryption.map(|Encryption { data_key, aad }| {
            let (id, wrapped) = data_key.rsplit_once(':')?;
            Some(WrappedKey {
                id: id.into(),
                wrapped: STANDARD.decode(wrapped).ok()?,
                associated: STANDARD.decode(aad).ok()?,
            })
        });
        let key = key
            .map(|key| key.ok_or("its key is not an id and base64"))
            .transpose()?;
        let chunking = text.chunk_index.check(
            text.compression,
            if key.is_some() { ENCRYPTION_BYTES } else { 0 },
        )?;
        let Metadata {
            remote_log_segment_id: id,
            start_offset,
            end_offset,
            max_timestamp_ms,
            segment_leader_epochs,
        } = text.remote_log_segment_metadata;
        let epochs = segment_leader_epochs.into_iter();
        let description = Description {
            offsets: OffsetRange::new(start_offset, end_offset)
                .ok_or("its segment ends before it starts")?,
            max_timestamp: Some(max_timestamp_ms),
            epochs: epochs
                .map(|(epoch, start_offset)| EpochEntry {
                    epoch: LeaderEpoch(epoch),
                    start_offset,
                })
                .collect(),
            bytes: chunking.original_bytes,
        };
        let word = |pointer| {
            id.pointer(pointer)
                .and_then(|word| word.as_str())
                .ok_or("it does not name its segment")
        };
        let topic = word("/topicIdPartition/topicPartition/topic")?.into();
        let segment_id = word("/id")?.into();
        Ok(Self {
            chunking,
            parts: text.segment_indexes,
            key,
            topic,
            segment_id,
            description,
        })
    }

    /// How large the object with the indexes must be.
    pub fn indexes_bytes(&self) -> u64 {
        let Parts {
            offset,
            timestamp,
            producer_snapshot,
            leader_epoch,
            transaction,
        } = self.parts;
        let parts = [offset, timestamp, producer_snapshot, leader_epoch]
            .into_iter()
            .chain(transaction);
        parts
            .map(|part| u64::from(part.position) + u64::from(part.size))
            .max()
            .unwrap_or(0)
    }
}
