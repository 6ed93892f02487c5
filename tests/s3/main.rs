//! The same answers come through a real S3 server, SeaweedFS on loopback, as from the disk.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "tests read fixtures"
)]

#[allow(unused_macros, reason = "they run kdump without an environment for S3")]
#[path = "../cli/support.rs"]
mod support;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use support::{BINARY, contents, fixture};

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Stores a file through the server's filer, which needs no signature.
fn put(port: u16, key: &str, bytes: &[u8]) -> std::io::Result<bool> {
    let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", port))?, String::new());
    let len = bytes.len();
    write!(
        stream,
        "PUT /buckets/kafka/{key} HTTP/1.0\r\nHost: 127.0.0.1\r\nContent-Length: {len}\r\n\r\n"
    )?;
    stream.write_all(bytes)?;
    stream
        .read_to_string(&mut answer)
        .map(|_| answer.contains(" 201 "))
}

#[test]
fn a_log_directory_an_archive_and_a_tiered_bucket_answer_as_on_disk() {
    let ports = [(); 8]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|it| it.local_addr().unwrap().port());
    let flags = ["filer", "s3", "master", "volume"]
        .iter()
        .flat_map(|it| [format!("-{it}.port"), format!("-{it}.port.grpc")]);
    let (data, keys) = (
        tempfile::tempdir().unwrap(),
        [
            ("AWS_ACCESS_KEY_ID", "testkey"),
            ("AWS_SECRET_ACCESS_KEY", "testsecret"),
        ],
    );
    let mut weed = Command::new("weed");
    weed.args([
        "server",
        "-ip=127.0.0.1",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
        "-s3",
        "-s3.port.iceberg=0",
    ]);
    weed.arg(format!("-dir={}", data.path().display())).args(
        flags
            .zip(ports)
            .map(|(flag, port)| format!("{flag}={port}")),
    );
    let _server = Server(
        weed.envs(keys)
            .current_dir(&data)
            .stderr(Stdio::null())
            .spawn()
            .expect("SeaweedFS's weed is on the PATH"),
    );
    let wait_for = |is_done: &dyn Fn() -> bool| {
        assert!(
            (0..600).any(|_| is_done() || {
                std::thread::sleep(Duration::from_millis(200));
                false
            }),
            "the server did not answer"
        );
    };
    let all: Vec<_> = ["kraft", "tiered", "archives"]
        .iter()
        .flat_map(|dir| contents(&fixture(dir)))
        .collect();
    let upload = |share: &[(std::path::PathBuf, Vec<u8>)]| {
        for (path, bytes) in share {
            let key = path.strip_prefix(fixture("")).unwrap().to_str().unwrap();
            wait_for(&|| put(ports[0], key, bytes).unwrap_or(false));
        }
    };
    upload(&all[..1]);
    std::thread::scope(|scope| {
        all[1..]
            .chunks(16)
            .for_each(|share| drop(scope.spawn(|| upload(share))))
    });
    wait_for(&|| TcpStream::connect(("127.0.0.1", ports[2])).is_ok());
    let effort = regex::Regex::new(r#""scanned_bytes":\d+"#).unwrap();
    let answer = |root: &str, line: &str| {
        let mut kdump = Command::new(BINARY);
        kdump
            .env_clear()
            .envs(keys)
            .env("AWS_EC2_METADATA_DISABLED", "true");
        kdump
            .env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", ports[2]))
            .current_dir(env!("CARGO_MANIFEST_DIR"));
        let output = kdump
            .args(line.replace('@', root).split(' '))
            .output()
            .unwrap();
        assert_eq!(
            output.status.code(),
            Some(0),
            "{root} {line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        // In S3 a lookup by time passes over segments by their indexes, and so scans less.
        effort
            .replace_all(
                &String::from_utf8_lossy(&output.stdout).replace(root, "@"),
                "",
            )
            .into_owned()
    };
    let key = "--remote-key fixtures/tiered/encrypted/test-key-1.private.der";
    let tiered = [
        ("plain", "trimmed"),
        ("compressed", "trimmed"),
        ("encrypted", "ledger"),
    ]
    .map(|(name, topic)| format!("@/tiered/{name}/broker/{topic}-0 @/tiered/{name}/bucket {key}"));
    for paths in tiered
        .iter()
        .map(String::as_str)
        .chain(["@/kraft --topic orders", "@/archives/gnu.tgz"])
    {
        for command in [
            "verify --deep",
            "cat",
            "dump",
            "lookup --timestamp max",
            "lookup --offset 1",
        ] {
            let line = format!("{command} --json {paths}");
            assert!(
                answer("s3://kafka", &line) == answer("fixtures", &line),
                "{line}"
            );
        }
    }
}
