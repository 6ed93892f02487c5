//! Real Kafka: its tools, a combined KRaft node or a cluster on loopback, and its clients.

#![allow(dead_code, reason = "a test run may use a part")]

pub mod client;
pub mod cluster;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use client::Client;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::{self, Run};

pub const CLUSTER_ID: &str = "q1Sh-9_ISia_zwGINzRvyQ";
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/kafka");
const PATIENCE: Duration = Duration::from_secs(240);

pub type Settings<'a> = &'a [(&'a str, &'a str)];

/// Kafka's jars and the classes of `java/`, fetched and compiled on first use.
pub fn classpath() -> &'static str {
    static CLASSPATH: OnceLock<String> = OnceLock::new();
    CLASSPATH.get_or_init(|| {
        let output = Command::new(SCRIPT).arg("classpath").output().unwrap();
        assert!(
            output.status.success(),
            "Java and Maven are needed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout)
            .unwrap()
            .trim_end()
            .to_owned()
    })
}

/// `dump-log`, `storage`, or any class of Kafka's or of `java/`.
pub fn command(tool: &str) -> Command {
    classpath();
    let mut command = Command::new(SCRIPT);
    command.arg(tool).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

/// Runs a tool to its end: `tool("dump-log", &[&"--files", &path])`.
pub fn tool(name: &str, arguments: &[&dyn AsRef<OsStr>]) -> Run {
    let output = command(name).args(arguments).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    Run {
        status: output.status.code().unwrap_or(-1),
        stdout: output.stdout,
        stderr,
    }
}

/// Polls until `done`, and fails the test if that takes minutes.
#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A child that does not outlive its test.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A formatted log directory of node 1 that holds no topic, as long as the `TempDir` lives.
pub fn format() -> (TempDir, PathBuf) {
    static TEMPLATE: OnceLock<Vec<(PathBuf, Vec<u8>)>> = OnceLock::new();
    let template = TEMPLATE.get_or_init(|| {
        let scratch = TempDir::new().unwrap();
        let dir = scratch.path().join("data");
        let properties = configure(scratch.path(), &dir, Ports::free(), &[]);
        tool(
            "storage",
            &[
                &"format",
                &"--standalone",
                &"-t",
                &CLUSTER_ID,
                &"-c",
                &properties,
            ],
        )
        .exits(0);
        let files = support::contents(&dir).into_iter();
        files
            .map(|(path, bytes)| (path.strip_prefix(&dir).unwrap().to_owned(), bytes))
            .collect()
    });
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("data");
    for (path, bytes) in template {
        fs::create_dir_all(dir.join(path).parent().unwrap()).unwrap();
        fs::write(dir.join(path), bytes).unwrap();
    }
    (scratch, dir)
}

#[derive(Clone, Copy)]
struct Ports {
    broker: u16,
    controller: u16,
}

impl Ports {
    fn free() -> Self {
        let held = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [broker, controller] = held
            .each_ref()
            .map(|listener| listener.local_addr().unwrap().port());
        Self { broker, controller }
    }
}

/// Writes `server.properties` into `home`, for Kafka's tools.
pub fn write_configuration(home: &Path, dir: &Path) {
    configure(home, dir, Ports::free(), &[]);
}

fn configure(
    scratch: &Path,
    dir: &Path,
    Ports { broker, controller }: Ports,
    settings: Settings,
) -> PathBuf {
    let listeners = format!("PLAINTEXT://127.0.0.1:{broker},CONTROLLER://127.0.0.1:{controller}");
    let mut text = format!(
        "log.dirs={}\nlisteners={listeners}\nadvertised.listeners={listeners}\n\
         controller.quorum.bootstrap.servers=127.0.0.1:{controller}\n{}",
        dir.display(),
        include_str!("harness/server.properties")
    );
    if dir.join("__remote_log_metadata-0").exists() {
        text += include_str!("harness/tiered.properties");
    }
    text.extend(
        settings
            .iter()
            .map(|(name, value)| format!("{name}={value}\n")),
    );
    let path = scratch.join("server.properties");
    fs::write(&path, text).unwrap();
    path
}

/// The metadata log remembers the node's ports, and the node would call whoever has them now.
fn move_endpoints(dir: &Path, ports: Ports) {
    let metadata = dir.join("__cluster_metadata-0");
    let endpoints = [
        ("CONTROLLER\n127.0.0.1", ports.controller),
        ("PLAINTEXT\n127.0.0.1", ports.broker),
    ];
    let present = ["log", "checkpoint"]
        .into_iter()
        .filter(|_| metadata.is_dir());
    for file in present.flat_map(|extension| support::files(&metadata, extension)) {
        let bytes = fs::read(&file).unwrap();
        for frame in support::frames(&file) {
            let batch = &bytes[frame.position as usize..][..frame.size as usize];
            if batch[17..21] != crc32c::crc32c(&batch[21..]).to_be_bytes() {
                continue;
            }
            for (endpoint, port) in endpoints {
                for at in memchr::memmem::find_iter(batch, endpoint) {
                    support::patch(
                        &file,
                        frame.position + (at + endpoint.len()) as u64,
                        &port.to_be_bytes(),
                    );
                    support::reseal(&file, frame);
                }
            }
        }
    }
}

/// A node that ended before it served.
#[derive(Debug)]
pub struct Exited {
    pub status: Option<i32>,
    pub log: String,
}

/// A running node, killed when dropped.
pub struct Broker {
    pub port: u16,
    process: Process,
    scratch: TempDir,
}

impl Broker {
    /// Starts node 1 on a log directory. The ports in its `__cluster_metadata-0` are rewritten to free ones.
    pub fn try_start(dir: &Path, settings: Settings) -> Result<Self, Exited> {
        let (scratch, ports) = (TempDir::new().unwrap(), Ports::free());
        move_endpoints(dir, ports);
        let properties = configure(scratch.path(), dir, ports, settings);
        let log = File::create(scratch.path().join("server.log")).unwrap();
        let mut command = command("broker");
        command
            .arg(properties)
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        let mut broker = Self {
            port: ports.broker,
            process: Process(command.spawn().unwrap()),
            scratch,
        };
        wait_until("the broker starts or exits", || {
            broker.log().contains("Kafka Server started") || !broker.is_running()
        });
        match broker.process.0.try_wait().unwrap() {
            None => Ok(broker),
            Some(_) if broker.log().contains("Address already in use") => {
                Self::try_start(dir, settings)
            }
            Some(status) => Err(Exited {
                status: status.code(),
                log: broker.log(),
            }),
        }
    }

    #[track_caller]
    pub fn start(dir: &Path, settings: Settings) -> Self {
        Self::try_start(dir, settings)
            .unwrap_or_else(|exited| panic!("the broker exited:\n{}", exited.log))
    }

    /// For the `--bootstrap-server` of Kafka's tools.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn client(&self) -> Client {
        Client::connect(&self.address())
    }

    /// What it has logged so far, at level INFO.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.scratch.path().join("server.log")).unwrap())
            .into_owned()
    }

    pub fn is_running(&mut self) -> bool {
        self.process.0.try_wait().unwrap().is_none()
    }

    /// Shuts down cleanly, and gives the log.
    pub fn stop(self) -> String {
        self.end(Signal::TERM)
    }

    /// `kill -9`, and gives the log.
    pub fn kill(self) -> String {
        self.end(Signal::KILL)
    }

    fn end(mut self, signal: Signal) -> String {
        if self.is_running() {
            kill_process(Pid::from_child(&self.process.0), signal).unwrap();
        }
        wait_until("the broker exits", || !self.is_running());
        self.log()
    }
}
