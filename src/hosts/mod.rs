//! Nodes on other hosts, reached through ssh.
