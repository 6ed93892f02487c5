//! `kdump explain`, `completions` and `man`: what the program says about itself.

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, ValueHint};

use super::args::{Format, Output};
use super::session::Session;
use super::{Cli, Run};
use crate::problem::Code;

pub fn code() -> impl TypedValueParser<Value = Code> {
    PossibleValuesParser::new(Code::ALL.iter().map(|code| code.name()))
        .try_map(|name| Code::named(&name).ok_or("unknown code"))
}

/// Say what a finding's code means, and what to do
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump explain batch-crc-mismatch
  kdump explain --format table")]
pub struct Explain {
    /// A code, as verify prints it; all of them if left out
    #[arg(value_parser = code(), hide_possible_values = true)]
    code: Option<Code>,
    #[command(flatten)]
    output: Output,
}

impl Run for Explain {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let mut codes = Code::ALL.iter().filter(|code| self.code.is_none_or(|wanted| wanted == **code));
        Ok(codes.try_for_each(|code| session.report(code))?)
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

impl Run for Completions {
    fn format(&self) -> Format {
        Format::Text
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "kdump", &mut script);
        Ok(session.write(&script)?)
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

impl Run for Man {
    fn format(&self) -> Format {
        Format::Text
    }

    fn run(&self, _: &mut Session) -> anyhow::Result<()> {
        crate::disk::make_dirs(&self.dir)?;
        clap_mangen::generate_to(Cli::command(), &self.dir).with_context(|| self.dir.display().to_string())
    }
}
