//! Several nodes of one cluster, judged together.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::support::copy_of;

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
}

#[test]
fn a_healthy_cluster_raises_no_alarm() {
    for trio in [Trio::stopped(), Trio::crashed()] {
        let run = kdump!("verify", trio.root, "--fail-on", "warning", "--json").exits(0);
        assert_eq!(run.lines("broker").len(), 3);
    }
}
