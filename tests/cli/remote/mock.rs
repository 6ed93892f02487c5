//! A small S3 server on loopback that serves a directory as the bucket `b`, and fails on request.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::support::{BINARY, Run, contents};

pub const SECRET: &str = "the-secret-key";
pub const TOKEN: &str = "the-session-token";
const PAGE_KEYS: usize = 7;

#[derive(Clone, Copy)]
pub enum Fault {
    Status(u16),
    DropBeforeAnswer,
    DropInBody,
    /// This status and this body.
    Answer(u16, &'static str),
}

pub struct Mock {
    url: String,
    /// The first line of each request.
    pub requests: Arc<Mutex<Vec<String>>>,
}

type Objects = Vec<(String, Vec<u8>)>;

fn listing(objects: &Objects, query: &str) -> String {
    let value = |name: &str| {
        query
            .split('&')
            .find_map(|pair| pair.strip_prefix(name))
            .unwrap_or("")
            .replace("%2F", "/")
    };
    let (prefix, from) = (
        value("prefix="),
        value("continuation-token=").parse().unwrap_or(0),
    );
    let entry = |(key, bytes): &(String, Vec<u8>)| {
        Some(match key.strip_prefix(&prefix)?.split_once('/') {
            Some((dir, _)) => {
                format!("<CommonPrefixes><Prefix>{prefix}{dir}/</Prefix></CommonPrefixes>")
            }
            None => format!(
                "<Contents><Key>{key}</Key><Size>{}</Size><ETag>e</ETag><LastModified>2020-01-01T00:00:00Z</LastModified></Contents>",
                bytes.len()
            ),
        })
    };
    let entries: BTreeSet<_> = objects.iter().filter_map(entry).collect();
    let next = from + PAGE_KEYS;
    let more = if next < entries.len() {
        format!("<NextContinuationToken>{next}</NextContinuationToken>")
    } else {
        String::new()
    };
    format!(
        "<ListBucketResult>{}{more}</ListBucketResult>",
        String::from_iter(entries.into_iter().skip(from).take(PAGE_KEYS))
    )
}

fn answer(mut stream: TcpStream, head: &[String], objects: &Objects, fault: Option<Fault>) {
    let target = head[0].split(' ').nth(1).unwrap();
    let object = objects
        .iter()
        .find(|(key, _)| target.strip_prefix("/b/") == Some(key));
    let range = head
        .iter()
        .find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
    let (status, more, body) = match (fault, target.split_once('?'), object, range) {
        (Some(Fault::DropBeforeAnswer), ..) => return,
        (Some(Fault::Answer(status, body)), ..) => (status, String::new(), body.into()),
        // Real servers repeat the request in some of their errors.
        (Some(Fault::Status(status)), ..) => (
            status,
            String::new(),
            format!(
                "<Error><Code>Refused</Code>{SECRET} {}</Error>",
                head.join(" ")
            )
            .into_bytes(),
        ),
        (_, Some((_, query)), ..) => (200, String::new(), listing(objects, query).into_bytes()),
        (_, _, Some((_, bytes)), Some((first, last))) => {
            let part = bytes[first.parse().unwrap()..=last.parse().unwrap()].to_vec();
            (
                206,
                format!("Content-Range: bytes {first}-{last}/{}\r\n", bytes.len()),
                part,
            )
        }
        (_, _, Some((_, bytes)), None) => (200, String::new(), bytes.clone()),
        _ => (404, String::new(), Vec::new()),
    };
    let fixed = "Connection: close\r\nETag: e\r\nLast-Modified: Wed, 01 Jan 2020 00:00:00 GMT\r\n";
    let top = format!(
        "HTTP/1.1 {status} X\r\n{fixed}{more}Content-Length: {}\r\n\r\n",
        body.len()
    );
    let sent = if head[0].starts_with("HEAD") {
        0
    } else if matches!(fault, Some(Fault::DropInBody)) {
        body.len() / 2
    } else {
        body.len()
    };
    let _ = stream.write_all(&[top.as_bytes(), &body[..sent]].concat());
}

impl Mock {
    /// `fault` is asked with a request's first line, and how often that has come before.
    pub fn serve(
        dir: &Path,
        fault: impl Fn(&str, usize) -> Option<Fault> + Send + 'static,
    ) -> Self {
        let key = |path: &Path| path.strip_prefix(dir).unwrap().to_str().unwrap().to_owned();
        let objects: Objects = contents(dir)
            .into_iter()
            .map(|(path, bytes)| (key(&path), bytes))
            .collect();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|it| !it.is_empty())
                    .collect();
                let (Some(line), mut requests) = (head.first(), requests.lock().unwrap()) else {
                    continue;
                };
                let before = requests.iter().filter(|other| *other == line).count();
                requests.push(line.clone());
                answer(stream, &head, &objects, fault(line, before));
            }
        });
        mock
    }

    /// Runs kdump with no environment but this server's address, which also stands for the instance metadata service.
    pub fn run_with(&self, variables: &[(&str, &str)], words: &[&str]) -> Run {
        let mut command = std::process::Command::new(BINARY);
        command.env_clear().envs(
            [
                "AWS_ENDPOINT_URL",
                "AWS_EC2_METADATA_SERVICE_ENDPOINT",
                "AWS_METADATA_ENDPOINT",
            ]
            .map(|it| (it, &self.url)),
        );
        let output = command
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .envs(variables.iter().copied())
            .args(words)
            .output()
            .unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn run(&self, words: &[&str]) -> Run {
        let keys = [
            ("AWS_ACCESS_KEY_ID", "id"),
            ("AWS_SECRET_ACCESS_KEY", SECRET),
            ("AWS_SESSION_TOKEN", TOKEN),
            ("AWS_MAX_ATTEMPTS", "3"),
        ];
        self.run_with(&keys, words)
    }
}
