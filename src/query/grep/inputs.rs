//! What a search reads before it starts: a file of patterns, and the schemas on the disks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::decode::Decoding;
use crate::decode::registry::Registry;
use crate::error::{Error, Result};
use crate::log::Reading;
use crate::query::schemas;

/// The lines of a file of patterns or keys. Blank lines do not count, since they would match
/// everything. `path` is for messages.
pub fn patterns_in(path: &Path, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(Error::refused(
            path,
            "The file is UTF-16. Save it as UTF-8.",
        ));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut patterns = Vec::new();
    for line in bytes.split(|byte| *byte == b'\n') {
        if !line.trim_ascii().is_empty() {
            patterns.push(line.strip_suffix(b"\r").unwrap_or(line).to_vec());
        }
    }
    if patterns.is_empty() {
        return Err(Error::refused(path, "The file has no line to search for."));
    }
    Ok(patterns)
}

/// Decodes keys and values with the Schema Registry's topic, if that is among the paths or beside
/// them. Otherwise they stay as they are.
///
/// Damage in that topic is not reported here. A search counts the records that it keeps from
/// being decoded.
pub fn decodings_near(paths: &[PathBuf], reading: &Reading) -> Result<[Decoding; 2]> {
    let Some(partition) = schemas::find(paths, reading)? else {
        return Ok(Default::default());
    };
    let registry = Registry::new(schemas::load(&partition, reading)?.replay, None);
    let decoding = Decoding::Registry(Arc::new(registry));
    Ok([decoding.clone(), decoding])
}
