//! `kdump digest`.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use clap::ValueHint;

use super::args::{BrokerInput, Format};
use super::meter::Meter;
use super::session::{Session, Status};
use super::verify::Expected;
use super::verify::check::Check;
use super::{Run, values};
use crate::cluster::digest::MAGIC;
use crate::disk::{self, Ownership};
use crate::problem::{Severity, shell_path};
use crate::render::replicas::Audience;
use crate::render::words::{bytes, counted};
use crate::store::{Store, require_local};
use crate::types::Position;

/// Check a node, and write its facts to a small file for verify and diff
#[derive(clap::Args)]
#[command(after_help = "\
A digest holds no key, value, header or secret. It is safe to take beside a running broker.
The exit status is that of verify, and the digest is written whatever was found.

Examples:
  kdump digest /var/lib/kafka/data --out node1.kdump
  kdump verify node1.kdump node2.kdump node3.kdump")]
pub struct Digest {
    #[command(flatten)]
    input: BrokerInput,
    /// The file to write, whose name ends in .kdump, or - for stdout. An older digest is replaced
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    out: PathBuf,
    /// Also decompress and parse every record
    #[arg(long)]
    deep: bool,
    #[command(flatten)]
    expected: Expected,
}

impl Run for Digest {
    fn format(&self) -> Format {
        Format::Text
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let reading = &session.reading.clone();
        let is_stdout = self.out == Path::new("-");
        if is_stdout {
            ensure!(
                !session.is_terminal,
                "A digest is not text. Send it to a file or a pipe."
            );
        } else {
            self.check_out(&reading.store)?;
        }
        if let Some(url) = self.input.paths.iter().find(|it| crate::hosts::is_far(it)) {
            bail!(
                "{}: A digest is taken on the node's own host. Run `kdump digest PATH --out -` \
                 there, through ssh, and send its output to a file.",
                url.display()
            );
        }

        let mut check = Check::of(self.input.select.selection());
        check.deep = self.deep;
        self.expected.apply_to(&mut check);
        let mut found = self.input.brokers(reading)?;
        if found.all.is_empty() {
            // An older digest is worth more than an empty one.
            session.report_errors(&mut found)?;
            bail!("No digest was written, because nothing could be read.");
        }
        let partitions = found.all.iter().flat_map(|broker| &broker.partitions);
        let meter = Meter::over(partitions, &reading.store);
        let digest = check.digest(&found, Audience::Anyone, values::now(), reading)?;
        drop(meter);

        let encoded = digest.encode()?;
        if is_stdout {
            session.write(&encoded)?;
        } else {
            disk::replace(&self.out, &encoded, Ownership::of_this_process())?;
        }
        let mut partitions = 0;
        let mut errors = 0;
        let mut failures = digest.errors;
        for node in digest.nodes {
            partitions += node.totals.partitions;
            let findings = node.findings.iter();
            errors += findings.filter(|it| it.severity == Severity::Error).count();
            failures.extend(node.errors);
        }
        for failure in failures {
            session.remark(&failure);
            session.raise(Status::Failed);
        }
        if errors > 0 {
            session.raise(Status::No);
        }
        if !is_stdout {
            session.text(&format!(
                "Wrote the digest of {} to {} ({}). The check found {}.",
                counted(partitions, "partition"),
                shell_path(&self.out),
                bytes(encoded.len() as u64),
                counted(errors, "error")
            ))?;
        }
        Ok(())
    }
}

impl Digest {
    /// Refuses before the work a place where the digest would do harm, or could not be used.
    fn check_out(&self, store: &Store) -> anyhow::Result<()> {
        let out = &self.out;
        let name = out.display();
        require_local(out)?;
        ensure!(
            out.extension().is_some_and(|it| it == "kdump"),
            "{name}: The name must end in .kdump, since verify and diff know a digest by that."
        );
        if let Some(log_dir) = disk::enclosing_log_dir(out)? {
            bail!(
                "{name}: This lies in the log directory {}. Choose a place outside it.",
                log_dir.display()
            );
        }
        let parent = crate::store::parent_of(out);
        ensure!(
            store.is_dir(crate::store::or_current(&parent)),
            "{name}: The directory for this file does not exist. Make it first."
        );
        let old = match store.open_unmapped(out) {
            Err(error) if error.is_not_found() => return Ok(()),
            old => old?,
        };
        let length = old.end().0.min(MAGIC.len() as u64);
        ensure!(
            MAGIC.starts_with(&old.copy(Position::START, length as usize)?),
            "{name}: This file exists and is not a digest, so kdump will not replace it."
        );
        Ok(())
    }
}
