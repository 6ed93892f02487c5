//! Archives and compression that kdump does not read. Each is named, with the way round it.

use std::ffi::OsStr;
use std::path::Path;

use crate::error::{Error, Result};

struct Format {
    name: &'static str,
    first_bytes: &'static [u8],
    suffixes: &'static [&'static str],
    way_round: WayRound,
}

enum WayRound {
    /// This command writes the tar file to a pipe.
    Pipe(&'static str),
    /// This command unpacks the files.
    Unpack(&'static str),
}

const FORMATS: [Format; 5] = [
    Format {
        name: "xz",
        first_bytes: b"\xfd7zXZ\0",
        suffixes: &[".xz", ".txz"],
        way_round: WayRound::Pipe("xz -dc"),
    },
    Format {
        name: "lz4",
        first_bytes: b"\x04\x22\x4d\x18",
        suffixes: &[".lz4", ".tlz4"],
        way_round: WayRound::Pipe("lz4 -dc"),
    },
    Format {
        name: "bzip2",
        first_bytes: b"BZh",
        suffixes: &[".bz2", ".tbz", ".tbz2"],
        way_round: WayRound::Pipe("bzip2 -dc"),
    },
    Format {
        name: "zip",
        first_bytes: b"PK\x03\x04",
        suffixes: &[".zip"],
        way_round: WayRound::Unpack("unzip"),
    },
    Format {
        name: "7z",
        first_bytes: b"7z\xbc\xaf\x27\x1c",
        suffixes: &[".7z"],
        way_round: WayRound::Unpack("7z x"),
    },
];

/// Whether a file is named like one of these formats.
pub fn is_name(name: &OsStr) -> bool {
    let mut suffixes = FORMATS.iter().flat_map(|format| format.suffixes);
    suffixes.any(|suffix| name.as_encoded_bytes().ends_with(suffix.as_bytes()))
}

/// Fails if a file that starts with these bytes has one of these formats.
pub fn refuse(path: &Path, head: &[u8]) -> Result<()> {
    for format in FORMATS {
        if !head.starts_with(format.first_bytes) {
            continue;
        }
        let advice = match format.way_round {
            WayRound::Pipe(command) => {
                format!("If it holds a tar file, pipe that in: {command} FILE | kdump verify -")
            }
            WayRound::Unpack(command) => format!("Unpack it first: {command} FILE"),
        };
        let name = format.name;
        let reason = format!("It is packed with {name}, which kdump does not read. {advice}");
        return Err(Error::refused(path, reason));
    }
    Ok(())
}
