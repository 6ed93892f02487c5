//! An erasure on a running cluster.
