//! ZooKeeper's tree of znodes, and the changes that a transaction makes to it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use crate::types::Timestamp;

/// The number of a transaction. Its upper half is the leader's epoch, and its lower half counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Zxid(pub i64);

impl Zxid {
    /// Whether a server gives this number to the transaction after `previous`.
    pub(super) fn follows(self, previous: Self) -> bool {
        let starts_epoch = self.0 >> 32 > previous.0 >> 32 && self.0 as u32 <= 1;
        starts_epoch || previous.0.checked_add(1) == Some(self.0)
    }
}

impl fmt::Display for Zxid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// What is wanted of a znode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// Only that it is there. Its data may be a secret, and is never copied.
    Name,
    Data,
    /// Its data, and each change to it.
    Edits,
}

/// A change to a znode whose edits are wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub zxid: Zxid,
    pub time: Timestamp,
    pub path: String,
    /// `None` if it was created.
    pub old: Option<Vec<u8>>,
    /// `None` if it was deleted.
    pub new: Option<Vec<u8>>,
}

/// One thing that a transaction does.
#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    Create {
        path: &'a str,
        data: &'a [u8],
        /// The session that it ends with, if it is ephemeral.
        owner: Option<i64>,
    },
    Set {
        path: &'a str,
        data: &'a [u8],
    },
    Delete {
        path: &'a str,
    },
    CloseSession {
        session: i64,
    },
}

#[derive(Debug)]
struct Znode {
    data: Vec<u8>,
    owner: Option<i64>,
}

/// The znodes by their paths. The root's path is empty.
#[derive(Debug)]
pub struct Tree {
    znodes: BTreeMap<String, Znode>,
    /// The paths of each session's ephemeral znodes.
    owned: HashMap<i64, BTreeSet<String>>,
    interest: fn(&str) -> Interest,
    /// Oldest first.
    pub edits: Vec<Edit>,
}

impl Tree {
    /// A tree with nothing but its root. `interest` is asked about each path.
    pub fn new(interest: fn(&str) -> Interest) -> Self {
        let mut tree = Self {
            znodes: BTreeMap::new(),
            owned: HashMap::new(),
            interest,
            edits: Vec::new(),
        };
        tree.insert("", &[], None);
        tree
    }

    /// `None` if there is no such znode.
    pub fn data(&self, path: &str) -> Option<&[u8]> {
        Some(&self.znodes.get(path)?.data)
    }

    /// Every znode's path, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.znodes.keys().map(String::as_str)
    }

    /// The name and the data of each znode right below this one.
    pub fn children(&self, path: &str) -> Vec<(&str, &[u8])> {
        let prefix = format!("{path}/");
        let mut children = Vec::new();
        for (path, znode) in self.znodes.range(prefix.clone()..) {
            let Some(name) = path.strip_prefix(&prefix) else {
                break;
            };
            if !name.contains('/') {
                children.push((name, &znode.data[..]));
            }
        }
        children
    }

    /// Adds a znode, as a snapshot has it.
    pub(super) fn insert(&mut self, path: &str, data: &[u8], owner: Option<i64>) {
        let data = match (self.interest)(path) {
            Interest::Name => Vec::new(),
            Interest::Data | Interest::Edits => data.to_vec(),
        };
        if let Some(session) = owner {
            self.owned.entry(session).or_default().insert(path.into());
        }
        self.znodes.insert(path.into(), Znode { data, owner });
    }

    /// A snapshot is written while the tree changes, so it may already hold what the transactions
    /// after it do. An operation that does not fit is therefore passed over, as the server does.
    pub(super) fn apply(&mut self, operation: Operation, zxid: Zxid, time: Timestamp) {
        let (path, old, new) = match operation {
            Operation::Create { path, data, owner } => {
                let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
                if self.znodes.contains_key(path) || !self.znodes.contains_key(parent) {
                    return;
                }
                self.insert(path, data, owner);
                (path, None, Some(data))
            }
            Operation::Set { path, data } => {
                let Some(old) = self.remove(path) else {
                    return;
                };
                self.insert(path, data, old.owner);
                (path, Some(old.data), Some(data))
            }
            Operation::Delete { path } => {
                let Some(old) = self.remove(path) else {
                    return;
                };
                (path, Some(old.data), None)
            }
            Operation::CloseSession { session } => {
                for path in self.owned.remove(&session).unwrap_or_default() {
                    self.apply(Operation::Delete { path: &path }, zxid, time);
                }
                return;
            }
        };
        if (self.interest)(path) == Interest::Edits {
            self.edits.push(Edit {
                zxid,
                time,
                path: path.into(),
                old,
                new: new.map(Vec::from),
            });
        }
    }

    fn remove(&mut self, path: &str) -> Option<Znode> {
        let znode = self.znodes.remove(path)?;
        if let Some(paths) = znode.owner.and_then(|it| self.owned.get_mut(&it)) {
            paths.remove(path);
        }
        Some(znode)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree_after(operations: &[Operation]) -> Tree {
        let mut tree = Tree::new(|path| match path {
            "/secret" => Interest::Name,
            _ => Interest::Data,
        });
        for operation in operations {
            tree.apply(*operation, Zxid(1), Timestamp(0));
        }
        tree
    }

    fn create<'a>(path: &'a str, data: &'a [u8], owner: Option<i64>) -> Operation<'a> {
        Operation::Create { path, data, owner }
    }

    #[test]
    fn what_a_snapshot_already_holds_is_passed_over() {
        let tree = tree_after(&[
            create("/a", b"first", None),
            create("/a", b"second", None),
            create("/gone/child", b"", None),
            Operation::Set {
                path: "/gone",
                data: b"",
            },
            create("/secret", b"hunter2", None),
        ]);
        let expected = [("a", &b"first"[..]), ("secret", b"")];
        assert_eq!(tree.children(""), expected);
        assert_eq!(tree.paths().count(), 3);
    }

    #[test]
    fn a_session_takes_only_what_it_still_owns() {
        let tree = tree_after(&[
            create("/a", b"", Some(7)),
            create("/b", b"", Some(7)),
            Operation::Delete { path: "/b" },
            create("/b", b"", Some(8)),
            Operation::CloseSession { session: 7 },
        ]);
        assert_eq!(Vec::from_iter(tree.paths()), ["", "/b"]);
    }

    #[test]
    fn numbers_jump_only_to_the_start_of_an_epoch() {
        assert!(Zxid(8).follows(Zxid(7)) && Zxid(0x2_0000_0001).follows(Zxid(7)));
        assert!(!Zxid(9).follows(Zxid(7)) && !Zxid(0x2_0000_0002).follows(Zxid(7)));
    }
}
