//! Avro that the fixtures do not have: rare encodings, and bodies that ask for too much.

use serde_json::json;

use super::craft::{Disk, framed, long};
use super::{DATA, assert_says};

fn decoded(schema: &str, body: &[u8]) -> serde_json::Value {
    Disk::with("AVRO", &[schema], &[framed(1, body)])
        .decoded()
        .remove(0)
}

#[test]
fn blocks_may_carry_their_size() {
    let body = [
        long(-2),
        long(2),
        long(1),
        long(2),
        long(1),
        long(3),
        long(0),
    ]
    .concat();
    assert_eq!(
        decoded(r#"{"type":"array","items":"int"}"#, &body),
        json!([1, 2, 3])
    );
}

#[test]
fn rare_logical_types() {
    assert_eq!(
        decoded(
            r#"{"type":"long","logicalType":"timestamp-nanos"}"#,
            &long(1)
        ),
        "1970-01-01T00:00:00.000000001Z"
    );
    let uuid = r#"{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}"#;
    assert_eq!(
        decoded(uuid, &[0xab; 16]),
        "abababab-abab-abab-abab-abababababab"
    );
    assert_eq!(
        decoded(r#"{"type":"string","logicalType":"date"}"#, b"\x02x"),
        "x"
    );
    assert_eq!(
        decoded(
            r#"{"type":"long","logicalType":"timestamp-millis"}"#,
            &long(i64::MAX)
        ),
        i64::MAX
    );
}

#[test]
fn a_short_body_cannot_ask_for_much() {
    assert_says(
        &decoded(r#"{"type":"array","items":"null"}"#, &long(i64::MAX)),
        "more values than the limit",
    );
    assert_says(&decoded(r#""string""#, &long(i64::MAX)), "ends too soon");
    assert_says(&decoded(r#""string""#, &long(-1)), "a length is negative");
    let endless = r#"{"type":"record","name":"A","fields":[{"name":"a","type":"A"}]}"#;
    assert_says(&decoded(endless, b""), "nested more than 120 levels");
    // Each type holds the one before it twice, and none takes a byte.
    let doubling = (1..35).fold(json!({ "type": "record", "name": "R0", "fields": [] }), |inner, level| {
        let fields = json!([{ "name": "a", "type": inner }, { "name": "b", "type": format!("R{}", level - 1) }]);
        json!({ "type": "record", "name": format!("R{level}"), "fields": fields })
    });
    assert_says(
        &decoded(&doubling.to_string(), b""),
        "more values than the limit",
    );
    assert_says(
        &decoded(&"[".repeat(100_000), b""),
        "the schema is not JSON",
    );
}

#[test]
fn a_poison_pill_is_named_and_counted() {
    let schema = r#"{"type":"record","name":"A","fields":[{"name":"n","type":"int"},{"name":"s","type":"string"}]}"#;
    let (sound, cut) = (framed(1, b"\x02\x02x"), framed(1, b"\x02\x08x"));
    let disk = Disk::with("AVRO", &[schema], &[sound.clone(), cut.clone(), cut, sound]);
    let cause = "schema 1: the body ends too soon (1 of 4 bytes are there), in the field s, at byte 2 of the body";
    let records = disk.cat().lines("record");
    assert_eq!(
        (&records[1]["value_error"], &records[1]["value"]),
        (&json!(cause), &json!("\0\0\0\0\x01\x02\x08x"))
    );
    assert_eq!(records[3]["value_decoded"], json!({ "n": 1, "s": "x" }));
    let counted = kdump!(
        "cat",
        disk.data().join("t-0"),
        "--value-as",
        "registry",
        "--count"
    )
    .exits(0);
    assert_eq!(counted.text(), "4\n");
    assert!(
        counted.stderr.contains("2 records did not decode"),
        "{}",
        counted.stderr
    );
    assert!(
        counted
            .stderr
            .contains(&format!("t-0: the value at offset 1: {cause} (1 more")),
        "{}",
        counted.stderr
    );
}

#[test]
fn a_schema_file_is_read_as_people_save_it() {
    let disk = Disk::with("AVRO", &[], &[long(7), [long(7), long(7)].concat()]);
    let file = disk.0.path().join("n.avsc");
    std::fs::write(&file, "\u{feff}\r\n\"long\"\r\n").unwrap();
    let run = kdump!(
        "cat",
        disk.data().join("t-0"),
        "--value-as",
        "avro",
        "--value-schema",
        file,
        "--json"
    )
    .exits(0);
    assert_eq!(run.lines("record")[0]["value_decoded"], 7);
    assert_says(
        &run.lines("record")[1]["value_error"],
        "only 1 of the body's 2 bytes",
    );
    assert!(
        kdump!("cat", DATA, "--value-as", "avro")
            .exits(2)
            .stderr
            .contains("--value-schema FILE")
    );
}

#[test]
fn connects_decimals_are_read_whatever_their_scale() {
    let connect = "org.apache.kafka.connect.data.Decimal";
    let stated = |scale: i32| json!({ "type": "bytes", "logicalType": "decimal", "precision": 3, "scale": scale });
    let old = json!({
        "type": "bytes", "connect.name": connect, "connect.parameters": { "scale": "1" }
    });
    for (schema, want) in [(stated(-2), "12300"), (stated(5), "0.00123"), (old, "12.3")] {
        assert_eq!(decoded(&schema.to_string(), &[123]), want);
    }
}

#[test]
fn a_byte_that_is_not_utf8_does_not_cost_the_record() {
    let map = r#"{"type":"map","values":"string"}"#;
    assert_eq!(
        decoded(map, b"\x02\x02\xff\x08caf\xe9\0"),
        json!({ "\u{fffd}": "caf\u{fffd}" })
    );
    let document = Disk::with("JSON", &["{}"], &[framed(1, b"[\"caf\xe9\"]")]);
    assert_eq!(document.decoded(), [json!(["caf\u{fffd}"])]);
}

#[test]
fn a_union_tells_its_branch_at_any_depth() {
    let record = |name: &str| json!({ "type": "record", "name": name, "fields": [] });
    let events = json!({ "type": "array", "items": ["null", "a.Created", record("a.Deleted")] });
    let fields = json!([
        { "name": "note", "type": ["null", "int"] },
        { "name": "events", "type": events },
    ]);
    let batch = json!({ "type": "record", "name": "a.Batch", "fields": fields });
    let schema = json!([record("a.Created"), batch]).to_string();
    let bodies = [framed(1, &[0]), framed(1, &[2, 2, 8, 6, 4, 0, 2, 0])];
    let disk = Disk::with("AVRO", &[&schema], &bodies);
    let records = disk.cat().lines("record");
    assert_eq!(records[0]["value_type"], "a.Created");
    assert_eq!(records[0].get("value_branches"), None);
    assert_eq!(records[1]["value_type"], "a.Batch");
    let branches = json!({ "/events/0": "a.Deleted", "/events/2": "a.Created" });
    assert_eq!(records[1]["value_branches"], branches);

    let partition = disk.data().join("t-0");
    kdump!(
        "export",
        partition,
        "--value-as",
        "registry",
        "--format",
        "csv",
        "--out",
        disk.out()
    )
    .exits(0);
    let file = crate::support::contents(&disk.out())
        .into_values()
        .next()
        .unwrap();
    let mut table = csv::Reader::from_reader(&file[..]);
    let titles = table.headers().unwrap().clone();
    let last = table.records().last().unwrap().unwrap();
    assert_eq!([&titles[10], &last[10]], ["value_type", "a.Batch"]);
    assert_eq!(
        [&titles[11], &last[11]],
        ["value_branches", &branches.to_string()]
    );
}
