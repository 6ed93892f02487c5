//! An archive gives the answers of the directory that it was made of.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::{contents, copy_of, files, fixture, flip};

/// A plain tar of these files, in this order.
fn tar(top: &Path, files: &[(PathBuf, Vec<u8>)]) -> Vec<u8> {
    let mut out = Vec::new();
    for (path, bytes) in files {
        let (name, mut header) = (
            format!("./{}", path.strip_prefix(top).unwrap().display()),
            [0; 512],
        );
        header[..name.len()].copy_from_slice(name.as_bytes());
        header[124..135].copy_from_slice(format!("{:011o}", bytes.len()).as_bytes());
        header[148..157].copy_from_slice(b"        0");
        let sum: u32 = header.iter().map(|byte| u32::from(*byte)).sum();
        header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
        out.extend(header.iter().chain(bytes));
        out.resize(out.len().next_multiple_of(512), 0);
    }
    [out, vec![0; 1024]].concat()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut compressor = libdeflater::Compressor::new(libdeflater::CompressionLvl::fastest());
    let mut out = vec![0; compressor.gzip_compress_bound(bytes.len())];
    let len = compressor.gzip_compress(bytes, &mut out).unwrap();
    out[..len].into()
}

/// Each form of an archive. The gzip has two members.
fn forms(plain: Vec<u8>) -> [(&'static str, Vec<u8>); 3] {
    let (front, back) = plain.split_at(plain.len() / 3);
    [
        ("b.tgz", [gzip(front), gzip(back)].concat()),
        ("b.tar.zst", zstd::encode_all(&plain[..], 1).unwrap()),
        ("b.tar", plain),
    ]
}

fn findings(path: &Path, status: i32) -> Vec<String> {
    let found = kdump!("verify", path, "--deep", "--json")
        .exits(status)
        .lines("finding");
    let alarms = found.iter().filter(|it| it["severity"] != "note");
    alarms
        .map(|it| {
            format!(
                "{} {} {} {}",
                it["code"], it["topic"], it["position"], it["consequence"]
            )
        })
        .collect()
}

#[test]
fn files_in_any_order_give_the_findings_and_records_of_the_directory() {
    let (scratch, dir) = copy_of("kraft");
    let records = kdump!("cat", dir, "--topic", "orders").exits(0).stdout;
    flip(&files(&dir.join("accounts-0"), "log")[0], 100, 1);
    let mut all: Vec<_> = contents(&dir).into_iter().collect();
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    for (name, bytes) in forms(tar(scratch.path(), &all)) {
        let archive = scratch.path().join(name);
        fs::write(&archive, bytes).unwrap();
        assert_eq!(findings(&archive, 1), findings(&dir, 1), "{name}");
        assert!(
            kdump!("cat", archive, "--topic", "orders").exits(0).stdout == records,
            "{name}"
        );
        assert!(
            kdump!("cat", archive.join("kraft"), "--topic", "orders")
                .exits(0)
                .stdout
                == records,
            "{name}"
        );
    }
}

/// The log is larger than the cache, and its segments are stored last to first.
#[test]
fn a_reader_finds_its_way_back_in_a_large_compressed_archive() {
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("t-0");
    // Each value is another stretch of a real broker's records, so a decoder needs its window.
    let real = kdump!("dump", fixture("kraft/orders-0"), "--print-data-log")
        .exits(0)
        .text();
    let real = real.replace(|letter: char| !letter.is_ascii_alphanumeric(), " ");
    let mut random = fastrand::Rng::with_seed(1);
    let mut lines = String::new();
    for _ in 0..700 {
        let start = random.usize(..real.len() - 100_000);
        lines += &format!("{{\"value\":\"{}\"}}\n", &real[start..][..100_000]);
    }
    kdump_with!(lines; "write", dir, "--segment-bytes", "8M").exits(0);
    let all: Vec<_> = contents(&dir).into_iter().rev().collect();
    for (name, bytes) in forms(tar(scratch.path(), &all)) {
        fs::write(scratch.path().join(name), bytes).unwrap();
        assert_eq!(findings(&scratch.path().join(name), 0), [""; 0], "{name}");
        assert_eq!(
            kdump!("cat", scratch.path().join(name), "-f", "%o\\n")
                .exits(0)
                .text()
                .lines()
                .count(),
            700
        );
    }
}

#[test]
fn sparse_files_and_long_names_read_in_every_dialect() {
    let archives = files(&fixture("archives"), "tgz");
    assert!(archives.len() >= 5);
    for archive in archives {
        let inside = archive.join("d".repeat(120)).join("t-0");
        assert_eq!(
            kdump!("cat", inside, "-f", "%s ").exits(0).text(),
            "one two three ",
            "{archive:?}"
        );
        let entries = kdump!("index", inside, "--json").lines("index_entry");
        assert_eq!(
            entries.iter().map(|it| &it["offset"]).collect::<Vec<_>>(),
            [1, 2],
            "{archive:?}"
        );
        assert_eq!(findings(&archive, 0), [""; 0]);
    }
}

#[test]
fn an_archive_that_is_cut_short_is_a_failure_and_no_finding() {
    let (scratch, dir) = (TempDir::new().unwrap(), fixture("kraft"));
    for (name, bytes) in forms(tar(&fixture(""), &Vec::from_iter(contents(&dir)))) {
        for len in [bytes.len() / 3, bytes.len() / 2, bytes.len() * 9 / 10] {
            let archive = scratch.path().join(name);
            fs::write(&archive, &bytes[..len]).unwrap();
            let run = kdump!("verify", archive, "--json").exits(2);
            assert!(
                run.stderr.contains("the archive is cut short"),
                "{}",
                run.stderr
            );
            let summary = &run.lines("summary")[0];
            assert!(
                summary["errors"] == 0 && summary["complete"] == false,
                "{name} {len}: {}",
                run.text()
            );
            assert!(summary["segments"].as_u64() > Some(0));
        }
    }
}

#[test]
fn what_is_no_tar_file_is_refused() {
    let scratch = TempDir::new().unwrap();
    for (name, bytes) in forms(vec![7; 5000])
        .into_iter()
        .chain([("empty.tar", Vec::new())])
    {
        fs::write(scratch.path().join(name), bytes).unwrap();
        assert!(
            kdump!("verify", scratch.path().join(name))
                .exits(2)
                .stderr
                .contains("not a tar file")
        );
    }
}

/// The forms of an archive of one partition of the fixtures.
fn forms_of_partition(name: &str) -> [(&'static str, Vec<u8>); 3] {
    let files = Vec::from_iter(contents(&fixture("kraft").join(name)));
    forms(tar(&fixture("kraft"), &files))
}

#[test]
fn an_archive_can_come_on_standard_input() {
    let everything = ["--isolation", "none"];
    let records = kdump!(
        "cat",
        fixture("kraft/orders-0"),
        everything[0],
        everything[1]
    )
    .stdout;
    for (name, bytes) in forms_of_partition("orders-0") {
        for path in ["-", "-/orders-0"] {
            let run = kdump_with!(bytes; "cat", everything[0], everything[1], "--", path).exits(0);
            assert!(run.stdout == records, "{name} {path}");
        }
        kdump_with!(bytes; "verify", "-").exits(0);
        let cut = kdump_with!(bytes[..bytes.len() / 2]; "verify", "-").exits(2);
        assert!(cut.stderr.contains("cut short"), "{cut:?}");
    }
    let other = kdump_with!("hello"; "verify", "-").exits(2);
    assert!(other.stderr.contains("holds no tar file"), "{other:?}");
}

#[test]
fn joined_archives_are_all_read_unless_they_share_a_file() {
    let count = |bytes: &[u8]| -> u64 {
        let run = kdump_with!(bytes; "cat", "-", "--count").exits(0);
        run.text().trim().parse().unwrap()
    };
    let seconds = forms_of_partition("accounts-0");
    for ((name, first), (_, second)) in forms_of_partition("orders-0").iter().zip(seconds) {
        let joined = [first, &vec![0; 4096], &second].map(Vec::as_slice).concat();
        assert_eq!(count(&joined), count(first) + count(&second), "{name}");
        let twice = kdump_with!(first.repeat(2); "verify", "-").exits(2);
        assert!(twice.stderr.contains("are joined here"), "{twice:?}");
    }
}

#[test]
fn a_page_of_zeros_over_a_header_is_not_the_end() {
    let files = [
        (PathBuf::from("t-0/partition.metadata"), Vec::new()),
        (PathBuf::from("t-0/00000000000000000000.log"), vec![7; 9000]),
    ];
    let mut bytes = tar(Path::new(""), &files);
    bytes[512..4608].fill(0);
    let run = kdump_with!(bytes; "verify", "-").exits(2);
    assert!(run.stderr.contains("at byte 512 is all zeros"), "{run:?}");
}

#[test]
fn other_packings_are_named_with_the_way_round() {
    let scratch = TempDir::new().unwrap();
    for (name, head, advice) in [
        ("b.tar.xz", &b"\xfd7zXZ\0"[..], "xz -dc"),
        ("b.tar.lz4", b"\x04\x22\x4d\x18", "lz4 -dc"),
        ("b.zip", b"PK\x03\x04", "unzip"),
        ("misnamed.tgz", b"BZh9", "bzip2 -dc"),
    ] {
        let file = scratch.path().join(name);
        let bytes = [head, &[7; 2000]].concat();
        fs::write(&file, &bytes).unwrap();
        for run in [
            kdump!("verify", file),
            kdump!("cat", file.join("data")),
            kdump_with!(bytes; "verify", "-"),
        ] {
            assert!(run.stderr.contains(advice), "{run:?}");
            run.exits(2);
        }
    }
}
