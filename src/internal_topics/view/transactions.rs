//! The records of `__transaction_state`.

use super::fields::Fields;
use crate::internal_topics::{Message, Value};
use crate::types::{ProducerId, Timestamp, TopicPartition};

/// From this version of the protocol on, every transaction ends with a new producer epoch.
const FIRST_VERSION_THAT_BUMPS_EPOCHS: i16 = 2;

/// How far a transaction has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// None is under way.
    Idle,
    Ongoing,
    /// Its outcome is decided, and its markers are being written.
    Prepared {
        aborts: bool,
    },
    /// All of its markers are written.
    Complete {
        aborts: bool,
    },
}

/// What a coordinator knows of one transactional id.
#[derive(Clone, Debug)]
pub struct TransactionState {
    pub producer_id: ProducerId,
    /// The id changes when its epochs run out, and the one before or after may be at work.
    pub neighbour_ids: Vec<ProducerId>,
    pub producer_epoch: i16,
    /// Whether every transaction of this producer has an epoch of its own, as from Kafka 4.0 on.
    pub bumps_epoch: bool,
    pub status: Status,
    /// Those that are to get a marker.
    pub partitions: Vec<TopicPartition>,
    /// `None` if no transaction has begun.
    pub times_out_at: Option<Timestamp>,
    pub updated_at: Timestamp,
}

/// `key` is the key of a record in `__transaction_state`.
pub fn transactional_id(key: &Message) -> String {
    Fields::new(key.kind, &key.data).text("transactionalId")
}

impl TransactionState {
    /// `value` is the value of a record in `__transaction_state`.
    pub fn of(value: &Message) -> Self {
        let fields = Fields::new(value.kind, &value.data);
        let mut neighbour_ids = Vec::new();
        for name in ["previousProducerId", "nextProducerId"] {
            let id = ProducerId(fields.number(name));
            if id != ProducerId::NONE {
                neighbour_ids.push(id);
            }
        }
        let mut partitions = Vec::new();
        for entry in fields.structs("transactionPartitions") {
            let topic = entry.text("topic");
            for partition in entry.numbers("partitionIds").unwrap_or_default() {
                let topic = topic.clone();
                partitions.push(TopicPartition { topic, partition });
            }
        }
        let start = Timestamp(fields.number("transactionStartTimestampMs"));
        let mut times_out_at = None;
        if start.0 >= 0 {
            times_out_at = Some(start + fields.number::<i64>("transactionTimeoutMs"));
        }
        let version: i16 = fields.number("clientTransactionVersion");
        Self {
            producer_id: ProducerId(fields.number("producerId")),
            neighbour_ids,
            producer_epoch: fields.number("producerEpoch"),
            bumps_epoch: version >= FIRST_VERSION_THAT_BUMPS_EPOCHS,
            status: status(fields),
            partitions,
            times_out_at,
            updated_at: Timestamp(fields.number("transactionLastUpdateTimestampMs")),
        }
    }
}

/// The decoder has put the status's name in place of its number.
fn status(fields: Fields) -> Status {
    match *fields.value("transactionStatus") {
        Value::Text(b"Ongoing" | b"PrepareEpochFence") => Status::Ongoing,
        Value::Text(b"PrepareCommit") => Status::Prepared { aborts: false },
        Value::Text(b"PrepareAbort") => Status::Prepared { aborts: true },
        Value::Text(b"CompleteCommit") => Status::Complete { aborts: false },
        Value::Text(b"CompleteAbort") => Status::Complete { aborts: true },
        _ => Status::Idle,
    }
}
