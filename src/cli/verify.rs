//! `kdump verify`.

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueEnum};

use super::args::{Format, Output, WITH_JUNIT, WITH_PROMETHEUS};
use super::meter::Meter;
use super::session::{Session, Status};
use super::{Run, documents, terminal, values};
use crate::cli::args::BrokerInput;
use crate::diagnose::owners::User;
use crate::diagnose::{Checked, Checker, Diagnosis};
use crate::error::{Error, Result};
use crate::format::names::{DirName, FileKind, FileName};
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::problem::{Code, Fix, Severity, shell_path, shell_word};
use crate::query::groups::Ledger;
use crate::query::stats::clients::coordinators;
use crate::render::junit::{self, Case, Suite};
use crate::render::metrics::{self, Metrics};
use crate::render::verdict::{BrokerVerdict, Summary, digest};
use crate::render::words::{joined, or_dash, partition_name};
use crate::render::{Report, offset_map};
use crate::state::{Broker, Brokers};
use crate::store::parent_of;
use crate::types::Timestamp;

/// What a broker's files are held against, besides its configuration.
#[derive(Args)]
pub struct Expected {
    /// The cluster that the log directories should belong to
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    pub cluster_id: Option<String>,
    /// The user that the broker runs as, by name or number [default: the owner of the log directory]
    #[arg(long, value_name = "USER[:GROUP]")]
    user: Option<String>,
}

impl Expected {
    pub fn user(&self, reading: &Reading) -> Result<Option<User>> {
        self.user
            .as_deref()
            .map(|name| User::named(name, &reading.store))
            .transpose()
    }
}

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
    #[command(flatten)]
    input: BrokerInput,
    /// Also decompress and parse every record
    #[arg(long)]
    deep: bool,

    #[command(flatten)]
    expected: Expected,
    /// The least severity that makes the exit status 1
    #[arg(long, value_name = "SEVERITY", default_value = "error")]
    fail_on: FailOn,
    /// Leave out the problems of this code; may be repeated. The verdict still counts them
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = documents::code(), hide_possible_values = true)]
    ignore: Vec<Code>,
    /// In text, show every finding in full, however many are alike
    #[arg(long)]
    all: bool,
    /// Check only the segments that were changed at this time or later, such as -25h
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = values::time)]
    since: Option<Timestamp>,

    #[command(flatten)]
    output: Output<{ WITH_JUNIT | WITH_PROMETHEUS }>,
}

const NO_LOG_DIR: &str = "Partitions that lie in no log directory were checked by themselves. What a broker would do with them is unknown.";

impl Run for Verify {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let (now, began) = (values::now(), Instant::now());
        let reading = &session.reading.clone();

        let mut found = self.input.brokers(reading)?;
        let mut unread = Checked::default();
        unread.errors = std::mem::take(&mut found.errors);
        let (config_is_its_own, brokers, is_filtered) =
            (found.has_one_node(), &found.all, found.is_filtered);

        let meter = Meter::over(
            brokers.iter().flat_map(|broker| &broker.partitions),
            &reading.store,
        );

        let (user, selection) = (
            self.expected.user(reading)?,
            &Selection {
                since: self.since,
                ..self.input.select.selection()
            },
        );
        let (user, cluster_id) = (user.as_ref(), self.expected.cluster_id.as_deref());
        let checker = Checker {
            reading,
            deep: self.deep,
            now,
            selection,
            config_is_its_own,
            cluster_id,
            user,
        };
        let mut results: Vec<_> = brokers
            .iter()
            .map(|broker| checker.broker(broker))
            .collect();
        name_groups(&found, &mut results, reading);
        drop(meter);

        if session.format == Format::Text {
            let all = brokers
                .iter()
                .zip(&results)
                .flat_map(|(broker, it)| broker.partitions.iter().zip(&it.partitions));
            let mut has_map = false;
            terminal::show(session, |screen| {
                offset_map::show(all, screen);
                has_map = !screen.is_empty();
            })?;
            if has_map {
                session.text("")?;
            }
        }
        let (mut verdicts, mut any_repair, mut gauges) = (Vec::new(), None, Metrics::default());
        let mut summary = Summary {
            deep: self.deep,
            ..Summary::default()
        };
        let mut suites: Vec<_> = (!unread.errors.is_empty())
            .then(|| Suite {
                name: "paths".into(),
                cases: vec![self.case("paths".into(), unread, &mut summary)],
                verdict: String::new(),
            })
            .into_iter()
            .collect();
        suites
            .iter()
            .try_for_each(|suite| self.show(suite, session))?;
        for (broker, verified) in brokers.iter().zip(results) {
            let is_incomplete = session.status == Status::Failed
                || verified.all().any(|checked| !checked.errors.is_empty());
            let has_skipped = verified.all().any(|checked| checked.skipped_segments > 0);
            let is_partial = is_filtered
                || has_skipped
                || is_incomplete
                || broker.whole.len() < broker.node.log_dirs.len();
            let has_user = user.is_some()
                || broker
                    .node
                    .log_dirs
                    .iter()
                    .any(|dir| User::of(&dir.path, None, &reading.store).is_some());
            let can_repair = verified
                .all()
                .flat_map(Checked::alarms)
                .any(|problem| !matches!(problem.fix(), Fix::Nothing | Fix::ByHand(_)));
            let repair_command = can_repair.then(|| self.repair_command());
            any_repair = any_repair.or(repair_command.clone());
            let verdict = BrokerVerdict {
                broker,
                repair_command,
                verdict: verified.verdict(broker),
                is_partial,
                is_incomplete,
                has_user,
                has_skipped,
            };
            if session.format == Format::Prometheus {
                measure(&verdict, &mut gauges);
            }
            let verdict = Some(verdict).filter(|_| !broker.node.log_dirs.is_empty());
            let suite = Suite {
                verdict: verdict.as_ref().map(Report::text).unwrap_or_default(),
                ..self.suite(broker, verified, &mut summary)
            };
            self.show(&suite, session)?;
            match session.format {
                Format::Json => verdict
                    .iter()
                    .try_for_each(|verdict| session.report(verdict))?,
                _ => suites.push(suite),
            }
            verdicts.extend(verdict);
        }
        summary.complete = session.status != Status::Failed;
        let fail_on = if let FailOn::Warning = self.fail_on {
            Severity::Warning
        } else {
            Severity::Error
        };
        if summary.errors > 0 || (fail_on == Severity::Warning && summary.warnings > 0) {
            session.raise(Status::No);
        }
        match session.format {
            Format::Junit => session.text(&junit::report(&suites, fail_on))?,
            Format::Prometheus => {
                for problem in suites
                    .iter()
                    .flat_map(|suite| &suite.cases)
                    .flat_map(|case| &case.problems)
                {
                    gauges.add(
                        metrics::FINDINGS,
                        &[
                            ("code", problem.code().name()),
                            ("severity", problem.severity.name()),
                        ],
                        1.0,
                    );
                }
                gauges.add(metrics::ERRORS, &[], summary.errors as f64);
                gauges.add(metrics::WARNINGS, &[], summary.warnings as f64);
                gauges.add(metrics::CHECKED, &[], summary.bytes as f64);
                gauges.add(
                    metrics::PARTIAL,
                    &[],
                    u8::from(is_filtered || summary.skipped_segments > 0).into(),
                );
                session.write(
                    gauges
                        .finish("verify", now, began.elapsed(), summary.complete)
                        .as_bytes(),
                )?
            }
            Format::Text | Format::Table if brokers.is_empty() => {}
            Format::Json => session.report(&summary)?,
            _ => {
                // The verdict comes last, and stands apart.
                if summary.errors + summary.warnings + summary.notes > 0 {
                    session.text("")?;
                }
                terminal::show(session, |screen| {
                    screen.say(0, summary.text());
                    for verdict in &verdicts {
                        screen.gap();
                        verdict.show(screen);
                    }
                    if verdicts.len() < brokers.len() {
                        screen.gap();
                        screen.say(0, NO_LOG_DIR);
                    }
                    if let Some(command) = &any_repair {
                        screen.gap();
                        screen.say(
                            0,
                            "To see how kdump would repair this, which changes nothing, run:",
                        );
                        screen.command(1, command);
                    }
                })?;
            }
        }
        Ok(())
    }
}

/// Names the groups that have yet to cross each range that cannot be read. Their offsets are read only if there is one.
fn name_groups(brokers: &Brokers, results: &mut [Diagnosis], reading: &Reading) {
    let mut damage = Vec::new();
    for (broker, diagnosis) in brokers.all.iter().zip(results) {
        for (partition, checked) in broker.partitions.iter().zip(&mut diagnosis.partitions) {
            let is_damage = |it: &&mut crate::problem::Problem| {
                it.severity == Severity::Error && it.fix() == Fix::RewriteSegment
            };
            damage.extend(
                checked
                    .problems
                    .iter_mut()
                    .filter(is_damage)
                    .filter_map(|it| Some((partition, it.offsets()?, it))),
            );
        }
    }
    if damage.is_empty() {
        return;
    }
    let logs = coordinators(brokers, reading);
    let ledger = Ledger::read(&logs, &[], reading);
    for (partition, range, problem) in damage {
        let groups = ledger.yet_to_cross(partition, range).into_iter();
        problem.groups_yet_to_cross = groups.map(|(group, _)| group.into()).collect();
    }
}

fn measure(
    BrokerVerdict {
        broker, verdict, ..
    }: &BrokerVerdict,
    gauges: &mut Metrics,
) {
    if let Some(first) = broker.node.log_dirs.first() {
        let (log_dir, node) = (first.path.to_string_lossy(), or_dash(broker.node.id()));
        let labels = [("log_dir", &*log_dir), ("node", &node)];
        gauges.add(metrics::STARTS, &labels, u8::from(verdict.starts).into());
        gauges.add(metrics::AT_RISK, &labels, verdict.offsets_lost as f64);
    }
    for partition in &broker.partitions {
        let logs = partition.selected().map(|number| {
            partition
                .store
                .len_of(&partition.path(number, FileKind::Log))
        });
        gauges.add_partition(partition, logs.sum());
    }
}

impl Verify {
    /// The command that plans the repair of just what was verified.
    fn repair_command(&self) -> String {
        let is_file = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| FileName::parse(&name.to_string_lossy()).kind.is_some())
        };
        let paths = self.input.paths.iter().map(|path| {
            shell_path(&if is_file(path) {
                parent_of(path)
            } else {
                path.clone()
            })
        });
        let selection = self.input.select.selection();
        let valued = [
            ("--config", self.input.config.as_deref().map(shell_path)),
            (
                "--cluster-id",
                self.expected.cluster_id.as_ref().map(shell_word),
            ),
            ("--user", self.expected.user.as_ref().map(shell_word)),
        ];
        let topics = selection
            .topics
            .iter()
            .map(|topic| ("--topic", Some(shell_word(topic))));
        let numbers = selection
            .partitions
            .iter()
            .map(|number| ("--partition", Some(number.to_string())));
        let flags = valued
            .into_iter()
            .chain(topics)
            .chain(numbers)
            .filter_map(|(flag, value)| Some(format!("{flag} {}", value?)));
        joined(
            ["kdump repair".into()]
                .into_iter()
                .chain(paths)
                .chain(flags)
                .chain(self.deep.then(|| "--deep".into())),
            " ",
        )
    }

    fn case(&self, name: String, mut checked: Checked, summary: &mut Summary) -> Case {
        summary.ignored += checked
            .problems
            .extract_if(.., |problem| self.ignore.contains(&problem.code()))
            .count();
        summary.segments += checked.segments;
        summary.skipped_segments += checked.skipped_segments;
        summary.bytes += checked.bytes;
        for problem in &checked.problems {
            *[
                &mut summary.notes,
                &mut summary.warnings,
                &mut summary.errors,
            ][problem.severity as usize] += 1;
        }
        Case {
            name,
            problems: checked.problems,
            errors: checked.errors.iter().map(Error::to_string).collect(),
        }
    }

    fn suite(&self, broker: &Broker, verified: Diagnosis, summary: &mut Summary) -> Suite {
        summary.partitions += broker.partitions.len();
        let names = broker
            .whole
            .iter()
            .flat_map(|whole| &whole.dirs)
            .filter_map(|dir| DirName::parse(dir.to_str()?));
        let selection = self.input.select.selection();
        summary.skipped_partitions += names
            .filter(|name| name.is_current() && !selection.takes(Some(&name.partition)))
            .count();
        let general =
            (!broker.whole.is_empty()).then(|| ("log directories".into(), verified.general));
        let all = general.into_iter().chain(
            broker
                .partitions
                .iter()
                .map(partition_name)
                .zip(verified.partitions),
        );
        let name = if broker.node.log_dirs.is_empty() {
            "partitions".into()
        } else {
            format!("node {}", or_dash(broker.node.id()))
        };
        Suite {
            name,
            cases: all
                .map(|(name, checked)| self.case(name, checked, summary))
                .collect(),
            verdict: String::new(),
        }
    }

    fn show(&self, suite: &Suite, session: &mut Session) -> Result<()> {
        for error in suite.cases.iter().flat_map(|case| &case.errors) {
            session.remark(error);
            session.raise(Status::Failed);
        }
        let problems: Vec<_> = suite.cases.iter().flat_map(|case| &case.problems).collect();
        match session.format {
            Format::Junit | Format::Prometheus => Ok(()),
            Format::Text => terminal::show(session, |screen| digest(&problems, self.all, screen)),
            _ => problems
                .into_iter()
                .try_for_each(|problem| session.report(problem)),
        }
    }
}
