//! The verdict on several nodes of one cluster.
