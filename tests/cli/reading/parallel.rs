//! Files large enough to be mapped and shared among threads.

use std::io::Read;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::craft::*;
use crate::support::{BINARY, flip, frames, patch, resize};

/// Every tenth value is a run of batches, whose offsets would fit the log.
fn large_log(random: &mut fastrand::Rng) -> Vec<u8> {
    log_of((0..3000).map(|offset| {
        match offset % 10 {
            0 => (1..random.i64(2..120))
                .flat_map(|ahead| batch(offset + 1 + ahead, b"false"))
                .collect(),
            _ => vec![
                b'a' + (offset % 26) as u8;
                if offset % 997 == 1 {
                    400_000
                } else {
                    random.usize(..600)
                }
            ],
        }
    }))
}

#[test]
fn the_output_is_the_same_however_the_file_is_read() {
    let (scratch, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(1));
    let log = put(&scratch, FIRST_LOG, &large_log(&mut random));
    let batches = frames(&log);
    for victims in [0, 40] {
        let mut sound: Vec<_> = (0..3000).collect();
        for number in (1..=victims).map(|step| step * 71) {
            let frame = batches[number];
            match number % 4 {
                0 => flip(&log, frame.position + 30, 1),
                1 => flip(&log, frame.position + 9, 0x40),
                2 => flip(&log, frame.position + frame.size - 1, 8),
                _ => patch(&log, frame.position, &vec![0; frame.size as usize]),
            }
            sound.retain(|offset| *offset != frame.first);
        }
        let read = |how: &str, threads: &str| {
            let runs = [
                kdump!("cat", log, "-f", "%o\n", how, threads),
                kdump!("dump", log, "--json", "--deep-iteration", how, threads),
            ];
            runs.map(|run| (run.status, run.stdout, run.stderr))
        };
        let want = read("--max-inflate-bytes=1M", "--threads=1");
        assert_eq!(
            want[0].1,
            sound
                .iter()
                .flat_map(|offset| format!("{offset}\n").into_bytes())
                .collect::<Vec<_>>()
        );
        assert_eq!(
            (want[0].0, want[0].2.lines().count()),
            (victims.min(1) as i32, victims)
        );
        for how in [
            ["--max-inflate-bytes=1M", "--threads=2"],
            ["--max-inflate-bytes=1M", "--threads=7"],
            ["--no-mmap", "--threads=3"],
        ] {
            assert!(read(how[0], how[1]) == want, "{how:?}");
        }
    }
}

/// Small batches reach `verify` in a compact form, which `--deep` does not use.
#[test]
fn verify_finds_the_same_in_a_run_of_small_batches_as_when_it_reads_each_whole() {
    let scratch = TempDir::new().unwrap();
    let log = put(&scratch, FIRST_LOG, &log_of(vec![[b'x'; 200]; 2000]));
    let victim = frames(&log)[1500].position;
    let findings = |how: &str| kdump!("verify", log, "--json", "--all", how).lines("finding");
    let sound = findings("--deep");
    for byte in victim..victim + 61 {
        flip(&log, byte, 4);
        let want = findings("--deep");
        assert_ne!(want, sound, "byte {}", byte - victim);
        for how in ["--threads=1", "--threads=3", "--no-mmap"] {
            assert_eq!(findings(how), want, "byte {} with {how}", byte - victim);
        }
        flip(&log, byte, 4);
    }
}

/// Started, and held up by its pipe well before the end of the file.
fn stalled(arguments: &[&str], log: &std::path::Path) -> Child {
    let mut command = Command::new(BINARY);
    let mut child = command
        .args(arguments)
        .arg(log)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0; 4096])
        .unwrap();
    child
}

#[test]
fn a_file_cut_during_a_dump_gives_a_message_and_no_false_damage() {
    let bytes = log_of(vec![[b'x'; 4000]; 6000]);
    for how in ["--threads=1", "--threads=3", "--no-mmap"] {
        let scratch = TempDir::new().unwrap();
        let log = put(&scratch, FIRST_LOG, &bytes);
        let child = stalled(&["dump", "--print-data-log", how], &log);
        resize(&log, 100_000);
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            (output.status.code(), stderr.lines().count()),
            (Some(2), 1),
            "{stderr}"
        );
        assert!(
            stderr.contains("changed while") && !output.stdout.contains(&0),
            "{stderr}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_the_run_in_silence() {
    let scratch = TempDir::new().unwrap();
    let log = put(&scratch, FIRST_LOG, &log_of(vec![[b'x'; 4000]; 1500]));
    for arguments in [
        &["cat"][..],
        &["cat", "--raw"],
        &["dump", "--print-data-log", "--json"],
        &["cat", "--format=table"],
    ] {
        let mut child = stalled(arguments, &log);
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), output.stderr),
            (Some(0), vec![]),
            "{arguments:?}"
        );
    }
}
