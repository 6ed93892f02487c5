//! The command line: flags in, exit status out. One file for each subcommand.

mod applying;
mod args;
mod cat;
mod decoding;
mod diff;
mod digest;
mod documents;
mod dump;
mod erase;
mod explain;
mod export;
mod feed;
mod grep;
mod groups;
mod help;
mod index;
mod lookup;
mod ls;
mod metadata;
mod meter;
mod rebuild;
mod repair;
mod restore;
mod run;
mod salvage;
mod schemas;
mod serve;
mod session;
mod stats;
mod streams;
mod terminal;
mod tips;
mod transactions;
mod values;
mod verify;
mod write;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use args::{Format, Global};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use run::Run;
use session::{Session, Status};

use crate::error::Error;

/// Dump, search, verify and repair the files on an Apache Kafka broker's disk.
#[derive(Parser)]
#[command(
    name = "kdump",
    bin_name = "kdump",
    version,
    long_version = long_version(),
    max_term_width = 110,
    after_help = "\
Exit status:
  0  kdump finished, and nothing is wrong
  1  kdump finished and found a problem, or found no match
  2  kdump could not do all of its work

Examples:
  kdump dump --files 00000000000000000000.log --print-data-log
  kdump verify /var/lib/kafka/data
  kdump cat /var/lib/kafka/data/orders-0 --tail 10"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

/// The Cargo features, and whether this build has each.
const FEATURES: [(&str, bool); 3] = [
    ("parquet", cfg!(feature = "parquet")),
    ("protobuf", cfg!(feature = "protobuf")),
    ("remote", cfg!(feature = "remote")),
];

/// A small build says what it lacks.
fn long_version() -> &'static str {
    let mut absent = Vec::new();
    for (name, is_built) in FEATURES {
        if !is_built {
            absent.push(name);
        }
    }
    let mut text = env!("CARGO_PKG_VERSION").to_string();
    if !absent.is_empty() {
        text += &format!("\nBuilt without: {}", absent.join(", "));
    }
    text.leak()
}

macro_rules! commands {
    ($($name:ident($args:ty),)*) => {
        // A run sets up the flags of its own command only. Help and tips call `build` for all.
        #[derive(Subcommand)]
        #[command(defer = true)]
        enum Command {
            $($name($args),)*
        }

        impl Command {
            fn as_run(&self) -> &dyn Run {
                match self {
                    $(Self::$name(args) => args,)*
                }
            }
        }
    };
}

// `help.rs` groups them by job.
commands! {
    Ls(ls::Ls),
    Verify(verify::Verify),
    Repair(repair::Repair),
    Restore(restore::Restore),
    Groups(groups::Groups),
    Stats(stats::Stats),
    Transactions(transactions::Transactions),
    Metadata(metadata::Metadata),
    Diff(diff::Diff),
    Digest(digest::Digest),
    Grep(grep::Grep),
    Erase(erase::Erase),
    Cat(cat::Cat),
    Lookup(lookup::Lookup),
    Dump(dump::Dump),
    Index(index::Index),
    Timeindex(index::Timeindex),
    Export(export::Export),
    Schemas(schemas::Schemas),
    RebuildIndex(rebuild::RebuildIndex),
    Salvage(salvage::Salvage),
    Write(write::Write),
    Explain(explain::Explain),
    Completions(documents::Completions),
    Man(documents::Man),
    Serve(serve::Serve),
}

/// Through a link named like Kafka's tool, the binary is `kdump dump`.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let program = arguments
        .first()
        .and_then(|program| Path::new(program).file_name());
    if program.is_some_and(|name| name == "kafka-dump-log" || name == "kafka-dump-log.sh") {
        arguments.insert(1, "dump".into());
    }
    arguments
}

/// clap lists the commands for `kdump help` before it sets them up, so they need their summaries
/// beforehand.
fn with_summaries() -> clap::Command {
    let mut built = Cli::command();
    built.build();
    Cli::command().mut_subcommands(|command| {
        let twin = built.find_subcommand(command.get_name());
        match twin.and_then(clap::Command::get_about) {
            Some(summary) => command.about(summary.clone()),
            None => command,
        }
    })
}

// These two describe the whole command line, which only this file knows.
impl Run for documents::Completions {
    fn format(&self) -> Format {
        Format::Text
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        Ok(session.write(&self.script(with_summaries()))?)
    }
}

impl Run for documents::Man {
    fn format(&self) -> Format {
        Format::Text
    }

    fn run(&self, _: &mut Session) -> anyhow::Result<()> {
        self.write(with_summaries())
    }
}

/// Prints the help or the version that was asked for, or what is wrong with the arguments.
fn answer_without_running(error: &clap::Error, arguments: &[OsString]) -> Status {
    use clap::error::ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand};
    // As in clap, a closed pipe is no reason for another status.
    if error.kind() == DisplayHelp {
        let help = help::asked_for(Cli::command(), arguments);
        let _ = write!(anstream::stdout(), "{}", help.ansi());
    } else if error.kind() == DisplayHelpOnMissingArgumentOrSubcommand && arguments.len() == 1 {
        let _ = write!(anstream::stderr(), "{}", help::overview().ansi());
    } else if let Some(tip) = tips::for_unknown_flag(error, Cli::command(), arguments) {
        streams::say(&tip);
    } else {
        let _ = error.print();
    }
    if error.use_stderr() {
        Status::Failed
    } else {
        Status::Done
    }
}

/// Says why a command stopped.
fn status_after(error: &anyhow::Error, command: &dyn Run) -> Status {
    let is_closed_pipe = matches!(
        error.downcast_ref(),
        Some(Error::Output(cause)) if cause.kind() == ErrorKind::BrokenPipe
    );
    if !is_closed_pipe {
        streams::say(&format!("{error:#}"));
        return Status::Failed;
    }
    if command.gives_verdict() {
        Status::Failed
    } else {
        Status::Done
    }
}

/// Runs kdump on the arguments of this process.
pub fn main() -> ExitCode {
    let arguments = arguments();
    let mut kdump = Cli::command();
    let parsed = kdump
        .try_get_matches_from_mut(&arguments)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return answer_without_running(&error, &arguments).into(),
    };
    let command = cli.command.as_run();
    let mut session = Session::new(cli.global.reading(), command.format());
    cli.global.set_pace(&session.reading.store);
    if let Err(error) = tips::check_paths(&kdump, &matches, &session.reading) {
        return status_after(&error.into(), command).into();
    }
    let result = command.run(&mut session);
    let flushed = session.flush();
    match result.and(flushed.map_err(Into::into)) {
        Ok(()) => session.status.into(),
        Err(error) => status_after(&error, command).into(),
    }
}
