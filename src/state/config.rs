//! A broker's `server.properties`.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::format::meta::{Properties, parse_properties};
use crate::rules::limits::is_placeholder;
use crate::store::Store;
use crate::types::NodeId;

#[derive(Debug)]
pub struct ServerConfig {
    pub path: PathBuf,
    /// The values are trimmed, as Kafka trims its settings.
    pub properties: Properties,
    /// Whether a byte order mark stands before the first key. To Java it is a part of that key.
    pub hides_first_key: bool,
}

impl ServerConfig {
    pub fn read(path: &Path, store: &Store) -> Result<Self> {
        Self::parse(path, &store.read_whole(path)?)
    }

    /// `bytes` are the content of the file at `path`.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        if bytes.contains(&0) {
            return Err(Error::refused(
                path,
                "Kafka cannot read this file: it holds zero bytes, as UTF-16 does",
            ));
        }
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let mut properties =
            parse_properties(text).map_err(|malformed| Error::refused(path, malformed.cause))?;
        properties
            .values_mut()
            .for_each(|value| *value = value.trim().into());
        let hides_first_key =
            text.len() < bytes.len() && text.first().is_some_and(u8::is_ascii_alphabetic);
        Ok(Self {
            path: path.into(),
            properties,
            hides_first_key,
        })
    }

    /// The value of the first of these keys that is set.
    fn get(&self, keys: &[&str]) -> Option<&str> {
        keys.iter()
            .find_map(|key| self.properties.get(*key))
            .map(String::as_str)
    }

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

    /// The ids in `controller.quorum.voters`, which are none if it is not set. `None` if they cannot be known.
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

    pub fn node_id(&self) -> Option<NodeId> {
        self.get(&["node.id", "broker.id"])?
            .parse()
            .ok()
            .filter(|id: &NodeId| id.0 >= 0)
    }

    pub fn data_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let listed = self.get(&["log.dirs", "log.dir"]).unwrap_or_default();
        listed
            .split(',')
            .map(str::trim)
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from)
    }

    pub fn metadata_dir(&self) -> Option<PathBuf> {
        self.get(&["metadata.log.dir"])
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from)
            .or_else(|| self.data_dirs().next())
    }

    pub fn log_dirs(&self) -> Result<Vec<PathBuf>> {
        let mut dirs: Vec<_> = self.data_dirs().collect();
        dirs.extend(self.metadata_dir().filter(|dir| !dirs.contains(dir)));
        if dirs.is_empty() {
            return Err(Error::refused(
                &self.path,
                "the configuration has no log.dirs; name the directories",
            ));
        }
        if let Some(unknown) = dirs
            .iter()
            .find(|dir| is_placeholder(&dir.to_string_lossy()))
        {
            let reason = format!(
                "kdump cannot know what {} stands for; name the directories",
                unknown.display()
            );
            return Err(Error::refused(&self.path, reason));
        }
        Ok(dirs)
    }
}
