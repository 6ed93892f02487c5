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
mod export;
mod feed;
mod grep;
mod groups;
mod index;
mod lookup;
mod ls;
mod metadata;
mod meter;
mod rebuild;
mod repair;
mod restore;
mod salvage;
mod schemas;
mod serve;
mod session;
mod stats;
mod terminal;
mod transactions;
mod values;
mod verify;
mod write;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

use args::{Format, Global};
use clap::{Parser, Subcommand};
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
Exit status: 0 done and nothing wrong; 1 done and the answer is no; 2 not done, or not all of it.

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
    let absent: Vec<_> = FEATURES
        .iter()
        .filter(|(_, is_built)| !is_built)
        .map(|(name, _)| *name)
        .collect();
    let without = if absent.is_empty() {
        String::new()
    } else {
        format!("\nBuilt without: {}", absent.join(", "))
    };
    format!("{}{without}", env!("CARGO_PKG_VERSION")).leak()
}

/// What each subcommand's flags can do.
trait Run {
    fn format(&self) -> Format;
    fn run(&self, session: &mut Session) -> anyhow::Result<()>;

    /// Whether the exit status is a verdict, which a run that was cut short cannot give.
    fn gives_verdict(&self) -> bool {
        false
    }
}

macro_rules! commands {
    ($($name:ident($args:ty),)*) => {
        #[derive(Subcommand)]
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

// The help lists them in this order, with what is needed at night first.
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
    Explain(documents::Explain),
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

pub fn main() -> ExitCode {
    let cli = Cli::parse_from(arguments());
    let command = cli.command.as_run();
    let mut session = Session::new(cli.global.reading(), command.format());
    cli.global.set_pace(&session.reading.store);
    let result = command.run(&mut session);
    let Err(error) = result.and(session.flush().map_err(Into::into)) else {
        return session.status.into();
    };
    match error.downcast_ref() {
        Some(Error::Output(cause)) if cause.kind() == ErrorKind::BrokenPipe => {
            if command.gives_verdict() {
                Status::Failed
            } else {
                Status::Done
            }
        }
        _ => {
            session::say(&format!("{error:#}"));
            Status::Failed
        }
    }
    .into()
}
