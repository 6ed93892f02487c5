//! `kdump explain`, on what real brokers logged.

use std::fs;

use serde_json::Value;

use crate::support::{copy_of, fixture};

/// Each log of the fixture, after its heading.
fn logs() -> Vec<(String, String)> {
    let text = fs::read_to_string(fixture("pasted/logs.txt")).unwrap();
    let sections = text
        .split("=== ")
        .skip(1)
        .map(|it| it.split_once('\n').unwrap());
    sections
        .map(|(heading, log)| (heading.into(), log.into()))
        .collect()
}

fn log_of(heading: &str) -> String {
    logs()
        .into_iter()
        .find(|(it, _)| it.starts_with(heading))
        .unwrap()
        .1
}

fn cause(text: &str) -> Value {
    let run = kdump_with!(text; "explain", "-", "--json").exits(0);
    run.lines("cause").remove(0)
}

#[test]
fn it_names_the_fault_that_each_broker_was_started_on() {
    for (heading, log) in logs() {
        let (name, _) = heading.split_once(':').unwrap();
        if name == "nothing" {
            let run = kdump_with!(log; "explain", "-").exits(2);
            assert!(run.stderr.contains("The broker started"), "{}", run.stderr);
            continue;
        }
        let cause = cause(&log);
        assert_eq!(cause["name"], name, "{heading}");
        // Some faults stop a broker before it has named any directory.
        for dir in cause["log_dirs"].as_array().unwrap() {
            let dir = dir.as_str().unwrap();
            assert_eq!(
                dir.trim_end_matches('2'),
                "/var/lib/kafka/data",
                "{heading}"
            );
        }
    }
}

#[test]
fn each_command_that_it_prints_runs() {
    let (scratch, data) = copy_of("kraft");
    let config = scratch.path().join("server.properties");
    fs::write(&config, format!("log.dirs={}\n", data.display())).unwrap();
    let mut commands = std::collections::BTreeSet::new();
    for (_, log) in logs() {
        for cause in kdump_with!(log; "explain", "-", "--json").lines("cause") {
            commands.extend(cause["command"].as_str().map(String::from));
        }
    }
    for command in commands {
        let words = command.split(' ').skip(1).map(|word| match word {
            "server.properties" => config.as_os_str(),
            "kafka" => "0".as_ref(),
            _ if word == "LOG_DIR" || word.starts_with("/var/") => data.as_os_str(),
            _ => word.as_ref(),
        });
        let run = crate::support::run(&words.collect::<Vec<_>>(), &[]);
        assert!(run.status < 2, "{command}: {}", run.stderr);
    }
}

#[test]
fn a_line_a_file_and_a_containers_log_say_the_same() {
    let log = log_of("locked");
    let command = "  kdump verify /var/lib/kafka/data\n";
    let line = log
        .lines()
        .find(|it| it.contains("Failed to acquire"))
        .unwrap();
    assert!(kdump!("explain", line).exits(0).text().ends_with(command));
    assert!(
        kdump_with!(log; "explain")
            .exits(0)
            .text()
            .ends_with(command)
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    let prefixed: String = log
        .lines()
        .map(|it| format!("kafka-1  | {it}\r\n"))
        .collect();
    fs::write(&file, format!("\u{feff}{prefixed}")).unwrap();
    assert!(
        kdump!("explain", file.path())
            .exits(0)
            .text()
            .ends_with(command)
    );

    let as_json = serde_json::json!({"level": "ERROR", "stack_trace": log}).to_string();
    assert_eq!(cause(&as_json)["log_dirs"][0], "/var/lib/kafka/data");
}

#[test]
fn the_last_start_counts_and_an_earlier_cause_is_told() {
    let two_starts = log_of("disk-full") + &log_of("checkpoint");
    assert_eq!(cause(&two_starts)["name"], "checkpoint");
    let text = kdump_with!(two_starts; "explain", "-").text();
    assert!(
        text.contains("An earlier start") && text.contains("No space left"),
        "{text}"
    );
    assert_eq!(
        cause(&(log_of("locked") + &log_of("nothing")))["earlier"],
        true
    );
}

#[test]
fn what_it_does_not_know_gets_one_line() {
    let failure = "ERROR Exiting Kafka due to fatal exception\njava.lang.OddException: no\n";
    let run = kdump_with!(failure; "explain", "-").exits(2);
    assert!(
        run.stderr.contains("line 2: java.lang.OddException"),
        "{}",
        run.stderr
    );
    let noise = "java.io.FileNotFoundException: /opt/kafka/logs/server.log (Permission denied)";
    assert_eq!(kdump!("explain", noise).exits(2).stderr.lines().count(), 1);
    assert!(
        kdump!("explain", "torn-tial")
            .exits(2)
            .stderr
            .contains("torn-tail?")
    );
}

#[test]
fn a_path_in_the_text_stays_a_path_in_the_command() {
    let line = "Failed to acquire lock on file .lock in /data/$HOME&x. A Kafka instance";
    assert_eq!(cause(line)["command"], "kdump verify '/data/$HOME&x'");
}
