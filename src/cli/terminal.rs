//! Text that is laid out for the terminal at hand.

use std::os::fd::AsFd;

use super::args::Format;
use super::session::Session;
use crate::error::Result;
use crate::render::Report;
use crate::render::screen::Screen;

/// A screen as wide as the terminal behind a stream. Without a terminal, nothing wraps on it.
pub fn screen_of(stream: impl AsFd) -> Screen {
    let columns = rustix::termios::tcgetwinsize(stream)
        .ok()
        .map(|size| usize::from(size.ws_col));
    Screen::new(columns.filter(|columns| *columns > 0))
}

/// Prints what `fill` puts on a screen as wide as standard output.
pub fn show(session: &mut Session, fill: impl FnOnce(&mut Screen)) -> Result<()> {
    let mut screen = screen_of(std::io::stdout());
    fill(&mut screen);
    screen.take().map_or(Ok(()), |text| session.text(&text))
}

/// Like [`Session::report`], but a pipe gets the terminal's layout too.
pub fn report(session: &mut Session, report: &impl Report) -> Result<()> {
    if session.format == Format::Json
        || session.format == Format::Table && !report.cells().is_empty()
    {
        return session.report(report);
    }
    show(session, |screen| report.show(screen))
}
