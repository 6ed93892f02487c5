//! From a node's facts to its problems and their consequences.
