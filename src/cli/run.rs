//! What every subcommand has in common.

use super::args::Format;
use super::session::Session;

/// What each subcommand's flags can do.
pub trait Run {
    fn format(&self) -> Format;
    fn run(&self, session: &mut Session) -> anyhow::Result<()>;

    /// Whether the exit status is a verdict, which a run that was cut short cannot give.
    fn gives_verdict(&self) -> bool {
        false
    }
}
