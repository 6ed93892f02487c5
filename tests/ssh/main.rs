//! kdump through a real OpenSSH server.
