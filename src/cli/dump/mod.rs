//! `kdump dump`.

mod files;
mod flags;

use std::path::PathBuf;

pub use flags::Dump;

use super::Run;
use super::args::Format;
use super::decoding::{tell_framed, tell_undecoded, tell_unmatched};
use super::session::Session;
use crate::query::schemas::Framed;

impl Run for Dump {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        session.problems_are_results = true;
        let store = session.reading.store.clone();
        let offsets = self.offsets.range()?;
        let is_text = session.format == Format::Text;
        anyhow::ensure!(
            !is_text || !self.decoding.is_any_chosen(),
            "--key-as and --value-as need --json or --format table, because the text is that of \
             kafka-dump-log."
        );
        // `ls | tr '\n' ,` leaves a comma at the end.
        let listed = self
            .files
            .iter()
            .filter(|file| !file.is_empty())
            .map(PathBuf::from);
        let paths: Vec<_> = listed.chain(self.paths.iter().cloned()).collect();
        anyhow::ensure!(!paths.is_empty(), "--files names no file.");
        let mut decodings = self.decoding.load(&paths, session)?;
        self.decoders.apply_classes(&mut decodings);
        let framed = &Framed::default();
        let mut dumper = files::Dumper {
            flags: self,
            offsets,
            decodings: &decodings,
            framed,
            undecoded: Default::default(),
            session,
        };
        for run in paths.chunk_by(|a, b| store.is_dir(a) && store.is_dir(b)) {
            dumper.dump(run)?;
        }
        dumper.session.flush()?;
        tell_undecoded(&dumper.undecoded, dumper.session);
        tell_unmatched(&decodings, session);
        tell_framed(
            framed,
            &self.decoding,
            if is_text { "--json " } else { "" },
            session,
        );
        Ok(())
    }
}
