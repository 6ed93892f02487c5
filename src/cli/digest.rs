//! `kdump digest`.

use super::Run;
use super::args::Format;
use super::session::Session;

/// Write a node's facts to a small file
#[derive(clap::Args)]

pub struct Digest {}

impl Run for Digest {
    fn format(&self) -> Format {
        Format::Text
    }

    fn run(&self, _: &mut Session) -> anyhow::Result<()> {
        anyhow::bail!("This command is not built yet.")
    }
}
