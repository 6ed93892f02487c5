//! Where the keys of encrypted files come from.

use std::path::Path;

use crate::error::Result;

/// A key that was encrypted with the public key of that id.
#[derive(Clone, Debug)]
#[cfg_attr(
    not(feature = "remote"),
    allow(dead_code, reason = "only the ciphers look into it")
)]
/// A segment's data key, encrypted with the RSA key that `id` names.
pub struct WrappedKey {
    pub id: String,
    pub wrapped: Vec<u8>,
    pub associated: Vec<u8>,
}

/// Reads the files that hold private keys.
#[cfg_attr(
    not(feature = "remote"),
    allow(dead_code, reason = "only the ciphers read keys")
)]
/// Reads the files that hold private keys.
pub trait KeyFiles {
    fn read_key_file(&self, path: &Path) -> Result<Vec<u8>>;
}
