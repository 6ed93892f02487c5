//! `kdump grep`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use clap::{Args, ValueHint};

use super::Run;
use super::args::{Format, Output, Select};
use super::decoding::{DecodingFlags, read_registry, tell_unmatched};
use super::session::{Session, Status};
use crate::decode::{Decoding, Lens};
use crate::error::{At, Result};
use crate::format::names::DirName;
use crate::lines::JsonLine;
use crate::lines::common::{InDir, InFile};
use crate::lines::finding::{DamagedMatch, MatchCount, SearchSummary};
use crate::log::partition::Partition;
use crate::query::grep::{
    self, Boundary, Copies, Found, Hit, Matcher, Note, Search, Syntax, TopicGlobs,
};
use crate::render::grep::{Counted, HIT_COLUMNS, Hits};
use crate::render::words::{counted, partition_name};

/// The most that is read of patterns on standard input.
const PATTERNS_LIMIT_BYTES: u64 = 256 << 20;

/// Search the keys, values and headers of every record on the disk
///
/// It also finds the records that no consumer gets, and marks them: those that were aborted or
/// deleted, and those in files and directories that await deletion.
#[derive(Args)]
#[command(
    override_usage = "kdump grep [OPTIONS] <PATTERN> <PATH>...\n       \
                      kdump grep [OPTIONS] (-e <PATTERN> | -f <FILE>)... <PATH>...",
    after_help = "\
Examples:
  kdump grep -i hunter2 /var/lib/kafka/data
  kdump grep -c -g 'orders.*' '\"state\":\"refund' /var/lib/kafka/data
  kdump grep -F -w -f keys.txt /var/lib/kafka/data/users-0"
)]
pub struct Grep {
    /// A regular expression. With -e or -f, this is the first PATH
    #[arg(value_name = "PATTERN")]
    first: OsString,
    /// A segment, a partition, a log directory, or a directory above those
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// A pattern; may be repeated, and may start with a dash
    #[arg(short = 'e', long, value_name = "PATTERN", allow_hyphen_values = true)]
    regexp: Vec<OsString>,
    /// Take a pattern from each line of this file; - is standard input
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    file: Vec<PathBuf>,
    /// Take upper and lower case as the same
    #[arg(short, long)]
    ignore_case: bool,
    /// Take patterns as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Match only whole words
    #[arg(short, long)]
    word_regexp: bool,
    /// Match only a whole key, value or header
    #[arg(
        short = 'x',
        long,
        alias = "line-regexp",
        conflicts_with = "word_regexp"
    )]
    field_regexp: bool,
    /// Find the records that do not match
    #[arg(short = 'v', long)]
    invert_match: bool,
    /// Print how many records match in each partition
    #[arg(short, long, group = "answer")]
    count: bool,
    /// Print only the partitions that have a match
    #[arg(short = 'l', long, alias = "files-with-matches", group = "answer")]
    list: bool,
    /// Print only the parts that match
    #[arg(short, long, group = "answer", conflicts_with_all = ["invert_match", "format", "json"])]
    only_matching: bool,
    /// Print nothing; the exit status is 0 if any record matches
    #[arg(short, long, group = "answer")]
    quiet: bool,
    /// Stop after this many records in each partition
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_count: Option<u64>,
    /// Only topics that match, such as 'orders.*'; '!orders.*' leaves them out
    #[arg(short, long, value_name = "GLOB")]
    glob: Vec<String>,
    #[command(flatten)]
    select: Select,
    /// Search only the stored bytes, though the schemas are there
    #[arg(long, conflicts_with_all = ["key_as", "value_as"])]
    no_decode: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    decoding: DecodingFlags,
}

impl Run for Grep {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let paths = self.paths()?;
        let matcher = Matcher::new(&self.patterns(session)?, self.syntax())?;
        let partitions = self.copies(&paths, session)?;
        let decodings = self.decodings(&paths, session)?;
        let reading = session.reading.clone();
        let search = Search {
            matcher: &matcher,
            decodings: &decodings,
            is_inverted: self.invert_match,
            reading: &reading,
        };
        session.problems_are_results = !self.quiet;
        let mut summary = SearchSummary::default();
        for (partition, label) in partitions.iter().zip(labels(&partitions)) {
            let matches = self.search(&search, partition, &label, &mut summary, session)?;
            summary.matches += matches;
            summary.partitions += 1;
            if self.quiet && matches > 0 {
                break;
            }
            let is_alone = self.count && partitions.len() == 1;
            if (self.count || self.list) && (matches > 0 || is_alone) {
                session.report(&Counted {
                    count: MatchCount {
                        place: InDir::new(partition.topic_partition(), &partition.dir),
                        matches: if self.list { None } else { Some(matches) },
                    },
                    label: if is_alone { None } else { Some(&label) },
                })?;
            }
        }
        if self.decoding.is_any_chosen() {
            tell_unmatched(&decodings, session);
        }
        summary.complete = !session.has_failed()
            && summary.damaged == 0
            && summary.undecoded == 0
            && partitions
                .iter()
                .all(|it| it.offsets_out_of_reach().is_none());
        Ok(self.finish(&summary, session)?)
    }
}

impl Grep {
    fn has_pattern_flags(&self) -> bool {
        !self.regexp.is_empty() || !self.file.is_empty()
    }

    fn paths(&self) -> anyhow::Result<Vec<PathBuf>> {
        let mut paths = self.paths.clone();
        if self.has_pattern_flags() {
            paths.insert(0, self.first.clone().into());
        }
        if paths.is_empty() {
            bail!(
                "Give a pattern and then a path, as in `kdump grep hunter2 /var/lib/kafka/data`."
            );
        }
        Ok(paths)
    }

    fn patterns(&self, session: &Session) -> anyhow::Result<Vec<Vec<u8>>> {
        if !self.has_pattern_flags() {
            return Ok(vec![self.first.as_encoded_bytes().into()]);
        }
        let mut patterns = Vec::new();
        for pattern in &self.regexp {
            patterns.push(pattern.as_encoded_bytes().into());
        }
        for file in &self.file {
            let mut bytes = Vec::new();
            if file == Path::new("-") {
                let mut input = std::io::stdin().take(PATTERNS_LIMIT_BYTES + 1);
                input.read_to_end(&mut bytes).at(file)?;
                ensure!(
                    bytes.len() as u64 <= PATTERNS_LIMIT_BYTES,
                    "The patterns on standard input are more than {} MiB.",
                    PATTERNS_LIMIT_BYTES >> 20
                );
            } else {
                bytes = session.reading.store.read_whole(file)?;
            }
            patterns.extend(grep::patterns_in(file, &bytes)?);
        }
        Ok(patterns)
    }

    fn syntax(&self) -> Syntax {
        let boundary = if self.word_regexp {
            Boundary::Word
        } else if self.field_regexp {
            Boundary::Field
        } else {
            Boundary::Anywhere
        };
        Syntax {
            is_literal: self.fixed_strings,
            ignores_case: self.ignore_case,
            boundary,
        }
    }

    fn copies(&self, paths: &[PathBuf], session: &mut Session) -> Result<Vec<Partition>> {
        let mut selection = self.select.selection();
        let mut globs = self.glob.clone();
        // No topic can have a name that is a glob, so `--topic` may as well take one.
        if selection.topics.iter().any(|it| TopicGlobs::is_glob(it)) {
            globs.append(&mut selection.topics);
        }
        let copies = Copies::find(
            paths,
            &selection,
            &TopicGlobs::new(&globs)?,
            &session.reading,
        );
        for error in copies.errors {
            session.fail(error)?;
        }
        session.tell_of_tiers(&copies.partitions);
        Ok(copies.partitions)
    }

    fn decodings(&self, paths: &[PathBuf], session: &mut Session) -> anyhow::Result<[Decoding; 2]> {
        if self.decoding.is_any_chosen() {
            return self.decoding.load(paths, session);
        }
        if self.no_decode {
            return Ok(Default::default());
        }
        if let Some(path) = &self.decoding.schemas {
            let partition = crate::query::schemas::at(path, &session.reading)?;
            let registry = read_registry(&partition, None, session)?;
            let decoding = Decoding::Registry(registry.into());
            return Ok([decoding.clone(), decoding]);
        }
        // This refuses the flags that mean nothing without --key-as or --value-as.
        self.decoding.load(paths, session)?;
        let found = grep::decodings_near(paths, &session.reading);
        Ok(session.carry_on(found)?.unwrap_or_default())
    }

    /// Prints the hits of one directory, and gives their number.
    fn search(
        &self,
        search: &Search,
        partition: &Partition,
        label: &str,
        summary: &mut SearchSummary,
        session: &mut Session,
    ) -> Result<u64> {
        let hits = Hits {
            label,
            name: partition.topic_partition(),
            matcher: search.matcher,
            lenses: Lens::both(search.decodings, partition.topic()),
            for_terminal: session.is_terminal,
            has_colour: session.has_colour,
        };
        let prints_hits = !(self.count || self.list || self.quiet);
        let print = |hit: &Hit, out: &mut Vec<u8>| match self.format() {
            _ if !prints_hits => {}
            _ if self.only_matching => hits.matching_parts(hit, out),
            Format::Json => hits.json(hit, out),
            Format::Table => hits.row(hit, out),
            _ => hits.line(hit, out),
        };
        if prints_hits {
            session.columns(HIT_COLUMNS)?;
        }
        let most = if self.list || self.quiet {
            1
        } else {
            self.max_count.unwrap_or(u64::MAX)
        };
        let mut matches = 0;
        search.run(partition, print, |found: &mut Found<u8>| {
            let taken = (most - matches).min(found.ends.len() as u64);
            if taken > 0 {
                session.laid_out(&found.items[..found.ends[taken as usize - 1]])?;
            }
            matches += taken;
            summary.undecoded += found.undecoded;
            for note in found.notes.drain(..) {
                match note {
                    Note::Failure(error) => session.fail(error)?,
                    Note::Damage(problem) => {
                        summary.damaged += 1;
                        session.problem(problem.within(hits.name))?;
                    }
                    Note::MatchInDamage { file, position } => {
                        matches += 1;
                        let damaged = DamagedMatch {
                            place: InFile::new(hits.name, &file),
                            position,
                        };
                        if prints_hits {
                            session.report(&damaged)?;
                        }
                    }
                }
            }
            if matches >= most {
                return Ok(ControlFlow::Break(()));
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(matches)
    }

    /// Says what was not searched, and sets the exit status.
    fn finish(&self, summary: &SearchSummary, session: &mut Session) -> Result<()> {
        if self.format() == Format::Json && !self.quiet {
            session.json(JsonLine::of(summary))?;
        }
        session.flush()?;
        if summary.damaged > 0 {
            session.remark(&format!(
                "note: {} could be searched only as raw bytes. A match may be hidden there.",
                counted(summary.damaged, "damaged place")
            ));
        }
        if summary.undecoded > 0 {
            session.remark(&format!(
                "note: {} could not be decoded, so only the stored bytes were searched. \
                 To see why, run `kdump cat --value-as registry --count` on the same paths.",
                counted(summary.undecoded, "payload")
            ));
        }
        // Scripts take 1 for "no match", so damage must not give that status beside a match.
        if !session.has_failed() {
            session.status = if summary.matches > 0 {
                Status::Done
            } else {
                Status::No
            };
        }
        Ok(())
    }
}

/// What each directory's lines start with: `topic-partition`, or its path if that could mean
/// another directory. One that a broker serves keeps the name before one that was set aside.
fn labels(partitions: &[Partition]) -> Vec<String> {
    let is_served =
        |partition: &Partition| partition.name.as_ref().is_some_and(DirName::is_current);
    let mut namesakes = HashMap::<_, Vec<&Partition>>::new();
    for partition in partitions {
        namesakes
            .entry(partition.topic_partition())
            .or_default()
            .push(partition);
    }
    let mut labels = Vec::new();
    for partition in partitions {
        let is_rival = |other: &&Partition| {
            other.dir != partition.dir && (is_served(other) || !is_served(partition))
        };
        if namesakes[&partition.topic_partition()].iter().any(is_rival) {
            labels.push(partition.label().display().to_string());
        } else {
            labels.push(partition_name(partition));
        }
    }
    labels
}
