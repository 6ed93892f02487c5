//! `kdump completions` and `man`: what the program says about itself.

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};

use crate::problem::Code;

/// Parses a problem's code, and offers all of them to a shell that completes.
pub fn code() -> impl TypedValueParser<Value = Code> {
    PossibleValuesParser::new(Code::ALL.iter().map(|code| code.name()))
        .try_map(|name| Code::named(&name).ok_or("unknown code"))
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
    /// The script that completes kdump's commands in the chosen shell.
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
    /// Writes a manual page for each command.
    pub fn write(&self, kdump: clap::Command) -> anyhow::Result<()> {
        crate::disk::make_dirs(&self.dir)?;
        clap_mangen::generate_to(kdump, &self.dir).with_context(|| self.dir.display().to_string())
    }
}
