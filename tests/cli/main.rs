//! The binary, tested as its users run it.

#[macro_use]
mod support;

mod agreeing;
mod diagnosing;
mod docs;
mod reading;
mod writing;
