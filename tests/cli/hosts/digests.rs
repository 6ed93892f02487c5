//! `kdump digest`, and digests as input.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::clustering::{Trio, alarms, cluster, remove_segment};
use crate::support::{contents, copy_of, files, fixture, flip, lock, patch, resize, size_of};

fn json_of(digest: &Path) -> String {
    String::from_utf8(zstd::decode_all(&fs::read(digest).unwrap()[24..]).unwrap()).unwrap()
}

#[test]
fn digests_of_version_1_are_still_read() {
    let [one, two, three] = [1, 2, 3].map(|id| fixture(&format!("digest-v1/{id}.kdump")));
    let run = kdump!("verify", one, two, three, "--json").exits(1);
    let expected = json!([
        ["batch-crc-mismatch", "fails_reads", "2/wide.plain-1"],
        ["replica-lacks-records", "fails_reads", "1/wide.compact-0"],
        ["replicas-differ", "fails_reads", "3/wide.plain-0"],
    ]);
    assert_eq!(alarms(&run), expected);

    // Today's sums and hashes are those of that version.
    let run = kdump!("verify", "fixtures/trio/1", two, three, "--json").exits(1);
    assert_eq!(alarms(&run), json!([expected[0], expected[2]]));
    let run = kdump!(
        "verify",
        one,
        "fixtures/trio/2",
        "fixtures/trio/3",
        "--json"
    )
    .exits(1);
    assert_eq!(alarms(&run), json!([expected[1]]));
}

#[test]
fn a_digest_holds_no_content_and_changes_nothing() {
    let (scratch, dir) = copy_of("kraft");
    let record = json!({ "key": "hush-key", "value": "hush-value", "headers": [{ "key": "hush-name", "value": "hush" }] });
    kdump_with!(record.to_string(); "write", dir.join("accounts-0"), "--append", "--in-log-dir")
        .exits(0);
    // A page of records can land in any file, and a message would quote it.
    fs::write(dir.join("orders-0/leader-epoch-checkpoint"), "hush-page\n").unwrap();
    let log = files(&dir.join("orders-0"), "log").pop().unwrap();
    patch(&log, 100, b"hush");
    let config = scratch.path().join("server.properties");
    let settings = "node.id=1\nssl.key.password=hush-word\nlog.retention.ms=hush-typo\n";
    fs::write(&config, settings).unwrap();

    let before = contents(&dir);
    let file = scratch.path().join("node.kdump");
    kdump!("digest", dir, "--config", config, "--out", file).exits(1);
    assert!(contents(&dir) == before);
    let json = json_of(&file);
    assert!(json.contains("batch-crc-mismatch") && json.contains("\"newest\":[["));
    assert!(
        !json.contains("hush") && !json.contains("billing"),
        "{json}"
    );
}

#[test]
fn a_digest_that_cannot_be_used_is_named_and_the_others_are_reported() {
    let trio = Trio::stopped();
    let [one, two, three] = trio.digests();
    let whole = fs::read(&three).unwrap();
    let harms: [(&dyn Fn(), &str); 5] = [
        (&|| resize(&three, size_of(&three) / 2), "is cut short"),
        (&|| resize(&three, 0), "is cut short"),
        (&|| flip(&three, 200, 1), "is damaged"),
        (&|| patch(&three, 11, &[2]), "Use a newer kdump"),
        (
            &|| fs::write(&three, "node.id=3\n").unwrap(),
            "not a digest",
        ),
    ];
    for (harm, words) in harms {
        fs::write(&three, &whole).unwrap();
        harm();
        let run = kdump!("verify", one, two, three, "--json").exits(2);
        assert!(
            run.stderr.contains("3.kdump") && run.stderr.contains(words),
            "{run:?}"
        );
        assert_eq!(cluster(&run)["nodes_not_given"], json!([3]));
    }
}

#[test]
fn a_stranger_and_a_node_given_twice_are_not_compared() {
    let trio = Trio::stopped();
    let meta = trio.node(3).join("meta.properties");
    let text = fs::read_to_string(&meta).unwrap();
    fs::write(&meta, text.replace("cluster.id=q", "cluster.id=Z")).unwrap();
    let [one, two, three] = trio.digests();
    let run = kdump!("verify", three, one, two, "--json").exits(2);
    assert!(
        run.stderr.contains("Node 3 is from another cluster"),
        "{run:?}"
    );
    assert_eq!(cluster(&run)["nodes"], json!([1, 2]));
    let run = kdump!("verify", one, two, trio.node(2)).exits(2);
    assert!(run.stderr.contains("Node 2 was given twice"), "{run:?}");
}

#[test]
fn digests_of_different_moments_raise_no_alarm() {
    let trio = Trio::cut_off_in_sync();
    let take = |id: u32| {
        let file = trio.scratch.path().join(format!("{id}.kdump"));
        let _running = lock(&trio.node(id));
        kdump!("digest", trio.node(id), "--out", file).exits(0);
        file
    };
    let one = take(1);
    // Meanwhile the logs grow and roll, and retention takes their first segments.
    let grow = |id, count: &str| {
        kdump!(
            "write",
            trio.plain(id),
            "--append",
            "--in-log-dir",
            "--generate",
            count,
            "--start-time",
            "1700000000000",
            "--batch-records",
            "10",
            "--segment-bytes",
            "20000"
        )
        .exits(0);
        remove_segment(&trio.plain(id), 0);
    };
    grow(2, "300");
    let two = take(2);
    grow(3, "900");
    remove_segment(&trio.plain(3), 0);
    let three = take(3);
    let run = kdump!("verify", one, two, three, "--json").exits(0);
    assert_eq!(alarms(&run), json!([]));
    let run = kdump!("diff", one, two, three, "--topic", "wide.plain", "--json").exits(0);
    assert_eq!(run.lines("replicas")[0]["state"], "behind");
}

#[test]
fn diff_takes_digests_beside_directories() {
    let trio = Trio::stopped();
    let offset = trio.alter(3);
    let [one, _, three] = trio.digests();
    kdump!("diff", one, trio.node(2)).exits(0);
    let run = kdump!(
        "diff",
        trio.node(1),
        three,
        "--topic",
        "wide.plain",
        "--json"
    )
    .exits(1);
    let line = run.lines("replicas").remove(0);
    assert_eq!(
        json!([line["state"], line["offset_is_exact"]]),
        json!(["diverged", false])
    );
    assert!((offset - 64..=offset).contains(&line["offset"].as_i64().unwrap()));
}

#[test]
fn only_an_older_digest_is_replaced() {
    let trio = Trio::stopped();
    let [one, ..] = trio.digests();
    kdump!("digest", trio.node(2), "--out", one).exits(0);
    assert_eq!(
        kdump!("verify", one, "--json").lines("broker")[0]["node_id"],
        2
    );
    kdump!("digest", trio.root.join("absent"), "--out", one).exits(2);
    kdump!("verify", one).exits(0);

    fs::write(&one, "my notes").unwrap();
    kdump!("digest", trio.node(1), "--out", one).exits(2);
    assert_eq!(fs::read(&one).unwrap(), b"my notes");
    kdump!(
        "digest",
        trio.node(1),
        "--out",
        trio.node(1).join("self.kdump")
    )
    .exits(2);
    let piped = kdump!("digest", trio.node(1), "--out", "-").exits(0).stdout;
    assert!(piped.starts_with(b"KDUMPDIG"));
}
