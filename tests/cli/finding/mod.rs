//! ls, grep and explain.
