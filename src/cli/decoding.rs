//! `--key-as`, `--value-as`, and the flags that say where their schemas are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, ValueHint};

use super::session::{Session, Status};
use crate::decode::registry::Registry;
use crate::decode::{Decoding, Encoding, Framing, Schema, SchemaFile, Seen, Side};
use crate::internal_topics::InternalTopic;
use crate::log::partition::Partition;
use crate::query::schemas::files::Surroundings;
use crate::query::schemas::{self, Framed};
use crate::query::undecoded::Undecoded;
use crate::render::words::{counted, file_name};
use crate::store::Store;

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

#[derive(Clone, Copy, ValueEnum)]
enum FrameFlag {
    None,
    Confluent,
    Apicurio2,
    Apicurio3,
    Glue,
    SingleObject,
}

impl From<FrameFlag> for Framing {
    fn from(flag: FrameFlag) -> Self {
        match flag {
            FrameFlag::None => Self::None,
            FrameFlag::Confluent | FrameFlag::Apicurio3 => Self::Confluent,
            FrameFlag::Apicurio2 => Self::Apicurio,
            FrameFlag::Glue => Self::Glue,
            FrameFlag::SingleObject => Self::SingleObject,
        }
    }
}

/// The flags of one side: those of the keys, or of the values.
struct SideFlags<'a> {
    kind: Option<Kind>,
    schema: Option<&'a Path>,
    message: Option<&'a str>,
    frame: Option<FrameFlag>,
}

/// The flags that say how keys and values are decoded.
#[derive(Args)]
#[command(next_help_heading = "Decoding")]
pub struct DecodingFlags {
    /// Show keys as this; in JSON and exports, as key_decoded. `registry` takes the schema that
    /// each record names
    #[arg(long, value_name = "TYPE", value_parser = kind())]
    key_as: Option<Kind>,
    /// The same for values, as value_decoded
    #[arg(long, value_name = "TYPE", value_parser = kind())]
    value_as: Option<Kind>,
    /// For `registry`: its topic's partition, or a directory above it [default: _schemas, among the
    /// paths or beside them]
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
    /// The message or the Avro type that the keys are, if the file has several
    #[arg(long, value_name = "NAME")]
    key_message: Option<String>,
    /// The same for values
    #[arg(long, value_name = "NAME")]
    value_message: Option<String>,
    /// The bytes that stand before each key, if kdump cannot tell by itself
    #[arg(long, value_name = "KIND", hide_short_help = true)]
    key_frame: Option<FrameFlag>,
    /// The same for values
    #[arg(long, value_name = "KIND", hide_short_help = true)]
    value_frame: Option<FrameFlag>,
    /// Another directory with files that a schema file uses; may be repeated
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, hide_short_help = true)]
    schema_path: Vec<PathBuf>,
}

impl DecodingFlags {
    /// Whether the user said how to read this side of a record.
    pub fn is_chosen(&self, side: Side) -> bool {
        [self.key_as, self.value_as][side as usize].is_some()
    }

    /// Whether the user said how to read keys or values.
    pub fn is_any_chosen(&self) -> bool {
        self.key_as.or(self.value_as).is_some()
    }

    /// Whether this side is read by the schema that each record names.
    pub fn is_registry(&self, side: Side) -> bool {
        [self.key_as, self.value_as][side as usize] == Some(Kind::Registry)
    }

    /// Whether the registry's schemas are needed at all.
    pub fn uses_registry(&self) -> bool {
        Side::BOTH.into_iter().any(|side| self.is_registry(side))
    }

    /// The decoder of one of Kafka's own topics, unless the user chose one that can be meant for
    /// it.
    pub fn internal(&self, topic: Option<&str>) -> Option<InternalTopic> {
        let mut kinds = [self.key_as, self.value_as].into_iter().flatten();
        if kinds.any(|kind| kind != Kind::Registry) {
            return None;
        }
        InternalTopic::named(topic?)
    }

    fn of_side(&self, side: Side) -> SideFlags<'_> {
        match side {
            Side::Key => SideFlags {
                kind: self.key_as,
                schema: self.key_schema.as_deref(),
                message: self.key_message.as_deref(),
                frame: self.key_frame,
            },
            Side::Value => SideFlags {
                kind: self.value_as,
                schema: self.value_schema.as_deref(),
                message: self.value_message.as_deref(),
                frame: self.value_frame,
            },
        }
    }

    /// Reads the schemas. `paths` are those of the records.
    pub fn load(&self, paths: &[PathBuf], session: &mut Session) -> anyhow::Result<[Decoding; 2]> {
        ensure!(
            self.uses_registry() || (self.schemas.is_none() && self.schema_context.is_none()),
            "--schemas and --schema-context need --value-as registry or --key-as registry."
        );
        ensure!(
            self.schema_path.is_empty() || self.key_schema.is_some() || self.value_schema.is_some(),
            "--schema-path needs --value-schema or --key-schema."
        );
        let mut decodings = [Decoding::default(), Decoding::default()];
        for side in Side::BOTH {
            decodings[side as usize] = self.without_registry(side, &session.reading.store)?;
        }
        if self.uses_registry() {
            let registry = self.registry(paths, session)?;
            for side in Side::BOTH {
                if self.is_registry(side) {
                    decodings[side as usize] = Decoding::Registry(registry.clone());
                }
            }
        }
        Ok(decodings)
    }

    /// Checks one side's flags, and gives their decoding unless that is a registry.
    fn without_registry(&self, side: Side, store: &Store) -> anyhow::Result<Decoding> {
        let flags = self.of_side(side);
        let side = side.name();
        let Some(kind @ (Kind::Avro | Kind::Protobuf)) = flags.kind else {
            let needs_a_format = format!("needs --{side}-as avro or --{side}-as protobuf");
            ensure!(flags.schema.is_none(), "--{side}-schema {needs_a_format}");
            ensure!(flags.message.is_none(), "--{side}-message {needs_a_format}");
            ensure!(flags.frame.is_none(), "--{side}-frame {needs_a_format}");
            return Ok(match flags.kind {
                Some(Kind::Plain(encoding)) => Decoding::Plain(encoding),
                _ => Decoding::default(),
            });
        };
        let Some(file) = flags.schema else {
            bail!(
                "Give the schema with --{side}-schema FILE, or use --{side}-as registry if the \
                 records name theirs."
            );
        };
        let content = store.read_whole(file)?;
        let around = Surroundings::of(file, &self.schema_path, store)?;
        let schema = if kind == Kind::Avro {
            Schema::avro(&content, &|| around.avro_files())
        } else {
            Schema::protobuf(&file_name(file), &content, &|name| around.import(name))
        };
        let framing = flags.frame.map(Framing::from);
        let loaded = schema.and_then(|schema| SchemaFile::new(schema, flags.message, framing));
        let loaded = loaded.with_context(|| file.display().to_string())?;
        Ok(Decoding::File(loaded.into()))
    }

    fn registry(&self, paths: &[PathBuf], session: &mut Session) -> anyhow::Result<Arc<Registry>> {
        let partition = match &self.schemas {
            Some(path) => schemas::at(path, &session.reading)?,
            None => {
                for path in paths {
                    // `dump` also takes a segment on standard input.
                    if path != Path::new("-") {
                        session.reading.store.stat(path)?;
                    }
                }
                schemas::find(paths, &session.reading)?.context(
                    "The topic _schemas is not among the paths or beside them. It may be on \
                     another broker, so copy its directory here and give it with --schemas PATH.",
                )?
            }
        };
        let registry = read_registry(&partition, self.schema_context.as_deref(), session)?;
        if let Some(context) = &self.schema_context
            && registry.is_empty()
        {
            bail!(
                "{}: It has no schema in the context {context}.",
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
    for met in loaded.problems {
        session.met(met, partition.topic_partition())?;
    }
    let registry = Registry::new(loaded.replay, context);
    let dir = partition.dir.display();
    if let Some(first) = loaded.foreign.first() {
        ensure!(
            !registry.versions().is_empty(),
            "{dir}: This is not the topic of a Schema Registry."
        );
        let records = counted(loaded.foreign.len(), "record");
        session.remark(&format!(
            "note: {dir}: kdump passed over {records} that no registry wrote. The first is at \
             offset {first}."
        ));
    }
    Ok(registry)
}

/// Counts the records that did not decode, with an example for each schema.
pub fn tell_undecoded(undecoded: &Undecoded, session: &mut Session) {
    for line in crate::render::schemas::undecoded(undecoded) {
        session.remark(&line);
    }
}

/// Says where the records did not suit the decoding that was asked for.
pub fn tell_unmatched(decodings: &[Decoding; 2], session: &mut Session) {
    for (side, decoding) in Side::BOTH.into_iter().zip(decodings) {
        let Some(tally) = decoding.tally(side) else {
            continue;
        };
        let mut lines = crate::render::schemas::unmatched(side, tally);
        if let Decoding::File(file) = decoding
            && tally.has(Seen::NeedsMessage)
            && let Err(why) = file.usual_root()
        {
            lines.push(format!("{why}; choose one with --{}-message", side.name()));
            if !tally.has(Seen::Decoded) {
                session.raise(Status::Failed);
            }
        }
        for line in lines {
            // A table that is still held belongs above the note. If that fails, so does the last
            // flush.
            let _ = session.flush();
            session.remark(&line);
        }
    }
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
        "note: These {what} seem to use a Schema Registry. To decode them, add {also}{flags}."
    ));
}
