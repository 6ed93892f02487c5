//! Several nodes of one cluster, judged together.

mod leaders;
mod quorum;
mod replicas;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, copy_of, files, flip, frames, reseal, resize};

/// A fresh copy of `fixtures/trio`: three nodes that are each a broker and a controller.
pub struct Trio {
    /// A place for files that must lie outside the log directories.
    pub scratch: TempDir,
    /// The directory above the three log directories.
    pub root: PathBuf,
}

impl Trio {
    /// The cluster after a clean stop of all its nodes.
    pub fn stopped() -> Self {
        let (scratch, root) = copy_of("trio");
        Self { scratch, root }
    }

    /// The cluster after a power cut in which nothing was lost.
    pub fn crashed() -> Self {
        let trio = Self::stopped();
        for node in trio.nodes() {
            fs::remove_file(node.join(".kafka_cleanshutdown")).unwrap();
        }
        trio
    }

    /// The log directory of node 1, 2 or 3.
    pub fn node(&self, id: u32) -> PathBuf {
        self.root.join(id.to_string())
    }

    /// The three log directories.
    pub fn nodes(&self) -> [PathBuf; 3] {
        [1, 2, 3].map(|id| self.node(id))
    }

    /// The cluster after a power cut that came while all replicas were in sync, and after which
    /// the checkpoints of `wide.plain-0` are stale.
    pub fn cut_off_in_sync() -> Self {
        let trio = Self::crashed();
        let metadata = |id| trio.node(id).join("__cluster_metadata-0");
        let log = |id| files(&metadata(id), "log").remove(0);
        // The last records of the metadata log tell of the clean stop.
        for frame in frames(&log(1)).iter().rev() {
            resize(&log(1), frame.position);
            let run = kdump!("metadata", metadata(1), "--topic", "wide.plain", "--json");
            let lines = run.lines("assignment");
            if lines
                .iter()
                .all(|it| it["isr"].as_array().unwrap().len() == 3)
            {
                break;
            }
        }
        for id in [2, 3] {
            fs::copy(log(1), log(id)).unwrap();
        }
        for id in [1, 2, 3] {
            forget_tail(&metadata(id));
            // The stop also began a leader epoch.
            fs::write(
                trio.plain(id).join("leader-epoch-checkpoint"),
                "0\n1\n0 0\n",
            )
            .unwrap();
        }
        trio.make_checkpoints_stale();
        trio
    }

    /// The directory of `wide.plain-0` on a node.
    pub fn plain(&self, id: u32) -> PathBuf {
        self.node(id).join("wide.plain-0")
    }

    /// Sets the checkpoints of `wide.plain-0` back to the start of its last segment.
    pub fn make_checkpoints_stale(&self) {
        for node in self.nodes() {
            for name in [
                "replication-offset-checkpoint",
                "recovery-point-offset-checkpoint",
            ] {
                let text = fs::read_to_string(node.join(name)).unwrap();
                let stale = text.replace("wide.plain 0 418", "wide.plain 0 365");
                fs::write(node.join(name), stale).unwrap();
            }
        }
    }

    /// Cuts `wide.plain-0` on a node after the first batch of its last segment. Gives its new end.
    pub fn shorten(&self, id: u32) -> i64 {
        let log = files(&self.plain(id), "log").pop().unwrap();
        let second = frames(&log)[1];
        resize(&log, second.position);
        forget_tail(&self.plain(id));
        second.first
    }

    /// Changes a record of `wide.plain-0` on a node, with a checksum to match. Gives its offset.
    pub fn alter(&self, id: u32) -> i64 {
        let log = files(&self.plain(id), "log").remove(1);
        let frame = frames(&log)[2];
        flip(&log, frame.position + frame.size - 3, 1);
        reseal(&log, frame);
        frame.last
    }

    /// Takes a digest of each node.
    pub fn digests(&self) -> [PathBuf; 3] {
        [1, 2, 3].map(|id| {
            let file = self.scratch.path().join(format!("{id}.kdump"));
            let run = kdump!("digest", self.node(id), "--out", file);
            assert!(run.status < 2, "{run:?}");
            file
        })
    }

    /// Verifies the nodes, and checks that their digests give the same alarms.
    #[track_caller]
    pub fn verify(&self) -> Run {
        let run = kdump!("verify", self.root, "--json");
        let [one, two, three] = self.digests();
        let from_digests = kdump!("verify", one, two, three, "--json").exits(run.status);
        assert_eq!(alarms(&from_digests), alarms(&run));
        run
    }
}

/// Makes the files beside a log that was cut look as if it had never been longer.
fn forget_tail(partition: &Path) {
    if let Some(snapshot) = files(partition, "snapshot").pop() {
        fs::remove_file(snapshot).unwrap();
    }
    kdump!("rebuild-index", partition, "--in-place").exits(0);
}

/// Removes a segment with its indexes.
pub fn remove_segment(partition: &Path, number: usize) {
    let log = files(partition, "log").remove(number);
    for extension in ["log", "index", "timeindex"] {
        fs::remove_file(log.with_extension(extension)).unwrap();
    }
}

/// The code, the consequence, the node and the directory of each error and warning.
pub fn alarms(run: &Run) -> Value {
    let mut rows = Vec::new();
    for finding in run.lines("finding") {
        if finding["severity"] != "note" {
            let (_, place) = finding["file"]
                .as_str()
                .unwrap()
                .split_once("trio/")
                .unwrap();
            let dir = Vec::from_iter(place.split('/').take(2)).join("/");
            rows.push(json!([finding["code"], finding["consequence"], dir]));
        }
    }
    rows.into()
}

/// The one finding with this code.
#[track_caller]
pub fn finding(run: &Run, code: &str) -> Value {
    let mut found = run.lines("finding");
    found.retain(|finding| finding["code"] == code);
    assert_eq!(found.len(), 1, "{}", run.text());
    found.remove(0)
}

/// The `cluster` line.
pub fn cluster(run: &Run) -> Value {
    run.lines("cluster").remove(0)
}

#[test]
fn a_healthy_cluster_raises_no_alarm() {
    for trio in [Trio::stopped(), Trio::crashed(), Trio::cut_off_in_sync()] {
        let run = trio.verify().exits(0);
        assert_eq!(alarms(&run), json!([]));
        assert_eq!(run.lines("broker").len(), 3);
        assert_eq!(cluster(&run)["partitions_compared"], 8);
    }
}
