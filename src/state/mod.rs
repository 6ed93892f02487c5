//! A broker as its disks show it. This joins its log directories, its server.properties and the
//! metadata log or ZooKeeper's files, so that every command gets the same settings for a partition.

pub mod account;
mod brokers;
pub mod cluster;
pub mod config;
pub mod coordinators;
pub mod copies;
mod environment;
pub mod history;
pub mod metadata_log;
mod node;
pub mod remote;
pub mod replay;
pub mod secrets;
pub mod settings;
pub mod setup;
pub mod znodes;

pub use brokers::{Broker, Brokers};
pub use node::{ExpectedClusterId, Metadata, Node};
