//! `kdump export`. What engines make of its columns is tested in `tests/engines`.

use serde_json::json;

use super::craft::{Disk, exact};
use crate::support::{contents, copy_of, files, flip, frames};

fn rows(file: &std::path::Path) -> Vec<csv::StringRecord> {
    csv::Reader::from_path(file)
        .unwrap()
        .records()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn a_csv_cell_never_runs_and_loses_no_byte() {
    let disk = Disk::new();
    let values = [
        &b"=1+1"[..],
        b" @SUM(A1)",
        b"-2",
        b"a,\"b\"\nc",
        b"\xff\x00",
        b"",
    ];
    disk.write(
        "t-0",
        values.map(|value| json!({ "timestamp": 1_700_000_000_000_i64, "value": exact(value) })),
    );
    let run = kdump!(
        "export",
        disk.data(),
        "--format",
        "csv",
        "--out",
        disk.out(),
        "--json"
    )
    .exits(0);
    let file = disk
        .out()
        .join("topic=t/partition=0/00000000000000000000.csv");
    assert_eq!(
        (
            &run.lines("exported")[0]["file"],
            &run.lines("summary")[0]["records"]
        ),
        (&json!(file), &json!(6))
    );
    let rows = rows(&file);
    let cells: Vec<_> = rows.iter().map(|row| (&row[3], &row[6])).collect();
    let guarded = [
        ("'=1+1", "3d312b31"),
        ("' @SUM(A1)", "204053554d28413129"),
        ("'-2", "2d32"),
    ];
    assert_eq!(
        cells,
        [guarded, [("a,\"b\"\nc", ""), ("", "ff00"), ("", "")]].concat()
    );
    assert!(
        std::fs::read_to_string(file)
            .unwrap()
            .ends_with("5,2023-11-14T22:13:20.000Z,,\"\",\"[]\",,\n")
    );
}

#[test]
fn damage_is_passed_and_the_rows_are_those_of_cat() {
    let (scratch, dir) = copy_of("kraft/payments-0");
    let (log, out) = (&files(&dir, "log")[0], scratch.path().join("out"));
    flip(log, frames(log)[2].position + 70, 1);
    let run = kdump!(
        "export",
        dir,
        "--format",
        "csv",
        "--out",
        out,
        "--max-records",
        "200",
        "--json"
    )
    .exits(1);
    assert_eq!(run.lines("summary")[0]["complete"], false);
    let offsets: String = contents(&out)
        .keys()
        .flat_map(|file| rows(file))
        .map(|row| format!("{} ", &row[0]))
        .collect();
    assert_eq!(
        offsets,
        kdump!("cat", dir, "--max-records", "200", "-f", "%o ")
            .exits(1)
            .text()
    );
}

#[test]
fn the_output_appears_whole_or_not_at_all() {
    let disk = Disk::new();
    let dir = disk.write("t-0", [json!({ "value": "x" })]);
    let refused = kdump!(
        "export",
        dir,
        disk.data().join("gone-0"),
        "--format",
        "csv",
        "--out",
        disk.out()
    )
    .exits(2);
    assert!(refused.stderr.contains("--keep-partial"));
    kdump!(
        "export",
        disk.data(),
        "--topic",
        "typo",
        "--format",
        "csv",
        "--out",
        disk.out()
    )
    .exits(2);
    kdump!(
        "export",
        disk.data(),
        "--format",
        "csv",
        "--out",
        dir.join("inside")
    )
    .exits(2);
    assert_eq!(std::fs::read_dir(&disk.0).unwrap().count(), 1);
    kdump!(
        "export",
        dir,
        disk.data().join("gone-0"),
        "--format",
        "csv",
        "--out",
        disk.out(),
        "--keep-partial"
    )
    .exits(2);
    assert_eq!(contents(&disk.out()).len(), 1);
    assert!(
        kdump!("export", dir, "--format", "csv", "--out", disk.out())
            .exits(2)
            .stderr
            .contains("not empty")
    );
}

#[cfg(feature = "parquet")]
#[test]
fn row_groups_have_statistics_and_do_not_depend_on_the_threads() {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::file::statistics::Statistics;

    let disk = Disk::new();
    kdump!("write", disk.data().join("t-0"), "--generate", "150000").exits(0);
    let export = |threads: &str| {
        let out = disk.out().join(threads);
        kdump!("export", disk.data(), "--out", out, "--threads", threads).exits(0);
        contents(&out).into_values().next().unwrap()
    };
    let bytes = export("1");
    assert!(bytes == export("5"));
    let (reader, mut next) = (
        SerializedFileReader::new(bytes::Bytes::from(bytes)).unwrap(),
        0,
    );
    assert!(reader.num_row_groups() > 1);
    for group in reader.metadata().row_groups() {
        let Some(Statistics::Int64(offsets)) = group.column(0).statistics() else {
            panic!("{group:?}")
        };
        assert_eq!(
            (offsets.min_opt(), offsets.max_opt()),
            (Some(&next), Some(&(next + group.num_rows() - 1)))
        );
        next += group.num_rows();
    }
    assert_eq!(next, 150_000);
}

/// The parquet crate's own reader judges the pages that kdump writes by itself.
#[cfg(feature = "parquet")]
#[test]
fn pages_of_text_and_bytes_read_back_with_their_nulls_and_lists() {
    use parquet::file::reader::{FileReader, SerializedFileReader};

    let mut random = fastrand::Rng::with_seed(1);
    let mut lines = Vec::new();
    let mut wanted = Vec::new();
    for number in 0..25_000 {
        // Header keys fit a dictionary. Values, as text, do not.
        let names: Vec<_> = (0..number % 3)
            .map(|_| format!("h{}", random.u32(..300)))
            .collect();
        let headers: Vec<_> = names
            .iter()
            .map(|it| json!({ "key": it, "value": null }))
            .collect();
        let value = (number % 7 > 0).then(|| format!("v{}", random.u64(..)).repeat(number % 4));
        lines.push(json!({ "value": value, "headers": headers }));
        wanted.push((value, names));
    }
    let disk = Disk::new();
    disk.write("t-0", lines);
    kdump!(
        "export",
        disk.data(),
        "--value-as",
        "string",
        "--out",
        disk.out()
    )
    .exits(0);
    let file = bytes::Bytes::from(contents(&disk.out()).into_values().next().unwrap());
    let reader = SerializedFileReader::new(file).unwrap();
    let mut got = Vec::new();
    for row in reader.get_row_iter(None).unwrap() {
        use parquet::record::{ListAccessor, RowAccessor};
        let row = row.unwrap();
        let value = row.get_string(5).ok().cloned();
        let raw = row.get_bytes(3).ok().map(|it| it.data());
        assert_eq!(raw, value.as_ref().map(String::as_bytes));
        let headers = row.get_list(4).unwrap();
        let name = |place| {
            headers
                .get_group(place)
                .unwrap()
                .get_string(0)
                .unwrap()
                .clone()
        };
        got.push((value, (0..headers.len()).map(name).collect::<Vec<_>>()));
    }
    assert!(got == wanted);

    let texts = || {
        wanted
            .iter()
            .filter_map(|(value, _)| Some(value.as_ref()?.as_bytes()))
    };
    let group = reader.metadata().row_group(0);
    let statistics = group.column(6).statistics().unwrap();
    assert_eq!(statistics.min_bytes_opt(), texts().min());
    assert_eq!(statistics.max_bytes_opt(), texts().max());
    assert_eq!(statistics.null_count_opt(), Some(25_000_u64.div_ceil(7)));
    assert!(group.column(4).dictionary_page_offset().is_some());
    assert!(group.column(6).dictionary_page_offset().is_none());
}

/// A document there has a member that its schema does not name, and that is a field of avro-keys.
#[cfg(feature = "parquet")]
#[test]
fn a_documents_extra_member_stays_out_of_another_topics_column() {
    let scratch = tempfile::tempdir().unwrap();
    let topics = ["avro-keys-0", "json-schema-0"].map(|it| format!("{}/{it}", super::DATA));
    let out = scratch.path().join("out");
    let run = kdump!(
        "export",
        topics[0],
        topics[1],
        "--value-as",
        "registry",
        "--out",
        out,
        "--json"
    );
    assert_eq!(run.exits(0).lines("summary")[0]["undecoded"], 0);
}
