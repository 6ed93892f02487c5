//! A registry's subjects and schemas, and what is said of the records that they did not decode.

use super::Report;
use super::words::counted;
use crate::decode::registry::Version;
use crate::decode::{Seen, Side, Tally};
use crate::lines::JsonLine;
use crate::lines::records::Schema;
use crate::query::undecoded::{Group, Undecoded};

/// One line of `kdump schemas`.
pub struct Listed<'a>(pub &'a Version);

impl Report for Listed<'_> {
    fn json(&self) -> JsonLine {
        let version = self.0;
        JsonLine::of(&Schema {
            subject: &version.subject,
            context: format!(".{}", version.context()),
            version: version.version,
            id: version.id,
            guid: version.guid().to_string(),
            schema_type: version.schema_type(),
            deleted: version.deleted,
            references: version.references(),
            schema: &version.text,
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
        let kind = self.0.schema_type();
        let mut line = format!("{subject} version {version}: id {id}, {kind}");
        let notes = notes(self.0);
        if !notes.is_empty() {
            line += &format!(", {notes}");
        }
        super::buffer::harmless(&line)
    }
}

fn notes(version: &Version) -> String {
    let mut notes = Vec::new();
    if version.deleted {
        notes.push("soft-deleted".to_owned());
    }
    for it in version.references() {
        notes.push(format!("uses {} version {}", it.subject, it.version));
    }
    notes.join(", ")
}

/// The count, and then a line for each schema.
pub fn undecoded(all: &Undecoded) -> Vec<String> {
    let mut lines = Vec::new();
    if all.records > 0 {
        let records = counted(all.records, "record");
        lines.push(format!(
            "note: {records} did not decode; the bytes are kept as they are"
        ));
    }
    let mut unnamed = all.records;
    for group in &all.groups {
        let Group {
            partition,
            offset,
            failure,
            ..
        } = group;
        let mut line = if failure.is_partial {
            format!("note: {partition}: at offset {offset}: {failure}")
        } else {
            unnamed -= group.records;
            let side = failure.side.name();
            format!("note: {partition}: the {side} at offset {offset}: {failure}")
        };
        if group.records > 1 {
            let like = if failure.is_partial {
                "like it"
            } else {
                "with this schema"
            };
            line += &format!(" ({} more {like})", group.records - 1);
        }
        lines.push(line);
    }
    if unnamed > 0 {
        let records = counted(unnamed, "record");
        lines.push(format!("note: and {records} with other schemas"));
    }
    lines
}

/// The notes on keys or values that do not suit `--key-as` or `--value-as`.
pub fn unmatched(side: Side, tally: &Tally) -> Vec<String> {
    let side = side.name();
    let mut lines = Vec::new();
    let with_a_file =
        format!("their schema as a file: --{side}-as avro (or protobuf) --{side}-schema FILE");
    let is_none_decoded = !tally.has(Seen::Decoded);
    let foreign = if tally.has(Seen::GlueFrame) {
        Some("were written for AWS Glue")
    } else if tally.has(Seen::SingleObjectFrame) {
        Some("are in Avro's single-object encoding")
    } else if tally.has(Seen::ApicurioFrame) && is_none_decoded {
        // Among records that do decode, this is more likely a small number of 8 bytes or more.
        Some("were written for Apicurio")
    } else {
        None
    };
    if let Some(how) = foreign {
        let which = if is_none_decoded { "No" } else { "Not every" };
        lines.push(format!(
            "note: {which} {side} was decoded. It seems that some {how}, so their schemas are not \
             in _schemas. Give {with_a_file}"
        ));
    } else if is_none_decoded && tally.has(Seen::Unframed) {
        lines.push(format!(
            "note: No {side} was decoded. These {side}s do not name a schema of the registry. If \
             they are text or JSON, leave out --{side}-as. Otherwise give {with_a_file}"
        ));
    }
    if tally.has(Seen::UnknownFields) {
        lines.push(format!(
            "note: Some {side}s have fields that --{side}-schema lacks, and those are not shown. \
             It may be an older version of their schema, or the wrong one"
        ));
    }
    if tally.has(Seen::Ambiguous) && tally.has(Seen::Framed) {
        lines.push(format!(
            "note: Some {side}s have a frame. Others can be read both with one and without, and \
             were read without, so they may be wrong. Name the frame with --{side}-frame"
        ));
    }
    lines
}
