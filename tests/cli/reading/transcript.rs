//! Transcripts of kafka-dump-log: each command after `$ `, then its stdout.

use crate::support::fixture;

pub const FILE: &str = "kafka-dump-log.txt.zst";

pub struct Case {
    pub arguments: String,
    pub stdout: String,
    /// The exception that ended the run.
    pub threw: Option<String>,
}

pub fn stored() -> String {
    String::from_utf8(zstd::decode_all(std::fs::File::open(fixture(FILE)).unwrap()).unwrap())
        .unwrap()
}

pub fn cases(transcript: &str) -> Vec<Case> {
    let case = |text: &str| {
        let (arguments, rest) = text.split_once('\n').unwrap();
        let (stdout, threw) = rest
            .split_once("$ threw ")
            .map_or((rest, None), |(out, threw)| (out, Some(threw.into())));
        Case {
            arguments: arguments.into(),
            stdout: stdout.into(),
            threw,
        }
    };
    transcript
        .split("$ kafka-dump-log ")
        .skip(1)
        .map(case)
        .collect()
}

impl Case {
    pub fn run_kdump(&self) -> crate::support::Run {
        let arguments: Vec<_> = ["dump"]
            .into_iter()
            .chain(self.arguments.split(' '))
            .map(AsRef::as_ref)
            .collect();
        crate::support::run(&arguments, &[])
    }

    /// The first line that is not Kafka's. Where Kafka threw, only its whole lines count.
    pub fn difference(&self, stdout: &[u8]) -> Option<String> {
        let (mut ours, mut theirs) = (
            stdout.split_inclusive(|byte| *byte == b'\n'),
            self.stdout.split_inclusive('\n'),
        );
        loop {
            match (ours.next(), theirs.next()) {
                (None, None) => return None,
                (_, want)
                    if self.threw.is_some() && want.is_none_or(|line| !line.ends_with('\n')) =>
                {
                    return None;
                }
                (got, want) if got == want.map(str::as_bytes) => {}
                (got, want) => {
                    let got = got.map(String::from_utf8_lossy);
                    return Some(format!(
                        "{}\n  kdump: {got:?}\n  Kafka: {want:?}",
                        self.arguments
                    ));
                }
            }
        }
    }
}
