//! Envelope encryption: RSA private keys unwrap the AES-256-GCM key of each object.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use aes_gcm::aead::{Aead, Payload};
use aes_gcm::{Aes256Gcm, KeyInit};
use rsa::PrivateKey;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;

use super::{KeyFiles, WrappedKey, locked};
use crate::error::{Error, Result};

const NONCE_BYTES: usize = 12;

/// The private keys that the user gave. A key's file does not say its id, so each is tried.
#[derive(Default)]
pub struct Keys {
    files: Vec<PathBuf>,
    loaded: OnceLock<Vec<PrivateKey>>,
    /// Which of them has fitted each id.
    fitting: Mutex<HashMap<String, usize>>,
}

impl std::fmt::Debug for Keys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Keys").field(&self.files).finish()
    }
}

fn parse(bytes: &[u8]) -> Result<PrivateKey, &'static str> {
    use base64::Engine;
    let text = String::from_utf8_lossy(bytes);
    let der = match text.split_once("PRIVATE KEY-----") {
        _ if text.contains("ENCRYPTED") => {
            return Err("the key has a passphrase; `openssl pkey -in KEY` takes it off");
        }
        Some((_, rest)) => {
            let digits: String = rest
                .split("-----")
                .take(1)
                .flat_map(str::split_whitespace)
                .collect();
            base64::engine::general_purpose::STANDARD
                .decode(digits)
                .unwrap_or_default()
        }
        None => bytes.into(),
    };
    let key = PrivateKey::from_pkcs8_der(&der)
        .ok()
        .or_else(|| PrivateKey::from_pkcs1_der(&der).ok());
    key.ok_or(
        "not an RSA private key in PEM or DER; --remote-key takes the private key of the pair",
    )
}

impl Keys {
    /// The private keys in these files.
    pub fn in_files(files: Vec<PathBuf>) -> Self {
        Self {
            files,
            ..Self::default()
        }
    }

    fn load(&self, store: &impl KeyFiles) -> Result<&[PrivateKey]> {
        if self.loaded.get().is_none() {
            let read = |file: &PathBuf| {
                parse(&store.read_key_file(file)?).map_err(|cause| Error::refused(file, cause))
            };
            let keys = self.files.iter().map(read).collect::<Result<_>>()?;
            self.loaded.get_or_init(|| keys);
        }
        Ok(self.loaded.wait())
    }

    /// Fails if a file holds no key.
    pub fn check(&self, store: &impl KeyFiles) -> Result<()> {
        self.load(store).map(drop)
    }

    /// The cipher for an object. A failure names `owner`.
    pub fn unwrap(&self, key: &WrappedKey, owner: &Path, store: &impl KeyFiles) -> Result<Cipher> {
        let keys = self.load(store)?;
        // The key that fitted this id before is tried first.
        let known = locked(&self.fitting).get(&key.id).copied();
        for number in known
            .into_iter()
            .chain((0..keys.len()).filter(|number| Some(*number) != known))
        {
            let plain = keys[number].decrypt(rsa::Oaep::<sha3::Sha3_512>::new(), &key.wrapped);
            if let Some(aes) = plain
                .ok()
                .and_then(|plain| Aes256Gcm::new_from_slice(&plain).ok())
            {
                locked(&self.fitting).insert(key.id.clone(), number);
                return Ok(Cipher(Arc::new((aes, key.associated.clone()))));
            }
        }
        let advice = match keys {
            [] => "Give its private key with --remote-key",
            _ => "No --remote-key that was given fits",
        };
        Err(Error::refused(
            owner,
            format!("It is encrypted with the key {:?}. {advice}.", key.id),
        ))
    }
}

/// An object's key, and the data that is authenticated with each of its chunks.
#[derive(Clone)]
pub struct Cipher(Arc<(Aes256Gcm, Vec<u8>)>);

impl Cipher {
    /// A nonce, the ciphertext and a tag. `None` if they were changed.
    pub fn decrypt(&self, stored: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg) = stored.split_first_chunk::<NONCE_BYTES>()?;
        self.0
            .0
            .decrypt(
                nonce.into(),
                Payload {
                    msg,
                    aad: &self.0.1,
                },
            )
            .ok()
    }
}
