//! What `cat` reads, held against what a consumer gets.

use serde_json::{Value, json};

use crate::harness::client::Isolation::{ReadCommitted, ReadUncommitted};
use crate::harness::{self, Broker};
use crate::support::{Run, copy_of};

fn offsets(run: Run) -> Vec<i64> {
    run.exits(0)
        .lines("record")
        .iter()
        .map(|record| record["offset"].as_i64().unwrap())
        .collect()
}

#[test]
fn cat_gives_what_a_consumer_gets_from_the_fixtures() {
    let (_scratch, dir) = copy_of("kraft");
    let broker = Broker::start(&dir, &[]);
    let mut client = broker.client();
    for topic in ["payments", "trimmed", "odd-records", "codec.snappy"] {
        for (isolation, name) in [
            (ReadCommitted, "read_committed"),
            (ReadUncommitted, "read_uncommitted"),
        ] {
            let consumed = client.consume(topic, 0, None, isolation);
            assert_eq!(consumed.error, None);
            let want: Vec<_> = consumed
                .records
                .iter()
                .map(|record| record.offset)
                .collect();
            assert!(!want.is_empty());
            let partition = format!("fixtures/kraft/{topic}-0");
            assert_eq!(
                offsets(kdump!("cat", partition, "--json", "--isolation", name)),
                want,
                "{topic} {name}"
            );
        }
    }
    assert!(client.committed("nobody").is_empty());
}

#[test]
fn a_live_partition_is_read_while_it_rolls_and_after_a_kill() {
    let (_scratch, dir) = harness::format();
    let broker = Broker::start(&dir, &[]);
    let mut client = broker.client();
    client.create("live", 1, &[("internal.segment.bytes", "50000")]);
    let partition = dir.join("live-0");
    client.stream("live", 10, 2000, &[]);
    harness::wait_until("5000 records are read", || {
        let seen = offsets(kdump!("cat", partition, "--json"));
        assert!(seen.iter().copied().eq(0..seen.len() as i64));
        seen.len() > 5000
    });
    let sent = client.stop_stream() as i64;
    assert_eq!(
        (
            client.earliest("live", 0),
            client.latest("live", 0, ReadUncommitted)
        ),
        (0, sent)
    );

    client.create("ledger", 1, &[]);
    let record = |timestamp: i64| json!({"value": "v", "timestamp": timestamp});
    let script: [Value; 5] = [
        record(10),
        "abort".into(),
        record(30),
        "commit".into(),
        record(20),
    ];
    assert_eq!(
        client.produce("ledger", 0, &script, &[("transactional.id", "t")]),
        [0, 2, 4]
    );
    assert_eq!(client.offsets_for_times("ledger", 0, &[10]), [Some(0)]);
    // A checkpoint from before the records would hide them, as it would from a follower.
    let checkpoint =
        || std::fs::read_to_string(dir.join("replication-offset-checkpoint")).unwrap_or_default();
    harness::wait_until("the high watermark is on the disk", || {
        checkpoint().contains("ledger 0 5")
    });
    broker.kill();
    assert_eq!(
        offsets(kdump!(
            "cat",
            dir.join("ledger-0"),
            "--json",
            "--isolation",
            "read_committed"
        )),
        [2]
    );

    let broker = Broker::start(&dir, &[]);
    assert_eq!(
        broker
            .client()
            .consume("live", 0, None, ReadCommitted)
            .records
            .len() as i64,
        sent
    );
    broker.stop();
    assert_eq!(
        offsets(kdump!("cat", partition, "--json")).len() as i64,
        sent
    );
}
