//! `kdump ls`.

use super::Run;
use super::args::Format;
use super::session::Session;

/// List what a directory holds
#[derive(clap::Args)]

pub struct Ls {}

impl Run for Ls {
    fn format(&self) -> Format {
        Format::Text
    }

    fn run(&self, _: &mut Session) -> anyhow::Result<()> {
        anyhow::bail!("This command is not built yet.")
    }
}
