//! How the copies of a partition compare.

use std::fs;

use serde_json::json;

use super::{Trio, alarms, cluster, finding, remove_segment};
use crate::support::{files, flip, frames, lock, patch};

#[test]
fn a_short_replica_that_may_lead_cuts_the_others() {
    let trio = Trio::cut_off_in_sync();
    let end = trio.shorten(2);
    let run = trio.verify().exits(1);
    let expected = json!([["replica-short", "loses_data", "2/wide.plain-0"]]);
    assert_eq!(alarms(&run), expected);
    let short = finding(&run, "replica-short");
    assert_eq!(short["lost_first_offset"], end);
    assert_eq!(short["lost_last_offset"], 417);
    assert_eq!(cluster(&run)["offsets_at_risk"], 418 - end);
    assert_eq!(cluster(&run)["start_order"], json!([[1, 3], [2]]));

    // One voter alone forms no quorum, so it cannot start first.
    trio.shorten(3);
    assert_eq!(cluster(&trio.verify())["start_order"], json!(null));
}

#[test]
fn a_short_replica_is_harmless_while_another_one_runs() {
    let trio = Trio::cut_off_in_sync();
    trio.shorten(2);
    let _running = [lock(&trio.node(1)), lock(&trio.node(3))];
    let run = trio.verify().exits(0);
    assert_eq!(alarms(&run), json!([]));
    assert_eq!(cluster(&run)["partitions_behind"], 1);
}

#[test]
fn a_replica_out_of_sync_matters_only_if_no_clean_election_is_left() {
    // Node 2 is not among the eligible leader replicas.
    let trio = Trio::stopped();
    trio.make_checkpoints_stale();
    trio.shorten(2);
    fs::remove_file(trio.node(2).join(".kafka_cleanshutdown")).unwrap();
    assert_eq!(alarms(&trio.verify()), json!([]));
    for id in [1, 3] {
        fs::remove_file(trio.node(id).join(".kafka_cleanshutdown")).unwrap();
    }
    let expected = json!([["replica-short", "none", "2/wide.plain-0"]]);
    assert_eq!(alarms(&trio.verify().exits(0)), expected);
}

#[test]
fn a_partition_that_is_gone_from_an_electable_node_is_an_empty_replica() {
    let trio = Trio::stopped();
    fs::remove_dir_all(trio.plain(3)).unwrap();
    let short = finding(&trio.verify().exits(1), "replica-short");
    assert_eq!(short["lost_first_offset"], 0);
    assert_eq!(short["lost_last_offset"], 417);
}

#[test]
fn the_replica_that_differs_from_the_others_is_named() {
    let trio = Trio::stopped();
    let offset = trio.alter(3);
    let run = trio.verify().exits(1);
    let expected = json!([["replicas-differ", "fails_reads", "3/wide.plain-0"]]);
    assert_eq!(alarms(&run), expected);
    let differs = finding(&run, "replicas-differ");
    assert_eq!(differs["first_offset"], offset);
    assert_eq!(differs["last_offset"], offset);

    // Digests locate it to a range, and two copies alone give one problem.
    let [one, _, three] = trio.digests();
    let differs = finding(&kdump!("verify", one, three, "--json"), "replicas-differ");
    let range = ["first_offset", "last_offset"].map(|it| differs[it].as_i64().unwrap());
    assert!((range[0]..=range[1]).contains(&offset) && range[1] - range[0] < 64);
}

#[test]
fn a_compacted_copy_that_lacks_a_segment_lacks_keys() {
    let trio = Trio::stopped();
    remove_segment(&trio.node(1).join("wide.compact-0"), 2);
    let expected = json!([["replica-lacks-records", "fails_reads", "1/wide.compact-0"]]);
    assert_eq!(alarms(&trio.verify().exits(1)), expected);
    let run = kdump!("diff", trio.root, "--topic", "wide.compact", "--json").exits(1);
    assert_eq!(run.lines("replicas")[0]["state"], "diverged");
}

#[test]
fn a_lost_first_segment_is_told_from_retention() {
    let trio = Trio::crashed();
    remove_segment(&trio.plain(1), 0);
    let expected = json!([["replica-lacks-records", "loses_data", "1/wide.plain-0"]]);
    assert_eq!(alarms(&trio.verify().exits(1)), expected);
    kdump!("diff", trio.plain(1), trio.plain(2)).exits(1);

    // The broker moves the first epoch along when it deletes a segment itself.
    fs::write(
        trio.plain(1).join("leader-epoch-checkpoint"),
        "0\n1\n0 88\n",
    )
    .unwrap();
    assert_eq!(alarms(&trio.verify().exits(0)), json!([]));
    kdump!("diff", trio.plain(1), trio.plain(2)).exits(0);
}

#[test]
fn a_tail_that_an_election_has_ruled_out_is_a_note() {
    let trio = Trio::stopped();
    let append = |id, count: &str, epoch: &str| {
        let dir = trio.plain(id);
        let flags = ["--append", "--in-log-dir", "--start-time=now"];
        kdump!(
            "write",
            dir,
            flags[0],
            flags[1],
            flags[2],
            "--generate",
            count,
            "--leader-epoch",
            epoch
        )
        .exits(0);
    };
    append(2, "30", "0");
    // Node 3 was elected at offset 418. That counts before it has written anything, and after.
    for _ in 0..2 {
        let run = trio.verify().exits(0);
        assert_eq!(alarms(&run), json!([]));
        let tail = finding(&run, "tail-ruled-out");
        assert_eq!([&tail["first_offset"], &tail["last_offset"]], [418, 447]);
        append(3, "10", "1");
        fs::remove_dir_all(trio.plain(1)).unwrap();
        crate::support::copy_tree(&trio.plain(3), &trio.plain(1));
    }
}

#[test]
fn a_flipped_leader_epoch_rules_out_nothing() {
    let trio = Trio::cut_off_in_sync();
    let log = files(&trio.plain(1), "log").pop().unwrap();
    flip(&log, frames(&log).pop().unwrap().position + 15, 4);
    let run = trio.verify();
    assert!(!run.text().contains("tail-ruled-out"), "{}", run.text());
    assert_eq!(cluster(&run)["partitions_at_risk"], 0);
}

#[test]
fn damage_counts_as_lost_only_where_all_copies_have_it() {
    let trio = Trio::stopped();
    let spoil = |id| {
        let log = files(&trio.plain(id), "log").remove(1);
        let frame = frames(&log)[2];
        patch(&log, frame.position + 61, &[b'X'; 30]);
        frame.last - frame.first + 1
    };
    let counts = || {
        let line = cluster(&trio.verify().exits(1));
        json!([
            line["partitions_lacking_records"],
            line["offsets_lost_on_all_copies"]
        ])
    };
    spoil(1);
    spoil(2);
    assert_eq!(counts(), json!([1, 0]));
    let lost = spoil(3);
    assert_eq!(counts(), json!([0, lost]));
}

#[test]
fn a_padded_loss_is_no_data() {
    let trio = Trio::stopped();
    let alone = trio.scratch.path().join("alone/wide.plain-0");
    crate::support::copy_tree(&trio.plain(1), &alone);
    let log = files(&alone, "log").remove(1);
    patch(&log, frames(&log)[2].position + 61, &[b'X'; 30]);
    let undo = trio.scratch.path().join("undo");
    kdump!(
        "repair",
        alone,
        "--apply",
        "--accept-loss",
        "--undo-dir",
        undo
    )
    .exits(1);
    fs::remove_dir_all(trio.plain(1)).unwrap();
    fs::rename(alone, trio.plain(1)).unwrap();
    let expected = json!([["replica-lacks-records", "fails_reads", "1/wide.plain-0"]]);
    assert_eq!(alarms(&trio.verify().exits(1)), expected);
}

#[test]
fn an_erasure_is_unfinished_until_the_last_node_is_done() {
    for (topic, offset) in [("wide.plain", "100"), ("wide.compact", "440")] {
        let trio = Trio::stopped();
        for (id, waiting) in [(1, &[2, 3][..]), (2, &[3]), (3, &[])] {
            let dir = trio.node(id).join(format!("{topic}-0"));
            let undo = trio.scratch.path().join(format!("undo-{id}"));
            kdump!(
                "erase",
                dir,
                "--from-offset",
                offset,
                "--to-offset",
                offset,
                "--apply",
                "--undo-dir",
                undo
            )
            .exits(0);
            let unfinished = |id| json!(["erasure-unfinished", "none", format!("{id}/{topic}-0")]);
            let expected = Vec::from_iter(waiting.iter().map(unfinished));
            assert_eq!(alarms(&trio.verify().exits(0)), json!(expected));
        }
    }
}

#[test]
fn diff_leaves_out_what_two_brokers_do_not_share() {
    let trio = Trio::stopped();
    fs::remove_dir_all(trio.plain(2)).unwrap();
    let summary = || {
        let run = kdump!("diff", trio.node(1), trio.node(2), "--json").exits(0);
        let line = run.lines("summary").remove(0);
        json!([line["missing"], line["unshared"]])
    };
    assert_eq!(summary(), json!([1, 0]));
    // No partition is assigned to a node 7.
    let meta = trio.node(2).join("meta.properties");
    let text = fs::read_to_string(&meta).unwrap();
    fs::write(&meta, text.replace("node.id=2", "node.id=7")).unwrap();
    assert_eq!(summary(), json!([0, 1]));
}

#[test]
fn a_copy_that_missed_tombstones_is_at_fault_and_not_the_others() {
    let trio = Trio::stopped();
    let append = |id, offsets: &[i64]| {
        let record =
            |offset| json!({ "offset": offset, "key": format!("k{offset}"), "value": "v" });
        let lines = Vec::from_iter(offsets.iter().map(|it| format!("{}\n", record(it)))).concat();
        let dir = trio.node(id).join("wide.compact-0");
        kdump_with!(lines; "write", dir, "--append", "--in-log-dir", "--keep-offsets", "--now",
            "1700000000000", "--batch-records", "1", "--leader-epoch", "1")
        .exits(0);
    };
    // The record at 501 and its tombstone at 503 are gone from the copies that saw both.
    append(1, &[500, 502, 504]);
    append(2, &[500, 501, 502, 504]);
    append(3, &[500, 502, 504]);
    let expected = json!([["erasure-unfinished", "none", "2/wide.compact-0"]]);
    assert_eq!(alarms(&trio.verify().exits(0)), expected);
}
