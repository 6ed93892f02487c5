//! `log.ZXID`: the transactions from that one on.
//!
//! | Part | Fields |
//! |---|---|
//! | header | `ZKLG`, version i32, id i64 |
//! | each entry | the checksum of its body as i64, the body as a buffer, the byte `B` |
//! | a body | session i64, request i32, zxid i64, time i64, type i32, the type's fields |
//!
//! The file is grown with zeros ahead of time.

use super::jute;
use super::tree::{Operation, Zxid};
use crate::error::{Error, Result};
use crate::store::Source;
use crate::types::{Position, Timestamp};
use crate::wire::{Malformed, Reader, leading_zeros};

/// The checksum and the length.
const ENTRY_HEAD_BYTES: usize = 12;
const ENTRY_END: u8 = b'B';
/// A server takes 1 MiB unless `jute.maxbuffer` is raised.
const MOST_BODY_BYTES: usize = 64 << 20;

const CREATE: i32 = 1;
const DELETE: i32 = 2;
const SET_DATA: i32 = 5;
const SET_ACL: i32 = 7;
const CHECK: i32 = 13;
const MULTI: i32 = 14;
const CREATE_WITH_STAT: i32 = 15;
const RECONFIG: i32 = 16;
const CREATE_CONTAINER: i32 = 19;
const DELETE_CONTAINER: i32 = 20;
const CREATE_WITH_TTL: i32 = 21;
const FAILURE: i32 = -1;
const OPEN_SESSION: i32 = -10;
const CLOSE_SESSION: i32 = -11;

/// One entry of a log.
pub struct Transaction<'a> {
    pub zxid: Zxid,
    pub time: Timestamp,
    pub operations: Vec<Operation<'a>>,
}

/// Gives each transaction to `each`. An entry that was not written to its end is the end of the
/// file, as it is for a server. One that is whole and wrong is an error.
pub fn read(file: &Source, mut each: impl FnMut(Transaction) -> Result<()>) -> Result<()> {
    let refuse = |at: Position, cause: Malformed| {
        let reason = format!("ZooKeeper's transaction log is corrupt at byte {at}: {cause}.");
        Error::refused(file.path(), reason)
    };
    file.read(|window| {
        let header = window.get(Position::START, jute::FILE_HEADER_BYTES)?;
        // A server was stopped before it had written anything.
        if header.len() < jute::FILE_HEADER_BYTES || leading_zeros(header) == header.len() {
            return Ok(());
        }
        jute::file_header(&mut Reader(header), b"ZKLG")
            .map_err(|cause| refuse(Position::START, cause))?;
        let mut at = Position(jute::FILE_HEADER_BYTES as u64);
        loop {
            let mut head = Reader(window.get(at, ENTRY_HEAD_BYTES)?);
            let (Ok(checksum), Ok(len)) = (head.i64(), head.u32()) else {
                return Ok(());
            };
            let len = len as usize;
            if len == 0 {
                return Ok(());
            }
            if len > MOST_BODY_BYTES {
                return Err(refuse(at, Malformed("an entry has an impossible length")));
            }
            let entry = window.get(at + ENTRY_HEAD_BYTES as u64, len + 1)?;
            let body = match entry.split_at_checked(len) {
                Some((body, [ENTRY_END])) => body,
                // The rest of a torn entry is missing, or still zeros.
                None | Some((_, [] | [0])) => return Ok(()),
                Some(_) => return Err(refuse(at, Malformed("an entry has a wrong length"))),
            };
            if checksum != jute::checksum(body) {
                return Err(refuse(at, Malformed("an entry fails its checksum")));
            }
            each(parse(body).map_err(|cause| refuse(at, cause))?)?;
            at = at + (ENTRY_HEAD_BYTES + len + 1) as u64;
            window.leave_behind(at);
        }
    })
}

/// The body of an entry. A digest may follow its fields.
pub fn parse(body: &[u8]) -> Result<Transaction<'_>, Malformed> {
    let mut input = Reader(body);
    let session = input.i64()?;
    input.i32()?;
    let zxid = Zxid(input.i64()?);
    let time = Timestamp(input.i64()?);
    let operations = match input.i32()? {
        MULTI => parts(session, &mut input)?,
        kind => Vec::from_iter(operation(kind, session, &mut input)?),
    };
    Ok(Transaction {
        zxid,
        time,
        operations,
    })
}

/// The operations of a transaction that has several. If one has failed, none applies.
fn parts<'a>(session: i64, input: &mut Reader<'a>) -> Result<Vec<Operation<'a>>, Malformed> {
    let mut operations = Vec::new();
    for _ in 0..jute::count(input)? {
        let kind = input.i32()?;
        if kind == FAILURE {
            return Ok(Vec::new());
        }
        let mut fields = Reader(jute::buffer(input)?);
        operations.extend(operation(kind, session, &mut fields)?);
    }
    Ok(operations)
}

/// `None` for one that changes no path and no data.
fn operation<'a>(
    kind: i32,
    session: i64,
    input: &mut Reader<'a>,
) -> Result<Option<Operation<'a>>, Malformed> {
    Ok(Some(match kind {
        CREATE | CREATE_WITH_STAT | CREATE_CONTAINER | CREATE_WITH_TTL => {
            let path = jute::string(input)?;
            let data = jute::buffer(input)?;
            jute::skip_acl(input)?;
            let mut owner = None;
            if matches!(kind, CREATE | CREATE_WITH_STAT) && input.u8()? != 0 {
                owner = Some(session);
            }
            Operation::Create { path, data, owner }
        }
        DELETE | DELETE_CONTAINER => Operation::Delete {
            path: jute::string(input)?,
        },
        SET_DATA | RECONFIG => Operation::Set {
            path: jute::string(input)?,
            data: jute::buffer(input)?,
        },
        // Since 3.6 it lists the session's znodes, which the tree knows as well.
        CLOSE_SESSION => Operation::CloseSession { session },
        SET_ACL | CHECK | FAILURE | OPEN_SESSION => return Ok(None),
        _ => {
            return Err(Malformed(
                "a transaction has a type that kdump does not know",
            ));
        }
    }))
}
