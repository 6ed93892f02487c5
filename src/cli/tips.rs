//! What to type instead, for the mistakes that people make with flags and paths.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ArgMatches, Command};

use super::help::command_in;
use crate::error::{Error, Result, did_you_mean};
use crate::format::names;
use crate::log::Reading;
use crate::log::discover::{Selection, discover};
use crate::problem::shell_path;
use crate::store::{or_current, parent_of};

/// Flags of other tools, and what stands for them here.
struct Tip {
    typed: &'static [&'static str],
    /// The tip is for the commands that have this flag. All have `help`.
    needs: &'static str,
    words: &'static str,
}

const fn tip(typed: &'static [&'static str], needs: &'static str, words: &'static str) -> Tip {
    Tip {
        typed,
        needs,
        words,
    }
}

/// The first that fits is given.
#[rustfmt::skip]
const TIPS: &[Tip] = &[
    tip(&["-t", "--topics"], "topic", "Use --topic NAME."),
    tip(&["-p", "--partitions"], "partition", "Use --partition N."),
    tip(&["-g", "-G", "--groups"], "group", "Use --group NAME."),
    tip(&["-j", "-J"], "json", "Use --json."),
    tip(&["-o", "--from-offset"], "offset", "Use --offset N."),
    tip(&["-o", "--offset", "--offsets"], "from-offset",
        "Use --from-offset N. For just that record, add --to-offset N."),
    tip(&["--time", "--since"], "timestamp", "Use --timestamp TIME."),
    tip(&["--time", "--timestamp", "--from", "--to"], "since",
        "Use --since TIME and --until TIME, or --from-offset N and --to-offset N."),
    tip(&["-c", "-n", "--head", "--limit", "--max-messages"], "max-records",
        "Use --max-records N for the first records, --tail N for the last, or --count."),
    tip(&["-e", "-C", "--from-beginning"], "max-records",
        "Leave it out: kdump reads from the start of a log, and stops at its end."),
    tip(&["--isolation-level"], "isolation", "Use --isolation LEVEL."),
    tip(&["-i", "--ignore-case"], "grep", "Start the pattern with (?i), or use `kdump grep -i`."),
    tip(&["-a", "-n", "-r", "-R", "-E", "-H", "-z", "--text", "--recursive"], "fixed-strings",
        "Leave it out: kdump searches every record below the path, and prints its offset."),
    tip(&["-n", "--dry-run", "--plan", "--check"], "apply",
        "Leave it out: this command only prints its plan, until you add --apply."),
    tip(&["-n", "--dry-run", "--check"], "in-place",
        "Leave it out: this command changes nothing, until you add --in-place or --out."),
    tip(&["-y", "-f", "--yes", "--force", "--execute"], "apply",
        "To carry out the plan, add --apply --undo-dir DIR."),
    tip(&["--fix", "--repair"], "fail-on",
        "verify changes nothing. Run `kdump repair` on the same paths."),
    tip(&["-o", "--output"], "out", "Use --out."),
    tip(&["-o", "--output"], "format", "Results go to stdout. --format chooses their form."),
    tip(&["-b", "--bootstrap-server", "--broker-list", "--brokers", "--zookeeper"], "help",
        "kdump reads files and connects to no broker. Give the path of a log directory."),
    tip(&["--log-dir", "--log-dirs", "--dir", "--path", "--file", "--files"], "topic",
        "Give the path by itself, with no flag before it."),
];

fn has_flag(command: &Command, long: &str) -> bool {
    command
        .get_arguments()
        .any(|arg| arg.get_long() == Some(long))
}

/// Our own words for an unknown flag. Clap's would offer any flag that is spelled a little like it.
pub fn for_unknown_flag(
    error: &clap::Error,
    mut kdump: Command,
    arguments: &[OsString],
) -> Option<String> {
    if error.kind() != ErrorKind::UnknownArgument {
        return None;
    }
    let ContextValue::String(typed) = error.get(ContextKind::InvalidArg)? else {
        return None;
    };
    let typed = typed.split('=').next()?;
    if !typed.starts_with('-') {
        return None;
    }
    kdump.build();
    let command = command_in(&kdump, arguments)?;
    let name = command.get_name();
    let tip = tip_for(typed, command, &kdump, arguments);
    Some(format!(
        "`kdump {name}` has no flag {typed}.{tip} `kdump {name} --help` lists its flags."
    ))
}

/// A sentence with a space before it, or nothing.
fn tip_for(typed: &str, command: &Command, kdump: &Command, arguments: &[OsString]) -> String {
    // Clap reads `-topic` as `-t` and more letters.
    for word in arguments.iter().filter_map(|word| word.to_str()) {
        let long = word.strip_prefix('-').unwrap_or_default();
        if word.starts_with(typed) && has_flag(command, long) {
            return format!(" Write --{long}, with two dashes.");
        }
    }
    for tip in TIPS {
        if tip.typed.contains(&typed) && has_flag(command, tip.needs) {
            return format!(" {}", tip.words);
        }
    }
    let Some(long) = typed.strip_prefix("--") else {
        if has_flag(command, "regexp") {
            return " Put -e before a pattern that starts with a dash.".into();
        }
        return String::new();
    };
    let owners = kdump
        .get_subcommands()
        .filter(|other| has_flag(other, long));
    let owners: Vec<_> = owners.map(Command::get_name).collect();
    if !owners.is_empty() {
        return format!(
            " It belongs to {}.",
            crate::render::words::listed(owners, 4)
        );
    }
    let flags = command.get_arguments().filter_map(|arg| arg.get_long());
    let flags: Vec<_> = flags.map(|flag| format!("--{flag}")).collect();
    let near = did_you_mean(typed, flags.iter().map(String::as_str));
    if !near.is_empty() {
        return near;
    }
    match flags.iter().find(|flag| flag.starts_with(typed)) {
        Some(flag) => format!(" Did you mean {flag}?"),
        None => String::new(),
    }
}

/// Refuses a PATH that was meant as something else, before anything is printed or changed.
pub fn check_paths(kdump: &Command, matches: &ArgMatches, reading: &Reading) -> Result<()> {
    let Some((name, matches)) = matches.subcommand() else {
        return Ok(());
    };
    let command = kdump.find_subcommand(name).expect("it was just parsed");
    let Ok(Some(paths)) = matches.try_get_many::<PathBuf>("paths") else {
        return Ok(());
    };
    let paths: Vec<_> = paths.cloned().collect();
    for path in &paths {
        if has_flag(command, "config") {
            refuse_settings(path, command, reading)?;
        }
        if has_flag(command, "topic") && paths.len() > 1 {
            refuse_topic(path, &paths, reading)?;
        }
    }
    Ok(())
}

/// `kdump verify server.properties`
fn refuse_settings(path: &Path, command: &Command, reading: &Reading) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let advice = if names::marks_log_dir(&name) {
        let dir = shell_path(or_current(&parent_of(path)));
        format!(
            "Give the directory that holds this file: `kdump {} {dir}`.",
            command.get_name()
        )
    } else if name.ends_with(".properties") {
        let file = shell_path(path);
        format!(
            "A broker's settings go after --config: `kdump {} --config {file}`.",
            command.get_name()
        )
    } else {
        return Ok(());
    };
    match reading.store.stat(path) {
        Ok(stat) if !stat.is_dir => Err(Error::refused(path, advice)),
        _ => Ok(()),
    }
}

/// `kdump cat data orders`, which would print every topic before it missed the file `orders`.
fn refuse_topic(path: &Path, paths: &[PathBuf], reading: &Reading) -> Result<()> {
    let Some(word) = path.to_str().filter(|word| !word.contains('/')) else {
        return Ok(());
    };
    if word == "-"
        || !reading
            .store
            .stat(path)
            .is_err_and(|error| error.is_not_found())
    {
        return Ok(());
    }
    let mut dirs = paths.to_vec();
    dirs.retain(|other| reading.store.is_dir(other));
    let found = discover(&dirs, &Selection::default(), reading);
    let mut topics = Vec::new();
    for name in found
        .partitions
        .iter()
        .filter_map(|it| it.topic_partition())
    {
        let flags = if name.topic == word {
            format!("--topic {}", shell_path(path))
        } else if name.to_string() == word {
            let topic = shell_path(Path::new(&name.topic));
            format!("--topic {topic} --partition {}", name.partition)
        } else {
            topics.push(name.topic.as_str());
            continue;
        };
        return Err(Error::refused(
            path,
            format!("This is no file. To choose it, write `{flags}`."),
        ));
    }
    let near = did_you_mean(word, topics);
    if near.is_empty() {
        return Ok(());
    }
    Err(Error::refused(
        path,
        format!("This is no file.{near} A topic goes after --topic."),
    ))
}
