//! A copy of a partition in outline, so that it can be compared with the other replicas.
