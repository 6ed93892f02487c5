//! Buckets that Aiven's plugin wrote, against what a consumer got from the broker.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Run, contents, copy_of, files, fixture, flip, frames, resize, run, size_of};

const VARIANTS: &[&str] = if cfg!(feature = "remote") {
    &["plain", "compressed", "encrypted"]
} else {
    &["plain", "compressed"]
};
const OTHER_ID: &str = "Vx3kq0S1QnS9uYw7b2LmNg";

fn partition(variant: &Path) -> PathBuf {
    ["trimmed-0", "ledger-0"]
        .map(|name| variant.join("broker").join(name))
        .into_iter()
        .find(|dir| dir.exists())
        .unwrap()
}

/// Runs a command on a variant's partition and bucket, with its key.
fn on(variant: &Path, words: &[&str]) -> Run {
    let mut all: Vec<PathBuf> = words
        .iter()
        .map(Into::into)
        .chain([partition(variant), variant.join("bucket")])
        .collect();
    all.extend(
        files(variant, "der")
            .into_iter()
            .flat_map(|key| ["--remote-key".into(), key]),
    );
    run(
        &all.iter().map(|word| word.as_os_str()).collect::<Vec<_>>(),
        &[],
    )
}

fn objects(variant: &Path) -> Vec<PathBuf> {
    contents(&variant.join("bucket"))
        .into_keys()
        .filter(|path| path.extension().unwrap() == "log")
        .collect()
}

fn consumed(variant: &Path) -> String {
    fs::read_to_string(variant.join("consumed.txt")).unwrap()
}

fn read(variant: &Path) -> Run {
    on(variant, &["cat", "-f", "%o %T\\n"])
}

fn alarms(run: &Run) -> Vec<Value> {
    run.lines("finding")
        .into_iter()
        .filter(|it| it["severity"] != "note")
        .collect()
}

fn forget_states(variant: &Path) {
    (0..3).for_each(|n| {
        fs::remove_dir_all(variant.join(format!("broker/__remote_log_metadata-{n}"))).unwrap()
    });
}

#[test]
fn records_and_lookups_are_the_brokers_and_a_healthy_bucket_raises_no_alarm() {
    for variant in VARIANTS.iter().map(|name| fixture("tiered").join(name)) {
        assert!(
            read(&variant).exits(0).text() == consumed(&variant),
            "{variant:?}"
        );
        for line in fs::read_to_string(variant.join("answers.jsonl"))
            .unwrap()
            .lines()
        {
            let asked: Value = serde_json::from_str(line).unwrap();
            let time = asked["timestamp"].to_string();
            assert_eq!(
                on(&variant, &["lookup", "--json", "--timestamp", &time]).lines("lookup")[0]["offset"],
                asked["offset"]
            );
        }
        on(&variant, &["verify", "--deep", "--fail-on", "warning"]).exits(0);
    }
}

#[test]
fn one_fault_in_the_bucket_is_named_with_its_object() {
    type Edit = fn(&Path);
    let cases: [(&str, &str, Edit); 7] = [
        ("remote-object-missing", "log", |object| {
            fs::remove_file(object).unwrap()
        }),
        ("remote-object-missing", "indexes", |object| {
            fs::remove_file(object).unwrap()
        }),
        ("remote-object-missing", "rsm-manifest", |object| {
            fs::remove_file(object).unwrap()
        }),
        ("remote-object-size", "log", |object| {
            resize(object, size_of(object) / 2)
        }),
        ("remote-object-damaged", "log", |object| {
            flip(object, size_of(object) / 2, 255)
        }),
        ("remote-object-damaged", "rsm-manifest", |object| {
            resize(object, 100)
        }),
        ("remote-object-damaged", "rsm-manifest", |object| {
            let mut manifest: Value = serde_json::from_slice(&fs::read(object).unwrap()).unwrap();
            (
                manifest["chunkIndex"]["originalFileSize"],
                manifest["chunkIndex"]["originalChunkSize"],
            ) = (json!(i32::MAX), json!(1));
            fs::write(object, manifest.to_string()).unwrap();
        }),
    ];
    for (name, (code, extension, edit)) in VARIANTS
        .iter()
        .flat_map(|name| cases.map(|case| (name, case)))
    {
        let (_scratch, variant) = copy_of(&format!("tiered/{name}"));
        let object = objects(&variant)[1].with_extension(extension);
        edit(&object);
        let found = alarms(&on(&variant, &["verify", "--deep", "--json"]).exits(1));
        assert_eq!(found[0]["code"], code, "{name} {extension}");
        assert!(
            found
                .iter()
                .all(|it| it["file"] == object.to_str().unwrap() && it["first_offset"].is_i64()),
            "{found:?}"
        );
        // Only the .log, and the manifest that holds a key, take records with them.
        let (run, is_lost) = (
            read(&variant),
            extension == "log" || (*name, extension) == ("encrypted", "rsm-manifest"),
        );
        assert_eq!(
            (run.status != 0, run.text() != consumed(&variant)),
            (is_lost, is_lost),
            "{name} {extension}: {}",
            run.stderr
        );
    }
}

#[test]
fn an_orphan_is_a_warning_with_its_bytes_and_is_never_read() {
    let (_scratch, variant) = copy_of("tiered/plain");
    let log = &objects(&variant)[1];
    fs::write(
        log.with_file_name(format!(
            "{}{OTHER_ID}.log",
            &log.file_name().unwrap().to_str().unwrap()[..21]
        )),
        [1; 2048],
    )
    .unwrap();
    let found = alarms(&on(&variant, &["verify", "--json"]).exits(0));
    assert!(
        found.len() == 1
            && found[0]["code"] == "remote-orphan"
            && found[0]["message"].to_string().contains("2.00 KiB")
    );
    assert!(read(&variant).exits(0).text() == consumed(&variant));
}

#[test]
fn a_segment_that_was_never_copied_is_a_hole() {
    let (_scratch, variant) = copy_of("tiered/plain");
    forget_states(&variant);
    let log = &objects(&variant)[1];
    let held = frames(log);
    ["log", "indexes", "rsm-manifest"]
        .iter()
        .for_each(|it| fs::remove_file(log.with_extension(it)).unwrap());
    let run = on(&variant, &["verify", "--json"]).exits(1);
    let found = &alarms(&run)[0];
    assert_eq!(
        json!([found["code"], found["first_offset"], found["last_offset"]]),
        json!(["remote-hole", held[0].first, held.last().unwrap().last])
    );
    assert!(run.text().contains("remote-unchecked"));
    read(&variant).exits(1);
}

#[test]
fn closed_segments_without_a_copy_are_stalled_after_an_hour() {
    let (_scratch, variant) = copy_of("tiered/plain");
    forget_states(&variant);
    for log in objects(&variant).iter().rev().take(2) {
        fs::remove_file(log.with_extension("rsm-manifest")).unwrap();
    }
    let run = on(&variant, &["verify", "--json", "--fail-on", "warning"]).exits(0);
    assert!(run.text().contains("remote-upload-stalled") && run.text().contains("remote-pending"));
    for log in files(&partition(&variant), "log") {
        fs::File::options()
            .write(true)
            .open(log)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    assert_eq!(
        alarms(&on(&variant, &["verify", "--json"]))[0]["code"],
        "remote-upload-stalled"
    );
}

#[test]
fn plain_copies_that_overlap_or_are_a_dead_branch_give_each_offset_once() {
    let (_scratch, variant) = copy_of("tiered/plain");
    forget_states(&variant);
    let logs = objects(&variant);
    let id = &logs[0]
        .ancestors()
        .nth(2)
        .unwrap()
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()["trimmed-".len()..];
    let (cuts, copies): (Vec<_>, Vec<_>) = logs
        .iter()
        .map(|log| (frames(log), fs::read(log).unwrap()))
        .unzip();
    fs::remove_dir_all(variant.join("bucket")).unwrap();
    let folder = variant.join(format!("bucket/trimmed-0-{id}"));
    fs::create_dir_all(&folder).unwrap();
    // Each copy starts in the middle of the one before, as after a change of leader.
    for (number, bytes) in copies.iter().enumerate() {
        let from = number
            .checked_sub(1)
            .map(|before| (cuts[before][cuts[before].len() / 2], &copies[before]));
        let (base, front) = from.map_or((cuts[0][0].first, &[][..]), |(cut, it)| {
            (cut.first, &it[cut.position as usize..])
        });
        fs::write(
            folder.join(format!("{base:020}-{OTHER_ID}.log")),
            [front, bytes].concat(),
        )
        .unwrap();
    }
    // This one reaches furthest, and is of a leader that the checkpoint does not know. Its records are corrupt.
    let mut dead = copies[1..4].concat();
    let mut at = 0;
    for frame in cuts[1..4].concat() {
        (dead[at + 15], dead[at + 70], at) = (1, !dead[at + 70], at + frame.size as usize);
    }
    fs::write(
        folder.join(format!("{:020}-{OTHER_ID}.log", cuts[1][0].first)),
        dead,
    )
    .unwrap();
    assert!(read(&variant).exits(0).text() == consumed(&variant));
}

#[test]
fn one_tier_alone_says_what_it_lacks() {
    let variant = fixture("tiered/compressed");
    let run = kdump!(
        "cat",
        variant.join("bucket"),
        "--topic",
        "trimmed",
        "--count"
    )
    .exits(0);
    assert!(
        run.stderr.contains("tiered storage alone") && run.text().trim() != "0",
        "{}",
        run.stderr
    );
    let local = partition(&variant);
    assert!(
        kdump!("cat", local)
            .exits(0)
            .stderr
            .contains("only tiered storage has offsets 396 to")
    );
    assert_eq!(
        kdump!(
            "lookup",
            local,
            "--timestamp",
            "earliest",
            "--format",
            "csv"
        )
        .exits(0)
        .text(),
        "trimmed,0,396\n"
    );
    assert_eq!(
        kdump!("lookup", local, "--offset", "400", "--json").lines("lookup")[0]["reason"],
        "remote"
    );
    assert_eq!(
        kdump!(
            "lookup",
            local,
            "--timestamp",
            "2001-01-01",
            "--format",
            "csv"
        )
        .exits(2)
        .text(),
        ""
    );
}

#[test]
fn an_object_is_dumped_as_its_segment() {
    let object = &objects(&fixture("tiered/compressed"))[1];
    let batches = kdump!("dump", object, "--json").exits(0).lines("batch");
    assert!(
        batches.len() > 1
            && batches
                .iter()
                .all(|it| it["crc_valid"] == true && it["topic"] == "trimmed")
    );
}

#[cfg(feature = "remote")]
#[test]
fn a_key_may_be_pem_and_a_missing_or_wrong_one_is_named() {
    use base64::Engine;
    let (_scratch, variant) = copy_of("tiered/encrypted");
    let (der, pem, bucket) = (
        files(&variant, "der").remove(0),
        variant.join("key.pem"),
        variant.join("bucket"),
    );
    let digits = base64::engine::general_purpose::STANDARD.encode(fs::read(&der).unwrap());
    fs::write(
        &pem,
        format!(
            "\u{feff}-----BEGIN PRIVATE KEY-----\r\n{digits}\r\n-----END PRIVATE KEY-----\r\n\r\n"
        ),
    )
    .unwrap();
    kdump!("verify", bucket, "--deep", "--remote-key", pem).exits(0);
    let run = kdump!("verify", bucket, "--deep", "--json").exits(2);
    assert!(
        run.stderr.contains("\"test-key-1\"")
            && run.stderr.lines().count() == 1
            && alarms(&run).is_empty()
    );
    let other = fixture("tiered/other-key.der");
    assert!(
        kdump!("cat", bucket, "--remote-key", other)
            .exits(2)
            .stderr
            .contains("\"test-key-1\". No --remote-key")
    );
}
