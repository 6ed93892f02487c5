//! Digests, and nodes on other hosts.

mod digests;
mod nightly;
mod ssh;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::{BINARY, Run};

/// Writes a shell script that can be run.
pub fn script(dir: &Path, name: &str, body: &str) -> PathBuf {
    // Another test's fork could hold a file open that this process wrote, and so keep it from running.
    let file = dir.join(name);
    let status = std::process::Command::new("sh")
        .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#])
        .arg(&file)
        .arg(body)
        .status();
    assert!(status.unwrap().success());
    fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
    file
}

/// The body of a stand-in for ssh, which runs its command on this machine.
pub const HERE: &str = "shift; exec sh -c \"$*\"";

/// `ssh://HOST/PATH`.
pub fn url(host: &str, path: &Path) -> String {
    format!("ssh://{host}{}", path.display())
}

/// Runs kdump with a stand-in for ssh, and this binary on the other side.
pub fn over(ssh: &Path, settings: &[(&str, &str)], arguments: &[&dyn AsRef<OsStr>]) -> Run {
    let output = assert_cmd::Command::new(BINARY)
        .env("KDUMP_SSH", ssh)
        .env("KDUMP_REMOTE", BINARY)
        .envs(settings.iter().copied())
        .args(arguments.iter().map(|argument| argument.as_ref()))
        .output()
        .unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: output.stdout,
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}
