//! A broker that has filled its disk starts after one `repair --free`.

use serde_json::json;

use crate::harness::client::Isolation;
use crate::harness::{self, Broker, wait_until};
use crate::support::{SmallDisk, copy_tree};

#[test]
fn a_broker_that_died_of_a_full_disk_starts_after_one_repair() {
    let Some(disk) = SmallDisk::mount() else {
        eprintln!("This test is left out, because this user cannot mount a tmpfs.");
        return;
    };
    let (scratch, formatted) = harness::format();
    let dir = disk.path().join("data");
    copy_tree(&formatted, &dir);
    let mut broker = Broker::start(&dir, &[]);
    let mut client = broker.client();
    client.create("events", 1, &[("segment.bytes", "1048576")]);
    client.stream("events", 100, 50_000, &[]);
    wait_until("the broker dies", || !broker.is_running());
    drop(client);
    // What the broker had left is less than a page, or was given back as it died.
    disk.top_up("rest");
    assert!(Broker::try_start(&dir, &[]).is_err());
    let verdict = kdump!("verify", dir).exits(1).text();
    assert!(verdict.contains("--free"), "{verdict}");

    harness::write_configuration(scratch.path(), &dir);
    let config = scratch.path().join("server.properties");
    let undo = scratch.path().join("undo");
    let [free, loss, apply] = ["--free=2M", "--accept-loss", "--apply"];
    let run = kdump!(
        "repair",
        "--config",
        config,
        free,
        loss,
        apply,
        "--undo-dir",
        undo,
        "--json"
    );
    let lost = run.exits(1).lines("lost");
    let start = lost[0]["last_offset"].as_i64().unwrap() + 1;

    let broker = Broker::start(&dir, &[]);
    let mut client = broker.client();
    let end = client.produce("events", 0, &[json!({ "value": "new" })], &[])[0];
    let records = client
        .consume("events", 0, None, Isolation::ReadCommitted)
        .records;
    assert!(end > 2 * start, "{start} {end}");
    assert!(records.iter().map(|it| it.offset).eq(start..=end));
}
