//! The verdict on the metadata quorum.

use std::fs;

use serde_json::json;

use super::{Trio, alarms, cluster, finding};

fn drop_metadata_log(trio: &Trio, id: u32) {
    fs::remove_dir_all(trio.node(id).join("__cluster_metadata-0")).unwrap();
}

#[test]
fn one_empty_voter_is_outvoted_and_two_wipe_the_third() {
    let trio = Trio::stopped();
    drop_metadata_log(&trio, 1);
    let quorum = cluster(&kdump!("verify", trio.root, "--json"))["quorum"].clone();
    assert_eq!(
        json!([quorum["forms"], quorum["loses_metadata"]]),
        json!([true, false])
    );
    let text = kdump!("verify", trio.root).text();
    assert!(text.contains("Node 1 has no metadata log."), "{text}");
    assert_eq!(text.matches("--all shows every note").count(), 1, "{text}");

    drop_metadata_log(&trio, 2);
    let [one, two, three] = trio.digests();
    for run in [
        kdump!("verify", trio.root, "--json"),
        kdump!("verify", one, two, three, "--json"),
    ] {
        let run = run.exits(1);
        let lost = finding(&run, "quorum-loses-metadata");
        assert_eq!(lost["consequence"], "loses_data");
        assert_eq!(cluster(&run)["start_order"], json!(null));
    }
}

#[test]
fn no_quorum_forms_if_two_voters_do_not_start() {
    let trio = Trio::stopped();
    for id in [1, 2] {
        fs::create_dir(trio.node(id).join("backup")).unwrap();
    }
    let run = trio.verify().exits(1);
    assert_eq!(
        finding(&run, "quorum-cannot-form")["consequence"],
        "refuses_to_start"
    );
    assert_eq!(cluster(&run)["quorum"]["forms"], false);
}

#[test]
fn a_node_that_was_not_given_is_unknown_and_named() {
    let trio = Trio::stopped();
    let run = kdump!("verify", trio.node(1), trio.node(2), "--json").exits(0);
    assert_eq!(alarms(&run), json!([]));
    assert_eq!(cluster(&run)["nodes_not_given"], json!([3]));

    fs::create_dir(trio.node(1).join("backup")).unwrap();
    let run = kdump!("verify", trio.node(1), trio.node(2), "--json").exits(1);
    assert_eq!(cluster(&run)["quorum"]["forms"], json!(null));
}

#[test]
fn a_part_of_each_node_raises_no_alarm() {
    let trio = Trio::crashed();
    let runs = [
        kdump!("verify", trio.root, "--topic", "wide.txn", "--json"),
        kdump!("verify", trio.root, "--shard", "1/3", "--json"),
        kdump!("verify", trio.root, "--since", "2200-01-01", "--json"),
        kdump!(
            "verify",
            trio.node(1),
            trio.plain(2),
            trio.plain(3),
            "--json"
        ),
    ];
    for run in runs {
        assert_eq!(alarms(&run.exits(0)), json!([]));
    }
}
