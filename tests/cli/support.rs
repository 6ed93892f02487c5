//! Running the binary, and copying and damaging fixtures. The tests against real Kafka use it too.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Runs kdump with arguments that are strings or paths: `kdump!("dump", path)`.
#[allow(unused_macros)]
macro_rules! kdump {
    ($($argument:expr),* $(,)?) => {
        $crate::support::run(&[$(AsRef::<std::ffi::OsStr>::as_ref(&$argument)),*], &[])
    };
}

/// The same, with standard input: `kdump_with!(bytes; "write", dir)`.
#[allow(unused_macros)]
macro_rules! kdump_with {
    ($input:expr; $($argument:expr),* $(,)?) => {
        $crate::support::run(&[$(AsRef::<std::ffi::OsStr>::as_ref(&$argument)),*], AsRef::<[u8]>::as_ref(&$input))
    };
}

pub const BINARY: &str = env!("CARGO_BIN_EXE_kdump");

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Runs in the repository's root. A panic or a signal fails the test.
pub fn run(arguments: &[&OsStr], input: &[u8]) -> Run {
    let mut command = assert_cmd::Command::new(BINARY);
    let output = command
        .args(arguments)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .write_stdin(input)
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    let status = output.status.code().filter(|status| *status <= 2);
    Run {
        status: status.unwrap_or_else(|| panic!("{arguments:?}: {}: {stderr}", output.status)),
        stdout: output.stdout,
        stderr,
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        let end = &self.stdout[self.stdout.len().saturating_sub(3000)..];
        assert_eq!(
            self.status,
            status,
            "stderr: {}\nstdout ends: {}",
            self.stderr,
            String::from_utf8_lossy(end)
        );
        self
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// The JSON lines of one type.
    pub fn lines(&self, kind: &str) -> Vec<Value> {
        let text = self.text();
        text.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|line| line["type"] == kind)
            .collect()
    }
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(path)
}

pub fn copy_tree(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy_tree(&entry.path(), &to.join(entry.file_name()));
        }
    } else {
        fs::write(to, fs::read(from).unwrap()).unwrap();
    }
}

/// A copy of a fixture, under its own name, that lives as long as the `TempDir`.
pub fn copy_of(path: &str) -> (TempDir, PathBuf) {
    let (scratch, from) = (TempDir::new().unwrap(), fixture(path));
    let to = scratch.path().join(from.file_name().unwrap());
    copy_tree(&from, &to);
    (scratch, to)
}

/// Every file under a directory with its bytes, to show that nothing changed.
pub fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                contents(&path)
            } else {
                [(path.clone(), fs::read(path).unwrap())].into()
            }
        })
        .collect()
}

/// The files of a partition with this extension, in order.
pub fn files(partition: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found: Vec<_> = fs::read_dir(partition)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    found.retain(|path| path.extension().is_some_and(|found| found == extension));
    found.sort();
    found
}

/// Where a batch lies, read without the product. A legacy wrapper gives its last offset twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub position: u64,
    pub size: u64,
    pub first: i64,
    pub last: i64,
}

pub fn frames(log: &Path) -> Vec<Frame> {
    let (bytes, mut found, mut at) = (fs::read(log).unwrap(), Vec::new(), 0);
    while let Some(head) = bytes.get(at..at + 27) {
        let number = |at: usize| i32::from_be_bytes(head[at..at + 4].try_into().unwrap());
        let (first, size) = (
            i64::from_be_bytes(head[..8].try_into().unwrap()),
            12 + number(8).max(0) as usize,
        );
        if size < 26 || at + size > bytes.len() {
            break;
        }
        let last = first
            + if head[16] == 2 {
                i64::from(number(23))
            } else {
                0
            };
        found.push(Frame {
            position: at as u64,
            size: size as u64,
            first,
            last,
        });
        at += size;
    }
    found
}

pub fn size_of(file: &Path) -> u64 {
    file.metadata().unwrap().len()
}

pub fn patch(file: &Path, at: u64, bytes: &[u8]) {
    fs::File::options()
        .write(true)
        .open(file)
        .unwrap()
        .write_all_at(bytes, at)
        .unwrap();
}

pub fn flip(file: &Path, at: u64, mask: u8) {
    patch(file, at, &[fs::read(file).unwrap()[at as usize] ^ mask]);
}

/// Cuts a file, or extends it with zeros.
pub fn resize(file: &Path, len: u64) {
    fs::File::options()
        .write(true)
        .open(file)
        .unwrap()
        .set_len(len)
        .unwrap();
}

/// Gives an edited batch of magic 2 the CRC that it now needs.
pub fn reseal(log: &Path, frame: Frame) {
    let bytes = fs::read(log).unwrap();
    let crc = crc32c::crc32c(
        &bytes[frame.position as usize + 21..(frame.position + frame.size) as usize],
    );
    patch(log, frame.position + 17, &crc.to_be_bytes());
}

/// Takes a log directory's lock as a broker does, for as long as the file lives.
pub fn lock(log_dir: &Path) -> fs::File {
    let file = fs::File::create(log_dir.join(".lock")).unwrap();
    rustix::fs::fcntl_lock(&file, rustix::fs::FlockOperation::NonBlockingLockExclusive).unwrap();
    file
}

/// A file system of 8 MiB, which only root can have.
pub struct SmallDisk(TempDir);

impl SmallDisk {
    pub fn mount() -> Option<Self> {
        let place = TempDir::new().unwrap();
        let mut mount = Command::new("mount");
        mount.args(["-t", "tmpfs", "-o", "size=8m", "tmpfs"]);
        let is_mounted = mount.arg(place.path()).output().ok()?.status.success();
        is_mounted.then(|| Self(place))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file of this name that leaves no byte free.
    pub fn top_up(&self, name: &str) {
        fs::write(self.path().join(name), vec![1; 8 << 20]).unwrap_err();
        assert_eq!(self.free_bytes(), 0);
    }

    pub fn free_bytes(&self) -> u64 {
        let found = rustix::fs::statvfs(self.path()).unwrap();
        found.f_bavail * found.f_frsize
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg(self.path()).status();
    }
}
