//! The verdict on a cluster.
