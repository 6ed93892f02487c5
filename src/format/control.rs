//! Control records. The key is a version and a type, each an i16. A transaction marker's value is
//! a version, i16, and the coordinator's epoch, i32; KRaft's values are in the schema tables.

use serde::{Deserialize, Serialize};

use super::record::Record;
use crate::types::NodeId;
use crate::wire::{Malformed, Reader};

/// What a control record is, as its key tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ControlType(pub i16);

impl ControlType {
    /// A marker that aborts a transaction.
    pub const ABORT: Self = Self(0);
    /// A marker that commits a transaction.
    pub const COMMIT: Self = Self(1);
    /// The first record of each leader of the metadata quorum.
    pub const LEADER_CHANGE: Self = Self(2);
    /// The first record of a metadata snapshot.
    pub const SNAPSHOT_HEADER: Self = Self(3);
    /// The last record of a metadata snapshot.
    pub const SNAPSHOT_FOOTER: Self = Self(4);

    /// The voters of a dynamic quorum.
    pub const KRAFT_VOTERS: Self = Self(6);

    /// Reads it from a control record's key.
    pub fn of(record: &Record) -> Result<Self, Malformed> {
        versioned(record.key)?.i16().map(Self)
    }

    /// Kafka's name for it.
    pub fn name(self) -> &'static str {
        const NAMES: [&str; 7] = [
            "ABORT",
            "COMMIT",
            "LEADER_CHANGE",
            "SNAPSHOT_HEADER",
            "SNAPSHOT_FOOTER",
            "KRAFT_VERSION",
            "KRAFT_VOTERS",
        ];
        NAMES.get(self.0 as usize).unwrap_or(&"UNKNOWN")
    }
}

fn versioned(bytes: Option<&[u8]>) -> Result<Reader<'_>, Malformed> {
    let mut input = Reader(bytes.unwrap_or_default());
    if input.i16()? < 0 {
        Err(Malformed("a control record's version is negative"))
    } else {
        Ok(input)
    }
}

/// The result of an election, with which each epoch of the metadata log begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeaderChange {
    pub leader: NodeId,
    /// How many voters the quorum had.
    pub voters: u32,
}

impl LeaderChange {
    /// `None` for a control record of another type.
    pub fn of(record: &Record) -> Result<Option<Self>, Malformed> {
        if ControlType::of(record)? != ControlType::LEADER_CHANGE {
            return Ok(None);
        }
        let mut value = versioned(record.value)?;
        Ok(Some(Self {
            leader: NodeId(value.i32()?),
            // A compact list states its length plus one.
            voters: value.unsigned_varint()?.saturating_sub(1),
        }))
    }
}

/// The end of a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marker {
    pub aborts: bool,
    pub coordinator_epoch: i32,
}

impl Marker {
    /// `None` for a control record of another type.
    pub fn of(record: &Record) -> Result<Option<Self>, Malformed> {
        let aborts = match ControlType::of(record)? {
            ControlType::ABORT => true,
            ControlType::COMMIT => false,
            _ => return Ok(None),
        };
        Ok(Some(Self {
            aborts,
            coordinator_epoch: versioned(record.value)?.i32()?,
        }))
    }

    /// The type that its key has.
    pub fn control_type(self) -> ControlType {
        if self.aborts {
            ControlType::ABORT
        } else {
            ControlType::COMMIT
        }
    }

    /// Its key and value.
    pub fn encode(self) -> ([u8; 4], [u8; 6]) {
        let [a, b, c, d] = self.coordinator_epoch.to_be_bytes();
        ([0, 0, 0, self.control_type().0 as u8], [0, 0, a, b, c, d])
    }
}
