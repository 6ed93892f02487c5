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
    assert!(
        commands[0]
            .as_str()
            .unwrap()
            .contains(r#""replicas":[2,1,3]"#)
    );
    assert!(
        commands[1]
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
