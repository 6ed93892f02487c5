//! Asks each command about one partition, and compares the answers.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::Run;

pub type Offsets = BTreeSet<i64>;

/// Writes offsets as ranges, so that a failure stays short enough to read.
pub fn ranges<'a>(offsets: impl IntoIterator<Item = &'a i64>) -> String {
    let offsets: Vec<i64> = offsets.into_iter().copied().collect();
    let runs = offsets.chunk_by(|before, after| before + 1 == *after);
    format!(
        "[{}]",
        runs.map(|run| format!("{}..={}", run[0], run[run.len() - 1]))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

/// Prints the offset of every record up to the log's end.
pub fn cat(partition: &Path) -> Run {
    kdump!("cat", "--isolation", "none", "-f", "%o\n", partition)
}

pub fn printed(run: &Run) -> Vec<i64> {
    run.text()
        .lines()
        .map(|line| line.parse().unwrap())
        .collect()
}

/// The offsets that JSON lines name. A range with no known end counts as its first offset alone.
fn named_in(lines: &[Value]) -> Offsets {
    let range = |line: &Value| {
        let first = line["first_offset"].as_i64()?;
        Some(first..=line["last_offset"].as_i64().unwrap_or(first))
    };
    lines.iter().filter_map(range).flatten().collect()
}

/// The offsets that errors on stderr name. Only the closing parenthesis is read, since the wording may change.
fn named_on_stderr(run: &Run) -> Offsets {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^kdump: error \[[a-z-]+\] .*\(offsets? (\d+)(?: to (\d+))?[^()]*\)$").unwrap()
    });
    let range = |found: Captures| {
        let number = |group| {
            found
                .get(group)
                .map(|digits| digits.as_str().parse::<i64>().unwrap())
        };
        let first = number(1).unwrap();
        first..=number(2).unwrap_or(first)
    };
    run.stderr
        .lines()
        .filter_map(|line| ERROR.captures(line))
        .flat_map(range)
        .collect()
}

/// What the five commands say about one partition.
pub struct Story {
    pub verify: Run,
    pub cat: Run,
    pub stats: Run,
    pub diff: Run,
    pub salvage: Run,
    /// This is `cat` of the copy that `salvage` wrote.
    salvaged: Run,
    log_end_in_diff: Option<i64>,
}

impl Story {
    pub fn of(partition: &Path, sound: &Path) -> Self {
        let scratch = TempDir::new().unwrap();
        let out = scratch.path().join(partition.file_name().unwrap());
        let diff = kdump!("diff", "--json", partition, sound);
        let log_end_in_diff = diff.lines("replicas").first().and_then(|line| {
            let copy = line["copies"]
                .as_array()?
                .iter()
                .find(|copy| copy["dir"].as_str() == partition.to_str())?;
            copy["log_end_offset"].as_i64()
        });
        Self {
            verify: kdump!("verify", "--json", partition),
            cat: cat(partition),
            stats: kdump!("stats", "--deep", "--json", partition),
            salvage: kdump!("salvage", "--json", partition, "--out", out),
            salvaged: cat(&out),
            diff,
            log_end_in_diff,
        }
    }

    pub fn findings(&self, severity: &str) -> Vec<Value> {
        self.verify
            .lines("finding")
            .into_iter()
            .filter(|finding| finding["severity"] == severity)
            .collect()
    }

    /// The offsets that `verify` calls missing. The other commands are measured against these.
    pub fn missing(&self) -> Offsets {
        named_in(&self.findings("error"))
    }

    /// One field of the line that `stats` prints for the partition.
    pub fn stat(&self, field: &str) -> Value {
        self.stats
            .lines("partition")
            .first()
            .map_or(Value::Null, |line| line[field].clone())
    }

    /// Lists every way in which the commands contradict each other, or the records that are truly readable.
    pub fn contradictions(&self, readable: &[i64]) -> Vec<String> {
        [
            self.about_records(readable),
            self.about_missing_offsets(),
            self.about_status(),
            self.about_log_end(),
        ]
        .concat()
    }

    fn about_records(&self, readable: &[i64]) -> Vec<String> {
        let mut found = Vec::new();
        for (name, run) in [("cat", &self.cat), ("the salvaged copy", &self.salvaged)] {
            let given = printed(run);
            if given != readable {
                let (given, readable) = (
                    Offsets::from_iter(given),
                    Offsets::from_iter(readable.iter().copied()),
                );
                let (lacks, adds) = (
                    ranges(readable.difference(&given)),
                    ranges(given.difference(&readable)),
                );
                found.push(format!(
                    "{name} gives the wrong records: it lacks {lacks} and adds {adds}"
                ));
            }
        }
        if self.stat("records") != readable.len() {
            found.push(format!(
                "stats counts {} records, but {} are readable",
                self.stat("records"),
                readable.len()
            ));
        }
        found
    }

    fn about_missing_offsets(&self) -> Vec<String> {
        let missing = self.missing();
        let others = [
            ("cat", named_on_stderr(&self.cat)),
            ("stats", named_on_stderr(&self.stats)),
            ("diff", named_on_stderr(&self.diff)),
            ("salvage", named_in(&self.salvage.lines("lost"))),
        ];
        let differing = others.iter().filter(|(_, named)| *named != missing);
        differing
            .map(|(name, named)| {
                format!(
                    "{name} misses {}, verify {}",
                    ranges(named),
                    ranges(&missing)
                )
            })
            .collect()
    }

    fn about_status(&self) -> Vec<String> {
        let is_missing = !self.missing().is_empty();
        // Only `verify` judges indexes, and they are wrong once batches have moved, even if no offset is missed.
        let is_about_index = |error: &Value| {
            error["file"]
                .as_str()
                .is_some_and(|file| file.ends_with("index"))
        };
        let has_wrong_index = self.findings("error").iter().any(is_about_index);
        let has_diverged = self
            .diff
            .lines("replicas")
            .iter()
            .any(|line| line["state"] == "diverged");
        let statuses = [
            ("verify", &self.verify, is_missing || has_wrong_index),
            ("cat", &self.cat, is_missing),
            ("stats", &self.stats, is_missing),
            ("diff", &self.diff, is_missing || has_diverged),
            ("salvage", &self.salvage, is_missing),
        ];
        let wrong = statuses
            .iter()
            .filter(|(_, run, fails)| run.status != i32::from(*fails));
        wrong
            .map(|(name, run, fails)| {
                format!("{name} exits {}, not {}", run.status, i32::from(*fails))
            })
            .collect()
    }

    fn about_log_end(&self) -> Vec<String> {
        let Some(end) = self.stat("log_end_offset").as_i64() else {
            return vec!["stats gives no log end".into()];
        };
        let mut found = Vec::new();
        if self.log_end_in_diff != Some(end) {
            found.push(format!(
                "the log ends at {end} in stats, and at {:?} in diff",
                self.log_end_in_diff
            ));
        }
        // The copy may fill a lost tail with empty batches, so that its offsets are not given out again.
        let after_loss = named_in(&self.salvage.lines("lost"))
            .last()
            .map(|last| last + 1)
            .filter(|after| *after > end);
        let salvaged = self
            .salvage
            .lines("summary")
            .first()
            .and_then(|line| line["log_end_offset"].as_i64());
        if salvaged.is_none_or(|salvaged| salvaged != end && Some(salvaged) != after_loss) {
            found.push(format!(
                "the log ends at {end} in stats, and at {salvaged:?} in salvage"
            ));
        }
        found
    }
}
