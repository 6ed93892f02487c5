//! The binary, tested as its users run it.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "tests make and damage files"
)]

#[macro_use]
mod support;

mod agreeing;
mod answering;
mod decoding;
mod diagnosing;
mod docs;
mod layers;
mod reading;
mod remote;
mod repairing;
mod writing;
