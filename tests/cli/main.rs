//! The binary, tested as its users run it.

#[macro_use]
mod support;

mod diagnosing;
mod reading;
mod writing;
