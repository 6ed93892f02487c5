//! The help: one screen for a newcomer, a short page for each command, and a full one.

use std::ffi::OsString;
use std::fmt::Write;

use anstyle::Style;
use clap::builder::StyledStr;
use clap::{Arg, Command};

const HEADING: Style = Style::new().bold().underline();
const NAME: Style = Style::new().bold();
/// The width of the smallest usual terminal.
const COLUMNS: usize = 80;

/// Something that people come to do, and the commands for it.
struct Job {
    title: &'static str,
    /// Each gets a line in the overview, with these words.
    first: &'static [(&'static str, &'static str)],
    /// These share a line there.
    others: &'static [&'static str],
}

const JOBS: [Job; 4] = [
    Job {
        title: "Fix a broker or a cluster",
        first: &[
            (
                "verify",
                "Find the damage, and say what the next start will do",
            ),
            (
                "repair",
                "Fix what verify finds, in a way that can be undone",
            ),
            (
                "explain",
                "Read an error or a broker's whole log, and say what to run",
            ),
        ],
        others: &["restore", "diff", "digest", "salvage", "rebuild-index"],
    },
    Job {
        title: "Look at the records",
        first: &[
            (
                "ls",
                "List the topics, partitions or segments that are here",
            ),
            ("grep", "Search every record on the disk"),
            ("cat", "Print records as a consumer would get them"),
            ("dump", "Print what is in the files, as kafka-dump-log does"),
        ],
        others: &["lookup", "export", "schemas", "index", "timeindex"],
    },
    Job {
        title: "Find out what is full or stuck",
        first: &[
            ("stats", "Say why the disk is full, and what would free it"),
            (
                "groups",
                "Say where each consumer group stands, and why one is stuck",
            ),
        ],
        others: &["transactions", "metadata"],
    },
    Job {
        title: "Change the records",
        first: &[(
            "erase",
            "Take records out of a stopped broker, such as a leaked secret",
        )],
        others: &["write"],
    },
];

/// The commands that install the help itself. Only the full help lists them.
const INSTALLING: [&str; 2] = ["completions", "man"];

/// The flags under these headings are left out of a command's short help.
const RARE_HEADINGS: [&str; 2] = ["Decoding", "Decoders"];
/// And so are these.
const RARE_FLAGS: [&str; 7] = [
    "shard",
    "raw",
    "merge",
    "no-decode",
    "producer-id",
    "isolation",
    "max-message-size",
];
/// And these, in the commands that only look at records.
const BROKER_FLAGS: [&str; 2] = ["kafka-version", "zookeeper-data"];
const LOOKING: [&str; 4] = ["ls", "cat", "lookup", "export"];
/// Stands for the long list of what a PATH can be.
const SHORT_PATH_HELP: &str = "A log directory, a partition or a segment";

/// What the reader asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// `-h`
    Short,
    /// `--help`
    Full,
}

/// The help that these arguments ask for.
pub fn asked_for(mut kdump: Command, arguments: &[OsString]) -> StyledStr {
    let length = if arguments.iter().any(|word| word == "-h") {
        Length::Short
    } else {
        Length::Full
    };
    kdump.build();
    match (command_in(&kdump, arguments), length) {
        (Some(command), _) => of_command(command.clone(), length),
        (None, Length::Short) => overview(),
        (None, Length::Full) => of_all(kdump),
    }
}

/// The subcommand that the arguments name.
pub fn command_in<'a>(kdump: &'a Command, arguments: &[OsString]) -> Option<&'a Command> {
    let mut words = arguments.iter().skip(1).filter(|word| *word != "help");
    words.find_map(|word| kdump.find_subcommand(word))
}

/// What bare `kdump` prints. With the prompt after it, it fits 24 rows.
pub fn overview() -> StyledStr {
    let mut text = String::from(
        "kdump reads, checks and repairs the files on an Apache Kafka broker's disk.\n\n",
    );
    for job in &JOBS {
        let _ = writeln!(text, "{HEADING}{}{HEADING:#}", job.title);
        for (name, words) in job.first {
            let _ = writeln!(text, "  {NAME}{name:8}{NAME:#} {words}");
        }
        let others = job.others.join(", ");
        let _ = writeln!(text, "  {:8} Also: {NAME}{others}{NAME:#}", "");
    }
    text += "\nUsage: kdump COMMAND PATH. Start with `kdump ls /var/lib/kafka/data`.\n\
             `kdump COMMAND -h` shows a command's flags, and `kdump --help` all commands.\n";
    text.into()
}

/// Every command, and the flags that all of them take.
fn of_all(kdump: Command) -> StyledStr {
    let mut list = String::new();
    let mut section = |title: &str, names: &[&str]| {
        let _ = writeln!(list, "{HEADING}{title}:{HEADING:#}");
        for name in names {
            let about = kdump.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            let start = format!("  {NAME}{name:14}{NAME:#} ");
            let indent = " ".repeat(textwrap::core::display_width(&start));
            let options = textwrap::Options::new(COLUMNS)
                .initial_indent(&start)
                .subsequent_indent(&indent);
            let _ = writeln!(list, "{}", textwrap::fill(&about, options));
        }
        list.push('\n');
    };
    for job in &JOBS {
        let mut names: Vec<_> = job.first.iter().map(|(name, _)| *name).collect();
        names.extend(job.others);
        section(job.title, &names);
    }
    section("Install the help", &INSTALLING);
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}\
         {HEADING}Flags that every command takes:{HEADING:#}\n{{options}}{{after-help}}"
    );
    kdump.help_template(template).render_help()
}

/// A flag and its words share a line in both lengths, which clap does only in its short form.
fn of_command(mut command: Command, length: Length) -> StyledStr {
    let name = command.get_name().to_string();
    let mut shared = Vec::new();
    let mut has_rare_flags = false;
    for arg in command.get_arguments() {
        if arg.is_global_set() {
            shared.extend(arg.get_long().map(|long| format!("--{long}")));
        }
        has_rare_flags |= is_rare(arg, &name);
    }
    command = command.mut_args(|arg| {
        if arg.is_global_set() || (length == Length::Short && is_rare(&arg, &name)) {
            return arg.hide(true);
        }
        let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
        if length == Length::Short && help.starts_with("A segment, a partition") {
            return arg.help(SHORT_PATH_HELP);
        }
        match arg.get_long_help() {
            _ if arg.get_id() == "help" => arg.help("Print a short help, or with --help all of it"),
            Some(long) if length == Length::Full => arg.clone().help(long.clone()),
            _ => arg,
        }
    });
    let mut after = String::new();
    if length == Length::Full {
        if let Some(long) = command.get_long_about().cloned() {
            command = command.about(long);
        }
        let _ = writeln!(
            after,
            "`kdump --help` describes the flags that every command takes:"
        );
        for line in shared.chunks(4) {
            let _ = writeln!(after, "  {}", line.join(", "));
        }
        after.push('\n');
    } else if has_rare_flags {
        let _ = writeln!(after, "`kdump {} --help` has more flags.\n", name);
    }
    if let Some(examples) = command.get_after_help() {
        after += &examples.to_string();
    }
    command.after_help(after).render_help()
}

fn is_rare(arg: &Arg, command: &str) -> bool {
    let long = arg.get_long().unwrap_or_default();
    RARE_HEADINGS.contains(&arg.get_help_heading().unwrap_or_default())
        || RARE_FLAGS.contains(&long)
        || (BROKER_FLAGS.contains(&long) && LOOKING.contains(&command))
}
