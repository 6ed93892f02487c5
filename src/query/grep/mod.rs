//! Searches every record on a disk.
