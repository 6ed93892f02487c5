//! One pass over a node's disks.
