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
mod clustering;
mod decoding;
mod diagnosing;
mod docs;
mod erasing;
mod finding;
mod hosts;
mod json_page;
mod layers;
mod quorum;
mod reading;
mod remote;
mod repairing;
mod writing;
mod zookeeper;
