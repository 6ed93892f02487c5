//! The fleet's nightly check, with the commands of the units in `deploy/`.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::clustering::Trio;
use crate::support::{BINARY, copy_tree, files, flip};

/// Runs the shell command of a unit, as systemd would with these settings.
fn run_unit(name: &str, settings: &[(&str, &Path)]) -> i32 {
    let unit = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("deploy")
        .join(name);
    let text = fs::read_to_string(unit).unwrap();
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut statuses = Vec::new();
    for line in text.lines().filter(|line| line.starts_with("Exec")) {
        let script = line.split('\'').nth(1).unwrap().replace("$$", "$");
        let mut command = Command::new("sh");
        command.args(["-c", &script]).env("PATH", &path);
        statuses.push(
            command
                .envs(settings.iter().copied())
                .output()
                .unwrap()
                .status,
        );
    }
    statuses[0].code().unwrap()
}

#[test]
fn the_metrics_of_a_fleet_name_the_replica_at_fault() {
    let trio = Trio::stopped();
    trio.alter(3);
    let scratch = trio.scratch.path();
    let digests = scratch.join("digests");
    fs::create_dir(&digests).unwrap();
    for id in [1, 2, 3] {
        let config = scratch.join("server.properties");
        let text = format!(
            "node.id={id}\nlog.dirs={}\nprocess.roles=broker,controller\n\
             controller.listener.names=CONTROLLER\n\
             controller.quorum.voters=1@127.0.0.1:1,2@127.0.0.1:2,3@127.0.0.1:3\n",
            trio.node(id).display()
        );
        fs::write(&config, text).unwrap();
        let digest = digests.join(format!("kafka{id}.kdump"));
        let settings = [("CONFIG", config.as_path()), ("DIGEST", &digest)];
        assert_eq!(run_unit("kdump-digest.service", &settings), 0);
    }
    let metrics = scratch.join("kdump.prom");
    let settings = [
        ("DIGESTS", digests.as_path()),
        ("METRICS", &metrics),
        ("RUNTIME_DIRECTORY", scratch),
    ];
    assert_eq!(run_unit("kdump-compare.service", &settings), 1);
    let text = fs::read_to_string(metrics).unwrap();
    let fault = r#"kdump_verify_partition_findings{code="replicas-differ",node="3",partition="0",severity="error",topic="wide.plain"} 1"#;
    assert!(text.contains(fault), "{text}");
    assert_eq!(
        text.matches("\nkdump_verify_node_checked_timestamp_seconds{")
            .count(),
        3
    );
}

#[test]
fn a_check_that_cannot_run_says_so_in_its_metrics() {
    let scratch = tempfile::tempdir().unwrap();
    let metrics = scratch.path().join("kdump.prom");
    let absent = scratch.path().join("absent");
    let settings = [
        ("CONFIG", absent.as_path()),
        ("DIGESTS", &absent),
        ("METRICS", &metrics),
        ("RUNTIME_DIRECTORY", scratch.path()),
    ];
    for unit in ["kdump-verify.service", "kdump-compare.service"] {
        assert_eq!(run_unit(unit, &settings), 2);
        let text = fs::read_to_string(&metrics).unwrap();
        assert!(text.contains("\nkdump_verify_complete 0\n"), "{text}");
        fs::remove_file(&metrics).unwrap();
    }
}

#[test]
fn only_so_many_replicas_are_named() {
    let scratch = tempfile::tempdir().unwrap();
    let first = scratch.path().join("t-0");
    kdump!("write", first, "--generate", "30", "--batch-records", "10").exits(0);
    flip(&files(&first, "log")[0], 100, 1);
    for number in 1..130 {
        copy_tree(&first, &scratch.path().join(format!("t-{number}")));
    }
    let text = kdump!("verify", scratch.path(), "--format", "prometheus")
        .exits(1)
        .text();
    assert_eq!(
        text.matches("\nkdump_verify_partition_findings{").count(),
        100
    );
    assert!(text.contains("\nkdump_verify_partition_findings_left_out 30\n"));
}
