//! What a Schema Registry would serve from its topic. A schema is compiled when a record first needs it.

mod guid;
mod replay;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use replay::split_subject;
pub use replay::{Replay, Version};

use super::fault::{Fault, Result, fail};
use super::framing::{Guid, SchemaId, Side, Tag};
use super::schema::{Format, Schema, Source};

const MOST_REFERENCES_DEEP: usize = 100;

/// A version's place in a registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub(super) usize);

#[derive(Debug)]
pub struct Registry {
    /// In the order of subject and version.
    versions: Vec<Version>,
    compiled: Vec<OnceLock<Result<Schema>>>,
    by_id: BTreeMap<SchemaId, Vec<Slot>>,
    by_guid: OnceLock<BTreeMap<Guid, Vec<Slot>>>,
    erased: BTreeSet<SchemaId>,
    /// The only context to look in, if the user named one.
    context: Option<String>,
}

/// Whether this is the subject that serializers use for the topic unless they are told otherwise.
fn is_subject_of(version: &Version, topic: Option<&str>, side: Side) -> bool {
    let rest = topic.and_then(|topic| split_subject(&version.subject).1.strip_prefix(topic));
    rest.and_then(|rest| rest.strip_prefix('-')) == Some(side.name())
}

impl Registry {
    pub fn new(replay: Replay, context: Option<&str>) -> Self {
        let versions: Vec<_> = replay
            .subjects
            .into_values()
            .flat_map(BTreeMap::into_values)
            .collect();
        let context = context.map(|name| name.trim_matches(':').trim_start_matches('.').to_owned());
        let mut by_id = BTreeMap::<_, Vec<_>>::new();
        for (place, version) in versions.iter().enumerate() {
            if context
                .as_ref()
                .is_none_or(|context| context == version.context())
            {
                by_id.entry(version.id).or_default().push(Slot(place));
            }
        }
        let compiled = versions.iter().map(|_| OnceLock::new()).collect();
        Self {
            versions,
            compiled,
            by_id,
            by_guid: OnceLock::new(),
            erased: replay.erased,
            context,
        }
    }

    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    pub(super) fn version(&self, slot: Slot) -> &Version {
        &self.versions[slot.0]
    }

    /// Whether any id can be found.
    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    #[inline]
    pub(super) fn find(&self, tag: Tag, topic: Option<&str>, side: Side) -> Result<Slot> {
        let is_own = |slot: &&Slot| is_subject_of(self.version(**slot), topic, side);
        let is_usual =
            |slot: &&Slot| self.context.is_some() || self.version(**slot).context().is_empty();
        let slots = match tag {
            Tag::Id(id) => self.by_id.get(&id),
            Tag::Guid(guid) => self.by_guid.get_or_init(|| self.guids()).get(&guid),
        };
        let slots = match (slots.map(Vec::as_slice), tag) {
            (None, Tag::Id(id)) if self.erased.contains(&id) => {
                fail!("it was deleted from the registry for good")
            }
            (None, _) => return Err(Fault::new("it is not in the schemas topic")),
            (Some([only]), _) if is_usual(&only) => return Ok(*only),
            (Some(slots), _) => slots,
        };
        // The registry's order: the topic's subject in the default context, then in another, then any subject of the default one.
        if let Some(slot) = slots.iter().filter(is_own).find(is_usual) {
            return Ok(*slot);
        }
        let mut own = slots.iter().filter(is_own);
        match (own.next(), slots.iter().find(is_usual)) {
            (Some(slot), _)
                if own.all(|other| self.version(*other).text == self.version(*slot).text) =>
            {
                Ok(*slot)
            }
            (None, Some(slot)) => Ok(*slot),
            // A guid stands for the same content everywhere.
            _ if matches!(tag, Tag::Guid(_)) => Ok(slots[0]),
            _ => {
                let contexts: BTreeSet<_> = slots
                    .iter()
                    .map(|slot| format!(".{}", self.version(*slot).context()))
                    .collect();
                let contexts = Vec::from_iter(contexts).join(" or ");
                fail!(
                    "the topic's name does not tell which context it is from; give --schema-context {contexts}"
                )
            }
        }
    }

    fn guids(&self) -> BTreeMap<Guid, Vec<Slot>> {
        let mut by_guid = BTreeMap::<_, Vec<_>>::new();
        for (place, version) in self.versions.iter().enumerate() {
            by_guid.entry(version.guid()).or_default().push(Slot(place));
        }
        by_guid
    }

    /// Every version of the topic's own subject, in the contexts of `used`, or else in the usual one.
    pub(super) fn kin(
        &self,
        used: impl Iterator<Item = Slot>,
        topic: Option<&str>,
        side: Side,
    ) -> Vec<Slot> {
        let mut contexts: BTreeSet<_> = used.map(|slot| self.version(slot).context()).collect();
        if contexts.is_empty() {
            contexts.insert(self.context.as_deref().unwrap_or_default());
        }
        let is_kin = |version: &Version| {
            is_subject_of(version, topic, side) && contexts.contains(version.context())
        };
        (0..self.versions.len())
            .map(Slot)
            .filter(|slot| is_kin(self.version(*slot)))
            .collect()
    }

    #[inline]
    pub(super) fn schema(&self, slot: Slot) -> Result<&Schema> {
        self.compiled[slot.0]
            .get_or_init(|| self.compile(self.version(slot)))
            .as_ref()
            .map_err(Fault::clone)
    }

    fn compile(&self, version: &Version) -> Result<Schema> {
        let format = match version.schema_type() {
            "AVRO" => Format::Avro,
            "PROTOBUF" => Format::Protobuf,
            "JSON" => Format::Json,
            other => fail!("it has the type {other}, which kdump does not know"),
        };
        let rules = version.rule_set["encodingRules"].as_array();
        if rules.is_some_and(|rules| rules.iter().any(|rule| rule["disabled"] != true)) {
            fail!(
                "a rule encrypts or encodes its bodies, and what undoes that is not on the broker's disk"
            );
        }
        let mut sources = Vec::new();
        let gathered = self.gather(version, 0, &mut BTreeSet::new(), &mut sources);
        // A JSON document can be read without what its schema refers to.
        if format != Format::Json {
            gathered?;
        }
        sources.push(Source {
            name: "",
            text: &version.text,
        });
        Schema::compile(format, &sources)
    }

    /// Adds what `parent` refers to, each after what it refers to itself. The first use of a name counts.
    fn gather<'a>(
        &'a self,
        parent: &'a Version,
        depth: usize,
        names: &mut BTreeSet<&'a str>,
        sources: &mut Vec<Source<'a>>,
    ) -> Result<()> {
        if depth > MOST_REFERENCES_DEEP {
            fail!("its references are more than {MOST_REFERENCES_DEEP} deep");
        }
        for reference in parent.references() {
            if !names.insert(&reference.name) {
                continue;
            }
            let (context, name) = split_subject(&reference.subject);
            let context = if reference.subject.starts_with(":.") {
                context
            } else {
                parent.context()
            };
            let subject = if context.is_empty() {
                name.into()
            } else {
                format!(":.{context}:{name}")
            };
            let wanted = (subject.as_str(), reference.version);
            let Ok(place) = self
                .versions
                .binary_search_by_key(&wanted, |it| (it.subject.as_str(), it.version))
            else {
                fail!(
                    "it refers to version {} of {subject}, which is not in the schemas topic",
                    reference.version
                );
            };
            self.gather(&self.versions[place], depth + 1, names, sources)?;
            sources.push(Source {
                name: &reference.name,
                text: &self.versions[place].text,
            });
        }
        Ok(())
    }
}
