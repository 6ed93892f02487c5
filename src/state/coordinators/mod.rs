//! What the coordinators of groups and of transactions wrote in their topics.

mod activity;
mod coverage;
mod ledger;
mod loading;
mod transactions;

pub use activity::Activity;
pub use coverage::{Coverage, partitions_in};
pub use ledger::{Commit, GroupPartition, Ledger, Removal, Removed, may_hold_commits};
pub use loading::{names_in, stops_loading};
pub use transactions::{Ending, Fate, TransactionLog};
