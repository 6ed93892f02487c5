//! dump, index, timeindex, cat, schemas, export
//!
//! These lines come by the million, as does the `match` of `grep`. All of them have
//! `topic`, `partition` and `file`:
//!
//! | Type | Fields |
//! |---|---|
//! | `batch` | `position`, `size`, `base_offset`, `last_offset`, `count`, `magic`, `codec`, `crc`, `crc_valid`, `attributes`, `timestamp_type` (`create_time`, `log_append_time`, null), `base_timestamp`, `max_timestamp`, `partition_leader_epoch`, `producer_id`, `producer_epoch`, `base_sequence`, `last_sequence`, `is_transactional`, `is_control`, `delete_horizon_ms`. For a legacy wrapper that cannot be inflated, `base_offset` and `count` are null |
//! | `record` | `offset`, `timestamp`, `key`, `value`, `headers`. Where they apply: `producer_id` and `sequence`; `transaction` (`aborted` or `open`, in `cat`); `crc_valid` (false, in `dump`); `key_decoded` and `value_decoded` |
//! | `control` | `offset`, `timestamp`, `key`, `value`, `headers`, `producer_id`, `sequence`, `control_type`, `control_type_id`, and `coordinator_epoch` for a marker or `value_decoded` for KRaft's |
//! | `match` | `position`, `offset`, `timestamp`, `key`, `value`, `headers`, `fields` (which of `key`, `value` and `header` match), `visible` (a `read_committed` consumer gets it), `hidden` ([why not](finding.md)), `key_decoded`, `value_decoded` |
//! | `index_entry` | `offset`, `position` |
//! | `timeindex_entry` | `timestamp`, `offset` |
//! | `txnindex_entry` | `version`, `producer_id`, `first_offset`, `last_offset`, `last_stable_offset` |
//!
//! A record that is read with a schema also has `key_schema_id`, `key_schema_guid`, `key_error`,
//! `key_type` and `key_branches`, and the same for its value. [Schemas](schemas.md#what-you-get)
//! explains them.
//!
//! For an internal topic, `key_decoded` and `value_decoded` have `name`, `type`, `version` and
//! `data`. `data` uses Kafka's own field names and has every tagged field. Those that kdump does
//! not know are under `unknownTaggedFields`, in base64. For a type or version from a newer Kafka,
//! `name` is null and `unknown` says which. For a malformed record, `error` says why.

use serde::Serialize;

use super::common::{InFile, PathText};
use crate::decode::SchemaId;
use crate::decode::registry::Reference;
use crate::format::producer_snapshot::ProducerState;

/// One producer in a producer snapshot.
#[derive(Serialize)]
#[serde(tag = "type", rename = "producer")]
pub struct Producer<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    #[serde(flatten)]
    pub state: ProducerState,
}

/// The answer to `cat --count`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "count")]
pub struct Count {
    /// The records that match.
    pub count: usize,
}

/// One version of a subject in the Schema Registry.
#[derive(Serialize)]
#[serde(tag = "type", rename = "schema")]
pub struct Schema<'a> {
    /// With its context, if that is not the default one.
    pub subject: &'a str,
    /// The subject's context. The default one is a dot.
    pub context: String,
    /// Its number within the subject.
    pub version: i32,
    /// The id by which records name it.
    pub id: SchemaId,
    /// The guid by which headers name it.
    pub guid: String,
    /// Its format, as the registry names it.
    pub schema_type: &'a str,
    /// Whether it was soft-deleted. Records can still be read with it.
    pub deleted: bool,
    /// The schemas that it uses.
    pub references: &'a [Reference],
    /// Its text.
    pub schema: &'a str,
}

/// One file that `export` has written.
#[derive(Serialize)]
#[serde(tag = "type", rename = "exported")]
pub struct Exported<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// Its rows.
    pub records: u64,
    /// Its size.
    pub bytes: u64,
}

/// The last line of `export`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct ExportSummary<'a> {
    /// What `--out` named.
    pub dir: PathText<'a>,
    /// How many files were written.
    pub files: usize,
    /// Their rows.
    pub records: u64,
    /// Their size.
    pub bytes: u64,
    /// The records that their schemas did not decode.
    pub undecoded: u64,
    /// Whether nothing was passed over, for damage or for a failure.
    pub complete: bool,
}
