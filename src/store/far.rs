//! Files on another host.
