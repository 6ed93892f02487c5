//! Digests, and nodes on other hosts.
