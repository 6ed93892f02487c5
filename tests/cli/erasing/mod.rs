//! Erasing records, and making room.
