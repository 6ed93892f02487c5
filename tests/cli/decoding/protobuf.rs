//! Protobuf that the fixtures do not have, and the fixtures as Confluent's deserializers read them.

use serde_json::{Value, json};

use super::craft::{Disk, delimited, framed};
use super::{DATA, assert_says};
use crate::support::fixture;

fn decoded(schema: &str, body: &[u8]) -> Value {
    Disk::with("PROTOBUF", &[schema], &[framed(1, &[&[0], body].concat())])
        .decoded()
        .remove(0)
}

/// `1.0` and `1` are the same number.
fn normal(value: &Value) -> Value {
    match value {
        Value::Number(number) => number
            .as_f64()
            .filter(|it| it.fract() == 0.0 && it.abs() < 9e15)
            .map_or(value.clone(), |it| json!(it as i64)),
        Value::Array(items) => items.iter().map(normal).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(name, value)| (name.clone(), normal(value)))
            .collect(),
        _ => value.clone(),
    }
}

#[test]
fn every_format_and_framing_reads_as_for_confluents_deserializers() {
    let wanted =
        zstd::decode_all(&std::fs::read(fixture("payloads/decoded.jsonl.zst")).unwrap()[..])
            .unwrap();
    let wanted: Vec<Value> = serde_json::Deserializer::from_slice(&wanted)
        .into_iter()
        .map(Result::unwrap)
        .collect();
    let framed = kdump!(
        "cat",
        DATA,
        "--key-as",
        "registry",
        "--value-as",
        "registry",
        "--json"
    )
    .exits(0)
    .lines("record");
    let bare = |topic, format, file: &str| {
        let file = fixture("payloads").join(file);
        kdump!(
            "cat",
            DATA,
            "--topic",
            topic,
            "--value-as",
            format,
            "--value-schema",
            file,
            "--json"
        )
        .exits(0)
        .lines("record")
    };
    let bare = [
        bare("unframed-avro", "avro", "trip.avsc"),
        reading("reading.proto"),
    ]
    .concat();
    assert_eq!(reading("reading.proto"), reading("reading.desc"));
    assert!(wanted.len() > 800);
    for want in wanted {
        let is_same = |got: &&Value| {
            ["topic", "partition", "offset"]
                .iter()
                .all(|name| got[name] == want[name])
        };
        let got = if want["schema_file"].is_null() {
            &framed
        } else {
            &bare
        }
        .iter()
        .find(is_same)
        .unwrap();
        for name in ["key_decoded", "value_decoded"] {
            assert_eq!(
                got.get(name).map(normal),
                want.get(name).map(normal),
                "{want}"
            );
        }
        assert_eq!(got["value_schema_id"], want["value_schema_id"], "{want}");
        assert_eq!(
            got["value_error"].is_string(),
            want["undecodable"] == true,
            "{want}"
        );
    }
}

fn reading(file: &str) -> Vec<Value> {
    let (dir, file) = (
        fixture("payloads/data/unframed-proto-0"),
        fixture("payloads").join(file),
    );
    let run = kdump!(
        "cat",
        dir,
        "--value-as",
        "protobuf",
        "--value-schema",
        file,
        "--value-message",
        "Reading",
        "--json"
    );
    run.exits(0).lines("record")
}

#[test]
fn fields_come_in_any_order_and_more_than_once() {
    let schema = r#"syntax = "proto3"; message M { int32 n = 1; P p = 2; repeated int32 all = 3; map<string, int32> by = 4;
        oneof one { int32 a = 5; string b = 6; } } message P { int32 x = 1; int32 y = 2; }"#;
    let entry = |value| delimited(4, &[&delimited(1, b"k")[..], &[0x10, value]].concat());
    let parts = [
        delimited(6, b"first"),
        vec![0x18, 1, 0x08, 1, 0xf8, 0x07, 9],
        delimited(2, &[0x08, 5]),
        entry(1),
        delimited(3, &[2, 3]),
        vec![0x08, 2, 0x28, 7],
        delimited(2, &[0x10, 6]),
        entry(2),
    ];
    let want =
        json!({ "n": 2, "p": { "x": 5, "y": 6 }, "all": [1, 2, 3], "by": { "k": 2 }, "a": 7 });
    assert_eq!(decoded(schema, &parts.concat()), want);
}

#[test]
fn proto2_has_groups_extensions_and_closed_enums() {
    let schema = "package p; enum E { A = 1; } message M { required int32 n = 1; optional E e = 2;
        optional group G = 3 { optional int32 x = 1; } extensions 10 to 20; } extend M { optional int32 more = 10; }";
    let body = [0x08, 1, 0x10, 9, 0x1b, 0x08, 4, 0x1c, 0x50, 5];
    assert_eq!(
        decoded(schema, &body),
        json!({ "n": 1, "g": { "x": 4 }, "[p.more]": 5 })
    );
    assert_says(&decoded(schema, b""), "the required field n is missing");
}

#[test]
fn every_built_in_file_can_be_imported() {
    let google = "calendar_period color date datetime dayofweek decimal expr fraction interval latlng money month \
        phone_number postal_address quaternion timeofday";
    let known = "any api descriptor duration empty field_mask source_context struct timestamp type wrappers";
    let files = google.split(' ').map(|name| format!("google/type/{name}"));
    let files = files.chain(
        known
            .split(' ')
            .map(|name| format!("google/protobuf/{name}")),
    );
    let files = files
        .chain(["meta", "type/decimal", "type/variant"].map(|name| format!("confluent/{name}")));
    let imports: String = files
        .map(|file| format!("import \"{file}.proto\"; "))
        .collect();
    let field = r#"google.type.Month m = 1 [(confluent.field_meta) = { tags: ["PII"] }];"#;
    let schema = format!("syntax = \"proto3\"; {imports} message M {{ {field} }}");
    assert_eq!(decoded(&schema, &[0x08, 12]), json!({ "m": "DECEMBER" }));
}

#[test]
fn nesting_has_limits() {
    let schema = r#"syntax = "proto3"; message M { M m = 1; }"#;
    let nested = |levels| (0..levels).fold(Vec::new(), |inner, _| delimited(1, &inner));
    assert!(decoded(schema, &nested(100)).is_object());
    assert_says(
        &decoded(schema, &nested(5000)),
        "nested more than 120 levels",
    );
    assert_says(
        &decoded(schema, &[0x13; 100_000]),
        "nested more than 120 levels",
    );
    assert_says(
        &decoded(&"message M { ".repeat(50_000), b""),
        "the schema is nested more than 32 levels",
    );
    assert_says(
        &decoded("message M {\n int32 = 1; }", b""),
        "line 2 of the schema does not parse",
    );
    assert_says(
        &decoded(
            r#"import "gone.proto"; message M { Gone g = 1; }"#,
            &[0x08, 1],
        ),
        "imports gone.proto, which is not there",
    );
    let beyond = Disk::with("PROTOBUF", &[schema], &[framed(1, &[2, 8])]);
    assert_says(
        &beyond.decoded()[0],
        "asks for message number 4 where the schema has 1",
    );
}

#[test]
fn what_a_registry_accepts_is_read() {
    for schema in [
        r#"syntax = "proto3"; import "validate/validate.proto";
            message M { int32 x = 1 [(validate.rules).int32 = { gt: 0, in: [1, 2] }]; }"#,
        r#"syntax = "proto3"; import "gone.proto"; message M { int32 x = 1; gone.T unset = 2; }"#,
        r#"package a; syntax = 'proto3'; message M { required int32 x = 0x1 [a = 1 b = -inf]; };
            enum E { ONE = 1; UNO = 1; } enum F { ONE = - 2; } service S { rpc R(X) returns (Y) {} }"#,
        "message M { reserved 1, 5 to max; int32 x = 1; /* } */ } // }\nmessage Bad { int32 a = 1; int32 b = 1; }",
        "message M { optional int32 x = 1; optional message m = 2; message message {} }",
    ] {
        assert_eq!(decoded(schema, &[0x08, 5]), json!({ "x": 5 }), "{schema}");
    }
    assert_says(
        &decoded("message M { int32 a = 1; int32 b = 1; }", b""),
        "the number of M.b to another field too",
    );
}

#[test]
fn a_name_is_looked_up_from_the_inside_out() {
    let schema = r#"syntax = "proto3"; package a.b;
        message M { T inner = 1; .a.b.T full = 2; b . T partly = 3; message T { int32 near = 1; } }
        message T { int32 far = 1; }"#;
    let body = [1, 2, 3]
        .map(|number| delimited(number, &[0x08, 7]))
        .concat();
    assert_eq!(
        decoded(schema, &body),
        json!({ "inner": { "near": 7 }, "full": { "far": 7 }, "partly": { "far": 7 } })
    );
}

#[test]
fn editions_inherit_their_features() {
    let schema = r#"edition = "2024"; import option "gone.proto";
        option features.field_presence = IMPLICIT;
        export message M {
            int32 implicit = 1;
            int32 explicit = 2 [features.field_presence = EXPLICIT];
            P group = 3 [features = { message_encoding: DELIMITED }];
            Closed closed = 4 [features.field_presence = EXPLICIT];
            Open open = 5;
            int32 needed = 6 [features.field_presence = LEGACY_REQUIRED];
        }
        local message P { int32 x = 1; }
        enum Closed { option features.enum_type = CLOSED; A = 1; } enum Open { B = 0; }"#;
    assert_eq!(
        decoded(schema, &[0x1b, 0x08, 4, 0x1c, 0x20, 9, 0x28, 9, 0x30, 1]),
        json!({ "implicit": 0, "group": { "x": 4 }, "open": 9, "needed": 1 })
    );
    assert_says(&decoded(schema, b""), "required field needed is missing");
}

#[test]
fn a_descriptor_can_have_an_edition() {
    let field = |name: &[u8], number: u8, options: &[u8]| {
        let int32 = vec![0x18, number, 0x20, 1, 0x28, 5];
        delimited(
            2,
            &[delimited(1, name), int32, delimited(8, options)].concat(),
        )
    };
    let implicit = delimited(21, &[0x08, 2]);
    let message = [
        delimited(1, b"M"),
        field(b"x", 1, b""),
        field(b"y", 2, &implicit),
    ]
    .concat();
    let file = [delimited(4, &message), delimited(12, b"editions")].concat();
    let stored = super::craft::exact(&file)["base64"].clone();
    assert_eq!(decoded(stored.as_str().unwrap(), b""), json!({ "y": 0 }));
}

#[test]
fn a_well_known_type_can_be_the_subject() {
    let google = r#"syntax = "proto3"; package google.protobuf;"#;
    let usual = format!("{google} message StringValue {{ string value = 1; }}");
    assert_eq!(decoded(&usual, &delimited(1, b"k")), "k");
    let other = format!("{google} message StringValue {{}}");
    assert_eq!(decoded(&other, b""), json!({}));
    let passed_on = r#"syntax = "proto3"; import public "google/protobuf/duration.proto";"#;
    assert_eq!(decoded(passed_on, &[0x08, 3]), "3s");
}

#[test]
fn a_path_does_not_count_a_group() {
    let schema = "package p; message A { optional group G = 1 { optional int32 x = 2; }
        message B { optional string z = 1; } }";
    let body = [&[4, 0, 0][..], &delimited(1, b"caf\xe9")].concat();
    let records = Disk::with("PROTOBUF", &[schema], &[framed(1, &body)])
        .cat()
        .lines("record");
    assert_eq!(records[0]["value_decoded"], json!({ "z": "caf\u{fffd}" }));
    assert_eq!(records[0]["value_type"], "p.A.B");
}
