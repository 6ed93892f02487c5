//! Writes a record from the table that reads it.
