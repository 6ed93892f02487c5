//! Makes room on a full disk.
