//! `kdump diff`.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, ValueEnum, ValueHint};

use super::args::{Format, Output, Select};
use super::session::{Session, Status};
use super::verify::check::Check;
use super::verify::sources::Sources;
use super::{Run, terminal, values};
use crate::cluster::node::MemberFacts;
use crate::error::{Error, Result};
use crate::log::discover::{Discovery, discover};
use crate::problem::{Code, Severity};
use crate::query::diff::{Compared, State, compare_sides, group};
use crate::render::Report;
use crate::render::diff::{STATES, Summary};
use crate::state::Brokers;
use crate::state::setup::Setup;
use crate::types::TopicPartition;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FailOn {
    Behind,
    Missing,
}

/// Compare copies of the same partitions by their content
#[derive(Args)]
#[command(after_help = "\
Segment boundaries, retention and compaction make no difference. Diverged copies make the exit status 1.

Examples:
  kdump diff broker-1 broker-2 broker-3 --topic orders
  kdump diff /var/lib/kafka/data backup --fail-on behind --fail-on missing
  kdump diff node1.kdump ssh://kafka2/var/lib/kafka/data
  kdump diff orders-0 orders-0.restored --json")]
pub struct Diff {
    /// The sides: partitions, log directories, directories above those, digests, or ssh://HOST/PATH
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Also exit with 1 for a partition in this state; may be repeated
    #[arg(long, value_name = "STATE", value_delimiter = ',')]
    fail_on: Vec<FailOn>,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    output: Output,
}

impl Run for Diff {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let reading = &session.reading.clone();
        let now = values::now();
        let selection = self.select.selection();
        let sources = Sources::sort(&self.paths, &[], &[], &reading.store)?;
        let mut damaged = BTreeSet::new();
        let digests = self.fetch(&sources, &mut damaged, session)?;
        // Paths that each name a partition are compared whatever those are called.
        let mut are_all_named = digests
            .iter()
            .all(|node| !node.has_whole_dirs && node.replicas.len() == 1);

        // Each path is searched by itself, so that a copy can also be compared with itself.
        let mut all = Discovery::default();
        for path in &sources.local {
            let mut found = discover(std::slice::from_ref(path), &selection, reading);
            are_all_named &= matches!(&found.partitions[..], [only] if only.label() == *path);
            all.errors.append(&mut found.errors);
            all.partitions.append(&mut found.partitions);
        }
        let mut brokers = Brokers::group(all, false, &Setup::default(), reading);
        session.report_errors(&mut brokers)?;

        let groups = group(&brokers.all, &digests, are_all_named);
        let mut comparisons = Vec::new();
        let work = |sides: &Vec<_>| compare_sides(sides, now, reading);
        let take = |compared| -> Result<_> {
            if let Some(mut compared) = session.carry_on(compared)? {
                self.judge(&mut compared, &mut damaged, session)?;
                comparisons.push(compared);
            }
            Ok(ControlFlow::Continue(()))
        };
        reading
            .threads
            .ordered(64, groups.shared.iter(), work, take)?;
        if !groups.shared.is_empty() {
            let summary = Summary {
                comparisons: &comparisons,
                failed: groups.shared.len() - comparisons.len(),
                damaged: damaged.len(),
                unshared: groups.unshared,
            };
            show(&summary, session)?;
        }
        session.flush()?;
        ensure!(
            groups.shared.iter().any(|copies| copies.len() > 1),
            "There is nothing to compare: no partition is there twice."
        );
        Ok(())
    }
}

/// The problems that keep records from being compared. A digest has all that `verify` finds.
const OF_RECORDS: [Code; 9] = [
    Code::BatchCrcMismatch,
    Code::BatchBadLength,
    Code::BatchBadMagic,
    Code::BatchBadHeader,
    Code::ZeroedBytes,
    Code::UnreadableBytes,
    Code::TornTail,
    Code::ZeroTail,
    Code::OffsetHole,
];

impl Diff {
    /// The nodes in digests and on other hosts. It reports the damage that was found in their logs.
    fn fetch(
        &self,
        sources: &Sources,
        damaged: &mut BTreeSet<Option<TopicPartition>>,
        session: &mut Session,
    ) -> Result<Vec<MemberFacts>> {
        let check = Check::of(self.select.selection());
        let mut nodes = Vec::new();
        let mut failures = Vec::new();
        for fetched in sources.fetch(&check, &[], None, &session.reading.clone()) {
            let Some(fetched) = session.carry_on(fetched)? else {
                continue;
            };
            failures.extend(fetched.digest.errors);
            for node in fetched.digest.nodes {
                let origin = &node.facts.origin;
                failures.extend(node.errors.iter().map(|error| format!("{origin}{error}")));
                for finding in node.findings {
                    if finding.severity == Severity::Error && OF_RECORDS.contains(&finding.code) {
                        damaged.insert(finding.partition.clone());
                        session.problem(finding.into_problem(origin))?;
                    }
                }
                nodes.push(node.facts);
            }
        }
        for failure in failures {
            session.carry_on::<()>(Err(Error::Worded(failure)))?;
        }
        let clusters = BTreeSet::from_iter(nodes.iter().filter_map(|it| it.cluster_id.as_deref()));
        if clusters.len() > 1 {
            session.remark(&format!(
                "note: These nodes are from different clusters: {}. Partitions with the same name \
                 are compared all the same.",
                Vec::from_iter(clusters).join(", ")
            ));
        }
        Ok(nodes)
    }

    /// JSON is printed as it comes. The other formats wait, to put the worst first.
    fn judge(
        &self,
        compared: &mut Compared,
        damaged: &mut BTreeSet<Option<TopicPartition>>,
        session: &mut Session,
    ) -> Result<()> {
        for problem in std::mem::take(&mut compared.problems) {
            if problem.severity == Severity::Error {
                damaged.insert(compared.name.clone());
            }
            session.problem(problem)?;
        }
        let fails = match compared.state {
            State::Identical => false,
            State::Behind => self.fail_on.contains(&FailOn::Behind),
            State::Missing => self.fail_on.contains(&FailOn::Missing),
            State::Diverged => true,
        };
        if fails {
            session.raise(Status::No);
        }
        if session.format == Format::Json {
            session.report(compared)?;
        }
        Ok(())
    }
}

fn show(summary: &Summary, session: &mut Session) -> Result<()> {
    match session.format {
        Format::Json => session.report(summary),
        Format::Table => {
            for state in STATES {
                for compared in summary.in_state(state) {
                    session.report(compared)?;
                }
            }
            terminal::show(session, |screen| screen.say(0, summary.text()))
        }
        _ => terminal::show(session, |screen| {
            summary.explain(screen);
            screen.say(0, summary.text());
        }),
    }
}
