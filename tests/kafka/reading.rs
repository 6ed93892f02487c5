//! What kdump reads, held against what Kafka reads.

mod consumer;
#[path = "../cli/reading/craft.rs"]
mod craft;
mod dump_log;
mod schemas;
#[path = "../cli/reading/transcript.rs"]
mod transcript;
