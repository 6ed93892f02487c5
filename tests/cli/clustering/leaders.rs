//! What to type when the cluster runs.

use serde_json::json;

use super::{Trio, cluster, finding};
use crate::support::lock;

#[test]
fn a_partition_without_a_leader_gets_its_best_replica() {
    // Only nodes 1 and 3 are eligible, and only node 2 runs.
    let trio = Trio::stopped();
    trio.make_checkpoints_stale();
    let end = trio.shorten(2);
    let _running = lock(&trio.node(2));
    let run = kdump!(
        "verify",
        trio.root,
        "--topic",
        "wide.plain",
        "--partition",
        "0",
        "--json"
    );
    let run = run.exits(1);
    let message = finding(&run, "partition-without-leader")["message"].to_string();
    let choice = format!(
        "Node 2 ends at offset {end}, and lacks {} offsets",
        418 - end
    );
    assert!(message.contains(&choice), "{message}");
    let commands = cluster(&run)["commands"].clone();
    // The election takes the only replica that runs, so no reassignment is needed.
    assert_eq!(commands.as_array().unwrap().len(), 1);
    assert!(
        commands[0]
            .as_str()
            .unwrap()
            .contains("unclean --topic wide.plain --partition 0")
    );
}

#[test]
fn a_damaged_leader_hands_over_to_an_intact_replica() {
    let trio = Trio::cut_off_in_sync();
    let _running = trio.nodes().map(|node| lock(&node));
    let assignments = kdump!("metadata", trio.node(1), "--topic", "wide.plain", "--json");
    let leader = assignments.lines("assignment")[0]["leader"]
        .as_u64()
        .unwrap() as u32;
    let follower = leader % 3 + 1;

    trio.alter(follower);
    assert_eq!(cluster(&trio.verify().exits(1))["commands"], json!([]));
    trio.alter(follower);
    trio.alter(leader);
    let run = trio.verify().exits(1);
    assert_eq!(finding(&run, "leader-damaged")["severity"], "warning");
    let commands = cluster(&run)["commands"].clone();
    assert!(
        !commands[0]
            .as_str()
            .unwrap()
            .contains(&format!("\"replicas\":[{leader}"))
    );
    assert!(
        commands[1]
            .as_str()
            .unwrap()
            .contains("--election-type preferred")
    );
}

#[test]
fn a_reassignment_names_no_node_that_is_down() {
    // The digests are edited, so that node 1 is awaited, and nodes 2 and 4 run out of sync.
    let trio = Trio::stopped();
    let [one, two, _] = trio.digests();
    let edit = |from: &std::path::Path, name: &str, change: &dyn Fn(&mut serde_json::Value)| {
        let json = zstd::decode_all(&std::fs::read(from).unwrap()[24..]).unwrap();
        let mut digest: serde_json::Value = serde_json::from_slice(&json).unwrap();
        let facts = &mut digest["nodes"][0]["facts"];
        for placement in facts["view"]["placements"].as_array_mut().unwrap() {
            placement["leadership"]["replicas"] = json!([1, 2, 4]);
            placement["leadership"]["elr"] = json!([1]);
        }
        change(facts);
        let body = zstd::encode_all(digest.to_string().as_bytes(), 1).unwrap();
        let length = (body.len() as u64).to_be_bytes();
        let checksum = crc32c::crc32c(&body).to_be_bytes();
        let file = trio.scratch.path().join(name);
        std::fs::write(
            &file,
            [b"KDUMPDIG\0\0\0\x01", &length[..], &checksum, &body].concat(),
        )
        .unwrap();
        file
    };
    let down = edit(&one, "down.kdump", &|_| {});
    let best = edit(&two, "best.kdump", &|facts| {
        facts["id"] = json!(4);
        facts["state"] = json!("running");
    });
    trio.make_checkpoints_stale();
    trio.shorten(2);
    let short = edit(&trio.digests()[1], "short.kdump", &|facts| {
        facts["state"] = json!("running")
    });
    let run = kdump!(
        "verify",
        down,
        short,
        best,
        "--topic",
        "wide.plain",
        "--json"
    )
    .exits(1);
    let reassignment = cluster(&run)["commands"][0].to_string();
    assert!(
        reassignment.contains(r#"[{\"topic\":\"wide.plain\",\"partition\":0,\"replicas\":[4,2]}]"#),
        "{reassignment}"
    );
}
