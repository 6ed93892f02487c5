//! How a problem's cause is stored, so that a problem can travel in a digest or to another host.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::wire::Malformed;

/// The causes that were read back. A [`Malformed`] borrows its text for the whole run, because the
/// parsers that make one must not allocate. Each text is kept once.
static CAUSES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());

impl Serialize for Malformed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0)
    }
}

impl<'de> Deserialize<'de> for Malformed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let mut causes = CAUSES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = causes.get(text.as_str()) {
            return Ok(Self(known));
        }
        let kept: &'static str = text.leak();
        causes.insert(kept);
        Ok(Self(kept))
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;

    use super::*;
    use crate::problem::{Consequence, Kind, Problem};

    #[test]
    fn a_problem_reads_back_even_with_a_path_that_is_no_text() {
        let path = Path::new(OsStr::from_bytes(b"data/\xff-0"));
        let cause = Malformed("it is cut");
        let other = path.to_owned();
        for kind in [
            Kind::BatchUndecodable { cause },
            Kind::NodeIdsDiffer { other },
        ] {
            let problem = Problem::new(kind, path).causing(Consequence::FailsReads);
            let json = serde_json::to_string(&problem).unwrap();
            assert_eq!(serde_json::from_str::<Problem>(&json).unwrap(), problem);
        }
    }
}
