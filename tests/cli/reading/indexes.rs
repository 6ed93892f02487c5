//! `index`, `timeindex`, and indexes given to `dump`.

use std::fs;

use tempfile::TempDir;

use super::ORDERS;
use super::craft::put;
use crate::support::{copy_of, files, fixture, flip, frames, resize, size_of};

const INDEX: &str = "fixtures/kraft/trimmed-0/00000000000000001236.index";
const TIMEINDEX: &str = "fixtures/kraft/trimmed-0/00000000000000001236.timeindex";

#[test]
fn offsets_are_absolute_and_positions_are_those_of_their_batches() {
    let batches: Vec<_> = files(ORDERS.as_ref(), "log")
        .iter()
        .flat_map(|log| frames(log))
        .collect();
    let run = kdump!("index", ORDERS, "--json");
    let entries: Vec<_> = run.is_quiet().lines("index_entry");
    assert_eq!(
        entries.len() as u64 * 8,
        files(ORDERS.as_ref(), "index")
            .iter()
            .map(|file| size_of(file))
            .sum::<u64>()
    );
    for entry in entries {
        assert!(
            batches
                .iter()
                .any(|batch| entry["offset"] == batch.last && entry["position"] == batch.position)
        );
    }
}

#[test]
fn a_preallocated_index_without_its_log_shows_its_real_entries() {
    for (command, file) in [("index", INDEX), ("timeindex", TIMEINDEX)] {
        let scratch = TempDir::new().unwrap();
        let copy = put(
            &scratch,
            file.rsplit('/').next().unwrap(),
            &fs::read(file).unwrap(),
        );
        resize(&copy, 10_485_720);
        let want = kdump!(command, file).text();
        assert_eq!(kdump!(command, copy).is_quiet().text(), want);
        assert_eq!(
            kdump!("dump", copy).is_quiet().text(),
            format!("Dumping {}\n{want}", copy.display())
        );
        kdump!("dump", copy, "--index-sanity-check").is_quiet();
        let nameless = put(
            &scratch,
            &format!("copy.{command}"),
            &fs::read(file).unwrap(),
        );
        kdump!(command, nameless).exits(2).remarks("base offset");
    }
}

#[test]
fn a_wrong_entry_is_found_with_its_byte() {
    for (extension, at, code, position) in [
        ("index", 15, "index-wrong-entry", 8),
        ("timeindex", 19, "timeindex-wrong-entry", 12),
    ] {
        let (_scratch, partition) = copy_of("kraft/orders-0");
        let file = &files(&partition, extension)[1];
        flip(file, at, 1);
        let finding = kdump!("dump", file, "--verify-index-only", "--json")
            .exits(1)
            .only("finding");
        assert_eq!(
            (&finding["code"], &finding["position"]),
            (&code.into(), &position.into())
        );
    }
}

#[test]
fn a_corrupt_producer_snapshot_is_a_finding() {
    let mut bytes = fs::read(fixture("kraft/payments-0/00000000000000000945.snapshot")).unwrap();
    bytes[20] ^= 1;
    let scratch = TempDir::new().unwrap();
    kdump!(
        "dump",
        put(&scratch, "00000000000000000945.snapshot", &bytes)
    )
    .exits(1)
    .remarks("producer-snapshot-corrupt");
}

#[test]
fn our_own_layouts() {
    for (command, file) in [("index", INDEX), ("timeindex", TIMEINDEX)] {
        let each = ["text", "table", "json"]
            .map(|format| kdump!(command, file, "--format", format).is_quiet().text());
        insta::assert_snapshot!(command, each.join("\n"));
    }
}
