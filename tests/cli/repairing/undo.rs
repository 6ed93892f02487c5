//! A run that is cut off at any step can be finished or taken back.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use super::{Patient, State, state};
use crate::diagnosing::cases::Dir;
use crate::support::{BINARY, contents, copy_tree, fixture, patch, size_of};

/// One fault for each kind of change, in a log directory that is small enough to be copied hundreds of times.
fn harm(dir: &Dir) {
    for entry in fs::read_dir(&dir.0)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if entry.is_dir() && !entry.ends_with("orders-0") {
            fs::remove_dir_all(&entry).unwrap();
        } else if entry.to_string_lossy().ends_with("-checkpoint") {
            fs::remove_file(&entry).unwrap();
        }
    }
    let (log, frame) = dir.victim();
    patch(&log, frame.position + 70, b"spoilt");
    fs::set_permissions(&log, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(dir.at("old copy")).unwrap();
    fs::write(dir.at("old copy/notes"), "kept").unwrap();
    fs::write(dir.at("replication-offset-checkpoint"), "junk").unwrap();
}

/// Whether the run met the failure, which a debug build makes at this step.
fn fails_at(how: &str, step: usize, arguments: &[&dyn AsRef<OsStr>]) -> bool {
    let output = Command::new(BINARY)
        .args(arguments)
        .env("KDUMP_FAIL_AT", format!("{how}:{step}"))
        .output()
        .unwrap();
    assert!(
        output.status.code().is_some_and(|status| status <= 2),
        "{output:?}"
    );
    output.status.code() == Some(2)
}

fn relative(patient: &Patient) -> State {
    let all = state(&patient.dir.0).into_iter();
    all.map(|(path, file)| (path.strip_prefix(&patient.dir.0).unwrap().into(), file))
        .collect()
}

fn cut_off_at_each_step(how: &str, undo_home: &Path) {
    let model = Patient::with(harm);
    let damaged = relative(&model);
    let new = || {
        let (scratch, home) = (
            tempfile::tempdir().unwrap(),
            tempfile::tempdir_in(undo_home).unwrap(),
        );
        let patient = Patient {
            dir: Dir(scratch.path().join("data")),
            undo: home.path().join("undo"),
            scratch,
        };
        assert!(
            Command::new("cp")
                .arg("-a")
                .args([&model.dir.0, &patient.dir.0])
                .status()
                .unwrap()
                .success()
        );
        (patient, home)
    };
    let (whole, _home) = new();
    whole.repair().exits(1);
    let repaired = relative(&whole);
    for step in 0.. {
        let (patient, _home) = new();
        let apply: [&dyn AsRef<OsStr>; 6] = [
            &"repair",
            &patient.dir.0,
            &"--apply",
            &"--accept-loss",
            &"--undo-dir",
            &patient.undo,
        ];
        if !fails_at(how, step, &apply) {
            return assert!(step > 30, "only {step} steps");
        }
        let now = relative(&patient);
        let is_guarded = now.contains_key(Path::new("kdump.repair.unfinished"));
        assert!(
            is_guarded || now == damaged || now == repaired,
            "{how} at {step}: a broker could start half repaired"
        );
        // The run is finished first at every other step, and the undo is cut off as well.
        if step % 2 == 0 {
            assert!(
                patient.repair().status < 2 && relative(&patient) == repaired,
                "{how} at {step}: not finished"
            );
        }
        fails_at(how, step / 3, &[&"repair", &"--undo", &patient.undo]);
        patient.undo();
        assert!(
            relative(&patient) == damaged,
            "{how} at {step}: not taken back"
        );
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build fails on demand")]
fn a_kill_at_each_step() {
    cut_off_at_each_step("kill", &std::env::temp_dir());
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build fails on demand")]
fn a_full_disk_at_each_step() {
    cut_off_at_each_step("full", &std::env::temp_dir());
}

#[test]
#[cfg_attr(
    not(all(debug_assertions, target_os = "linux")),
    ignore = "it needs a debug build and /dev/shm"
)]
fn a_kill_at_each_step_with_the_undo_directory_on_another_disk() {
    cut_off_at_each_step("kill", Path::new("/dev/shm"));
}

#[test]
fn undo_refuses_once_a_broker_has_written() {
    let writes: [fn(&Dir); 2] = [
        |dir| {
            patch(
                &dir.orders(6, "log"),
                size_of(&dir.orders(6, "log")),
                b"more",
            )
        },
        |dir| {
            fs::write(
                dir.at("replication-offset-checkpoint"),
                "0\n1\norders 0 5\n",
            )
            .unwrap()
        },
    ];
    for write in writes {
        let patient = Patient::with(harm);
        patient.repair().exits(1);
        write(&patient.dir);
        let before = state(&patient.dir.0);
        assert!(
            patient
                .undo()
                .exits(2)
                .stderr
                .contains("has changed since the repair")
        );
        assert!(state(&patient.dir.0) == before);
    }
}

/// A journal holds absolute paths, which the fixture has below `/fixture`.
#[test]
fn a_journal_of_version_1_is_taken_back() {
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path().canonicalize().unwrap();
    copy_tree(&fixture("undo-v1"), &home);
    let (journal, owner) = (
        home.join("undo/journal.jsonl"),
        state(&home).pop_first().unwrap().1.1,
    );
    let text = fs::read_to_string(&journal)
        .unwrap()
        .replace("/fixture", home.to_str().unwrap());
    fs::write(
        &journal,
        text.replace(
            r#""user":0,"group":0"#,
            &format!(r#""user":{},"group":{}"#, owner[0], owner[1]),
        ),
    )
    .unwrap();
    kdump!("repair", "--undo", home.join("undo")).exits(0);
    let files = |name: &str| {
        let all = contents(&home.join(name))
            .into_iter()
            .filter(|(path, _)| !path.ends_with(".lock"));
        all.map(|(path, bytes)| {
            (
                path.strip_prefix(home.join(name)).unwrap().to_owned(),
                bytes,
            )
        })
        .collect::<Vec<_>>()
    };
    assert_eq!(files("data"), files("before"));
}

#[test]
fn a_journal_of_a_later_version_is_refused() {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(
        scratch.path().join("journal.jsonl"),
        "{\"type\":\"journal\",\"version\":3}\n",
    )
    .unwrap();
    assert!(
        kdump!("repair", "--undo", scratch.path())
            .exits(2)
            .stderr
            .contains("version 3")
    );
}
