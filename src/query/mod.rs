//! One module for each question that can be asked of a broker's files. Nothing here decides what
//! counts as damage, prints, or writes.

pub mod diff;
pub mod dump;
pub mod export;
pub mod filter;
pub mod grep;
pub mod groups;
pub mod kept;
pub mod layout;
pub mod lookup;
pub mod ls;
pub mod merge;
pub mod outlet;
pub mod records;
pub mod remains;
pub mod rows;
pub mod schemas;
pub mod stats;
pub mod transactions;
pub mod undecoded;
pub mod visibility;
