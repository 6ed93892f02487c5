//! What a Schema Registry would serve from its topic. A schema is compiled when a record first
//! needs it.

mod guid;
mod replay;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use replay::split_subject;
pub use replay::{Reference, Replay, Version};

use super::fault::{Fault, Result, fail};
use super::framing::{Guid, SchemaId, Side, Tag};
use super::schema::{Format, Schema};
use super::source::Source;
use super::tally::Tally;

const MOST_REFERENCES_DEEP: usize = 100;

/// A version's place in a registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub(super) usize);

/// The versions that have one id, or one guid. Thousands of subjects can share it, and every record
/// looks it up, so they are sorted out beforehand.
#[derive(Debug, Default)]
struct Holders {
    /// The first in the usual context: the default one, or the one that the user named.
    usual: Option<Slot>,
    /// The first in each other context.
    elsewhere: BTreeMap<String, Slot>,
    /// By the name of a subject, its version in each context.
    by_subject: HashMap<String, Vec<Slot>>,
}

/// The subjects and the schemas of one registry.
#[derive(Debug)]
pub struct Registry {
    /// In the order of subject and version.
    versions: Vec<Version>,
    compiled: Vec<OnceLock<Result<Schema>>>,
    by_id: BTreeMap<SchemaId, Holders>,
    by_guid: OnceLock<BTreeMap<Guid, Holders>>,
    erased: BTreeSet<SchemaId>,
    /// The only context to look in, if the user named one.
    context: Option<String>,
    /// For keys and for values.
    pub(super) tallies: [Tally; 2],
}

/// The subject that serializers use for a topic unless they are told otherwise.
fn subject_of(topic: Option<&str>, side: Side) -> Option<String> {
    Some(format!("{}-{}", topic?, side.name()))
}

impl Registry {
    /// With a `context`, ids are taken only from that one.
    pub fn new(replay: Replay, context: Option<&str>) -> Self {
        let subjects = replay.subjects.into_values();
        let versions: Vec<_> = subjects.flat_map(BTreeMap::into_values).collect();
        let mut registry = Self {
            compiled: versions.iter().map(|_| OnceLock::new()).collect(),
            versions,
            by_id: BTreeMap::new(),
            by_guid: OnceLock::new(),
            erased: replay.erased,
            context: context.map(|name| name.trim_matches(':').trim_start_matches('.').into()),
            tallies: Default::default(),
        };
        let mut by_id = BTreeMap::new();
        for (place, version) in registry.versions.iter().enumerate() {
            if registry.context.is_none() || registry.is_usual(Slot(place)) {
                registry.add_holder(by_id.entry(version.id).or_default(), Slot(place));
            }
        }
        registry.by_id = by_id;
        registry
    }

    fn is_usual(&self, slot: Slot) -> bool {
        self.version(slot).context() == self.context.as_deref().unwrap_or_default()
    }

    fn add_holder(&self, holders: &mut Holders, slot: Slot) {
        let (context, subject) = split_subject(&self.version(slot).subject);
        if self.is_usual(slot) {
            holders.usual.get_or_insert(slot);
        } else {
            holders.elsewhere.entry(context.into()).or_insert(slot);
        }
        holders
            .by_subject
            .entry(subject.into())
            .or_default()
            .push(slot);
    }

    /// Every version, in the order of subject and number.
    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    pub(super) fn version(&self, slot: Slot) -> &Version {
        &self.versions[slot.0]
    }

    /// Whether no id can be found.
    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// The version that a record of this topic means by its tag.
    #[inline]
    pub(super) fn find(&self, tag: Tag, topic: Option<&str>, side: Side) -> Result<Slot> {
        let holders = match tag {
            Tag::Id(id) => self.by_id.get(&id),
            Tag::Guid(guid) => self.by_guid.get_or_init(|| self.guids()).get(&guid),
        };
        let Some(holders) = holders else {
            if matches!(tag, Tag::Id(id) if self.erased.contains(&id)) {
                fail!("it was deleted from the registry for good");
            }
            return Err(Fault::new("it is not in the schemas topic"));
        };
        match holders.usual {
            Some(slot) if holders.elsewhere.is_empty() => Ok(slot),
            _ => self.find_among_contexts(holders, tag, subject_of(topic, side)),
        }
    }

    /// The registry's order is the topic's subject in the default context, then in another, and
    /// then any subject of the default one.
    fn find_among_contexts(
        &self,
        holders: &Holders,
        tag: Tag,
        subject: Option<String>,
    ) -> Result<Slot> {
        let own = subject.and_then(|subject| holders.by_subject.get(&subject));
        let own = own.map_or(&[][..], Vec::as_slice);
        if let Some(slot) = own.iter().find(|slot| self.is_usual(**slot)) {
            return Ok(*slot);
        }
        let text = |slot: &Slot| &self.version(*slot).text;
        match (own, holders.usual) {
            ([first, others @ ..], _) if others.iter().all(|it| text(it) == text(first)) => {
                return Ok(*first);
            }
            ([], Some(slot)) => return Ok(slot),
            _ => {}
        }
        // A guid stands for the same content everywhere.
        if let (Tag::Guid(_), Some(slot)) = (tag, holders.elsewhere.values().next()) {
            return Ok(*slot);
        }
        let mut contexts: Vec<_> = holders
            .elsewhere
            .keys()
            .map(|it| format!(".{it}"))
            .collect();
        if holders.usual.is_some() {
            contexts.insert(0, ".".into());
        }
        fail!(
            "the topic's name does not tell which context it is from; give --schema-context {}",
            contexts.join(" or ")
        )
    }

    fn guids(&self) -> BTreeMap<Guid, Holders> {
        let mut by_guid = BTreeMap::new();
        for (place, version) in self.versions.iter().enumerate() {
            self.add_holder(by_guid.entry(version.guid()).or_default(), Slot(place));
        }
        by_guid
    }

    /// Every version of the topic's own subject, in the contexts of `used`, or else the usual one.
    pub(super) fn versions_of_topic(
        &self,
        used: impl Iterator<Item = Slot>,
        topic: Option<&str>,
        side: Side,
    ) -> Vec<Slot> {
        let mut contexts: BTreeSet<_> = used.map(|slot| self.version(slot).context()).collect();
        if contexts.is_empty() {
            contexts.insert(self.context.as_deref().unwrap_or_default());
        }
        let mut slots = Vec::new();
        let Some(subject) = subject_of(topic, side) else {
            return slots;
        };
        for context in contexts {
            let subject = qualified(context, &subject);
            let first = self.versions.partition_point(|it| it.subject < subject);
            let end = self.versions.partition_point(|it| it.subject <= subject);
            slots.extend((first..end).map(Slot));
        }
        slots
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
                "a rule encrypts or encodes its bodies, and what undoes that is not on the \
                 broker's disk"
            );
        }
        let mut gathered = Gathered::default();
        self.gather(version, 0, &mut gathered);
        gathered.sources.push(Source {
            name: "",
            text: &version.text,
        });
        // A reference that is lost may have been needed only for options, or for columns.
        Schema::compile(format, &gathered.sources).map_err(|fault| gathered.lost.unwrap_or(fault))
    }

    /// Adds what `parent` refers to, each after what it refers to itself.
    fn gather<'a>(&'a self, parent: &'a Version, depth: usize, gathered: &mut Gathered<'a>) {
        if depth > MOST_REFERENCES_DEEP {
            let cause = format!("its references are more than {MOST_REFERENCES_DEEP} deep");
            gathered.lost.get_or_insert(Fault::new(cause));
            return;
        }
        for reference in parent.references() {
            if !gathered.names.insert(&reference.name) {
                continue;
            }
            let (mut context, name) = split_subject(&reference.subject);
            if !reference.subject.starts_with(":.") {
                context = parent.context();
            }
            let subject = qualified(context, name);
            let wanted = (subject.as_str(), reference.version);
            let Ok(place) = self
                .versions
                .binary_search_by_key(&wanted, |it| (it.subject.as_str(), it.version))
            else {
                gathered.lost.get_or_insert(Fault::new(format!(
                    "it refers to version {} of {subject}, which is not in the schemas topic",
                    reference.version
                )));
                continue;
            };
            self.gather(&self.versions[place], depth + 1, gathered);
            gathered.sources.push(Source {
                name: &reference.name,
                text: &self.versions[place].text,
            });
        }
    }
}

/// What a schema refers to.
#[derive(Default)]
struct Gathered<'a> {
    sources: Vec<Source<'a>>,
    /// The first use of a name counts.
    names: BTreeSet<&'a str>,
    /// The first reference that could not be followed.
    lost: Option<Fault>,
}

/// A subject's name with its context.
fn qualified(context: &str, subject: &str) -> String {
    if context.is_empty() {
        subject.into()
    } else {
        format!(":.{context}:{subject}")
    }
}
