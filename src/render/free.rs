//! The plan that makes room on a full disk.
