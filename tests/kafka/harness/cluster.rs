//! Several real nodes on loopback. Each keeps its ports and its configuration over restarts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::client::Client;
use super::{CLUSTER_ID, Process, command, wait_until};
use crate::support::{self, Run};

/// What kind of cluster to make.
#[derive(Clone, Debug)]
pub struct Shape {
    pub controllers: Vec<u32>,
    pub brokers: Vec<u32>,
    /// Whether the metadata log lists the voters, and not the configuration.
    pub is_dynamic: bool,
    /// Whether there is an authorizer, and a second listener for SCRAM users.
    pub is_secured: bool,
    /// `None` is the newest.
    pub release: Option<&'static str>,
    /// How many log directories each broker has.
    pub disks: usize,
    /// More lines for the configuration of every node.
    pub settings: Vec<(&'static str, &'static str)>,
}

impl Shape {
    /// Nodes 1, 2 and so on, each a broker and a controller of a static quorum.
    pub fn combined(nodes: u32) -> Self {
        Self {
            controllers: (1..=nodes).collect(),
            brokers: (1..=nodes).collect(),
            is_dynamic: false,
            is_secured: false,
            release: None,
            disks: 1,
            settings: Vec::new(),
        }
    }

    /// Brokers 1, 2 and so on, and controllers 101, 102 and so on.
    pub fn dedicated(controllers: u32, brokers: u32) -> Self {
        Self {
            controllers: (101..101 + controllers).collect(),
            ..Self::combined(brokers)
        }
    }
}

struct Node {
    broker_port: u16,
    scram_port: u16,
    controller_port: u16,
    process: Option<Process>,
}

/// A cluster whose nodes are killed, and whose files are removed, when it is dropped.
pub struct Cluster {
    /// A node's configuration is written from this at each of its starts.
    pub shape: Shape,
    nodes: BTreeMap<u32, Node>,
    root: TempDir,
}

/// A port that stays ours while its node is down. It lies below those that the system gives out.
fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    loop {
        let turn = std::process::id() % 100 * 200 + TAKEN.fetch_add(1, Ordering::Relaxed);
        let port = (10_000 + turn % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

impl Cluster {
    /// Formats all nodes, and starts them.
    pub fn started(shape: Shape) -> Self {
        let mut nodes = BTreeMap::new();
        for id in shape.controllers.iter().chain(&shape.brokers) {
            nodes.entry(*id).or_insert_with(|| Node {
                broker_port: free_port(),
                scram_port: free_port(),
                controller_port: free_port(),
                process: None,
            });
        }
        let root = TempDir::new().unwrap();
        let mut cluster = Self { shape, nodes, root };
        let ids = cluster.ids();
        cluster.format(&ids, true);
        cluster.start(&ids);
        cluster
    }

    /// The ids of all nodes.
    pub fn ids(&self) -> Vec<u32> {
        self.nodes.keys().copied().collect()
    }

    /// A place outside the log directories, such as for an undo directory.
    pub fn scratch(&self) -> &Path {
        self.root.path()
    }

    fn home(&self, id: u32) -> PathBuf {
        self.scratch().join(format!("node-{id}"))
    }

    /// A node's first log directory, which has its metadata log.
    pub fn log_dir(&self, id: u32) -> PathBuf {
        self.log_dirs(id).remove(0)
    }

    /// All of a node's log directories.
    pub fn log_dirs(&self, id: u32) -> Vec<PathBuf> {
        let is_broker = self.shape.brokers.contains(&id);
        let disks = if is_broker { self.shape.disks } else { 1 };
        let names = (1..=disks).map(|disk| format!("data-{disk}"));
        names.map(|name| self.home(id).join(name)).collect()
    }

    /// A node's `__cluster_metadata-0`.
    pub fn metadata_log(&self, id: u32) -> PathBuf {
        self.log_dir(id).join("__cluster_metadata-0")
    }

    /// A node's server.properties.
    pub fn config(&self, id: u32) -> PathBuf {
        self.home(id).join("server.properties")
    }

    /// Runs a kdump command on the log directories of these nodes.
    pub fn kdump(&self, subcommand: &str, ids: &[u32], flags: &[&str]) -> Run {
        let mut words = vec![OsString::from(subcommand)];
        for id in ids {
            words.extend(self.log_dirs(*id).into_iter().map(OsString::from));
        }
        words.extend(flags.iter().map(OsString::from));
        let words: Vec<_> = words.iter().map(OsString::as_os_str).collect();
        support::run(&words, &[])
    }

    /// All brokers, for the `--bootstrap-server` of Kafka's tools.
    pub fn address(&self) -> String {
        let brokers = self.shape.brokers.iter();
        let addresses = brokers.map(|id| format!("127.0.0.1:{}", self.nodes[id].broker_port));
        addresses.collect::<Vec<_>>().join(",")
    }

    /// Where a broker of a secured cluster takes SCRAM users.
    pub fn scram_address(&self, id: u32) -> String {
        format!("127.0.0.1:{}", self.nodes[&id].scram_port)
    }

    /// Where a controller listens.
    pub fn controller_address(&self, id: u32) -> String {
        format!("127.0.0.1:{}", self.nodes[&id].controller_port)
    }

    /// Kafka's clients. They outlive a restart of the nodes.
    pub fn client(&self) -> Client {
        Client::connect(&self.address())
    }

    /// What a node has logged since its last start.
    pub fn log(&self, id: u32) -> String {
        let bytes = fs::read(self.home(id).join("server.log")).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn tool(&self, name: &str) -> Command {
        let mut command = command(name);
        if let Some(release) = self.shape.release {
            command.env("KAFKA_RELEASE", release);
        }
        command
    }

    /// Writes a node's configuration as the shape now has it.
    pub fn configure(&self, id: u32) {
        let shape = &self.shape;
        let node = &self.nodes[&id];
        let mut roles = Vec::new();
        let mut advertised = Vec::new();
        if shape.brokers.contains(&id) {
            roles.push("broker");
            advertised.push(format!("PLAINTEXT://127.0.0.1:{}", node.broker_port));
            if shape.is_secured {
                advertised.push(format!("SCRAM://{}", self.scram_address(id)));
            }
        }
        let mut listeners = advertised.clone();
        if shape.controllers.contains(&id) {
            roles.push("controller");
            listeners.push(format!("CONTROLLER://{}", self.controller_address(id)));
        }
        let dirs = self.log_dirs(id);
        let dirs: Vec<_> = dirs.iter().map(|dir| dir.to_str().unwrap()).collect();
        let replicas = shape.brokers.len().min(3).to_string();
        let in_sync = if shape.brokers.len() < 3 { "1" } else { "2" };
        let mut lines = vec![
            ("process.roles", roles.join(",")),
            ("node.id", id.to_string()),
            ("log.dirs", dirs.join(",")),
            ("listeners", listeners.join(",")),
            self.quorum_setting(),
            ("offsets.topic.replication.factor", replicas.clone()),
            ("transaction.state.log.replication.factor", replicas),
            ("transaction.state.log.min.isr", in_sync.into()),
            ("min.insync.replicas", in_sync.into()),
        ];
        if !advertised.is_empty() {
            lines.push(("advertised.listeners", advertised.join(",")));
        }

        // Of two lines with one key, the later counts.
        let mut text = include_str!("server.properties").to_string();
        text += include_str!("cluster.properties");
        if shape.is_secured {
            text += include_str!("secured.properties");
        }
        for (key, value) in lines {
            text += &format!("{key}={value}\n");
        }
        for (key, value) in &shape.settings {
            text += &format!("{key}={value}\n");
        }
        fs::create_dir_all(self.home(id)).unwrap();
        fs::write(self.config(id), text).unwrap();
    }

    fn quorum_setting(&self) -> (&'static str, String) {
        let mut addresses = Vec::new();
        let mut voters = Vec::new();
        for id in &self.shape.controllers {
            addresses.push(self.controller_address(*id));
            voters.push(format!("{id}@{}", self.controller_address(*id)));
        }
        if self.shape.is_dynamic {
            ("controller.quorum.bootstrap.servers", addresses.join(","))
        } else {
            ("controller.quorum.voters", voters.join(","))
        }
    }

    /// Erases the disks of stopped nodes, and formats them as new nodes of this cluster.
    pub fn replace_disks(&self, ids: &[u32]) {
        for id in ids {
            fs::remove_dir_all(self.home(*id)).unwrap();
        }
        self.format(ids, false);
    }

    fn format(&self, ids: &[u32], is_new_cluster: bool) {
        let mut founders = Vec::new();
        for id in &self.shape.controllers {
            let address = self.controller_address(*id);
            founders.push(format!("{id}@{address}:voter{id:016}A"));
        }
        if self.shape.release.is_some() {
            // The jars are fetched once, before several processes want them.
            assert!(self.tool("classpath").output().unwrap().status.success());
        }
        let mut children = Vec::new();
        for id in ids {
            self.configure(*id);
            let mut command = self.tool("storage");
            command.args(["format", "-t", CLUSTER_ID, "-c"]);
            command.arg(self.config(*id));
            if self.shape.is_dynamic && is_new_cluster && self.shape.controllers.contains(id) {
                command.args(["--initial-controllers", &founders.join(",")]);
            } else if self.shape.is_dynamic {
                command.arg("--no-initial-controllers");
            }
            children.push(Process(command.stdout(Stdio::null()).spawn().unwrap()));
        }
        for mut child in children {
            assert!(child.0.wait().unwrap().success(), "formatting failed");
        }
    }

    /// Gives a stopped node another id, as when its container is made again around its disks.
    pub fn rename(&mut self, old: u32, new: u32) {
        let node = self.nodes.remove(&old).unwrap();
        self.nodes.insert(new, node);
        fs::rename(self.home(old), self.home(new)).unwrap();
        let Shape {
            controllers,
            brokers,
            ..
        } = &mut self.shape;
        for id in controllers.iter_mut().chain(brokers) {
            if *id == old {
                *id = new;
            }
        }
        self.configure(new);
    }

    /// Gives a stopped controller another port. The old one stays ours while the listener lives,
    /// since a node may still call it.
    pub fn move_controller(&mut self, id: u32) -> TcpListener {
        let old = TcpListener::bind(self.controller_address(id)).unwrap();
        self.nodes.get_mut(&id).unwrap().controller_port = free_port();
        self.configure(id);
        old
    }

    /// Starts those of these nodes that do not run, and waits until each serves. That takes a quorum.
    #[track_caller]
    pub fn start(&mut self, ids: &[u32]) {
        for id in ids {
            if self.is_running(*id) {
                continue;
            }
            self.configure(*id);
            let log = File::create(self.home(*id).join("server.log")).unwrap();
            let mut command = self.tool("broker");
            command.arg(self.config(*id)).stdin(Stdio::null());
            command.stdout(log.try_clone().unwrap()).stderr(log);
            let node = self.nodes.get_mut(id).unwrap();
            node.process = Some(Process(command.spawn().unwrap()));
        }
        wait_until("the nodes serve", || {
            for id in ids {
                assert!(self.is_running(*id), "node {id} exited:\n{}", self.log(*id));
            }
            let has_started = |id: &u32| self.log(*id).contains("Kafka Server started");
            ids.iter().all(has_started)
        });
    }

    /// Whether the node's process lives.
    pub fn is_running(&mut self, id: u32) -> bool {
        let process = self.nodes.get_mut(&id).unwrap().process.as_mut();
        process.is_some_and(|process| process.0.try_wait().unwrap().is_none())
    }

    /// Shuts these nodes down cleanly. A broker needs the quorum for that, so dedicated
    /// controllers go last.
    pub fn stop(&mut self, ids: &[u32]) {
        let is_broker = |id: &u32| self.shape.brokers.contains(id);
        let (brokers, controllers): (Vec<_>, Vec<_>) = ids.iter().copied().partition(is_broker);
        self.end(&brokers, Signal::TERM);
        self.end(&controllers, Signal::TERM);
    }

    /// `kill -9` for these nodes, all at once.
    pub fn kill(&mut self, ids: &[u32]) {
        self.end(ids, Signal::KILL);
    }

    fn end(&mut self, ids: &[u32], signal: Signal) {
        for id in ids {
            if self.is_running(*id) {
                let process = self.nodes[id].process.as_ref().unwrap();
                kill_process(Pid::from_child(&process.0), signal).unwrap();
            }
        }
        for id in ids {
            wait_until("the node exits", || !self.is_running(*id));
            self.nodes.get_mut(id).unwrap().process = None;
        }
    }
}

impl Drop for Cluster {
    /// A test that fails shows what the nodes complained of.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        for id in self.ids() {
            let log = fs::read_to_string(self.home(id).join("server.log")).unwrap_or_default();
            let is_complaint = |line: &&str| line.contains(" ERROR ");
            for line in log.lines().filter(is_complaint).take(20) {
                eprintln!("node {id}: {line}");
            }
        }
    }
}
