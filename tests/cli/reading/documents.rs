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
