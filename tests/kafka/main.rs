//! kdump held against real Kafka, on loopback.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "tests make and damage files"
)]

#[macro_use]
#[path = "../cli/support.rs"]
mod support;

mod answers;
mod cluster;
mod erasing;
mod full_disk;
mod harness;
mod quorum;
mod reading;
mod recipes;
mod remedies;
mod soak;
mod verify;
mod writing;
