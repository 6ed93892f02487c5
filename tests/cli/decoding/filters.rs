//! Filters see what the user sees.

use serde_json::json;

use super::craft::{Disk, exact, framed, version_with};

fn offsets(disk: &Disk, flags: &[&str]) -> String {
    let dir = disk.data().join("t-0");
    let arguments = ["cat", dir.to_str().unwrap(), "-f", "%o"]
        .into_iter()
        .chain(flags.iter().copied());
    crate::support::run(&arguments.map(AsRef::as_ref).collect::<Vec<_>>(), &[])
        .exits(0)
        .text()
}

#[test]
fn a_key_is_given_as_it_is_shown() {
    let disk = Disk::new();
    disk.write(
        "t-0",
        [&777_i64.to_be_bytes()[..], b"777", b"\xab\xcd"]
            .map(|key| json!({ "key": exact(key), "value": exact(key) })),
    );
    assert_eq!(offsets(&disk, &["--key", "777", "--key-as", "int64"]), "0");
    assert_eq!(offsets(&disk, &["--key", "777"]), "1");
    assert_eq!(offsets(&disk, &["--key", "ABcd", "--key-as", "hex"]), "2");
    assert_eq!(
        offsets(&disk, &["--key", "q80=", "--key-as", "base64"]),
        "2"
    );
    assert_eq!(
        offsets(&disk, &["--grep", "0309", "--value-as", "hex"]),
        "0"
    );
}

#[test]
fn keys_and_values_with_schemas_are_matched_as_json() {
    let disk = Disk::new();
    let pair = r#"{"type":"record","name":"K","fields":[{"name":"a","type":"int"},{"name":"b","type":"int"}]}"#;
    disk.write(
        "_schemas-0",
        [(1, pair), (2, r#""string""#)]
            .map(|(id, schema)| version_with("s", id, id, schema, json!({}))),
    );
    let bodies = [
        framed(1, &[2, 4]),
        framed(1, &[2, 6]),
        framed(2, b"\x04ab"),
        b"ab".into(),
    ];
    disk.write(
        "t-0",
        bodies.map(|body| json!({ "key": exact(&body), "value": exact(&body) })),
    );
    assert_eq!(
        offsets(
            &disk,
            &["--key-as", "registry", "--key", r#"{"b": 3, "a": 1}"#]
        ),
        "1"
    );
    assert_eq!(
        offsets(&disk, &["--key-as", "registry", "--key", "ab"]),
        "23"
    );
    assert_eq!(
        offsets(&disk, &["--value-as", "registry", "--grep", r#""b":2"#]),
        "0"
    );
    assert_eq!(
        offsets(
            &disk,
            &[
                "--value-as",
                "registry",
                "--grep",
                r#""a":1"#,
                "--tail",
                "1"
            ]
        ),
        "1"
    );
}

#[test]
fn escapes_in_a_format_are_bytes() {
    let run = kdump!(
        "cat",
        "fixtures/kraft/payments-0",
        "--max-records",
        "1",
        "-f",
        r"\001\033[\x9|\x41B\0\1019"
    )
    .exits(0);
    assert_eq!(run.stdout, b"\x01\x1b[\t|AB\0A9");
}
