//! `kdump serve`: what another kdump starts on this host, through ssh.

use super::Run;
use super::args::Format;
use super::session::Session;
use super::verify::sources;
use crate::hosts::server::{self, Progress};
use crate::hosts::{Service, files};
use crate::plan::repair::far::Surveyor;
use crate::plan::{salvage, site};

/// Answer another kdump on stdin and stdout
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Serve {}

impl Run for Serve {
    fn format(&self) -> Format {
        Format::Text
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let reading = &session.reading;
        let progress = Progress::default();
        let watcher = progress.clone();
        reading.store.pace().watch(move |_| watcher.note());
        let mut surveyor = Surveyor::default();
        let mut site = site::Server::default();
        server::serve(&progress, |asked| match asked.service() {
            Service::Files => {
                progress.watch();
                files::answer(&asked, &reading.store)
            }
            Service::NodeIds => {
                progress.watch();
                sources::answer_node_ids(&asked, reading)
            }
            Service::Check => {
                progress.watch();
                sources::answer_check(&asked, reading)
            }
            Service::Survey => {
                progress.watch();
                surveyor.answer(&asked, reading)
            }
            Service::Headers => {
                progress.watch();
                salvage::far::answer(&asked, &reading.store)
            }
            // It is never ended in the middle of a request, even if its caller has gone away.
            Service::Apply => site.answer(&asked, reading),
        })?;
        Ok(())
    }
}
