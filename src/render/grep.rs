//! Records that match a search.
