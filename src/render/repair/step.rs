//! One numbered step, as text and as JSON.

use serde::Serialize;
use serde_json::Value;

use super::cost::cost;
use super::deed::{self, Also};
use crate::plan::execution::Fate;
use crate::plan::step::{Action, Step};
use crate::problem::Problem;
use crate::render::Report;
use crate::render::json::{Place, line};
use crate::render::salvage::{Fact, details};
use crate::render::screen::Screen;
use crate::render::words::file_name;
use crate::types::OffsetRange;

/// A step of many problems lists this many of them in text.
const MOST_REASONS: usize = 3;

/// A step, and what has become of it.
pub struct StepReport<'a> {
    pub number: usize,
    pub step: &'a Step,
    pub fate: Fate,
}

#[derive(Serialize)]
struct StepLine<'a> {
    number: usize,
    /// Of the problem that the step puts right.
    code: Option<&'static str>,
    action: &'static str,
    applied: bool,
    needs_accept_loss: bool,
    message: &'a str,
    /// What the text prints after "also".
    details: &'a [String],
    cost: &'a str,
}

/// Offsets that a step gives up together with their files.
#[derive(Serialize)]
struct LostLine<'a> {
    #[serde(flatten)]
    offsets: OffsetRange,
    message: &'a str,
}

impl StepReport<'_> {
    /// A line for each problem that the step puts right, and one for each thing that it mends or
    /// loses.
    pub fn json_lines(&self) -> Vec<Value> {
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
            let fields = StepLine {
                number: self.number,
                code: problem.map(|problem| problem.code().name()),
                action: deed::name(step),
                applied: self.fate == Fate::Applied,
                needs_accept_loss,
                message: &message,
                details: &also,
                cost: &cost,
            };
            let name = problem
                .and_then(|it| it.partition.as_ref())
                .or(step.partition.as_ref());
            let file = problem.map_or(&step.path, |problem| &problem.file);
            line("step", name, Place::File(file), serde_json::json!(fields))
        };
        let mut lines: Vec<_> = step.reasons.iter().map(Some).map(line_for).collect();
        if lines.is_empty() {
            lines.push(line_for(None));
        }
        if let Action::Files(work) = &step.action {
            for offsets in work.lost.iter().copied() {
                let message = &cost;
                let fields = serde_json::json!(LostLine { offsets, message });
                let dir = Place::Dir(&step.path);
                lines.push(line("lost", step.partition.as_ref(), dir, fields));
            }
        }
        for change in step.log_changes() {
            // What all replicas have lost is told once.
            let speaks_for_all = step
                .most_harmed()
                .is_some_and(|it| std::ptr::eq(it, &change.log));
            for detail in details(&change.log, None) {
                if speaks_for_all || !matches!(detail.fact, Fact::Lost { .. } | Fact::Ended { .. })
                {
                    lines.push(detail.json());
                }
            }
        }
        lines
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
