//! What a directory holds.
