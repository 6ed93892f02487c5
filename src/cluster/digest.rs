//! A digest: what a check found on a node, and the facts for comparing it with the others.
//! `docs/digest.md` describes the format. A field may be added if it has a default. Any other
//! change needs a new version.
//!
//! | At | Field |
//! |---|---|
//! | 0 | `KDUMPDIG` |
//! | 8 | version, u32 |
//! | 12 | length of the body, u64 |
//! | 20 | CRC-32C of the body, u32 |
//! | 24 | body: one JSON object, compressed with zstd |

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::node::MemberFacts;
use crate::problem::cluster::{ClusterKind, code_by_name};
use crate::problem::{Code, Consequence, Kind, Problem, Severity};
use crate::types::{Offset, OffsetRange, Position, Timestamp, TopicPartition};
use crate::wire::field;

/// The first bytes of every digest.
pub const MAGIC: &[u8; 8] = b"KDUMPDIG";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = 24;
/// The most that a digest may take as a file, and as JSON.
pub const MOST_BYTES: u64 = 1 << 30;

/// A problem of one node, in words. The words travel with it, so that a later kdump need not know
/// the facts behind them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    #[serde(with = "code_by_name")]
    pub code: Code,
    pub severity: Severity,
    pub consequence: Option<Consequence>,
    pub partition: Option<TopicPartition>,
    pub file: String,
    pub position: Option<Position>,
    pub first_offset: Option<Offset>,
    pub last_offset: Option<Offset>,
    pub resume_offset: Option<Offset>,
    pub lost: Option<OffsetRange>,
    pub message: String,
    pub remedy: String,
}

impl Finding {
    /// `origin` stands before the path, to tell which node it is on.
    pub fn into_problem(self, origin: &str) -> Problem {
        let kind = Kind::Cluster(ClusterKind::Relayed {
            code: self.code,
            message: self.message,
            remedy: self.remedy,
        });
        let mut problem = Problem::new(kind, Path::new(&format!("{origin}{}", self.file)));
        problem.severity = self.severity;
        problem.consequence = self.consequence;
        problem.partition = self.partition;
        problem.position = self.position;
        problem.first_offset = self.first_offset;
        problem.last_offset = self.last_offset;
        problem.resume_offset = self.resume_offset;
        problem.lost = self.lost;
        problem
    }
}

/// How much of a node was checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub partitions: u64,
    pub segments: u64,
    pub bytes: u64,
    pub skipped_partitions: u64,
    pub skipped_segments: u64,
}

/// All that a check found on one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeDigest {
    pub facts: MemberFacts,
    pub findings: Vec<Finding>,
    /// What could not be read.
    pub errors: Vec<String>,
    pub totals: Totals,
    /// The offsets that its next start would lose.
    pub offsets_lost: u64,
    /// Whether `repair` has a step for one of its problems.
    pub can_repair: bool,
    /// Its `broker` line of `verify --json`.
    pub verdict_json: serde_json::Value,
    /// The same verdict, as `verify` prints it.
    pub verdict_text: String,
}

/// The content of a digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    /// The version of the kdump that wrote it.
    pub written_by: String,
    pub taken_at: Timestamp,
    /// Whether every record was parsed.
    pub deep: bool,
    /// The paths that could not be read.
    pub errors: Vec<String>,
    /// One, unless the paths held several.
    pub nodes: Vec<NodeDigest>,
}

/// Why some bytes are no digest that this kdump can use.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadDigest {
    #[error("This is not a digest. `kdump digest` writes those.")]
    Other,
    #[error(
        "This digest is cut short: it ends at byte {ends_at} of {expected}. Copy it again, or \
         take a new one."
    )]
    Cut { ends_at: u64, expected: u64 },
    #[error("This digest is damaged: {0}. Copy it again, or take a new one.")]
    Damaged(String),
    #[error(
        "This digest has format version {0}, and this kdump reads version {VERSION}. Use a newer \
         kdump."
    )]
    Newer(u32),
    #[error(
        "This digest is intact, but this kdump cannot use it: {0}. If a newer kdump wrote it, \
         use that one."
    )]
    Unusable(String),
    #[error(
        "A digest may hold at most 1 GiB. Take several with --shard, and compare each share by \
         itself."
    )]
    TooLarge,
}

impl Digest {
    /// The bytes of its file.
    pub fn encode(&self) -> Result<Vec<u8>, BadDigest> {
        let json = serde_json::to_vec(self).expect("a digest has only plain values");
        if json.len() as u64 > MOST_BYTES {
            return Err(BadDigest::TooLarge);
        }
        Ok(Self::frame(&json))
    }

    /// Puts the header and the compression around a digest's JSON.
    pub fn frame(json: &[u8]) -> Vec<u8> {
        let body = zstd::bulk::compress(json, 1).expect("zstd takes any bytes");
        let mut bytes = MAGIC.to_vec();
        bytes.extend(VERSION.to_be_bytes());
        bytes.extend((body.len() as u64).to_be_bytes());
        bytes.extend(crc32c::crc32c(&body).to_be_bytes());
        bytes.extend(body);
        bytes
    }

    /// Reads the bytes of a file, or of a host's reply.
    pub fn decode(bytes: &[u8]) -> Result<Self, BadDigest> {
        let ends_at = bytes.len() as u64;
        if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            return Err(BadDigest::Other);
        }
        let Some((header, body)) = bytes.split_first_chunk::<HEADER_BYTES>() else {
            let expected = HEADER_BYTES as u64;
            return Err(BadDigest::Cut { ends_at, expected });
        };
        match u32::from_be_bytes(field(header, 8)) {
            0 => return Err(BadDigest::Damaged("its version is 0".into())),
            VERSION => {}
            newer => return Err(BadDigest::Newer(newer)),
        }
        let expected = u64::from_be_bytes(field(header, 12)).saturating_add(HEADER_BYTES as u64);
        if ends_at < expected {
            return Err(BadDigest::Cut { ends_at, expected });
        }
        if ends_at > expected {
            let cause = format!("it should end at byte {expected}, and goes on to {ends_at}");
            return Err(BadDigest::Damaged(cause));
        }
        if crc32c::crc32c(body) != u32::from_be_bytes(field(header, 20)) {
            let cause = "its bytes do not match its checksum".into();
            return Err(BadDigest::Damaged(cause));
        }

        let unusable = |cause: &dyn std::fmt::Display| BadDigest::Unusable(cause.to_string());
        let mut json = Vec::new();
        let decoder = zstd::Decoder::with_buffer(body).map_err(|cause| unusable(&cause))?;
        let read = decoder.take(MOST_BYTES + 1).read_to_end(&mut json);
        if read.map_err(|cause| unusable(&cause))? as u64 > MOST_BYTES {
            return Err(BadDigest::TooLarge);
        }
        let mut digest: Self = serde_json::from_slice(&json).map_err(|cause| unusable(&cause))?;
        for node in &mut digest.nodes {
            for replica in &mut node.facts.replicas {
                if !replica.is_in_order() {
                    let cause = format!("the offsets of {:?} are out of order", replica.dir);
                    return Err(BadDigest::Unusable(cause));
                }
                // Hundreds of thousands of these are held at once.
                replica.outline.marks.shrink_to_fit();
                replica.outline.epochs.shrink_to_fit();
            }
        }
        Ok(digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn empty() -> Digest {
        Digest {
            written_by: "0.1.0".into(),
            taken_at: Timestamp(5),
            deep: false,
            errors: vec!["gone".into()],
            nodes: Vec::new(),
        }
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        let bytes = empty().encode().unwrap();
        assert_eq!(Digest::decode(&bytes), Ok(empty()));
        for length in 0..bytes.len() {
            let cut = Digest::decode(&bytes[..length]);
            assert!(matches!(cut, Err(BadDigest::Cut { .. })), "{length}");
        }
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(Digest::decode(&damaged).is_err(), "{bit}");
        }
    }
}
