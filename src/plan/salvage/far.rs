//! Reading only the headers of batches, here or on another host. With these, replicas are compared
//! while their records stay where they are.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::format::batch::{HEADER_BYTES, Header};
use crate::hosts::files::AnyPath;
use crate::hosts::server::{Answer, Asked};
use crate::hosts::{self, HostPath, Service};
use crate::store::{Source, Store};
use crate::types::Position;

/// So many headers are read at a time.
const MOST_HEADERS: usize = 2048;

#[derive(Serialize, Deserialize)]
struct Request {
    file: AnyPath,
    from: Position,
    to: Position,
}

/// The first headers of the batches that lie between two positions of a file.
pub fn headers(source: &Source, from: Position, to: Position) -> Result<Vec<Header>> {
    let stored = match HostPath::parse(source.path())? {
        None => read(source, from, to)?,
        Some(far) => {
            let file = AnyPath(far.path);
            let request = Request { file, from, to };
            let ((), raw) = hosts::call(&far.host, Service::Headers, &request, Vec::new())?;
            raw
        }
    };
    Ok(stored
        .chunks_exact(HEADER_BYTES)
        .filter_map(Header::parse)
        .collect())
}

/// A host's side of [`Service::Headers`].
pub fn answer(asked: &Asked, store: &Store) -> Result<Answer> {
    let request: Request = asked.body()?;
    let source = store.open(&request.file.0)?;
    Ok(Answer::new(&(), read(&source, request.from, request.to)?))
}

/// The headers as they are stored, one after the other. A short legacy message is filled up with
/// zeros.
fn read(source: &Source, mut at: Position, to: Position) -> Result<Vec<u8>> {
    let mut stored = Vec::new();
    source.read(|window| {
        while at < to && stored.len() < MOST_HEADERS * HEADER_BYTES {
            window.leave_behind(at);
            let bytes = window.get(at, HEADER_BYTES)?;
            let Some(header) = Header::parse(bytes).filter(Header::has_possible_length) else {
                let path = source.path().into();
                return Err(Error::Changed { path });
            };
            // What follows a legacy message's header is its key, which must not leave the host.
            let shown = if header.is_legacy() {
                crate::format::legacy::key_at(header.magic)
            } else {
                HEADER_BYTES
            };
            let end = stored.len() + HEADER_BYTES;
            stored.extend_from_slice(&bytes[..shown.min(bytes.len())]);
            stored.resize(end, 0);
            at = at + header.size();
        }
        Ok(())
    })?;
    Ok(stored)
}
