//! `kdump repair --free`.

use anyhow::bail;
use clap::Args;

use crate::cli::applying::{Applier, Consent, Printer};
use crate::cli::args::BrokerInput;
use crate::cli::session::Session;
use crate::cli::values;
use crate::disk::Room;
use crate::plan::Plan;
use crate::plan::execution::Disposal;
use crate::plan::free::{Request, Shortage, shortages};
use crate::plan::step::{Action, Step};
use crate::render::free::{advice, describe, still_short};

/// The flags that make room on a full disk.
#[derive(Args)]
pub struct Free {
    /// First take files away until this much is free on each disk, such as 2G
    #[arg(long, value_name = "SIZE", value_parser = values::size, conflicts_with = "undo")]
    free: Option<u64>,
    /// With --free, delete those files instead of moving them; no undo brings them back
    #[arg(long, requires = "free")]
    delete_for_good: bool,
}

impl Free {
    /// Plans or takes the steps that make room, and gives what is left to say about them.
    pub fn make_room(
        &self,
        input: &BrokerInput,
        consent: &Consent,
        applier: &mut Applier,
        session: &mut Session,
    ) -> anyhow::Result<Plan> {
        let Some(wanted_bytes) = self.free else {
            return Ok(Plan::default());
        };
        if applier
            .execution
            .log_dirs()
            .iter()
            .any(|dir| crate::hosts::is_far(dir))
        {
            bail!("--free works only on this machine's disks. Run it on the host that is full.");
        }
        let reading = &session.reading.clone();
        // The repair that follows reports what cannot be read. Nothing is taken from there.
        let brokers = input.brokers(reading)?;
        let request = Request {
            wanted_bytes,
            selection: &input.select.selection(),
            now: values::now(),
            reading,
        };
        let shortages = shortages(&brokers.all, &request)?;
        let mut disposal = Disposal::ForGood;
        if !self.delete_for_good {
            disposal = Disposal::UndoDir;
            check_undo_dir(consent, &shortages)?;
        }

        let mut plan = Plan::default();
        for freeing in shortages.iter().flat_map(|shortage| &shortage.freeings) {
            let work = Box::new(describe(freeing, self.delete_for_good));
            let mut step = Step::new(Action::Files(work), &freeing.dir, None);
            step.partition = freeing.partition.clone();
            plan.steps.push(step);
        }
        applier.needs_other_disk = disposal == Disposal::UndoDir && !plan.steps.is_empty();
        let execution = &mut applier.execution;
        let takes_all = plan.steps.iter().all(|step| execution.allows(step));
        execution.make_room(&plan, disposal, &mut Printer(session), reading)?;

        let mut left = Plan::default();
        for shortage in &shortages {
            let free_bytes = Room::at(&shortage.log_dir)?.free_bytes.unwrap_or_default();
            if let Some(advice) = advice(shortage) {
                left.advice.push(advice);
            } else if takes_all && free_bytes < wanted_bytes {
                left.advice.push(still_short(shortage, free_bytes));
            }
        }
        Ok(left)
    }
}

/// Fails if the files would only move to another place on their own disk.
fn check_undo_dir(consent: &Consent, shortages: &[Shortage]) -> anyhow::Result<()> {
    let Some(undo_dir) = &consent.undo_dir else {
        return Ok(());
    };
    let device = Room::at(undo_dir)?.device;
    for shortage in shortages {
        if shortage.device == device && !shortage.freeings.is_empty() {
            bail!(
                "{} is on the same disk as {}, so moving files there frees nothing. Choose an \
                 --undo-dir on another disk. If there is none, add --delete-for-good. Nothing was \
                 changed.",
                undo_dir.display(),
                shortage.log_dir.display()
            );
        }
    }
    Ok(())
}
