//! The tables of `src/internal_topics/tables`, held to the schemas in Kafka's jars.
//!
//! Each schema is written out in the tables' notation, so a failure shows the rows to add.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::Value;

use crate::harness;

/// The numbers of schemas that have no `apiKey`.
const CONTROL: [&str; 7] = [
    "",
    "",
    "LeaderChangeMessage",
    "SnapshotHeaderRecord",
    "SnapshotFooterRecord",
    "KRaftVersionRecord",
    "VotersRecord",
];
const PROTOCOL: [&str; 2] = ["ConsumerProtocolSubscription", "ConsumerProtocolAssignment"];

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn first_version(versions: &Value) -> i16 {
    text(versions)
        .split(['+', '-'])
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

fn write_fields(out: &mut String, schema: &Value, fields: &Value, depth: usize) {
    for field in fields.as_array().into_iter().flatten() {
        let (name, full_type) = (text(&field["name"]), text(&field["type"]));
        let item = full_type.trim_start_matches("[]");
        let is_struct = item.starts_with(char::is_uppercase);
        let kind = if is_struct {
            "struct".into()
        } else {
            item.replace("uint", "u")
                .replace("int", "i")
                .replace("float", "f")
        };
        let kind = if item == full_type {
            kind
        } else {
            format!("[{kind}]")
        };
        write!(
            out,
            "\n{}{}{} {kind}",
            "  ".repeat(depth),
            name[..1].to_lowercase(),
            &name[1..]
        )
        .unwrap();
        let versions = field.get("versions").unwrap_or(&field["taggedVersions"]);
        if versions != "0+" {
            write!(out, " v{}", text(versions)).unwrap();
        }
        // A row says these once, for all the versions that have the field.
        for key in ["nullableVersions", "taggedVersions"]
            .into_iter()
            .filter(|key| !field[key].is_null())
        {
            assert!(
                first_version(&field[key]) <= first_version(versions),
                "{name}: {key}"
            );
        }
        assert!(
            field["flexibleVersions"].is_null(),
            "{name} has an encoding of its own"
        );
        if !field["nullableVersions"].is_null() {
            *out += " nullable";
        }
        if !field["tag"].is_null() {
            write!(out, " tag:{}", field["tag"]).unwrap();
        }
        // JSON's null is no default. The string "null" is the default null.
        if !field["default"].is_null() {
            write!(out, " default:{}", text(&field["default"])).unwrap();
        }
        let common = schema["commonStructs"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|common| common["name"] == item);
        write_fields(out, schema, &common.unwrap_or(field)["fields"], depth + 1);
    }
}

/// The table that a schema belongs in, and its rows there.
fn rows(line: &Value) -> Option<(&'static str, String)> {
    let (schema, jar) = (&line["schema"], text(&line["jar"]));
    let (name, kind) = (text(&schema["name"]), text(&schema["type"]));
    let listed = |table, names: &[&str]| {
        Some((
            table,
            names.iter().position(|listed| *listed == name)?.to_string(),
        ))
    };
    let (table, number) = if kind == "metadata" || kind.starts_with("coordinator-") {
        let table = match jar.rsplit_once('-').unwrap().0 {
            "kafka-group-coordinator" => "consumer_offsets",
            "kafka-transaction-coordinator" => "transaction_state",
            "kafka-share-coordinator" => "share_group_state",
            "kafka-metadata" => "cluster_metadata",
            "kafka-storage" => "remote_log_metadata",
            _ => panic!("no table holds {name} of {jar}"),
        };
        (table, text(&schema["apiKey"]))
    } else {
        listed("control", &CONTROL).or(listed("consumer_protocol", &PROTOCOL))?
    };
    let role = if kind == "coordinator-key" {
        "key"
    } else {
        "value"
    };
    let mut out = format!("{role} {number} {name} v{}", text(&schema["validVersions"]));
    if schema["flexibleVersions"] != "none" {
        write!(out, " flexible:{}", text(&schema["flexibleVersions"])).unwrap();
    }
    write_fields(&mut out, schema, &schema["fields"], 1);
    Some((table, out))
}

/// A default that is the type's zero may be left out.
fn plain(table: &str, rows: &str) -> String {
    let lines = rows.trim().lines().map(|line| {
        line.trim_end_matches(" default:0")
            .trim_end_matches(" default:false")
    });
    format!("{table}.txt:\n{}\n", lines.collect::<Vec<_>>().join("\n"))
}

#[test]
fn the_tables_hold_every_record_type_as_kafka_defines_it() {
    let listing = harness::tool("Schemas", &[]).exits(0).text();
    let schemas = listing
        .lines()
        .filter_map(|line| rows(&serde_json::from_str(line).unwrap()));
    let kafka: BTreeSet<_> = schemas.map(|(table, rows)| plain(table, &rows)).collect();
    let mut ours = BTreeSet::new();
    for path in crate::support::files(
        concat!(env!("CARGO_MANIFEST_DIR"), "/src/internal_topics/tables").as_ref(),
        "txt",
    ) {
        let (table, text) = (
            path.file_stem().unwrap().to_str().unwrap(),
            std::fs::read_to_string(&path).unwrap(),
        );
        ours.extend(
            text.split("\n\n")
                .filter(|rows| !rows.starts_with('#'))
                .map(|rows| plain(table, rows)),
        );
    }
    let only = |a: &BTreeSet<String>, b| a.difference(b).cloned().collect::<String>();
    assert!(
        kafka == ours,
        "Kafka has\n{}\nand the tables have\n{}",
        only(&kafka, &ours),
        only(&ours, &kafka)
    );
}
