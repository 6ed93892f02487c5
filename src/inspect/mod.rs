//! One module for each question that can be asked of a broker's files. Nothing here prints or writes.

pub mod brokers;
pub mod cluster;
pub mod diff;
pub mod dump;
pub mod filter;
pub mod groups;
pub mod index_check;
pub mod index_dump;
pub mod kraft_snapshot;
pub mod layout;
pub mod lookup;
pub mod records;
pub mod replay;
pub mod settings;
pub mod stats;
pub mod transactions;
pub mod verify;
