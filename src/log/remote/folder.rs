//! A partition's folder in tiered storage, as its names show it.
//!
//! | Layout | Folder | Objects of a segment |
//! |---|---|---|
//! | Aiven's plugin | `<prefix><topic>-<topic id>/<partition>` | `<offset>-<id>` with `.log`, `.indexes`, `.rsm-manifest` |
//! | Plain copies | `<topic>-<partition>-<topic id>` | `<offset>-<id>` with Kafka's own suffixes |

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::format::names::{DirName, FileName};
use crate::store::Store;
use crate::types::{Offset, Uuid};

/// How the name of the object with a segment's indexes ends.
pub const INDEXES: &str = ".indexes";
/// How the name of a segment's manifest ends.
pub const MANIFEST: &str = ".rsm-manifest";
const ID_CHARS: usize = 22;

/// Which plugin's way of storing segments a folder has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Aiven,
    Plain,
}

/// The objects of one partition in tiered storage.
#[derive(Clone, Debug)]
pub struct Folder {
    pub dir: PathBuf,
    pub layout: Layout,
    /// The topic's name. In Aiven's layout, the end of the prefix may stand before it.
    pub label: String,
    pub topic_id: Uuid,
    pub partition: i32,
    /// The suffixes of each segment's objects.
    pub stems: BTreeMap<(Offset, Uuid), Vec<String>>,
}

/// What stands before `-<id>` in a name, and the id.
pub fn split_id(name: &str) -> Option<(&str, Uuid)> {
    let (rest, id) = name.split_at_checked(name.len().checked_sub(ID_CHARS)?)?;
    Some((rest.strip_suffix('-')?, id.parse().ok()?))
}

/// The base offset, the segment id and the suffix of an object.
pub fn object_name(name: &str) -> Option<(Offset, Uuid, &str)> {
    let (stem, suffix) = name.split_at(name.find('.')?);
    Some((
        FileName::parse(stem).tiered_offset()?,
        split_id(stem)?.1,
        suffix,
    ))
}

impl Folder {
    /// `None` unless these files are objects of tiered storage.
    pub fn recognise(dir: &Path, files: &[OsString], store: &Store) -> Option<Self> {
        let mut stems = BTreeMap::<_, Vec<_>>::new();
        for (base, id, suffix) in files.iter().filter_map(|file| object_name(file.to_str()?)) {
            stems.entry((base, id)).or_default().push(suffix.to_owned());
        }
        stems.first_key_value()?;
        let named = |path: &Path| {
            let name = path.file_name()?.to_str()?;
            if let Some(DirName { partition, .. }) = DirName::parse_tiered(name) {
                return Some((
                    Layout::Plain,
                    partition.topic,
                    split_id(name)?.1,
                    partition.partition,
                ));
            }
            let (label, topic_id) = split_id(path.parent()?.file_name()?.to_str()?)?;
            Some((Layout::Aiven, label.into(), topic_id, name.parse().ok()?))
        };
        let (layout, label, topic_id, partition) =
            named(dir).or_else(|| named(&store.real_path(dir).ok()?))?;
        Some(Self {
            dir: dir.into(),
            layout,
            label,
            topic_id,
            partition,
            stems,
        })
    }
}
