//! Text that is laid out for the terminal at hand.

use super::args::Format;
use super::session::Session;
use crate::error::Result;
use crate::render::Report;
use crate::render::screen::Screen;

/// Prints what `fill` puts on a screen as wide as standard output.
pub fn show(session: &mut Session, fill: impl FnOnce(&mut Screen)) -> Result<()> {
    session.show(fill)
}

/// Like [`Session::report`], but a pipe gets the terminal's layout too.
pub fn report(session: &mut Session, report: &impl Report) -> Result<()> {
    let is_row = session.format == Format::Table && !report.cells().is_empty();
    if is_row || session.format == Format::Json {
        return session.report(report);
    }
    session.show(|screen| report.show(screen))
}
