//! A `write` that is killed or runs out of room, and the one after it.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use super::*;
use crate::support::{BINARY, copy_of, flip, frames, patch, resize, size_of};

fn spawn(dir: &Path, flags: &str) -> Child {
    let mut command = Command::new(BINARY);
    command.arg("write").arg(dir).args(flags.split_whitespace());
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[track_caller]
fn wait_until(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "gave up waiting"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[test]
fn a_slow_pipe_is_flushed_and_a_kill_leaves_what_a_crashed_broker_leaves() {
    let (_scratch, broker) = copy_of("kraft");
    let (dir, marker) = (broker.join("empty-0"), broker.join(".kafka_cleanshutdown"));
    let mut child = spawn(
        &dir,
        "--in-log-dir --flush-messages 2 --preallocate --segment-bytes 1M",
    );
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(&b"{\"value\":\"v\"}\n".repeat(3))
        .unwrap();
    let log = &files(&dir, "log")[0];
    wait_until(|| frames(log).last().is_some_and(|batch| batch.last == 1));
    assert_refused(write(&dir, "--in-log-dir --append", ""), "holds this lock");
    kill(child);
    let sizes =
        || ["log", "index", "timeindex"].map(|extension| size_of(&log.with_extension(extension)));
    assert_eq!(
        (sizes(), marker.exists()),
        ([1 << 20, 10485760, 10485756], false)
    );
    write(&dir, "--in-log-dir --append", r#"{"value":"w"}"#).exits(0);
    assert_eq!(
        fields(&records(&dir), &["offset", "value"]),
        json!([[0, "v"], [1, "v"], [2, "w"]])
    );
    assert!(sizes().iter().all(|size| *size < 200) && !marker.exists());
}

#[test]
fn killed_at_any_moment_it_goes_on_to_the_same_files() {
    let (_scratch, whole) = new_partition();
    let flags = "--generate 6000 --batch-records 7 --producer-id 1 --transactions abort,commit --segment-bytes 32K";
    write(&whole, flags, "").exits(0);
    let input = whole.with_extension("raw");
    fs::write(&input, log_bytes(&whole)).unwrap();
    for segments in 1..12 {
        let (_scratch, dir) = new_partition();
        let flags = format!(
            "--raw --segment-bytes 32K {}",
            if segments % 2 == 0 {
                "--preallocate"
            } else {
                ""
            }
        );
        let mut command = Command::new(BINARY);
        command
            .arg("write")
            .arg(&dir)
            .args(flags.split_whitespace())
            .args(["--flush-messages", "100"]);
        let child = command
            .stdin(fs::File::open(&input).unwrap())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        wait_until(|| dir.exists() && files(&dir, "log").len() >= segments);
        kill(child);
        write(&dir, &format!("--append {flags}"), "").exits(0);
        write(
            &dir,
            &format!("--append {flags}"),
            &log_bytes(&whole)[log_bytes(&dir).len()..],
        )
        .exits(0);
        assert!(
            named(&dir, &SEGMENT_FILES) == named(&whole, &SEGMENT_FILES),
            "killed in segment {segments}"
        );
        assert_sound(&dir);
    }
}

#[test]
fn a_torn_tail_is_cut_and_other_damage_is_refused() {
    let flags = "--append --generate 30 --batch-records 3 --segment-bytes 2K";
    type Edit = fn(&[PathBuf]);
    let edits: [(Edit, _); 5] = [
        (|logs| resize(&logs[1], size_of(&logs[1]) - 9), Some(57)),
        (|logs| resize(&logs[1], size_of(&logs[1]) + 5000), Some(60)),
        (|logs| flip(&logs[1], size_of(&logs[1]) - 9, 1), None),
        (|logs| flip(&logs[0], 100, 1), None),
        (|logs| resize(&logs[0], size_of(&logs[0]) - 9), None),
    ];
    for (edit, count) in edits {
        let (_scratch, dir) = new_partition();
        write(&dir, flags, "").exits(0);
        edit(&files(&dir, "log"));
        let (before, run) = (contents(&dir), write(&dir, flags, ""));
        if let Some(count) = count {
            assert!(run.exits(0).stderr.contains("cut off"));
            assert_eq!(records(&dir).len(), count);
            assert_sound(&dir);
        } else {
            assert_refused(run, "kdump salvage");
            assert!(contents(&dir) == before);
        }
    }
}

#[test]
fn a_preallocated_batch_that_lacks_only_its_last_page_is_torn() {
    let (_scratch, dir) = new_partition();
    write(&dir, "--generate 1 --keys 0 --record-bytes 4029", "").exits(0);
    let log = &files(&dir, "log")[0];
    assert_eq!(size_of(log), 4099);
    patch(log, 4096, &[0; 4096]);
    write(&dir, "--append", "").exits(0);
    assert_eq!(size_of(log), 0);
}

#[test]
fn out_of_room_it_keeps_whole_batches_and_says_how_far_it_got() {
    let ((scratch, dir), input) = (
        new_partition(),
        "{\"value\":\"a value of some length\"}\n".repeat(20_000),
    );
    fs::write(scratch.path().join("input"), input).unwrap();
    let script = r#"ulimit -f 200; exec "$0" write t-0 --json --segment-index-bytes 12K <input"#;
    let output = Command::new("sh")
        .args(["-c", script, BINARY])
        .current_dir(scratch.path())
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    let (run, kept) = (
        Run {
            status: output.status.code().unwrap(),
            stdout: output.stdout,
            stderr,
        },
        records(&dir).len(),
    );
    assert!((1..20_000).contains(&kept));
    assert_eq!(
        fields(&run.lines("summary"), &["records", "last_line"]),
        json!([[kept, kept]])
    );
    assert_refused(run, &format!("all up to line {kept} is kept"));
    assert_eq!(
        kdump!("rebuild-index", dir, "--json")
            .exits(0)
            .lines("summary")[0]["identical"],
        2
    );
}
