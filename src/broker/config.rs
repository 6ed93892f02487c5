//! A broker's `server.properties`.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::format::meta::{Properties, parse_properties};
use crate::store::Store;
use crate::types::NodeId;

#[derive(Debug)]
pub struct ServerConfig {
    pub path: PathBuf,
    /// The values are trimmed, as Kafka trims its settings.
    pub properties: Properties,
}

impl ServerConfig {
    pub fn read(path: &Path, store: &Store) -> Result<Self> {
        let bytes = store.read_whole(path)?;
        if bytes.contains(&0) {
            return Err(Error::refused(path, "Kafka cannot read this file: it holds zero bytes, as UTF-16 does"));
        }
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let mut properties = parse_properties(text).map_err(|malformed| Error::refused(path, malformed.cause))?;
        properties.values_mut().for_each(|value| *value = value.trim().into());
        Ok(Self { path: path.into(), properties })
    }

    /// The value of the first of these keys that is set.
    fn get(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.properties.get(*key)).map(String::as_str)
    }

    pub fn is_kraft(&self) -> bool {
        self.get(&["process.roles"]).is_some_and(|roles| !roles.is_empty())
    }

    pub fn node_id(&self) -> Option<NodeId> {
        self.get(&["node.id", "broker.id"])?.parse().ok().filter(|id: &NodeId| id.0 >= 0)
    }

    pub fn data_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let listed = self.get(&["log.dirs", "log.dir"]).unwrap_or_default();
        listed.split(',').map(str::trim).filter(|dir| !dir.is_empty()).map(PathBuf::from)
    }

    pub fn metadata_dir(&self) -> Option<PathBuf> {
        self.get(&["metadata.log.dir"]).map(PathBuf::from).or_else(|| self.data_dirs().next())
    }

    pub fn log_dirs(&self) -> Result<Vec<PathBuf>> {
        let mut dirs: Vec<_> = self.data_dirs().collect();
        dirs.extend(self.metadata_dir().filter(|dir| !dirs.contains(dir)));
        if dirs.is_empty() {
            return Err(Error::refused(&self.path, "the configuration has no log.dirs; name the directories"));
        }
        Ok(dirs)
    }
}
