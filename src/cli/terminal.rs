//! Text that is laid out for the terminal at hand.

use super::args::Format;
use super::session::Session;
use crate::error::Result;
use crate::render::Report;
use crate::render::screen::Screen;

/// Prints what `fill` puts on a screen as wide as standard output.
pub fn show(session: &mut Session, fill: impl FnOnce(&mut Screen)) -> Result<()> {
    let columns = rustix::termios::tcgetwinsize(std::io::stdout()).ok().map(|size| usize::from(size.ws_col));
    let mut screen = Screen::new(columns.filter(|columns| *columns > 0));
    fill(&mut screen);
    screen.take().map_or(Ok(()), |text| session.text(&text))
}

/// Like [`Session::report`], but text is wrapped.
pub fn report(session: &mut Session, report: &impl Report) -> Result<()> {
    if session.format == Format::Json || session.format == Format::Table && !report.cells().is_empty() {
        return session.report(report);
    }
    show(session, |screen| report.show(screen))
}
