//! Real DuckDB, Spark, pyarrow and polars read what `kdump export` writes, and run
//! the recipes of `docs/export.md`.
//!
//! It needs Java, and `pip install duckdb polars pyarrow pyspark` for `python3` or for the interpreter in `PYTHON`.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "tests make files"
)]

#[macro_use]
#[path = "../cli/support.rs"]
mod support;
#[path = "../cli/decoding/craft.rs"]
mod craft;

use std::collections::BTreeMap;
use std::path::Path;

use craft::{Disk, framed, long};
use serde_json::{Value, json};
use support::{BINARY, copy_of, fixture};

/// Runs with `kdump` on the path, and gives the last line of the output as JSON. Spark stays on loopback.
fn python(script: &str, dir: &Path) -> Value {
    let interpreter = std::env::var("PYTHON").unwrap_or("python3".into());
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let spark = "--master local[2] --conf spark.driver.host=127.0.0.1 --conf spark.driver.bindAddress=127.0.0.1 \
        --conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=2 pyspark-shell";
    let mut command = assert_cmd::Command::new(&interpreter);
    command
        .args(["-c", script])
        .current_dir(dir)
        .env("PATH", path)
        .env("PYSPARK_PYTHON", interpreter);
    command.envs([
        ("SPARK_LOCAL_IP", "127.0.0.1"),
        ("SPARK_LOCAL_HOSTNAME", "127.0.0.1"),
        ("PYSPARK_SUBMIT_ARGS", spark),
    ]);
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_str(
        String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .last()
            .unwrap(),
    )
    .unwrap()
}

fn recipe(engine: &str) -> &'static str {
    let mut blocks = include_str!("../../docs/export.md")
        .split("```python\n")
        .skip(1);
    blocks
        .find_map(|block| {
            block
                .split("```")
                .next()
                .filter(|code| code.contains(engine))
        })
        .unwrap()
}

/// What both recipes ask for, from `cat`: the count and the sum for each partition.
fn totals() -> Value {
    let data = fixture("payloads/data");
    let run = kdump!(
        "cat",
        data,
        "--topic",
        "avro-keys",
        "--value-as",
        "registry",
        "--json"
    )
    .exits(0);
    let mut totals = BTreeMap::<_, (i64, i128)>::new();
    for record in run.lines("record") {
        let (count, sum) = totals.entry(record["partition"].as_i64()).or_default();
        (*count, *sum) = (
            *count + 1,
            *sum + i128::from(record["value_decoded"]["id"].as_i64().unwrap_or(0)),
        );
    }
    assert!(totals.len() == 3 && totals.values().all(|(_, sum)| *sum != 0));
    totals
        .into_iter()
        .map(|(partition, (count, sum))| json!([partition, count, sum.to_string()]))
        .collect()
}

fn export_all(out: &Path) {
    kdump!(
        "export",
        "--type-per-topic",
        fixture("payloads/data"),
        "--key-as",
        "registry",
        "--value-as",
        "registry",
        "--out",
        out
    )
    .exits(0);
}

#[test]
fn the_duckdb_recipe_counts_and_sums_as_cat_does() {
    let (scratch, _) = copy_of("payloads/data");
    let script = format!(
        "{}\nimport json; print(json.dumps(totals.fetchall(), default=str))",
        recipe("import duckdb")
    );
    assert_eq!(python(&script, scratch.path()), totals());
}

#[test]
fn the_spark_recipe_does_too_and_spark_reads_every_type() {
    let (scratch, _) = copy_of("payloads/data");
    export_all(&scratch.path().join("all"));
    let check = "import json, glob\n\
        rows = sum(len(spark.read.parquet(topic).toJSON().collect()) for topic in glob.glob('all/*'))\n\
        print(json.dumps([totals.collect(), rows], default=str))";
    let rows = kdump!("cat", fixture("payloads/data"), "--json")
        .lines("record")
        .len();
    assert_eq!(
        python(&format!("{}\n{check}", recipe("pyspark")), scratch.path()),
        json!([totals(), rows])
    );
}

#[test]
fn every_column_holds_what_cat_decodes() {
    let scratch = tempfile::tempdir().unwrap();
    export_all(&scratch.path().join("all"));
    let run = kdump!(
        "cat",
        fixture("payloads/data"),
        "--key-as",
        "registry",
        "--value-as",
        "registry",
        "--json"
    )
    .exits(0);
    std::fs::write(scratch.path().join("cat.jsonl"), &run.stdout).unwrap();
    assert_eq!(
        python(include_str!("same_as_cat.py"), scratch.path()),
        run.lines("record").len()
    );
}

/// The type of `value_decoded`, then each row's value as text, or its error.
fn exported(disk: &Disk) -> Value {
    kdump!(
        "export",
        disk.data().join("t-0"),
        "--value-as",
        "registry",
        "--out",
        disk.out()
    )
    .exits(0);
    let rows = "select typeof(value_decoded), coalesce(value_decoded::varchar, value_error) from 'out/*/*/*.parquet'";
    let script = format!(
        "import duckdb, json; r = duckdb.sql({rows:?}).fetchall(); print(json.dumps([r[0][0], *(v for _, v in r)]))"
    );
    python(&script, disk.0.path())
}

fn record(fields: &[(&str, Value)]) -> String {
    let fields: Vec<_> = fields
        .iter()
        .map(|(name, kind)| json!({ "name": name, "type": kind }))
        .collect();
    json!({ "type": "record", "name": "R", "fields": fields }).to_string()
}

#[test]
fn versions_merge_by_name_and_what_clashes_is_json() {
    let decimal = |scale| json!({ "type": "bytes", "logicalType": "decimal", "precision": 4, "scale": scale });
    let old = record(&[
        ("n", json!("int")),
        ("c", json!("int")),
        ("d", decimal(1)),
        ("gone", json!("int")),
    ]);
    let new = record(&[
        ("d", decimal(2)),
        ("c", json!("string")),
        ("n", json!("long")),
    ]);
    let unused = record(&[("later", json!("boolean"))]);
    let disk = Disk::with(
        "AVRO",
        &[&old, &new, &unused],
        &[
            framed(1, &[2, 4, 2, 15, 6]),
            framed(2, b"\x02\x0f\x02x\x08"),
        ],
    );
    let want = [
        "STRUCT(n BIGINT, c JSON, d DECIMAL(5,2), gone INTEGER, later BOOLEAN)",
        "{'n': 1, 'c': 2, 'd': 1.50, 'gone': 3, 'later': NULL}",
        r#"{'n': 4, 'c': '"x"', 'd': 0.15, 'gone': NULL, 'later': NULL}"#,
    ];
    assert_eq!(exported(&disk), json!(want));
}

#[test]
fn a_record_that_fails_halfway_leaves_nothing_in_the_columns() {
    let schema = record(&[
        ("a", json!({ "type": "array", "items": "int" })),
        ("m", json!({ "type": "map", "values": "int" })),
    ]);
    let sound = |n| {
        framed(
            1,
            &[long(1), long(n), b"\0\x02\x02k".into(), long(n), long(0)].concat(),
        )
    };
    let (cut, twins) = (
        framed(1, &[6, 2, 2]),
        framed(1, b"\0\x04\x02k\x02\x02k\x02\0"),
    );
    let rows = exported(&Disk::with(
        "AVRO",
        &[&schema],
        &[sound(1), cut, twins, sound(2)],
    ));
    assert_eq!(
        [&rows[1], &rows[4]],
        ["{'a': [1], 'm': {k=1}}", "{'a': [2], 'm': {k=2}}"]
    );
    assert!(
        rows[2].to_string().contains("ends too soon")
            && rows[3].to_string().contains("same key twice"),
        "{rows}"
    );
}

#[test]
fn numbers_stay_numbers_where_their_values_fit() {
    let decimal = |scale: i32| json!({ "type": "bytes", "logicalType": "decimal", "precision": 64, "scale": scale });
    let schema = record(&[
        ("price", decimal(2)),
        ("round", decimal(-2)),
        ("huge", decimal(2)),
        ("mixed", json!(["long", "double"])),
        ("inexact", json!(["long", "double"])),
    ]);
    let huge = [long(17), vec![1], vec![0; 16]].concat();
    let body = [
        b"\x04\x30\x39\x02\x05",
        &huge[..],
        &[0, 6, 0],
        &long(i64::MAX),
    ]
    .concat();
    let want = [
        "STRUCT(price DECIMAL(38,2), round DECIMAL(38,0), huge VARCHAR, mixed DOUBLE, inexact JSON)",
        "{'price': 123.45, 'round': 500, 'huge': 3402823669209384634633746074317682114.56, \
         'mixed': 3.0, 'inexact': 9223372036854775807}",
    ];
    assert_eq!(
        exported(&Disk::with("AVRO", &[&schema], &[framed(1, &body)])),
        json!(want)
    );
}

#[test]
fn a_time_that_engines_cannot_hold_is_null_and_the_rest_stays() {
    let time = json!({ "type": "long", "logicalType": "local-timestamp-millis" });
    let schema = record(&[("id", json!("int")), ("until", time)]);
    let postgres_infinity = 9_223_372_036_825_200_000;
    let bodies = [0, postgres_infinity].map(|time| framed(1, &[long(7), long(time)].concat()));
    let disk = Disk::with("AVRO", &[&schema], &bodies);
    let want = [
        "{'id': 7, 'until': '1970-01-01 00:00:00'}",
        "{'id': 7, 'until': NULL}",
    ];
    assert_eq!(exported(&disk).as_array().unwrap()[1..], want);
    let script = "import duckdb, json\n\
        print(json.dumps(duckdb.sql(\"select max(value_error) from 'out/*/*/*.parquet'\").fetchall()[0][0]))";
    let error = python(script, disk.0.path()).to_string();
    assert!(
        error.contains("9223372036825200000, so it is null, in the field until"),
        "{error}"
    );
}

#[test]
fn three_engines_read_several_topics_as_one_table() {
    let disk = Disk::new();
    let schemas = [
        record(&[
            ("id", json!("int")),
            ("n", json!("int")),
            ("only_a", json!("int")),
        ]),
        record(&[
            ("id", json!("string")),
            ("n", json!("long")),
            ("only_b", json!("int")),
        ]),
    ];
    disk.write(
        "_schemas-0",
        [
            craft::version_with("a-value", 1, 1, &schemas[0], json!({})),
            craft::version_with("b-value", 1, 2, &schemas[1], json!({})),
        ],
    );
    disk.write(
        "a-0",
        [json!({ "value": craft::exact(&framed(1, &[2, 4, 6])) })],
    );
    disk.write(
        "b-0",
        [json!({ "value": craft::exact(&framed(2, b"\x02x\x08\x0a")) })],
    );
    disk.write(
        "__transaction_state-0",
        [json!({ "key": "k", "value": "x" })],
    );
    let run = kdump!(
        "export",
        disk.data(),
        "--value-as",
        "registry",
        "--out",
        disk.out()
    )
    .exits(0);
    assert!(
        run.stderr.contains("different types in value_decoded.id"),
        "{run:?}"
    );
    let script = "import duckdb, json, polars, pyarrow.dataset\n\
        tables = [duckdb.sql(\"from 'out/*/*/*.parquet'\").to_arrow_table(),\n\
            polars.read_parquet('out').to_arrow(),\n\
            pyarrow.dataset.dataset('out', partitioning='hive').to_table()]\n\
        rows = [t.sort_by('topic')['value_decoded'].drop_null().to_pylist() for t in tables]\n\
        print(json.dumps(rows))";
    let rows = json!([
        { "id": "1", "n": 2, "only_a": 3, "only_b": null },
        { "id": "x", "n": 4, "only_a": null, "only_b": 5 },
    ]);
    assert_eq!(python(script, disk.0.path()), json!([rows, rows, rows]));
}
