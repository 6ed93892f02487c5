//! Reads what people paste: a line, a stack trace, or a broker's whole log. It finds the first
//! message that tells a cause, and the log directories that the text names.

mod causes;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use causes::{CAUSES, Cause, Weight};
use regex::{Regex, RegexSet};

use super::exceptions::{EXCEPTIONS, Exception};
use super::fix::{shell_path, shell_word};
use crate::format::names::{self, DirName, FileName};
use crate::types::Uuid;

/// A broker writes this first at each start.
const START: &str = "kafka:type=kafka.Log4jController";
/// And one of these when it has finished starting, under KRaft or under ZooKeeper.
const STARTED: &str = r"Kafka Server started|\[KafkaServer id=\d+\] started";
/// It writes one of these before it exits on an error.
const GAVE_UP: &str = "Exiting Kafka|Fatal error during|Encountered fatal fault";
/// A failure to write the broker's own text log stops nothing.
const OWN_LOGS: &str = concat!(
    "log4j:|-gc\\.log|/(server|controller|state-change|log-cleaner",
    "|kafka-request|kafka-authorizer)\\.log"
);
/// A path that comes after one of these is a log directory itself.
const BEFORE_LOG_DIR: [&str; 7] = [
    "log dir ",
    "in dir ",
    "dirs in ",
    ".lock in ",
    "found in ",
    ", dir=",
    "dirs from ",
];
/// A broker has a few. The text is input like any other, so their number has a bound.
const MOST_LOG_DIRS: usize = 64;

/// What a line is known to say.
#[derive(Clone, Copy, Debug)]
pub enum Known {
    Cause(&'static Cause),
    /// Only its exception's class.
    Class(&'static Exception),
}

impl Known {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cause(cause) => cause.name,
            Self::Class(exception) => exception.name,
        }
    }

    fn weight(self) -> Weight {
        match self {
            Self::Cause(cause) => cause.weight,
            Self::Class(_) => Weight::Class,
        }
    }
}

/// A line of the text, counted from 1.
#[derive(Clone, Debug)]
pub struct Line {
    pub number: u64,
    pub text: String,
}

/// A line that tells of trouble.
#[derive(Clone, Debug)]
pub struct Clue {
    pub known: Known,
    pub line: Line,
    /// The class of the line's exception, if kdump knows that.
    pub class: Option<&'static Exception>,
    /// The log directory that the line, or one just before it, names.
    log_dir: Option<PathBuf>,
}

/// What one start of the broker logged.
#[derive(Default)]
struct Start {
    /// The first of the highest weight.
    best: Option<Clue>,
    has_started: bool,
    /// The first line on which the broker gave up, or the exception after it.
    gave_up: Option<Line>,
}

/// What some text says.
pub struct Diagnosis {
    /// The cause in the last start that the text has.
    pub cause: Option<Clue>,
    /// The last other cause of an earlier start.
    pub earlier: Option<Clue>,
    /// Where the last start failed, if kdump does not know why.
    pub unknown_failure: Option<Line>,
    /// Whether the text shows that the last start finished.
    pub has_started: bool,
    /// As the broker saw them.
    pub log_dirs: Vec<PathBuf>,
    pub lines: u64,
}

impl Diagnosis {
    /// The command for a clue, with the directories and the cluster id that the text tells.
    pub fn command(&self, clue: &Clue) -> Option<String> {
        let template = match clue.known {
            Known::Cause(cause) => cause.command,
            Known::Class(exception) => exception.command,
        };
        if template.is_empty() {
            return None;
        }
        let dirs: Vec<_> = self.log_dirs.iter().map(|dir| shell_path(dir)).collect();
        let cluster_id = expected_cluster_id(&clue.line.text);
        let mut words = Vec::new();
        for word in template.split(' ') {
            match word {
                "LOG_DIR" if !dirs.is_empty() => words.extend(dirs.iter().cloned()),
                // The configuration names the directories.
                "LOG_DIR" if template.contains("--config") => {}
                _ => words.push(word.into()),
            }
        }
        if clue.known.name() == "cluster-id"
            && let Some(id) = cluster_id
        {
            // An id may start with a dash.
            words.push(format!("--cluster-id={}", shell_word(id)));
        }
        Some(words.join(" "))
    }
}

fn expected_cluster_id(line: &str) -> Option<&str> {
    let (_, rest) = line
        .split_once("Expected ")
        .or(line.split_once("The Cluster ID "))?;
    let id = rest.split([' ', ',']).next()?;
    id.parse::<Uuid>().ok().map(|_| id)
}

/// Takes the text a line at a time, in memory that does not grow with it.
pub struct Reader {
    /// One pattern for each of [`CAUSES`].
    causes: RegexSet,
    class: Regex,
    started: Regex,
    gave_up: Regex,
    own_logs: Regex,
    /// The last two lines that were no frames of a stack trace, the newest first.
    before: [String; 2],
    lines: u64,
    current: Start,
    /// The causes of the last two earlier starts that had different ones, the newest first.
    earlier: Vec<Clue>,
    /// From the settings that a broker prints at its start.
    configured_dirs: BTreeSet<PathBuf>,
    /// `log.dir`, which counts only without `log.dirs`.
    default_dir: Vec<PathBuf>,
}

impl Default for Reader {
    fn default() -> Self {
        let pattern = |sign: &&str| regex::escape(sign).replace(r"\*", ".*");
        let any_sign = |cause: &Cause| {
            cause
                .signs
                .iter()
                .map(pattern)
                .collect::<Vec<_>>()
                .join("|")
        };
        let classes: Vec<_> = EXCEPTIONS.iter().map(|exception| exception.name).collect();
        let regex = |text: &str| Regex::new(text).expect("the pattern is fixed");
        Self {
            causes: RegexSet::new(CAUSES.iter().map(any_sign)).expect("the patterns are fixed"),
            class: regex(&format!(r"(?-u:\b)(?:{})(?-u:\b)", classes.join("|"))),
            started: regex(STARTED),
            gave_up: regex(GAVE_UP),
            own_logs: regex(OWN_LOGS),
            before: Default::default(),
            lines: 0,
            current: Start::default(),
            earlier: Vec::new(),
            configured_dirs: BTreeSet::new(),
            default_dir: Vec::new(),
        }
    }
}

impl Reader {
    /// Takes in the next line of the pasted text.
    pub fn read(&mut self, line: &str) {
        self.lines += 1;
        let line = line.trim();
        if line.contains(START) {
            self.begin_start();
        }
        self.current.has_started |= self.started.is_match(line);
        self.note_setting(line);
        self.note_failure(line);
        self.note_clue(line);
        if !line.is_empty() && !is_frame(line) {
            self.before.swap(0, 1);
            line.clone_into(&mut self.before[0]);
        }
    }

    fn begin_start(&mut self) {
        let ended = std::mem::take(&mut self.current);
        if let Some(clue) = ended
            .best
            .filter(|clue| clue.known.weight() >= Weight::Damage)
        {
            self.earlier
                .retain(|older| older.known.name() != clue.known.name());
            self.earlier.insert(0, clue);
            self.earlier.truncate(2);
        }
        self.configured_dirs.clear();
    }

    /// `log.dirs = /a,/b`, which newer releases put in brackets.
    fn note_setting(&mut self, line: &str) {
        let Some((before, value)) = line.split_once(" = ") else {
            return;
        };
        let values = value.trim_matches(['[', ']']).split(',').map(str::trim);
        let dirs = values.filter(|dir| dir.starts_with('/')).map(PathBuf::from);
        let room = MOST_LOG_DIRS.saturating_sub(self.configured_dirs.len());
        match before.rsplit(char::is_whitespace).next() {
            Some("log.dirs" | "metadata.log.dir") => self.configured_dirs.extend(dirs.take(room)),
            Some("log.dir") => self.default_dir = dirs.take(MOST_LOG_DIRS).collect(),
            _ => {}
        }
    }

    fn note_failure(&mut self, line: &str) {
        let is_its_exception = match &self.current.gave_up {
            None => false,
            Some(first) => first.number + 1 == self.lines && !first.text.contains("Exception"),
        };
        let is_first = self.current.gave_up.is_none() && self.gave_up.is_match(line);
        if is_first || (is_its_exception && line.contains("Exception")) {
            self.current.gave_up = Some(self.line(line));
        }
    }

    fn line(&self, text: &str) -> Line {
        Line {
            number: self.lines,
            text: text.into(),
        }
    }

    fn note_clue(&mut self, line: &str) {
        let class = self.class_in(line);
        let Some(known) = self.known(line, class) else {
            return;
        };
        let best = self.current.best.as_ref();
        if best.is_some_and(|best| best.known.weight() >= known.weight()) {
            return;
        }
        if self.own_logs.is_match(line) || self.before[0].contains("log4j:") {
            return;
        }
        let mut shown = self.line(line);
        if is_frame(line) && !self.before[0].is_empty() {
            // A frame says little to a reader. The exception that it belongs to says more.
            shown.text.clone_from(&self.before[0]);
        }
        let nearby = [line, &self.before[0], &self.before[1]];
        self.current.best = Some(Clue {
            known,
            line: shown,
            class,
            log_dir: nearby.into_iter().find_map(log_dir_in),
        });
    }

    fn class_in(&self, line: &str) -> Option<&'static Exception> {
        if is_frame(line) {
            return None;
        }
        let name = self.class.find(line)?.as_str();
        EXCEPTIONS.iter().find(|exception| exception.name == name)
    }

    /// The weightiest thing that the line says.
    fn known(&self, line: &str, class: Option<&'static Exception>) -> Option<Known> {
        let mut best = class.map(Known::Class);
        if !self.causes.is_match(line) {
            return best;
        }
        for number in self.causes.matches(line) {
            let cause = &CAUSES[number];
            // A log in JSON has the message and its exception on one line.
            let is_in_place = line.contains(cause.after) || self.before[0].contains(cause.after);
            if is_in_place && best.is_none_or(|best| best.weight() < cause.weight) {
                best = Some(Known::Cause(cause));
            }
        }
        best
    }

    /// What all the lines say.
    pub fn finish(self) -> Diagnosis {
        let Start {
            best,
            has_started,
            gave_up,
        } = self.current;
        let cause = best.filter(|clue| match clue.known.weight() {
            // If the broker gave up while it waited, the exception says more, even an unknown one.
            Weight::Waiting => !has_started && gave_up.is_none(),
            _ => true,
        });
        let name = cause.as_ref().map(|clue| clue.known.name());
        let earlier = self
            .earlier
            .into_iter()
            .find(|clue| Some(clue.known.name()) != name);
        let mut log_dirs = Vec::from_iter(self.configured_dirs);
        if log_dirs.is_empty() {
            let named = cause
                .iter()
                .chain(&earlier)
                .find_map(|clue| clue.log_dir.clone());
            log_dirs = named.map_or(self.default_dir, |dir| vec![dir]);
        }
        Diagnosis {
            unknown_failure: if cause.is_none() { gave_up } else { None },
            cause,
            earlier,
            has_started,
            log_dirs,
            lines: self.lines,
        }
    }
}

/// `at kafka.Kafka.main(Kafka.scala)`, after whatever a container's runtime puts before each line.
fn is_frame(line: &str) -> bool {
    let is_call = line.starts_with("at ") || line.contains("\tat ") || line.contains("  at ");
    let is_rest = line.contains("... ") && line.ends_with(" more");
    is_rest || (is_call && !line.contains("Exception:"))
}

/// The log directory of the first path on a line that tells one.
fn log_dir_in(line: &str) -> Option<PathBuf> {
    for (at, _) in line.match_indices('/') {
        let before = &line[..at];
        if !before.is_empty() && !before.ends_with([' ', '(', '[', '=', '\'', '"', '`']) {
            continue;
        }
        let is_end = |it: char| it.is_whitespace() || ",)]:;'\"`\\".contains(it);
        let text = line[at..].split(is_end).next()?.trim_end_matches('.');
        if let Some(dir) = log_dir_of(Path::new(text), before) {
            return Some(dir.into());
        }
    }
    None
}

/// `before` is the text before the path.
fn log_dir_of<'a>(path: &'a Path, before: &str) -> Option<&'a Path> {
    let name = path.file_name()?.to_str()?;
    let live = name.strip_suffix(".tmp").unwrap_or(name);
    // A log directory may itself be named like a partition, as `/data/kafka-1` is.
    if BEFORE_LOG_DIR.iter().any(|words| before.ends_with(words)) {
        return Some(if names::marks_log_dir(live) {
            path.parent()?
        } else {
            path
        });
    }
    let is_in_log_dir = names::marks_log_dir(live)
        || [
            names::LOCK,
            names::CLEAN_SHUTDOWN,
            names::BOOTSTRAP_SNAPSHOT,
        ]
        .contains(&live)
        || before.ends_with("Found directory ");
    if is_in_log_dir {
        return path.parent();
    }
    if names::is_text_file(live) || FileName::parse(name).leading_offset().is_some() {
        return path.parent()?.parent();
    }
    DirName::parse(name).and(path.parent())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_leads_to_its_log_directory() {
        for line in [
            "Error while loading log dir /data/kafka-1",
            "in /data/kafka-1/t-0/00000000000000000359.log.",
            "file (/data/kafka-1/t-0/leader-epoch-checkpoint): ''",
            "[log-recovery-/other-0] Invalid cluster.id in: /data/kafka-1/meta.properties.",
            "Found directory /data/kafka-1/lost+found, 'lost+found' is not",
            "node (/127.0.0.1:9093) are found in both /data/kafka-1/t-0 and /b/t-0.",
            "Found stray log dir Log(dir=/data/kafka-1/t-0, topicId=x",
        ] {
            assert_eq!(log_dir_in(line), Some("/data/kafka-1".into()), "{line}");
        }
        assert_eq!(log_dir_in("open /etc/ssl/kafka.jks and/or /"), None);
    }
}
