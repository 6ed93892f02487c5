//! `repair`, `restore`, and taking either back.

mod cluster;
mod free;
mod hosts;
mod properties;
mod repair;
mod replica;
mod restore;
mod undo;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::diagnosing::cases::Dir;
use crate::support::{Run, copy_of};

/// Every file and directory, with its bytes, its owner and its mode.
type State = BTreeMap<PathBuf, (Vec<u8>, [u32; 3])>;

fn state(dir: &Path) -> State {
    let mut all = State::new();
    // The lock file stays, as it does after a broker.
    for path in fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with(".lock"))
    {
        let stat = path.metadata().unwrap();
        let bytes = if stat.is_dir() {
            Vec::new()
        } else {
            fs::read(&path).unwrap()
        };
        all.extend(stat.is_dir().then(|| state(&path)).into_iter().flatten());
        all.insert(path, (bytes, [stat.uid(), stat.gid(), stat.mode()]));
    }
    all
}

/// A copy of `fixtures/kraft`, and a place for its undo directory.
struct Patient {
    dir: Dir,
    undo: PathBuf,
    scratch: TempDir,
}

impl Patient {
    fn with(edit: impl FnOnce(&Dir)) -> Self {
        let (scratch, dir) = copy_of("kraft");
        let dir = Dir(dir);
        edit(&dir);
        Self {
            dir,
            undo: scratch.path().join("undo"),
            scratch,
        }
    }

    fn repair(&self) -> Run {
        kdump!(
            "repair",
            self.dir.0,
            "--deep",
            "--apply",
            "--undo-dir",
            self.undo,
            "--accept-loss",
            "--json"
        )
    }

    fn undo(&self) -> Run {
        kdump!("repair", "--undo", self.undo)
    }

    #[track_caller]
    fn assert_sound(&self) {
        kdump!("verify", self.dir.0, "--deep", "--fail-on", "warning").exits(0);
    }
}

/// The offset, key and value of each record that a `read_committed` consumer gets.
fn served(partition: &Path) -> Vec<[Value; 3]> {
    let records = kdump!("cat", partition, "--json").lines("record");
    records
        .iter()
        .map(|record| ["offset", "key", "value"].map(|field| record[field].clone()))
        .collect()
}
