//! An [`Error`] is a failure: something kept kdump from doing its work. Damage in a file is no
//! failure, and is reported as a `Problem`.

use std::io;
use std::path::{Path, PathBuf};

use crate::types::{Offset, Position};

/// The result of work on files.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kept kdump from doing some of its work.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {}", path.display(), in_words(cause))]
    Io { path: PathBuf, cause: io::Error },
    #[error("{}: kdump could not read byte {position}. {}", path.display(), in_words(cause))]
    Read {
        path: PathBuf,
        position: Position,
        cause: io::Error,
    },
    #[error(
        "{}: The file changed while kdump was reading it. If a broker or a copy is at work on it, \
         try again.",
        path.display()
    )]
    Changed { path: PathBuf },
    #[error(
        "{}: The batch at byte {position} inflates to more than {limit_bytes} bytes, so it was \
         not read. Raise --max-inflate-bytes to read it.",
        path.display()
    )]
    Inflates {
        path: PathBuf,
        position: Position,
        limit_bytes: usize,
    },
    #[error(
        "{}: The record at offset {offset}, in the batch at byte {position}, is left out because \
         it has more than {limit} headers. `kdump cat --json` prints it.",
        path.display()
    )]
    Headers {
        path: PathBuf,
        position: Position,
        offset: Offset,
        limit: usize,
    },
    /// The path is not what the command needs, or the command will not do that to it.
    #[error("{}: {reason}", path.display())]
    Refused { path: PathBuf, reason: String },
    /// A failure that is already in words.
    #[error("{0}")]
    Worded(String),
    #[error("kdump cannot write the output. {}", in_words(.0))]
    Output(io::Error),
    /// Work that was started ahead of its turn grew too large to hold. It is done again in turn.
    #[error("Work ahead of its turn was given up.")]
    Abandoned,
}

/// The system's words for a failure, without its number, and what to do where that is clear.
fn in_words(cause: &io::Error) -> String {
    let text = cause.to_string();
    let Some(number) = cause.raw_os_error() else {
        return text;
    };
    let words = text.trim_end_matches(&format!(" (os error {number})"));
    let advice = match number {
        libc::EACCES => " Run kdump as the broker's user, or as root.",
        libc::EIO => " The disk may be failing: `dmesg` shows what the kernel saw.",
        libc::EMFILE => " Raise `ulimit -n`, or lower --threads.",
        _ => "",
    };
    format!("{words}.{advice}")
}

impl Error {
    /// See [`Self::Refused`].
    pub fn refused(path: &Path, reason: impl Into<String>) -> Self {
        Self::Refused {
            path: path.into(),
            reason: reason.into(),
        }
    }

    /// The file at fault.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Io { path, .. } | Self::Read { path, .. } | Self::Changed { path } => Some(path),
            Self::Inflates { path, .. }
            | Self::Headers { path, .. }
            | Self::Refused { path, .. } => Some(path),
            _ => None,
        }
    }

    /// Whether the file is not there. A failure to read it says nothing of that.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }

    /// Whether a file that is there did not give its bytes.
    pub fn is_failed_read(&self) -> bool {
        matches!(self, Self::Io { .. } | Self::Read { .. }) && !self.is_not_found()
    }

    /// Whether the ordinary work of a running broker could explain it.
    pub fn is_change(&self) -> bool {
        self.is_not_found() || matches!(self, Self::Changed { .. })
    }
}

/// Names the file in an I/O error.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io {
            path: path.into(),
            cause: cause.into(),
        })
    }
}

/// ` Did you mean orders?` if one of the names is close to what was typed, and else nothing.
pub fn did_you_mean<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    /// On a scale where 1 is the same. One wrong letter in five still passes.
    const LEAST_LIKENESS: f64 = 0.75;
    let lower = typed.to_lowercase();
    let mut best = None;
    for name in names {
        let mut likeness = strsim::normalized_damerau_levenshtein(&lower, &name.to_lowercase());
        if lower.len() >= 3 && name.to_lowercase().contains(&lower) {
            likeness = likeness.max(LEAST_LIKENESS);
        }
        let is_better = best.is_none_or(|(most, _)| likeness > most);
        if name != typed && likeness >= LEAST_LIKENESS && is_better {
            best = Some((likeness, name));
        }
    }
    match best {
        Some((_, name)) => format!(" Did you mean {name}?"),
        None => String::new(),
    }
}
