//! Rebuilds the tree as a server does at its start, and refuses a tree that may be out of date.

use std::path::PathBuf;

use super::files::{File, Files};
use super::tree::{Interest, Tree, Zxid};
use super::{snapshot, transactions};
use crate::codec::{HeaderChecksum, InflateError};
use crate::error::{Error, Result};
use crate::log::Reading;
use crate::types::Timestamp;

/// The first transaction of a lone server, and of an ensemble.
const FIRST_ZXIDS: [Zxid; 2] = [Zxid(1), Zxid(0x1_0000_0001)];

/// Which snapshot a replay begins with. All give the same tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// The quickest.
    Newest,
    /// The one that gives the most edits.
    Oldest,
}

/// The tree after the last transaction.
#[derive(Debug)]
pub struct Loaded {
    pub tree: Tree,
    /// The directory of the transaction logs.
    pub dir: PathBuf,
    /// The number of the snapshot that was used, if one was.
    pub snapshot: Option<Zxid>,
    /// The first transaction that was replayed, with its time.
    pub first: Option<(Zxid, Timestamp)>,
    /// The last one.
    pub last: Option<(Zxid, Timestamp)>,
    /// Why other snapshots were tried first and not used.
    pub passed_over: Vec<Error>,
}

impl Loaded {
    /// The last transaction that the tree is known to hold.
    pub fn end(&self) -> Zxid {
        let replayed = self.last.map(|(zxid, _)| zxid);
        replayed.or(self.snapshot).unwrap_or_default()
    }
}

/// `dirs` are the server's `dataDir`, and its `dataLogDir` if it has one.
pub fn load(
    dirs: &[PathBuf],
    start: Start,
    interest: fn(&str) -> Interest,
    reading: &Reading,
) -> Result<Loaded> {
    let files = Files::find(dirs, &reading.store)?;
    // A server takes no snapshot when it stops, so one alone can be months old.
    let Some(first_log) = files.logs.first() else {
        let reason = "ZooKeeper's transaction logs are not here, and a snapshot alone may be far \
            out of date. If it has a dataLogDir, give that with another --zookeeper-data. If not, \
            this ZooKeeper has never stored anything.";
        return Err(Error::refused(&dirs[0], reason));
    };
    // `None` stands for the empty tree, from which logs that were never purged can start.
    let mut candidates: Vec<Option<&File>> = Vec::new();
    if FIRST_ZXIDS.contains(&first_log.zxid) {
        candidates.push(None);
    }
    candidates.extend(files.snapshots.iter().map(Some));
    if start == Start::Newest {
        candidates.reverse();
    }

    let mut passed_over = Vec::new();
    for candidate in candidates {
        let mut loaded = Loaded {
            tree: Tree::new(interest),
            dir: crate::store::parent_of(&first_log.path),
            snapshot: candidate.map(|file| file.zxid),
            first: None,
            last: None,
            passed_over: Vec::new(),
        };
        if let Some(file) = candidate
            && let Err(error) = read_snapshot(file, &mut loaded.tree, reading)
        {
            passed_over.push(error);
            continue;
        }
        match replay(&files, &mut loaded, reading) {
            Ok(()) => {
                return Ok(Loaded {
                    passed_over,
                    ..loaded
                });
            }
            // An older snapshot would need the same transactions, and more.
            Err(error) if start == Start::Newest => return Err(error),
            Err(error) => passed_over.push(error),
        }
    }
    let reason =
        "ZooKeeper's snapshots are not here. Give its dataDir with another --zookeeper-data.";
    let mut errors = passed_over.into_iter();
    Err(errors.next().unwrap_or(Error::refused(&dirs[0], reason)))
}

fn read_snapshot(file: &File, tree: &mut Tree, reading: &Reading) -> Result<()> {
    let refuse = |cause: &dyn std::fmt::Display| {
        let reason = format!("ZooKeeper's snapshot is torn or corrupt: {cause}");
        Error::refused(&file.path, reason)
    };
    let stored = reading.store.read_whole(&file.path)?;
    let mut inflater = reading.inflater();
    match inflater.inflate(file.codec, HeaderChecksum::Standard, &stored) {
        Ok(plain) => snapshot::read(&plain.bytes, tree).map_err(|cause| refuse(&cause)),
        Err(InflateError::Corrupt(cause)) => Err(refuse(&cause)),
        Err(InflateError::OutOfMemory(cause)) => Err(Error::refused(&file.path, cause.to_string())),
        Err(InflateError::TooLarge) => {
            let reason = format!(
                "it inflates to more than {} bytes; --max-inflate-bytes raises the limit",
                reading.inflate_limit_bytes
            );
            Err(Error::refused(&file.path, reason))
        }
    }
}

/// Applies every transaction after the snapshot. None may be missing.
fn replay(files: &Files, loaded: &mut Loaded, reading: &Reading) -> Result<()> {
    // A log is named after its first transaction, so the one before the snapshot reaches past it.
    let older = files.logs.partition_point(|log| log.zxid <= loaded.end());
    for log in &files.logs[older.saturating_sub(1)..] {
        transactions::read(&reading.store.open(&log.path)?, |transaction| {
            let zxid = transaction.zxid;
            let end = loaded.end();
            if zxid <= end {
                return Ok(());
            }
            if !zxid.follows(end) {
                return Err(missing(log, end, zxid));
            }
            for operation in transaction.operations {
                loaded.tree.apply(operation, zxid, transaction.time);
            }
            loaded.last = Some((zxid, transaction.time));
            loaded.first = loaded.first.or(loaded.last);
            Ok(())
        })?;
    }
    // Even a snapshot that cannot be read shows how far the server had come. One that is named
    // after the start of an epoch stands for no transaction.
    if let Some(newest) = files.snapshots.last()
        && newest.zxid > loaded.end()
        && newest.zxid.0 as u32 != 0
    {
        return Err(missing(newest, loaded.end(), newest.zxid));
    }
    Ok(())
}

fn missing(file: &File, end: Zxid, next: Zxid) -> Error {
    let reason = format!(
        "ZooKeeper's transactions after {end} are missing, up to {next} in this file, so its state \
         is unknown. Give the directories of another server of the ensemble."
    );
    Error::refused(&file.path, reason)
}
