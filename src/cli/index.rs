//! `kdump index` and `kdump timeindex`.

use std::path::Path;

use clap::Args;

use super::Run;
use super::args::{Format, Input, Output};
use super::session::Session;
use crate::error::{Error, Result};
use crate::facts::lone_index::{Checkable, LoneIndex};
use crate::format::index::{IndexEntry, OffsetEntry, TimeEntry};
use crate::format::names::{FileKind, FileName};
use crate::log::index_file::IndexFile;
use crate::log::partition::dir_name;
use crate::render::entries::EntryView;
use crate::render::json::line_start;
use crate::store::{Store, parent_of};
use crate::types::{OffsetRange, TopicPartition};

/// Print the entries of offset indexes
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump index 00000000000000000000.index
  kdump index /var/lib/kafka/data/orders-0 --json")]
pub struct Index {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
}

/// Print the entries of time indexes
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump timeindex 00000000000000000000.timeindex --format table
  kdump timeindex /var/lib/kafka/data --topic orders --json")]
pub struct Timeindex {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
}

impl Run for Index {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        Ok(list::<OffsetEntry>(&self.input, session)?)
    }
}

impl Run for Timeindex {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        Ok(list::<TimeEntry>(&self.input, session)?)
    }
}

/// The partition whose directory holds the file, if its name tells.
pub fn name_of_file(path: &Path, store: &Store) -> Option<TopicPartition> {
    dir_name(&parent_of(path), store).map(|name| name.partition)
}

fn list<E: Checkable + EntryView>(input: &Input, session: &mut Session) -> Result<()> {
    session.problems_are_results = true;
    let (dirs, files): (Vec<_>, Vec<_>) = input
        .paths
        .iter()
        .cloned()
        .partition(|path| session.reading.store.is_dir(path));
    let is_titled = session.format != Format::Json && (files.len() > 1 || !dirs.is_empty());
    let show = |session: &mut Session, index: Result<LoneIndex<E>>| {
        let shown = index.and_then(|index| {
            let name = name_of_file(index.file.path(), &session.reading.store);
            if is_titled {
                session.text(&format!("{}:", index.file.path().display()))?;
            }
            print_entries(&index.file, name.as_ref(), OffsetRange::ALL, session)?;
            if let Some(problem) = index.sanity()? {
                session.problem(problem.within(name.as_ref()))?;
            }
            Ok(())
        });
        session.carry_on(shown).map(drop)
    };
    for path in files {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let index = match FileName::parse(&name) {
            name if name.kind == Some(E::KIND) => LoneIndex::open(&path, &session.reading),
            name if name.kind == Some(FileKind::Log) => LoneIndex::open(
                &path.with_file_name(name.sibling(E::KIND)),
                &session.reading,
            ),
            _ => Err(Error::refused(
                &path,
                format!(
                    "This is not a {} file, nor a .log beside one.",
                    E::KIND.suffix()
                ),
            )),
        };
        show(session, index)?;
    }
    for partition in session
        .discover(&dirs, &input.select.selection())?
        .partitions
    {
        for index in LoneIndex::all_of(&partition) {
            show(session, index)?;
        }
    }
    Ok(())
}

/// Prints those entries of an index that lie in `offsets`.
pub fn print_entries<E: IndexEntry + EntryView>(
    index: &IndexFile<E>,
    name: Option<&TopicPartition>,
    offsets: OffsetRange,
    session: &mut Session,
) -> Result<()> {
    session.columns(E::COLUMNS)?;
    let start = line_start(E::TYPE, name, index.path());
    let mut lines = Vec::new();
    for entry in index.entries() {
        let (_, entry) = entry?;
        match session.format {
            _ if !offsets.contains(entry.offset()) => {}
            Format::Json => {
                lines.extend_from_slice(start.as_bytes());
                entry.json(&mut lines);
            }
            Format::Table => entry.row(&mut lines),
            _ => entry.text(&mut lines),
        }
        if lines.len() > 64 << 10 {
            session.laid_out(&lines)?;
            lines.clear();
        }
    }
    session.laid_out(&lines)
}
