//! The binary, tested as its users run it.

#[macro_use]
mod support;

mod reading;
mod writing;
