//! `dump`, `index`, `timeindex`, `lookup` and `cat`.
