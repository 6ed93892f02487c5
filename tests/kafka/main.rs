//! kdump held against real Kafka, on loopback.

#[macro_use]
#[path = "../cli/support.rs"]
mod support;

mod answers;
mod harness;
mod reading;
mod verify;
mod writing;
