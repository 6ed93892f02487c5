//! The check of the brokers on this machine, for `verify`, `digest` and `serve`.

use serde::{Deserialize, Serialize};

use crate::cluster::digest::{Digest, NodeDigest, Totals};
use crate::cluster::node::Node;
use crate::error::{Error, Result};
use crate::facts::Checker;
use crate::facts::owners::User;
use crate::format::names::DirName;
use crate::log::Reading;
use crate::log::discover::{Selection, Shard};
use crate::problem::{Fix, Problem, Severity};
use crate::query::stats::clients::coordinators;
use crate::render::Report;
use crate::render::junit::Case;
use crate::render::replicas::{Audience, RelayedVerdict, finding_of};
use crate::render::verdict::BrokerVerdict;
use crate::render::words::{or_dash, partition_name};
use crate::state::coordinators::Ledger;
use crate::state::{Broker, Brokers};
use crate::types::{NodeId, Timestamp};
use crate::verdict::{Checked, Diagnosis};

/// What to check, and against what. It is also sent to other hosts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Check {
    topics: Vec<String>,
    partitions: Vec<i32>,
    /// A share's number, and how many shares there are.
    shard: Option<(u32, u32)>,
    pub since: Option<Timestamp>,
    pub deep: bool,
    pub cluster_id: Option<String>,
    pub user: Option<String>,
    /// The command that plans the repair of what is checked, if there is one.
    pub repair_command: Option<String>,
}

/// What is printed about one node, wherever it was checked.
pub struct Section<'a> {
    pub name: String,
    pub node_id: Option<NodeId>,
    /// Its first log directory. `None` for partitions that lie in none.
    pub log_dir: Option<String>,
    pub cases: Vec<Case>,
    pub totals: Totals,
    pub starts: bool,
    pub offsets_lost: u64,
    pub can_repair: bool,
    pub verdict: Box<dyn Report + 'a>,
    /// When it was checked, if that was not in this run.
    pub taken_at: Option<Timestamp>,
}

impl Check {
    /// A check of these partitions, with no further flags.
    pub fn of(selection: Selection) -> Self {
        Self {
            topics: selection.topics,
            partitions: selection.partitions,
            shard: selection.shard.map(|shard| (shard.number, shard.count)),
            since: selection.since,
            ..Self::default()
        }
    }

    /// The partitions that the flags ask to check.
    pub fn selection(&self) -> Selection {
        let shard = self.shard.filter(|(number, count)| number < count);
        Selection {
            topics: self.topics.clone(),
            partitions: self.partitions.clone(),
            shard: shard.map(|(number, count)| Shard { number, count }),
            since: self.since,
        }
    }

    /// Reads each broker's files. With `wants_facts`, it also gives the facts for a comparison.
    pub fn diagnose<'a>(
        &self,
        found: &'a Brokers,
        wants_facts: bool,
        now: Timestamp,
        reading: &Reading,
    ) -> Result<(Vec<Diagnosis>, Vec<Node<'a>>)> {
        let user = match &self.user {
            Some(name) if !found.all.is_empty() => Some(User::named(name, &reading.store)?),
            _ => None,
        };
        let selection = &self.selection();
        let checker = Checker {
            deep: self.deep,
            cluster_id: self.cluster_id.as_deref(),
            user: user.as_ref(),
            ..Checker::new(reading, now, selection)
        };
        let mut diagnoses = Vec::new();
        let mut nodes = Vec::new();
        for broker in &found.all {
            if wants_facts {
                let (diagnosis, node) = Node::check(&checker, broker);
                diagnoses.push(diagnosis);
                nodes.push(node);
            } else {
                diagnoses.push(checker.broker(broker));
            }
        }
        name_groups(found, &mut diagnoses, reading);
        Ok((diagnoses, nodes))
    }

    /// What to print about one of the brokers that were found.
    pub fn section<'a>(
        &self,
        found: &Brokers,
        broker: &'a Broker,
        diagnosis: Diagnosis,
        reading: &Reading,
    ) -> Section<'a> {
        let node = &broker.node;
        let totals = self.totals(broker, &diagnosis);
        let has_skipped = totals.skipped_segments > 0;
        let is_incomplete =
            !found.errors.is_empty() || diagnosis.all().any(|checked| !checked.errors.is_empty());
        let is_partial = found.is_filtered
            || has_skipped
            || is_incomplete
            || broker.whole.len() < node.log_dirs.len();
        let mut log_dirs = node.log_dirs.iter();
        let has_user = self.user.is_some()
            || log_dirs.any(|dir| User::of(&dir.path, None, &reading.store).is_some());
        let can_repair = diagnosis
            .all()
            .flat_map(Checked::alarms)
            .any(|problem| !matches!(problem.fix(), Fix::Nothing | Fix::ByHand(_)));
        let verdict = BrokerVerdict {
            broker,
            repair_command: match can_repair {
                true => self.repair_command.clone(),
                false => None,
            },
            verdict: diagnosis.verdict(broker),
            is_partial,
            is_incomplete,
            has_user,
            has_skipped,
        };

        let mut cases = Vec::new();
        if !broker.whole.is_empty() {
            cases.push(case("log directories".into(), diagnosis.general));
        }
        for (partition, checked) in broker.partitions.iter().zip(diagnosis.partitions) {
            cases.push(case(partition_name(partition), checked));
        }
        let log_dir = node.log_dirs.first().map(|dir| dir.path.to_string_lossy());
        Section {
            name: section_name(log_dir.is_some(), node.id()),
            node_id: node.id(),
            log_dir: log_dir.map(String::from),
            cases,
            totals,
            starts: verdict.verdict.starts,
            offsets_lost: verdict.verdict.offsets_lost,
            can_repair,
            verdict: Box::new(verdict),
            taken_at: None,
        }
    }

    fn totals(&self, broker: &Broker, diagnosis: &Diagnosis) -> Totals {
        let mut totals = Totals {
            partitions: broker.partitions.len() as u64,
            ..Totals::default()
        };
        for checked in diagnosis.all() {
            totals.segments += checked.segments as u64;
            totals.skipped_segments += checked.skipped_segments as u64;
            totals.bytes += checked.bytes;
        }
        let selection = self.selection();
        for dir in broker.whole.iter().flat_map(|whole| &whole.dirs) {
            if let Some(name) = dir.to_str().and_then(DirName::parse)
                && name.is_current()
                && !selection.takes(Some(&name.partition))
            {
                totals.skipped_partitions += 1;
            }
        }
        totals
    }

    /// Checks the brokers, and gives all that was found as plain values.
    pub fn digest(
        &self,
        found: &Brokers,
        audience: Audience,
        now: Timestamp,
        reading: &Reading,
    ) -> Result<Digest> {
        let (diagnoses, nodes) = self.diagnose(found, true, now, reading)?;
        let mut digests = Vec::new();
        for ((broker, diagnosis), mut node) in found.all.iter().zip(diagnoses).zip(nodes) {
            let section = self.section(found, broker, diagnosis, reading);
            let mut errors = Vec::from_iter(node.read_keys(reading).iter().map(Error::to_string));
            let mut findings = Vec::new();
            for case in section.cases {
                errors.extend(case.errors);
                findings.extend(case.problems.iter().map(|it| finding_of(it, audience)));
            }
            digests.push(NodeDigest {
                facts: node.facts,
                findings,
                errors,
                totals: section.totals,
                offsets_lost: section.offsets_lost,
                can_repair: section.can_repair,
                verdict_json: section.verdict.json().to_value(),
                verdict_text: section.verdict.text(),
            });
        }
        Ok(Digest {
            written_by: env!("CARGO_PKG_VERSION").into(),
            taken_at: now,
            deep: self.deep,
            errors: found.errors.iter().map(Error::to_string).collect(),
            nodes: digests,
        })
    }
}

fn case(name: String, checked: Checked) -> Case {
    Case {
        name,
        problems: checked.problems,
        errors: checked.errors.iter().map(Error::to_string).collect(),
    }
}

fn section_name(has_log_dir: bool, id: Option<NodeId>) -> String {
    match has_log_dir {
        true => format!("node {}", or_dash(id)),
        false => "partitions".into(),
    }
}

impl Section<'_> {
    /// What to print about a node that another kdump has checked. It keeps the node's facts.
    pub fn relayed(digest: NodeDigest, taken_at: Timestamp) -> (Self, Node<'static>) {
        let facts = digest.facts;
        let origin = &facts.origin;
        let errors = digest.errors.iter().map(|error| format!("{origin}{error}"));
        let mut cases = vec![Case {
            name: "log directories".into(),
            problems: Vec::new(),
            errors: errors.collect(),
        }];
        for finding in digest.findings {
            let name = finding.partition.as_ref().map(ToString::to_string);
            let problem = finding.into_problem(origin);
            match name {
                None => cases[0].problems.push(problem),
                Some(name) => add_to_cases(&mut cases, name, problem),
            }
        }
        let has_log_dir = !facts.dir.is_empty();
        let section = Self {
            name: section_name(has_log_dir, facts.id),
            node_id: facts.id,
            log_dir: has_log_dir.then(|| facts.dir.clone()),
            cases,
            totals: digest.totals,
            starts: facts.starts,
            offsets_lost: digest.offsets_lost,
            can_repair: digest.can_repair,
            verdict: Box::new(RelayedVerdict {
                json: digest.verdict_json,
                text: digest.verdict_text,
                source: origin.trim_end_matches(':').into(),
                taken_at,
            }),
            taken_at: Some(taken_at),
        };
        (section, Node::without_files(facts))
    }
}

/// Adds a problem to the last case if that has this name, and else to a new one.
pub fn add_to_cases(cases: &mut Vec<Case>, name: String, problem: Problem) {
    match cases.last_mut() {
        Some(last) if last.name == name => last.problems.push(problem),
        _ => cases.push(Case {
            name,
            problems: vec![problem],
            errors: Vec::new(),
        }),
    }
}

/// Names the groups that have yet to cross each range that cannot be read. Their offsets are read
/// only if there is such a range.
fn name_groups(brokers: &Brokers, diagnoses: &mut [Diagnosis], reading: &Reading) {
    let mut damage = Vec::new();
    for (broker, diagnosis) in brokers.all.iter().zip(diagnoses) {
        for (partition, checked) in broker.partitions.iter().zip(&mut diagnosis.partitions) {
            for problem in &mut checked.problems {
                if problem.severity == Severity::Error
                    && problem.fix() == Fix::RewriteSegment
                    && let Some(range) = problem.offsets()
                {
                    damage.push((partition, range, problem));
                }
            }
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
