//! The help, and what a newcomer's mistakes are answered with.

use std::collections::BTreeSet;

use crate::support::copy_of;

const DATA: &str = "fixtures/kraft";

/// Every subcommand that is not hidden has a man page.
fn commands() -> BTreeSet<String> {
    let dir = tempfile::tempdir().unwrap();
    kdump!("man", dir.path()).exits(0);
    let pages = crate::support::files(dir.path(), "1");
    let name = |page: &std::path::PathBuf| {
        let stem = page.file_stem()?.to_str()?;
        stem.strip_prefix("kdump-").map(String::from)
    };
    pages.iter().filter_map(name).collect()
}

#[test]
fn bare_kdump_fits_one_screen_and_names_every_command() {
    let overview = kdump!().exits(2).stderr;
    assert!(overview.lines().count() < 24 && overview.lines().all(|line| line.len() <= 80));
    assert_eq!(kdump!("-h").exits(0).text(), overview);
    let full = kdump!("--help").exits(0).text();
    let words: Vec<_> = overview.split([' ', ',', '\n']).collect();
    for name in commands() {
        assert!(full.contains(&format!("\n  {name}  ")), "{name}");
        assert!(
            words.contains(&&*name) || ["completions", "man"].contains(&&*name),
            "{name}"
        );
    }
}

#[test]
fn each_help_is_short_and_ends_with_examples() {
    for name in commands() {
        let help = kdump!(name, "--help").exits(0).text();
        assert_eq!(kdump!("help", name).exits(0).text(), help);
        let (_, examples) = help.rsplit_once("\nExamples:\n").expect(&name);
        assert!(examples.contains(&format!("kdump {name}")), "{name}");
        assert!(help.lines().count() < 100, "{name}");
        assert!(
            kdump!(name, "-h").exits(0).text().lines().count() < 80,
            "{name}"
        );
    }
}

#[test]
fn a_mistake_gets_one_line_with_what_to_type() {
    let (scratch, _) = copy_of("kraft/empty-0");
    let config = scratch.path().join("server.properties");
    std::fs::write(&config, "log.dirs=fixtures/kraft\n").unwrap();
    for (run, tip) in [
        (kdump!("cat", DATA, "-t", "orders"), "Use --topic NAME."),
        (kdump!("cat", DATA, "-p", "0"), "Use --partition N."),
        (kdump!("cat", DATA, "--offset", "5"), "Use --from-offset N."),
        (kdump!("cat", DATA, "--tial=5"), "Did you mean --tail?"),
        (kdump!("cat", DATA, "--deep"), "It belongs to verify"),
        (
            kdump!("cat", DATA, "-topic", "orders"),
            "--topic, with two dashes",
        ),
        (kdump!("repair", DATA, "--dry-run"), "until you add --apply"),
        (kdump!("cat", DATA, "orders"), "`--topic orders`"),
        (
            kdump!("cat", DATA, "orders-0"),
            "`--topic orders --partition 0`",
        ),
        (kdump!("cat", DATA, "ordrs"), "Did you mean orders?"),
        (kdump!("verify", config), "kdump verify --config"),
    ] {
        let run = run.exits(2);
        assert!(run.stderr.contains(tip), "{tip}: {}", run.stderr);
        assert_eq!(
            (run.stderr.lines().count(), run.stdout.len()),
            (1, 0),
            "{tip}"
        );
    }
    assert!(
        kdump!("cat", DATA, "-f", "json")
            .exits(2)
            .stderr
            .contains("--format json")
    );
    let count = kdump!("cat", "--config", config, "--topic", "orders", "--count");
    assert_eq!(count.exits(0).text(), "3995\n");
    let found = kdump!(
        "lookup", "--config", config, "--topic", "orders", "--offset", "9"
    );
    assert!(found.exits(0).text().contains("\n  value "));
}

#[test]
fn cat_says_what_it_does_not_search_or_decode() {
    let run = kdump!("cat", DATA, "--topic", "orders", "--grep", "^user-43$").exits(0);
    assert!(run.stderr.contains("`kdump grep` also searches keys"));
    let run = kdump!("cat", DATA, "--topic", "__consumer_offsets").exits(0);
    assert!(run.stderr.contains("add --json"));
    let run = kdump!("cat", "fixtures/payloads/data", "--topic", "avro-types").exits(0);
    assert!(run.stderr.contains("--value-as registry"), "{}", run.stderr);
}
