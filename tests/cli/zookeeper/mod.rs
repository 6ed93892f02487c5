//! ZooKeeper's files.
