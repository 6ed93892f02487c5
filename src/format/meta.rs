//! The small files that say whose data this is: `partition.metadata`, `meta.properties` and
//! `quorum-state`. Also Java properties, which `server.properties` is too.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::checkpoint::{MalformedText, is_java_space, lines};
use crate::types::{NodeId, Position, Uuid};

fn bad(cause: impl Into<String>) -> MalformedText {
    MalformedText {
        position: Position::START,
        cause: cause.into(),
    }
}

/// The topic id in a `partition.metadata`.
pub fn parse_partition_metadata(text: &str) -> Result<Uuid, MalformedText> {
    fn value(line: &str) -> Option<&str> {
        line.split_once(':')
            .filter(|(_, value)| value.starts_with(is_java_space))
            .map(|(_, value)| value.trim_start_matches(is_java_space))
    }
    let mut lines = lines(text);
    let version = lines.next().ok_or_else(|| bad("it is empty"))?;
    value(version.text)
        .and_then(|n| n.parse::<u32>().ok())
        .ok_or_else(|| version.is_not("\"version: 0\""))?;
    let line = lines
        .next()
        .ok_or_else(|| bad("it ends before the topic id"))?;
    let id = value(line.text).and_then(|id| id.parse().ok());
    id.filter(|id| *id != Uuid::ZERO)
        .ok_or_else(|| line.is_not("\"topic_id: ID\""))
}

/// The text of a `partition.metadata`.
pub fn encode_partition_metadata(topic_id: Uuid) -> String {
    format!("version: 0\ntopic_id: {topic_id}")
}

/// The keys and values of a Java properties file.
pub type Properties = BTreeMap<String, String>;

/// Reads a properties file as Java does: in ISO-8859-1, and with the spaces that end a value.
pub fn parse_properties(bytes: &[u8]) -> Result<Properties, MalformedText> {
    // Java skips a comment unread. The library would refuse one such as `# C:\users` for its
    // escapes.
    let mut goes_on = false;
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| {
        let is_comment = !goes_on && matches!(line.trim_ascii_start(), [b'#' | b'!', ..]);
        let backslashes = line
            .iter()
            .rev()
            .skip_while(|byte| b"\r\n".contains(byte))
            .take_while(|byte| **byte == b'\\');
        goes_on = !is_comment && backslashes.count() % 2 == 1;
        !is_comment
    });
    // The library would change its encoding after a byte order mark at the start. Java does not.
    let mut text = vec![b'\n'];
    text.extend(lines.flatten());
    java_properties::read(&text[..])
        .map(Properties::from_iter)
        .map_err(|error| bad(error.to_string()))
}

/// Where a broker's cluster keeps its metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Kraft,
    Zookeeper,
}

/// The ids that tie a log directory to its node and its cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MetaProperties {
    pub mode: Mode,
    pub node_id: Option<NodeId>,
    pub cluster_id: Option<String>,
    pub directory_id: Option<Uuid>,
}

impl MetaProperties {
    /// The ids that can still be read from a file that Kafka refuses.
    pub fn remnants(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let lines = || {
            text.split(['\n', '\r', '\0', '\u{feff}'])
                .filter_map(|line| line.split_once('='))
        };
        let get = |wanted: &str| {
            lines()
                .find(|(key, _)| key.trim() == wanted)
                .map(|(_, value)| value.trim())
        };
        Self {
            mode: Mode::Kraft,
            node_id: get("node.id").and_then(|id| id.parse().ok()),
            cluster_id: get("cluster.id")
                .filter(|id| id.parse::<Uuid>().is_ok())
                .map(String::from),
            directory_id: get("directory.id").and_then(|id| id.parse().ok()),
        }
    }

    /// Reads a `meta.properties`, and refuses what Kafka refuses.
    pub fn parse(bytes: &[u8]) -> Result<Self, MalformedText> {
        fn get<T: std::str::FromStr>(
            properties: &Properties,
            key: &str,
        ) -> Result<Option<T>, MalformedText> {
            let parse = |value: &String| {
                value
                    .parse()
                    .map_err(|_| bad(format!("{key} cannot be {value:?}")))
            };
            properties.get(key).map(parse).transpose()
        }
        // To Java a BOM is part of the first line, which is a comment when Kafka wrote the file.
        if bytes
            .strip_prefix("\u{feff}".as_bytes())
            .is_some_and(|rest| !rest.starts_with(b"#"))
        {
            return Err(bad(
                "line 1 starts with a byte order mark (BOM), which hides its key",
            ));
        }
        let properties = parse_properties(bytes)?;
        let (mode, node_key) = match get(&properties, "version")? {
            None | Some(0) => (Mode::Zookeeper, "broker.id"),
            Some(1) => (Mode::Kraft, "node.id"),
            Some(version) => return Err(bad(format!("version {version} is unknown"))),
        };
        let meta = Self {
            mode,
            node_id: get(&properties, node_key)?,
            cluster_id: get(&properties, "cluster.id")?,
            directory_id: get(&properties, "directory.id")?,
        };
        let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        match (mode, meta.node_id, &meta.cluster_id) {
            (Mode::Kraft, None, _) => Err(bad("node.id is missing")),
            (Mode::Kraft, _, None) => Err(bad("cluster.id is missing")),
            (Mode::Zookeeper, None, None) if is_utf16 => Err(bad("it was saved as UTF-16")),
            (Mode::Zookeeper, None, None) => Err(bad("it has no version, broker.id or cluster.id")),
            _ => Ok(meta),
        }
    }
}

/// The three ids of a KRaft log directory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ids {
    pub node: NodeId,
    pub cluster: String,
    pub directory: Uuid,
}

impl Ids {
    /// Stands for the directory id that a release before 3.7 does not have.
    pub const NO_DIRECTORY: Uuid = Uuid::ZERO;

    /// The text of a `meta.properties` with these ids.
    pub fn encode(&self) -> String {
        let mut text = format!(
            "version=1\nnode.id={}\ncluster.id={}\n",
            self.node, self.cluster
        );
        if self.directory != Self::NO_DIRECTORY {
            text += &format!("directory.id={}\n", self.directory);
        }
        text
    }
}

/// Kafka reads the first line of a `quorum-state`, as JSON.
pub fn check_quorum_state(text: &str) -> Result<(), MalformedText> {
    let line = lines(text).next().ok_or_else(|| bad("it is empty"))?;
    let state: serde_json::Value =
        serde_json::from_str(line.text).map_err(|_| line.is_not("a JSON object"))?;
    let version = state["data_version"]
        .as_i64()
        .ok_or_else(|| bad("data_version is missing"))?;
    if !(0..=1).contains(&version) {
        return Err(bad(format!("data_version {version} is unknown")));
    }
    let missing = ["leaderId", "leaderEpoch", "votedId"]
        .into_iter()
        .find(|key| !state[key].is_i64());
    missing.map_or(Ok(()), |key| Err(bad(format!("{key} is missing"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn partition_metadata() {
        let id = Uuid([7; 16]);
        let text = encode_partition_metadata(id);
        assert_eq!(text.len(), 43);
        assert_eq!(
            parse_partition_metadata(&(text.replace('\n', "\r\n") + "\r\n")),
            Ok(id)
        );
        assert!((0..text.len()).all(|len| parse_partition_metadata(&text[..len]).is_err()));
        assert!(parse_partition_metadata(&encode_partition_metadata(Uuid::ZERO)).is_err());
    }

    #[test]
    fn meta_properties_in_utf16_are_refused_at_any_length() {
        let text = "\u{feff}version=1\nnode.id=3\ncluster.id=abc\n";
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = text.encode_utf16().flat_map(to_bytes).collect();
            for len in 2..=bytes.len() {
                let refusal = MetaProperties::parse(&bytes[..len]).unwrap_err();
                assert_eq!(refusal.cause, "it was saved as UTF-16");
            }
        }
    }

    #[test]
    fn meta_properties_of_both_modes() {
        let kraft = MetaProperties::parse(
            "\u{feff}#\r\nnode.id = 3\r\n\r\nversion=1\r\ncluster.id=abc\r\n".as_bytes(),
        )
        .unwrap();
        assert_eq!((kraft.mode, kraft.node_id), (Mode::Kraft, Some(NodeId(3))));
        assert_eq!(
            MetaProperties::parse("broker.id=1\n".as_bytes())
                .unwrap()
                .mode,
            Mode::Zookeeper
        );
        assert!(MetaProperties::parse("version=1\ncluster.id=abc\n".as_bytes()).is_err());
    }
}
