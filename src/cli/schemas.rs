//! `kdump schemas`.

use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, ValueHint};

use super::Run;
use super::args::{Format, Output};
use super::decoding::read_registry;
use super::session::Session;
use crate::decode::registry::Version;
use crate::query::schemas;
use crate::render::schemas::Listed;

/// List the subjects, versions and ids of a Schema Registry's topic, or print one schema
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump schemas /var/lib/kafka/data
  kdump schemas /var/lib/kafka/data --id 42
  kdump schemas /var/lib/kafka/data --subject orders-value --version latest > order.avsc")]
pub struct Schemas {
    /// A directory that has _schemas in it or beside it, or the topic's partition if it has another
    /// name
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Only this subject
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    subject: Option<String>,
    /// Print this version of the subject: a number, or `latest`
    #[arg(long, value_name = "N", requires = "subject", value_parser = version)]
    version: Option<Wanted>,
    /// Print the schema with this id
    #[arg(long, value_name = "ID")]
    id: Option<i32>,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy)]
enum Wanted {
    Number(i32),
    Latest,
}

fn version(text: &str) -> Result<Wanted, &'static str> {
    if text == "latest" {
        Ok(Wanted::Latest)
    } else {
        text.parse()
            .map(Wanted::Number)
            .map_err(|_| "a version is a number, or latest")
    }
}

impl Schemas {
    fn choose<'a>(&self, all: &'a [Version]) -> Vec<&'a Version> {
        let mut chosen: Vec<_> = all.iter().collect();
        chosen.retain(|it| {
            self.subject.as_ref().is_none_or(|name| *name == it.subject)
                && self.id.is_none_or(|id| id == it.id.0)
        });
        match self.version {
            Some(Wanted::Number(number)) => chosen.retain(|it| it.version == number),
            Some(Wanted::Latest) => {
                chosen = Vec::from_iter(
                    chosen
                        .into_iter()
                        .max_by_key(|it| (!it.deleted, it.version)),
                )
            }
            None => {}
        }
        chosen
    }
}

impl Run for Schemas {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let partition = match (
            schemas::find(&self.paths, &session.reading)?,
            &self.paths[..],
        ) {
            (Some(partition), _) => partition,
            (None, [path]) => schemas::at(path, &session.reading)?,
            (None, _) => {
                anyhow::bail!("The topic _schemas is not among the paths or beside them.")
            }
        };
        let registry = read_registry(&partition, None, session)?;
        let chosen = self.choose(registry.versions());
        let dir = partition.dir.display();
        let Some(first) = chosen.first() else {
            let is_narrowed = self.subject.is_some() || self.id.is_some();
            ensure!(
                !is_narrowed,
                "{dir}: No schema matches. Without --subject, --version and --id, all are listed."
            );
            session.remark(&format!("{dir}: It holds no schema."));
            return Ok(());
        };
        if session.format != Format::Text || (self.id.is_none() && self.version.is_none()) {
            for version in chosen {
                session.report(&Listed(version))?;
            }
            return Ok(());
        }
        if let Some(other) = chosen.iter().find(|other| other.text != first.text) {
            let one = &first.subject;
            let other = &other.subject;
            anyhow::bail!(
                "{one} and {other} have different schemas under this id. Choose one with --subject."
            );
        }
        Ok(session.text(first.text.trim_end_matches('\n'))?)
    }
}
