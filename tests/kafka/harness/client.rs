//! Kafka's Java clients, in one JVM that answers request after request (`java/Client.java`).

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Stdio};

use base64::Engine;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::{Process, Settings, command, wait_until};

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    ReadUncommitted,
    ReadCommitted,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Record {
    pub offset: i64,
    pub timestamp: i64,
    #[serde(deserialize_with = "bytes")]
    pub key: Option<Vec<u8>>,
    #[serde(deserialize_with = "bytes")]
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Header {
    pub key: String,
    #[serde(deserialize_with = "bytes")]
    pub value: Option<Vec<u8>>,
}

fn bytes<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<u8>>, D::Error> {
    Ok(Option::<String>::deserialize(from)?
        .map(|text| base64::prelude::BASE64_STANDARD.decode(text).unwrap()))
}

#[derive(Debug, Deserialize)]
pub struct Consumed {
    pub records: Vec<Record>,
    /// Where the consumer stood at the end, or when the error struck.
    pub position: i64,
    /// The end offset at this isolation level; -1 if the broker would not say.
    pub end: i64,
    /// The exception with its causes. 15 seconds without progress count as one.
    pub error: Option<String>,
}

/// Where a partition is, as a broker tells it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Placement {
    pub topic_id: String,
    pub leader: Option<u32>,
    pub replicas: Vec<u32>,
    pub isr: Vec<u32>,
}

pub struct Client {
    process: Process,
    answers: BufReader<ChildStdout>,
}

impl Client {
    pub(super) fn connect(bootstrap: &str) -> Self {
        let mut command = command("Client");
        let mut child = command
            .arg(bootstrap)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            answers: BufReader::new(child.stdout.take().unwrap()),
            process: Process(child),
        }
    }

    #[track_caller]
    fn ask<T: DeserializeOwned>(&mut self, request: Value, settings: Settings) -> T {
        match self.try_ask(request, settings) {
            Ok(answer) => answer,
            Err(failure) => panic!("{failure}"),
        }
    }

    fn try_ask<T: DeserializeOwned>(
        &mut self,
        mut request: Value,
        settings: Settings,
    ) -> Result<T, String> {
        request["settings"] = settings.iter().copied().collect();
        self.process
            .0
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{request}\n").as_bytes())
            .unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let mut reply: Value = serde_json::from_str(&line).expect("the client ended");
        if let Some(failure) = reply["failure"].as_str() {
            return Err(format!("{} {}: {failure}", request["do"], request["topic"]));
        }
        Ok(serde_json::from_value(reply["answer"].take()).unwrap())
    }

    /// Creates a topic, waits for its logs, and gives its id.
    #[track_caller]
    pub fn create(&mut self, topic: &str, partitions: u32, settings: Settings) -> String {
        self.ask(
            json!({"do": "create", "topic": topic, "partitions": partitions}),
            settings,
        )
    }

    /// Sends `{"key": text, "value": text, "timestamp": ms}` (each optional) and gives the offsets.
    /// `"flush"` among them ends a batch; with a `transactional.id`, `"commit"` and `"abort"` end a transaction,
    /// and one that is not ended stays open.
    #[track_caller]
    pub fn produce(
        &mut self,
        topic: &str,
        partition: u32,
        records: &[Value],
        settings: Settings,
    ) -> Vec<i64> {
        self.ask(
            json!({"do": "produce", "topic": topic, "partition": partition, "records": records}),
            settings,
        )
    }

    /// Sends values of 100 bytes under `key-0`, `key-1`... in the background, until `stop_stream`.
    #[track_caller]
    pub fn stream(&mut self, topic: &str, keys: u32, per_second: u32, settings: Settings) {
        self.ask::<bool>(
            json!({"do": "stream", "topic": topic, "keys": keys, "per_second": per_second}),
            settings,
        );
    }

    /// Gives the number of records that were acknowledged.
    #[track_caller]
    pub fn stop_stream(&mut self) -> u64 {
        self.ask(json!({"do": "stop-stream"}), &[])
    }

    /// Reads from an offset, or from the earliest, to the end or the first error.
    #[track_caller]
    pub fn consume(
        &mut self,
        topic: &str,
        partition: u32,
        from: Option<i64>,
        isolation: Isolation,
    ) -> Consumed {
        let request =
            json!({"do": "consume", "topic": topic, "partition": partition, "from": from});
        self.ask(
            request,
            &[("isolation.level", json!(isolation).as_str().unwrap())],
        )
    }

    /// The first offset at or after each timestamp.
    #[track_caller]
    pub fn offsets_for_times(
        &mut self,
        topic: &str,
        partition: u32,
        timestamps: &[i64],
    ) -> Vec<Option<i64>> {
        self.ask(json!({"do": "offsets", "topic": topic, "partition": partition, "timestamps": timestamps}), &[])
    }

    #[track_caller]
    pub fn earliest(&mut self, topic: &str, partition: u32) -> i64 {
        self.offsets_for_times(topic, partition, &[-2])[0].unwrap()
    }

    /// The high watermark, or for `ReadCommitted` the last stable offset.
    #[track_caller]
    pub fn latest(&mut self, topic: &str, partition: u32, isolation: Isolation) -> i64 {
        let request =
            json!({"do": "offsets", "topic": topic, "partition": partition, "timestamps": [-1]});
        self.ask::<[i64; 1]>(
            request,
            &[("isolation.level", json!(isolation).as_str().unwrap())],
        )[0]
    }

    /// A group's committed offsets, by `topic-partition`.
    #[track_caller]
    pub fn committed(&mut self, group: &str) -> BTreeMap<String, i64> {
        self.ask(json!({"do": "committed", "group": group}), &[])
    }

    /// As `create`, with so many replicas of each partition.
    #[track_caller]
    pub fn create_replicated(
        &mut self,
        topic: &str,
        partitions: u32,
        replicas: u32,
        settings: Settings,
    ) -> String {
        let request =
            json!({"do": "create", "topic": topic, "partitions": partitions, "replicas": replicas});
        self.ask(request, settings)
    }

    /// Commits an offset for a group that has no members.
    #[track_caller]
    pub fn commit(&mut self, group: &str, topic: &str, partition: u32, offset: i64) {
        let request = json!({"do": "commit", "group": group, "topic": topic, "partition": partition, "offset": offset});
        self.ask::<bool>(request, &[]);
    }

    /// Every partition by `topic-partition`, those of the internal topics too.
    #[track_caller]
    pub fn partitions(&mut self) -> BTreeMap<String, Placement> {
        self.ask(json!({"do": "partitions"}), &[])
    }

    /// Waits until every partition passes the check.
    #[track_caller]
    pub fn wait_for_partitions(&mut self, what: &str, check: impl Fn(&Placement) -> bool) {
        wait_until(what, || {
            let answer =
                self.try_ask::<BTreeMap<String, Placement>>(json!({"do": "partitions"}), &[]);
            answer.is_ok_and(|partitions| partitions.values().all(&check))
        });
    }

    /// Waits until every partition has a leader, and all of its replicas are in sync.
    #[track_caller]
    pub fn wait_in_sync(&mut self) {
        self.wait_for_partitions("all replicas are in sync", |it| {
            it.leader.is_some() && it.isr.len() == it.replicas.len()
        });
    }

    /// The settings that were set on the topic itself.
    #[track_caller]
    pub fn settings(&mut self, topic: &str) -> BTreeMap<String, String> {
        self.ask(json!({"do": "settings", "topic": topic}), &[])
    }

    /// Makes a node the leader of a partition, so that `consume` then reads that node's replica.
    #[track_caller]
    pub fn lead(&mut self, topic: &str, partition: u32, node: u32) {
        let request = json!({"do": "lead", "topic": topic, "partition": partition, "node": node});
        wait_until("the node leads", || {
            self.try_ask(request.clone(), &[]) == Ok(true)
        });
    }

    /// Adds a SCRAM user, and an ACL that lets it write to one topic.
    #[track_caller]
    pub fn add_user(&mut self, user: &str, password: &str, topic: &str) {
        let request = json!({"do": "add-user", "user": user, "password": password, "topic": topic});
        self.ask::<bool>(request, &[]);
    }

    /// Sends one record to partition 0 as a SCRAM user, through a listener that asks for one.
    pub fn produce_as(
        &mut self,
        address: &str,
        user: &str,
        password: &str,
        topic: &str,
    ) -> Result<Vec<i64>, String> {
        let module = "org.apache.kafka.common.security.scram.ScramLoginModule";
        let login = format!(r#"{module} required username="{user}" password="{password}";"#);
        let settings = [
            ("bootstrap.servers", address),
            ("security.protocol", "SASL_PLAINTEXT"),
            ("sasl.mechanism", "SCRAM-SHA-256"),
            ("sasl.jaas.config", &login),
        ];
        let records = [json!({"value": user})];
        self.try_ask(
            json!({"do": "produce", "topic": topic, "partition": 0, "records": records}),
            &settings,
        )
    }
}
