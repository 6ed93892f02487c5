//! `verify` as a JUnit report: a suite for each broker, a test case for each partition.

use super::Report;
use super::buffer::harmless;
use crate::finding::{Finding, Severity};

pub struct Case {
    pub name: String,
    pub findings: Vec<Finding>,
    /// What kept it from being checked in full.
    pub errors: Vec<String>,
}

pub struct Suite {
    pub name: String,
    pub cases: Vec<Case>,
    pub verdict: String,
}

/// XML 1.0 has no way to write control characters, so those are spelled out first.
fn escape(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(harmless).collect();
    let entities = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\u{fffe}', "\\u{fffe}"),
        ('\u{ffff}', "\\u{ffff}"),
    ];
    entities.into_iter().fold(lines.join("\n"), |text, (c, entity)| text.replace(c, entity))
}

fn texts(findings: &[&Finding]) -> String {
    escape(&findings.iter().map(|finding| finding.text()).collect::<Vec<_>>().join("\n\n"))
}

pub fn report(suites: &[Suite], fail_on: Severity) -> String {
    let counts = |cases: &[&Case]| {
        let failures =
            cases.iter().filter(|case| case.findings.iter().any(|finding| finding.severity >= fail_on)).count();
        format!(
            "tests=\"{}\" failures=\"{failures}\" errors=\"{}\"",
            cases.len(),
            cases.iter().filter(|case| !case.errors.is_empty()).count()
        )
    };
    let all: Vec<_> = suites.iter().flat_map(|suite| &suite.cases).collect();
    let mut lines = vec![
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>".into(),
        format!("<testsuites name=\"kdump verify\" {}>", counts(&all)),
    ];
    for suite in suites {
        let name = escape(&suite.name);
        lines.push(format!("  <testsuite name=\"{name}\" {}>", counts(&suite.cases.iter().collect::<Vec<_>>())));
        for case in &suite.cases {
            let (failing, passing): (Vec<_>, Vec<_>) =
                case.findings.iter().partition(|finding| finding.severity >= fail_on);
            lines.push(format!("    <testcase classname=\"{name}\" name=\"{}\">", escape(&case.name)));
            lines.extend(failing.first().map(|first| {
                format!(
                    "      <failure type=\"{}\" message=\"{}\">{}</failure>",
                    first.code.name(),
                    escape(&first.message),
                    texts(&failing)
                )
            }));
            lines.extend(case.errors.first().map(|first| {
                format!("      <error message=\"{}\">{}</error>", escape(first), escape(&case.errors.join("\n")))
            }));
            lines.extend((!passing.is_empty()).then(|| format!("      <system-out>{}</system-out>", texts(&passing))));
            lines.push("    </testcase>".into());
        }
        lines.push(format!("    <system-out>{}</system-out>\n  </testsuite>", escape(&suite.verdict)));
    }
    lines.join("\n") + "\n</testsuites>"
}
