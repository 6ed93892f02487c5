//! kdump through a real OpenSSH server, which the test starts on 127.0.0.1 with keys of its own.

#[macro_use]
#[path = "../cli/support.rs"]
mod support;

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use support::{BINARY, Run, contents, copy_of, files, frames, patch};
use tempfile::TempDir;

/// A server that lets the present user in, under the names `node1`, `node2` and `node3`.
struct Server {
    home: TempDir,
    process: Child,
}

impl Server {
    fn start() -> Self {
        let home = TempDir::new().unwrap();
        let dir = home.path().display();
        for key in ["host", "user"] {
            let mut keygen = Command::new("ssh-keygen");
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]);
            assert!(
                keygen
                    .arg(home.path().join(key))
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        drop(listener);

        let host_key = fs::read_to_string(home.path().join("host.pub")).unwrap();
        let known_hosts = format!("[127.0.0.1]:{port} {host_key}");
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {dir}/host\nPidFile none\nUsePAM no\n\
             AuthorizedKeysFile {dir}/user.pub\nStrictModes no\nPasswordAuthentication no\n\
             KbdInteractiveAuthentication no\nDisableForwarding yes\nLogLevel ERROR\n"
        );
        let client = format!(
            "Host *\nHostName 127.0.0.1\nPort {port}\nIdentityFile {dir}/user\nIdentitiesOnly yes\n\
             IdentityAgent none\nUserKnownHostsFile {dir}/known_hosts\nBatchMode yes\n"
        );
        for (name, text) in [
            ("known_hosts", known_hosts),
            ("server", server),
            ("client", client),
        ] {
            fs::write(home.path().join(name), text).unwrap();
        }

        // Run by root, the server wants this directory, which its service would have made.
        let _ = fs::create_dir("/run/sshd");
        let program = std::env::var_os("SSHD").unwrap_or("/usr/sbin/sshd".into());
        let process = Command::new(program)
            .args(["-D", "-e", "-f"])
            .arg(home.path().join("server"))
            .spawn()
            .expect("install OpenSSH's server, or set SSHD to its absolute path");
        let mut server = Self { home, process };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert_eq!(server.process.try_wait().unwrap(), None, "sshd has exited");
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }

    fn stop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    /// Runs kdump here, with `remote` as the kdump on the other side.
    fn run_with(&self, remote: &str, arguments: &[&str]) -> Run {
        let config = self.home.path().join("client");
        let output = Command::new(BINARY)
            .env("KDUMP_SSH", format!("ssh -F '{}'", config.display()))
            .env("KDUMP_REMOTE", remote)
            .args(arguments)
            .output()
            .unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Runs a command of kdump on the three nodes in `root`, each as a host of its own.
    fn run(&self, command: &str, root: &Path, flags: &[&str]) -> Run {
        let urls = [1, 2, 3].map(|id| format!("ssh://node{id}{}/{id}", root.display()));
        let arguments = [&[command], &urls.each_ref().map(String::as_str)[..], flags].concat();
        self.run_with(BINARY, &arguments)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Spoils a batch of `wide.plain-0` on one node, and gives the segment.
fn spoil(root: &Path, node: &str, batch: usize) -> PathBuf {
    let log = files(&root.join(node).join("wide.plain-0"), "log").remove(1);
    patch(&log, frames(&log)[batch].position + 61, &[b'X'; 30]);
    log
}

#[test]
fn three_hosts_are_verified_repaired_and_taken_back() {
    let server = Server::start();
    let (scratch, root) = copy_of("trio");
    let intact = contents(&root);
    server
        .run("verify", &root, &["--fail-on", "warning"])
        .exits(0);
    server.run("diff", &root, &[]).exits(0);

    let logs = [spoil(&root, "1", 2), spoil(&root, "2", 5)];
    let damaged = contents(&root);
    let run = server.run("verify", &root, &["--json"]).exits(1);
    assert_eq!(run.lines("cluster")[0]["partitions_lacking_records"], 1);

    let undo = scratch.path().join("undo");
    let undo = undo.to_str().unwrap();
    server
        .run("repair", &root, &["--apply", "--undo-dir", undo])
        .exits(0);
    for log in logs {
        assert!(fs::read(&log).unwrap() == intact[&log]);
    }
    server
        .run("verify", &root, &["--fail-on", "warning"])
        .exits(0);
    server
        .run_with(BINARY, &["repair", "--undo", undo])
        .exits(0);
    let mut restored = contents(&root);
    restored.retain(|file, _| !file.ends_with(".lock"));
    assert!(restored == damaged);
}

#[test]
fn a_host_without_kdump_and_one_that_is_down_say_so() {
    let mut server = Server::start();
    let run = server.run_with("absent-kdump", &["verify", "ssh://node1/data"]);
    assert!(run.exits(2).stderr.contains("Install kdump there"));
    server.stop();
    let run = server.run_with(BINARY, &["verify", "ssh://node1/data"]);
    assert!(run.exits(2).stderr.contains("Connection refused"));
}
