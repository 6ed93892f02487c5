//! `kdump serve`.

use super::Run;
use super::args::Format;
use super::session::Session;

/// Answer another kdump on stdin and stdout
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Serve {}

impl Run for Serve {
    fn format(&self) -> Format {
        Format::Text
    }

    fn run(&self, _: &mut Session) -> anyhow::Result<()> {
        anyhow::bail!("This command is not built yet.")
    }
}
