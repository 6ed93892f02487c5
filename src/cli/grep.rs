//! `kdump grep`.

use super::Run;
use super::args::Format;
use super::session::Session;

/// Search every record on the disk
#[derive(clap::Args)]

pub struct Grep {}

impl Run for Grep {
    fn format(&self) -> Format {
        Format::Text
    }

    fn run(&self, _: &mut Session) -> anyhow::Result<()> {
        anyhow::bail!("This command is not built yet.")
    }
}
