//! Standard error, and the width of the terminal behind a stream.

use std::io::{self, Write};
use std::os::fd::AsFd;

use super::meter;
use crate::render::screen::Screen;

/// How many columns the terminal behind a stream has. `None` if there is no terminal.
pub fn columns_of(stream: impl AsFd) -> Option<u16> {
    match rustix::termios::tcgetwinsize(stream) {
        Ok(size) if size.ws_col > 0 => Some(size.ws_col),
        _ => None,
    }
}

/// A screen as wide as the terminal behind a stream. Without a terminal, nothing wraps on it.
pub fn screen_of(stream: impl AsFd) -> Screen {
    Screen::new(columns_of(stream).map(usize::from))
}

/// One message on stderr, which is one line unless a terminal wraps it.
pub fn say(message: &str) {
    let mut screen = screen_of(io::stderr());
    screen.item(0, format!("kdump: {message}"));
    let text = screen.take().unwrap_or_default();
    // A failure to say it is no reason to stop.
    let _ = meter::aside(|| writeln!(io::stderr(), "{text}"));
}
