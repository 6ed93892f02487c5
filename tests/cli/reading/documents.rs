//! What the binary says about itself.

use std::fs;

/// With `UPDATE=1` it writes them anew.
#[test]
fn the_completions_are_current() {
    for (shell, name) in [
        ("bash", "kdump.bash"),
        ("zsh", "_kdump"),
        ("fish", "kdump.fish"),
    ] {
        let (path, script) = (
            format!("completions/{name}"),
            kdump!("completions", shell).exits(0).stdout,
        );
        if std::env::var_os("UPDATE").is_some() {
            fs::write(&path, &script).unwrap();
        }
        assert!(
            fs::read(&path).unwrap() == script,
            "{path} is stale: UPDATE=1 cargo test --test cli completions"
        );
    }
}

#[test]
fn each_help_ends_with_examples() {
    let overview = kdump!("--help").exits(0).text();
    let listed = overview
        .split_once("Commands:\n")
        .unwrap()
        .1
        .lines()
        .take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.contains(&"dump"));
    for name in names {
        let help = kdump!(name, "--help").exits(0).text();
        let (_, examples) = help.rsplit_once("\nExamples:\n").expect(name);
        assert!(
            examples.contains(&format!("kdump {name}")) && !examples.trim_end().contains("\n\n"),
            "{name}"
        );
    }
    assert!(overview.contains("\nExamples:\n"));
}
