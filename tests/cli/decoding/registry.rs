//! Finding `_schemas`, replaying it, and `kdump schemas`.

use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::craft::{Disk, exact, framed, long, version_with};
use super::{DATA, assert_says};
use crate::support::{files, flip, frames};

fn version(subject: &str, number: i32, id: i32, schema: &str) -> Value {
    version_with(subject, number, id, schema, json!({}))
}

fn disk(schemas: Vec<Value>, ids: &[i32]) -> Disk {
    let disk = Disk::new();
    disk.write("_schemas-0", schemas);
    disk.write(
        "t-0",
        ids.iter()
            .map(|id| json!({ "value": exact(&framed(*id, b"\x02x")) })),
    );
    disk
}

#[test]
fn the_topic_is_found_beside_a_segment_or_given_under_any_name() {
    let disk = Disk::with("AVRO", &[r#""long""#], &[framed(1, &long(7))]);
    let log = &files(&disk.data().join("t-0"), "log")[0];
    assert_eq!(
        kdump!("cat", log, "--value-as", "registry").exits(0).text(),
        "7\n"
    );
    assert_eq!(
        kdump!("dump", log, "--value-as", "registry", "--json")
            .exits(0)
            .lines("record")[0]["value_decoded"],
        7
    );
    assert!(
        kdump!("dump", log, "--value-as", "registry")
            .exits(2)
            .stderr
            .contains("need --json")
    );
    let elsewhere = disk.0.path().join("registry-store-0");
    std::fs::rename(disk.data().join("_schemas-0"), &elsewhere).unwrap();
    assert!(
        kdump!("cat", log, "--value-as", "registry")
            .exits(2)
            .stderr
            .contains("--schemas PATH")
    );
    assert_eq!(
        kdump!("cat", log, "--value-as", "registry", "--schemas", elsewhere)
            .exits(0)
            .text(),
        "7\n"
    );
    assert!(
        kdump!("cat", log, "--value-as", "registry", "--schemas", log)
            .exits(2)
            .stderr
            .contains("not the topic of")
    );
}

#[test]
fn a_key_in_another_spelling_is_the_same_key() {
    let tombstone = json!({ "key": r#"{"version":1,"seq":4,"subject":"t-value","keytype":"SCHEMA"}"#, "value": null });
    let unknown = json!({ "key": r#"{"keytype":"FUTURE","subject":"t-value"}"#, "value": "{}" });
    let schemas = vec![
        version("t-value", 1, 1, r#""int""#),
        version("t-value", 2, 2, r#""int""#),
        tombstone,
        unknown,
    ];
    let decoded = disk(schemas, &[1, 2, 3]).decoded();
    assert_says(
        &decoded[0],
        "schema 1: it was deleted from the registry for good",
    );
    assert_eq!(decoded[1], 1);
    assert_says(&decoded[2], "schema 3: it is not in the schemas topic");
}

#[test]
fn an_id_of_another_context_is_never_guessed() {
    let (int, text) = (r#""int""#, r#""string""#);
    let schemas = vec![
        version("other", 1, 1, int),
        version(":.a:t-value", 1, 1, text),
        version(":.a:other", 1, 2, text),
    ];
    let disk = disk(schemas, &[1, 2]);
    assert_eq!(disk.decoded()[0], "x");
    assert_says(&disk.decoded()[1], "give --schema-context .a");
    let run = kdump!(
        "cat",
        disk.data().join("t-0"),
        "--value-as",
        "registry",
        "--schema-context",
        ".a"
    );
    assert_eq!(run.exits(0).text(), "\"x\"\n\"x\"\n");
}

#[test]
fn references_that_loop_or_lead_nowhere_are_errors() {
    let refers =
        |subject| json!({ "references": [{ "name": "X", "subject": subject, "version": 1 }] });
    let schemas = vec![
        version_with("a", 1, 1, r#""X""#, refers("a")),
        version_with("b", 1, 2, r#""X""#, refers("gone")),
    ];
    let decoded = disk(schemas, &[1, 2]).decoded();
    assert_says(&decoded[0], "does not define the type X");
    assert_says(
        &decoded[1],
        "version 1 of gone, which is not in the schemas topic",
    );
}

#[test]
fn a_guid_covers_the_metadata_and_may_stand_before_the_body() {
    let disk = Disk::new();
    let metadata = json!({ "metadata": { "properties": { "owner": "me" } } });
    disk.write(
        "_schemas-0",
        [version_with("t-value", 1, 5, r#""int""#, metadata)],
    );
    let tag = [&[1][..], &Md5::digest(b"\"int\"\x01ownerme")].concat();
    let header = |tag: &[u8]| json!([{ "key": "__value_schema_id", "value": exact(tag) }]);
    let records = [
        json!({ "value": exact(&long(1)), "headers": header(&tag) }),
        json!({ "value": exact(&[tag, long(2)].concat()) }),
        json!({ "value": exact(&long(3)), "headers": header(&framed(5, b"")) }),
        json!({ "value": exact(&[1; 20]) }),
    ];
    disk.write("t-0", records);
    assert_eq!(disk.decoded(), [json!(1), json!(2), json!(3), Value::Null]);
}

#[test]
fn damage_in_the_topic_is_reported_and_the_other_schemas_still_serve() {
    let disk = Disk::new();
    let dir = disk.write("_schemas-0", [version("t-value", 1, 1, r#""int""#)]);
    kdump_with!(version("t-value", 2, 2, r#""int""#).to_string(); "write", dir, "--append")
        .exits(0);
    let log = &files(&dir, "log")[0];
    flip(log, frames(log)[0].size - 3, 1);
    let records = disk.write("t-0", [json!({ "value": exact(&framed(2, &long(7))) })]);
    let run = kdump!("cat", records, "--value-as", "registry").exits(1);
    assert!(
        run.text() == "7\n" && run.stderr.contains("_schemas-0"),
        "{run:?}"
    );
}

#[test]
fn schemas_are_listed_and_printed() {
    let listed = kdump!(
        "schemas",
        DATA,
        "--subject",
        "avro-evolution-value",
        "--json"
    )
    .exits(0)
    .lines("schema");
    assert_eq!(
        listed
            .iter()
            .map(|line| line["version"].clone())
            .collect::<Vec<_>>(),
        [1, 2, 3, 4]
    );
    let latest = kdump!(
        "schemas",
        DATA,
        "--subject",
        "avro-evolution-value",
        "--version",
        "latest"
    )
    .exits(0);
    assert_eq!(latest.text().trim_end(), listed[3]["schema"]);
    assert_eq!(
        kdump!("schemas", DATA, "--id", listed[0]["id"].to_string())
            .exits(0)
            .text()
            .trim_end(),
        listed[0]["schema"]
    );
    assert!(
        kdump!("schemas", DATA, "--id", "9105")
            .exits(2)
            .stderr
            .contains("Choose one with --subject")
    );
    assert!(
        kdump!("schemas", DATA)
            .exits(0)
            .text()
            .contains("soft-deleted")
    );
    kdump!("schemas", DATA, "--id", "1").exits(2);
    kdump!("schemas", "fixtures/kraft").exits(2);
}

#[cfg(all(feature = "parquet", feature = "protobuf"))]
#[test]
fn the_commands_of_the_two_pages_run() {
    use crate::support::{BINARY, copy_of, fixture};

    let path = format!(
        "{}:{}",
        std::path::Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    for page in [
        include_str!("../../../docs/schemas.md"),
        include_str!("../../../docs/export.md"),
    ] {
        let (scratch, _) = copy_of("payloads/data");
        for file in ["trip.avsc", "reading.proto"] {
            std::fs::copy(fixture("payloads").join(file), scratch.path().join(file)).unwrap();
        }
        let script: String = page
            .split("```bash\n")
            .skip(1)
            .map(|block| block.split("```").next().unwrap())
            .collect();
        assert!(script.contains("kdump"));
        assert_cmd::Command::new("bash")
            .args(["-ec", &script])
            .current_dir(&scratch)
            .env("PATH", &path)
            .assert()
            .success();
    }
}

#[test]
fn the_deletions_of_karapace_and_redpanda_are_understood() {
    let mut hard_delete = version("t-value", 1, 1, "");
    hard_delete["value"] = json!("");
    let soft_delete = json!({
        "key": r#"{"keytype":"DELETE_SUBJECT","subject":"t-value","magic":0,"seq":3,"node":0}"#,
        "value": r#"{"subject":"t-value"}"#,
    });
    let schemas = vec![
        version("t-value", 1, 1, r#""int""#),
        version("t-value", 2, 2, r#""long""#),
        hard_delete,
        soft_delete,
    ];
    let disk = disk(schemas, &[1]);
    assert_says(&disk.decoded()[0], "deleted from the registry for good");
    let listed = kdump!("schemas", disk.data(), "--json").exits(0);
    assert_eq!(listed.stderr, "");
    assert_eq!(listed.lines("schema")[0]["deleted"], true);
}

#[test]
fn of_two_schemas_with_one_id_the_first_written_counts() {
    let mut schemas = vec![
        version("z", 1, 1, r#""string""#),
        version("t-value", 1, 1, r#""int""#),
    ];
    assert_eq!(disk(schemas.clone(), &[1]).decoded(), ["x"]);
    // Once the first is gone for good, its id is free.
    schemas.push(json!({ "key": schemas[0]["key"], "value": null }));
    schemas.push(schemas[1].clone());
    assert_eq!(disk(schemas, &[1]).decoded(), [1]);
}

#[test]
fn a_guid_covers_where_rules_are_enabled() {
    let disk = Disk::new();
    let rules = json!({ "ruleSet": { "domainRules": [{ "name": "r" }], "enableAt": "CLIENT" } });
    disk.write(
        "_schemas-0",
        [version_with("t-value", 1, 5, r#""int""#, rules)],
    );
    let tag = [&[1][..], &Md5::digest(b"\"int\"\x01rCLIENT")].concat();
    disk.write("t-0", [json!({ "value": exact(&[tag, long(2)].concat()) })]);
    assert_eq!(disk.decoded(), [2]);
}

#[test]
fn it_is_said_when_no_record_was_decoded() {
    let glue = [&[3, 0][..], &[7; 17]].concat();
    for (value, words) in [
        (glue, "AWS Glue"),
        (b"text".to_vec(), "do not name a schema"),
    ] {
        let said = Disk::with("AVRO", &[r#""int""#], &[value]).cat().stderr;
        assert!(
            said.contains("No value was decoded") && said.contains(words),
            "{said}"
        );
    }
    let some = [b"text".to_vec(), framed(1, &long(7))];
    assert_eq!(Disk::with("AVRO", &[r#""int""#], &some).cat().stderr, "");
}
