//! `--key-as`, `--value-as`, and the flags that say where their schemas are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};

use super::session::Session;
use crate::decode::registry::Registry;
use crate::decode::{Decoding, Encoding, Schema, Side};
use crate::internal_topics::InternalTopic;
use crate::log::partition::Partition;
use crate::query::schemas::{self, Framed};
use crate::query::undecoded::Undecoded;
use crate::render::words::counted;
use crate::store::{Store, parent_of};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain(Encoding),
    Registry,
    Avro,
    Protobuf,
}

fn kind() -> impl TypedValueParser<Value = Kind> {
    let with_schemas = [
        ("registry", Kind::Registry),
        ("avro", Kind::Avro),
        ("protobuf", Kind::Protobuf),
    ];
    let all = Encoding::ALL
        .map(|encoding| (encoding.name(), Kind::Plain(encoding)))
        .into_iter()
        .chain(with_schemas);
    PossibleValuesParser::new(all.clone().map(|(name, _)| name)).try_map(move |name| {
        all.clone()
            .find(|(known, _)| *known == name)
            .map(|(_, kind)| kind)
            .ok_or("unknown type")
    })
}

#[derive(Args)]
#[command(next_help_heading = "Decoding")]
pub struct DecodingFlags {
    /// Show keys as this; in JSON and exports, as key_decoded. `registry` takes the schema that each record names
    #[arg(long, value_name = "TYPE", value_parser = kind())]
    key_as: Option<Kind>,
    /// The same for values, as value_decoded
    #[arg(long, value_name = "TYPE", value_parser = kind())]
    value_as: Option<Kind>,
    /// For `registry`: its topic's partition, or a directory above it [default: _schemas, among the paths or beside them]
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub schemas: Option<PathBuf>,
    /// For `registry`: take ids only from this context, such as .staging
    #[arg(long, value_name = "NAME")]
    schema_context: Option<String>,
    /// For `avro` and `protobuf`: the .avsc, .proto or descriptor set of the keys
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    key_schema: Option<PathBuf>,
    /// The same for values
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    value_schema: Option<PathBuf>,
    /// For `protobuf`: the message that the keys are, if the file has several
    #[arg(long, value_name = "NAME")]
    key_message: Option<String>,
    /// The same for values
    #[arg(long, value_name = "NAME")]
    value_message: Option<String>,
}

impl DecodingFlags {
    pub fn is_chosen(&self, side: Side) -> bool {
        [self.key_as, self.value_as][side as usize].is_some()
    }

    pub fn is_any_chosen(&self) -> bool {
        self.key_as.or(self.value_as).is_some()
    }

    pub fn is_registry(&self, side: Side) -> bool {
        [self.key_as, self.value_as][side as usize] == Some(Kind::Registry)
    }

    pub fn uses_registry(&self) -> bool {
        Side::BOTH.into_iter().any(|side| self.is_registry(side))
    }

    /// The decoder of one of Kafka's own topics, unless the user chose one that can be meant for it.
    pub fn internal(&self, topic: Option<&str>) -> Option<InternalTopic> {
        let is_overruled = [self.key_as, self.value_as]
            .into_iter()
            .flatten()
            .any(|kind| kind != Kind::Registry);
        topic
            .and_then(InternalTopic::named)
            .filter(|_| !is_overruled)
    }

    /// Reads the schemas. `paths` are those of the records.
    pub fn load(&self, paths: &[PathBuf], session: &mut Session) -> anyhow::Result<[Decoding; 2]> {
        ensure!(
            self.uses_registry() || (self.schemas.is_none() && self.schema_context.is_none()),
            "--schemas and --schema-context need --value-as registry or --key-as registry"
        );
        let registry = self
            .uses_registry()
            .then(|| self.registry(paths, session))
            .transpose()?;
        let decoding = |side: Side, kind, file: &Option<PathBuf>, message: &Option<String>| {
            let side = side.name();
            ensure!(
                message.is_none() || kind == Some(Kind::Protobuf),
                "--{side}-message needs --{side}-as protobuf"
            );
            Ok(match (kind, file) {
                (Some(kind @ (Kind::Avro | Kind::Protobuf)), Some(file)) => {
                    let schema = schema_file(kind, file, &session.reading.store)?;
                    let root = schema.root_named(message.as_deref());
                    let root = root.map_err(|why| {
                        anyhow::anyhow!(
                            "{}: {why}; choose one with --{side}-message",
                            file.display()
                        )
                    })?;
                    Decoding::Bare(schema.into(), root)
                }
                (Some(Kind::Avro | Kind::Protobuf), None) => bail!(
                    "give the schema with --{side}-schema FILE, or use --{side}-as registry if the records name theirs"
                ),
                (_, Some(_)) => {
                    bail!("--{side}-schema needs --{side}-as avro or --{side}-as protobuf")
                }
                (Some(Kind::Registry), None) => {
                    Decoding::Registry(registry.clone().expect("it was loaded"))
                }
                (Some(Kind::Plain(encoding)), None) => Decoding::Plain(encoding),
                (None, None) => Decoding::default(),
            })
        };
        Ok([
            decoding(Side::Key, self.key_as, &self.key_schema, &self.key_message)?,
            decoding(
                Side::Value,
                self.value_as,
                &self.value_schema,
                &self.value_message,
            )?,
        ])
    }

    fn registry(&self, paths: &[PathBuf], session: &mut Session) -> anyhow::Result<Arc<Registry>> {
        let partition = match &self.schemas {
            Some(path) => schemas::at(path, &session.reading)?,
            None => {
                paths
                    .iter()
                    .filter(|path| *path != Path::new("-"))
                    .try_for_each(|path| session.reading.store.stat(path).map(drop))?;
                schemas::find(paths, &session.reading)?.context(
                    "the topic _schemas is not among the paths or beside them; it may be on another broker, \
                     so copy its directory here and give it with --schemas PATH",
                )?
            }
        };
        let registry = read_registry(&partition, self.schema_context.as_deref(), session)?;
        if let Some(context) = self.schema_context.as_ref().filter(|_| registry.is_empty()) {
            bail!(
                "{}: it has no schema in the context {context}",
                partition.dir.display()
            );
        }
        Ok(registry.into())
    }
}

/// Reports the damage in the topic, and goes on with the schemas that are left.
pub fn read_registry(
    partition: &Partition,
    context: Option<&str>,
    session: &mut Session,
) -> anyhow::Result<Registry> {
    let loaded = schemas::load(partition, &session.reading)?;
    loaded
        .problems
        .into_iter()
        .try_for_each(|met| session.met(met, partition.topic_partition()))?;
    let (registry, dir) = (
        Registry::new(loaded.replay, context),
        partition.dir.display(),
    );
    if let Some(first) = loaded.foreign.first() {
        ensure!(
            !registry.versions().is_empty(),
            "{dir}: this is not the topic of a Schema Registry"
        );
        let records = counted(loaded.foreign.len(), "record");
        session.remark(&format!(
            "note: {dir}: passed over {records} that no registry wrote, the first at offset {first}"
        ));
    }
    Ok(registry)
}

/// An import is looked for beside the file, and then in each directory above it.
fn schema_file(kind: Kind, file: &Path, store: &Store) -> anyhow::Result<Schema> {
    let bytes = store.read_whole(file)?;
    let dir = parent_of(&store.real_path(file).unwrap_or(file.into()));
    let import = |name: &str| {
        dir.ancestors()
            .find_map(|root| store.read_whole(&root.join(name)).ok())
    };
    let name = crate::render::words::file_name(file);
    let schema = if kind == Kind::Avro {
        Schema::avro(&bytes)
    } else {
        Schema::protobuf(&name, &bytes, &import)
    };
    schema.with_context(|| file.display().to_string())
}

pub fn tell_undecoded(undecoded: &Undecoded, session: &mut Session) {
    crate::render::schemas::undecoded(undecoded)
        .iter()
        .for_each(|line| session.remark(line));
}

/// Names the flags that would decode what was printed. `also` is what else they need.
pub fn tell_framed(framed: &Framed, flags: &DecodingFlags, also: &str, session: &mut Session) {
    let (what, flags) = match Side::BOTH.map(|side| framed.has(side) && !flags.is_chosen(side)) {
        [false, false] => return,
        [true, false] => ("keys", "--key-as registry"),
        [false, true] => ("values", "--value-as registry"),
        [true, true] => ("keys and values", "--key-as registry --value-as registry"),
    };
    // A table that is still held belongs above the note. If that fails, so does the last flush.
    let _ = session.flush();
    session.remark(&format!(
        "note: these {what} seem to use a Schema Registry; to decode them, add {also}{flags}"
    ));
}
