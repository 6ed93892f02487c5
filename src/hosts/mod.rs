//! Talks to a kdump on another host, through the user's own `ssh`, as git and rsync do.
//!
//! There is one connection to each host, and it stays open until the run ends. This side sends a
//! request to one of the host's services, and gets one reply. What a request means is the business
//! of whoever sends it, and of `kdump serve`.

mod connection;
pub mod files;
pub mod frame;
pub mod server;
mod service;
mod url;

pub use connection::{call, first_failure};
pub use service::Service;
pub use url::{Host, HostPath, is_far};
