//! A schema's guid, which `_schemas` does not store: the MD5 of its text and of all that goes with
//! it.

use base64::Engine;
use md5::{Digest, Md5};
use serde_json::Value;

use super::replay::Version;
use crate::decode::framing::Guid;

const RULE_FIELDS: [&str; 11] = [
    "name",
    "doc",
    "kind",
    "mode",
    "type",
    "tags",
    "params",
    "expr",
    "onSuccess",
    "onFailure",
    "disabled",
];

/// Every key and string in turn. The registry keeps its maps and sets sorted, and stores them so.
fn add(digest: &mut Md5, value: &Value) {
    match value {
        Value::String(text) => digest.update(text),
        Value::Bool(true) => digest.update([1]),
        Value::Array(items) => {
            for item in items {
                add(digest, item);
            }
        }
        Value::Object(members) => {
            for (key, value) in members {
                digest.update(key);
                add(digest, value);
            }
        }
        _ => {}
    }
}

impl Version {
    /// The guid by which a header names this schema.
    pub fn guid(&self) -> Guid {
        // Where metadata is encrypted, only the registry could compute it.
        let stored = self
            .md5
            .as_ref()
            .and_then(|text| base64::engine::general_purpose::STANDARD.decode(text).ok());
        if let Some(bytes) = stored.and_then(|bytes| bytes.try_into().ok()) {
            return Guid(bytes);
        }
        let mut digest = Md5::new_with_prefix(&self.text);
        for reference in self.references() {
            digest.update(&reference.name);
            digest.update(&reference.subject);
            digest.update(reference.version.to_be_bytes());
        }
        if !self.metadata.is_null() {
            digest.update([1]);
            for part in ["tags", "properties", "sensitive"] {
                add(&mut digest, &self.metadata[part]);
            }
        }
        if !self.rule_set.is_null() {
            digest.update([1]);
            let lists = ["migrationRules", "domainRules", "encodingRules"]
                .map(|list| self.rule_set[list].as_array());
            for rule in lists.into_iter().flatten().flatten() {
                for field in RULE_FIELDS {
                    add(&mut digest, &rule[field]);
                }
            }
            add(&mut digest, &self.rule_set["enableAt"]);
        }
        Guid(digest.finalize().into())
    }
}
