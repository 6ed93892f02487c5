//! The documentation is true: its commands run, and what is generated is current.
//!
//! An `sh` block must run without a failure. In a `console` block, the lines after each `$ `
//! command are what its output starts with, and ` ...` cuts a line short. Other blocks are not run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{BINARY, copy_tree, files, fixture};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    [
        vec![root().join("README.md")],
        files(&root().join("docs"), "md"),
    ]
    .concat()
}

/// jq is not needed to build kdump, so without it only the part before it runs.
fn shell(script: &str, dir: &Path) -> (Option<i32>, String) {
    let has_jq = Command::new("jq").arg("--version").output().is_ok();
    let lines: Vec<_> = script
        .lines()
        .map(|line| {
            if has_jq {
                line
            } else {
                line.split(" | jq ").next().unwrap()
            }
        })
        .collect();
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let output = Command::new("bash")
        .args(["-eo", "pipefail", "-c", &lines.join("\n")])
        .current_dir(dir)
        .env("PATH", path)
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    )
}

#[test]
fn the_commands_run_on_the_fixtures() {
    let mut blocks = 0;
    for page in pages() {
        let scratch = tempfile::tempdir().unwrap();
        copy_tree(&fixture("kraft"), &scratch.path().join("data"));
        for block in fs::read_to_string(&page)
            .unwrap()
            .split("```")
            .skip(1)
            .step_by(2)
        {
            if let Some(script) = block.strip_prefix("sh\n") {
                let (status, output) = shell(script, scratch.path());
                assert_eq!(
                    status,
                    Some(0),
                    "{}: {script}\n{}",
                    page.display(),
                    output.lines().last().unwrap_or_default()
                );
                blocks += 1;
            }
            for session in block
                .strip_prefix("console")
                .into_iter()
                .flat_map(|block| block.split("\n$ ").skip(1))
            {
                let mut lines = session.lines();
                let (_, output) = shell(lines.next().unwrap(), scratch.path());
                for (want, got) in
                    lines.zip(output.trim_start().lines().chain(std::iter::repeat("")))
                {
                    let matches = want
                        .strip_suffix(" ...")
                        .map_or(got == want, |start| got.starts_with(start));
                    assert!(matches, "{}:\nwant {want}\n got {got}", page.display());
                }
            }
        }
    }
    assert!(blocks > 15, "{blocks}");
}

#[test]
fn the_page_of_findings_is_the_table_in_the_code() {
    let intro = "# Findings\n\n`kdump explain CODE` prints these. A code never changes its name. The circumstances can raise or lower a\n\
        finding's severity, and `verify` words the remedy for the case at hand.\n\n";
    let (page, want) = (
        root().join("docs/findings.md"),
        format!("{intro}{}\n", kdump!("explain").exits(0).text().trim_end()),
    );
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&page, &want).unwrap();
    }
    assert!(
        fs::read_to_string(page).unwrap() == want,
        "run: UPDATE=1 cargo test"
    );
}

#[test]
fn the_page_of_exceptions_is_the_table_in_the_code() {
    let intro = "# Exceptions\n\nFind the exception from a broker's or a consumer's log, and run its command. `kdump explain NAME` prints the same.\n\n\
        | Exception | What it means | Run |\n|---|---|---|\n";
    let (page, want) = (
        root().join("docs/exceptions.md"),
        format!(
            "{intro}{}",
            kdump!("explain", "--exceptions").exits(0).text()
        ),
    );
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&page, &want).unwrap();
    }
    assert!(
        fs::read_to_string(page).unwrap() == want,
        "run: UPDATE=1 cargo test"
    );
}

#[test]
fn the_command_for_each_exception_runs() {
    let scratch = tempfile::tempdir().unwrap();
    for copy in ["data", "other"] {
        copy_tree(&fixture("kraft"), &scratch.path().join(copy));
    }
    fs::write(scratch.path().join("server.properties"), "log.dirs=data\n").unwrap();
    for line in kdump!("explain", "--exceptions", "--json").lines("exception") {
        let pasted = format!(
            "org.apache.kafka.common.errors.{}: it failed",
            line["name"].as_str().unwrap()
        );
        assert_eq!(
            kdump!("explain", pasted, "--json")
                .exits(0)
                .lines("exception")[0],
            line
        );
        let words = line["command"]
            .as_str()
            .unwrap()
            .split(' ')
            .map(|word| match word {
                "LOG_DIR" => "data",
                "OTHER_LOG_DIR" => "other",
                "TOPIC" => "orders",
                "GROUP" => "billing",
                "N" | "kafka" => "0",
                word => word,
            });
        let (status, output) = shell(&words.collect::<Vec<_>>().join(" "), scratch.path());
        assert!(matches!(status, Some(0 | 1)), "{line}: {output}");
    }
}

#[test]
fn links_lead_somewhere() {
    for page in pages() {
        for link in fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let target = link.split([')', '#']).next().unwrap();
            assert!(
                target.is_empty() || page.with_file_name(target).exists(),
                "{}: {target}",
                page.display()
            );
        }
    }
}
