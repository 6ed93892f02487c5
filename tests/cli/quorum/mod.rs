//! The recovery of a metadata log, judged by the files alone.

mod mending;
mod rebuilding;
mod voters;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{self, Frame, Run};

const METADATA: &str = "__cluster_metadata-0";

/// A copy of a fixture: the log directories of some nodes, and room for an undo directory.
struct Nodes {
    scratch: TempDir,
    dirs: Vec<PathBuf>,
}

impl Nodes {
    /// Three nodes of a static quorum.
    fn trio() -> Self {
        let (scratch, root) = support::copy_of("trio");
        let dirs = ["1", "2", "3"].map(|id| root.join(id)).to_vec();
        Self { scratch, dirs }
    }

    /// The only node of a dynamic quorum. Its snapshots end at 95, 188 and 271.
    fn single() -> Self {
        let (scratch, dir) = support::copy_of("kraft");
        let dirs = vec![dir];
        Self { scratch, dirs }
    }

    fn dir(&self, id: usize) -> &Path {
        &self.dirs[id - 1]
    }

    fn metadata(&self, id: usize) -> PathBuf {
        self.dir(id).join(METADATA)
    }

    fn segment(&self, id: usize) -> PathBuf {
        support::files(&self.metadata(id), "log").remove(0)
    }

    fn lose_log(&self, id: usize) {
        fs::remove_dir_all(self.metadata(id)).unwrap();
    }

    /// Leaves a node with nothing but the ids of a newly formatted disk.
    fn replace_disk(&self, id: usize) {
        fs::remove_dir_all(self.dir(id)).unwrap();
        fs::create_dir(self.dir(id)).unwrap();
        let ids = format!(
            "version=1\nnode.id={id}\ncluster.id=q1Sh-9_ISia_zwGINzRvyQ\n\
             directory.id=newdisk{id:014}A\n"
        );
        fs::write(self.dir(id).join("meta.properties"), ids).unwrap();
    }

    /// The first batch of a node's metadata log that holds this text.
    fn batch_with(&self, id: usize, text: &str) -> Frame {
        let bytes = fs::read(self.segment(id)).unwrap();
        let at = memchr::memmem::find(&bytes, text.as_bytes()).unwrap() as u64;
        let mut frames = support::frames(&self.segment(id)).into_iter();
        frames.find(|it| at < it.position + it.size).unwrap()
    }

    /// Overwrites all the records of a batch.
    fn spoil(&self, id: usize, batch: Frame) {
        let noise = vec![0x55; batch.size as usize - 61];
        support::patch(&self.segment(id), batch.position + 61, &noise);
    }

    /// A server.properties for node 1 as the only controller. Later lines overrule earlier ones.
    fn config(&self, more: &str) -> String {
        let path = self.scratch.path().join("server.properties");
        let text = format!(
            "process.roles=broker,controller\nnode.id=1\nlog.dirs={}\nlog.retention.ms=-1\n\
             controller.listener.names=CONTROLLER\ncontroller.quorum.bootstrap.servers=kafka:9093\n\
             listeners=PLAINTEXT://:9092,CONTROLLER://kafka:9093\n{more}",
            self.dir(1).display()
        );
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().into()
    }

    fn plan(&self, ids: &[usize], flags: &[&str]) -> Run {
        let mut words = vec![OsStr::new("repair")];
        words.extend(ids.iter().map(|id| self.dir(*id).as_os_str()));
        words.extend(flags.iter().map(OsStr::new));
        support::run(&words, &[])
    }

    fn undo_dir(&self) -> PathBuf {
        self.scratch.path().join("undo")
    }

    /// Applies the plan, and sees that no other follows from it.
    #[track_caller]
    fn apply(&self, ids: &[usize], flags: &[&str]) -> String {
        let undo_dir = self.undo_dir();
        let apply = ["--apply", "--undo-dir", undo_dir.to_str().unwrap()];
        let run = self.plan(ids, &[flags, &apply].concat());
        assert!(run.status < 2, "{}", run.stderr);
        let mut again = flags.to_vec();
        again.retain(|flag| *flag != "--accept-loss");
        let next = words(&self.plan(ids, &again));
        assert!(!next.contains("Give node"), "{next}");
        words(&run)
    }

    /// Tries to apply a plan, sees that no metadata log changes, and gives what was said.
    #[track_caller]
    fn refuses(&self, ids: &[usize], flags: &[&str]) -> String {
        let logs = || Vec::from_iter(ids.iter().map(|id| self.log_files(*id)));
        let before = logs();
        let undo_dir = self.undo_dir();
        let apply = ["--apply", "--undo-dir", undo_dir.to_str().unwrap()];
        let run = self.plan(ids, &[flags, &apply].concat());
        assert_ne!(run.status, 0);
        assert!(logs() == before, "{}", run.text());
        words(&run)
    }

    fn log_files(&self, id: usize) -> BTreeMap<OsString, Vec<u8>> {
        let mut files = BTreeMap::new();
        if self.metadata(id).exists() {
            for (path, bytes) in support::contents(&self.metadata(id)) {
                files.insert(path.file_name().unwrap().into(), bytes);
            }
        }
        files
    }

    /// Every file of every node but the locks.
    fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let all = self.dirs.iter().flat_map(|dir| support::contents(dir));
        all.filter(|(path, _)| !path.ends_with(".lock")).collect()
    }

    /// The newest snapshot of a node, as kafka-dump-log prints it.
    fn snapshot(&self, id: usize) -> String {
        let file = support::files(&self.metadata(id), "checkpoint").pop();
        let run = kdump!(
            "dump",
            "--cluster-metadata-decoder",
            "--files",
            file.unwrap()
        );
        run.exits(0).text()
    }

    /// The fields of each record of one type in that snapshot.
    fn records(&self, id: usize, kind: &str) -> Vec<Value> {
        let mut records = Vec::new();
        for line in self.snapshot(id).lines() {
            if let Some((_, payload)) = line.split_once("payload: ") {
                let mut record: Value = serde_json::from_str(payload).unwrap();
                if record["type"] == kind {
                    records.push(record["data"].take());
                }
            }
        }
        records
    }

    fn topic_id(&self, id: usize, topic: &str) -> Option<Value> {
        let mut topics = self.records(id, "TOPIC_RECORD").into_iter();
        Some(topics.find(|it| it["name"] == topic)?["topicId"].take())
    }

    fn partition(&self, id: usize, topic: &str, number: i32) -> Value {
        let topic_id = self.topic_id(id, topic).unwrap();
        let mut partitions = self.records(id, "PARTITION_RECORD").into_iter();
        let is_it = |it: &Value| it["topicId"] == topic_id && it["partitionId"] == number;
        partitions.find(is_it).unwrap()
    }

    fn setting(&self, id: usize, resource: &str, key: &str) -> Value {
        let mut settings = self.records(id, "CONFIG_RECORD").into_iter();
        let found = settings.find(|it| it["resourceName"] == resource && it["name"] == key);
        found.map_or(Value::Null, |mut it| it["value"].take())
    }
}

/// All that a run said, on one line.
fn words(run: &Run) -> String {
    let all = run.text() + &run.stderr;
    all.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(said: &str, part: &str) {
    assert!(said.contains(part), "{part:?} is not in: {said}");
}

/// Appends a batch with one metadata record to a segment, in this epoch.
fn append_record(segment: &Path, epoch: i32, value: &[u8]) {
    // The short forms of the varints hold no more.
    assert!(value.len() < 58);
    let mut bytes = fs::read(segment).unwrap();
    let last = *support::frames(segment).last().unwrap();
    let mut batch = bytes[last.position as usize..][..61].to_vec();
    batch.extend([
        (value.len() as u8 + 6) * 2,
        0,
        0,
        0,
        1,
        value.len() as u8 * 2,
    ]);
    batch.extend(value);
    batch.push(0);
    let length = batch.len() as i32 - 12;
    batch[..8].copy_from_slice(&(last.last + 1).to_be_bytes());
    batch[8..12].copy_from_slice(&length.to_be_bytes());
    batch[12..16].copy_from_slice(&epoch.to_be_bytes());
    // No attributes, and a last offset delta of 0.
    batch[21..27].fill(0);
    batch[57..61].copy_from_slice(&1i32.to_be_bytes());
    let crc = crc32c::crc32c(&batch[21..]);
    batch[17..21].copy_from_slice(&crc.to_be_bytes());
    bytes.extend(batch);
    fs::write(segment, bytes).unwrap();
}
