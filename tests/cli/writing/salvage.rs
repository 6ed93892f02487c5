//! `salvage` on its own.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use serde_json::json;

use super::*;
use crate::support::{Frame, copy_of, fixture, flip, frames, patch, reseal, resize, size_of};

/// Salvages into a directory whose parent is new. The input must stay as it is, and the copy be sound.
#[track_caller]
pub(super) fn salvage(dir: &Path, replicas: &[&Path]) -> (Run, Vec<u8>) {
    let (scratch, before) = (TempDir::new().unwrap(), contents(dir));
    let out = scratch.path().join("new").join(dir.file_name().unwrap());
    let mut arguments = vec![
        "salvage".as_ref(),
        dir.as_os_str(),
        "--json".as_ref(),
        "--out".as_ref(),
        out.as_os_str(),
    ];
    arguments.extend(
        replicas
            .iter()
            .flat_map(|replica| ["--from".as_ref(), replica.as_os_str()]),
    );
    let run = run(&arguments, &[]);
    assert_eq!(
        run.status,
        i32::from(!run.lines("lost").is_empty()),
        "{}",
        run.stderr
    );
    assert!(contents(dir) == before);
    assert_sound(&out);
    kdump!("rebuild-index", out).exits(0);
    (run, log_bytes(&out))
}

pub(super) fn ranges(run: &Run, kind: &str) -> Value {
    fields(&run.lines(kind), &["first_offset", "last_offset"])
}

pub(super) fn zero(log: &Path, batch: Frame) {
    patch(log, batch.position, &vec![0; batch.size as usize]);
}

/// A partition's batches, but for those that end in `first..=last`.
fn without(dir: &Path, first: i64, last: i64) -> Vec<u8> {
    let of_log = |log: &PathBuf| {
        let (bytes, kept) = (
            fs::read(log).unwrap(),
            frames(log)
                .into_iter()
                .filter(|batch| !(first..=last).contains(&batch.last)),
        );
        kept.flat_map(|batch| bytes[batch.position as usize..][..batch.size as usize].to_vec())
            .collect::<Vec<_>>()
    };
    files(dir, "log").iter().flat_map(of_log).collect()
}

#[test]
fn a_healthy_partition_is_copied_as_it_is() {
    for name in [
        "kraft/accounts-0",
        "kraft/trimmed-0",
        "kraft/empty-0",
        "kraft/__cluster_metadata-0",
        "zookeeper/upgraded.compact-0",
    ] {
        let (scratch, dir) = (TempDir::new().unwrap(), fixture(name));
        assert_eq!(
            kdump!("salvage", dir, "--out", scratch.path(), "--json")
                .exits(0)
                .text()
                .lines()
                .count(),
            1
        );
        let kept = ["log", "metadata", "checkpoint", ""];
        assert!(named(scratch.path(), &kept) == named(&dir, &kept), "{name}");
        let [copied, original] = [scratch.path(), &dir].map(|dir| named(dir, &["snapshot"]));
        assert!(
            copied.iter().all(|(name, bytes)| original[name] == *bytes),
            "{name}"
        );
        assert_eq!(copied.keys().last(), original.keys().last());
    }
}

#[test]
fn one_fault_in_any_field_of_any_batch_is_repaired() {
    type Edit = fn(&Path, Frame);
    let faults: [(&str, Edit); 9] = [
        ("flipped_bit", |log, batch| {
            flip(log, batch.position + batch.size - 3, 16)
        }),
        ("flipped_bit", |log, batch| {
            flip(log, batch.position + 18, 1)
        }),
        ("length", |log, batch| {
            patch(log, batch.position + 8, b"\x7f\xff\xff\x00")
        }),
        ("length", |log, batch| {
            patch(log, batch.position + 8, b"\xff\xff\xff\x00")
        }),
        ("magic", |log, batch| patch(log, batch.position + 16, &[9])),
        ("base_offset", |log, batch| {
            patch(log, batch.position, &(batch.first - 1).to_be_bytes())
        }),
        ("base_offset", |log, batch| {
            patch(log, batch.position, &(1i64 << 32).to_be_bytes())
        }),
        ("base_offset", |log, batch| flip(log, batch.position + 5, 1)),
        ("leader_epoch", |log, batch| {
            flip(log, batch.position + 14, 1)
        }),
    ];
    for (name, faults) in [
        ("kraft/orders-0", &faults[..]),
        ("zookeeper/magic0-0", &faults[..8]),
    ] {
        for ((fault, edit), place) in faults
            .iter()
            .flat_map(|fault| (0..4).map(move |place| (fault, place)))
        {
            let (_scratch, dir) = copy_of(name);
            let logs = files(&dir, "log");
            let log = if place < 2 {
                &logs[0]
            } else {
                &logs[logs.len() - 1]
            };
            let batches = frames(log);
            let batch = batches[[3, batches.len() - 1, 0, batches.len() - 1][place]];
            edit(log, batch);
            let (run, copy) = salvage(&dir, &[]);
            let repairs = fields(
                &run.lines("repaired"),
                &["fault", "position", "last_offset"],
            );
            assert_eq!(
                repairs,
                json!([[fault, batch.position, batch.last]]),
                "{name}, place {place}"
            );
            assert!(copy == log_bytes(&fixture(name)));
        }
    }
}

#[test]
fn of_adjacent_damaged_batches_only_the_destroyed_one_is_lost() {
    let (_scratch, dir) = copy_of("kraft/orders-0");
    let log = &files(&dir, "log")[1];
    let batches = &frames(log)[4..];
    flip(log, batches[0].position + 9, 1);
    flip(log, batches[1].position + 16, 8);
    zero(log, batches[2]);
    flip(log, batches[3].position + 80, 2);
    let (run, copy) = salvage(&dir, &[]);
    assert_eq!(
        fields(&run.lines("repaired"), &["fault"]),
        json!([["length"], ["magic"], ["flipped_bit"]])
    );
    assert_eq!(
        ranges(&run, "lost"),
        json!([[batches[2].first, batches[2].last]])
    );
    assert!(
        copy == without(
            &fixture("kraft/orders-0"),
            batches[2].first,
            batches[2].last
        )
    );
}

#[test]
fn each_loss_is_reported_and_a_replica_makes_it_good() {
    // Each edit gives the first and the last batch that it destroys.
    type Edit = fn(&[PathBuf], &[Frame]) -> [Frame; 2];
    let edits: [Edit; 7] = [
        |logs, all| (zero(&logs[1], all[0]), [all[0]; 2]).1,
        |logs, all| (patch(&logs[1], all[3].position + 70, b"noise"), [all[3]; 2]).1,
        |logs, all| {
            (
                flip(&logs[1], all[3].position + 61, 4),
                reseal(&logs[1], all[3]),
                [all[3]; 2],
            )
                .2
        },
        |logs, all| {
            (
                resize(&logs[1], all[3].position + 70),
                [all[3], all[all.len() - 1]],
            )
                .1
        },
        |logs, all| {
            (
                resize(&logs[1], all[3].position),
                [all[3], all[all.len() - 1]],
            )
                .1
        },
        |logs, all| {
            (
                fs::remove_file(&logs[1]).unwrap(),
                [all[0], all[all.len() - 1]],
            )
                .1
        },
        |logs, all| {
            (
                fs::copy(&logs[0], &logs[1]).unwrap(),
                [all[0], all[all.len() - 1]],
            )
                .1
        },
    ];
    let (sound, (_scratch, replica)) = (fixture("kraft/orders-0"), copy_of("kraft/empty-0"));
    let replica = replica.with_file_name("orders-0");
    write(&replica, "--raw --segment-bytes 10K", log_bytes(&sound)).exits(0);
    for (number, edit) in edits.into_iter().enumerate() {
        let (_scratch, dir) = copy_of("kraft/orders-0");
        let logs = files(&dir, "log");
        let [first, last] = edit(&logs, &frames(&logs[1]));
        let (run, copy) = salvage(&dir, &[]);
        assert_eq!(
            ranges(&run, "lost"),
            json!([[first.first, last.last]]),
            "edit {number}"
        );
        assert!(
            copy == without(&sound, first.first, last.last) && run.lines("repaired").is_empty()
        );
        let (run, copy) = salvage(&dir, &[&replica]);
        assert!(
            run.status == 0 && copy == log_bytes(&sound),
            "edit {number}"
        );
    }
}

#[test]
fn segments_under_wrong_names_lose_nothing() {
    for distance in [-50, 60, 100_000] {
        let (_scratch, dir) = copy_of("kraft/orders-0");
        let log = &files(&dir, "log")[1];
        fs::rename(
            log,
            dir.join(format!("{:020}.log", frames(log)[0].first + distance)),
        )
        .unwrap();
        let (run, copy) = salvage(&dir, &[]);
        assert!(
            run.status == 0 && copy == log_bytes(&fixture("kraft/orders-0")),
            "{distance}"
        );
    }
}

#[test]
fn a_segment_whose_offsets_overflow_is_split() {
    let (scratch, dir) = new_partition();
    let lines = [0i64, 5, 2147483640, 2147483650, 2147483651]
        .map(|offset| format!("{{\"offset\":{offset},\"value\":\"\"}}\n"));
    write(&dir, "--keep-offsets --batch-records 1", lines.concat()).exits(0);
    let (all, joined) = (log_bytes(&dir), scratch.path().join("joined-0"));
    fs::create_dir(&joined).unwrap();
    fs::write(joined.join(format!("{:020}.log", 0)), &all).unwrap();
    let (run, copy) = salvage(&joined, &[]);
    assert!(copy == all);
    assert_eq!(run.exits(0).lines("summary")[0]["segments"], 2);
}

#[test]
fn a_torn_tail_is_a_loss_only_if_the_broker_had_got_further() {
    let (_scratch, dir) = copy_of("kraft/orders-0");
    let active = files(&dir, "log").pop().unwrap();
    let last = frames(&active).pop().unwrap();
    resize(&active, size_of(&active) - 30);
    assert_eq!(
        ranges(&salvage(&dir, &[]).0, "lost"),
        json!([[last.first, last.last]])
    );
    fs::remove_file(files(&dir, "snapshot").pop().unwrap()).unwrap();
    assert_eq!(
        fields(&salvage(&dir, &[]).0.exits(0).lines("dropped"), &["reason"]),
        json!([["tail"]])
    );
}

#[test]
fn a_lost_marker_is_warned_of_and_written_again() {
    let (scratch, dir) = new_partition();
    write(
        &dir,
        "--generate 5 --producer-id 7 --transactions abort",
        "",
    )
    .exits(0);
    write(&dir, "--generate 5 --append", "").exits(0);
    let (log, out) = (&files(&dir, "log")[0], scratch.path().join("out"));
    zero(log, frames(log)[1]);
    let lost = kdump!("salvage", dir, "--out", out, "--json")
        .exits(1)
        .lines("lost");
    assert_eq!(
        fields(
            &lost,
            &["first_offset", "may_hold_marker", "open_producer_ids"]
        ),
        json!([[5, true, [7]]])
    );
    assert_eq!(records(&out)[0]["transaction"], "aborted");
}

#[test]
fn the_printed_command_puts_a_whole_or_a_partial_copy_in_place() {
    for flags in [&[][..], &["--damaged-only"]] {
        let (scratch, broker) = copy_of("kraft");
        let (dir, out, aside) = (
            broker.join("orders-0"),
            scratch.path().join("it's $new"),
            scratch.path().join("aside"),
        );
        let logs = files(&dir, "log");
        let batch = frames(&logs[0]).pop().unwrap();
        patch(&logs[0], batch.position + 70, b"noise");
        fs::set_permissions(&logs[0], fs::Permissions::from_mode(0o640)).unwrap();
        let damaged = fs::read(&logs[0])
            .unwrap()
            .split_off(batch.position as usize);
        let stamp = || {
            logs[0]
                .metadata()
                .map(|log| (log.mode(), log.modified().unwrap()))
                .unwrap()
        };
        let (stamp_before, words) = (
            stamp(),
            ["salvage", "--json"].iter().chain(flags).map(OsStr::new),
        );
        let paths = [
            dir.as_os_str(),
            "--out".as_ref(),
            out.as_os_str(),
            "--keep-unreadable".as_ref(),
            aside.as_os_str(),
        ];
        let arguments: Vec<_> = words.chain(paths).collect();
        let planned = run(&[&arguments[..], &["--dry-run".as_ref()]].concat(), &[]).exits(1);
        assert!(!out.exists() && !aside.exists());
        let done = run(&arguments, &[]).exits(1);
        assert_eq!(planned.lines("lost"), done.lines("lost"));
        assert_eq!(Vec::from_iter(contents(&aside).into_values()), [damaged]);
        assert_eq!(
            files(&out, "log").len(),
            if flags.is_empty() { logs.len() } else { 1 }
        );
        let command = done.lines("summary")[0]["command"]
            .as_str()
            .unwrap()
            .to_owned();
        assert!(
            Command::new("sh")
                .args(["-c", &command])
                .status()
                .unwrap()
                .success(),
            "{command}"
        );
        assert!(log_bytes(&dir) == without(&fixture("kraft/orders-0"), batch.first, batch.last));
        assert_eq!(stamp(), stamp_before);
        assert_sound(&broker);
    }
}

#[test]
fn it_refuses_what_is_no_partition_and_a_place_that_is_not_free() {
    let (scratch, broker) = copy_of("kraft");
    let (dir, out) = (broker.join("orders-0"), scratch.path().join("out"));
    assert_refused(
        kdump!("salvage", broker, "--out", out),
        "not a partition's directory",
    );
    assert_refused(
        kdump!("salvage", dir, "--out", broker.join("orders-0.new")),
        "in the log directory",
    );
    assert_refused(
        kdump!(
            "salvage",
            dir,
            "--out",
            out,
            "--keep-unreadable",
            out.join("bytes")
        ),
        "outside it",
    );
    assert_refused(
        kdump!(
            "salvage",
            dir,
            "--out",
            out,
            "--from",
            broker.join("payments-0")
        ),
        "no replica",
    );
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1);
}
