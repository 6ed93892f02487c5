//! `kdump ls`.

use std::collections::BTreeMap;

use crate::support::{files, fixture, frames, size_of};

#[test]
fn its_numbers_are_those_of_stats() {
    for dir in ["fixtures/kraft", "fixtures/zookeeper", "fixtures/generated"] {
        let mut expected = BTreeMap::<String, [i64; 3]>::new();
        for row in kdump!("stats", dir, "--json").lines("partition") {
            let number = |field: &str| row[field].as_i64().unwrap();
            let sums = expected.entry(row["topic"].to_string()).or_default();
            sums[0] += 1;
            sums[1] += number("log_end_offset") - number("log_start_offset");
            sums[2] += number("bytes");
        }
        let mut listed = BTreeMap::new();
        for row in kdump!("ls", dir, "--json").exits(0).lines("topic") {
            let numbers = ["partitions", "offsets", "bytes"].map(|it| row[it].as_i64().unwrap());
            listed.insert(row["topic"].to_string(), numbers);
        }
        assert_eq!(listed, expected, "{dir}");
    }
}

#[test]
fn a_log_directory_gets_a_line_for_each_topic() {
    insta::assert_snapshot!(kdump!("ls", "fixtures/kraft").exits(0).text());
    let all = kdump!("ls", "fixtures/kraft", "--all").exits(0).text();
    assert!(all.contains("__consumer_offsets"));
}

#[test]
fn a_topic_gets_its_partitions_and_each_replica_counts_once() {
    let topic = kdump!("ls", "fixtures/trio", "--json")
        .lines("topic")
        .pop()
        .unwrap();
    assert_eq!(topic["copies"], 3 * topic["partitions"].as_u64().unwrap());
    let name = topic["topic"].as_str().unwrap();
    let run = kdump!("ls", "fixtures/trio", "--topic", name, "--json").exits(0);
    assert_eq!(topic["copies"], run.lines("partition").len());
    let alone = kdump!("ls", "fixtures/trio/1", "--topic", name, "--json").exits(0);
    assert_eq!(alone.lines("topic")[0]["offsets"], topic["offsets"]);
}

#[test]
fn a_partition_gets_its_segments() {
    let dir = fixture("kraft/orders-0");
    let run = kdump!("ls", dir, "--json").exits(0);
    let logs = files(&dir, "log");
    assert_eq!(run.lines("segment").len(), logs.len());
    for (row, log) in run.lines("segment").iter().zip(&logs) {
        assert_eq!(row["bytes"], size_of(log));
        assert_eq!(
            row["last_offset"].as_i64(),
            frames(log).last().map(|it| it.last)
        );
    }
    let records = kdump!("cat", dir, "--json").lines("record");
    assert_eq!(
        run.lines("partition")[0]["first_timestamp"],
        records[0]["timestamp"]
    );
}

#[test]
fn it_tells_what_the_values_look_like() {
    let topics = kdump!("ls", "fixtures/payloads/data", "--json").lines("topic");
    let kind_of = |row: &serde_json::Value| row["payloads"][0].clone();
    assert!(topics.iter().any(|row| kind_of(row) == "registry"));
    let schemas = topics
        .iter()
        .find(|row| row["topic"] == "_schemas")
        .unwrap();
    assert_eq!(kind_of(schemas), "json");
}
