//! An undo gives back everything, or else it changes nothing.

#[cfg(debug_assertions)]
mod cutting;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{FlockOperation, XattrFlags, flock};

use super::{Patient, State, state};
use crate::diagnosing::cases::Dir;
use crate::hosts::{HERE, over, script};
use crate::support::{
    Run, contents, copy_of, copy_tree, files, fixture, flip, patch, resize, size_of,
};

const GUARD: &str = "kdump.repair.unfinished";

/// Takes the other partitions and the checkpoints out of a log directory, so that it can be copied
/// hundreds of times.
fn keep_only(log_dir: &Path, partitions: &[&str]) {
    for entry in fs::read_dir(log_dir).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() && !partitions.iter().any(|name| path.ends_with(name)) {
            fs::remove_dir_all(&path).unwrap();
        } else if path.to_string_lossy().ends_with("-checkpoint") {
            fs::remove_file(&path).unwrap();
        }
    }
}

/// One fault for each kind of change.
fn harm(dir: &Dir) {
    keep_only(&dir.0, &["orders-0"]);
    let (log, frame) = dir.victim();
    patch(&log, frame.position + 70, b"spoilt");
    fs::set_permissions(&log, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(dir.at("old copy")).unwrap();
    fs::write(dir.at("old copy/notes"), "kept").unwrap();
    fs::write(dir.at("replication-offset-checkpoint"), "junk").unwrap();
}

fn relative(top: &Path) -> State {
    let all = state(top).into_iter();
    all.map(|(path, file)| (path.strip_prefix(top).unwrap().into(), file))
        .collect()
}

fn copy_with_owners(from: &Path, to: &Path) {
    let status = Command::new("cp").arg("-a").args([from, to]).status();
    assert!(status.unwrap().success());
}

fn repaired() -> Patient {
    let patient = Patient::with(harm);
    patient.repair().exits(1);
    patient
}

/// Runs a command that must refuse with these words, and change nothing.
#[track_caller]
fn assert_refused(patient: &Patient, words: &str, command: fn(&Patient) -> Run) {
    let before = state(patient.scratch.path());
    let stderr = command(patient).exits(2).stderr;
    assert!(stderr.contains(words), "{stderr}");
    assert!(state(patient.scratch.path()) == before);
}

fn journal_lines(patient: &Patient) -> Vec<String> {
    let text = fs::read_to_string(patient.undo.join("journal.jsonl")).unwrap();
    text.split_inclusive('\n').map(String::from).collect()
}

fn saved_log(patient: &Patient) -> PathBuf {
    files(&patient.undo.join("saved/orders-0"), "log").remove(0)
}

#[test]
fn undo_refuses_once_a_broker_has_written() {
    let writes: [fn(&Dir); 3] = [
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
        |dir| fs::create_dir(dir.at("old copy")).unwrap(),
    ];
    for write in writes {
        let patient = repaired();
        write(&patient.dir);
        assert_refused(&patient, "has changed since the repair", Patient::undo);
    }
}

#[test]
fn undo_refuses_what_a_broker_wrote_between_two_runs() {
    let patient = repaired();
    let (log, _) = patient.dir.victim();
    patch(&log, 70, b"spoilt again");
    patient.repair().exits(1);
    assert_refused(&patient, "has changed since the repair", Patient::undo);
}

#[test]
fn a_saved_file_that_is_cut_changed_or_gone_is_not_installed() {
    type Harm = fn(&Path);
    let harms: [(Harm, &str); 3] = [
        (|saved| resize(saved, 100), "is damaged"),
        (|saved| flip(saved, 100, 1), "is damaged"),
        (|saved| fs::remove_file(saved).unwrap(), "is gone"),
    ];
    for (harm, words) in harms {
        let patient = repaired();
        harm(&saved_log(&patient));
        assert_refused(&patient, words, Patient::undo);
    }
}

#[test]
fn a_journal_that_is_cut_at_any_line_is_refused_unless_it_has_every_change() {
    let patient = Patient::with(harm);
    let before = state(&patient.dir.0);
    patient.repair().exits(1);
    let lines = journal_lines(&patient);
    let last_change = lines.iter().rposition(|it| it.contains(r#""change""#));
    for kept in 0..=last_change.unwrap() + 1 {
        fs::write(patient.undo.join("journal.jsonl"), lines[..kept].concat()).unwrap();
        if Some(kept) <= last_change {
            assert_refused(&patient, "cut short", Patient::undo);
            assert_refused(&patient, "cut short", Patient::repair);
        }
    }
    patient.undo().exits(0);
    assert!(state(&patient.dir.0) == before);
}

/// The broker of a run that was killed just before it put a new segment in place.
#[cfg(debug_assertions)]
fn killed_without_its_segment() -> Patient {
    for call in 0..1000 {
        let patient = Patient::with(harm);
        let (log, _) = patient.dir.victim();
        Command::new(crate::support::BINARY)
            .args(["repair", "--accept-loss", "--apply", "--undo-dir"])
            .args([&patient.undo, &patient.dir.0])
            .env("KDUMP_FAIL_AT", format!("kill:{}", 3 * call))
            .output()
            .unwrap();
        if !log.exists() {
            return patient;
        }
    }
    panic!("the segment never left its place");
}

#[test]
#[cfg(debug_assertions)]
fn a_run_that_was_cut_off_is_checked_before_it_is_taken_back() {
    let patient = killed_without_its_segment();
    let elsewhere = |patient: &Patient| {
        let other = patient.scratch.path().join("other");
        kdump!("repair", patient.dir.0, "--apply", "--undo-dir", other)
    };
    assert_refused(&patient, "was cut off", elsewhere);
    let note = patient.dir.at(GUARD).join("undo-dir");
    fs::write(&note, "").unwrap();
    assert_refused(&patient, "does not name its undo directory", elsewhere);
    fs::remove_file(&note).unwrap();
    assert_refused(&patient, "does not name its undo directory", elsewhere);

    let saved = saved_log(&patient);
    let away = patient.scratch.path().join("away");
    fs::rename(&saved, &away).unwrap();
    assert_refused(&patient, "is gone", Patient::undo);
    assert_refused(&patient, "is gone", Patient::repair);
    fs::rename(&away, &saved).unwrap();

    fs::remove_dir_all(&patient.dir.0).unwrap();
    copy_tree(&fixture("kraft"), &patient.dir.0);
    assert_refused(&patient, "has changed since", Patient::undo);
    assert_refused(&patient, "has changed since", Patient::repair);
}

#[test]
#[cfg(debug_assertions)]
fn an_undo_directory_that_was_moved_still_finishes_its_run() {
    let mut patient = killed_without_its_segment();
    let moved = patient.scratch.path().join("moved");
    fs::rename(&patient.undo, &moved).unwrap();
    assert_refused(&patient, "its journal is not in", Patient::repair);
    patient.undo = moved;
    patient.repair().exits(1);
    assert!(relative(&patient.dir.0) == relative(&repaired().dir.0));
}

#[test]
fn another_node_in_the_same_place_is_refused() {
    let patient = repaired();
    let meta = patient.dir.at("meta.properties");
    let text = fs::read_to_string(&meta).unwrap();
    fs::write(&meta, text.replace("node.id=1", "node.id=2")).unwrap();
    assert_refused(
        &patient,
        r#"node.id was "1", and is now "2""#,
        Patient::undo,
    );
}

#[test]
fn a_log_directory_that_was_moved_is_not_made_again() {
    let patient = repaired();
    fs::rename(&patient.dir.0, patient.scratch.path().join("moved")).unwrap();
    assert_refused(&patient, "no longer here", Patient::undo);
}

#[test]
fn an_undo_directory_takes_one_run_at_a_time() {
    let patient = repaired();
    let path = patient.undo.join("journal.jsonl");
    patch(&path, size_of(&path), b"{\"half a line");
    let journal = fs::File::open(&path).unwrap();
    flock(&journal, FlockOperation::LockExclusive).unwrap();
    assert_refused(&patient, "Another kdump", Patient::undo);
    assert_refused(&patient, "Another kdump", Patient::repair);
}

#[test]
fn a_partition_outside_a_log_directory_is_locked() {
    let (scratch, partition) = copy_of("kraft/orders-0");
    let undo = scratch.path().join("undo");
    fs::remove_file(&files(&partition, "index")[0]).unwrap();
    let repair = || kdump!("repair", partition, "--apply", "--undo-dir", undo);
    let other_run = fs::File::open(&partition).unwrap();
    flock(&other_run, FlockOperation::LockExclusive).unwrap();
    assert!(repair().exits(2).stderr.contains("Another kdump"));
    flock(&other_run, FlockOperation::Unlock).unwrap();
    repair().exits(0);
    flock(&other_run, FlockOperation::LockExclusive).unwrap();
    let refusal = kdump!("repair", "--undo", undo).exits(2).stderr;
    assert!(refusal.contains("Another kdump"));
}

#[test]
fn undo_puts_back_the_guard_that_an_earlier_run_had_left() {
    let patient = Patient::with(|dir| {
        harm(dir);
        fs::remove_file(dir.orders(2, "index")).unwrap();
    });
    let first = patient.scratch.path().join("first");
    kdump!("repair", patient.dir.0, "--apply", "--undo-dir", first).exits(1);
    let guarded = state(&patient.dir.0);
    assert!(patient.dir.at(GUARD).exists());
    patient.repair().exits(1);
    assert!(!patient.dir.at(GUARD).exists());
    patient.undo().exits(0);
    assert!(state(&patient.dir.0) == guarded);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /dev/shm")]
fn long_names_links_times_and_attributes_come_back_from_another_disk() {
    let mut patient = Patient::with(harm);
    let other_disk = tempfile::tempdir_in("/dev/shm").unwrap();
    patient.undo = other_disk.path().join("undo");
    for len in [245, 253, 255] {
        fs::write(patient.dir.at("old copy").join("n".repeat(len)), "long").unwrap();
    }
    let link = patient.dir.at("old copy/link");
    std::os::unix::fs::symlink("notes", &link).unwrap();
    let (log, _) = patient.dir.victim();
    let marked = [log, patient.dir.at("old copy")];
    let attributes = |path: &PathBuf| {
        let mut value = [0; 8];
        let len = rustix::fs::getxattr(path, "user.mark", &mut value[..]);
        (len, value, path.metadata().unwrap().mtime_nsec())
    };
    for path in &marked {
        // Not every file system has them. The rest of the test holds without.
        let _ = rustix::fs::setxattr(path, "user.mark", b"\xff1", XattrFlags::empty());
    }
    let before = state(&patient.dir.0);
    let [log_before, dir_before] = marked.each_ref().map(attributes);

    patient.repair().exits(1);
    patient.assert_sound();
    patient.undo().exits(0);
    assert!(state(&patient.dir.0) == before && link.is_symlink());
    assert_eq!(attributes(&marked[0]), log_before);
    assert_eq!(attributes(&marked[1]).1, dir_before.1);
}

#[test]
fn a_new_mode_does_not_reach_a_backup_of_hard_links() {
    let patient = Patient::with(|dir| keep_only(&dir.0, &["orders-0"]));
    // Root may read any file, so the broker must be somebody else.
    if rustix::process::geteuid().is_root() {
        let mut chown = Command::new("chown");
        chown.args(["-R", "1234:1234"]).arg(&patient.dir.0);
        assert!(chown.status().unwrap().success());
    }
    let log = patient.dir.orders(2, "log");
    fs::set_permissions(&log, fs::Permissions::from_mode(0o444)).unwrap();
    let backup = patient.scratch.path().join("backup.log");
    fs::hard_link(&log, &backup).unwrap();
    let before = state(&patient.dir.0);

    patient.repair().exits(0);
    patient.assert_sound();
    assert_eq!(backup.metadata().unwrap().mode() & 0o777, 0o444);
    assert_eq!(fs::read(&log).unwrap(), fs::read(&backup).unwrap());
    patient.undo().exits(0);
    assert!(state(&patient.dir.0) == before);
}

/// A journal holds absolute paths, which the fixtures have below `/fixture`.
#[test]
fn an_undo_directory_of_each_version_is_taken_back() {
    for name in ["undo-v1", "undo-v2", "undo-hosts-v1"] {
        let (_scratch, home) = copy_of(name);
        let home = home.canonicalize().unwrap();
        let own = home.metadata().unwrap();
        let owner = format!(r#""user":{},"group":{}"#, own.uid(), own.gid());
        for (file, bytes) in contents(&home.join("undo")) {
            if file.ends_with("journal.jsonl") || file.ends_with("hosts.json") {
                let text = String::from_utf8(bytes).unwrap();
                let text = text.replace("/fixture", home.to_str().unwrap());
                fs::write(file, text.replace(r#""user":0,"group":0"#, &owner)).unwrap();
            }
        }

        let ssh = script(&home, "ssh", HERE);
        over(&ssh, &[], &[&"repair", &"--undo", &home.join("undo")]).exits(0);
        let files = |top: PathBuf| -> Vec<_> {
            let all = contents(&top).into_iter();
            all.map(|(path, bytes)| (path.strip_prefix(&top).unwrap().to_owned(), bytes))
                .collect()
        };
        assert_eq!(files(home.join("data")), files(home.join("before")));
    }
}

#[test]
fn a_journal_of_a_later_version_is_refused() {
    let scratch = tempfile::tempdir().unwrap();
    let line = "{\"type\":\"journal\",\"version\":3}\n";
    fs::write(scratch.path().join("journal.jsonl"), line).unwrap();
    let refusal = kdump!("repair", "--undo", scratch.path()).exits(2).stderr;
    assert!(refusal.contains("version 3"));
}
