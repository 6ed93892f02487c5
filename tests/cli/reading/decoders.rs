//! The internal topics as JSON and tables. Their text is in Kafka's transcript.

use serde_json::json;

use super::craft::*;

#[test]
fn the_partitions_name_chooses_the_decoder_unless_told_not_to() {
    for dir in [
        "fixtures/every-record-type",
        "fixtures/kraft/__remote_log_metadata-0",
    ] {
        let records = kdump!("dump", dir, "--print-data-log", "--json")
            .is_quiet()
            .lines("record");
        assert!(records.len() > 10);
        for record in records
            .iter()
            .filter(|record| record["key_decoded"]["type"] != 999)
        {
            let decoded = if record["value"].is_null() {
                &record["key_decoded"]
            } else {
                &record["value_decoded"]
            };
            assert!(
                decoded["name"].is_string() && decoded["data"].is_object(),
                "{record}"
            );
        }
        for command in [["dump", "--print-data-log"], ["cat", "--threads=1"]] {
            assert!(
                kdump!(command[0], dir, command[1], "--json")
                    .text()
                    .contains("key_decoded")
            );
            assert!(
                !kdump!(command[0], dir, command[1], "--json", "--no-decode")
                    .text()
                    .contains("key_decoded")
            );
        }
    }
}

#[test]
fn a_classic_groups_subscription_is_an_object() {
    let values = kdump!(
        "cat",
        "fixtures/kraft/__consumer_offsets-1",
        "--json",
        "--isolation=none"
    )
    .column("record", "value_decoded");
    let mut groups = values
        .iter()
        .filter(|value| value["name"] == "GroupMetadataValue");
    assert!(
        groups.any(|group| group["data"]["members"][0]["subscription"]["topics"][0].is_string())
    );
}

#[test]
fn the_future_is_shown_raw_and_a_malformed_record_is_reported() {
    let topic = |version: u8, tags: &[u8]| [&[1, 2, version, 2, b't'], &[0; 16][..], tags].concat();
    let log = log_of([
        vec![1, 120, 0],
        topic(9, &[0]),
        topic(0, &[1, 99, 1, 0xab]),
        topic(0, &[]),
        topic(0, &[0]),
    ]);
    let run = kdump_with!(log; "dump", "-", "--cluster-metadata-decoder", "--json").exits(1);
    let decoded = run.column("record", "value_decoded");
    assert_eq!(
        [&decoded[0]["unknown"], &decoded[1]["unknown"]],
        ["type", "version"]
    );
    assert_eq!(run.column("record", "value")[0], "\u{1}x\0");
    assert_eq!(
        decoded[2]["data"]["unknownTaggedFields"],
        json!([{"tag": 99, "base64": "qw=="}])
    );
    assert_eq!(decoded[4]["data"]["name"], "t");
    let finding = run.only("finding");
    assert_eq!(
        json!([finding["code"], finding["first_offset"]]),
        json!(["record-undecodable", 3])
    );
    let text = kdump_with!(log; "dump", "-", "--cluster-metadata-decoder")
        .exits(1)
        .remarks("offset 3")
        .text();
    assert!(text.contains(r#"{"type":"TOPIC_RECORD","version":9,"#));
}

#[test]
fn our_own_layouts() {
    let partition = "fixtures/kraft/__transaction_state-0";
    insta::assert_snapshot!(
        "decoded_table",
        kdump!("cat", partition, "--to-offset", "1", "--format", "table").text()
    );
    insta::assert_snapshot!(
        "decoded_json",
        kdump!("cat", partition, "--to-offset", "1", "--json").text()
    );
}
