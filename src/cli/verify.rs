//! `kdump verify`.

use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, ValueEnum, ValueHint};

use super::args::{Format, Output, Select, WITH_JUNIT};
use super::meter::Meter;
use super::session::{Session, Status};
use super::{Run, documents, values};
use crate::error::{Error, Result};
use crate::finding::{Code, Severity};
use crate::format::names::FileKind;
use crate::inspect::brokers::{Broker, brokers};
use crate::inspect::settings::ServerConfig;
use crate::inspect::verify::{Checked, Checker, Verified};
use crate::log::discover::{Discovery, discover, discover_log_dirs};
use crate::render::Report;
use crate::render::junit::{self, Case, Suite};
use crate::render::verdict::{BrokerVerdict, Summary, digest};
use crate::render::words::{or_dash, partition_name};

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Error,
    Warning,
}

/// Find all damage, and say what the broker's next start will do about it
#[derive(Args)]
#[command(after_help = "\
Give all of a broker's log directories together. It is safe beside a running broker.

Examples:
  kdump verify /var/lib/kafka/data
  kdump verify --config /etc/kafka/server.properties --max-bytes-per-second 50M
  kdump verify backup --deep --fail-on warning --format junit > report.xml")]
pub struct Verify {
    /// A segment, a partition, a log directory, or a directory above those [default: the log directories of --config]
    #[arg(value_name = "PATH", required_unless_present = "config", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Also decompress and parse every record
    #[arg(long)]
    deep: bool,
    /// The broker's server.properties, for the settings that no data file holds
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    /// The least severity that makes the exit status 1
    #[arg(long, value_name = "SEVERITY", default_value = "error")]
    fail_on: FailOn,
    /// Leave out the findings of this code; may be repeated. The verdict still counts them
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = documents::code(), hide_possible_values = true)]
    ignore: Vec<Code>,
    /// In text, show every finding in full, however many are alike
    #[arg(long)]
    all: bool,
    /// Read no faster than this, to spare a running broker's disk
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    max_bytes_per_second: Option<u64>,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    output: Output<WITH_JUNIT>,
}

impl Run for Verify {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        ensure!(self.max_bytes_per_second != Some(0), "--max-bytes-per-second must be above 0");
        let reading = &session.reading.clone();
        let config = self.config.as_deref().map(ServerConfig::read).transpose()?;
        let mut found = self.discover(config.as_ref(), session)?;
        let mut unread = Checked::default();
        unread.errors = std::mem::take(&mut found.errors);
        let is_filtered = found.is_filtered;
        let brokers = brokers(found, self.paths.is_empty(), reading);

        let meter = Meter::new(self.max_bytes_per_second, || total_bytes(&brokers));
        let config_is_its_own = brokers.iter().filter(|broker| !broker.log_dirs.is_empty()).count() == 1;
        let checker = Checker {
            reading,
            deep: self.deep,
            config: config.as_ref(),
            config_is_its_own,
            meter: &|bytes| meter.count(bytes),
        };
        let results: Vec<_> = brokers.iter().map(|broker| checker.broker(broker)).collect();
        drop(meter);

        let mut summary = Summary { deep: self.deep, ..Summary::default() };
        let mut suites: Vec<_> = (!unread.errors.is_empty())
            .then(|| Suite {
                name: "paths".into(),
                cases: vec![self.case("paths".into(), unread, &mut summary)],
                verdict: String::new(),
            })
            .into_iter()
            .collect();
        suites.iter().try_for_each(|suite| self.show(suite, session))?;
        for (broker, verified) in brokers.iter().zip(results) {
            let has_gaps = session.status == Status::Failed || verified.all().any(|checked| !checked.errors.is_empty());
            let is_partial = is_filtered || has_gaps || broker.whole.len() < broker.log_dirs.len();
            let verdict =
                BrokerVerdict { broker, verdict: verified.verdict(broker), is_partial, has_config: config.is_some() };
            let verdict = Some(verdict).filter(|_| !broker.log_dirs.is_empty());
            let suite = Suite {
                verdict: verdict.as_ref().map(Report::text).unwrap_or_default(),
                ..self.suite(broker, verified, &mut summary)
            };
            self.show(&suite, session)?;
            if session.format == Format::Junit {
                suites.push(suite);
            } else {
                verdict.iter().try_for_each(|verdict| session.report(verdict))?;
            }
        }
        summary.complete = session.status != Status::Failed;
        let fail_on = if let FailOn::Warning = self.fail_on { Severity::Warning } else { Severity::Error };
        if summary.errors > 0 || (fail_on == Severity::Warning && summary.warnings > 0) {
            session.raise(Status::No);
        }
        match session.format {
            Format::Junit => session.text(&junit::report(&suites, fail_on))?,
            Format::Text | Format::Table if brokers.is_empty() => {}
            _ => session.report(&summary)?,
        }
        Ok(())
    }
}

fn total_bytes(brokers: &[Broker]) -> u64 {
    let partitions = brokers.iter().flat_map(|broker| &broker.partitions);
    let logs =
        partitions.flat_map(|partition| partition.selected().map(|number| partition.path(number, FileKind::Log)));
    logs.filter_map(|log| log.metadata().ok()).map(|metadata| metadata.len()).sum()
}

impl Verify {
    fn discover(&self, config: Option<&ServerConfig>, session: &Session) -> anyhow::Result<Discovery> {
        let selection = self.select.selection();
        let mut found = match config.filter(|_| self.paths.is_empty()).map(ServerConfig::log_dirs) {
            Some(dirs) => {
                ensure!(!dirs.is_empty(), "the configuration has no log.dirs; name the directories");
                discover_log_dirs(&dirs, &selection, &session.reading)
            }
            None => discover(&self.paths, &selection, &session.reading),
        };
        if found.is_filtered && found.partitions.is_empty() {
            found.errors.push(Error::Worded("no partition matches --topic and --partition".into()));
        }
        Ok(found)
    }

    fn case(&self, name: String, mut checked: Checked, summary: &mut Summary) -> Case {
        summary.ignored += checked.findings.extract_if(.., |finding| self.ignore.contains(&finding.code)).count();
        summary.segments += checked.segments;
        summary.bytes += checked.bytes;
        for finding in &checked.findings {
            *[&mut summary.notes, &mut summary.warnings, &mut summary.errors][finding.severity as usize] += 1;
        }
        Case { name, findings: checked.findings, errors: checked.errors.iter().map(Error::to_string).collect() }
    }

    fn suite(&self, broker: &Broker, verified: Verified, summary: &mut Summary) -> Suite {
        summary.partitions += broker.partitions.len();
        let general = (!broker.whole.is_empty()).then(|| ("log directories".into(), verified.general));
        let all = general.into_iter().chain(broker.partitions.iter().map(partition_name).zip(verified.partitions));
        let name = if broker.log_dirs.is_empty() {
            "partitions".into()
        } else {
            format!("node {}", or_dash(broker.node_id()))
        };
        Suite {
            name,
            cases: all.map(|(name, checked)| self.case(name, checked, summary)).collect(),
            verdict: String::new(),
        }
    }

    fn show(&self, suite: &Suite, session: &mut Session) -> Result<()> {
        for error in suite.cases.iter().flat_map(|case| &case.errors) {
            session.remark(error);
            session.raise(Status::Failed);
        }
        let findings: Vec<_> = suite.cases.iter().flat_map(|case| &case.findings).collect();
        match session.format {
            Format::Junit => Ok(()),
            Format::Text => digest(&findings, self.all).iter().try_for_each(|paragraph| session.text(paragraph)),
            _ => findings.into_iter().try_for_each(|finding| session.report(finding)),
        }
    }
}
