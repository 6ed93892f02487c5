//! Real Kafka takes the CSV of `groups` and `lookup`, and ends up with those offsets.

use std::collections::BTreeMap;
use std::fs;

use crate::harness::{Broker, tool};
use crate::support::copy_of;

#[test]
fn offsets_are_restored_and_rewound_from_our_csv() {
    let (scratch, dir) = copy_of("kraft");
    let of_groups = kdump!(
        "groups",
        dir,
        "--group",
        "audit trail",
        "--partition",
        "0",
        "--format",
        "csv"
    )
    .exits(0)
    .text();
    let rewound = kdump!(
        "lookup",
        dir,
        "--topic",
        "orders",
        "--timestamp",
        "2021-01-14T13:00:00Z",
        "--format",
        "csv"
    )
    .exits(0)
    .text();
    let broker = Broker::start(&dir, &[]);
    let mut client = broker.client();
    let reset = |csv: &str| {
        let file = scratch.path().join("offsets.csv");
        fs::write(&file, csv).unwrap();
        let class = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand";
        let (address, group) = (broker.address(), "audit trail");
        tool(
            class,
            &[
                &"--bootstrap-server",
                &address,
                &"--group",
                &group,
                &"--reset-offsets",
                &"--from-file",
                &file,
                &"--execute",
            ],
        )
        .exits(0);
    };
    let of_orders = |committed: BTreeMap<String, i64>| committed["orders-0"];
    let original = of_orders(client.committed("audit trail"));
    let moment = client.offsets_for_times("orders", 0, &[1_610_629_200_000])[0].unwrap();
    assert_ne!(moment, original);

    reset(&rewound);
    assert_eq!(of_orders(client.committed("audit trail")), moment);
    reset(&of_groups);
    assert_eq!(of_orders(client.committed("audit trail")), original);
}
