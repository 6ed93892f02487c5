//! The files that the broker's user cannot open.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::format::names::DirName;
use crate::log::discover::WholeLogDir;
use crate::problem::{Kind, Problem};
use crate::rules::permissions;
use crate::store::{Owner, Store};

/// The user that a broker runs as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub id: u32,
    /// The first is the one that new files get.
    pub groups: Vec<u32>,
}

/// The lines of `/etc/passwd` or `/etc/group`, in their fields. A container may have neither file.
fn accounts(file: &str, store: &Store) -> Vec<Vec<String>> {
    let bytes = store.read_whole(Path::new(file)).unwrap_or_default();
    let lines = String::from_utf8_lossy(&bytes)
        .lines()
        .map(|line| line.split(':').map(String::from).collect())
        .collect::<Vec<Vec<_>>>();
    lines
        .into_iter()
        .filter(|fields| fields.len() >= 4)
        .collect()
}

impl User {
    /// A name or a number, and perhaps a group after a colon, as `chown` takes them.
    pub fn named(text: &str, store: &Store) -> Result<Self> {
        let (user, group) = text
            .split_once(':')
            .map_or((text, None), |(user, group)| (user, Some(group)));
        let number = |name: &str, file| {
            let listed = || {
                accounts(file, store)
                    .into_iter()
                    .find(|fields| fields[0] == name)?[2]
                    .parse()
                    .ok()
            };
            let unknown = || {
                Error::Worded(format!(
                    "--user {name} is not in {file}. Give its number, such as 1000:1000."
                ))
            };
            name.parse().ok().or_else(listed).ok_or_else(unknown)
        };
        Ok(Self::with_groups(
            number(user, "/etc/passwd")?,
            group.map(|group| number(group, "/etc/group")).transpose()?,
            store,
        ))
    }

    fn with_groups(id: u32, group: Option<u32>, store: &Store) -> Self {
        let account = accounts("/etc/passwd", store)
            .into_iter()
            .find(|fields| fields[2].parse() == Ok(id));
        let is_member = |fields: &Vec<String>| {
            account
                .as_ref()
                .is_some_and(|own| fields[3].split(',').any(|name| name == own[0]))
        };
        let others = accounts("/etc/group", store)
            .into_iter()
            .filter(is_member)
            .filter_map(|fields| fields[2].parse().ok());
        let own = account.as_ref().and_then(|fields| fields[3].parse().ok());
        Self {
            id,
            groups: group.into_iter().chain(own).chain(others).collect(),
        }
    }

    /// The user that `--user` names, or else the owner of the log directory. `None` where there is
    /// nothing to check, because root may open anything or the store knows no owners.
    pub fn of(log_dir: &Path, named: Option<&Self>, store: &Store) -> Option<Self> {
        let owner = store.stat(log_dir).ok()?.owner?;
        match named {
            Some(user) if user.id != 0 => Some(user.clone()),
            None if owner.user != 0 => {
                Some(Self::with_groups(owner.user, Some(owner.group), store))
            }
            _ => None,
        }
    }

    fn may(&self, needed: u32, owner: Owner) -> bool {
        let shift = if owner.user == self.id {
            6
        } else if self.groups.contains(&owner.group) {
            3
        } else {
            0
        };
        (owner.mode >> shift) & needed == needed
    }

    /// A directory, and the files in it, that this user cannot use as a broker must. Each comes
    /// with the owner and mode that would do.
    pub fn denied_in(&self, dir: &Path, is_log_dir: bool, store: &Store) -> Vec<(PathBuf, Owner)> {
        let files = store
            .list(dir)
            .unwrap_or_default()
            .files
            .into_iter()
            .filter_map(|file| {
                let name = file.to_string_lossy();
                let needed = if is_log_dir {
                    permissions::for_log_dir_file(&name)?
                } else {
                    permissions::for_partition_file(&name)
                };
                Some((dir.join(&file), needed))
            });
        let all = [(dir.to_owned(), permissions::DIRECTORY)]
            .into_iter()
            .chain(files);
        all.filter_map(|(path, needed)| {
            let found = store
                .stat(&path)
                .ok()?
                .owner
                .filter(|owner| !self.may(needed, *owner))?;
            let group = self.groups.first().copied().unwrap_or(found.group);
            Some((
                path,
                Owner {
                    user: self.id,
                    group,
                    mode: found.mode | needed << 6,
                },
            ))
        })
        .collect()
    }

    /// One problem for all that is denied in a directory.
    pub(super) fn check(&self, dir: &Path, is_log_dir: bool, store: &Store) -> Option<Problem> {
        let denied = self.denied_in(dir, is_log_dir, store);
        let (file, right) = denied.first()?;
        let kind = Kind::Denied {
            user: right.user,
            group: right.group,
            dir: dir.into(),
        };
        Some(Problem {
            more: denied.len() as u64 - 1,
            ..Problem::new(kind, file)
        })
    }

    /// The log directory itself, and the directories in it that are not served but are loaded all
    /// the same.
    pub(super) fn check_log_dir(&self, whole: &WholeLogDir, store: &Store) -> Vec<Problem> {
        let is_unserved = |dir: &&std::ffi::OsString| {
            DirName::parse(&dir.to_string_lossy()).is_some_and(|name| !name.is_current())
        };
        let unserved = whole
            .dirs
            .iter()
            .filter(is_unserved)
            .filter_map(|dir| self.check(&whole.log_dir.path.join(dir), false, store));
        self.check(&whole.log_dir.path, true, store)
            .into_iter()
            .chain(unserved)
            .collect()
    }
}
