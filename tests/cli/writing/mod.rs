//! `write`, `rebuild-index` and `salvage`.

mod input;
mod rebuild;
mod recovery;
mod replicas;
mod salvage;
mod write;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Run, contents, files, lock, run};

/// The place for a new partition.
fn new_partition() -> (TempDir, PathBuf) {
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("t-0");
    (scratch, dir)
}

/// `kdump write DIR --json` with flags that hold no spaces.
fn write(dir: &Path, flags: &str, input: impl AsRef<[u8]>) -> Run {
    let words = flags.split_whitespace().map(OsStr::new);
    let arguments: Vec<_> = ["write".as_ref(), dir.as_os_str(), "--json".as_ref()]
        .into_iter()
        .chain(words)
        .collect();
    run(&arguments, input.as_ref())
}

/// The bytes of a partition's segments, without the empty batches that stand for lost offsets.
fn log_bytes(partition: &Path) -> Vec<u8> {
    let without_fillers = |log: &PathBuf| {
        let mut bytes = fs::read(log).unwrap();
        for frame in crate::support::frames(log)
            .into_iter()
            .rev()
            .filter(|frame| frame.size == 61)
        {
            let at = frame.position as usize;
            if bytes[at + 16] == 2 && bytes[at + 27..at + 35] == [0; 8] {
                bytes.drain(at..at + 61);
            }
        }
        bytes
    };
    files(partition, "log")
        .iter()
        .flat_map(without_fillers)
        .collect()
}

/// The files with these extensions that hold something, by name.
fn named(dir: &Path, extensions: &[&str]) -> BTreeMap<OsString, Vec<u8>> {
    let is_wanted = |path: &Path| {
        extensions
            .iter()
            .any(|wanted| path.extension().unwrap_or_default() == *wanted)
    };
    let found = contents(dir)
        .into_iter()
        .filter(|(path, bytes)| is_wanted(path) && !bytes.is_empty());
    found
        .map(|(path, bytes)| (path.file_name().unwrap().into(), bytes))
        .collect()
}

const SEGMENT_FILES: [&str; 4] = ["log", "index", "timeindex", "txnindex"];

/// Some fields of each line, as an array of arrays.
fn fields(lines: &[Value], names: &[&str]) -> Value {
    lines
        .iter()
        .map(|line| {
            names
                .iter()
                .map(|name| line[name].clone())
                .collect::<Value>()
        })
        .collect()
}

fn records(dir: &Path) -> Vec<Value> {
    kdump!("cat", dir, "--json", "--isolation", "none")
        .exits(0)
        .lines("record")
}

#[track_caller]
fn assert_sound(dir: &Path) {
    kdump!("verify", dir, "--deep", "--fail-on", "warning").exits(0);
}

#[track_caller]
fn assert_refused(run: Run, words: &str) {
    assert!(run.stderr.contains(words), "{}", run.stderr);
    run.exits(2);
}
