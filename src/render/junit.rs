//! `verify` as a JUnit report: a suite for each broker, and a test case for each partition.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::Report;
use super::buffer::harmless;
use super::words::joined;
use crate::problem::{Problem, Severity};

/// One thing that was checked, with its problems.
pub struct Case {
    pub name: String,
    pub problems: Vec<Problem>,
    /// What kept it from being checked in full.
    pub errors: Vec<String>,
}

/// Cases that belong together.
pub struct Suite {
    pub name: String,
    pub cases: Vec<Case>,
    pub verdict: String,
}

/// XML has no way to write control characters, so they are spelled out and not dropped.
fn spelled(text: &str) -> String {
    joined(text.split('\n').map(harmless), "\n").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn test_case(suite: &str, case: &Case, fail_on: Severity) -> TestCase {
    let texts = |problems: &[&Problem]| {
        spelled(&joined(
            problems.iter().map(|problem| problem.text()),
            "\n\n",
        ))
    };
    let (failing, passing): (Vec<_>, Vec<_>) = case
        .problems
        .iter()
        .partition(|problem| problem.severity >= fail_on);
    let mut status = TestCaseStatus::success();
    if let Some(first) = failing.first() {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status
            .set_type(first.code().name())
            .set_message(spelled(&first.message()))
            .set_description(texts(&failing));
    } else if let Some(first) = case.errors.first() {
        status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(spelled(first));
    }
    let mut test = TestCase::new(spelled(&case.name), status);
    test.set_classname(spelled(suite));
    if !passing.is_empty() {
        test.system_out = Some(texts(&passing).into());
    }
    if !case.errors.is_empty() {
        test.system_err = Some(spelled(&case.errors.join("\n")).into());
    }
    test
}

/// The XML of a run. A case fails if it has a problem of `fail_on` or worse.
pub fn report(suites: &[Suite], fail_on: Severity) -> String {
    let mut report = quick_junit::Report::new("kdump verify");
    for Suite {
        name,
        cases,
        verdict,
    } in suites
    {
        let mut suite = TestSuite::new(spelled(name));
        suite
            .add_test_cases(cases.iter().map(|case| test_case(name, case, fail_on)))
            .set_system_out(spelled(verdict));
        report.add_test_suite(suite);
    }
    report
        .to_string()
        .expect("a String takes any text")
        .trim_end()
        .into()
}
