//! Which replica the controller makes the leader.
