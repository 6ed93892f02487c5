//! `kdump erase`.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use clap::{ArgGroup, Args, ValueHint};

use super::applying::{Applier, Consent};
use super::args::{Format, Output, Select};
use super::session::Session;
use super::{Run, terminal};
use crate::error::Result;
use crate::internal_topics::InternalTopic;
use crate::lines::JsonLine;
use crate::lines::changing::{Erased, Revived};
use crate::lines::common::{InDir, InFile};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::plan::Plan;
use crate::plan::erase::{Content, Erasure, Revivals, Spared, Survey, Target};
use crate::plan::execution::Outlook;
use crate::plan::step::{Action, Step};
use crate::query::grep::{self, Boundary, Copies, Matcher, Syntax, TopicGlobs};
use crate::render::erase::{Ending, describe};
use crate::types::{Offset, OffsetRange};

/// Take records out of a stopped broker
///
/// Every other record keeps its offset. Each replica gets the same bytes, so a cluster can be done
/// one broker at a time. Without --apply this prints a plan and changes nothing.
#[derive(Args)]
#[command(
    group = ArgGroup::new("target")
        .args(["key", "keys_from", "grep", "from_offset", "to_offset"])
        .multiple(true)
        .required(true),
    mut_arg("accept_loss", |flag| flag.hide(true)),
    after_help = "\
Examples:
  kdump erase /var/lib/kafka/data --topic users --key user-77
  kdump erase /var/lib/kafka/data -F --grep hunter2 --apply --undo-dir /var/lib/kafka/undo
  kdump erase /var/lib/kafka/data/orders-0 --from-offset 120 --to-offset 125"
)]
pub struct Erase {
    /// A partition, a log directory, or a directory above those
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::DirPath)]
    paths: Vec<PathBuf>,
    /// Erase the records with exactly this key; may be repeated
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    key: Vec<OsString>,
    /// The same for the key on each line of this file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    keys_from: Vec<PathBuf>,
    /// Erase the records that `kdump grep PATTERN` finds; may be repeated
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["key", "keys_from"])]
    grep: Vec<OsString>,
    /// With --grep, take upper and lower case as the same
    #[arg(short, long, requires = "grep", conflicts_with_all = ["key", "keys_from"])]
    ignore_case: bool,
    /// With --grep, take patterns as plain text
    #[arg(short = 'F', long, requires = "grep")]
    fixed_strings: bool,
    /// With --grep, match only whole words
    #[arg(short, long, requires = "grep")]
    word_regexp: bool,
    /// The first offset to erase
    #[arg(long, value_name = "N")]
    from_offset: Option<Offset>,
    /// The last offset to erase, itself included
    #[arg(long, value_name = "N")]
    to_offset: Option<Offset>,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    output: Output,
}

impl Run for Erase {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let reading = &session.reading.clone();
        let target = self.target(reading)?;
        let mut applier = self.lock(session)?;
        // Only now is nobody else at work here, and a step that was cut off taken back.
        let copies = self.copies(reading)?;
        let mut ending = Ending {
            has_other_replicas: has_other_replicas(&copies.partitions),
            tiered_topics: tiered_topics(&copies.partitions),
            ..Ending::default()
        };
        let mut errors = copies.errors;
        let mut plan = Plan::default();
        let mut erasures = Vec::new();
        for partition in &copies.partitions {
            let mut survey = Survey::of(partition, &target, self.spared(partition), reading)?;
            errors.append(&mut survey.errors);
            ending.remnants.append(&mut survey.remnants);
            ending.undecoded += survey.undecoded;
            if let Some(erasure) = survey.erasure {
                ending.records += erasure.records();
                let erasure = Arc::new(erasure);
                plan.steps.push(step(&erasure, &survey.revivals));
                erasures.push((erasure, survey.revivals));
            }
        }
        ending.is_complete = errors.is_empty();
        for error in errors {
            session.fail(error)?;
        }

        applier.take_steps(&plan, session)?;
        if self.consent.apply {
            for (erasure, _) in &erasures {
                Survey::prove(erasure, &target, reading)?;
            }
            ending.is_proven = true;
            ending.undo_dir = applier.execution.journal_dir().map(PathBuf::from);
        }
        applier.summary.is_incomplete = !ending.is_complete;
        applier.summary.unfixed = ending.places_left();
        if session.format == Format::Json {
            for (erasure, revivals) in &erasures {
                self.list(erasure, revivals, session)?;
            }
            for remains in ending.remains() {
                session.json(JsonLine::of(&remains))?;
            }
        } else if !erasures.is_empty() {
            session.text("")?;
        }
        terminal::report(session, &ending)?;
        Ok(applier.finish(Outlook::PartIsSafe, session)?)
    }
}

impl Erase {
    fn has_content(&self) -> bool {
        !(self.key.is_empty() && self.keys_from.is_empty() && self.grep.is_empty())
    }

    fn target(&self, reading: &Reading) -> anyhow::Result<Target> {
        ensure!(
            self.has_content() || (self.from_offset.is_some() && self.to_offset.is_some()),
            "To erase by offsets, give both --from-offset and --to-offset."
        );
        let first = self.from_offset.unwrap_or(Offset::MIN);
        let last = self.to_offset.unwrap_or(Offset::MAX);
        ensure!(first <= last, "--from-offset is above --to-offset.");
        let content = if !self.grep.is_empty() {
            self.patterns(reading)?
        } else if self.has_content() {
            let mut keys = as_bytes(&self.key);
            for file in &self.keys_from {
                keys.extend(grep::patterns_in(file, &reading.store.read_whole(file)?)?);
            }
            Content::Keys(keys)
        } else {
            Content::Anything
        };
        Ok(Target::new(content, OffsetRange { first, last })?)
    }

    fn patterns(&self, reading: &Reading) -> anyhow::Result<Content> {
        let patterns = as_bytes(&self.grep);
        let mut syntax = Syntax {
            is_literal: self.fixed_strings,
            ignores_case: self.ignore_case,
            boundary: Boundary::Anywhere,
        };
        let anywhere = Matcher::new(&patterns, syntax)?;
        ensure!(
            !(anywhere.is_match(b"") && anywhere.is_match(b"\x01")),
            "A pattern matches every record, as an empty shell variable would. To erase all \
             records of a partition, give --from-offset and --to-offset."
        );
        if self.word_regexp {
            syntax.boundary = Boundary::Word;
        }
        Ok(Content::Patterns {
            patterns,
            syntax,
            decodings: grep::decodings_near(&self.paths, reading)?,
        })
    }

    /// Every directory with records in the paths, but for those in our own undo directory.
    fn copies(&self, reading: &Reading) -> anyhow::Result<Copies> {
        let selection = self.select.selection();
        let mut copies = Copies::find(&self.paths, &selection, &TopicGlobs::default(), reading);
        if copies.partitions.is_empty()
            && let Some(error) = copies.errors.pop()
        {
            return Err(error.into());
        }
        if let Some(undo_dir) = &self.consent.undo_dir {
            let undo_dir = crate::disk::resolve(undo_dir)?;
            copies.partitions.retain(|partition| {
                let real = reading.store.real_path(&partition.dir);
                !real.is_ok_and(|real| real.starts_with(&undo_dir))
            });
        }
        ensure!(
            copies.partitions.iter().all(|it| it.scope == Scope::Whole),
            "erase takes whole partitions. Name the directory that the file lies in."
        );
        let names = copies.partitions.iter().map(Partition::topic_partition);
        ensure!(
            self.has_content() || names.collect::<BTreeSet<_>>().len() <= 1,
            "Offsets belong to one partition, and these paths hold several. Choose one with \
             --topic and --partition."
        );
        Ok(copies)
    }

    /// Locks the directories, if they are to be changed.
    fn lock(&self, session: &Session) -> anyhow::Result<Applier> {
        let mut log_dirs = BTreeSet::new();
        let mut loose = Vec::new();
        for partition in self.copies(&session.reading)?.partitions {
            match &partition.log_dir {
                Some(log_dir) => {
                    log_dirs.insert(log_dir.path.clone());
                }
                None if partition.is_only_remote() => {}
                None => loose.push(partition.dir),
            }
        }
        let log_dirs = log_dirs.into_iter().collect();
        Ok(Applier::begin(&self.consent, &loose, log_dirs, session)?)
    }

    /// Why nothing is erased from this directory, if that is so.
    fn spared(&self, partition: &Partition) -> Option<Spared> {
        let topic = partition.topic()?;
        InternalTopic::named(topic)?;
        if partition.is_metadata_log() {
            return Some(Spared::MetadataLog);
        }
        let is_named = self.paths.contains(&partition.dir)
            || self.select.selection().topics.iter().any(|it| it == topic);
        if is_named {
            return None;
        }
        Some(Spared::InternalTopic)
    }

    /// Prints the JSON lines of one directory's records.
    fn list(&self, erasure: &Erasure, revivals: &Revivals, session: &mut Session) -> Result<()> {
        let name = erasure.partition.topic_partition();
        for (file, offset) in erasure.erased() {
            session.json(JsonLine::of(&Erased {
                place: InFile::new(name, file),
                offset,
                applied: self.consent.apply,
            }))?;
        }
        for revival in &revivals.found {
            session.json(JsonLine::of(&Revived {
                place: InDir::new(name, &erasure.partition.dir),
                offset: revival.older,
                erased_offset: revival.erased,
            }))?;
        }
        Ok(())
    }
}

fn as_bytes(words: &[OsString]) -> Vec<Vec<u8>> {
    words.iter().map(|word| word.as_bytes().into()).collect()
}

fn step(erasure: &Arc<Erasure>, revivals: &Revivals) -> Step {
    let action = Action::Erase(erasure.clone(), Box::new(describe(erasure, revivals)));
    let mut step = Step::new(action, &erasure.partition.dir, None);
    step.partition = erasure.partition.topic_partition().cloned();
    step
}

/// Whether a partition that is served has more replicas than were given, or may have.
fn has_other_replicas(partitions: &[Partition]) -> bool {
    let served = || {
        partitions
            .iter()
            .filter(|it| it.name.as_ref().is_some_and(|it| it.is_current()))
    };
    let mut given = HashMap::<_, usize>::new();
    for partition in served() {
        *given.entry(partition.topic_partition()).or_default() += 1;
    }
    served()
        .filter(|it| !it.is_metadata_log())
        .any(|partition| {
            let replicas = partition.settings().replicas;
            replicas.is_none_or(|replicas| replicas > given[&partition.topic_partition()])
        })
}

/// The topics that have segments in a bucket that was not given, and so not searched.
fn tiered_topics(partitions: &[Partition]) -> Vec<String> {
    let mut topics = BTreeSet::new();
    for partition in partitions.iter().filter(|it| it.remote.is_none()) {
        let is_tiered = partition.settings().is_tiered == Some(true);
        if is_tiered || partition.offsets_out_of_reach().is_some() {
            topics.extend(partition.topic().map(String::from));
        }
    }
    topics.into_iter().collect()
}
