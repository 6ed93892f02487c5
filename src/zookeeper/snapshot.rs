//! `snapshot.ZXID`: the whole tree, from about that transaction.
//!
//! | Part | Fields |
//! |---|---|
//! | header | `ZKSN`, version i32, id i64 |
//! | sessions | a list of: id i64, timeout i32 |
//! | ACLs | a list of: key i64, ACL |
//! | each znode | path, data, ACL key i64, four i64, three i32, owner i64, one more i64 |
//! | end | the path `/`; the checksum of all before it as i64; the string `/` |
//!
//! Since ZooKeeper 3.6 a digest of the tree may follow, which adds nothing to the tree.

use super::jute;
use super::tree::Tree;
use crate::wire::{Malformed, Reader};

const SESSION_BYTES: usize = 8 + 4;
/// The ACL key, the numbers and times of the first and last change, and three versions.
const BYTES_BEFORE_OWNER: usize = 8 + 4 * 8 + 3 * 4;
const END: &str = "/";

/// Adds the znodes of a snapshot to the tree. After an error the tree is of no use.
pub fn read(bytes: &[u8], tree: &mut Tree) -> Result<(), Malformed> {
    let mut input = Reader(bytes);
    jute::file_header(&mut input, b"ZKSN")?;
    for _ in 0..jute::count(&mut input)? {
        input.take(SESSION_BYTES)?;
    }
    for _ in 0..jute::count(&mut input)? {
        input.i64()?;
        jute::skip_acl(&mut input)?;
    }
    loop {
        let path = jute::string(&mut input)?;
        if path == END {
            break;
        }
        let data = jute::buffer(&mut input)?;
        input.take(BYTES_BEFORE_OWNER)?;
        // Containers and znodes with a time to live have a mark here. No session has that number.
        let owner = Some(input.i64()?).filter(|session| *session != 0);
        input.i64()?;
        tree.insert(path, data, owner);
    }
    let covered = &bytes[..bytes.len() - input.0.len()];
    if input.i64()? != jute::checksum(covered) || jute::string(&mut input)? != END {
        return Err(Malformed("its checksum is wrong"));
    }
    Ok(())
}
