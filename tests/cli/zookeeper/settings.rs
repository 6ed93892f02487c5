//! A broker's settings from a properties file, an env file or the environment.

use std::fs;

use serde_json::{Value, json};

use super::{Site, pick};
use crate::clustering::Trio;
use crate::support::BINARY;

fn with_config(site: &Site, command: &str, text: &str) -> crate::support::Run {
    let file = site.scratch.path().join("settings");
    fs::write(&file, text).unwrap();
    site.run(command, &["--config", file.to_str().unwrap()])
}

#[test]
fn each_image_names_the_same_setting_in_its_own_way() {
    let site = Site::new();
    let cause = |text: &str| {
        let kept = with_config(&site, "stats", text).exits(0).lines("kept");
        let plain = kept.into_iter().find(|line| line["topic"] == "plain");
        plain.unwrap()["cause"].clone()
    };
    assert_eq!(cause("broker.id=1"), "within_retention");
    for text in [
        "log.cleanup.policy=compact",
        "\u{feff}KAFKA_LOG_CLEANUP_POLICY=compact\r\n\r\nTZ=UTC\r\n",
        "export KAFKA_CFG_LOG_CLEANUP_POLICY='compact'\nKAFKA_LOG_CLEANUP_POLICY=delete",
    ] {
        assert_eq!(cause(text), "active_segment", "{text}");
    }
}

#[test]
fn the_root_in_zookeeper_connect_chooses_the_cluster() {
    let site = Site::new();
    with_config(
        &site,
        "stats",
        "KAFKA_ZOOKEEPER_CONNECT=a:2181,b:2181/kafka",
    )
    .exits(0);
    let run = with_config(&site, "stats", "KAFKA_ZOOKEEPER_CONNECT=a:2181").exits(2);
    assert!(
        run.stderr
            .contains("has cluster BgKyxJApQZqB6OOKQ0oHeQ under /kafka/")
    );
}

#[test]
fn the_own_environment_gives_the_directories_and_the_node_id() {
    let site = Site::new();
    let verify = |id: &str| {
        let output = std::process::Command::new(BINARY)
            .args(["verify", "--env", "--json"])
            .env_clear()
            .env("KAFKA_LOG_DIRS", &site.broker)
            .env("KAFKA_BROKER_ID", id)
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        let mut lines = text
            .lines()
            .map(|it| serde_json::from_str::<Value>(it).unwrap());
        lines.find(|line| line["type"] == "broker").unwrap()["starts"].clone()
    };
    assert_eq!([verify("1"), verify("2")], [true, false]);
}

#[test]
fn each_configuration_goes_to_the_node_with_its_id() {
    let trio = Trio::stopped();
    let config = |name: &str, id: u32, more: &str| {
        let file = trio.scratch.path().join(name);
        fs::write(&file, format!("node.id={id}\n{more}")).unwrap();
        file
    };
    let one = config("one", 1, "log.cleanup.policy=compact");
    let two = config("two", 2, "");
    let nodes = trio.nodes();
    let stats = |first, second| {
        let topic = "--topic=wide.plain";
        kdump!(
            "stats", nodes[0], nodes[1], topic, "--config", first, "--config", second, "--json"
        )
    };
    let causes = pick(stats(&two, &one).exits(0).lines("kept"), &["cause"]);
    assert_ne!(causes[0], json!(["within_retention"]));
    assert_eq!(causes[1], json!(["within_retention"]));
    assert!(stats(&one, &one).exits(2).stderr.contains("the same node"));
    let stranger = config("stranger", 9, "");
    assert!(
        stats(&one, &stranger)
            .exits(2)
            .stderr
            .contains("for node 9")
    );
}
