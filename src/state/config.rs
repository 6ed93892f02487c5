//! A broker's settings: its `server.properties`, or the environment of its container.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::environment::{Environment, Variables, parse_env_file};
use crate::error::{Error, Result};
use crate::format::meta::{Properties, parse_properties};
use crate::rules::limits::is_placeholder;
use crate::store::Store;
use crate::types::NodeId;

/// What stands for a path where the settings come from kdump's own environment.
const OWN_ENVIRONMENT: &str = "environment";

/// The settings of one node.
#[derive(Clone, Debug, Default)]
pub struct ServerConfig {
    pub path: PathBuf,
    /// The values are trimmed, as Kafka trims its settings.
    pub properties: Properties,
    /// Whether a byte order mark stands before the first key. To Java it is a part of that key.
    pub hides_first_key: bool,
    /// The environment variable of each setting that came from one.
    variables: BTreeMap<String, String>,
    /// The variable that holds the cluster id, and the id.
    cluster_id: Option<(String, String)>,
}

impl ServerConfig {
    /// Reads a properties file or an env file.
    pub fn read(path: &Path, store: &Store) -> Result<Self> {
        Self::parse(path, &store.read_whole(path)?)
    }

    /// `bytes` are the content of the file at `path`.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        if bytes.contains(&0) {
            let reason = "Kafka cannot read this file: it holds zero bytes, as UTF-16 does.";
            return Err(Error::refused(path, reason));
        }
        let mut config = Self {
            path: path.into(),
            ..Self::default()
        };
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if let Some(variables) = parse_env_file(&String::from_utf8_lossy(text)) {
            config.add(Environment::of(&variables));
            return Ok(config);
        }
        let properties = parse_properties(text).map_err(|bad| Error::refused(path, bad.cause))?;
        for (key, value) in properties {
            config.properties.insert(key, value.trim().into());
        }
        let has_mark = text.len() < bytes.len();
        config.hides_first_key = has_mark && text.first().is_some_and(u8::is_ascii_alphabetic);
        Ok(config)
    }

    /// The settings in these variables, on top of those in a file if there is one.
    pub fn of_environment(variables: &Variables, file: Option<Self>) -> Result<Self> {
        let path = Path::new(OWN_ENVIRONMENT);
        let environment = Environment::of(variables);
        if environment.properties.is_empty() {
            let reason = "No variable starts with KAFKA_. Run kdump in the broker's container, or \
                give its env file with --config.";
            return Err(Error::refused(path, reason));
        }
        let mut config = file.unwrap_or(Self {
            path: path.into(),
            ..Self::default()
        });
        config.add(environment);
        Ok(config)
    }

    fn add(&mut self, environment: Environment) {
        self.properties.extend(environment.properties);
        self.variables.extend(environment.names);
        self.cluster_id = environment.cluster_id.or(self.cluster_id.take());
    }

    /// What the user wrote for a setting: its variable if it came from one, or else its key.
    pub fn name_of<'a>(&'a self, key: &'a str) -> &'a str {
        self.variables.get(key).map_or(key, String::as_str)
    }

    /// The variable with which a container formats its KRaft directories, and the id in it.
    pub fn cluster_id(&self) -> Option<(&str, &str)> {
        let (variable, id) = self.cluster_id.as_ref()?;
        if !self.is_kraft() || is_placeholder(id) {
            return None;
        }
        Some((variable, id))
    }

    /// The path at the end of `zookeeper.connect`, which is empty if it has none.
    pub fn zookeeper_root(&self) -> Option<&str> {
        let servers = self.get(&["zookeeper.connect"])?;
        if is_placeholder(servers) {
            return None;
        }
        let start = servers.find('/').unwrap_or(servers.len());
        Some(servers[start..].trim_end_matches('/'))
    }

    /// The value of the first of these keys that is set.
    fn get(&self, keys: &[&str]) -> Option<&str> {
        keys.iter()
            .find_map(|key| self.properties.get(*key))
            .map(String::as_str)
    }

    /// Whether it gives the node a KRaft role.
    pub fn is_kraft(&self) -> bool {
        self.get(&["process.roles"])
            .is_some_and(|roles| !roles.is_empty())
    }

    /// Whether it is for a broker under ZooKeeper, which may be in a migration to KRaft.
    pub fn is_zookeeper(&self) -> bool {
        !self.is_kraft() && self.get(&["zookeeper.connect"]).is_some()
    }

    /// Whether `process.roles` has this role. `None` if it is not set, or comes from elsewhere.
    pub fn has_role(&self, role: &str) -> Option<bool> {
        let roles = self
            .get(&["process.roles"])
            .filter(|roles| !roles.is_empty() && !is_placeholder(roles))?;
        Some(roles.split(',').any(|listed| listed.trim() == role))
    }

    /// The ids in `controller.quorum.voters`, which are none if it is not set. `None` if they
    /// cannot be known.
    pub fn static_voters(&self) -> Option<Vec<NodeId>> {
        let listed = self
            .get(&["controller.quorum.voters"])
            .unwrap_or_default()
            .split(',')
            .map(str::trim);
        listed
            .filter(|voter| !voter.is_empty())
            .map(|voter| voter.split_once('@')?.0.parse().ok())
            .collect()
    }

    /// Whether it names more than one controller, so that a controller has others to fetch from.
    pub fn names_other_controllers(&self) -> bool {
        let lists = [
            "controller.quorum.voters",
            "controller.quorum.bootstrap.servers",
        ]
        .map(|key| self.get(&[key]));
        lists
            .into_iter()
            .flatten()
            .any(|list| list.trim_end_matches(',').contains(',') || is_placeholder(list))
    }

    /// `None` if it is not set, or is left for ZooKeeper to choose.
    pub fn node_id(&self) -> Option<NodeId> {
        self.get(&["node.id", "broker.id"])?
            .parse()
            .ok()
            .filter(|id: &NodeId| id.0 >= 0)
    }

    /// The directories for topics.
    pub fn data_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let listed = self.get(&["log.dirs", "log.dir"]).unwrap_or_default();
        listed
            .split(',')
            .map(str::trim)
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from)
    }

    /// The directory for the metadata log.
    pub fn metadata_dir(&self) -> Option<PathBuf> {
        self.get(&["metadata.log.dir"])
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from)
            .or_else(|| self.data_dirs().next())
    }

    /// All of its directories, or why they are not known.
    pub fn log_dirs(&self) -> Result<Vec<PathBuf>> {
        let mut dirs: Vec<_> = self.data_dirs().collect();
        if let Some(dir) = self.metadata_dir()
            && !dirs.contains(&dir)
        {
            dirs.push(dir);
        }
        if dirs.is_empty() {
            return Err(Error::refused(
                &self.path,
                "The configuration has no log.dirs. Name the directories.",
            ));
        }
        if let Some(unknown) = dirs
            .iter()
            .find(|dir| is_placeholder(&dir.to_string_lossy()))
        {
            let reason = format!(
                "kdump cannot know what {} stands for. Name the directories.",
                unknown.display()
            );
            return Err(Error::refused(&self.path, reason));
        }
        Ok(dirs)
    }
}
