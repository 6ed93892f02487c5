//! One numbered step, as text and as JSON.

use super::cost::cost;
use super::deed::{self, Also};
use crate::error::Result;
use crate::lines::JsonLine;
use crate::lines::changing::{self, LostWithFiles};
use crate::lines::common::{InDir, InFile};
use crate::plan::execution::Fate;
use crate::plan::step::{Action, Step};
use crate::problem::Problem;
use crate::render::Report;
use crate::render::salvage::{Fact, details};
use crate::render::screen::Screen;
use crate::render::words::file_name;

/// A step of many problems lists this many of them in text.
const MOST_REASONS: usize = 3;

/// A step, and what has become of it.
pub struct StepReport<'a> {
    pub number: usize,
    pub step: &'a Step,
    pub fate: Fate,
}

impl StepReport<'_> {
    /// Prints a line for each problem that the step puts right, and one for each thing that it
    /// mends or loses.
    pub fn print_json(&self, mut print: impl FnMut(JsonLine) -> Result<()>) -> Result<()> {
        let step = self.step;
        let message = deed::deed(step);
        let needs_accept_loss = step.needs_consent();
        let cost = cost(step, self.fate);
        let mut also = Vec::new();
        for item in deed::also(step, self.fate == Fate::Applied) {
            let (Also::Sentence(words) | Also::Command(words)) = item;
            also.push(words);
        }
        let line_for = |problem: Option<&Problem>| {
            let name = problem
                .and_then(|it| it.partition.as_ref())
                .or(step.partition.as_ref());
            let file = problem.map_or(&step.path, |problem| &problem.file);
            JsonLine::of(&changing::Step {
                place: InFile::new(name, file),
                number: self.number,
                code: problem.map(|problem| problem.code().name()),
                action: deed::name(step),
                applied: self.fate == Fate::Applied,
                needs_accept_loss,
                message: &message,
                details: &also,
                cost: &cost,
            })
        };
        if step.reasons.is_empty() {
            print(line_for(None))?;
        }
        for problem in &step.reasons {
            print(line_for(Some(problem)))?;
        }
        if let Action::Files(work) = &step.action {
            for offsets in work.lost.iter().copied() {
                print(JsonLine::of(&LostWithFiles {
                    place: InDir::new(step.partition.as_ref(), &step.path),
                    offsets,
                    message: &cost,
                }))?;
            }
        }
        for change in step.log_changes() {
            // What all replicas have lost is told once.
            let speaks_for_all = step
                .most_harmed()
                .is_some_and(|it| std::ptr::eq(it, &change.log));
            for detail in details(&change.log, None) {
                if speaks_for_all || !matches!(detail.fact, Fact::Lost(_) | Fact::Ended(_)) {
                    print(detail.json())?;
                }
            }
        }
        Ok(())
    }

    /// What it does, why, and what it costs.
    pub fn show(&self, screen: &mut Screen) {
        let step = self.step;
        screen.labelled(&format!("{}. ", self.number), deed::deed(step));
        for problem in step.reasons.iter().take(MOST_REASONS) {
            let code = problem.code().name();
            // A step for several replicas has to say which of them has the problem.
            let file = if problem.file.starts_with(&step.path) && step.log_changes().len() <= 1 {
                file_name(&problem.file)
            } else {
                problem.file.display().to_string()
            };
            screen.labelled(
                "   why:  ",
                format!("[{code}] {file}: {}", problem.message()),
            );
        }
        if step.reasons.len() > MOST_REASONS {
            screen.labelled(
                "   why:  ",
                format!("and {} more", step.reasons.len() - MOST_REASONS),
            );
        }
        for also in deed::also(step, self.fate == Fate::Applied) {
            match also {
                Also::Sentence(words) => screen.labelled("   also: ", words),
                Also::Command(command) => screen.command(3, &command),
            }
        }
        screen.labelled("   cost: ", cost(step, self.fate));
    }
}
