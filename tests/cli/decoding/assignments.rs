//! A classic group's assignment of a version that Kafka does not know, as Faust writes it. The
//! expected text is that of kafka-dump-log 4.4.0.

use serde_json::json;

use super::craft::{Disk, exact};

/// A group with one member, which has partition 0 of `t`.
fn group_with_assignment_of(version: i16) -> Disk {
    let partitions = b"\0\0\0\x01\0\x01t\0\0\0\x01\0\0\0\0";
    let assignment = [&version.to_be_bytes()[..], partitions, b"\0\0\0\x01u"].concat();
    let group = b"\0\0\0\x08consumer\0\0\0\x01\0\x01p\0\x01m\0\0\0\x01";
    let member = b"\0\x01m\0\x01c\0\x01h\0\0\0\x09\0\0\0\0";
    let length = (assignment.len() as i32).to_be_bytes();
    let value = [&group[..], member, &length, &assignment].concat();
    let disk = Disk::new();
    let record = json!({ "key": exact(b"\0\x02\0\x01g"), "value": exact(&value) });
    disk.write("__consumer_offsets-0", [record]);
    disk
}

#[test]
fn kafkas_text_keeps_the_bytes_and_our_json_decodes_them() {
    let decoded = r#""assignment":{"assignedPartitions":[{"topic":"t","partitions":[0]}]"#;
    let bytes = r#""assignment":"AAQAAAABAAF0AAAAAQAAAAAAAAABdQ==""#;
    for (version, want) in [(3, decoded), (4, bytes)] {
        let disk = group_with_assignment_of(version);
        let text = kdump!("dump", disk.data(), "--offsets-decoder")
            .exits(0)
            .text();
        assert!(text.contains(want), "{text}");
        let json = kdump!("cat", disk.data(), "--json").exits(0).text();
        assert!(json.contains(decoded), "{json}");
    }
}
