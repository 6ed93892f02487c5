//! The records of `_schemas`, played in order. Keys and values are JSON.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::decode::SchemaId;

/// One version of a subject.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    /// With its context, if that is not the default one: `:.staging:orders-value`.
    pub subject: String,
    pub version: i32,
    pub id: SchemaId,
    #[serde(rename = "schema")]
    pub text: String,
    schema_type: Option<String>,
    references: Option<Vec<Reference>>,
    /// A soft delete, after which records can still be read.
    #[serde(default)]
    pub deleted: bool,
    #[serde(default)]
    pub(super) metadata: Value,
    #[serde(default)]
    pub(super) rule_set: Value,
    pub(super) md5: Option<String>,
}

#[derive(Debug, Deserialize, serde::Serialize)]
pub struct Reference {
    pub name: String,
    pub subject: String,
    pub version: i32,
}

/// A subject's context, which is empty for the default one, and its name there.
pub(super) fn split_subject(subject: &str) -> (&str, &str) {
    subject
        .strip_prefix(":.")
        .and_then(|rest| rest.split_once(':'))
        .unwrap_or(("", subject))
}

impl Version {
    /// Releases before 8.0 leave it out for Avro.
    pub fn schema_type(&self) -> &str {
        self.schema_type.as_deref().unwrap_or("AVRO")
    }

    pub fn references(&self) -> &[Reference] {
        self.references.as_deref().unwrap_or_default()
    }

    /// Without its leading dot, and empty for the default one.
    pub fn context(&self) -> &str {
        split_subject(&self.subject).0
    }
}

/// The key is parsed, since one key can have several spellings that compaction never merges.
#[derive(Deserialize)]
struct Key {
    keytype: String,
    subject: Option<String>,
    version: Option<i32>,
}

#[derive(Default)]
pub struct Replay {
    pub(super) subjects: BTreeMap<String, BTreeMap<i32, Version>>,
    /// The ids of versions that were deleted for good.
    pub(super) erased: BTreeSet<SchemaId>,
}

impl Replay {
    /// Fails for a record that no registry wrote. One of an unknown type is passed over.
    pub fn play(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) -> serde_json::Result<()> {
        #[derive(Deserialize)]
        struct Deletion {
            version: i32,
        }
        let Key {
            keytype,
            subject,
            version,
        } = serde_json::from_slice(key.unwrap_or_default())?;
        let Some(subject) = subject else {
            return Ok(());
        };
        match (keytype.as_str(), version, value) {
            ("SCHEMA", Some(number), Some(value)) => {
                let version = serde_json::from_slice(value)?;
                self.subjects.entry(subject.clone()).or_default().insert(
                    number,
                    Version {
                        subject,
                        version: number,
                        ..version
                    },
                );
            }
            ("SCHEMA", Some(number), None) => {
                let gone = self
                    .subjects
                    .get_mut(&subject)
                    .and_then(|versions| versions.remove(&number));
                self.erased.extend(gone.map(|version| version.id));
            }
            ("DELETE_SUBJECT", _, Some(value)) => {
                let Deletion { version } = serde_json::from_slice(value)?;
                let versions = self
                    .subjects
                    .get_mut(&subject)
                    .into_iter()
                    .flat_map(|all| all.range_mut(..=version));
                versions.for_each(|(_, version)| version.deleted = true);
            }
            ("CLEAR_SUBJECT", _, Some(_)) => {
                self.subjects
                    .get_mut(&subject)
                    .into_iter()
                    .for_each(|versions| versions.retain(|_, it| !it.deleted));
            }
            _ => {}
        }
        Ok(())
    }
}
