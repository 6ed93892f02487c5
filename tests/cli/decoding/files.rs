//! Schemas that are given as files: the frames of every registry, and types from other files.

use serde_json::{Value, json};

use super::assert_says;
use super::craft::{Disk, framed};
use crate::support::Run;

const RECORD: &str = r#"{"type":"record","name":"R","fields":[
    {"name":"a","type":"int"},{"name":"b","type":"string"}]}"#;
const BODY: &[u8] = b"\x2a\x04hi";

/// Reads the values with the first of these files, which are given by their paths and texts.
fn cat(files: &[(&str, &str)], values: &[Vec<u8>], flags: &[&str]) -> Run {
    let disk = Disk::with("AVRO", &[], values);
    let dir = disk.0.path().join("schemas");
    for (name, text) in files {
        std::fs::create_dir_all(dir.join(name).parent().unwrap()).unwrap();
        std::fs::write(dir.join(name), text).unwrap();
    }
    let file = dir.join(files[0].0);
    let format = if files[0].0.ends_with("avsc") {
        "avro"
    } else {
        "protobuf"
    };
    let partition = disk.data().join("t-0");
    let mut words = vec![
        "cat",
        partition.to_str().unwrap(),
        "--json",
        "--value-as",
        format,
    ];
    words.extend(["--value-schema", file.to_str().unwrap()]);
    let flags: Vec<_> = flags
        .iter()
        .map(|it| it.replace("DIR", dir.to_str().unwrap()))
        .collect();
    words.extend(flags.iter().map(String::as_str));
    crate::support::run(&words.iter().map(|it| it.as_ref()).collect::<Vec<_>>(), &[])
}

fn fields(run: &Run, name: &str) -> Vec<Value> {
    run.lines("record")
        .iter()
        .map(|it| it[name].clone())
        .collect()
}

fn glue(body: &[u8]) -> Vec<u8> {
    [&[3, 0][..], &[0xab; 16], body].concat()
}

fn glue_with_zlib(body: &[u8]) -> Vec<u8> {
    let mut packed = vec![0; 100];
    let len = libdeflater::Compressor::default()
        .zlib_compress(body, &mut packed)
        .unwrap();
    [&[3, 5][..], &[0xab; 16], &packed[..len]].concat()
}

fn apicurio_2(body: &[u8]) -> Vec<u8> {
    [&[0][..], &9_i64.to_be_bytes(), body].concat()
}

#[test]
fn an_avro_file_reads_every_frame() {
    let values = [
        BODY.to_vec(),
        framed(7, BODY),
        apicurio_2(BODY),
        glue(BODY),
        glue_with_zlib(BODY),
        [&[0xc3, 1][..], &[9; 8], BODY].concat(),
    ];
    let run = cat(&[("r.avsc", RECORD)], &values, &[]).exits(0);
    assert_eq!(
        fields(&run, "value_decoded"),
        vec![json!({ "a": 21, "b": "hi" }); 6]
    );
    assert_eq!(
        fields(&run, "value_schema_id")[..3],
        [Value::Null, json!(7), json!(9)]
    );
    assert_says(&fields(&run, "value_schema_guid")[3], "abababab-abab");
    assert_eq!(run.stderr, "");
}

#[test]
fn a_bare_body_that_starts_like_a_frame_stays_bare_unless_the_frame_is_named() {
    let kinds = ["int", "int", "int", "int", "bytes"];
    let members = kinds
        .iter()
        .zip(1..)
        .map(|(kind, n)| json!({ "name": format!("f{n}"), "type": kind }));
    let schema =
        json!({ "type": "record", "name": "R", "fields": Vec::from_iter(members) }).to_string();
    // The last byte of the first id is also the length of what follows it.
    let values = [framed(10, &[2, 2, 2, 2, 0]), framed(2, &[2, 2, 2, 2, 0])];
    let first_fields = |run: &Run| -> Vec<Value> {
        fields(run, "value_decoded")
            .iter()
            .map(|it| it["f1"].clone())
            .collect()
    };
    let guessed = cat(&[("r.avsc", &schema)], &values, &[]).exits(0);
    assert_eq!(first_fields(&guessed), [0, 1]);
    assert!(guessed.stderr.contains("--value-frame"), "{guessed:?}");
    let named = cat(
        &[("r.avsc", &schema)],
        &values,
        &["--value-frame", "confluent"],
    )
    .exits(0);
    assert_eq!(first_fields(&named), [1, 1]);
}

#[test]
fn an_avro_file_has_comments_and_uses_the_files_around_it() {
    let order = r#"// An order.
        {"type":"record","name":"Order","namespace":"shop","doc":"a // b \" /*", /* Its parts: */
         "fields":[{"name":"line","type":"Line"}]}"#;
    let line = r#"{"type":"record","name":"shop.Line","fields":[{"name":"unit","type":"Unit"}]}"#;
    let unit = r#"{"type":"enum","name":"Unit","symbols":["KG","PIECE"]}"#;
    let mut files = vec![
        ("main/order.avsc", order),
        ("main/parts/l.avsc", line),
        ("main/broken.avsc", "{"),
        ("common/u.avsc", unit),
    ];
    let lacking = cat(&files, &[vec![2]], &[]).exits(2);
    assert!(
        lacking
            .stderr
            .contains("does not define the type shop.Unit"),
        "{lacking:?}"
    );
    let flags = ["--schema-path", "DIR/common"];
    let run = cat(&files, &[vec![2]], &flags).exits(0);
    assert_eq!(
        fields(&run, "value_decoded"),
        [json!({ "line": { "unit": "PIECE" } })]
    );
    files.push((
        "main/old.avsc",
        r#"{"type":"enum","name":"Unit","symbols":["PIECE","KG"]}"#,
    ));
    let doubtful = cat(&files, &[vec![2]], &flags).exits(2);
    assert!(
        doubtful.stderr.contains("both define the type Unit"),
        "{doubtful:?}"
    );
}

#[cfg(feature = "protobuf")]
mod protobuf {
    use super::*;

    const TWO: &str = r#"syntax = "proto3"; package p;
        message Zebra { int32 stripes = 1; } message Ant { int32 legs = 1; }"#;

    #[test]
    fn each_frame_names_its_message() {
        let values = [
            framed(7, b"\x02\x02\x08\x06"),
            framed(7, b"\x05\x0a\x03Ant\x08\x06"),
            apicurio_2(b"\x05\x0a\x03Ant\x08\x06"),
            glue(b"\0\x08\x06"),
            glue_with_zlib(b"\0\x08\x06"),
        ];
        let run = cat(&[("two.proto", TWO)], &values, &[]).exits(0);
        assert_eq!(fields(&run, "value_decoded"), vec![json!({ "legs": 6 }); 5]);
        assert_eq!(fields(&run, "value_type"), ["p.Ant"; 5]);
        let bare = cat(&[("two.proto", TWO)], &[vec![0x08, 6]], &[]).exits(2);
        assert!(
            bare.stderr
                .contains("p.Zebra, p.Ant; choose one with --value-message"),
            "{bare:?}"
        );
    }

    #[test]
    fn the_wrong_file_is_noticed() {
        let values = [vec![0x10, 1], vec![0x08, 6, 0x10, 1], vec![]];
        let run = cat(&[("two.proto", TWO)], &values, &["--value-message", "Ant"]).exits(0);
        assert_says(&fields(&run, "value_error")[0], "seems to be the wrong one");
        assert_eq!(
            fields(&run, "value_decoded")[1..],
            [json!({ "legs": 6 }), json!({ "legs": 0 })]
        );
        assert!(
            run.stderr.contains("fields that --value-schema lacks"),
            "{run:?}"
        );
    }

    #[test]
    fn an_import_is_needed_only_for_a_type() {
        let main = r#"syntax = "proto3"; import "zoo/two.proto"; import "validate/validate.proto";
            message Cage { p.Ant ant = 1; }"#;
        let values = [vec![0x0a, 2, 0x08, 6]];
        for place in ["zoo/two.proto", "main/two.proto"] {
            let run = cat(&[("main/cage.proto", main), (place, TWO)], &values, &[]).exits(0);
            assert_eq!(
                fields(&run, "value_decoded"),
                [json!({ "ant": { "legs": 6 } })]
            );
        }
        let lacking = cat(&[("cage.proto", main)], &values, &[]).exits(2);
        assert!(lacking.stderr.contains("zoo/two.proto"), "{lacking:?}");
    }
}
