//! Every directory in some paths that holds records: each replica, and those that a broker has set
//! aside or is about to delete.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regex::Regex;

use crate::error::{Error, Result};
use crate::format::names::DirName;
use crate::log::Reading;
use crate::log::discover::{Discovery, Selection, discover};
use crate::log::log_dir::LogDir;
use crate::log::partition::Partition;
use crate::state::Brokers;
use crate::store::parent_of;

/// Patterns for topics' names, as a shell has them for files. One that starts with `!` excludes.
#[derive(Debug, Default)]
pub struct TopicGlobs {
    included: Vec<Regex>,
    excluded: Vec<Regex>,
}

impl TopicGlobs {
    /// Whether it has a character that no topic's name may have, and that a glob gives a meaning.
    pub fn is_glob(text: &str) -> bool {
        text.contains(['*', '?', '[', '{', '!'])
    }

    /// It fails if one of the globs is not well formed.
    pub fn new(globs: &[String]) -> Result<Self> {
        let mut all = Self::default();
        for glob in globs {
            match glob.strip_prefix('!') {
                Some(rest) => all.excluded.push(regex_of(rest)?),
                None => all.included.push(regex_of(glob)?),
            }
        }
        Ok(all)
    }

    fn takes(&self, topic: Option<&str>) -> bool {
        let matches = |glob: &Regex| topic.is_some_and(|topic| glob.is_match(topic));
        let is_included = self.included.is_empty() || self.included.iter().any(matches);
        is_included && !self.excluded.iter().any(matches)
    }
}

fn regex_of(glob: &str) -> Result<Regex> {
    let mut text = String::new();
    for character in glob.chars() {
        match character {
            '*' => text += ".*",
            '?' => text += ".",
            '{' => text += "(?:",
            ',' => text += "|",
            '}' => text += ")",
            '!' if text.ends_with('[') => text += "^",
            '[' | ']' | '-' => text.push(character),
            _ => text += &regex::escape(&character.to_string()),
        }
    }
    Regex::new(&format!("^(?:{text})$")).map_err(|_| {
        Error::Worded(format!(
            "The glob '{glob}' has a bracket that is not closed, or a range that runs backwards."
        ))
    })
}

/// The directories to search.
pub struct Copies {
    /// Those that brokers serve come first.
    pub partitions: Vec<Partition>,
    /// What could not be listed. The rest is still good.
    pub errors: Vec<Error>,
}

impl Copies {
    /// Finds the chosen partitions under the paths, and the directories that await deletion.
    pub fn find(
        paths: &[PathBuf],
        selection: &Selection,
        globs: &TopicGlobs,
        reading: &Reading,
    ) -> Self {
        let mut found = discover(paths, selection, reading);
        crate::state::remote::attach(&mut found, selection, reading);
        let set_aside = set_aside(&mut found, paths, selection, reading);
        if set_aside.is_empty() {
            found.errors.extend(found.check_match(selection).err());
        }
        let brokers = Brokers::join(found, false, None, reading);
        let mut copies = Self {
            partitions: Vec::new(),
            errors: brokers.errors,
        };
        for broker in brokers.all {
            for log_dir in &broker.node.log_dirs {
                copies.errors.extend(log_dir.unusable_checkpoints());
            }
            let served = broker.partitions.into_iter().map(Partition::with_remote);
            copies.partitions.extend(served);
        }
        copies.partitions.extend(set_aside);
        let before = copies.partitions.len();
        copies.partitions.retain(|copy| globs.takes(copy.topic()));
        if before > 0 && copies.partitions.is_empty() {
            let message = "No topic here matches the glob. `kdump ls` lists the topics.";
            copies.errors.push(Error::Worded(message.into()));
        }
        copies
    }
}

/// The directories that discovery passes over, because no broker serves them.
fn set_aside(
    found: &mut Discovery,
    paths: &[PathBuf],
    selection: &Selection,
    reading: &Reading,
) -> Vec<Partition> {
    let mut dirs: Vec<(PathBuf, Option<Arc<LogDir>>)> = Vec::new();
    for whole in &found.log_dirs {
        for dir in &whole.dirs {
            let name = dir.to_str().and_then(DirName::parse);
            let is_served = name.is_some_and(|name| name.is_current());
            // That one is the file system's own, and only root can read it.
            if !is_served && dir != "lost+found" {
                dirs.push((whole.log_dir.path.join(dir), Some(whole.log_dir.clone())));
            }
        }
    }
    for folder in plain_folders(found, paths) {
        // Discovery has listed it already, and has reported a failure to.
        for dir in reading.store.list(&folder).unwrap_or_default().dirs {
            let name = dir.to_str().and_then(DirName::parse);
            if name.is_some_and(|name| !name.is_current()) {
                dirs.push((folder.join(dir), None));
            }
        }
    }
    let mut partitions = Vec::new();
    for (dir, log_dir) in dirs {
        let name = dir
            .file_name()
            .and_then(|name| DirName::parse(name.to_str()?));
        if paths.contains(&dir) || !selection.takes(name.as_ref().map(|name| &name.partition)) {
            continue;
        }
        match Partition::read(&dir, log_dir, reading) {
            Ok(partition) if partition.segments.is_empty() && name.is_none() => {}
            Ok(partition) => partitions.push(partition),
            // A running broker has deleted it just now.
            Err(error) if error.is_not_found() => {}
            Err(error) => found.errors.push(error),
        }
    }
    partitions
}

/// The folders within `paths` that hold partitions and are not log directories.
fn plain_folders(found: &Discovery, paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    let is_within = |folder: &Path| paths.iter().any(|path| folder.starts_with(path));
    let mut folders = BTreeSet::new();
    for partition in &found.partitions {
        let is_loose = partition.log_dir.is_none() && !partition.is_only_remote();
        if is_loose && !paths.contains(&partition.dir) && is_within(&parent_of(&partition.dir)) {
            folders.insert(parent_of(&partition.dir));
        }
    }
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_include_and_exclude() {
        let globs = ["{orders,pay}.*", "log-[!a-c]?", "!*.old"].map(String::from);
        let globs = TopicGlobs::new(&globs).unwrap();
        for topic in ["orders.eu", "pay.", "log-d1"] {
            assert!(globs.takes(Some(topic)), "{topic}");
        }
        for topic in ["ordersxeu", "orders.old", "log-a1", "log-d"] {
            assert!(!globs.takes(Some(topic)), "{topic}");
        }
    }
}
