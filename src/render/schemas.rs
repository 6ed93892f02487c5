//! A registry's subjects and schemas, and what is said of the records that they did not decode.

use serde_json::json;

use super::Report;
use super::words::counted;
use crate::decode::registry::Version;
use crate::query::undecoded::{Group, Undecoded};

pub struct Listed<'a>(pub &'a Version);

impl Report for Listed<'_> {
    fn json(&self) -> serde_json::Value {
        let version = self.0;
        json!({
            "type": "schema",
            "subject": version.subject,
            "context": format!(".{}", version.context()),
            "version": version.version,
            "id": version.id,
            "guid": version.guid().to_string(),
            "schema_type": version.schema_type(),
            "deleted": version.deleted,
            "references": version.references(),
            "schema": version.text,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let version = self.0;
        vec![
            ("subject", version.subject.clone()),
            ("version", version.version.to_string()),
            ("id", version.id.to_string()),
            ("type", version.schema_type().into()),
            ("notes", notes(version)),
        ]
    }

    fn text(&self) -> String {
        let Version {
            subject,
            version,
            id,
            ..
        } = self.0;
        let notes = Some(notes(self.0))
            .filter(|notes| !notes.is_empty())
            .map(|notes| format!(", {notes}"));
        let line = format!(
            "{subject} version {version}: id {id}, {}{}",
            self.0.schema_type(),
            notes.unwrap_or_default()
        );
        super::buffer::harmless(&line)
    }
}

fn notes(version: &Version) -> String {
    let references = version
        .references()
        .iter()
        .map(|it| format!("uses {} version {}", it.subject, it.version));
    super::words::joined(
        version
            .deleted
            .then(|| "soft-deleted".into())
            .into_iter()
            .chain(references),
        ", ",
    )
}

/// The count, and then a line for each schema.
pub fn undecoded(all: &Undecoded) -> Vec<String> {
    let line = |Group {
                    records,
                    partition,
                    offset,
                    failure,
                }: &Group| {
        let more = if *records > 1 {
            format!(" ({} more with this schema)", records - 1)
        } else {
            String::new()
        };
        format!(
            "note: {partition}: the {} at offset {offset}: {failure}{more}",
            failure.side.name()
        )
    };
    let rest = all.records - all.groups.iter().map(|group| group.records).sum::<u64>();
    let rest =
        (rest > 0).then(|| format!("note: and {} with other schemas", counted(rest, "record")));
    let first = (all.records > 0).then(|| {
        format!(
            "note: {} did not decode; the bytes are kept as they are",
            counted(all.records, "record")
        )
    });
    first
        .into_iter()
        .chain(all.groups.iter().map(line))
        .chain(rest)
        .collect()
}
