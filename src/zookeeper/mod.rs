//! Reads ZooKeeper's tree from its files, with no server: a snapshot, and the transaction logs
//! after it. What Kafka keeps in that tree is for `state` to say.

mod files;
mod jute;
mod load;
pub mod snapshot;
pub mod transactions;
mod tree;

pub use load::{Loaded, Start, load};
pub use tree::{Edit, Interest, Tree};
