//! The records of Kafka's internal topics: tables of fields, one interpreter, and two framings.
//!
//! | Topics | Key | Value |
//! |---|---|---|
//! | of the coordinators | type i16, fields | version i16, fields; null deletes the key |
//! | of metadata | null | frame version (1), type and version as unsigned varints, fields |

mod read;
mod table;
mod value;
pub mod view;
pub mod write;

use std::sync::LazyLock;

pub use table::RecordType;
use table::{Role, Table};
pub use value::{Struct, Value};

use crate::format::control::ControlType;
use crate::format::names;
use crate::wire::{Malformed, Reader};

macro_rules! table {
    ($file:literal) => {{
        static TABLE: LazyLock<Table> =
            LazyLock::new(|| Table::parse(include_str!(concat!("tables/", $file, ".txt"))));
        &*TABLE
    }};
}

/// The topics that Kafka writes for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InternalTopic {
    ConsumerOffsets,
    TransactionState,
    ShareGroupState,
    ClusterMetadata,
    RemoteLogMetadata,
}

/// A key or a value, decoded.
#[derive(Debug)]
pub struct Message<'a> {
    pub kind: &'static RecordType,
    pub version: i16,
    pub data: Struct<'a>,
}

/// Why a key or a value was not decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undecoded {
    /// From a newer Kafka, like `UnknownVersion`: no damage.
    UnknownType(i16),
    UnknownVersion {
        number: i16,
        version: i16,
    },
    Malformed(Malformed),
}

impl From<Malformed> for Undecoded {
    fn from(cause: Malformed) -> Self {
        Self::Malformed(cause)
    }
}

/// A key or a value, or why it was not decoded.
pub type Decoded<'a> = Result<Message<'a>, Undecoded>;

/// A record of an internal topic. Metadata has no key, and a tombstone no value.
#[derive(Debug)]
pub struct DecodedRecord<'a> {
    pub key: Option<Decoded<'a>>,
    pub value: Option<Decoded<'a>>,
}

impl DecodedRecord<'_> {
    /// Why its key or its value was not decoded.
    pub fn failure(&self) -> Option<Undecoded> {
        [&self.key, &self.value]
            .into_iter()
            .flatten()
            .find_map(|part| part.as_ref().err().copied())
    }

    /// The same, unless the cause is only a type or a version that kdump does not know.
    pub fn malformed(&self) -> Option<Malformed> {
        if let Some(Undecoded::Malformed(cause)) = self.failure() {
            Some(cause)
        } else {
            None
        }
    }
}

/// Which subscriptions and assignments of a classic group's members are decoded.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Members {
    /// Some clients state a version that Kafka does not have. The known fields come first in it.
    AnyVersion,
    /// Kafka checks the version only once it meets a nested struct.
    AsDumpLog,
}

const GROUP_METADATA: i16 = 2;
/// Our numbers for the two types in the table of the consumer protocol.
const SUBSCRIPTION: i16 = 0;
const ASSIGNMENT: i16 = 1;
const TRANSACTION_STATES: [&str; 8] = [
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "CompleteCommit",
    "CompleteAbort",
    "Dead",
    "PrepareEpochFence",
];

impl InternalTopic {
    /// `None` for a user's topic.
    pub fn named(topic: &str) -> Option<Self> {
        Some(match topic {
            names::OFFSETS_TOPIC => Self::ConsumerOffsets,
            names::TRANSACTION_TOPIC => Self::TransactionState,
            names::SHARE_TOPIC => Self::ShareGroupState,
            names::METADATA_TOPIC => Self::ClusterMetadata,
            names::REMOTE_TOPIC => Self::RemoteLogMetadata,
            _ => return None,
        })
    }

    fn table(self) -> &'static Table {
        match self {
            Self::ConsumerOffsets => table!("consumer_offsets"),
            Self::TransactionState => table!("transaction_state"),
            Self::ShareGroupState => table!("share_group_state"),
            Self::ClusterMetadata => table!("cluster_metadata"),
            Self::RemoteLogMetadata => table!("remote_log_metadata"),
        }
    }

    /// Whether its values are framed as metadata records, which have no key.
    pub fn is_metadata(self) -> bool {
        matches!(self, Self::ClusterMetadata | Self::RemoteLogMetadata)
    }

    /// Decodes a record's key and value.
    pub fn decode<'a>(self, key: Option<&'a [u8]>, value: Option<&'a [u8]>) -> DecodedRecord<'a> {
        self.decode_with(key, value, Members::AnyVersion)
    }

    /// As `decode`, but a member's bytes stay bytes wherever kafka-dump-log fails to read them.
    pub fn decode_as_dump_log<'a>(
        self,
        key: Option<&'a [u8]>,
        value: Option<&'a [u8]>,
    ) -> DecodedRecord<'a> {
        self.decode_with(key, value, Members::AsDumpLog)
    }

    fn decode_with<'a>(
        self,
        key: Option<&'a [u8]>,
        value: Option<&'a [u8]>,
        members: Members,
    ) -> DecodedRecord<'a> {
        if self.is_metadata() {
            return DecodedRecord {
                key: None,
                value: Some(self.metadata(value)),
            };
        }
        let key = self.key(key);
        let value = match (&key, value) {
            (Ok(key), Some(value)) => Some(self.value(key.kind.number, value, members)),
            _ => None,
        };
        DecodedRecord {
            key: Some(key),
            value,
        }
    }

    fn message<'a>(
        self,
        role: Role,
        number: i16,
        version: i16,
        input: &mut Reader<'a>,
    ) -> Decoded<'a> {
        let kind = self
            .table()
            .get(role, number)
            .ok_or(Undecoded::UnknownType(number))?;
        if !kind.versions.contains(&version) {
            return Err(Undecoded::UnknownVersion { number, version });
        }
        Ok(Message {
            kind,
            version,
            data: read::read(kind, version, input)?,
        })
    }

    fn key(self, key: Option<&[u8]>) -> Decoded<'_> {
        let mut input = Reader(key.ok_or(Malformed("its key is null"))?);
        self.message(Role::Key, input.i16()?, 0, &mut input)
    }

    fn value(self, number: i16, value: &[u8], members: Members) -> Decoded<'_> {
        let mut input = Reader(value);
        let mut message = self.message(Role::Value, number, input.i16()?, &mut input)?;
        match self {
            Self::ConsumerOffsets if number == GROUP_METADATA => {
                expand_members(&mut message.data, members)
            }
            Self::TransactionState => name_status(&mut message.data),
            _ => {}
        }
        Ok(message)
    }

    fn metadata(self, value: Option<&[u8]>) -> Decoded<'_> {
        let mut input = Reader(value.ok_or(Malformed("its value is null"))?);
        let (number, version) = frame(&mut input)?;
        let message = self.message(Role::Value, number, version, &mut input)?;
        if input.is_empty() {
            Ok(message)
        } else {
            Err(Malformed("bytes follow its last field").into())
        }
    }

    /// Metadata of an unknown version as Kafka reads it: by the fields known so far, if they fill
    /// it. Only Kafka's nested structs check the version.
    pub fn guess_metadata(self, value: &[u8]) -> Option<Message<'_>> {
        let mut input = Reader(value);
        let (number, version) = frame(&mut input).ok()?;
        let kind = self.table().get(Role::Value, number)?;
        let data = read::read(kind, version, &mut input).ok()?;
        if !input.is_empty() || has_nested_struct(&data) {
            return None;
        }
        Some(Message {
            kind,
            version,
            data,
        })
    }
}

/// The type and the version of a metadata record.
fn frame(input: &mut Reader) -> Result<(i16, i16), Malformed> {
    let mut number = || {
        i16::try_from(input.unsigned_varint()?)
            .map_err(|_| Malformed("its frame has too large a number"))
    };
    if number()? != 1 {
        return Err(Malformed("its frame version is not 1"));
    }
    Ok((number()?, number()?))
}

fn has_nested_struct(data: &Struct) -> bool {
    data.fields.iter().any(|(_, value)| match value {
        Value::Struct(_) => true,
        Value::List(items) => matches!(items.first(), Some(Value::Struct(_))),
        _ => false,
    })
}

/// `number` is `SUBSCRIPTION` or `ASSIGNMENT`.
fn consumer_protocol(number: i16) -> &'static RecordType {
    let kind = table!("consumer_protocol").get(Role::Value, number);
    kind.expect("the table has both types")
}

/// A classic consumer group keeps its members' subscriptions and assignments as bytes of their own
/// format. This puts the decoded structs in their place.
fn expand_members(group: &mut Struct, which: Members) {
    if *group.get("protocolType") != Value::Text(b"consumer") {
        return;
    }
    let Some(Value::List(members)) = group.get_mut("members") else {
        return;
    };
    for member in members {
        let Value::Struct(member) = member else {
            continue;
        };
        for (number, name) in [(SUBSCRIPTION, "subscription"), (ASSIGNMENT, "assignment")] {
            if let Some(slot) = member.get_mut(name)
                && let Value::Bytes(bytes) = *slot
                && let Some(data) = member_struct(consumer_protocol(number), bytes, which)
            {
                *slot = Value::Struct(data);
            }
        }
    }
}

fn member_struct<'a>(
    kind: &'static RecordType,
    bytes: &'a [u8],
    which: Members,
) -> Option<Struct<'a>> {
    let mut input = Reader(bytes);
    let version = input.i16().ok()?;
    let data = read::read(kind, version.max(0), &mut input).ok()?;
    if which == Members::AsDumpLog && !kind.versions.contains(&version) && has_nested_struct(&data)
    {
        return None;
    }
    Some(data)
}

fn name_status(transaction: &mut Struct) {
    if let Some(status) = transaction.get_mut("transactionStatus")
        && let Value::Int(number) = *status
        && let Some(name) = TRANSACTION_STATES.get(number as usize)
    {
        *status = Value::Text(name.as_bytes());
    }
}

/// The value of a KRaft control record, which Kafka always reads as version 0. `None` for other
/// types.
pub fn decode_control(
    control: ControlType,
    value: Option<&[u8]>,
) -> Option<Result<Struct<'_>, Malformed>> {
    let kind = control_type(control)?;
    Some(read::read(kind, 0, &mut Reader(value.unwrap_or_default())))
}

/// The fields of a KRaft control record. `None` for other types.
fn control_type(control: ControlType) -> Option<&'static RecordType> {
    table!("control").get(Role::Value, control.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rustfmt::skip]
    const CHANGE: [u8; 33] = [
        1, 5, 0,                                        // frame, PartitionChangeRecord, version 0
        0, 0, 0, 3,                                     // partition
        9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, // topic id
        2,                                              // two tags:
        1, 4, 0, 0, 0, 7,                               // the leader
        99, 1, 0xab,                                    // and one from the future
    ];

    fn metadata(bytes: &[u8]) -> Decoded<'_> {
        InternalTopic::ClusterMetadata
            .decode(None, Some(bytes))
            .value
            .unwrap()
    }

    #[test]
    fn tags_are_read_defaulted_or_kept_raw() {
        let data = metadata(&CHANGE).unwrap().data;
        assert_eq!(
            (data.get("leader"), data.get("leaderRecoveryState")),
            (&Value::Int(7), &Value::Int(-1))
        );
        assert_eq!(data.unknown_tags, [(99, &[0xab][..])]);
    }

    #[test]
    fn a_null_in_a_list_of_strings_is_malformed() {
        // A group's member that subscribes to one topic. A name's length is stored plus one.
        let decode = |name_length: u8| {
            let key = [0, 5, 0, 1, b'g', 0, 1, b'm'];
            let value = [0, 0, 0, 0, 1, 1, 2, name_length, 0, 0, 0, 0, 0, 0, 0];
            let record = InternalTopic::ConsumerOffsets.decode(Some(&key), Some(&value));
            record.value.unwrap().map(drop)
        };
        assert_eq!(decode(1), Ok(()));
        let null = Malformed("an item of a list is null");
        assert_eq!(decode(0), Err(Undecoded::Malformed(null)));
    }

    #[test]
    fn the_future_is_unknown_and_a_cut_record_malformed() {
        assert_eq!(
            metadata(&[1, 120, 0]).unwrap_err(),
            Undecoded::UnknownType(120)
        );
        assert_eq!(
            metadata(&[1, 5, 9]).unwrap_err(),
            Undecoded::UnknownVersion {
                number: 5,
                version: 9
            }
        );
        for len in 0..CHANGE.len() {
            assert!(
                matches!(metadata(&CHANGE[..len]), Err(Undecoded::Malformed(_))),
                "{len}"
            );
        }
    }
}
