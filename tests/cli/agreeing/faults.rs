//! Particular faults about which the commands once disagreed, or were silent.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::harm::{Around, COMPACTED, Harm, PLAIN, Setting, Victim};
use super::story::{Offsets, Story, cat, printed, ranges};
use crate::support::{BINARY, copy_of, files, fixture, frames, patch, reseal, resize};

fn victim(partition: &'static str, around: Around) -> Victim {
    Victim::new(Setting {
        partition,
        around,
        crashed: false,
    })
}

/// Asserts that every command misses just these offsets, and that they agree on all else.
#[track_caller]
fn all_miss(victim: &Victim, offsets: impl IntoIterator<Item = i64>) -> Story {
    let story = victim.story();
    let objections = victim.objections(&story);
    assert!(objections.is_empty(), "{}", objections.join("\n"));
    assert_eq!(
        ranges(&story.missing()),
        ranges(&Offsets::from_iter(offsets))
    );
    story
}

#[test]
fn a_gap_inside_a_segment_does_not_excuse_a_missing_segment() {
    let mut victim = victim(PLAIN, Around::Settings);
    let gap = victim.frames(1)[20];
    victim.harm(1, &Harm::CutOut { batches: 20..21 });
    // With new indexes, nothing but the topic's settings tells this gap from the cleaner's work.
    kdump!("rebuild-index", "--in-place", victim.dir);
    victim.harm(3, &Harm::RemoveSegment);
    let story = all_miss(&victim, (gap.first..=gap.last).chain(1744..2328));
    assert_eq!(story.stat("compacted"), false);
}

#[test]
fn batches_cut_out_of_a_segment_are_named() {
    let mut victim = victim(PLAIN, Around::Settings);
    let frames = victim.frames(2);
    victim.harm(2, &Harm::CutOut { batches: 20..23 });
    all_miss(&victim, frames[20].first..=frames[22].last);
}

#[test]
fn orphaned_indexes_show_that_a_compacted_segment_is_lost() {
    let mut victim = victim(COMPACTED, Around::Settings);
    victim.harm(3, &Harm::RemoveLog);
    all_miss(&victim, 1465..1689);
}

#[test]
fn a_hole_in_a_lone_partition_is_only_a_note() {
    let mut victim = victim(PLAIN, Around::Nothing);
    victim.harm(3, &Harm::RemoveSegment);
    let story = all_miss(&victim, []);
    assert!(
        story
            .findings("note")
            .iter()
            .any(|note| note["code"] == "offset-hole"),
        "{}",
        story.verify.text()
    );
}

#[test]
fn records_below_the_high_watermark_are_missed_after_a_crash() {
    for (partition, end) in [(PLAIN, 3995), (COMPACTED, 1764)] {
        for keep in [0, 30] {
            let mut victim = Victim::new(Setting {
                partition,
                around: Around::Settings,
                crashed: true,
            });
            // Without the snapshots, the checkpoints are the only witnesses to how far the log had come.
            files(&victim.dir, "snapshot")
                .iter()
                .for_each(|snapshot| fs::remove_file(snapshot).unwrap());
            let active = victim.segments() - 1;
            let first = victim.frames(active)[10].first;
            victim.harm(active, &Harm::Cut { batch: 10, keep });
            all_miss(&victim, first..end);
        }
    }
}

/// Spoils each checkpoint that bounds what a consumer gets, and asserts that no command takes it for absent.
#[track_caller]
fn assert_checkpoint_is_needed(spoil: fn(&Path)) {
    let mut silent = Vec::new();
    for name in [
        "log-start-offset-checkpoint",
        "replication-offset-checkpoint",
    ] {
        let (_scratch, dir) = copy_of("kraft");
        fs::remove_file(dir.join(name)).unwrap();
        spoil(&dir.join(name));
        let partition = dir.join("trimmed-0");
        let runs = [
            ("cat", kdump!("cat", partition)),
            ("lookup", kdump!("lookup", partition, "--offset", "0")),
            ("stats", kdump!("stats", partition)),
            (
                "diff",
                kdump!("diff", partition, fixture("kraft/trimmed-0")),
            ),
        ];
        for (command, run) in runs
            .iter()
            .filter(|(_, run)| run.status != 2 || !run.stderr.contains(name))
        {
            silent.push(format!(
                "{name}: {command} exits {} and says {:?}",
                run.status, run.stderr
            ));
        }
    }
    assert!(silent.is_empty(), "{}", silent.join("\n"));
}

#[test]
fn an_unreadable_offset_checkpoint_is_a_failure() {
    // Permissions do not stop root, but a link to itself stops everyone.
    assert_checkpoint_is_needed(|path| symlink(path, path).unwrap());
    assert_checkpoint_is_needed(|path| fs::create_dir(path).unwrap());
}

#[test]
fn a_malformed_offset_checkpoint_is_a_failure() {
    assert_checkpoint_is_needed(|path| fs::write(path, "0\n1\ntrimmed 0 seven\n").unwrap());
}

#[test]
fn metadata_reports_damage_in_the_metadata_log() {
    let (_scratch, dir) = copy_of("kraft");
    patch(
        &dir.join("__cluster_metadata-0/00000000000000000000.log"),
        17085,
        &[0x10],
    );
    let run = kdump!("metadata", dir);
    assert_eq!(run.status, 1, "{}", run.stderr);
    assert!(
        run.stderr.contains("kdump: error [") && run.stderr.contains("00000000000000000000.log"),
        "{}",
        run.stderr
    );
}

#[track_caller]
fn assert_dangling_link_counts_as_missing(name: &str, code: &str) {
    let (scratch, dir) = copy_of("kraft");
    let verdict = || {
        let run = kdump!("verify", "--json", dir);
        let findings = run
            .lines("finding")
            .into_iter()
            .filter(|finding| finding["topic"] == "accounts");
        let words = |finding: serde_json::Value| {
            ["code", "severity", "consequence"].map(|it| finding[it].to_string())
        };
        (run.status, findings.map(words).collect::<BTreeSet<_>>())
    };
    fs::rename(dir.join(name), scratch.path().join("moved")).unwrap();
    let when_missing = verdict();
    assert!(
        when_missing
            .1
            .iter()
            .any(|[found, ..]| found.contains(code)),
        "{when_missing:?}"
    );
    symlink(scratch.path().join("nowhere"), dir.join(name)).unwrap();
    assert_eq!(verdict(), when_missing);
}

#[test]
fn a_dangling_link_is_a_missing_partition_metadata() {
    assert_dangling_link_counts_as_missing(
        "accounts-0/partition.metadata",
        "partition-metadata-missing",
    );
}

#[test]
fn a_dangling_link_is_a_missing_partition() {
    assert_dangling_link_counts_as_missing("accounts-0", "partition-missing");
}

#[test]
fn tiered_segments_of_one_base_offset_give_all_offsets_or_a_finding() {
    let logs = files(&fixture("kraft/orders-0"), "log");
    let short = fs::read(&logs[0]).unwrap();
    let long = [short.clone(), fs::read(&logs[1]).unwrap()].concat();
    // Segment ids are random, so either of the two may come first.
    for segments in [[&short, &long], [&long, &short]] {
        let scratch = TempDir::new().unwrap();
        let dir = scratch.path().join("orders-0-9eWwBWd8QMS5keC0lapiHA");
        fs::create_dir(&dir).unwrap();
        for (id, bytes) in ["Ax3kq0S1QnS9uYw7b2LmNg", "Bx3kq0S1QnS9uYw7b2LmNg"]
            .iter()
            .zip(segments)
        {
            fs::write(dir.join(format!("{:020}-{id}.log", 0)), bytes).unwrap();
        }
        let run = cat(&dir);
        let has_finding = run.status == 1 && run.stderr.contains("kdump: error [");
        let has_all = run.status == 0 && printed(&run).into_iter().eq(0..1164);
        assert!(
            has_all || has_finding,
            "status {} with {}: {}",
            run.status,
            ranges(&printed(&run)),
            run.stderr
        );
    }
}

#[test]
fn write_refuses_a_raw_batch_that_verify_calls_impossible() {
    let log = fixture("kraft/orders-0/00000000000000000000.log");
    let frame = frames(&log)[0];
    let edits: [(&str, u64, &[u8]); 3] = [
        ("an unknown codec", 22, &[7]),
        ("more records than offsets", 57, &1000i32.to_be_bytes()),
        ("a transaction without a producer", 22, &[0x10]),
    ];
    let mut accepted = Vec::new();
    for (name, at, bytes) in edits {
        let scratch = TempDir::new().unwrap();
        let (batch, out) = (
            scratch.path().join(log.file_name().unwrap()),
            scratch.path().join("written-0"),
        );
        fs::write(&batch, &fs::read(&log).unwrap()[..frame.size as usize]).unwrap();
        patch(&batch, at, bytes);
        reseal(&batch, frame);
        let findings = kdump!("verify", "--json", batch).exits(1).lines("finding");
        assert!(
            findings
                .iter()
                .any(|finding| finding["code"] == "batch-bad-header"),
            "{name}: {findings:?}"
        );

        let run = kdump_with!(fs::read(&batch).unwrap(); "write", "--raw", out);
        if run.status != 2
            || (out.exists() && files(&out, "log").iter().any(|log| !frames(log).is_empty()))
        {
            accepted.push(name);
        }
    }
    assert!(accepted.is_empty(), "write accepts {accepted:?}");
}

/// Writes a segment that is far longer than a pipe and any buffer hold. The CRC does not cover a base offset.
fn write_long_segment(path: &Path) {
    let log = fixture("kraft/orders-0/00000000000000000000.log");
    let (frames, mut bytes, mut long) = (frames(&log), fs::read(&log).unwrap(), Vec::new());
    let span = frames.last().unwrap().last + 1;
    for round in 0..256 {
        for frame in &frames {
            bytes[frame.position as usize..][..8]
                .copy_from_slice(&(round * span + frame.first).to_be_bytes());
        }
        long.extend_from_slice(&bytes);
    }
    fs::write(path, long).unwrap();
}

#[test]
fn a_sigbus_from_another_process_leaves_the_guard_on() {
    let scratch = TempDir::new().unwrap();
    let log = scratch.path().join("00000000000000000000.log");
    write_long_segment(&log);
    let mut command = Command::new(BINARY);
    command
        .args(["cat", "--json", "--threads", "1", "--isolation", "none"])
        .arg(&log);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdout = child.stdout.take().unwrap();

    // The first byte shows that the file is open, and the full pipe then keeps `cat` from finishing it.
    stdout.read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&child), Signal::BUS).unwrap();
    // More output than a pipe holds shows that `cat` has run since, and so has taken the signal.
    io::copy(&mut stdout.by_ref().take(2 << 20), &mut io::sink()).unwrap();
    resize(&log, 0);
    io::copy(&mut stdout, &mut io::sink()).unwrap();

    let output = child.wait_with_output().unwrap();
    assert_eq!(
        output.status.code(),
        Some(2),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
}
