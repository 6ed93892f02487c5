//! `kdump erase`.

use super::Run;
use super::args::Format;
use super::session::Session;

/// Take records out of a stopped broker
#[derive(clap::Args)]

pub struct Erase {}

impl Run for Erase {
    fn format(&self) -> Format {
        Format::Text
    }

    fn run(&self, _: &mut Session) -> anyhow::Result<()> {
        anyhow::bail!("This command is not built yet.")
    }
}
