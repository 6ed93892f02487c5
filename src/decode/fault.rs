//! Why a body or a schema cannot be read.

use std::fmt;

/// The result of decoding one payload.
pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// A path of recursive fields is cut to its innermost ones.
const MOST_FIELDS_NAMED: usize = 6;

/// A cause, with the field and the byte where it was met. It is one pointer, so that results stay
/// small.
#[derive(Clone, Debug)]
pub struct Fault(Box<Detail>);

#[derive(Clone, Debug)]
struct Detail {
    cause: String,
    /// From the inside out.
    fields: Vec<String>,
    byte: Option<usize>,
}

impl Fault {
    /// A fault whose field and byte are not known yet.
    #[cold]
    pub fn new(cause: impl Into<String>) -> Self {
        Self(Box::new(Detail {
            cause: cause.into(),
            fields: Vec::new(),
            byte: None,
        }))
    }

    /// Names the field around those that are named already.
    #[cold]
    pub fn within(mut self, field: &str) -> Self {
        if self.0.fields.len() < MOST_FIELDS_NAMED {
            self.0.fields.push(field.into());
        }
        self
    }

    /// The first place that is named is the most exact one, and stays.
    #[cold]
    pub(super) fn at(mut self, byte: usize) -> Self {
        self.0.byte.get_or_insert(byte);
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.cause)?;
        for (number, field) in self.0.fields.iter().rev().enumerate() {
            write!(
                out,
                "{}{field}",
                if number == 0 { ", in the field " } else { "." }
            )?;
        }
        self.0
            .byte
            .map_or(Ok(()), |byte| write!(out, ", at byte {byte} of the body"))
    }
}

impl std::error::Error for Fault {}

/// Returns a [`Fault`] with a formatted cause.
macro_rules! fail {
    ($($words:tt)*) => {
        return Err($crate::decode::Fault::new(format!($($words)*)))
    };
}
pub(super) use fail;
