//! A broker deletes and merges segments while they are being read.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::craft::*;
use crate::support::{BINARY, lock};

const SEGMENTS: i64 = 4;
const RECORDS: i64 = 1000;

fn name(segment: i64) -> String {
    format!("t-0/{:020}.log", segment * RECORDS)
}

/// Each gives more output than a pipe holds, so a reader of the first one waits for us.
fn segment(number: i64, keeps: impl Fn(&i64) -> bool) -> Vec<u8> {
    (number * RECORDS..(number + 1) * RECORDS)
        .filter(keeps)
        .flat_map(|offset| batch(offset, &[b'x'; 4000]))
        .collect()
}

/// The offsets that `cat` prints and its remarks, if the broker does this once the first record is out.
fn read_while(flags: &[&str], broker: impl Fn(&Path)) -> (Vec<i64>, String) {
    let dir = TempDir::new().unwrap();
    put(&dir, "meta.properties", b"version=0\nbroker.id=1\n");
    (0..SEGMENTS).for_each(|number| drop(put(&dir, &name(number), &segment(number, |_| true))));
    let _lock = lock(dir.path());
    let mut cat = Command::new(BINARY);
    cat.args(["cat", "-f", "%o %s\n"])
        .args(flags)
        .arg(dir.path());
    let mut cat = cat
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(cat.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap)
        .peekable();
    lines.peek();
    broker(dir.path());
    let offsets = lines
        .map(|line| line.split(' ').next().unwrap().parse().unwrap())
        .collect();
    let mut remarks = String::new();
    cat.stderr
        .take()
        .unwrap()
        .read_to_string(&mut remarks)
        .unwrap();
    assert!(cat.wait().unwrap().success(), "{remarks}");
    (offsets, remarks)
}

#[test]
fn cat_goes_on_after_what_retention_took_and_says_so() {
    let (offsets, remarks) = read_while(&[], |dir| {
        (0..2).for_each(|number| fs::remove_file(dir.join(name(number))).unwrap())
    });
    assert!(offsets.into_iter().eq((0..1000).chain(2000..4000)));
    assert!(
        remarks.contains("the running broker deleted records in offsets 1000 to 1999"),
        "{remarks}"
    );
}

#[test]
fn cat_finds_the_records_that_the_cleaner_moved_and_prints_none_twice() {
    let is_kept = |offset: &i64| offset % 2 == 0;
    for flags in [&[][..], &["--merge"]] {
        let (offsets, remarks) = read_while(flags, |dir| {
            put(dir, "cleaner-offset-checkpoint", b"0\n1\nt 0 3000\n");
            let merged = put(
                dir,
                "merged",
                &(0..3)
                    .flat_map(|number| segment(number, is_kept))
                    .collect::<Vec<_>>(),
            );
            (1..3).for_each(|number| fs::remove_file(dir.join(name(number))).unwrap());
            fs::rename(merged, dir.join(name(0))).unwrap();
        });
        assert!(offsets.is_sorted_by(|a, b| a < b), "{remarks}");
        let surely = (0..3000).filter(is_kept).chain(3000..4000);
        assert!(
            surely
                .into_iter()
                .all(|offset| offsets.binary_search(&offset).is_ok()),
            "{remarks}"
        );
    }
}
