//! `dump`, `index`, `timeindex`, `lookup` and `cat`.

mod cat;
mod craft;
mod damage;
mod decoders;
mod documents;
mod dump;
mod hostile;
mod huge;
mod indexes;
mod live;
mod lookup;
mod parallel;
mod properties;
mod transcript;

use serde_json::Value;

use crate::support::Run;

const ORDERS: &str = "fixtures/kraft/orders-0";
const ORDERS_LOG: &str = "fixtures/kraft/orders-0/00000000000000000000.log";
const PAYMENTS: &str = "fixtures/kraft/payments-0";

impl Run {
    /// One field of each JSON line of a type.
    fn column(&self, kind: &str, field: &str) -> Vec<Value> {
        self.lines(kind)
            .iter()
            .map(|line| line[field].clone())
            .collect()
    }

    fn integers(&self, kind: &str, field: &str) -> Vec<i64> {
        self.column(kind, field)
            .iter()
            .map(|value| value.as_i64().unwrap())
            .collect()
    }

    fn record_offsets(&self) -> Vec<i64> {
        self.integers("record", "offset")
    }

    #[track_caller]
    fn only(&self, kind: &str) -> Value {
        let lines = self.lines(kind);
        assert_eq!(lines.len(), 1, "{lines:?} {}", self.stderr);
        lines[0].clone()
    }

    #[track_caller]
    fn remarks(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words),
            "no {words:?} in {:?}",
            self.stderr
        );
        self
    }

    #[track_caller]
    fn is_quiet(&self) -> &Self {
        assert_eq!((self.status, self.stderr.as_str()), (0, ""));
        self
    }
}

/// Runs a shell script in a directory, with the binary as `$KDUMP`.
fn shell(dir: impl AsRef<std::path::Path>, script: &str) -> Run {
    let mut command = std::process::Command::new("bash");
    let output = command
        .args(["-c", script])
        .env("KDUMP", crate::support::BINARY)
        .current_dir(dir)
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    Run {
        status: output.status.code().unwrap_or(-1),
        stdout: output.stdout,
        stderr,
    }
}
