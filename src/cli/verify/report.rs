//! Prints what `verify` found, in each of its formats.

use std::time::Duration;

use super::check::{Section, add_to_cases};
use crate::cli::args::Format;
use crate::cli::session::{Session, Status};
use crate::cli::terminal;
use crate::cluster::verdict::ClusterVerdict;
use crate::error::{Error, Result};
use crate::format::names::FileKind;
use crate::lines::JsonLine;
use crate::lines::verifying::VerifySummary;
use crate::problem::{Code, Problem, Severity};
use crate::render::Report;
use crate::render::junit::{self, Case, Suite};
use crate::render::metrics::{self, Metrics};
use crate::render::screen::Screen;
use crate::render::verdict::{RoutineNotes, digest, is_routine};
use crate::render::words::or_dash;
use crate::state::Broker;
use crate::types::{NodeId, Timestamp};

const NO_LOG_DIR: &str = "Partitions that lie in no log directory were checked by themselves. \
                          What a broker would do with them is unknown.";

/// Takes the results one after another, and prints each as early as its format allows.
pub struct Printer<'a> {
    /// The codes that are left out.
    pub ignore: &'a [Code],
    /// Whether text shows every problem in full.
    pub shows_all: bool,
    /// The least severity that makes the exit status 1.
    pub fail_on: Severity,
    pub summary: VerifySummary,
    /// The verdicts that close the text.
    verdicts: Vec<Box<dyn Report + 'a>>,
    /// The notes that need no action. Text counts those of all nodes in one line.
    routine: RoutineNotes,
    has_loose_partitions: bool,
    can_repair: bool,
    suites: Vec<Suite>,
    gauges: Metrics,
}

/// A boxed report, for the functions that take a report of a known size.
struct Boxed<'a>(&'a dyn Report);

impl Report for Boxed<'_> {
    fn json(&self) -> JsonLine {
        self.0.json()
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        self.0.cells()
    }

    fn text(&self) -> String {
        self.0.text()
    }
}

impl<'a> Printer<'a> {
    /// A printer that has been given no result yet.
    pub fn new(ignore: &'a [Code], shows_all: bool, fail_on: Severity) -> Self {
        Self {
            ignore,
            shows_all,
            fail_on,
            summary: VerifySummary::default(),
            verdicts: Vec::new(),
            routine: RoutineNotes::default(),
            has_loose_partitions: false,
            can_repair: false,
            suites: Vec::new(),
            gauges: Metrics::default(),
        }
    }

    /// Reports the paths, digests and hosts that could not be read.
    pub fn failures(&mut self, errors: Vec<String>, session: &mut Session) -> Result<()> {
        if errors.is_empty() {
            return Ok(());
        }
        let case = Case {
            name: "paths".into(),
            problems: Vec::new(),
            errors,
        };
        self.suite("paths".into(), vec![case], None, session)
    }

    /// Reports one node's problems.
    pub fn node(&mut self, section: Section<'a>, session: &mut Session) -> Result<()> {
        let (summary, totals) = (&mut self.summary, section.totals);
        let add = |sum: &mut usize, more: u64| *sum = sum.saturating_add(more as usize);
        add(&mut summary.partitions, totals.partitions);
        add(&mut summary.segments, totals.segments);
        add(&mut summary.skipped_partitions, totals.skipped_partitions);
        add(&mut summary.skipped_segments, totals.skipped_segments);
        summary.bytes = summary.bytes.saturating_add(totals.bytes);
        self.can_repair |= section.can_repair;
        if session.format == Format::Prometheus {
            for problem in section.cases.iter().flat_map(|case| &case.problems) {
                self.measure_fault(section.node_id, problem);
            }
        }

        let Some(log_dir) = &section.log_dir else {
            self.has_loose_partitions = true;
            return self.suite(section.name, section.cases, None, session);
        };
        let node = or_dash(section.node_id);
        let labels = [("log_dir", log_dir.as_str()), ("node", &node)];
        let gauges = &mut self.gauges;
        gauges.add(metrics::STARTS, &labels, u8::from(section.starts).into());
        gauges.add(metrics::AT_RISK, &labels, section.offsets_lost as f64);
        if let Some(time) = section.taken_at {
            gauges.add(metrics::TAKEN_AT, &labels, (time.0 / 1000) as f64);
        }
        self.suite(section.name, section.cases, Some(section.verdict), session)
    }

    /// Reports what shows only when a cluster's nodes are held against each other.
    pub fn cluster(&mut self, mut verdict: ClusterVerdict, session: &mut Session) -> Result<()> {
        let mut cases = vec![Case {
            name: "replicas".into(),
            problems: Vec::new(),
            errors: verdict.errors.iter().map(Error::to_string).collect(),
        }];
        self.can_repair |= verdict.needs_repair();
        self.gauges.add_cluster(&verdict);
        for found in std::mem::take(&mut verdict.problems) {
            if session.format == Format::Prometheus {
                self.measure_fault(Some(found.node), &found.problem);
            }
            let name = or_dash(found.problem.partition.as_ref());
            add_to_cases(&mut cases, name, found.problem);
        }
        let name = format!("cluster {}", verdict.cluster_id);
        self.suite(name, cases, Some(Box::new(verdict)), session)
    }

    /// Adds the sizes of a broker's topics to the metrics.
    pub fn measure_topics(&mut self, broker: &Broker) {
        for partition in &broker.partitions {
            let mut bytes = 0;
            for number in partition.selected() {
                let log = partition.path(number, FileKind::Log);
                bytes += partition.store.len_of(&log);
            }
            self.gauges.add_partition(partition, bytes);
        }
    }

    fn measure_fault(&mut self, node: Option<NodeId>, problem: &Problem) {
        if !self.ignore.contains(&problem.code()) {
            self.gauges.add_problem(node, problem);
        }
    }

    fn suite(
        &mut self,
        name: String,
        mut cases: Vec<Case>,
        verdict: Option<Box<dyn Report + 'a>>,
        session: &mut Session,
    ) -> Result<()> {
        for case in &mut cases {
            let before = case.problems.len();
            case.problems.retain(|it| !self.ignore.contains(&it.code()));
            self.summary.ignored += before - case.problems.len();
            for error in &case.errors {
                session.remark(error);
                session.raise(Status::Failed);
            }
        }
        let problems = Vec::from_iter(cases.iter().flat_map(|case| &case.problems));
        for problem in &problems {
            match problem.severity {
                Severity::Note => self.summary.notes += 1,
                Severity::Warning => self.summary.warnings += 1,
                Severity::Error => self.summary.errors += 1,
            }
            if problem.severity >= self.fail_on {
                session.raise(Status::No);
            }
        }
        match session.format {
            Format::Prometheus => {}
            Format::Junit => self.suites.push(Suite {
                name,
                cases,
                verdict: verdict.as_ref().map(|it| it.text()).unwrap_or_default(),
            }),
            Format::Text => {
                let mut shown = Vec::new();
                for problem in problems {
                    if !self.shows_all && is_routine(problem) {
                        self.routine.add(problem);
                    } else {
                        shown.push(problem);
                    }
                }
                terminal::show(session, |screen| digest(&shown, self.shows_all, screen))?;
            }
            _ => {
                for problem in problems {
                    session.report(problem)?;
                }
            }
        }
        if let Some(verdict) = verdict {
            if session.format == Format::Json {
                session.report(&Boxed(&*verdict))?;
            }
            self.verdicts.push(verdict);
        }
        Ok(())
    }

    /// Prints the summary and the verdicts. `is_filtered` says that partitions were left out.
    pub fn finish(
        mut self,
        repair_command: Option<&str>,
        is_filtered: bool,
        (began, took): (Timestamp, Duration),
        session: &mut Session,
    ) -> Result<()> {
        self.summary.complete = session.status != Status::Failed;
        let summary = &self.summary;
        match session.format {
            Format::Junit => session.text(&junit::report(&self.suites, self.fail_on)),
            Format::Json => session.report(summary),
            Format::Prometheus => {
                let mut gauges = self.gauges;
                let is_partial = is_filtered || summary.skipped_segments > 0;
                gauges.add(metrics::ERRORS, &[], summary.errors as f64);
                gauges.add(metrics::WARNINGS, &[], summary.warnings as f64);
                gauges.add(metrics::CHECKED, &[], summary.bytes as f64);
                gauges.add(metrics::PARTIAL, &[], u8::from(is_partial).into());
                gauges.name_faults();
                let text = gauges.finish("verify", began, took, summary.complete);
                session.write(text.as_bytes())
            }
            _ if self.verdicts.is_empty() && !self.has_loose_partitions => Ok(()),
            _ => {
                terminal::show(session, |screen| self.routine.show(screen))?;
                // The verdict comes last, and stands apart.
                if summary.errors + summary.warnings + summary.notes > 0 {
                    session.text("")?;
                }
                terminal::show(session, |screen| self.close(repair_command, screen))
            }
        }
    }

    fn close(&self, repair_command: Option<&str>, screen: &mut Screen) {
        screen.say(0, self.summary.text());
        for verdict in &self.verdicts {
            screen.gap();
            verdict.show(screen);
        }
        if self.has_loose_partitions {
            screen.gap();
            screen.say(0, NO_LOG_DIR);
        }
        if !self.can_repair {
            return;
        }
        screen.gap();
        match repair_command {
            Some(command) => {
                let lead = "To see how kdump would repair this, which changes nothing, run:";
                screen.say(0, lead);
                screen.command(1, command);
            }
            None => screen.say(
                0,
                "A digest holds no records. To see how kdump would repair this, run `kdump repair` \
                 with the nodes' directories, each as ssh://HOST/PATH.",
            ),
        }
    }
}
