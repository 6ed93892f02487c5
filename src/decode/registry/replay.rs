//! The records of `_schemas`, played in order. Keys and values are JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::Value;

use crate::decode::framing::SchemaId;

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

/// A version whose types a schema uses, and the name by which it does.
#[derive(Debug, Deserialize, serde::Serialize)]
pub struct Reference {
    /// What the schema calls it.
    pub name: String,
    /// Its subject.
    pub subject: String,
    /// Its version there.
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

    /// The other schemas that this one uses.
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

/// The value of a `DELETE_SUBJECT`. Redpanda leaves out the version, and means all of them.
#[derive(Deserialize)]
struct Deletion {
    version: Option<i32>,
}

/// The schema that an id stands for, and how many versions have it.
struct Taken {
    text: String,
    versions: usize,
}

/// The state of a registry, so far.
#[derive(Default)]
pub struct Replay {
    pub(super) subjects: BTreeMap<String, BTreeMap<i32, Version>>,
    /// The ids of versions that were deleted for good.
    pub(super) erased: BTreeSet<SchemaId>,
    /// By context and id.
    taken: HashMap<(String, SchemaId), Taken>,
}

impl Replay {
    /// Fails for a record that no registry wrote. One of an unknown type is passed over.
    pub fn play(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) -> serde_json::Result<()> {
        let key: Key = serde_json::from_slice(key.unwrap_or_default())?;
        let Some(subject) = key.subject else {
            return Ok(());
        };
        // Karapace writes an empty value where the others write a null.
        let value = value.filter(|value| !value.is_empty());
        match (key.keytype.as_str(), key.version, value) {
            ("SCHEMA", Some(number), Some(value)) => self.add(Version {
                subject,
                version: number,
                ..serde_json::from_slice(value)?
            }),
            ("SCHEMA", Some(number), None) => {
                if let Some(id) = self.remove(&subject, number) {
                    self.erased.insert(id);
                }
            }
            ("DELETE_SUBJECT", _, Some(value)) => {
                let deletion: Deletion = serde_json::from_slice(value)?;
                let last = deletion.version.unwrap_or(i32::MAX);
                if let Some(versions) = self.subjects.get_mut(&subject) {
                    for (_, version) in versions.range_mut(..=last) {
                        version.deleted = true;
                    }
                }
            }
            ("CLEAR_SUBJECT", _, Some(_)) => {
                let versions = self.subjects.get(&subject).into_iter().flatten();
                let deleted = versions.filter(|(_, version)| version.deleted);
                let numbers: Vec<_> = deleted.map(|(number, _)| *number).collect();
                for number in numbers {
                    self.remove(&subject, number);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Two registries that both took themselves for the leader can give one id to two schemas.
    /// Confluent's then keeps the first, and ignores the record of the second.
    fn add(&mut self, version: Version) {
        let id = (version.context().to_owned(), version.id);
        if self
            .taken
            .get(&id)
            .is_some_and(|it| it.text != version.text)
        {
            return;
        }
        self.remove(&version.subject, version.version);
        let taken = self.taken.entry(id).or_insert_with(|| Taken {
            text: version.text.clone(),
            versions: 0,
        });
        taken.versions += 1;
        let versions = self.subjects.entry(version.subject.clone()).or_default();
        versions.insert(version.version, version);
    }

    /// Gives the id of the version, if there was one.
    fn remove(&mut self, subject: &str, number: i32) -> Option<SchemaId> {
        let gone = self.subjects.get_mut(subject)?.remove(&number)?;
        let id = (gone.context().to_owned(), gone.id);
        let taken = self.taken.get_mut(&id).expect("each version is counted");
        taken.versions -= 1;
        if taken.versions == 0 {
            self.taken.remove(&id);
        }
        Some(gone.id)
    }
}
