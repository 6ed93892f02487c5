//! `kdump explain`, `completions` and `man`: what the program says about itself.

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};

use super::args::{Format, Output};
use super::session::Session;
use super::{Run, terminal};
use crate::problem::Code;
use crate::problem::exceptions::EXCEPTIONS;

pub fn code() -> impl TypedValueParser<Value = Code> {
    PossibleValuesParser::new(Code::ALL.iter().map(|code| code.name()))
        .try_map(|name| Code::named(&name).ok_or("unknown code"))
}

/// Takes a code or an exception. An exception may be pasted with its package and a colon.
#[derive(Clone)]
struct Subjects(PossibleValuesParser);

impl Subjects {
    fn new() -> Self {
        let codes = Code::ALL.iter().map(|code| code.name());
        Self(PossibleValuesParser::new(
            codes.chain(EXCEPTIONS.iter().map(|exception| exception.name)),
        ))
    }
}

impl TypedValueParser for Subjects {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<String, clap::Error> {
        let pasted = value.to_string_lossy();
        let name = pasted
            .split(':')
            .next()
            .and_then(|class| class.trim().rsplit(['.', '$']).next());
        self.0
            .parse_ref(command, arg, name.unwrap_or_default().as_ref())
    }

    fn possible_values(
        &self,
    ) -> Option<Box<dyn Iterator<Item = clap::builder::PossibleValue> + '_>> {
        self.0.possible_values()
    }
}

/// Say what a finding's code or one of Kafka's exceptions means, and what to do
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump explain batch-crc-mismatch
  kdump explain CorruptRecordException
  kdump explain --format table")]
pub struct Explain {
    /// A code as verify prints it, or an exception from a broker's or a consumer's log [default: every code]
    #[arg(value_parser = Subjects::new(), hide_possible_values = true)]
    code: Option<String>,
    /// List the exceptions, each with the command to run
    #[arg(long, conflicts_with = "code")]
    exceptions: bool,
    #[command(flatten)]
    output: Output,
}

impl Run for Explain {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        match self.code.as_deref() {
            None if self.exceptions => EXCEPTIONS
                .iter()
                .try_for_each(|exception| session.report(exception))?,
            None => Code::ALL.iter().try_for_each(|code| session.report(code))?,
            Some(name) => {
                Code::named(name)
                    .iter()
                    .try_for_each(|code| terminal::report(session, code))?;
                EXCEPTIONS
                    .iter()
                    .filter(|it| it.name == name)
                    .try_for_each(|it| terminal::report(session, it))?;
            }
        }
        Ok(())
    }
}

/// Print the completions for a shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump completions bash > /etc/bash_completion.d/kdump
  kdump completions fish > ~/.config/fish/completions/kdump.fish")]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn script(&self, mut kdump: clap::Command) -> Vec<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut kdump, "kdump", &mut script);
        script
    }
}

/// Write the man pages, one for each subcommand
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump man /usr/local/share/man/man1")]
pub struct Man {
    /// The directory to put them in
    #[arg(value_hint = ValueHint::DirPath)]
    dir: PathBuf,
}

impl Man {
    pub fn write(&self, kdump: clap::Command) -> anyhow::Result<()> {
        crate::disk::make_dirs(&self.dir)?;
        clap_mangen::generate_to(kdump, &self.dir).with_context(|| self.dir.display().to_string())
    }
}
