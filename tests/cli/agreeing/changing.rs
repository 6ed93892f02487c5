//! The commands that write tell the same story as those that read.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::story::{cat, printed};
use crate::support::{copy_of, copy_tree, files, frames, patch};

/// The `.log` and index files of a partition, by their names.
fn segment_files(partition: &Path) -> Vec<(String, Vec<u8>)> {
    let mut all = Vec::new();
    for extension in ["log", "index", "timeindex", "txnindex"] {
        for file in files(partition, extension) {
            let name = file.file_name().unwrap().to_string_lossy().into_owned();
            all.push((name, fs::read(file).unwrap()));
        }
    }
    all
}

fn lost_offsets(run: &crate::support::Run, kind: &str) -> Vec<(i64, i64)> {
    let offsets = |line: &serde_json::Value| {
        Some((
            line["first_offset"].as_i64()?,
            line["last_offset"].as_i64()?,
        ))
    };
    let mut lines = run.lines(kind);
    lines.retain(|line| kind == "lost" || line["severity"] == "error");
    lines.iter().filter_map(offsets).collect()
}

#[test]
fn verify_repair_salvage_and_restore_lose_the_same_offsets() {
    for name in ["orders-0", "payments-0"] {
        let (scratch, data) = copy_of("kraft");
        let partition = data.join(name);
        let log = files(&partition, "log").remove(1);
        let frame = frames(&log)[2];
        patch(&log, frame.position + frame.size - 8, b"spoilt!!");
        let backup = scratch.path().join("backup").join(name);
        copy_tree(&partition, &backup);
        let lost = vec![(frame.first, frame.last)];
        assert_eq!(
            lost_offsets(&kdump!("verify", partition, "--json"), "finding"),
            lost
        );

        let out = scratch.path().join("salvaged").join(name);
        let salvage = kdump!("salvage", partition, "--out", out, "--json").exits(1);
        assert_eq!(lost_offsets(&salvage, "lost"), lost);

        let undo = scratch.path().join("undo");
        let repair = kdump!(
            "repair",
            data,
            "--apply",
            "--accept-loss",
            "--undo-dir",
            undo,
            "--json"
        );
        assert_eq!(lost_offsets(&repair, "lost"), lost);
        let logs = |dir: &Path| {
            files(dir, "log")
                .iter()
                .map(|it| fs::read(it).unwrap())
                .collect::<Vec<_>>()
        };
        assert!(logs(&partition) == logs(&out), "{name}");

        let repaired = printed(&cat(&partition));
        fs::remove_dir_all(&partition).unwrap();
        let undo = scratch.path().join("undo-restore");
        let restore = kdump!(
            "restore",
            backup,
            "--into",
            data,
            "--apply",
            "--accept-loss",
            "--undo-dir",
            undo,
            "--json"
        );
        assert_eq!(lost_offsets(&restore, "lost"), lost);
        assert_eq!(printed(&cat(&partition)), repaired, "{name}");
    }
}

#[test]
fn repair_salvage_and_rebuild_index_write_the_same_indexes() {
    let without_indexes = || {
        let (scratch, root) = copy_of("trio");
        let partition = root.join("1/wide.txn-0");
        for extension in ["index", "timeindex", "txnindex"] {
            for file in files(&partition, extension) {
                fs::remove_file(file).unwrap();
            }
        }
        (scratch, partition)
    };
    let out = TempDir::new().unwrap();
    let (_first, rebuilt) = without_indexes();
    kdump!("rebuild-index", rebuilt, "--in-place").exits(0);
    let (_second, repaired) = without_indexes();
    let salvaged = out.path().join("wide.txn-0");
    kdump!("salvage", repaired, "--out", salvaged).exits(0);
    kdump!(
        "repair",
        repaired,
        "--apply",
        "--undo-dir",
        out.path().join("undo")
    )
    .exits(0);
    assert!(segment_files(&rebuilt) == segment_files(&repaired));
    assert!(segment_files(&rebuilt) == segment_files(&salvaged));
    // The topic's interval is 1024. At the default of 4096 there would be four entries.
    assert!(files(&rebuilt, "index")[0].metadata().unwrap().len() > 8 * 10);
}
