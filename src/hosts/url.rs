//! `ssh://[USER@]HOST[:PORT]/PATH`.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

const SCHEME: &str = "ssh://";

/// Whether a path is written as one on another host.
pub fn is_far(path: &Path) -> bool {
    path.as_os_str().as_bytes().starts_with(SCHEME.as_bytes())
}

/// A host as the URL names it, with its user and its port. It is safe to pass to `ssh`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(String);

impl Host {
    /// The argument that names it to `ssh`, which takes a port or brackets only within a URL.
    pub(super) fn destination(&self) -> String {
        match self.0.contains(':') {
            true => self.to_string(),
            false => self.0.clone(),
        }
    }

    /// The URL of an absolute path on this host.
    pub fn url_of(&self, path: &Path) -> PathBuf {
        let mut url = OsString::from(self.to_string());
        url.push(path);
        url.into()
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}", self.0)
    }
}

/// An absolute path on another host. It is taken as it stands, with no `%` escapes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPath {
    pub host: Host,
    pub path: PathBuf,
}

impl HostPath {
    /// `None` for a path of this machine.
    pub fn parse(url: &Path) -> Result<Option<Self>> {
        let Some(rest) = url.as_os_str().as_bytes().strip_prefix(SCHEME.as_bytes()) else {
            return Ok(None);
        };
        let slash = rest.iter().position(|byte| *byte == b'/');
        let (host, path) = rest.split_at(slash.unwrap_or(rest.len()));
        let host = String::from_utf8_lossy(host);
        // ssh would take a leading hyphen for a flag, and may hand the name on to a shell.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._@:[]".contains(c);
        let is_name = |part: &str| !part.is_empty() && !part.starts_with('-');
        if !host.chars().all(is_plain) || !host.split('@').all(is_name) {
            let reason = "This is not a host that kdump can pass to ssh. Write \
                          ssh://[USER@]HOST[:PORT]/PATH, with letters, digits, dots and hyphens \
                          in the names.";
            return Err(Error::refused(url, reason));
        }
        if path.is_empty() {
            let reason = "The path is missing. Write it after the host, as in \
                          ssh://HOST/var/lib/kafka/data.";
            return Err(Error::refused(url, reason));
        }
        Ok(Some(Self {
            host: Host(host.trim_end_matches(':').into()),
            path: OsStr::from_bytes(path).into(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Option<HostPath>> {
        HostPath::parse(Path::new(url))
    }

    #[test]
    fn a_url_has_a_plain_host_and_any_path() {
        let found = parse("ssh://kafka@b-1.example/a b/$(x)").unwrap().unwrap();
        assert_eq!(found.host.destination(), "kafka@b-1.example");
        assert_eq!(found.path, Path::new("/a b/$(x)"));
        let with_port = parse("ssh://b1:2222/data").unwrap().unwrap();
        assert_eq!(with_port.host.destination(), "ssh://b1:2222");
        assert_eq!(parse("data/ssh://x").unwrap(), None);
        for bad in [
            "ssh://-v/x",
            "ssh://a@-v/x",
            "ssh://a;b/x",
            "ssh:///x",
            "ssh://b1",
        ] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }
}
