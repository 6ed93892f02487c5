//! `kdump verify`.

pub mod check;
mod report;
pub mod sources;

use std::time::Instant;

use check::{Check, Section};
use clap::{Args, ValueEnum};
use report::Printer;
use sources::Sources;

use super::args::{BrokerInput, Format, Output, WITH_JUNIT, WITH_PROMETHEUS};
use super::meter::Meter;
use super::session::Session;
use super::{Run, documents, terminal, values};
use crate::cluster::verdict::judge_clusters;
use crate::error::{Error, Result};
use crate::facts::owners::User;
use crate::format::names::FileName;
use crate::hosts;
use crate::log::Reading;
use crate::problem::{Code, Severity, shell_path, shell_word};
use crate::render::offset_map;
use crate::state::Brokers;
use crate::state::setup::Setup;
use crate::store::parent_of;
use crate::types::{NodeId, Timestamp};
use crate::verdict::Diagnosis;

/// What a broker's files are held against, besides its configuration.
#[derive(Args)]
pub struct Expected {
    /// The cluster that the log directories should belong to
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    pub cluster_id: Option<String>,
    /// The user that the broker runs as, by name or number [default: the owner of the log
    /// directory]
    #[arg(long, value_name = "USER[:GROUP]")]
    user: Option<String>,
}

impl Expected {
    /// Adds these expectations to a check.
    pub fn apply_to(&self, check: &mut Check) {
        check.cluster_id.clone_from(&self.cluster_id);
        check.user.clone_from(&self.user);
    }

    /// The user that `--user` names.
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
Several nodes are also compared with each other. Each may be a digest, NAME.kdump, or lie on
another host, at ssh://HOST/PATH.

Examples:
  kdump verify /var/lib/kafka/data
  kdump verify --config /etc/kafka/server.properties --max-bytes-per-second 50M
  kdump verify ssh://kafka1/data ssh://kafka2/data ssh://kafka3/data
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

impl Run for Verify {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let now = values::now();
        let began = Instant::now();
        let fail_on = match self.fail_on {
            FailOn::Error => Severity::Error,
            FailOn::Warning => Severity::Warning,
        };
        let reading = &session.reading.clone();
        let job = match self.prepare(reading) {
            Ok(job) => job,
            // A monitor must learn that the check did not run.
            Err(error) if session.format == Format::Prometheus => {
                let mut printer = Printer::new(&self.ignore, self.all, fail_on);
                printer.failures(vec![error.to_string()], session)?;
                return Ok(printer.finish(None, false, (now, began.elapsed()), session)?);
            }
            Err(error) => return Err(error.into()),
        };
        let mut printer = Printer::new(&self.ignore, self.all, fail_on);
        job.run(now, &mut printer, session)?;
        let is_filtered = job.found.is_filtered || printer.summary.skipped_partitions > 0;
        let command = job.check.repair_command.as_deref();
        Ok(printer.finish(command, is_filtered, (now, began.elapsed()), session)?)
    }
}

/// All that one run is to check.
struct Job {
    check: Check,
    sources: Sources,
    /// It has every configuration that no host reads for itself.
    setup: Setup,
    /// The brokers on this machine.
    found: Brokers,
}

impl Verify {
    fn prepare(&self, reading: &Reading) -> Result<Job> {
        let input = &self.input;
        let mut flags = input.config.clone();
        let store = &reading.store;
        let mut sources = Sources::sort(&input.paths, &flags.files, &flags.zookeeper_data, store)?;
        if flags.env && sources.has_hosts() {
            sources.hosts_read_environment = true;
            flags.env = !sources.local.is_empty();
        }
        flags.files.clone_from(&sources.configs);
        flags.zookeeper_data.clone_from(&sources.zookeeper_data);
        // Another host's files may tell about the directories here.
        let mut reading = reading.clone();
        let mut named = flags.files.iter().chain(&flags.zookeeper_data);
        if named.any(|path| hosts::is_far(path)) {
            reading.store = hosts::files::reaching_hosts(store);
        }
        let setup = flags.read(&reading)?;

        let mut check = Check::of(input.select.selection());
        check.since = self.since;
        check.deep = self.deep;
        self.expected.apply_to(&mut check);
        // An unknown user is refused before the work starts. Other hosts have their own users.
        if !sources.has_others() {
            self.expected.user(&reading)?;
        }
        if !sources.has_digests() {
            check.repair_command = Some(self.repair_command());
        }

        let selection = &input.select.selection();
        let found = if !sources.has_others() {
            Brokers::load(&sources.local, selection, &setup, &reading)
        } else {
            let mut own = setup.clone();
            if !input.paths.is_empty() && !own.configs.is_empty() {
                let ids = sources::node_ids(&sources.local, &reading);
                own.configs
                    .retain(|config| config.node_id().is_some_and(|id| ids.contains(&id)));
            }
            match sources.local.is_empty() && own.configs.is_empty() {
                true => Brokers::load(&[], &Default::default(), &Setup::default(), &reading),
                false => sources::load_part(&sources.local, selection, &own, &reading),
            }
        };
        Ok(Job {
            check,
            sources,
            setup,
            found,
        })
    }

    /// The command that plans the repair of just what was verified.
    fn repair_command(&self) -> String {
        let mut words = vec!["kdump repair".to_string()];
        for path in &self.input.paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            match FileName::parse(&name).kind {
                Some(_) => words.push(shell_path(&parent_of(path))),
                None => words.push(shell_path(path)),
            }
        }
        words.extend(self.input.config.words());
        if let Some(id) = &self.expected.cluster_id {
            words.push(format!("--cluster-id {}", shell_word(id)));
        }
        if let Some(user) = &self.expected.user {
            words.push(format!("--user {}", shell_word(user)));
        }
        let selection = self.input.select.selection();
        for topic in &selection.topics {
            words.push(format!("--topic {}", shell_word(topic)));
        }
        for number in &selection.partitions {
            words.push(format!("--partition {number}"));
        }
        if self.deep {
            words.push("--deep".into());
        }
        words.join(" ")
    }
}

impl Job {
    fn run<'a>(
        &'a self,
        now: Timestamp,
        printer: &mut Printer<'a>,
        session: &mut Session,
    ) -> Result<()> {
        let reading = &session.reading.clone();
        let (check, found) = (&self.check, &self.found);
        let mut failures = Vec::from_iter(found.errors.iter().map(Error::to_string));
        let fetched = self
            .sources
            .fetch(check, &self.setup.configs, self.setup.release, reading);

        let partitions = found.all.iter().flat_map(|broker| &broker.partitions);
        let meter = Meter::over(partitions, &reading.store);
        let in_clusters = found.all.iter().filter_map(|it| it.node.cluster_id());
        let wants_facts = self.sources.has_others() || in_clusters.count() > 1;
        let (diagnoses, mut nodes) = check.diagnose(found, wants_facts, now, reading)?;
        if session.format == Format::Text {
            self.show_maps(&diagnoses, session)?;
        }
        let mut sections = Vec::new();
        for (broker, diagnosis) in found.all.iter().zip(diagnoses) {
            sections.push(check.section(found, broker, diagnosis, reading));
            if session.format == Format::Prometheus {
                printer.measure_topics(broker);
            }
        }

        printer.summary.deep = check.deep;
        let mut configured = Vec::from_iter(nodes.iter().map(|node| node.facts.id));
        for fetched in fetched {
            let fetched = match fetched {
                Ok(fetched) => fetched,
                Err(error) => {
                    failures.push(error.to_string());
                    continue;
                }
            };
            let digest = fetched.digest;
            printer.summary.deep &= digest.deep;
            failures.extend(digest.errors);
            for node in digest.nodes {
                if !fetched.is_file {
                    configured.push(node.facts.id);
                }
                let (section, node) = Section::relayed(node, digest.taken_at);
                sections.push(section);
                nodes.push(node);
            }
        }
        if self.sources.has_others() {
            let strangers = sources::keep_one_cluster(&mut nodes, |node| &node.facts);
            failures.extend(strangers.iter().map(Error::to_string));
            failures.extend(self.unused_flags(&configured, &sections));
        }
        let clusters = judge_clusters(&nodes, reading);
        drop(meter);

        printer.failures(failures, session)?;
        for section in sections {
            printer.node(section, session)?;
        }
        for cluster in clusters {
            printer.cluster(cluster, session)?;
        }
        Ok(())
    }

    /// What was given and had no effect. `configured` are the nodes that this run has checked.
    fn unused_flags(&self, configured: &[Option<NodeId>], sections: &[Section]) -> Vec<String> {
        let mut unused = Vec::new();
        for config in &self.setup.configs {
            if config.node_id().is_none() || !configured.contains(&config.node_id()) {
                unused.push(format!(
                    "{}: This configuration was not used, because no directory that was read has \
                     its node id. For a digest, give --config to `kdump digest`.",
                    config.path.display()
                ));
            }
        }
        if let Some(dir) = self.setup.zookeeper_data.first()
            && self.found.all.is_empty()
        {
            unused.push(format!(
                "{}: This directory was not used, because no node lies on the same host. For a \
                 digest, give --zookeeper-data to `kdump digest`.",
                dir.display()
            ));
        }
        let has_partitions = sections.iter().any(|it| it.totals.partitions > 0);
        let selection = self.check.selection();
        if selection.names_some() && selection.shard.is_none() && !has_partitions {
            unused.push("No node has a partition that --topic and --partition select.".into());
        }
        unused
    }

    /// Draws the offsets of each damaged partition on a line.
    fn show_maps(&self, diagnoses: &[Diagnosis], session: &mut Session) -> Result<()> {
        let brokers = self.found.all.iter().zip(diagnoses);
        let all = brokers.flat_map(|(broker, it)| broker.partitions.iter().zip(&it.partitions));
        let mut has_map = false;
        super::meter::aside(|| {
            terminal::show(session, |screen| {
                offset_map::show(all, screen);
                has_map = !screen.is_empty();
            })
        })?;
        if has_map {
            session.text("")?;
        }
        Ok(())
    }
}
